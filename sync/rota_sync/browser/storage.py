"""The storage port: SQLite on a file in memory, which `flush` copies to IndexedDB."""

import asyncio
import sqlite3
import tempfile
from pathlib import Path

from pyodide_js import FS
from rota_bridge import KeptFile

from rota_sync.errors import StoreError

_NOT_SAVED = {
    "QuotaExceededError": (
        "Not saved: this browser's storage is full. Free some space on the device, and keep "
        "Rota open until then, or the latest changes are lost."
    ),
    "NotFoundError": (
        "Not saved: the browser has erased Rota's storage. Copy any text that you need, "
        "then open Rota afresh and pair again."
    ),
}


class Indexed:
    """Make one with `load`. Only one page at a time may use a name."""

    location = "this browser's storage"

    def __init__(self, name: str) -> None:
        self._path = Path(tempfile.mkdtemp()) / "rota.db"
        self._file = KeptFile.new(name)
        self._turn = asyncio.Lock()
        self._database: sqlite3.Connection | None = None

    @classmethod
    async def load(cls, name: str) -> "Indexed":
        storage = cls(name)
        if failure := await storage._file.load(FS, str(storage._path)):
            raise StoreError(
                f"Cannot read this browser's storage ({failure}). Leave private browsing and "
                "allow this site to store data. If that fails, clear its data and pair again."
            )
        return storage

    def connect(self) -> sqlite3.Connection:
        """The one connection."""
        self._database = sqlite3.connect(self._path, isolation_level=None)
        # This also keeps the write-ahead log from needing shared memory.
        self._database.execute("PRAGMA locking_mode = EXCLUSIVE")
        return self._database

    async def flush(self) -> None:
        # Only the main file is kept, so the write-ahead log has to be emptied into it.
        try:
            if self._database:
                self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        except sqlite3.Error as error:
            raise StoreError(f"Not saved: {error}. Close other tabs, and try again.") from error
        # A caller that is cancelled must not let the next one pass a save that may yet fail.
        if failure := await asyncio.shield(self._save()):
            raise StoreError(
                _NOT_SAVED.get(failure)
                or f"Not saved: the browser refused to store it ({failure}). Check the "
                "device's free space, and keep Rota open until this message goes away."
            )

    async def _save(self) -> str:
        async with self._turn:
            return str(await self._file.save())
