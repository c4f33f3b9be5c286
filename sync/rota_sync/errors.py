"""Rota's one exception tree. Each message names the cause and the next step, for a person."""

REMOVED = (
    "This device was removed from its space, so it no longer syncs or runs routines. "
    "To bring it back, run `rota invite` on another device and `rota join` here."
)


class RotaError(Exception):
    """Something that a client shows as a message, never as a traceback."""


class BadInput(RotaError):
    """What the user gave cannot be used. `field` says which value, for a form to point at."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class StoreError(RotaError):
    """The device's store cannot be read or written. The transaction changed nothing."""


class Malformed(RotaError):
    """Bytes from another machine do not parse, verify, decrypt or apply."""


class SyncError(RotaError):
    """The conversation with the relay ended or could not begin."""


class Unreachable(SyncError):
    """The relay did not answer. Trying again later may work."""


class Refused(SyncError):
    """The relay said no. `code` is one of `wire.Code`."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Removed(SyncError):
    """This device is no longer in the space."""


class Forked(SyncError):
    """This device and the relay hold rosters that contradict each other."""
