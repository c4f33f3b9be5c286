"""Putting together the job for one start, or saying why there can be none."""

from dataclasses import replace
from typing import Final

from rota_engine.host import boards, equipment, stops
from rota_engine.host.home import Home
from rota_engine.host.local import channels, folders, models
from rota_engine.model import facts as kinds
from rota_engine.model.errors import RotaError
from rota_engine.model.job import Job
from rota_engine.model.occurrence import (
    CHAT,
    DRY_RUN,
    MANUAL,
    QUEUING,
    continued,
    event_of,
    slot_time,
    trigger_of,
)
from rota_engine.model.powers import Powers
from rota_engine.model.routine import Routine
from rota_engine.model.trigger import AUTOPILOT
from rota_engine.rules import powers as rules
from rota_engine.rules.admission import LATE_AFTER
from rota_engine.views import chat_access, chats, policy, running, spend
from rota_engine.views.ledger import Ledger

# Characters of the chat that a model is shown. The embedded one reads slowly.
_ROOM_FOR_A_RUN: Final = 6_000
_ROOM_FOR_AN_ANSWER: Final = 24_000
_EMBEDDED_SHARE: Final = 6
_WORK_THE_BOARD: Final = (
    "Now work your task board. Do each open task, and move it with update_task; one that you "
    "delegate stays as doing until its results are on your board. End with a report of the results."
)


def missing(home: Home, ledger: Ledger, occurrence: str, powers: Powers) -> list[str]:
    assert ledger.routine
    if trigger_of(occurrence) == CHAT:
        # A chat can still talk, and says so when a call needs what is missing.
        return equipment.missing(home, ledger.routine, Powers())
    return equipment.missing(home, ledger.routine, powers) + channels.missing(home, ledger.routine)


def job(
    home: Home,
    ledger: Ledger,
    occurrence: str,
    powers: Powers,
    last_run: float | None,
    shown: str = "",
) -> Job:
    """`shown` is what its only-if command printed."""
    routine, now, trigger = ledger.routine, home.space.now(), trigger_of(occurrence)
    assert routine
    folder = folders.path_for(home, routine.id, routine.folder)
    made = Job(
        instructions=_instructions(routine, trigger),
        model=models.ready(models.find(home, routine.model_used)),
        powers=powers,
        budget=spend.allowance(home.space, routine, now, chat=trigger == CHAT),
        folder=str(folder) if folder else None,
        hidden=(str(home.path),),
        now=now,
        zone=routine.schedule.zone,
        last_run=last_run,
        board=boards.for_job(ledger),
        patience=_patience(occurrence, now),
        resume=stops.resume(home, ledger, occurrence) if continued(occurrence) else None,
    )
    made = (
        _answering(made, ledger, occurrence) if trigger == CHAT else _running(made, ledger, trigger)
    )
    made = _given(made, ledger, occurrence, shown)
    # Nothing that a policy rules out is offered, or given by an approval.
    made = replace(made, askable=policy.allowed(home.space, made.askable))
    if made.resume and policy.allowed(home.space, made.resume.powers) != made.resume.powers:
        raise RotaError(policy.RULED_OUT)
    paths = equipment.writable(home, routine, made.reach)
    return replace(
        made,
        equipment=equipment.for_job(home, made.reach),
        writable={name: str(path) for name, path in paths.items()},
    )


def probing(home: Home, ledger: Ledger, occurrence: str, powers: Powers) -> Job:
    assert ledger.routine
    return replace(
        job(home, ledger, occurrence, powers, None), only_if=ledger.routine.only_if_command
    )


def _instructions(routine: Routine, trigger: str) -> str:
    if routine.of_agent:
        return f"{routine.of_agent.instructions}\n\n{routine.instructions}"
    works_board = routine.is_agent and trigger != CHAT
    return f"{routine.instructions}\n\n{_WORK_THE_BOARD}" if works_board else routine.instructions


def _given(job: Job, ledger: Ledger, occurrence: str, shown: str) -> Job:
    """Run now replays the last event, unless it names one."""
    assert ledger.routine
    replays = trigger_of(occurrence) in (MANUAL, DRY_RUN) and ledger.routine.triggers
    named = event_of(occurrence)
    if fact := ledger.last_event if replays and not named else ledger.event(named):
        source, text, links, _ = fact.body(kinds.Event)
        return replace(job, given=f"{source}\n\n{text}", links=tuple(links))
    if named:
        raise RotaError("What its trigger brought is no longer kept. Have it sent again.")
    return replace(job, given=shown and f"The only-if command printed this\n\n{shown}")


def _running(job: Job, ledger: Ledger, trigger: str) -> Job:
    routine = ledger.routine
    assert routine
    asked = rules.asked(routine)
    return replace(
        job,
        check=routine.check,
        pretend=asked if trigger == DRY_RUN else None,
        withheld=Powers() if trigger == DRY_RUN else asked - job.powers,
        notify_if=routine.notify_if,
        research=routine.research,
        autopilot=routine.has(AUTOPILOT),
        earlier=chats.earlier(ledger, _room(job, _ROOM_FOR_A_RUN)),
    )


def _answering(job: Job, ledger: Ledger, occurrence: str) -> Job:
    fact = running.first_message(ledger, occurrence)
    if fact is None:
        raise RotaError("The message was deleted before it was answered.")
    message = fact.body(kinds.Message)
    return replace(
        job,
        message=message.text,
        planning=message.planning,
        askable=chat_access.askable(ledger, here=running.is_typed_here(ledger, occurrence)),
        earlier=chats.earlier(ledger, _room(job, _ROOM_FOR_AN_ANSWER), message.about),
    )


def _room(job: Job, usual: int) -> int:
    return usual // _EMBEDDED_SHARE if job.model.provider == "embedded" else usual


def _patience(occurrence: str, now: float) -> float:
    """No slot or entry is repeated, and after a wake-up the network is often still to come."""
    due = slot_time(occurrence)
    if due is None:
        return 20 if trigger_of(occurrence) in QUEUING else 0
    return 120 if now - due > LATE_AFTER else 20
