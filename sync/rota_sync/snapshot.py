"""A space's whole state: as a checkpoint, as what a relay lacks, or merged into another space."""

from collections.abc import Callable, Iterable, Iterator

from rota_sync import changes
from rota_sync.blobs import Blob, blob_id
from rota_sync.changes import Bundle, Change
from rota_sync.facts import Fact
from rota_sync.records import BATCH_SIZE, Batch
from rota_sync.space import Space


def _bundles(document: str, history: Iterable[tuple[bytes, Change]]) -> Iterator[Bundle]:
    """Changes in bundles that each fit a record."""
    group: list[tuple[bytes, Change]] = []
    size = 0
    for stamp, change in history:
        if group and size + len(change.raw) > BATCH_SIZE:
            yield changes.bundle_of(document, group)
            group, size = [], 0
        group.append((stamp, change))
        size += len(stamp) + len(change.raw)
    if group:
        yield changes.bundle_of(document, group)


def _items(space: Space) -> Iterator[Bundle | Fact]:
    for id in space.documents.ids():
        bundles = space.documents.compacted(id)
        if sum(bundle.size for bundle in bundles) <= 2 * BATCH_SIZE:
            yield from bundles
        else:
            yield from _bundles(id, space.documents.history(id))
    yield from space.facts.each()


def checkpoint(space: Space) -> Iterator[Batch]:
    """At least everything that the device holds now, read a part at a time."""
    batch, size = Batch([], [], []), 0
    for item in _items(space):
        if isinstance(item, Bundle):
            batch.bundles.append(item)
            size += item.size
        else:
            batch.facts.append(item.raw)
            batch.blobs.extend(map(blob_id, item.blobs))
            size += len(item.raw)
        if size >= BATCH_SIZE:
            yield batch
            batch, size = Batch([], [], []), 0
    yield batch


def refill(space: Space, seen: set[bytes], wanted: Iterable[bytes]) -> None:
    """End healing: the outbox becomes all that this device has and the relay's log does not."""
    space.outbox.remove()
    for id in space.documents.ids():
        if not seen.issuperset(space.documents.change_ids(id)):
            lacking = (pair for pair in space.documents.history(id) if pair[1].id not in seen)
            for bundle in _bundles(id, lacking):
                space.outbox.put_changes(bundle)
    # A blob travels with its fact, and sending a fact again is harmless.
    owners = set(map(space.blobs.owner, wanted))
    for (id,) in space.store.rows("SELECT id FROM facts WHERE space = ? ORDER BY seq", space.id):
        if id not in seen or id in owners:
            space.outbox.put_fact(id)


def absorb(space: Space, source: Space, keeps: Callable[[Fact], bool]) -> None:
    """Merge another space's state into `space`. Signatures name a space, so facts are remade."""
    with space.store.transaction():
        for item in _items(source):
            if isinstance(item, Bundle):
                space.documents.merge([item])
            elif keeps(item):
                fact = space.facts.remake(item)
                space.facts.insert([fact])
                for reference in item.blobs:
                    if sealed := source.blobs.sealed(reference):
                        space.blobs.keep(fact, Blob(reference, sealed))
        space.heal_next_time()
