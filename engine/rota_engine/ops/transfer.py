"""Applying a file of routines: one transaction, and one version for each routine that changes.

Everything is written before any link is checked, so the order in the file does not matter.
"""

from contextlib import suppress

from rota_engine.model import agent, trigger
from rota_engine.model import facts as kinds
from rota_engine.model.errors import BadInput, RotaError
from rota_engine.model.routine import MAX_ACTIVE, TEXTS, Routine, first_version
from rota_engine.model.schedule import Once
from rota_engine.model.webhook import ADDRESS
from rota_engine.ops import agents, grants, routines
from rota_engine.rules import duties
from rota_engine.rules.routine_file import Problems
from rota_engine.views import links, transfer, webhooks
from rota_engine.views import routines as listing
from rota_engine.views.inbox import PAUSED_BY_USER
from rota_engine.views.ledger import Ledger
from rota_engine.views.transfer import ADD, DELETE, Plan, Step
from rota_sync.space import Space


class _Rehearsed(Exception):
    """Rolls a transaction back."""


def rehearse(space: Space, plan: Plan, *, install: bool = True) -> list[str]:
    """What `apply` would return or raise, with nothing kept."""
    with suppress(_Rehearsed), space.store.transaction():
        notes = apply(space, plan, install=install)
        raise _Rehearsed
    return notes


def apply(space: Space, plan: Plan, *, install: bool = True) -> list[str]:
    """Returns what is left for the user to do. On a runner, `install` claims the new ones."""
    if not plan.steps:
        return []
    store = space.store
    with store.transaction():
        if transfer.present(space) != plan.basis:
            raise RotaError("A routine changed meanwhile. Nothing was applied; look again.")
        usable = _folders(space) if install else set()
        for step in plan.steps:
            if step.action == DELETE:
                routines.delete(space, step.id)
            else:
                _write(space, step, plan.basis.get(step.id))
            if step.action == ADD and step.values["folder"] in usable:
                space.facts.add(space.facts.make(kinds.CLAIM, step.id, kinds.Empty(), number=1))
        store.settle()
        written = [step for step in plan.steps if step.entry]
        _check(space, written)
        affected = {step.id for step in written if step.id in plan.basis}
        affected.update(*(links.to(space, id, links.ROUTINE) for id in affected))
        for id in sorted(affected):
            grants.follow_edit(Ledger(space, id))
        store.settle()
        notes = [note for step in written for note in _notes(space, step, install)]
        indirect = sorted(affected - {step.id for step in written})
        return notes + [note for id in indirect for note in _review(listing.get(space, id))]


def _folders(space: Space) -> set[str]:
    """The folders with which a routine can be installed here; "" stands for none."""
    if not (space.store.platform.can_run and space.devices()[space.device].can_run):
        return set()
    said = space.facts.top(space.device, kinds.FOLDERS)
    return {"", *(said.body(kinds.Folders).names if said else ())}


def _write(space: Space, step: Step, before: Routine | None) -> None:
    assert step.entry
    stored, now = dict(step.values), space.now()
    paused = stored.pop("paused", None)
    on_autopilot = trigger.AUTOPILOT in stored.get("triggers", "").split("\n")
    if (
        stored.keys() & {"schedule", "duties", "state"}
        or paused is False
        or (on_autopilot and before and not before.has(trigger.AUTOPILOT))
    ):
        stored["since"] = now
    if "schedule" in stored:
        stored["schedule"] = stored["schedule"].to_json()
    if paused is not None:
        stored |= {"paused": PAUSED_BY_USER, "paused_at": now} if paused else {"paused": ""}
    stored |= duties.carried(before, stored) if before else {}
    space.documents.edit(
        step.id, stored if before else first_version(step.entry.kind, stored), TEXTS
    )
    if before and paused:
        routines.pause(space, step.id)


def _check(space: Space, steps: list[Step]) -> None:
    problems = Problems()
    for step in steps:
        assert step.entry
        keys = step.values.keys() & {"agent", "leader", "only_if"}
        try:
            if step.values.get("only_if") == agent.BOARD or keys - {"only_if"}:
                agents.resolve(space, step.id, {key: step.values[key] for key in keys})
        except BadInput as error:
            problems.add(step.entry.line(error.field), error)
    problems.check()
    query = "SELECT count(*) FROM routines WHERE space = ? AND enabled AND deleted IS NULL"
    (active,) = space.store.rows(f"{query} AND NOT {listing.IS_CHAT}", space.id)[0]
    if active > MAX_ACTIVE and any(step.values.get("paused") is False for step in steps):
        raise BadInput(
            f"That would make {active:,} active routines; the limit is {MAX_ACTIVE:,}. "
            "Pause or remove some. Nothing was changed."
        )


def _notes(space: Space, step: Step, install: bool) -> list[str]:
    view, values = listing.get(space, step.id), step.values
    notes = _review(view)
    if step.action == ADD and install and view.device is None:
        folder = f", with its folder {view.about.folder}" if view.about.folder else ""
        notes.append(f"{step.name} runs nowhere until you install it on a runner{folder}.")
    rule = values["schedule"].rule if "schedule" in values else None
    if isinstance(rule, Once) and rule.at <= space.now():
        notes.append(f"The time of {step.name} has passed, so it does not run by itself.")
    hooked = trigger.WEBHOOK in values.get("triggers", "").split("\n")
    if hooked and not webhooks.stated(Ledger(space, step.id), ADDRESS).secret:
        notes.append(f"The webhook of {step.name} has no address until you ask for one.")
    return notes


def _review(view: listing.RoutineView) -> list[str]:
    return [f"{view.about.name} needs a review of its permissions."] * view.about.needs_review
