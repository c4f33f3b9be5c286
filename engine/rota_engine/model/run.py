"""One run of a routine: what it may spend, and how it ended."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Final

TIME_LIMIT: Final = 25 * 60


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    NEEDS_PERMISSION = "needs permission"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"
    SKIPPED = "skipped"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Budget:
    """The most that one run may spend. `cost` is in US dollars, for models with a known price."""

    tokens: int = 200_000
    requests: int = 25
    cost: float = 1.0


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    requests: int = 0
    cost: float | None = None


@dataclass(frozen=True)
class Outcome:
    """How a run ended.

    `excused` marks a failure that sleep or a missing network caused: it does not count towards
    pausing the routine.
    """

    status: Status
    reason: str | None = None
    result: str | None = None
    model: str | None = None
    usage: Usage = Usage()
    unavailable: tuple[str, ...] = ()
    excused: bool = False
