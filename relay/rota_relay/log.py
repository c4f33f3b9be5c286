"""One space on the relay: its roster, checkpoint, tail and blobs.

Hold `lock` around every coroutine here. Memory changes only after the database has committed.
"""

import asyncio
from collections import deque
from dataclasses import dataclass
from typing import Any

from rota_relay.limits import Limits
from rota_relay.store import Database, Statement
from rota_sync import keys
from rota_sync.encoding import decode, pack
from rota_sync.ports import Crypto
from rota_sync.roster import Roster
from rota_sync.wire import Cursor

# A device verifies each record, which takes as long as reading this many bytes of checkpoint.
_RECORD_WEIGHT = 2048
_NAME_SIZE = 80
_PAGE = 2**20
_FULL_FRAME = 3 * _PAGE
_RECENT_RECORDS = 8
_LARGEST_RECENT = 8192


@dataclass
class Upload:
    """A checkpoint that is still arriving."""

    checkpoint: int
    covers: int
    hash: bytes
    parts: int = 0
    size: int = 0


def _page_starts(sizes: list[int], room: int) -> list[int]:
    """Where to cut a list so that each stretch is one item, or fits in `room`."""
    starts, filled = [0], 0
    for index, size in enumerate(sizes):
        if filled and filled + size > room:
            starts.append(index)
            filled = 0
        filled += size
    return starts


class Log:
    def __init__(self, database: Database, limits: Limits, roster: Roster, era: bytes) -> None:
        self.lock = asyncio.Lock()
        self.space = roster.space
        self.roster = roster
        self.era = era
        self.checkpoint = 0
        self.base = 0
        self.head = 0
        self.size = 0
        self._database = database
        self._limits = limits
        self._base_hash = self._head_hash = b""
        self._page_starts = [0]  # The first part of each frame of the checkpoint.
        self._checkpoint_size = 0
        self._tail_weight = 0
        self._recent: deque[tuple[int, bytes, bytes]] = deque(maxlen=_RECENT_RECORDS)

    @classmethod
    async def create(cls, database: Database, limits: Limits, roster: Roster, era: bytes) -> "Log":
        insert = "INSERT INTO spaces VALUES (?, ?, ?, 0, 0, x'')"
        await database.write([(insert, (roster.space, pack(roster.raw), era))])
        return cls(database, limits, roster, era)

    @classmethod
    async def load(cls, database: Database, limits: Limits, space: str) -> "Log | None":
        query = "SELECT roster, era FROM spaces WHERE id = ?"
        for chain, era in await database.read(query, space):
            log = cls(database, limits, Roster.trusted(decode(list[bytes], chain)), era)
            await log._reload()
            return log
        return None

    async def _reload(self) -> None:
        (row,) = await self._read(
            """SELECT era, checkpoint, base, base_hash,
                coalesce((SELECT max(position) FROM records WHERE space = ?1), base),
                coalesce((SELECT hash FROM records WHERE space = ?1
                          ORDER BY position DESC LIMIT 1), base_hash),
                (SELECT total(length(data)) FROM records WHERE space = ?1),
                (SELECT total(length(data)) FROM blobs WHERE space = ?1),
                (SELECT count(*) FROM named WHERE space = ?1)
            FROM spaces s WHERE id = ?1"""
        )
        query = "SELECT length(data) FROM parts WHERE space = ? AND checkpoint = ? ORDER BY number"
        parts = [size for (size,) in await self._read(query, row[1])]
        self.era, self.checkpoint, self.base, self._base_hash, self.head, self._head_hash = row[:6]
        tail, blobs, names = map(int, row[6:])
        self._checkpoint_size = sum(parts)
        self._page_starts = _page_starts(parts, _PAGE)
        self._tail_weight = tail + _RECORD_WEIGHT * (self.head - self.base)
        self.size = self._checkpoint_size + tail + blobs + _NAME_SIZE * names

    async def _read(self, query: str, *values: object) -> list[Any]:
        return await self._database.read(query, self.space, *values)

    @property
    def full(self) -> bool:
        return self.size >= self._limits.quota

    @property
    def checkpoint_due(self) -> bool:
        return self._tail_weight > max(
            self._checkpoint_size, self._limits.smallest_checkpointed_tail
        )

    async def hash_at(self, cursor: Cursor) -> bytes | None:
        """The running hash at a cursor, if the log still has that very history."""
        if cursor.position == self.head:
            found = self._head_hash
        elif cursor.position == self.base:
            found = self._base_hash
        elif self.base < cursor.position < self.head:
            query = "SELECT hash FROM records WHERE space = ? AND position = ?"
            found = (await self._read(query, cursor.position))[0][0]
        else:
            return None
        return found if self.era + found == cursor.mark else None

    async def append(self, record: bytes, named: list[bytes], blobs: dict[bytes, bytes]) -> None:
        position = self.head + 1
        hash = keys.digest(self._head_hash + record)[:16]
        name = (
            "INSERT INTO named VALUES (?, ?, ?, 0) "
            "ON CONFLICT DO UPDATE SET position = excluded.position"
        )
        keep = "INSERT OR IGNORE INTO blobs VALUES (?, ?, ?)"
        await self._database.write(
            [
                ("INSERT INTO records VALUES (?, ?, ?, ?)", (self.space, position, hash, record)),
                *((name, (self.space, id, position)) for id in named),
                *((keep, (self.space, id, data)) for id, data in blobs.items()),
            ]
        )
        self.head, self._head_hash = position, hash
        size = len(record) + sum(map(len, blobs.values())) + _NAME_SIZE * len(named)
        self.size += size
        self._tail_weight += size + _RECORD_WEIGHT
        if len(record) > _LARGEST_RECENT:
            self._recent.clear()
        else:
            self._recent.append((position, hash, record))

    async def tail(self, after: Cursor, room: int = _PAGE) -> tuple[list[bytes], Cursor]:
        """The next records: one at least, and more while they fit in `room`."""
        if after.position == self.head:
            return [], after
        if self._recent and self._recent[0][0] <= after.position + 1:
            rows = [row for row in self._recent if row[0] > after.position]
        else:
            where = "FROM records WHERE space = ? AND position > ? ORDER BY position LIMIT ?"
            sizes = await self._read(f"SELECT length(data) {where}", after.position, 2000)
            count = [*_page_starts([size for (size,) in sizes], room), len(sizes)][1]
            rows = await self._read(f"SELECT position, hash, data {where}", after.position, count)
        return [row[2] for row in rows], Cursor(rows[-1][0], self.era + rows[-1][1])

    async def from_the_start(self, page: int) -> tuple[list[bytes], list[bytes], Cursor | None]:
        """One page of the checkpoint's parts. The last comes with a cursor, and a short tail.

        A device then opens each document once, for its snapshot and its newest changes.
        """
        first, *following = self._page_starts[page : page + 2]
        query = "SELECT data FROM parts WHERE space = ? AND checkpoint = ? AND number >= ?"
        count = following[0] - first if following else -1
        rows = await self._read(f"{query} ORDER BY number LIMIT ?", self.checkpoint, first, count)
        parts = [data for (data,) in rows]
        if following:
            return parts, [], None
        cursor = Cursor(self.base, self.era + self._base_hash)
        if self._tail_weight + sum(map(len, parts)) > _FULL_FRAME:
            return parts, [], cursor
        return parts, *await self.tail(cursor, _FULL_FRAME)

    async def blob(self, id: bytes) -> bytes | None:
        rows = await self._read("SELECT data FROM blobs WHERE space = ? AND id = ?", id)
        return rows[0][0] if rows else None

    async def wanted(self) -> list[bytes]:
        query = "SELECT id FROM named WHERE space = ?1 EXCEPT SELECT id FROM blobs WHERE space = ?1"
        return [id for (id,) in await self._read(query)]

    async def amend(self, crypto: Crypto, entry: bytes) -> None:
        await self.follow(self.roster.extended(crypto, entry), self.era)

    async def follow(self, roster: Roster, new_era: bytes) -> None:
        """Take a newer roster. On another branch the log is unreadable, so it starts afresh."""
        statements: list[Statement] = [
            ("UPDATE spaces SET roster = ? WHERE id = ?", (pack(roster.raw), self.space))
        ]
        switched = not roster.has(len(self.roster), self.roster.head)
        if switched:
            reset = "UPDATE spaces SET era = ?, base = 0, base_hash = x'' WHERE id = ?"
            statements.append((reset, (new_era, self.space)))
            for table in ("records", "parts", "named", "blobs"):
                statements.append((f"DELETE FROM {table} WHERE space = ?", (self.space,)))
        await self._database.write(statements)
        self.roster = roster
        if switched:
            self._recent.clear()
            await self._reload()

    async def begin_upload(self, covers: int, hash: bytes, number: int) -> Upload:
        leftovers = "DELETE FROM parts WHERE space = ? AND checkpoint != ?"
        await self._database.write([(leftovers, (self.space, self.checkpoint))])
        return Upload(number, covers, hash)

    async def add_part(self, upload: Upload, record: bytes, named: list[bytes]) -> None:
        name = (
            "INSERT INTO named VALUES (?, ?, 0, ?) "
            "ON CONFLICT DO UPDATE SET checkpoint = excluded.checkpoint"
        )
        part = (self.space, upload.checkpoint, upload.parts, record)
        await self._database.write(
            [
                ("INSERT INTO parts VALUES (?, ?, ?, ?)", part),
                *((name, (self.space, id, upload.checkpoint)) for id in named),
            ]
        )
        upload.parts += 1
        upload.size += len(record) + _NAME_SIZE * len(named)

    async def commit(self, upload: Upload, era: bytes) -> None:
        """Drop what the checkpoint covers, and the blobs that neither it nor the tail names."""
        values = (self.space, upload.checkpoint, upload.covers)
        await self._database.write(
            [
                (
                    "UPDATE spaces SET checkpoint = ?2, base = ?3, base_hash = ?4, era = ?5 "
                    "WHERE id = ?1",
                    (*values, upload.hash, era),
                ),
                ("DELETE FROM parts WHERE space = ?1 AND checkpoint != ?2", values[:2]),
                ("DELETE FROM records WHERE space = ?1 AND position <= ?3", values),
                (
                    "DELETE FROM named WHERE space = ?1 AND checkpoint != ?2 AND position <= ?3",
                    values,
                ),
                (
                    "DELETE FROM blobs WHERE space = ?1 "
                    "AND id NOT IN (SELECT id FROM named WHERE space = ?1)",
                    values[:1],
                ),
            ]
        )
        await self._reload()
