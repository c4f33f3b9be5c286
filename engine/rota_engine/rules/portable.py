"""A routine's values as a file has them, and back: what is left out stands for its default."""

import shlex
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, Final, cast

from rota_engine.model import agent, trigger
from rota_engine.model.errors import BadInput
from rota_engine.model.routine import DEFAULTS, KIND, Patch, Routine, listed
from rota_engine.model.schedule import DAY, MINUTE, Interval, Once, Schedule
from rota_engine.model.trigger import AFTER, Trigger
from rota_engine.rules import fields
from rota_engine.rules import triggers as trigger_rules
from rota_engine.rules.phrases import parse_schedule
from rota_engine.rules.routine_file import Entry, Problems, guess
from rota_engine.rules.wording import describe
from rota_engine.rules.zones import find_zone

Values = dict[str, Any]

OFFSET: Final = "interval_offset"
_TIMING: Final = ("schedule", "zone", OFFSET)
_FIRST: Final = ("name", "description", "agent", "leader", *_TIMING, "paused")
# A standby is a device, and where a routine runs is not the file's to say.
_ORDER: Final = (
    *_FIRST,
    *(key for key in Patch.__annotations__ if key not in (*_FIRST, "standby", "instructions")),
    "instructions",
)
_KEYS: Final = {
    KIND: tuple(key for key in _ORDER if key not in agent.OWN_FIELDS),
    agent.KIND: tuple(key for key in _ORDER if key not in agent.ROUTINES_FIELDS),
}
_SEPARATORS: Final = {"tools": ", ", "deliver": ", ", "triggers": "\n", "duties": "\n"}
_SHAPING_DEFAULTS: Final = ("folder", "agent", "research")
_OTHER_WORDS: Final = {
    "prompt": "instructions",
    "when": "schedule",
    "cron": "schedule",
    "tz": "zone",
    "timezone": "zone",
    "allow": "tools",
    "enabled": "paused",
}
# A winter's and a summer's moment, at different minutes.
_ANY_TIMES: Final = (1_800_000_000, 1_800_000_000 + 181 * DAY + 7 * MINUTE)


def kind_of(routine: Routine) -> str:
    return agent.KIND if routine.is_agent else KIND


def values_of(routine: Routine) -> Values:
    """All that a file can say of it, as stored, but with the schedule whole."""
    keys = (key for key in _KEYS[kind_of(routine)] if key not in ("zone", OFFSET))
    values = {key: getattr(routine, key) for key in keys}
    return values | {"paused": bool(routine.paused), "instructions": routine.instructions.strip()}


def relinked(values: Values, other: Callable[[str, str], str]) -> Values:
    """With `other(key, it)` for each routine or agent that it names. "" drops the link."""
    changed = {key: other(key, values[key]) for key in ("agent", "leader") if values.get(key)}
    triggers = []
    for each in trigger.read(values["triggers"]):
        if each.kind != AFTER:
            triggers.append(each)
        elif named := other("triggers", each.settings.get("routine", "")):
            triggers.append(Trigger(AFTER, {**each.settings, "routine": named}))
    return values | changed | {"triggers": trigger.written(triggers)}


def entry_of(kind: str, values: Values) -> Entry:
    schedule, defaults = values["schedule"], _defaults(kind, values)
    shown = values | {"schedule": describe(schedule), "zone": schedule.zone}
    if isinstance(schedule.rule, Interval) and not _words_suffice(schedule):
        shown[OFFSET] = schedule.rule.anchor % schedule.rule.seconds
    kept = {key: shown[key] for key in _ORDER if key in shown and shown[key] != defaults.get(key)}
    for key in kept.keys() & _SEPARATORS.keys():
        kept[key] = kept[key].split("\n") if _SEPARATORS[key] == "\n" else listed(kept[key])
    return Entry(kind, kept)


def _words_suffice(schedule: Schedule) -> bool:
    with suppress(BadInput):
        words = describe(schedule)
        return all(parse_schedule(words, schedule.zone, at) == schedule for at in _ANY_TIMES)
    return False


def _defaults(kind: str, values: Mapping[str, Any]) -> Values:
    shaping = {key: values[key] for key in _SHAPING_DEFAULTS if values.get(key)}
    usual = {**DEFAULTS, **fields.stored(cast(Patch, shaping), None, 0)}
    usual |= dict.fromkeys(_SHAPING_DEFAULTS, "") | {"paused": False}
    usual["schedule"] = "Manual" if kind == KIND else "Hourly at :00"
    return {key: usual[key] for key in _KEYS[kind] if key in usual}


def wanted(
    entry: Entry, current: Values | None, zone: str, now: float, problems: Problems
) -> Values:
    """The checked values of an entry, which still name others by name. `zone` is for a new one."""
    values: Values = {}
    for key, typed in {"name": "", "instructions": "", **entry.values}.items():
        try:
            if key not in _KEYS[entry.kind]:
                raise BadInput(_unknown(entry.kind, key))
            if key not in _TIMING:
                values[key] = _checked(key, typed, current, now)
        except BadInput as error:
            problems.add(entry.line(key), error)
    defaults = _defaults(entry.kind, values)
    try:
        timing = {"schedule": defaults["schedule"], **entry.values}
        values["schedule"] = _schedule(timing, current["schedule"] if current else None, zone, now)
    except BadInput as error:
        problems.add(entry.line(error.field), error)
    return defaults | values


def _unknown(kind: str, key: str) -> str:
    if key in _ORDER:
        return f"Only {'an agent' if kind == KIND else 'a routine'} has {key!r}. Remove it."
    if key == "standby":
        return "A standby is chosen on its device, not in a file. Remove it."
    advice = guess(_OTHER_WORDS.get(key.lower(), key), _KEYS[kind])
    return f"There is no key {key[:60]!r}. {advice or 'Choose from: ' + ', '.join(_KEYS[kind])}"


def _checked(key: str, typed: object, current: Values | None, now: float) -> object:
    if key == "paused":
        if not isinstance(typed, bool):
            raise BadInput("Write paused = true or paused = false, without quotes.")
        return typed
    if key in _SEPARATORS and not isinstance(typed, str):
        if not (isinstance(typed, list) and all(isinstance(each, str) for each in typed)):
            raise BadInput(f'Write {key} as a list of texts, like ["one", "another"].')
        typed = _SEPARATORS[key].join(typed)
    # What is saved already is not judged again: a merge or another version may have made it.
    kept = typed.strip() if isinstance(typed, str) else typed
    if current and current[key] == kept and type(current[key]) is type(kept):
        return kept
    if key == "triggers" and isinstance(typed, str):
        typed = "\n".join(map(_spelled_out, typed.split("\n")))
    return fields.stored(cast(Patch, {key: typed}), None, now)[key]


def _spelled_out(line: str) -> str:
    """A trigger may leave out its first setting's name, as after `rota trigger add`."""
    try:
        kind, *words = shlex.split(line)
    except ValueError:  # It is empty, or a quote is open: the field's own check deals with both.
        return line
    return trigger_rules.typed(kind, words).line


def _schedule(given: Mapping[str, Any], old: Schedule | None, zone: str, now: float) -> Schedule:
    words, zone = given["schedule"], given.get("zone", old.zone if old else zone)
    for key, value in (("schedule", words), ("zone", zone)):
        if not isinstance(value, str):
            raise BadInput(f"The {key} must be text. Put it in quotes.", key)
    if old and (words, zone) == (describe(old), old.zone):
        schedule = old
    else:
        schedule = _parsed(words, find_zone(zone), now)
    if old and (describe(schedule), schedule.zone) == (describe(old), old.zone):
        schedule = old  # Or else an interval would count from now.
    if (offset := given.get(OFFSET)) is None:
        return schedule
    rule = schedule.rule
    if not (isinstance(rule, Interval) and type(offset) is int and 0 <= offset < rule.seconds):
        raise BadInput(f"This {OFFSET} does not fit the schedule. Remove it.", OFFSET)
    same = rule.anchor % rule.seconds == offset
    return schedule if same else replace(schedule, rule=Interval(rule.seconds, offset))


def _parsed(words: str, zone: str, now: float) -> Schedule:
    try:
        return parse_schedule(words, zone, now)
    except BadInput:
        # A one-off that has passed is still what the file says, if it names its year.
        with suppress(BadInput):
            past = parse_schedule(words, zone, 2 * DAY)
            if isinstance(past.rule, Once) and past.rule.at > 3650 * DAY:
                return past
        raise
