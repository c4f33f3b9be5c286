"""Facts: small immutable statements that merge by set union."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from rota_sync import keys
from rota_sync.encoding import decode, pack, unpack
from rota_sync.errors import Malformed

if TYPE_CHECKING:
    from rota_sync.space import Space

T = TypeVar("T")

MAX_FACT = 256 * 1024
_PAGE = 200
_COLUMNS = "id, kind, subject, number, key, at, author, raw"


class Kind(NamedTuple):
    """What a kind of fact must be. With `signers`, it carries a signature by one of those roles."""

    body: type
    signers: tuple[str, ...] = ()


class _Content(NamedTuple):
    kind: str
    subject: str
    number: int
    key: str
    at: float
    author: str
    body: bytes
    blobs: list[bytes]


class Fact(NamedTuple):
    """`number` orders and `key` identifies facts of one subject, as their kind sees fit."""

    id: bytes
    kind: str
    subject: str
    number: int
    key: str
    at: float
    author: str
    raw: bytes

    def _content(self) -> _Content:
        # Checked when it was made or merged. A newer version may have added fields.
        return _Content._make(unpack(unpack(self.raw)[0])[: len(_Content._fields)])

    def body(self, kind: type[T]) -> T:
        return decode(kind, self._content().body)

    @property
    def blobs(self) -> list[bytes]:
        """References, as `Blobs.seal` gives them."""
        return self._content().blobs


def fact_id(raw: bytes) -> bytes:
    return keys.digest(raw)[:16]


def _fact(content: _Content, raw: bytes) -> Fact:
    return Fact(fact_id(raw), *content[:6], raw)


class Facts:
    def __init__(self, space: "Space") -> None:
        self._space = space
        self._store = space.store

    def make(
        self,
        kind: str,
        subject: str,
        body: tuple[Any, ...],
        *,
        number: int = 0,
        key: str = "",
        at: float | None = None,
        blobs: tuple[bytes, ...] = (),
    ) -> Fact:
        """A fact by this device, not yet stored."""
        at = self._store.platform.now() if at is None else at
        author = self._space.device
        content = _Content(kind, subject, number, key, at, author, pack(body), [*blobs])
        return self._written(content, bool(self._store.schema.facts[kind].signers))

    def remake(self, fact: Fact) -> Fact:
        """The same statement as a fact of another space, now by this device."""
        signed = bool(decode(keys.Signed, fact.raw).signature)
        return self._written(fact._content()._replace(author=self._space.device), signed)

    def _written(self, content: _Content, signed: bool) -> Fact:
        data = pack(content)
        envelope = keys.Signed(data, b"")
        if signed:
            envelope = self._space.identity.sign("fact", self._space.id, data)
        raw = pack(envelope)
        _check_size(raw)
        return _fact(content, raw)

    def add(self, *facts: Fact) -> None:
        """Store this device's own facts and queue them for the relay."""
        with self._store.transaction():
            self.insert(facts)
            for fact in facts:
                self._space.outbox.put_fact(fact.id)

    def merge(self, received: list[bytes]) -> None:
        """Check and store other devices' facts."""
        known = "SELECT 1 FROM facts WHERE space = ? AND id = ?"
        fresh = [
            raw for raw in received if not self._store.row(known, self._space.id, fact_id(raw))
        ]
        if not fresh:
            return
        members = self._space.roster.members
        checked = []
        for raw in fresh:
            _check_size(raw)
            signed = decode(keys.Signed, raw)
            content = decode(_Content, signed.content)
            author = members.get(content.author)
            if author is None:
                raise Malformed("it has a fact by a device that was never in the space")
            kind = self._store.schema.facts.get(content.kind, Kind(tuple))
            if kind.signers and author.role not in kind.signers:
                raise Malformed(f"it has a {content.kind} that an {author.role} may not make")
            if kind.signers or signed.signature:
                crypto = self._store.platform.crypto
                keys.verify(crypto, author.signing_key, "fact", self._space.id, signed)
            if kind.body is not tuple:
                decode(kind.body, content.body)
            checked.append(_fact(content, raw))
        self.insert(checked)

    def insert(self, facts: "list[Fact] | tuple[Fact, ...]") -> None:
        """Store trusted facts without queueing them."""
        self._store.many(
            f"INSERT OR IGNORE INTO facts (space, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [(self._space.id, *fact) for fact in facts],
        )
        for fact in facts:
            self._space.touch(fact.subject)

    def select(self, where: str, *values: object) -> list[Fact]:
        """The facts that match an SQL condition, which may end in ORDER BY and LIMIT."""
        query = f"SELECT {_COLUMNS} FROM facts WHERE space = ? AND {where}"
        return [Fact(*row) for row in self._store.rows(query, self._space.id, *values)]

    def top(self, subject: str, kind: str) -> Fact | None:
        """The highest number wins, then the lowest hash."""
        found = self.select(
            "subject = ? AND kind = ? ORDER BY number DESC, id LIMIT 1", subject, kind
        )
        return found[0] if found else None

    def each(self) -> Iterator[Fact]:
        """Every fact, read a little at a time. The store may change in between.

        A subject's facts come together, so that a device that merges them settles it only once.
        """
        seq = self._store.rows("SELECT coalesce(max(seq), 0) FROM facts")[0][0]
        query = "SELECT DISTINCT subject FROM facts WHERE space = ? ORDER BY subject"
        for (subject,) in self._store.rows(query, self._space.id):
            yield from self.select("subject = ? AND +seq <= ? ORDER BY +seq", subject, seq)
        # Reading on to the very end picks up whatever has replaced a fact meanwhile.
        while page := self.after(seq, _PAGE):
            seq = page[-1][0]
            yield from (fact for _, fact in page)

    def after(self, seq: int, limit: int) -> list[tuple[int, Fact]]:
        """Facts in the order they were stored, a page at a time."""
        # The plus keeps SQLite on the primary key; by the index of spaces it would have to sort.
        query = (
            f"SELECT seq, {_COLUMNS} FROM facts WHERE +space = ? AND seq > ? ORDER BY seq LIMIT ?"
        )
        rows = self._store.rows(query, self._space.id, seq, limit)
        return [(row[0], Fact(*row[1:])) for row in rows]

    def drop(self, where: str, *values: object) -> None:
        """Forget facts on this device, with their blobs."""
        self._store.rows(f"DELETE FROM facts WHERE space = ? AND {where}", self._space.id, *values)


def _check_size(raw: bytes) -> None:
    if len(raw) > MAX_FACT:
        raise Malformed(f"a fact is past the limit of {MAX_FACT >> 10} KiB")
