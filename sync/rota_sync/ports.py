"""The four things that differ between a computer and a browser, plus time and randomness."""

import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import NamedTuple, Protocol

Scalar = str | int | float | bool | None


class Splice(NamedTuple):
    """A text edit. Offsets count code points, whatever the implementation counts itself."""

    start: int
    deleted: int
    inserted: str


class Document(Protocol):
    """An Automerge document whose root holds scalars and texts. Unusable after `Malformed`."""

    def heads(self) -> list[bytes]: ...

    def read(self, heads: Sequence[bytes] | None = None) -> dict[str, Scalar]:
        """The fields now, or as they were at `heads`. Values of other types are left out."""

    def change(
        self,
        actor: bytes,
        base: Sequence[bytes],
        scalars: Mapping[str, Scalar],
        texts: Mapping[str, Sequence[Splice]],
    ) -> bytes:
        """Edit the version `base`, merge that in, and return the raw change.

        Splices apply in order. `actor` is unused randomness, for when a new actor is needed.
        """

    def apply(self, changes: Sequence[bytes]) -> None:
        """Apply raw changes. May ignore bad ones silently: check `heads` afterwards."""

    def changes(self) -> list[bytes]:
        """Every raw change, each after those it depends on."""

    def save(self) -> bytes: ...


class Crdt(Protocol):
    def load(self, saved: bytes = b"") -> Document:
        """Open what `Document.save` gave, or an empty document."""


class Crypto(Protocol):
    """Ed25519, X25519 and ChaCha20-Poly1305 on raw keys. Bad input raises `Malformed`."""

    def signing_key(self, secret: bytes) -> bytes: ...

    def sign(self, secret: bytes, message: bytes) -> bytes: ...

    def verify(self, public: bytes, message: bytes, signature: bytes) -> None: ...

    def agreement_key(self, secret: bytes) -> bytes: ...

    def agree(self, secret: bytes, public: bytes) -> bytes: ...

    def encrypt(self, key: bytes, nonce: bytes, plain: bytes, context: bytes) -> bytes: ...

    def decrypt(self, key: bytes, nonce: bytes, sealed: bytes, context: bytes) -> bytes: ...


class Storage(Protocol):
    @property
    def location(self) -> str:
        """Where the data is, for messages."""

    def connect(self) -> sqlite3.Connection:
        """Open the database in autocommit mode."""

    async def flush(self) -> None:
        """Return once everything committed would survive a power cut."""


class Socket(Protocol):
    """A connection that carries whole binary frames. Raises `Unreachable` once it is closed."""

    async def send(self, frame: bytes) -> None: ...

    async def receive(self) -> bytes: ...


class Network(Protocol):
    def dial(self, url: str) -> AbstractAsyncContextManager[Socket]: ...


class Platform(Protocol):
    @property
    def can_run(self) -> bool:
        """False for a browser, which is an editor whatever it was invited as."""

    @property
    def crdt(self) -> Crdt: ...

    @property
    def crypto(self) -> Crypto: ...

    @property
    def storage(self) -> Storage: ...

    @property
    def network(self) -> Network: ...

    def now(self) -> float: ...

    def random(self, size: int) -> bytes: ...
