"""Checking what a user typed for a routine, and turning it into stored fields."""

import unicodedata
from collections.abc import Mapping
from typing import Any, cast

from rota_engine.model import routine as model
from rota_engine.model.errors import BadInput
from rota_engine.model.routine import Patch, Routine
from rota_engine.model.schedule import Schedule
from rota_engine.rules.phrases import parse_schedule, rezone
from rota_engine.rules.wording import describe
from rota_engine.rules.zones import find_zone

_LONGEST = {"name": 100, "description": 500, "model": 100, "folder": 255}
_CHOICES = {"mode": model.MODES, "missed": model.MISSED, "without_relay": model.WITHOUT_RELAY}
_RANGES = {
    "pause_after": (0, 100),
    "budget_tokens": (1, 10**9),
    "budget_requests": (1, 10**4),
    "budget_cost": (0.0001, 10**4),
}
_LABELS = {
    "pause_after": "count of failures before pausing",
    "budget_tokens": "budget of tokens",
    "budget_requests": "budget of requests",
    "budget_cost": "budget of dollars",
}


def typed(routine: Routine) -> Patch:
    """A routine as an editor shows it. Saving that unchanged changes nothing."""
    values: Any = {key: getattr(routine, key) for key in Patch.__annotations__ if key != "zone"}
    patch: Patch = values
    patch["schedule"], patch["zone"] = describe(routine.schedule), routine.schedule.zone
    return patch


def changed(patch: Patch, shown: Routine) -> Patch:
    """The part of a form that the user has altered."""
    old: Mapping[str, Any] = {} if shown.problem else typed(shown)
    altered = {key: new for key, new in patch.items() if key not in old or old[key] != new}
    return cast(Patch, altered)


def stored(patch: Patch, before: Routine | None, now: float) -> dict[str, Any]:
    """The fields to write. Raises `BadInput` with the field that is wrong."""
    given: Mapping[str, Any] = patch
    if unknown := given.keys() - Patch.__annotations__.keys():
        known = ", ".join(Patch.__annotations__)
        raise BadInput(f"A routine has no field {min(unknown)!r}. Its fields are: {known}.")
    fields = {k: _checked(k, value) for k, value in given.items() if k not in ("schedule", "zone")}
    schedule = schedule_of(patch, before, now)
    if schedule and not (before and schedule == before.schedule and not before.problem):
        fields |= {"schedule": schedule.to_json(), "since": now}
    return fields


def schedule_of(patch: Patch, before: Routine | None, now: float) -> Schedule | None:
    """The schedule that a patch leads to; None if it names neither a schedule nor a zone."""
    if "schedule" not in patch and "zone" not in patch:
        return None
    old = before.schedule if before else Schedule("UTC")
    zone = find_zone(line("zone", patch.get("zone", old.zone)))
    # The old words are not parsed again: that would shift an interval, or refuse a past one-off.
    text = patch.get("schedule", describe(old))
    if text == describe(old):
        return old if zone == old.zone else rezone(old, zone, now)
    return parse_schedule(_text("schedule", text), zone, now)


def folded(name: str) -> str:
    """The form in which two names count as the same."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def line(key: str, value: object) -> str:
    """A short text on one line."""
    text = " ".join(_text(key, value).split())
    if len(text) > (longest := _LONGEST.get(key, 100)):
        raise BadInput(f"The {key} is past the limit of {longest} characters. Shorten it.", key)
    if any(unicodedata.category(letter) == "Cc" for letter in text):
        raise BadInput(f"The {key} has a control character. Type it again.", key)
    return unicodedata.normalize("NFC", text)


def folder_name(typed: str) -> str:
    """Only a folder's name syncs. A path stays on its computer."""
    if "/" in typed or "\\" in typed:
        raise BadInput(
            "A path is chosen on the computer that runs the routine. "
            "From here, give the name that the folder is registered under there.",
            "folder",
        )
    return line("folder", typed)


def _text(key: str, value: object) -> str:
    if not isinstance(value, str):
        raise BadInput(f"The {key} must be text. Put it in quotes.", key)
    try:
        value.encode()
    except UnicodeEncodeError:
        raise BadInput(f"The {key} is not valid UTF-8. Save or type it as UTF-8.", key) from None
    return value


def _checked(key: str, value: object) -> object:
    if key == "instructions":
        return _instructions(_text(key, value))
    if key in _RANGES:
        return _number(key, value)
    text = line(key, "" if value is None else value)
    if key == "name" and not text:
        raise BadInput("A routine needs a name. Type one.", key)
    if key == "folder":
        return folder_name(text)
    if key not in _CHOICES:
        return text
    choice = text.lower().replace("_", "-").replace(" ", "-").replace("readonly", "read-only")
    if choice not in _CHOICES[key]:
        raise BadInput(f"{text!r} is no {key}. Choose from: {', '.join(_CHOICES[key])}.", key)
    if key == "mode" and choice != model.READ_ONLY:
        raise BadInput(f"This version of Rota cannot grant {choice} access. Use read-only.", key)
    return choice


def _instructions(text: str) -> str:
    text = text.replace("\r\n", "\n").strip()
    if not text:
        raise BadInput(
            "A routine needs instructions. Say what the agent should do.", "instructions"
        )
    if len(text.encode()) > model.MAX_INSTRUCTIONS:
        limit = f"{model.MAX_INSTRUCTIONS // 1024} KB"
        raise BadInput(
            f"The instructions are past the limit of {limit}. Shorten them.", "instructions"
        )
    if "\0" in text:
        raise BadInput("The instructions have NUL characters. Save them as UTF-8.", "instructions")
    return text


def _number(key: str, value: object) -> float:
    lowest, highest = _RANGES[key]
    kind = type(model.DEFAULTS[key])
    if type(value) in (int, kind) and isinstance(value, int | float) and lowest <= value <= highest:
        number: float = kind(value)
        return number
    sort = "whole number" if kind is int else "number"
    raise BadInput(f"The {_LABELS[key]} must be a {sort} from {lowest:g} to {highest:,}.", key)
