"""The storage port: one SQLite file that only its owner can read."""

import os
import sqlite3
from pathlib import Path

from rota_sync.errors import StoreError

_WAIT_FOR_OTHER_WRITERS = 30


class File:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.location = str(path)

    def connect(self) -> sqlite3.Connection:
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Closing any descriptor of a file drops this process's SQLite locks on it.
            if not self._path.exists():
                os.close(os.open(self._path, os.O_CREAT | os.O_RDWR, 0o600))
        except OSError as error:
            raise StoreError(
                f"Cannot use {self._path.parent}: {error.strerror}. "
                "Choose a folder that you can write to."
            ) from error
        database = sqlite3.connect(self._path, _WAIT_FOR_OTHER_WRITERS, isolation_level=None)
        try:
            # fullfsync matters on macOS, where a plain fsync stops at the drive's cache.
            database.executescript("PRAGMA synchronous=FULL; PRAGMA fullfsync=ON;")
        except sqlite3.Error:
            database.close()
            raise
        return database

    async def flush(self) -> None:
        """A commit is already on the disk when it returns."""
