"""Blobs: immutable bytes that facts name and that devices fetch only when they are opened.

A reference is the hash of the ciphertext followed by the blob's own key. References travel only
inside encrypted facts, so a rotation of the space's key leaves blobs as they are.
"""

from typing import TYPE_CHECKING, NamedTuple

from rota_sync import keys
from rota_sync.encoding import deflate, inflate
from rota_sync.errors import Malformed
from rota_sync.facts import Fact

if TYPE_CHECKING:
    from rota_sync.space import Space

MAX_BLOB = 3 * 2**20


class Blob(NamedTuple):
    reference: bytes
    sealed: bytes


def blob_id(reference: bytes) -> bytes:
    return reference[:32]


class Blobs:
    def __init__(self, space: "Space") -> None:
        self._space = space
        self._store = space.store

    def seal(self, content: bytes) -> Blob:
        key = self._store.platform.random(keys.KEY_SIZE)
        sealed = keys.encrypt(self._store.platform, key, deflate(content))
        if len(sealed) > MAX_BLOB:
            raise Malformed(f"a blob is past the limit of {MAX_BLOB >> 20} MiB")
        return Blob(keys.digest(sealed) + key, sealed)

    def keep(self, fact: Fact, blob: Blob) -> None:
        """Hold a blob for as long as the fact that names it."""
        if keys.digest(blob.sealed) != blob_id(blob.reference):
            raise Malformed("it is not the blob that was asked for")
        with self._store.transaction():
            self._store.rows(
                "INSERT OR IGNORE INTO blobs (space, id, fact, sealed) "
                "SELECT space, ?, id, ? FROM facts WHERE space = ? AND id = ?",
                *(blob_id(blob.reference), blob.sealed, self._space.id, fact.id),
            )

    def sealed(self, reference: bytes) -> bytes | None:
        query = "SELECT sealed FROM blobs WHERE space = ? AND id = ?"
        row = self._store.row(query, self._space.id, blob_id(reference))
        return row[0] if row else None

    def read(self, reference: bytes) -> bytes | None:
        """The content, or None if it has to be fetched first."""
        sealed = self.sealed(reference)
        if sealed is None:
            return None
        return inflate(keys.decrypt(self._store.platform.crypto, reference[32:], sealed))

    def owner(self, blob: bytes) -> bytes | None:
        """The id of the fact that names a blob, if this device holds the blob."""
        query = "SELECT fact FROM blobs WHERE space = ? AND id = ?"
        row = self._store.row(query, self._space.id, blob)
        return row[0] if row else None
