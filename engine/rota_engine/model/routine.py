"""A routine, and how it is laid out in its Automerge document."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Final, TypedDict

from rota_engine.model import agent as agents
from rota_engine.model import trigger
from rota_engine.model.errors import BadInput
from rota_engine.model.run import Budget
from rota_engine.model.schedule import END_OF_TIME, Manual, Schedule

KIND: Final = "routine"
# A chat of its own is a routine with no instructions, which runs only to answer a message.
CHAT_KIND: Final = "chat"
CHAT_PREFIX: Final = "chat-"
MAX_ACTIVE: Final = 1000
MAX_INSTRUCTIONS: Final = 64 * 1024

READ_ONLY: Final = "read-only"
EDIT: Final = "edit"
MODES: Final = (READ_ONLY, EDIT, "full")
CHATS: Final = ("auto", "same", "new")
RESEARCH: Final = ("", "quick", "thorough")
NO_DELIVERY: Final = "none"
MISSED: Final = ("run", "skip")
WITHOUT_RELAY: Final = ("auto", "run", "wait")

# Fields that merge as text. Of the others, one of two concurrent values wins whole.
TEXTS: Final = ("instructions",)


class Patch(TypedDict, total=False):
    """What a user may set, as typed. `model` and `folder` are names; "" or None means none.

    `tools` are switches and `deliver` the holder's channels, each separated by commas. `triggers`
    are as in `model.trigger`, and `standby` is a runner's name or id, as `agent` and `leader`
    are an agent's.
    """

    name: str
    description: str
    instructions: str
    schedule: str
    zone: str
    model: str | None
    folder: str | None
    mode: str
    tools: str
    check: str
    research: str
    chat: str
    deliver: str
    notify_if: str
    triggers: str
    only_if: str
    standby: str
    agent: str
    state: str
    duties: str
    leader: str
    missed: str
    without_relay: str
    pause_after: int
    budget_tokens: int
    budget_requests: int
    budget_cost: float
    budget_day_tokens: int
    budget_day_requests: int
    budget_day_cost: float
    budget_month_tokens: int
    budget_month_requests: int
    budget_month_cost: float


# The stored fields of a new routine. Names and meanings are synced: never change one.
DEFAULTS: Final[Mapping[str, Any]] = {
    "name": "",
    "description": "",
    "instructions": "",
    "model": "",
    "folder": "",
    "mode": READ_ONLY,
    "tools": "",
    "check": "",
    "research": "",
    "chat": CHATS[0],
    "deliver": "",
    "notify_if": "",
    "triggers": "",
    "only_if": "",
    "standby": "",
    "agent": "",
    "state": agents.ACTIVE,
    "duties": "",
    "leader": "",
    "missed": MISSED[0],
    "without_relay": WITHOUT_RELAY[0],
    "pause_after": 2,
    "budget_tokens": Budget.tokens,
    "budget_requests": Budget.requests,
    "budget_cost": Budget.cost,
    "budget_day_tokens": 2_000_000,
    "budget_day_requests": 1_000,
    "budget_day_cost": 5.0,
    "budget_month_tokens": 30_000_000,
    "budget_month_requests": 15_000,
    "budget_month_cost": 50.0,
    "paused": "",  # Why, or "" while it is enabled.
    "paused_at": 0.0,
    "since": 0.0,  # When it was created, resumed or given its schedule.
    "duties_since": "",  # "ID TIME" for each duty that counts from before that.
}
# Left out while they have their defaults, so never change one of those.
_SELDOM_SET: Final = frozenset(
    {"tools", "check", "research", "chat", "deliver", "notify_if", "triggers", "only_if", "standby"}
    | {"duties_since"}
    | {*agents.OWN_FIELDS, *agents.ROUTINES_FIELDS}
    | {key for key in DEFAULTS if key.startswith(("budget_day", "budget_month"))}
)
_CHOICES: Final = {
    "missed": MISSED,
    "without_relay": WITHOUT_RELAY,
    "chat": CHATS,
    "research": RESEARCH,
}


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
    tools: str
    check: str
    research: str
    chat: str
    deliver: str
    notify_if: str
    triggers: str
    only_if: str
    standby: str
    agent: str
    state: str
    duties: str
    leader: str
    missed: str
    without_relay: str
    pause_after: int
    budget_tokens: int
    budget_requests: int
    budget_cost: float
    budget_day_tokens: int
    budget_day_requests: int
    budget_day_cost: float
    budget_month_tokens: int
    budget_month_requests: int
    budget_month_cost: float
    paused: str
    paused_at: float
    since: float
    duties_since: str
    schedule: Schedule
    problem: str | None
    of_agent: "Routine | None" = None  # What `agent` names, where that has been looked up.

    @property
    def is_agent(self) -> bool:
        return self.id.startswith(agents.PREFIX)

    @property
    def board(self) -> str:
        """The id of the agent that it is, or is a routine of; otherwise ""."""
        return self.id if self.is_agent else self.agent

    @property
    def model_used(self) -> str:
        return self.model or (self.of_agent.model if self.of_agent else "")

    @property
    def only_if_command(self) -> str:
        return "" if self.only_if == agents.BOARD else self.only_if

    @property
    def budget(self) -> Budget:
        return Budget(self.budget_tokens, self.budget_requests, self.budget_cost)

    @property
    def standalone(self) -> bool:
        return self.id.startswith(CHAT_PREFIX)

    @property
    def scheduled(self) -> bool:
        return not isinstance(self.schedule.rule, Manual)

    @property
    def sees_earlier(self) -> bool:
        timed = self.scheduled or self.has(trigger.AUTOPILOT)
        return self.chat == "same" or (self.chat == "auto" and (timed or self.standalone))

    @property
    def started_by(self) -> tuple[trigger.Trigger, ...]:
        return trigger.read(self.triggers)

    def has(self, kind: str) -> bool:
        return any(each.kind == kind for each in self.started_by)

    @property
    def switches(self) -> frozenset[str]:
        """Its own, and its agent's."""
        return frozenset(listed(f"{self.tools}, {self.of_agent.tools if self.of_agent else ''}"))

    @property
    def channels(self) -> list[str]:
        return listed(self.deliver)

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


def first_version(kind: str, stored: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a new document. Each that is written makes every later load of it slower."""
    whole = {"kind": kind, **DEFAULTS, **stored}
    return {k: v for k, v in whole.items() if k not in _SELDOM_SET or v != DEFAULTS[k]}


def listed(text: str) -> list[str]:
    """The items of a text that separates them by commas or lines."""
    return [item.strip() for item in text.replace("\n", ",").split(",") if item.strip()]


def _fits(key: str, value: object) -> bool:
    default = DEFAULTS[key]
    if key == "triggers" and isinstance(value, str):
        try:
            return all(each.kind in trigger.KINDS for each in trigger.read(value))
        except ValueError:
            return False
    if isinstance(default, str):
        return isinstance(value, str) and value in _CHOICES.get(key, (value,))
    whole_enough = type(value) in (int, type(default))
    return whole_enough and isinstance(value, int | float) and 0 <= value < END_OF_TIME
