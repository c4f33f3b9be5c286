"""The one decision about an occurrence: start it, let it wait, or end it with a reason."""

from dataclasses import dataclass
from typing import Final

from rota_engine.model.facts import Run
from rota_engine.model.occurrence import (
    APPROVAL,
    BOARD,
    CHAT,
    DRY_RUN,
    LATE_PREFIX,
    QUEUING,
    SCHEDULE,
    TIMED,
    Occurrence,
)
from rota_engine.model.routine import Routine
from rota_engine.model.run import Status

MAX_AT_ONCE: Final = 4
LATE_AFTER: Final = 30

MISSED: Final = "Missed while the device was asleep, off or waiting."
OVERLAP: Final = "The previous run was still going."
EXPIRED: Final = "The request expired before the device could act on it."
STOPPED: Final = "Stopped by the user."
PAUSED: Final = "The routine was paused."
CHANGED: Final = "The routine was changed while this slot waited for its turn."
DELETED: Final = "The routine was deleted."
MOVED: Final = "The routine moved to another device."
NEEDS_REVIEW: Final = "It needs review before it runs again. `rota grant` shows what it may do."
POWERS_CHANGED: Final = "What it may do was changed while it ran."
EXCESS: Final = "Past the limit of 60 events an hour."
TOO_LATE: Final = "Its device was offline for too long to tell whether it had already run."
STARTED_TWICE: Final = "It has another start, so this one did not run."
NOTHING_NEW: Final = "Its only-if command showed nothing new."
PROBING: Final = "Waiting for its only-if command."
WHILE_PAUSED: Final = "Waiting until the routine is resumed."
BUSY: Final = "Waiting for the run or the answer that is under way."
QUEUED: Final = f"Waiting for its turn: {MAX_AT_ONCE} runs are going."
NO_RELAY: Final = "Waiting for the relay, to be sure that no other device runs it."
NO_NETWORK: Final = "Waiting for a network, which its last run lacked, or for a run that works."
SET_ASIDE: Final = (
    "Waiting, because a record that was set aside may say that another device runs it. "
    "Sync your other runners, then discard the record; `rota status` lists it."
)


@dataclass(frozen=True)
class Start:
    pass


@dataclass(frozen=True)
class Wait:
    reason: str


@dataclass(frozen=True)
class Skip:
    reason: str
    status: Status = Status.SKIPPED
    excused: bool = False  # A failure that says nothing about the routine.


Decision = Start | Wait | Skip


@dataclass(frozen=True)
class Finding:
    """What an only-if command showed, or else why the slot is not to run."""

    text: str = ""
    skip: Skip | None = None


@dataclass(frozen=True)
class Situation:
    """What the holder knows about a routine at this moment."""

    routine: Routine
    device: str
    now: float
    deleted: bool
    busy: bool  # A run of it is going, or its processes cannot be shown to be gone.
    stopped: bool  # The user has asked to stop this occurrence.
    running: int  # On this device, of any routine.
    unapproved: bool  # It asks for powers that it neither has nor can go without.
    chatting: bool  # What keeps it busy is only the answer to a message.
    exhausted: str | None  # Which budget of a day or a month is used up.
    forbidden: str | None = None  # By an organization's policy.
    resting: str | None = None  # Why its agent does not run by itself.
    finding: Finding | None = None  # Of its only-if command, for this occurrence.
    cut_off: bool = False  # Its next run would probably fail for want of a network.


def admit(occurrence: Occurrence, situation: Situation) -> Decision:
    routine = situation.routine
    if situation.stopped:
        return Skip(STOPPED, Status.CANCELLED)
    if situation.deleted:
        return Skip(DELETED)
    if occurrence.target not in (None, situation.device):
        return Skip(MOVED)
    if occurrence.expires is not None and situation.now > occurrence.expires:
        return Skip(EXPIRED)
    if occurrence.key.startswith(LATE_PREFIX):
        return Skip(TOO_LATE, Status.CANCELLED)
    if occurrence.excess:
        return Skip(EXCESS)
    if hindrance := _hindrance(occurrence, situation):
        queues = occurrence.trigger in QUEUING
        return (
            Wait(WHILE_PAUSED if hindrance == PAUSED else hindrance) if queues else Skip(hindrance)
        )
    if situation.busy:
        patient = situation.chatting or occurrence.trigger in (CHAT, APPROVAL, BOARD, *QUEUING)
        return Wait(BUSY) if patient else Skip(OVERLAP)
    if situation.cut_off and occurrence.trigger in QUEUING:
        return Wait(NO_NETWORK)
    if routine.only_if_command and occurrence.trigger in TIMED:
        if situation.finding is None:
            return Wait(PROBING)
        if situation.finding.skip:
            return situation.finding.skip
    if situation.running >= MAX_AT_ONCE:
        return Wait(QUEUED)
    return Start()


def _hindrance(occurrence: Occurrence, situation: Situation) -> str | None:
    """What only time or the user can lift."""
    if situation.routine.paused and is_unattended(occurrence.trigger):
        return PAUSED
    if situation.routine.problem:
        return situation.routine.problem
    if situation.forbidden:
        return situation.forbidden
    if situation.resting and is_unattended(occurrence.trigger):
        return situation.resting
    # A chat and a dry run make do with what needs no grant.
    if situation.unapproved and occurrence.trigger not in (CHAT, DRY_RUN):
        return NEEDS_REVIEW
    return situation.exhausted


def is_unattended(trigger: str) -> bool:
    """Nobody asked for it, so a pause holds it back."""
    return trigger in TIMED or trigger in QUEUING


def is_spare(run: Run) -> bool:
    """It only ends a second start of an occurrence, and says nothing of how that went."""
    return run.reason == STARTED_TWICE


def is_late(occurrence: Occurrence, now: float) -> bool:
    return occurrence.trigger == SCHEDULE and now - occurrence.due > LATE_AFTER
