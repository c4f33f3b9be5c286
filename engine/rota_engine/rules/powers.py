"""What a routine asks for, what it may have without a grant, and what a grant covers."""

from collections.abc import Mapping
from typing import Final

from rota_engine.model import powers as p
from rota_engine.model.powers import Powers, kind_of, named, values
from rota_engine.model.routine import EDIT, READ_ONLY, Routine
from rota_engine.model.spend import Amount
from rota_engine.model.trigger import WATCHES
from rota_engine.rules import budgets, switches, watches
from rota_engine.rules.wording import describe

_FREE: Final = Powers({p.CHAT_FILES, p.READ_FOLDER, p.GIT_FETCH})
_WRITE_OUTSIDE: Final = frozenset(
    {p.COMMANDS_NETWORK, p.COMMANDS_UNSANDBOXED, p.BROWSER_INTERACT, p.BROWSER_DOWNLOAD}
    | {p.CONNECTOR_WRITE, p.CONNECTOR_TOOL}
)
_READ: Final = frozenset(
    {p.READ_FOLDER, p.READ_SECRET_FILES, p.WEB, p.WEB_PRIVATE, p.BROWSER}
    | {p.CONNECTOR, p.CONNECTOR_TOOL}
)
_COLLEAGUES: Final = "everyone in the organization, who can so use all that it may do"
_STARTED_BY: Final = "Started by"
_SCHEDULE: Final = "Schedule"
_TRIGGERS: Final = "Triggers"
_ON_AN_OPEN_PAGE: Final = frozenset({"browser_read", "browser_click", "browser_type"})


def asked(routine: Routine) -> Powers:
    """Synced fields only ask. A mode that this version does not know counts as full."""
    found = {p.CHAT_FILES, *routine.switches}
    whole = values(Powers(found), p.CONNECTOR_ALL)
    found -= {named(p.CONNECTOR_ALL, name) for name in whole}
    found |= {named(p.CONNECTOR, name) for name in whole}
    implied = {
        p.READ_FOLDER: routine.folder,
        p.CHECK: routine.check or routine.only_if_command,
        p.WEB: routine.research,
        p.WRITE_FOLDER: routine.mode != READ_ONLY,
    }
    found |= {power for power, wanted in implied.items() if wanted}
    found = found.union(
        *(watches.powers(each) for each in routine.started_by if each.kind in WATCHES)
    )
    if routine.mode not in (READ_ONLY, EDIT):
        found |= {p.FULL, *(named(p.CONNECTOR_WRITE, name) for name in whole)}
        if any(kind_of(power) in (p.COMMANDS, p.SCRIPTS) for power in found):
            found.add(p.COMMANDS_NETWORK)
    return Powers(found)


def free(powers: Powers) -> Powers:
    """Those that need no grant. The web needs one beside a folder, which it could carry off."""
    return powers & (_FREE if p.READ_FOLDER in powers else _FREE | {p.WEB})


def covers(held: Powers, power: str) -> bool:
    if kind_of(power) == p.CONNECTOR_TOOL:
        name = power.partition(":")[2].partition("/")[0]
        if {named(p.CONNECTOR, name), named(p.CONNECTOR_WRITE, name)} <= held:
            return True
    return power in held


def beyond(wanted: Powers, held: Powers) -> Powers:
    return Powers(power for power in wanted if not covers(held, power))


def writing_outside(powers: Powers) -> Powers:
    """Those that can change something beyond this computer, as far as this version can tell."""
    return Powers(
        power
        for power in powers
        if kind_of(power) in _WRITE_OUTSIDE or not switches.is_known(power)
    )


def reading(powers: Powers) -> Powers:
    """Those that a dry run really uses, and so has only with a grant."""
    return Powers(power for power in powers if kind_of(power) in _READ)


def can_go_without(lacking: Powers) -> bool:
    return all(map(switches.is_for_browser, lacking))


def end_a_run(before: Powers, after: Powers) -> bool:
    """A command that is under way cannot be made to give a power back."""
    return not can_go_without(beyond(before, after)) or p.FULL in after - before


def can_be_kept(power: str) -> bool:
    """Whether a call that needs it can be approved for always, and not only once."""
    return switches.is_one(power) or power == p.WRITE_FOLDER


def can_be_made_later(tool: str) -> bool:
    """The browser ends with its run, so a run that goes on has no page to act in."""
    return tool not in _ON_AN_OPEN_PAGE


def can_be_answered(powers: Powers) -> bool:
    """Whether a named device may approve them. Full access is only ever given on the holder."""
    return p.FULL not in powers


def starts(terms: Mapping[str, str]) -> dict[str, str]:
    """The terms that say what starts a routine. Only these can be narrowed."""
    return {label: terms[label] for label in (_STARTED_BY, _SCHEDULE, _TRIGGERS) if label in terms}


def is_narrower(label: str, before: str, now: str) -> bool:
    if label == _STARTED_BY:
        return set(now.split(", ")) < set(before.split(", "))
    if label == _TRIGGERS:
        return set(now.split("\n")) - {"none"} < set(before.split("\n"))
    # The zone stays, since it also sets the times of duties and the budget's day.
    return label == _SCHEDULE and now == f"Manual ({before.rpartition('(')[2]}"


def terms(routine: Routine, chats_deleted: int, *, shared: bool) -> dict[str, str]:
    """The synced part of what a grant covers, besides its powers.

    It covers more where other people can edit the routine, which `shared` says.
    """
    kinds = sorted({each.kind for each in routine.started_by})
    shown = {
        "Instructions": routine.instructions,
        "Model": routine.model_used or "the default",
        "Folder": routine.folder or "none",
        _STARTED_BY: ", ".join(["Run now", *["its schedule"] * routine.scheduled, *kinds]),
        "Check command": routine.check or "none",
        "Only-if command": routine.only_if or "none",
        "Deep research": routine.research or "off",
    }
    if routine.board:
        agent = routine.of_agent or routine
        people = _COLLEAGUES if shared else "people"
        shown["Takes tasks from"] = (
            f"{people}, and the agent {agent.leader}" if agent.leader else people
        )
        shown["Duties"] = agent.duties or "none"
    if routine.of_agent:
        shown["Its agent's instructions"] = routine.of_agent.instructions
    full = p.FULL in asked(routine)
    if full or shared:
        shown[_SCHEDULE] = f"{describe(routine.schedule)} ({routine.schedule.zone})"
        shown[_TRIGGERS] = routine.triggers or "none"
        shown["Delivery"] = routine.deliver or "the default"
    if full:
        shown["Chat"] = f"number {chats_deleted + 1}"
    if shared:
        run, (day, month) = routine.budget, budgets.limits_of(routine)
        periods = {"run": Amount(run.tokens, run.requests, run.cost), "day": day, "month": month}
        for period, most in periods.items():
            figures = (budgets.figure(*each) for each in most._asdict().items())
            shown[f"Budget of a {period}"] = ", ".join(figures)
    return shown
