"""What the dispatcher asks of whoever hosts it."""

from typing import NamedTuple, Protocol

from rota_engine.model.routine import Routine


class Machine(Protocol):
    def missing(self, routine: Routine) -> list[str]:
        """What keeps a routine from running here, each with its fix."""

    def has_link(self) -> bool:
        """Whether it is on any network."""

    def ensure_gone(self, process: str) -> bool:
        """End what is left of a run's processes, and say whether they are surely gone."""

    def transcript(self, run: str) -> bytes:
        """What a run has said so far."""

    def forget(self, run: str) -> None:
        """The transcript is in the store now."""


class Begin(NamedTuple):
    """Run this version of a routine, then call `finish`."""

    key: str
    routine: Routine
    last_run: float | None
    shown: str = ""  # By its only-if command.


class Probe(NamedTuple):
    """Run a routine's only-if command, then call `found`."""

    routine: str
    occurrence: str


class Stop(NamedTuple):
    key: str
    reason: str


class Connect(NamedTuple):
    """Try the relay now."""


class Tell(NamedTuple):
    """Something that the user must hear from this device itself."""

    routine: str
    message: str


Action = Begin | Probe | Stop | Connect | Tell
