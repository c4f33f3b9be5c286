"""One run of a routine: what it may spend, and how it ended."""

import json
from dataclasses import dataclass, field
from enum import StrEnum
from hashlib import sha256
from typing import Final

TIME_LIMIT: Final = 25 * 60
OFFLINE: Final = "This computer has no network"  # How the reason of such a failure begins.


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

    def is_spent_by(self, usage: "Usage") -> bool:
        tokens = usage.input_tokens + usage.output_tokens
        return (
            usage.requests >= self.requests or tokens > self.tokens or (usage.cost or 0) > self.cost
        )


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    requests: int = 0
    cost: float | None = None


@dataclass(frozen=True)
class Stopped:
    """The call at which a run was refused, as it is shown, and what the run needs to go on.

    `messages` is not masked, so it never leaves this computer.
    """

    id: str
    tool: str
    arguments: str
    powers: tuple[str, ...]
    messages: str = field(repr=False)

    @property
    def hash(self) -> str:
        """An approval names this, so that it is of no use for any other call."""
        return sha256(
            json.dumps([self.id, self.tool, self.arguments, self.powers]).encode()
        ).hexdigest()


@dataclass(frozen=True)
class Outcome:
    """How a run ended.

    `excused` marks a failure that sleep or a missing network caused: it does not count towards
    pausing the routine. `quiet` says why the result is below the bar of its notification filter.
    """

    status: Status
    reason: str | None = None
    result: str | None = None
    model: str | None = None
    usage: Usage = Usage()
    unavailable: tuple[str, ...] = ()
    excused: bool = False
    stopped: Stopped | None = None
    quiet: str | None = None
    files: tuple[str, ...] = ()
    tasks: tuple[str, ...] = ()  # Those of its agent's that it was shown.
    picked: float | None = None  # The time of the next run, on autopilot.
