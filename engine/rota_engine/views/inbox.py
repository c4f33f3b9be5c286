"""Unread results, and everything that needs the user."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rota_engine.model.facts import Run
from rota_engine.model.run import Status
from rota_engine.model.schedule import Manual, Once, Schedule
from rota_engine.model.trigger import AUTOPILOT
from rota_engine.rules import admission
from rota_engine.rules.wording import relative
from rota_engine.views import chat_access, deliveries, policy, refusals, routines, runs
from rota_engine.views.ledger import Ledger
from rota_engine.views.routines import RoutineView
from rota_engine.views.status import sync_status
from rota_sync.space import Space

# What `paused` holds when a person did it, which needs nobody's attention.
PAUSED_BY_USER = "Paused by the user."
_PASSED = (
    "Its time passed while it was paused or not installed, so it did not run. "
    "Run it now, or give it another time."
)
_NO_SLOTS = (
    "Its standby never takes over, since only a missed slot makes it. "
    "Give it a schedule, or remove the standby."
)
_ROUTINES_OFF = (
    "An organization's policy turns routines off, so none runs on this computer. "
    "Ask one of its admins."
)
# Waits that end by themselves soon, or that have an item of their own.
_PASSING_OR_TOLD = (
    *(admission.BUSY, admission.QUEUED, admission.PROBING),
    *(admission.WHILE_PAUSED, admission.NEEDS_REVIEW),
)


class Item(NamedTuple):
    """`kind` is one of: sync, problem, review, permission, paused, overdue, waiting, move,
    trigger, standby, policy, resume, delivery, result. A computer adds sign-in, restored and
    watchdog.
    """

    kind: str
    routine: RoutineView | None
    text: str
    run: runs.RunView | None = None


def items(space: Space, most_results: int = 100, local: Sequence[Item] = ()) -> list[Item]:
    """What needs the user first, then results, newest first. `local` is from the computer."""
    listed, chats = routines.listing(space), routines.others(space)
    by_id = {view.id: view for view in (*listed, *chats)}
    unread = sorted((v for v in by_id.values() if v.about.unread), key=lambda v: -v.about.last_word)
    results = [
        Item("result", view, _gist(each.run), each)
        for view in unread[:most_results]
        for each in runs.unread_of(Ledger(space, view.id), max(10, 2 * most_results // len(unread)))
    ]
    results.sort(key=lambda item: -((item.run and item.run.run.ended) or 0))
    now = space.now()
    needs = [item for v in by_id.values() if not v.standalone for item in attention(v, now)]
    needs += [Item("move", v, v.cannot_move) for v in chats if v.standalone and v.cannot_move]
    needs += about_policy(space)
    needs += [
        Item("permission", view, each.run.run.reason or "", each.run)
        for view in by_id.values()
        if view.about.refused
        for each in refusals.pending(Ledger(space, view.id))
    ]
    needs += [
        Item("delivery", by_id[id], text, runs.with_id(Ledger(space, id), run))
        for id, run, text in deliveries.troubles(space)
        if id in by_id
    ]
    return [*_about_sync(space), *local, *needs, *results[:most_results]]


def attention(view: RoutineView, now: float) -> Iterator[Item]:
    """What is wrong with one routine."""
    about = view.about
    if about.problem:
        yield Item("problem", view, about.problem)
    if about.needs_review:
        yield Item(
            "review", view, f"{about.review_reason} Review it in the app, or with `rota grant`."
        )
    if about.paused_reason not in (None, PAUSED_BY_USER):
        yield Item("paused", view, about.paused_reason or "")
    if view.overdue and view.device:
        due = f"It was due {relative(view.overdue, now)}, and no run has been reported."
        yield Item("overdue", view, f"{due} Check that `rota up` is running on {view.device.name}.")
    if view.waiting in (admission.NO_RELAY, admission.SET_ASIDE):
        yield Item("waiting", view, view.waiting)
    elif about.queued and view.waiting not in (None, about.problem, *_PASSING_OR_TOLD):
        yield Item("waiting", view, f"What its triggers brought has to wait. {view.waiting}")
    for trouble in about.troubles or ():
        yield Item("trigger", view, trouble)
    if about.standby and about.standby_lacks:
        yield Item(
            "standby", view, f"Its standby cannot take over. {' '.join(about.standby_lacks)}"
        )
    elif about.standby and not _has_slots(view):
        yield Item("standby", view, _NO_SLOTS)
    if view.cannot_move:
        yield Item("move", view, view.cannot_move)
    elif not view.device and not view.moving_to and about.enabled:
        yield Item("move", view, "It is not installed, so it does not run. Install it on a runner.")
    if _passed_unrun(view, now):
        yield Item("problem", view, _PASSED)


def _has_slots(view: RoutineView) -> bool:
    manual = isinstance(Schedule.from_json(view.about.stored_schedule).rule, Manual)
    return not manual or view.is_agent or AUTOPILOT in view.about.triggers.split("\n")


def _gist(run: Run) -> str:
    """An answer may claim a success that the run did not have."""
    texts = (run.result, run.reason) if run.status == Status.COMPLETED else (run.reason, run.result)
    return next(filter(None, texts), "")


def _passed_unrun(view: RoutineView, now: float) -> bool:
    about = view.about
    if view.owes_a_run or not (view.device and about.enabled):
        return False
    rule = Schedule.from_json(about.stored_schedule).rule
    return isinstance(rule, Once) and (about.last_run or 0) < rule.at < now


def about_policy(space: Space) -> Iterator[Item]:
    """What an organization's policy holds up on this computer."""
    if not policy.enrolments(space.store):
        return
    active = "SELECT 1 FROM routines WHERE space = ? AND holder = ? AND enabled AND deleted IS NULL"
    if policy.routines_are_off(space.store) and space.store.row(
        f"{active} AND NOT {routines.IS_CHAT} LIMIT 1", space.id, space.device
    ):
        yield Item("policy", None, _ROUTINES_OFF)
    for chat in filter(chat_access.needs_resume, chat_access.with_access(space)):
        yield Item("resume", routines.get(space, chat.id), policy.NEEDS_RESUME)


def _about_sync(space: Space) -> Iterator[Item]:
    status = sync_status(space)
    if status.problem:
        yield Item("sync", None, status.problem)
    if status.set_aside:
        count = len(status.set_aside)
        text = f"{count} record{'s' * (count > 1)} from the relay could not be used."
        yield Item("sync", None, f"{text} `rota status` says why.")
