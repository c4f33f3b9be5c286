"""Checking what a user typed for a routine, and turning it into stored fields."""

import unicodedata
from collections.abc import Mapping
from typing import Any, cast

from rota_engine.model import agent
from rota_engine.model import routine as model
from rota_engine.model.errors import BadInput
from rota_engine.model.powers import WEB
from rota_engine.model.routine import Patch, Routine
from rota_engine.model.schedule import Schedule
from rota_engine.model.trigger import AUTOPILOT
from rota_engine.rules import budgets, duties, switches, triggers
from rota_engine.rules.phrases import parse_schedule, rezone
from rota_engine.rules.wording import describe
from rota_engine.rules.zones import find_zone

_LONGEST = {
    "name": 100,
    "description": 500,
    "model": 100,
    "folder": 255,
    "check": 2000,
    "only_if": 2000,
    "notify_if": 500,
    "deliver": 500,
}
_CHOICES = {
    "mode": model.MODES,
    "missed": model.MISSED,
    "without_relay": model.WITHOUT_RELAY,
    "chat": model.CHATS,
    "research": model.RESEARCH,
    "state": agent.STATES,
}
_COMMANDS = {"check": "check command", "only_if": "only-if command"}
_RANGES = {
    "pause_after": (0, 100),
    "budget_tokens": (1, 10**9),
    "budget_requests": (1, 10**4),
    "budget_cost": (0.0001, 10**4),
    **{f"budget_{span}_tokens": (1, 10**12) for span in ("day", "month")},
    **{f"budget_{span}_requests": (1, 10**8) for span in ("day", "month")},
    **{f"budget_{span}_cost": (0.0001, 10**6) for span in ("day", "month")},
}
_LABELS = {
    "pause_after": "count of failures before pausing",
    "budget_tokens": "budget of tokens",
    "budget_requests": "budget of requests",
    "budget_cost": "budget of dollars",
    **{
        f"budget_{span}_{key}": f"{span}'s budget of {unit}"
        for span in ("day", "month")
        for key, unit in (("tokens", "tokens"), ("requests", "requests"), ("cost", "dollars"))
    },
}


def typed(routine: Routine) -> Patch:
    """A routine as an editor shows it. Saving that unchanged changes nothing."""
    others = ("zone", *(agent.ROUTINES_FIELDS if routine.is_agent else agent.OWN_FIELDS))
    values: Any = {key: getattr(routine, key) for key in Patch.__annotations__ if key not in others}
    patch: Patch = values
    patch["schedule"], patch["zone"] = describe(routine.schedule), routine.schedule.zone
    return patch


def changed(patch: Patch, shown: Routine) -> Patch:
    """The part of a form that the user has altered."""
    old: Mapping[str, Any] = {} if shown.problem else typed(shown)
    altered = {key: new for key, new in patch.items() if key not in old or old[key] != new}
    if altered.get("folder") and "tools" in patch:
        # Switches that were left on beside a new folder are meant, so no default replaces them.
        altered["tools"] = patch["tools"]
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
    if (
        before
        and AUTOPILOT in str(fields.get("triggers")).split("\n")
        and not before.has(AUTOPILOT)
    ):
        fields["since"] = now
    if "duties" in fields:
        zone = schedule.zone if schedule else before.schedule.zone if before else "UTC"
        fields["duties"] = "\n".join(
            each.line for each in duties.read(str(fields["duties"]), zone, now)
        )
    if "duties" in fields or "state" in fields:
        fields["since"] = now
    return fields | _following(fields, before)


def budget(field: str, typed: str) -> float:
    """A field such as `budget_day_cost`, as people type it."""
    _, *period, name = field.split("_")
    try:
        return budgets.checked(period[0] if period else "run", name, typed, _RANGES[field])
    except BadInput as error:
        raise BadInput(str(error), field) from None


def usual_tools(tools: str, folder: str | None) -> str:
    """The web is on for a routine with no folder, and off for one that has just been given one."""
    return switches.altered(tools, deny=[WEB]) if folder else switches.altered(tools, [WEB])


def _following(fields: Mapping[str, Any], before: Routine | None) -> dict[str, Any]:
    """The defaults that depend on other fields."""
    more: dict[str, Any] = {}
    gains_folder = before and not before.folder and fields.get("folder")
    # A routine of an agent has its agent's tools.
    if "tools" not in fields and not fields.get("agent") and (before is None or gains_folder):
        more["tools"] = usual_tools(before.tools if before else "", fields.get("folder"))
    if fields.get("research"):
        from rota_engine.rules.research import DEPTHS

        for name, amount in vars(DEPTHS[fields["research"]].budget).items():
            key = f"budget_{name}"
            current = fields.get(key, getattr(before, key, model.DEFAULTS[key]))
            if key not in fields or current == model.DEFAULTS[key]:
                more[key] = max(current, amount)
    return more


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
        raise BadInput(
            f"The text of the {key} is not valid UTF-8. Save or type it as UTF-8.", key
        ) from None
    return value


def _checked(key: str, value: object) -> object:
    if key == "instructions":
        return prose(key, value)
    if key == "tools":
        return switches.written(switches.parse(_text(key, value)))
    if key == "duties":
        return _text(key, value)
    if key == "triggers":
        return triggers.stored(_text(key, value))
    if key in _COMMANDS:
        return _command(key, _text(key, value))
    if key in _RANGES:
        return _number(key, value)
    text = line(key, "" if value is None else value)
    if key == "name" and not text:
        raise BadInput("A routine needs a name. Type one.", key)
    if key == "folder":
        return folder_name(text)
    if key == "deliver":
        if "://" in text:  # It may hold a token, and a routine is synced and exported.
            raise BadInput("Give a channel's name. `rota notify add` makes one of an address.", key)
        return ", ".join(dict.fromkeys(model.listed(text.lower())))
    if key not in _CHOICES:
        return text
    choice = text.lower().replace("_", "-").replace(" ", "-").replace("readonly", "read-only")
    choice = "" if choice == "off" else choice.removesuffix("-access")
    if choice not in _CHOICES[key]:
        known = ", ".join(each or "off" for each in _CHOICES[key])
        raise BadInput(f"{text!r} is no choice for {key}. Choose from: {known}.", key)
    return choice


def prose(key: str, value: object) -> str:
    """Instructions, or a message."""
    text = _text(key, value).replace("\r\n", "\n").strip()
    are, them = ("are", "them") if key == "instructions" else ("is", "it")
    if not text:
        empty = "A routine needs instructions" if key == "instructions" else "The message is empty"
        raise BadInput(f"{empty}. Say what the agent should do.", key)
    if len(text.encode()) > model.MAX_INSTRUCTIONS:
        limit = f"{model.MAX_INSTRUCTIONS // 1024} KB"
        raise BadInput(f"The {key} {are} past the limit of {limit}. Shorten {them}.", key)
    if "\0" in text:
        raise BadInput(f"There are NUL characters in the {key}. Save {them} as UTF-8.", key)
    return text


def _command(key: str, text: str) -> str:
    """Checked like any line, but its spaces may matter."""
    if "\n" in text.strip():
        raise BadInput(f"The {_COMMANDS[key]} must be one line. Join its parts with &&.", key)
    return line(key, text) and text.strip()


def _number(key: str, value: object) -> float:
    lowest, highest = _RANGES[key]
    kind = type(model.DEFAULTS[key])
    if type(value) in (int, kind) and isinstance(value, int | float) and lowest <= value <= highest:
        number: float = kind(value)
        return number
    sort = "whole number" if kind is int else "number"
    raise BadInput(f"The {_LABELS[key]} must be a {sort} from {lowest:g} to {highest:,}.", key)
