"""Merging records from the relay, and setting aside those that cannot be used."""

from typing import NamedTuple

from rota_sync import changes, keys, records
from rota_sync.errors import Malformed
from rota_sync.facts import fact_id
from rota_sync.records import Batch
from rota_sync.roster import RUNNER
from rota_sync.space import Space

_DROPPED = 2  # A value of the column `replaced`.
# A hostile relay could send forgeries without end.
_MOST_FORGERIES_LISTED = 100


class SetAside(NamedTuple):
    id: str
    author: str | None  # None unless a device of the space did sign it.
    reason: str
    at: float


class _Opened(NamedTuple):
    id: str
    author: str
    batch: Batch


def merge(space: Space, parts: list[bytes], tail: list[bytes], seen: set[bytes] | None) -> None:
    """Merge records, and add the id of each change and fact that they carry to `seen`."""
    opened = _open(space, parts, checkpoint=True) + _open(space, tail, checkpoint=False)
    if not opened:
        return
    try:
        _apply(space, opened, seen)
    except Malformed:
        for record in opened:
            try:
                _apply(space, [record], seen)
            except Malformed as error:
                _set_aside(space, record.id, record.author, error)


def _open(space: Space, received: list[bytes], *, checkpoint: bool) -> list[_Opened]:
    if not received:
        return []
    crypto, roster, ring = space.store.platform.crypto, space.roster, space.keyring
    settled = space.state.settled
    opened = []
    for raw in received:
        id, author = keys.digest(raw)[:8].hex(), None
        try:
            authentic = records.authenticate(crypto, roster, raw)
            # Having been at the log's head since a removal, this device has all that the removed
            # one wrote in time. Anything more would be backdated with the relay's help.
            if roster.removed.get(authentic.header.author, settled) < settled:
                continue
            author = authentic.header.author
            batch = records.unseal(crypto, roster, ring, authentic)
            may_snapshot = checkpoint and roster.members[author].role == RUNNER
            if not may_snapshot and any(bundle.snapshot for bundle in batch.bundles):
                raise Malformed("it has a snapshot outside a runner's checkpoint")
            opened.append(_Opened(id, author, batch))
        except Malformed as error:
            _set_aside(space, id, author, error)
    return opened


def _apply(space: Space, opened: list[_Opened], seen: set[bytes] | None) -> None:
    bundles = [bundle for record in opened for bundle in record.batch.bundles]
    facts = [raw for record in opened for raw in record.batch.facts]
    with space.store.transaction():
        space.facts.merge(facts)
        space.documents.merge(bundles)
        query = "DELETE FROM set_aside WHERE space = ? AND id = ?"
        space.store.many(query, [(space.id, record.id) for record in opened])
    if seen is None:
        return
    # Some devices pass over a removed one's records, so the log needs their content again.
    removed = space.roster.removed
    for batch in (record.batch for record in opened if record.author not in removed):
        seen.update(map(fact_id, batch.facts), *(changes.ids(b.stamps) for b in batch.bundles))


def _set_aside(space: Space, id: str, author: str | None, error: Malformed) -> None:
    query = "SELECT count(*) FROM set_aside WHERE space = ? AND author IS NULL"
    if author is None and space.store.rows(query, space.id)[0][0] >= _MOST_FORGERIES_LISTED:
        return
    space.store.rows(
        "INSERT INTO set_aside (space, id, author, reason, at) VALUES (?, ?, ?, ?, ?) "
        # One that a checkpoint dropped has come back with a restore, which undid that repair.
        f"ON CONFLICT DO UPDATE SET replaced = 0 WHERE replaced = {_DROPPED}",
        *(space.id, id, author, str(error), space.now()),
    )
    space.touch()


def set_aside(space: Space) -> list[SetAside]:
    query = "SELECT id, author, reason, at FROM set_aside WHERE space = ? AND NOT discarded"
    return [SetAside(*row) for row in space.store.rows(f"{query} ORDER BY at", space.id)]


def discard(space: Space, id: str) -> None:
    with space.store.transaction():
        query = "UPDATE set_aside SET discarded = 1 WHERE space = ? AND id = ?"
        space.store.rows(query, space.id, id)
        space.touch()


def blocks_checkpoint(space: Space) -> bool:
    """A checkpoint would drop from the log an authentic record that others may be able to read."""
    query = "SELECT 1 FROM set_aside WHERE space = ? AND author IS NOT NULL AND NOT discarded"
    return space.store.row(query, space.id) is not None


def unreplaced(space: Space) -> list[str]:
    """Records that this device lacks for good, unless whoever has their content sends it again."""
    query = "SELECT id FROM set_aside WHERE space = ? AND NOT replaced"
    return [id for (id,) in space.store.rows(query, space.id)]


def unreplaced_forgeries(space: Space) -> list[str]:
    """Those of them that no device can read, such as a record that the relay has altered."""
    query = "SELECT id FROM set_aside WHERE space = ? AND NOT replaced AND author IS NULL"
    return [id for (id,) in space.store.rows(query, space.id)]


def may_lack_a_start(space: Space) -> bool:
    """Whether a record that is set aside could hold a runner's claim or start."""
    query = (
        "SELECT 1 FROM set_aside WHERE space = ?1 AND NOT discarded AND NOT EXISTS "
        "(SELECT 1 FROM devices WHERE space = ?1 AND id = author AND role != ?2)"
    )
    return space.store.row(query, space.id, RUNNER) is not None


def mark_replaced(space: Space, ids: list[str], *, dropped: bool = False) -> None:
    """`dropped` says that the records are also gone from the log."""
    with space.store.transaction():
        query = "UPDATE set_aside SET replaced = ? WHERE space = ? AND id = ?"
        space.store.many(query, [(_DROPPED if dropped else 1, space.id, id) for id in ids])
        query = "DELETE FROM set_aside WHERE space = ? AND replaced AND discarded"
        space.store.rows(query, space.id)
