"""When a routine runs: a rule and the zone that it is read in, stored as one value."""

import json
from dataclasses import asdict, dataclass, fields
from functools import lru_cache
from typing import Final, Literal

from rota_engine.model.errors import BadInput

MINUTE: Final = 60
HOUR: Final = 60 * MINUTE
DAY: Final = 24 * HOUR
# 9999-01-01, which leaves `datetime` room for any offset.
END_OF_TIME: Final = 253_370_764_800

EVERY_DAY: Final = (1, 2, 3, 4, 5, 6, 7)
WEEKDAYS: Final = (1, 2, 3, 4, 5)
WEEKEND: Final = (6, 7)
LAST_DAY: Final = 31


@dataclass(frozen=True, slots=True)
class Manual:
    """No slots at all."""


@dataclass(frozen=True, slots=True)
class Once:
    at: int


@dataclass(frozen=True, slots=True)
class Interval:
    """Each instant that is a whole number of `seconds` away from `anchor`."""

    seconds: int
    anchor: int


@dataclass(frozen=True, slots=True)
class Hourly:
    """At `minutes` past each hour of the day that is a multiple of `step`."""

    minutes: tuple[int, ...]
    step: int = 1


@dataclass(frozen=True, slots=True)
class Weekly:
    """Monday is 1 and Sunday 7. `times` are seconds after midnight on the wall clock."""

    weekdays: tuple[int, ...]
    times: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Monthly:
    """A day that a month does not have stands for its last."""

    days: tuple[int, ...]
    times: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Cron:
    """Five fields that none of the other rules can express."""

    expression: str


Calendar = Hourly | Weekly | Monthly | Cron
Rule = Manual | Once | Interval | Calendar

# These names and the rules' field names are synced between devices: never change one.
_RULES: Final[dict[str, type[Rule]]] = {
    "manual": Manual,
    "once": Once,
    "interval": Interval,
    "hourly": Hourly,
    "weekly": Weekly,
    "monthly": Monthly,
    "cron": Cron,
}
_NAMES: Final = {rule: name for name, rule in _RULES.items()}
_NUMBERS: Final = {
    "at": range(END_OF_TIME),
    "seconds": range(MINUTE, END_OF_TIME, MINUTE),
    "anchor": range(END_OF_TIME),
    "step": (1, 2, 3, 4, 6, 8, 12),
}
_LISTS: Final = {
    "minutes": range(60),
    "weekdays": EVERY_DAY,
    "days": range(1, LAST_DAY + 1),
    "times": range(0, DAY, MINUTE),
}


@dataclass(frozen=True, slots=True)
class Schedule:
    zone: str
    rule: Rule = Manual()

    @property
    def kind(self) -> Literal["manual", "once", "interval", "calendar"]:
        match self.rule:
            case Manual():
                return "manual"
            case Once():
                return "once"
            case Interval():
                return "interval"
            case _:
                return "calendar"

    def to_json(self) -> str:
        """Equal schedules give equal text."""
        return _encode(self)

    @classmethod
    def from_json(cls, text: object) -> "Schedule":
        """Check the shape only. Whether this device can evaluate it shows in `next_slot`."""
        if not isinstance(text, str):
            raise _unreadable()
        return _decode(text)


# Every write about a routine reads its schedule and stores it in the list again.
@lru_cache(maxsize=2048)
def _encode(schedule: Schedule) -> str:
    stored = {"kind": _NAMES[type(schedule.rule)], "zone": schedule.zone, **asdict(schedule.rule)}
    return json.dumps(stored, sort_keys=True, separators=(",", ":"))


@lru_cache(maxsize=2048)
def _decode(text: str) -> Schedule:
    try:
        stored = json.loads(text)
    except (ValueError, RecursionError):
        stored = None
    if not isinstance(stored, dict):
        raise _unreadable()
    kind, zone = stored.pop("kind", None), stored.pop("zone", None)
    if not isinstance(kind, str) or not isinstance(zone, str):
        raise _unreadable()
    rule = _RULES.get(kind)
    keys = {field.name for field in fields(rule)} if rule else set()
    if rule is None or stored.keys() - keys:
        raise BadInput(
            "This schedule was saved by a newer version of Rota. Update Rota on this device.",
            field="schedule",
        )
    if not all(_is_valid(key, stored.get(key)) for key in keys):
        raise _unreadable()
    stored.update({key: tuple(stored[key]) for key in keys & _LISTS.keys()})
    return Schedule(zone, rule(**stored))


def _is_valid(key: str, value: object) -> bool:
    # `type(…) is int`, because `isinstance` would take JSON's `true` for 1.
    if key in _NUMBERS:
        return type(value) is int and value in _NUMBERS[key]
    if key in _LISTS:
        return (
            isinstance(value, list)
            and len(value) > 0
            and all(type(item) is int and item in _LISTS[key] for item in value)
            and value == sorted(set(value))
        )
    return isinstance(value, str)


def _unreadable() -> BadInput:
    return BadInput("The saved schedule cannot be read. Set the schedule again.", field="schedule")
