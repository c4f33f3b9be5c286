"""The relay's SQLite database, with group commit."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, Final, Protocol

from rota_sync.errors import StoreError

FORMAT: Final = 1
SCHEMA: Final = f"""
BEGIN;
CREATE TABLE spaces (
    id TEXT PRIMARY KEY,
    roster BLOB NOT NULL,
    era BLOB NOT NULL,           -- part of every cursor; changing it makes every device heal
    checkpoint INTEGER NOT NULL, -- which parts are the current checkpoint
    base INTEGER NOT NULL,       -- the position and running hash that the checkpoint covers
    base_hash BLOB NOT NULL
);
CREATE TABLE records (
    space TEXT NOT NULL, position INTEGER NOT NULL, hash BLOB NOT NULL, data BLOB NOT NULL,
    PRIMARY KEY (space, position)
);
CREATE TABLE parts (
    space TEXT NOT NULL, checkpoint INTEGER NOT NULL, number INTEGER NOT NULL, data BLOB NOT NULL,
    PRIMARY KEY (space, checkpoint, number)
);
-- The last record and checkpoint that named each blob.
CREATE TABLE named (
    space TEXT NOT NULL, id BLOB NOT NULL, position INTEGER NOT NULL, checkpoint INTEGER NOT NULL,
    PRIMARY KEY (space, id)
) WITHOUT ROWID;
CREATE TABLE blobs (
    space TEXT NOT NULL, id BLOB NOT NULL, data BLOB NOT NULL, PRIMARY KEY (space, id)
);
CREATE TABLE seen (
    space TEXT NOT NULL, device TEXT NOT NULL, at REAL NOT NULL, PRIMARY KEY (space, device)
) WITHOUT ROWID;
PRAGMA user_version = {FORMAT};
COMMIT;
"""

Statement = tuple[str, tuple[object, ...]]


class Database(Protocol):
    """Failures raise `StoreError`."""

    async def read(self, query: str, *values: object) -> list[Any]: ...

    async def write(self, statements: Sequence[Statement]) -> None:
        """Return once all of the statements are on the disk, or raise with none of them done."""


class GroupCommit:
    """Writes that arrive during one commit share the next.

    SQLite runs on the event loop's own thread. Nearly all that the relay does has to wait for the
    one connection anyway, and a trip to another thread takes as much CPU as a commit.
    """

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.failing = False
        self._connection = connection
        self._waiting: list[tuple[Sequence[Statement], asyncio.Future[None]]] = []

    async def read(self, query: str, *values: object) -> list[Any]:
        try:
            return self._connection.execute(query, values).fetchall()
        except sqlite3.Error as error:
            raise _explain(error) from error

    async def write(self, statements: Sequence[Statement]) -> None:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            # Every connection whose frame has been read gets its turn before this.
            loop.call_soon(self.commit_waiting)
        done = loop.create_future()
        self._waiting.append((statements, done))
        await done

    def commit_waiting(self) -> None:
        group, self._waiting = self._waiting, []
        if not group:
            return
        failure = self._commit(each for statements, _ in group for each in statements)
        self.failing = failure is not None
        for _, done in group:
            if done.cancelled():
                continue
            if failure:
                done.set_exception(failure)
            else:
                done.set_result(None)

    def _commit(self, statements: Iterable[Statement]) -> StoreError | None:
        try:
            for query, values in statements:
                self._connection.execute(query, values)
            self._connection.commit()
        except sqlite3.Error as error:
            with suppress(sqlite3.Error):
                self._connection.rollback()
            return _explain(error)
        return None


def _explain(error: sqlite3.Error) -> StoreError:
    return StoreError(
        f"The relay cannot use its database ({error}). Check its disk's free space; "
        "a damaged relay.db can be deleted, and the devices will refill it."
    )


@asynccontextmanager
async def open_database(path: Path) -> AsyncIterator[GroupCommit]:
    try:
        connection = sqlite3.connect(path, timeout=1)
    except sqlite3.Error as error:
        raise _explain(error) from error
    try:
        _prepare(connection, path)
        database = GroupCommit(connection)
        yield database
        database.commit_waiting()
    finally:
        connection.close()


def _prepare(connection: sqlite3.Connection, path: Path) -> None:
    try:
        ((found,),) = connection.execute("PRAGMA user_version").fetchall()
        if found > FORMAT:
            raise StoreError(
                f"{path} was written by a newer Rota (format {found}; this one reads {FORMAT}). "
                "Upgrade Rota. Nothing was changed."
            )
        # auto_vacuum gives the pages that a checkpoint frees back to the file system.
        connection.executescript(
            "PRAGMA auto_vacuum=FULL; PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;"
            "PRAGMA fullfsync=ON; PRAGMA journal_size_limit=8388608;" + ("" if found else SCHEMA)
        )
    except sqlite3.Error as error:
        raise _explain(error) from error
