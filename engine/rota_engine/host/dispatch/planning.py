"""What the holder should write next about one routine."""

from typing import NamedTuple

from rota_engine.host.dispatch.actions import Machine
from rota_engine.host.dispatch.conditions import Conditions
from rota_engine.host.dispatch.journal import Entries
from rota_engine.host.sources import slots
from rota_engine.model.facts import Run, occurrence_of
from rota_engine.model.occurrence import APPROVAL, CHAT, QUEUING, Occurrence, slot_time, trigger_of
from rota_engine.model.schedule import HOUR
from rota_engine.rules import admission, streak
from rota_engine.rules.admission import Situation, Skip, Start, Wait
from rota_engine.views import agents, autopilot, boards, grants, spend
from rota_engine.views.ledger import Ledger
from rota_engine.views.running import forbidden
from rota_sync.facts import Fact

_IN_LINE = (admission.QUEUED, admission.BUSY, admission.PROBING)
_LOOK_BACK = 8


class Work(NamedTuple):
    missed: slots.Missed | None
    occurrences: list[Occurrence]
    dropped: Occurrence | None = None

    @property
    def any(self) -> bool:
        return bool(self.missed or self.occurrences or self.dropped)

    @property
    def first_key(self) -> str:
        return self.occurrences[0].key if self.occurrences else ""


class Plan(NamedTuple):
    facts: list[Fact]
    starts: bool
    waits: tuple[str, str] | None  # An occurrence's key, and why.


def gather(ledger: Ledger, armed: float | None, now: float) -> Work:
    """Ask each source. `armed` is when slots began to count, or None for requests alone."""
    routine, missed, timed, queued = ledger.routine, None, [], []
    if armed is not None and routine:
        queued = ledger.events
        if not (routine.paused or routine.problem or ledger.deleted):
            slot = None
            if not agents.steps_aside(ledger):
                missed, slot = slots.due(ledger, max(armed, ledger.handled_until(now)), now)
            # A wake-up does the heartbeat's work, and goes first so that it is not done twice.
            coming = (boards.wakeup(ledger, armed), slot, autopilot.upcoming(ledger, armed))
            timed = [each for each in coming if each and each.due <= now]
    # A refused run goes on before a later one can take its place.
    asked = sorted([*timed, *ledger.requests], key=lambda each: each.trigger != APPROVAL)
    return Work(missed, [*asked, *queued], None if armed is None else cut_short(ledger, armed))


def cut_short(ledger: Ledger, armed: float) -> Occurrence | None:
    """The slot that was waiting for its turn, if it no longer counts. It is owed an entry."""
    waiting = ledger.waiting
    if not (waiting and waiting[1] in _IN_LINE and (due := slot_time(waiting[0]))):
        return None
    counts = due > armed and ledger.routine and not (ledger.routine.paused or ledger.deleted)
    return None if counts or ledger.runs_of(waiting[0]) else Occurrence.slot(ledger.id, due)


def plan(
    ledger: Ledger,
    work: Work,
    now: float,
    running: int,
    conditions: Conditions,
    machine: Machine,
    *,
    without_relay: bool,
) -> Plan:
    space, routine = ledger.space, ledger.routine
    assert routine
    me = space.devices()[space.device]
    entries = Entries(ledger, me.name)
    if work.dropped:
        why = admission.PAUSED if routine.paused else admission.CHANGED
        entries.skip(work.dropped, Skip(admission.DELETED if ledger.deleted else why))
    if missed := work.missed:
        first = Occurrence.slot(ledger.id, missed.first)
        entries.skip(first, Skip(admission.MISSED), missed.last, missed.slots)
    going = [trigger_of(occurrence_of(start.key)) for start in ledger.running(now)]
    stuck, unapproved = ledger.stuck, grants.standing(ledger).blocked
    starts, waits = False, None
    for occurrence in work.occurrences:
        situation = Situation(
            *(routine, me.id, now, ledger.deleted),
            busy=bool(going) or stuck,
            stopped=ledger.stop_asked(occurrence.key),
            running=running,
            unapproved=unapproved,
            chatting=set(going) == {CHAT} and not stuck,
            exhausted=spend.exhausted(space, routine, now, chat=occurrence.trigger == CHAT),
            forbidden=forbidden(ledger, occurrence.key),
            resting=agents.hindrance(ledger, occurrence.trigger, now),
            finding=conditions.finding(ledger.id, occurrence.key),
            cut_off=occurrence.trigger in QUEUING and _is_cut_off(ledger, machine, now),
        )
        match admission.admit(occurrence, situation):
            case Start():
                entries.start(occurrence, without_relay=without_relay)
                going.append(occurrence.trigger)
                starts = True
            case Wait(reason):
                waits = waits or (occurrence.key, reason)
                if reason == admission.PROBING:
                    conditions.probe(ledger.id, occurrence.key)
                if occurrence.trigger in QUEUING:
                    break
            case Skip() as skip:
                entries.skip(occurrence, skip, slots=occurrence.excess or 1)
    return Plan(entries.facts, starts, waits)


def _is_cut_off(ledger: Ledger, machine: Machine, now: float) -> bool:
    """An entry is used up by a run that fails, so a queue must not drain into an outage."""
    until = streak.offline_until(fact.body(Run) for fact in ledger.outcomes(_LOOK_BACK, None))
    # A time that is further ahead comes from a clock that was wrong.
    return until is not None and (now < until <= now + HOUR or not machine.has_link())
