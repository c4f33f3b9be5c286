"""A routine, and how it is laid out in its Automerge document."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Final, TypedDict

from rota_engine.model.errors import BadInput
from rota_engine.model.run import Budget
from rota_engine.model.schedule import END_OF_TIME, Schedule

KIND: Final = "routine"
MAX_ACTIVE: Final = 1000
MAX_INSTRUCTIONS: Final = 64 * 1024

READ_ONLY: Final = "read-only"
MODES: Final = (READ_ONLY, "edit", "full")
MISSED: Final = ("run", "skip")
WITHOUT_RELAY: Final = ("auto", "run", "wait")

# Fields that merge as text. Of the others, one of two concurrent values wins whole.
TEXTS: Final = ("instructions",)


class Patch(TypedDict, total=False):
    """What a user may set, as typed. `model` and `folder` are names; "" or None means none."""

    name: str
    description: str
    instructions: str
    schedule: str
    zone: str
    model: str | None
    folder: str | None
    mode: str
    missed: str
    without_relay: str
    pause_after: int
    budget_tokens: int
    budget_requests: int
    budget_cost: float


# The stored fields of a new routine. Names and meanings are synced: never change one.
DEFAULTS: Final[Mapping[str, Any]] = {
    "name": "",
    "description": "",
    "instructions": "",
    "model": "",
    "folder": "",
    "mode": READ_ONLY,
    "missed": MISSED[0],
    "without_relay": WITHOUT_RELAY[0],
    "pause_after": 2,
    "budget_tokens": Budget.tokens,
    "budget_requests": Budget.requests,
    "budget_cost": Budget.cost,
    "paused": "",  # Why, or "" while it is enabled.
    "paused_at": 0.0,
    "since": 0.0,  # When it was created, resumed or given its schedule.
}
_CHOICES: Final = {"missed": MISSED, "without_relay": WITHOUT_RELAY}


@dataclass(frozen=True)
class Routine:
    """`problem` says why it cannot run, when this version cannot read one of its fields."""

    id: str
    name: str
    description: str
    instructions: str
    model: str
    folder: str
    mode: str
    missed: str
    without_relay: str
    pause_after: int
    budget_tokens: int
    budget_requests: int
    budget_cost: float
    paused: str
    paused_at: float
    since: float
    schedule: Schedule
    problem: str | None

    @property
    def budget(self) -> Budget:
        return Budget(self.budget_tokens, self.budget_requests, self.budget_cost)

    @classmethod
    def from_fields(cls, id: str, fields: Mapping[str, object]) -> "Routine":
        """Read whatever another device wrote. Never raises."""
        values, problem = dict(DEFAULTS), None
        for key in fields.keys() & DEFAULTS.keys():
            if _fits(key, fields[key]):
                values[key] = fields[key]
            else:
                problem = f"This version of Rota cannot read its {key}. Upgrade, or set it again."
        try:
            schedule = Schedule.from_json(fields.get("schedule"))
        except BadInput as error:
            schedule, problem = Schedule("UTC"), str(error)
        return cls(id, **values, schedule=schedule, problem=problem)


def _fits(key: str, value: object) -> bool:
    default = DEFAULTS[key]
    if isinstance(default, str):
        return isinstance(value, str) and value in _CHOICES.get(key, (value,))
    whole_enough = type(value) in (int, type(default))
    return whole_enough and isinstance(value, int | float) and 0 <= value < END_OF_TIME
