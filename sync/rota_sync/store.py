"""A device's database: transactions, local settings and the change feed.

Any number of processes may open it. Each write goes through `transaction`.
"""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Final, NamedTuple

from rota_sync.errors import StoreError
from rota_sync.facts import Kind
from rota_sync.ports import Platform
from rota_sync.space import Space

FORMAT: Final = 1


class Schema(NamedTuple):
    """What an application adds to the store.

    `settle` runs before each commit, once for each subject whose document or facts changed.
    `tables` is SQL; each table has a `space` column. `next_slot` says when a runner is next due.
    """

    tables: str
    facts: Mapping[str, Kind]
    settle: Callable[[Space, str], None]
    next_slot: Callable[[Space, str], float | None] | None = None


class Store:
    def __init__(self, platform: Platform, schema: Schema) -> None:
        self.platform = platform
        self.schema = schema
        self.listeners: list[Callable[[], None]] = []  # Called after a commit that fed the feed.
        self._spaces: dict[str, Space] = {}
        self._touched: dict[tuple[str, str], None] = {}
        self._depth = 0
        self._fed = False
        try:
            self._database = platform.storage.connect()
        except sqlite3.Error as error:
            raise self._explain(error) from error
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._database.close()

    def _prepare(self) -> None:
        found = self.rows("PRAGMA user_version")[0][0]
        if found > FORMAT:
            raise StoreError(
                f"{self.platform.storage.location} was written by a newer Rota "
                f"(format {found}; this one reads {FORMAT}). Upgrade Rota. Nothing was changed."
            )
        if found == FORMAT:
            return
        self._enter_wal()
        with self.transaction():
            if self.rows("PRAGMA user_version")[0][0] == FORMAT:
                return
            statement = ""
            script = Path(__file__).with_name("schema.sql").read_text("utf-8") + self.schema.tables
            # executescript would commit first, and another process may be creating the store too.
            for line in script.splitlines(keepends=True):
                statement += line
                if sqlite3.complete_statement(statement):
                    self.rows(statement)
                    statement = ""
            self.rows(f"PRAGMA user_version = {FORMAT}")

    def _enter_wal(self) -> None:
        # Of two processes that switch at once, SQLite refuses one without waiting.
        with suppress(StoreError):
            self.rows("PRAGMA journal_mode = WAL")
            return
        with self.transaction():
            pass
        self.rows("PRAGMA journal_mode = WAL")

    def _explain(self, error: sqlite3.Error) -> Exception:
        where = self.platform.storage.location
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                cause = f"Cannot write {where}: the disk is full or failing. Free some space"
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                cause = (
                    f"{where} is damaged. Move the file away, then use `rota backup restore`, or "
                    "get everything from the relay with `rota join` or `rota recover`"
                )
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
                cause = f"Another process is keeping {where} locked. Stop it, or try again"
            case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
                cause = f"Cannot write {where}. Check its permissions and the disk's free space"
            case _:
                cause = f"Cannot use {where} ({error}). If it is damaged, put back a copy"
        return StoreError(f"{cause}. Nothing was changed.")

    def rows(self, query: str, *values: object) -> list[Any]:
        try:
            return self._database.execute(query, values).fetchall()
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def row(self, query: str, *values: object) -> Any | None:
        found = self.rows(query, *values)
        return found[0] if found else None

    def insert(self, query: str, *values: object) -> int:
        """Insert one row and return its number."""
        self.rows(query, *values)
        return int(self.rows("SELECT last_insert_rowid()")[0][0])

    def many(self, query: str, rows: Iterable[tuple[object, ...]]) -> None:
        try:
            self._database.executemany(query, rows)
        except sqlite3.Error as error:
            raise self._explain(error) from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. An inner transaction can fail without ending the outer one."""
        outermost = self._depth == 0
        self.rows("BEGIN IMMEDIATE" if outermost else "SAVEPOINT inner")
        self._depth += 1
        try:
            yield
            if outermost:
                self.settle()
            self.rows("COMMIT" if outermost else "RELEASE inner")
        except BaseException:
            self._roll_back(outermost)
            raise
        finally:
            self._depth -= 1
        if outermost and self._fed:
            self._fed = False
            for listener in list(self.listeners):
                listener()

    def _roll_back(self, outermost: bool) -> None:
        for space in self._spaces.values():
            space.documents.forget()
        if outermost:
            self._touched.clear()
        # SQLite has already rolled back by itself after some errors, such as a full disk.
        with suppress(sqlite3.Error):
            for step in ["ROLLBACK"] if outermost else ["ROLLBACK TO inner", "RELEASE inner"]:
                self._database.execute(step)

    def touch(self, space: str, subject: str) -> None:
        self._touched[space, subject] = None

    def settle(self) -> None:
        """Bring the application's tables and the feed up to date, as a commit does."""
        while self._touched:
            self._fed = True
            touched, self._touched = self._touched, {}
            for space, subject in touched:
                if subject and space:
                    self.schema.settle(self.space(space), subject)
            self.many("REPLACE INTO feed (space, subject) VALUES (?, ?)", touched)

    def changed(self, since: int) -> tuple[int, list[tuple[str, str]]]:
        """The feed's position, and each (space, subject) that changed after `since`.

        The subject "" is the space itself; with the space "" too, it is the local settings.
        """
        rows = self.rows("SELECT seq, space, subject FROM feed WHERE seq > ? ORDER BY seq", since)
        return (rows[-1][0] if rows else since), [(space, subject) for _, space, subject in rows]

    def setting(self, key: str, default: Any = None) -> Any:
        row = self.row("SELECT value FROM settings WHERE key = ?", key)
        return json.loads(row[0]) if row else default

    def drop_settings(self, ending: str) -> None:
        self.rows("DELETE FROM settings WHERE substr(key, -length(?1)) = ?1", ending)

    def set_setting(self, key: str, value: object) -> None:
        """Keep a JSON value on this device only. None removes it."""
        with self.transaction():
            if value is None:
                self.rows("DELETE FROM settings WHERE key = ?", key)
            else:
                self.rows("REPLACE INTO settings VALUES (?, ?)", key, json.dumps(value))
            self.touch("", "")

    def space(self, id: str) -> Space:
        if id not in self._spaces:
            self._spaces[id] = Space(self, id)
        return self._spaces[id]

    def has_space(self, id: str) -> bool:
        return self.row("SELECT 1 FROM spaces WHERE id = ?", id) is not None

    def drop_space(self, id: str) -> None:
        query = (
            "SELECT m.name FROM sqlite_master m, pragma_table_info(m.name) c "
            "WHERE m.type = 'table' AND c.name = 'space'"
        )
        with self.transaction():
            for (table,) in self.rows(query):
                self.rows(f"DELETE FROM {table} WHERE space = ?", id)
            self.rows("DELETE FROM spaces WHERE id = ?", id)
            self._touched = {key: None for key in self._touched if key[0] != id}
