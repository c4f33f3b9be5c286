"""Automerge changes as they are stored and sent, and a document built from them with checks."""

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rota_sync import keys
from rota_sync.errors import Malformed
from rota_sync.ports import Crdt

ID_SIZE = 12
_MAGIC = b"\x85\x6f\x4a\x83"
_UNCOMPRESSED_CHANGE = b"\x01"
# The binding cannot put a time or a message in a change, so they travel beside it.
_STAMP = struct.Struct(f">{ID_SIZE}s8sI")


class Stamp(NamedTuple):
    """Who saved a change, and when."""

    id: bytes
    author: str
    at: int

    def packed(self) -> bytes:
        return _STAMP.pack(self.id, bytes.fromhex(self.author), self.at)


class Bundle(NamedTuple):
    """Part of one document's history: raw changes or a snapshot, and a stamp for each change."""

    document: str
    stamps: bytes
    changes: list[bytes]
    snapshot: bytes = b""

    @property
    def size(self) -> int:
        return len(self.stamps) + len(self.snapshot) + sum(map(len, self.changes))


class Change(NamedTuple):
    hash: bytes
    deps: list[bytes]
    raw: bytes

    @property
    def id(self) -> bytes:
        return self.hash[:ID_SIZE]


def ids(stamps: bytes) -> list[bytes]:
    return [stamps[start : start + ID_SIZE] for start in range(0, len(stamps), _STAMP.size)]


def split(stamps: bytes) -> dict[bytes, bytes]:
    """Packed stamps by the id of their change."""
    if len(stamps) % _STAMP.size:
        raise Malformed("it has a damaged list of versions")
    starts = range(0, len(stamps), _STAMP.size)
    return {stamps[at : at + ID_SIZE]: stamps[at : at + _STAMP.size] for at in starts}


def stamp_of(packed: bytes) -> Stamp:
    id, author, at = _STAMP.unpack(packed)
    return Stamp(id, author.hex(), at)


def _uleb128(raw: bytes, at: int) -> tuple[int, int]:
    number = 0
    for index, byte in enumerate(raw[at : at + 9]):
        number |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return number, at + index + 1
    raise Malformed("it has a change that is cut short")


def parse(raw: bytes) -> Change:
    """Read the header of a change in Automerge's binary format."""
    hash = keys.digest(raw[8:])
    if raw[:9] != _MAGIC + hash[:4] + _UNCOMPRESSED_CHANGE:
        raise Malformed("it has a change with a wrong checksum")
    length, start = _uleb128(raw, 9)
    count, at = _uleb128(raw, start)
    if start + length != len(raw) or at + 32 * count > len(raw):
        raise Malformed("it has a change of the wrong length")
    return Change(hash, [raw[i : i + 32] for i in range(at, at + 32 * count, 32)], raw)


class Replica:
    """A document in memory. A change that comes before one it depends on waits here."""

    def __init__(self, crdt: Crdt, snapshot: Bundle | None = None) -> None:
        self.document = crdt.load(snapshot.snapshot if snapshot else b"")
        self.stamps = split(snapshot.stamps) if snapshot else {}
        self.waiting: dict[bytes, Change] = {}
        self.size = snapshot.size if snapshot else 0  # Of its history, as stored.

    def note(self, stamp: bytes, change: Change) -> None:
        self.stamps[change.id] = stamp
        self.size += len(stamp) + len(change.raw)

    def queue(self, stamped: Iterable[tuple[bytes, Change]]) -> None:
        """Hold changes that are new here until the next `absorb`. Applying costs per call."""
        for stamp, change in stamped:
            self.note(stamp, change)
            self.waiting[change.id] = change

    def absorb(self, stamped: Iterable[tuple[bytes, Change]] = ()) -> None:
        """Apply changes that are new here. After `Malformed`, throw this replica away."""
        self.queue(stamped)
        ready = list(self._take_ready())
        if not ready:
            return
        expected = {*self.document.heads(), *(change.hash for change in ready)}
        expected.difference_update(*(change.deps for change in ready))
        self.document.apply([change.raw for change in ready])
        if set(self.document.heads()) != expected:
            raise Malformed("it has a change that Automerge did not accept")

    def _take_ready(self) -> Iterator[Change]:
        blocked: defaultdict[bytes, list[Change]] = defaultdict(list)
        candidates = list(self.waiting.values())[::-1]
        while candidates:
            change = candidates.pop()
            for dep in change.deps:
                if dep[:ID_SIZE] in self.waiting or dep[:ID_SIZE] not in self.stamps:
                    blocked[dep[:ID_SIZE]].append(change)
                    break
            else:
                del self.waiting[change.id]
                candidates += blocked.pop(change.id, [])
                yield change

    def history(self) -> list[tuple[bytes, Change]]:
        """Every change with its packed stamp, each after those it depends on."""
        return stamped(
            self.stamps, [*self.document.changes(), *(c.raw for c in self.waiting.values())]
        )


def stamped(stamps: dict[bytes, bytes], raw_changes: Iterable[bytes]) -> list[tuple[bytes, Change]]:
    changes = [parse(raw) for raw in raw_changes]
    if {change.id for change in changes} != stamps.keys():
        raise Malformed("its list of versions does not match its changes")
    return [(stamps[change.id], change) for change in changes]


def bundle_of(document: str, history: Iterable[tuple[bytes, Change]]) -> Bundle:
    pairs = list(history)
    return Bundle(document, b"".join(stamp for stamp, _ in pairs), [c.raw for _, c in pairs])
