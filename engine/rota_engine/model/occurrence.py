"""One reason for a routine to run once. Every kind of trigger produces these."""

from dataclasses import dataclass
from typing import Final

SCHEDULE: Final = "schedule"
MANUAL: Final = "manual"

SLOT_PREFIX: Final = "slot:"


@dataclass(frozen=True)
class Occurrence:
    """At most one start may name a `key`. With a `target`, only that device may run it."""

    routine: str
    key: str
    trigger: str
    due: float
    expires: float | None = None
    target: str | None = None

    @classmethod
    def slot(cls, routine: str, due: int) -> "Occurrence":
        return cls(routine, f"{SLOT_PREFIX}{due}", SCHEDULE, due)


def slot_time(key: str) -> int | None:
    """When the occurrence with that key was due, if it is a slot."""
    digits = key.removeprefix(SLOT_PREFIX)
    return int(digits) if digits != key and digits.isdecimal() else None
