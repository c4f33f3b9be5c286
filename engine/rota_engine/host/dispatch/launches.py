"""This device's starts, from proposal to outcome.

A start is written here before it is sent. Only the live process that made it may run it, so after
a crash it can end only as interrupted.
"""

from collections.abc import Callable
from typing import NamedTuple

from rota_engine.host.dispatch import journal
from rota_engine.host.dispatch.actions import Action, Begin, Machine, Stop, Tell
from rota_engine.host.dispatch.conditions import Conditions, fingerprint
from rota_engine.model import facts as kinds
from rota_engine.model.facts import Run
from rota_engine.model.occurrence import CHAT, DRY_RUN, SCHEDULE, trigger_of
from rota_engine.model.powers import Powers
from rota_engine.model.run import Outcome, Status
from rota_engine.rules import admission, powers
from rota_engine.views import spend
from rota_engine.views.ledger import Ledger
from rota_engine.views.running import forbidden, usable
from rota_sync.encoding import pack, unpack
from rota_sync.facts import Fact
from rota_sync.space import Space

_CRASHED = "Rota stopped in the middle of this run. It was not repeated."
_GAVE_UP = "Its start reached the relay, but the answer did not come back in time. It did not run."
_LOST = "Its device has no record of this start, so it may not have run. It was not repeated."
_STRAYS = """subject IN (SELECT id FROM routines WHERE space = ?1 AND open)
    AND kind = ?2 AND author = ?3 AND key NOT IN (SELECT key FROM launches WHERE space = ?1)"""


class _Launch(NamedTuple):
    key: str
    start: Fact
    position: int | None
    began: bool
    process: str | None


class _Running(NamedTuple):
    start: Fact
    run: Run
    paused_at: float
    powers: Powers


class Launches:
    def __init__(self, space: Space, machine: Machine, ask: Callable[[Action], None]) -> None:
        self._ask = ask
        self.conditions = Conditions(ask)
        self.running: dict[str, _Running] = {}
        self._space = space
        self._store = space.store
        self._machine = machine
        self._proposed: dict[str, str] = {}  # This process's own nonces, each with its routine.
        self._stopping: set[str] = set()

    def open(self, start: Fact, position: int | None) -> None:
        """Call before the start leaves this process. `position` is None if it is stored at once."""
        if position is None:
            # An earlier start may have reached the relay after all. It must not run as well.
            self._proposed = {k: v for k, v in self._proposed.items() if v != start.subject}
        self._store.rows(
            "INSERT INTO launches (space, key, routine, start, position) VALUES (?, ?, ?, ?, ?)",
            *(self._space.id, start.key, start.subject, pack(start), position),
        )
        self._proposed[start.key] = start.subject

    @property
    def on_this_device(self) -> int:
        """How many runs are going, in any of its spaces."""
        query = "SELECT count(*) FROM launches WHERE space != ? AND began AND NOT stuck"
        return len(self.running) + int(self._store.rows(query, self._space.id)[0][0])

    def spawned(self, key: str, process: str) -> None:
        with self._store.transaction():
            self._set(key, "process", process)

    def advance(self, head: int | None, *, retry_stuck: bool) -> None:
        """Take each start a step on. `head` is the log's, if this device is at it."""
        for launch in self._select("(? OR NOT stuck)", retry_stuck):
            if launch.key in self.running:
                continue
            recorded = self._space.facts.select(
                "subject = ? AND key = ?", launch.start.subject, launch.key
            )
            ended = any(fact.kind == kinds.OUTCOME for fact in recorded)
            if ended:
                self._close(launch)
            elif launch.began:
                usage = spend.booked(self._space, launch.start.subject)
                crashed = Outcome(Status.INTERRUPTED, _CRASHED, usage=usage)
                self._end(launch, launch.start.body(Run), crashed)
            elif recorded:
                # Runs that started without the relay may have taken the place that it was given.
                if self.on_this_device < admission.MAX_AT_ONCE:
                    self._begin(launch)
            elif launch.position is None or head not in (None, launch.position):
                # The log has moved on without it, so it can never be accepted.
                self._close(launch)

    def end_strays(self) -> bool:
        """End each start in this device's name that it has no launch for. True if some must wait.

        A relay that lost a start can get it back from a third device, after this one has given it
        up. A copy of this home may be running it, though, for as long as a run can last.
        """
        space, outcome = self._space, Outcome(Status.INTERRUPTED, _LOST)
        waiting = False
        for start in space.facts.select(_STRAYS, kinds.START, space.device):
            if Ledger(space, start.subject).is_running(start, space.now()):
                waiting = True
            else:
                journal.record(space, start, start.body(Run), outcome, b"")
        return waiting

    def watch(self) -> None:
        """Stop the runs that may no longer go on."""
        for key, running in self.running.items():
            ledger = Ledger(self._space, running.start.subject)
            if key not in self._stopping and (
                reason := _reason_to_stop(ledger, key, running.paused_at, running.powers)
            ):
                self._stopping.add(key)
                self._ask(Stop(key, reason))

    def finish(self, key: str, outcome: Outcome) -> None:
        """If this raises, the run still counts as running, and it can be called again."""
        for launch in self._select("key = ?", key):
            if paused := self._end(launch, self.running[key].run, outcome):
                self._ask(Tell(launch.start.subject, paused))
        del self.running[key]
        self._stopping.discard(key)

    def _begin(self, launch: _Launch) -> None:
        start, ledger, now = (
            launch.start,
            Ledger(self._space, launch.start.subject),
            self._space.now(),
        )
        run, routine = start.body(Run), ledger.routine
        others = (f for f in ledger.runs_of(kinds.occurrence_of(launch.key)) if f.key != launch.key)
        if any(fact.body(Run).began for fact in others):
            spare = Outcome(Status.SKIPPED, admission.STARTED_TWICE)
            self._end(launch, run._replace(began=False), spare)
            return
        if launch.key not in self._proposed or routine is None:
            self._end(launch, run._replace(began=False), Outcome(Status.INTERRUPTED, _GAVE_UP))
            return
        # The answer may have been long in coming: the computer can sleep between any two lines.
        paused_at = None if admission.is_unattended(run.trigger) else routine.paused_at
        reason = _reason_to_stop(ledger, launch.key, paused_at) or self._overlap(ledger)
        if reason:
            self._end(launch, run._replace(began=False), Outcome(Status.CANCELLED, reason))
            return
        last_run = _last_completed(ledger)
        with self._store.transaction():
            self._set(launch.key, "began", True)
        del self._proposed[launch.key]
        finding = self.conditions.finding(ledger.id, kinds.occurrence_of(launch.key))
        shown = finding.text if finding else ""
        run = run._replace(seen=fingerprint(shown) if shown else None)
        late = run.trigger == SCHEDULE and now - start.at > admission.LATE_AFTER
        self.running[launch.key] = _Running(
            start,
            run._replace(started=now, late=late),
            routine.paused_at,
            usable(ledger, kinds.occurrence_of(launch.key)) or Powers(),
        )
        self._ask(Begin(launch.key, routine, last_run, shown))

    def _overlap(self, ledger: Ledger) -> str | None:
        going = any(running.start.subject == ledger.id for running in self.running.values())
        return admission.OVERLAP if going else None

    def _end(self, launch: _Launch, run: Run, outcome: Outcome) -> str | None:
        id = kinds.run_of(launch.key)
        gone = self._gone(launch)
        with self._store.transaction():
            paused = journal.record(
                self._space, launch.start, run, outcome, self._machine.transcript(id)
            )
            self._release(launch, gone=gone)
        self._machine.forget(id)
        return paused

    def _close(self, launch: _Launch) -> None:
        gone = self._gone(launch)
        with self._store.transaction():
            self._release(launch, gone=gone)
        self._machine.forget(kinds.run_of(launch.key))

    def _gone(self, launch: _Launch) -> bool:
        return launch.process is None or self._machine.ensure_gone(launch.process)

    def _release(self, launch: _Launch, *, gone: bool) -> None:
        self._proposed.pop(launch.key, None)
        if gone:
            query = "DELETE FROM launches WHERE space = ? AND key = ?"
            self._store.rows(query, self._space.id, launch.key)
        else:
            self._set(launch.key, "stuck", True)

    def _set(self, key: str, column: str, value: object) -> None:
        query = f"UPDATE launches SET {column} = ? WHERE space = ? AND key = ?"
        self._store.rows(query, value, self._space.id, key)

    def _select(self, where: str, *values: object) -> list[_Launch]:
        query = (
            f"SELECT key, start, position, began, process FROM launches WHERE space = ? AND {where}"
        )
        rows = self._store.rows(f"{query} ORDER BY rowid", self._space.id, *values)
        return [_Launch(key, Fact(*unpack(start)), *rest) for key, start, *rest in rows]


def _reason_to_stop(
    ledger: Ledger, key: str, paused_at: float | None, began_with: Powers = frozenset()
) -> str | None:
    """`paused_at` is the pause that the run was started in spite of."""
    routine, occurrence = ledger.routine, kinds.occurrence_of(key)
    if routine is None or ledger.deleted:
        return admission.DELETED
    if ledger.holder != ledger.space.device:
        return admission.MOVED
    if routine.paused and routine.paused_at != paused_at and trigger_of(occurrence) != CHAT:
        return admission.PAUSED
    if (held := usable(ledger, occurrence)) is None:
        return admission.NEEDS_REVIEW
    if reason := forbidden(ledger, occurrence):
        return reason
    if began_with and powers.end_a_run(began_with, held):
        return admission.POWERS_CHANGED
    return admission.STOPPED if ledger.stop_asked(occurrence) else None


def _last_completed(ledger: Ledger) -> float | None:
    runs = (fact.body(Run) for fact in ledger.outcomes(50))
    real = (run for run in runs if run.trigger != DRY_RUN)
    return next((run.started for run in real if run.status == Status.COMPLETED), None)
