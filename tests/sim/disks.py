"""In-memory SQLite databases that are quick to copy and to reuse.

Opening a database, or deserializing into one, loses its prepared statements, and preparing them
again costs more than a short world does. So disks are pooled, and an image is a list of rows.
"""

import sqlite3
from functools import cache
from types import SimpleNamespace

from rota_engine.ops.store import open_store
from rota_relay.store import SCHEMA

HOME, RELAY = "home", "relay"

# The oracle's record of every fact that a home has ever held. Being a table, it is rolled back
# and copied with the rest.
_WITNESS = """
CREATE TABLE witnessed (
    subject TEXT, id BLOB, kind TEXT, number INTEGER, key TEXT, at REAL, author TEXT, raw BLOB,
    PRIMARY KEY (subject, id)
) WITHOUT ROWID;
CREATE TRIGGER witness AFTER INSERT ON facts BEGIN
    INSERT OR IGNORE INTO witnessed
    VALUES (new.subject, new.id, new.kind, new.number, new.key, new.at, new.author, new.raw);
END;
"""
_spare = {HOME: [], RELAY: []}


@cache
def _blank(kind):
    database = sqlite3.connect(":memory:", isolation_level=None)
    if kind == HOME:
        open_store(SimpleNamespace(storage=SimpleNamespace(connect=lambda: database)))
    database.executescript(_WITNESS if kind == HOME else SCHEMA)
    # SQLite's own table of sequence numbers comes last, since filling the others changes it.
    query = "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name = 'sqlite_sequence'"
    return database, [name for (name,) in database.execute(query)]


class Disk:
    """Also the storage port of a device."""

    location = "the simulated disk"

    def __init__(self, kind):
        self._kind = kind
        blank, self._tables = _blank(kind)
        if _spare[kind]:
            self.database = _spare[kind].pop()
            return
        self.database = sqlite3.connect(":memory:", isolation_level=None, cached_statements=1000)
        blank.backup(self.database)
        self.database.execute("PRAGMA temp_store = MEMORY")

    def connect(self):
        return self.database

    def rows(self, query, *values):
        return self.database.execute(query, values).fetchall()

    def image(self):
        return {table: self.rows(f"SELECT * FROM {table}") for table in self._tables}

    def load(self, image):
        self.rows("BEGIN")
        for table in self._tables:
            self.rows(f"DELETE FROM {table}")
            if rows := image.get(table):
                marks = ", ".join("?" * len(rows[0]))
                self.database.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)
        self.rows("COMMIT")

    def release(self):
        self.database.rollback()
        _spare[self._kind].append(self.database)
