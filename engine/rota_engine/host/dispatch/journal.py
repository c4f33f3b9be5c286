"""Writing a routine's history: starts, skips, outcomes, and what follows from an outcome."""

from rota_engine.host.delivery import outbox
from rota_engine.model import facts as kinds
from rota_engine.model.facts import Run
from rota_engine.model.occurrence import CHAT, DRY_RUN, TIMED, Occurrence
from rota_engine.model.run import Outcome, Status, Stopped
from rota_engine.model.trigger import AUTOPILOT
from rota_engine.ops import boards, events, routines, spend
from rota_engine.rules import autopilot, streak
from rota_engine.rules.admission import Skip, is_late, is_spare
from rota_engine.rules.deliveries import CHECK_IN, still_quiet
from rota_engine.views.ledger import RUNS, Ledger
from rota_engine.views.runs import RUNS_KEPT
from rota_sync.facts import Fact
from rota_sync.space import Space

# Pruning waits for this many more runs than are kept, so that not every run writes a floor.
_SLACK = 20
_LONGEST_RESULT = 64 * 1024
_MOST_FILES = 50


class Entries:
    """The next entries of one routine's history. They are made here and stored by the caller."""

    def __init__(self, ledger: Ledger, device: str) -> None:
        self.facts: list[Fact] = []
        self._ledger = ledger
        self._space = ledger.space
        self._device = device
        self._number = ledger.last_number
        latest = ledger.top(kinds.OUTCOME)
        self._latest = latest if latest and latest.number == self._number else None

    def start(self, occurrence: Occurrence, *, without_relay: bool) -> None:
        now = self._space.now()
        late = is_late(occurrence, now)
        run = Run(occurrence.trigger, self._device, Status.RUNNING, now, late, without_relay)
        self._add(kinds.START, occurrence.key, occurrence.due, run)

    def skip(
        self, first: Occurrence, skip: Skip, until: float | None = None, slots: int = 1
    ) -> None:
        """Skipped slots that follow others, for the same reason, extend that entry."""
        now, due = self._space.now(), first.due if until is None else until
        run = Run(first.trigger, self._device, skip.status, now, began=False, ended=now)
        run = run._replace(reason=skip.reason, slots=slots, excused=skip.excused)
        latest = self._latest
        if (
            latest
            and latest.at < first.due
            and skip.status == Status.SKIPPED
            and first.trigger in TIMED
        ):
            before = latest.body(Run)
            if (before.status, before.trigger, before.reason) == (
                run.status,
                run.trigger,
                run.reason,
            ):
                run = run._replace(started=before.started, slots=before.slots + slots)
                self._make(kinds.OUTCOME, latest.key, due, run)
                return
        self._add(kinds.OUTCOME, first.key, due, run)

    def _add(self, kind: str, occurrence: str, due: float, run: Run) -> None:
        self._number += 1
        # The run's id is the nonce by which a process knows its own start.
        nonce = self._space.store.platform.random(8).hex()
        self._make(kind, kinds.run_key(occurrence, nonce), due, run)

    def _make(self, kind: str, key: str, due: float, run: Run) -> None:
        make = self._space.facts.make
        self._latest = make(kind, self._ledger.id, run, number=self._number, key=key, at=due)
        self.facts.append(self._latest)


def record(space: Space, start: Fact, run: Run, outcome: Outcome, transcript: bytes) -> str | None:
    """Store how a run ended. If that pauses the routine, returns why."""
    usage = outcome.usage
    run = run._replace(
        status=outcome.status,
        ended=space.now(),
        reason=outcome.reason,
        result=_shortened(outcome.result),
        model=outcome.model,
        input_tokens=_count(usage.input_tokens),
        output_tokens=_count(usage.output_tokens),
        requests=_count(usage.requests),
        cost=None if usage.cost is None else min(usage.cost, 1e9),
        unavailable=[*outcome.unavailable],
        excused=outcome.excused,
        refused=_refused(outcome.stopped) if outcome.stopped else None,
        files=[*outcome.files][-_MOST_FILES:] or None,
    )
    routine = Ledger(space, start.subject).routine
    picks = run.trigger not in (CHAT, DRY_RUN) and not is_spare(run)
    if routine and routine.has(AUTOPILOT) and picks:
        next_at = autopilot.next_at(outcome.picked, space.now())
        run = run._replace(next_at=next_at, picked=outcome.picked is not None)
    if outcome.quiet:
        run = _kept_quiet(Ledger(space, start.subject), run, outcome.quiet)
    blobs = [space.blobs.seal(transcript)] if transcript else []
    fact = space.facts.make(
        *(kinds.OUTCOME, start.subject, run),
        number=start.number,
        key=start.key,
        at=start.at,
        blobs=tuple(blob.reference for blob in blobs),
    )
    with space.store.transaction():
        space.facts.add(fact)
        for blob in blobs:
            space.blobs.keep(fact, blob)
        if run.trigger not in (CHAT, DRY_RUN):
            boards.after_run(Ledger(space, start.subject), run, outcome.tasks)
        spend.add(space, start.subject, run)
        # Before settling, which drops the event that says what led to this run.
        events.follow(Ledger(space, start.subject), fact, run)
        space.store.settle()
        ledger = Ledger(space, start.subject)
        outbox.enqueue(ledger, fact, run)
        prune(ledger)
        if streak.failed(run):
            return pause_if_failing(ledger)
        return _pause_if_aimless(ledger) if run.next_at and not run.picked else None


def _refused(stopped: Stopped) -> kinds.Refused:
    arguments = _shortened(stopped.arguments) or ""
    return kinds.Refused(stopped.tool, arguments, [*stopped.powers], stopped.hash)


def _kept_quiet(ledger: Ledger, run: Run, why: str) -> Run:
    earlier = [fact.body(Run) for fact in ledger.outcomes(RUNS_KEPT)]
    quiet = still_quiet(earlier, why, ledger.space.now())
    return run._replace(quiet=quiet, reason=run.reason or (None if quiet else CHECK_IN))


def _count(reported: int) -> int:
    """A provider may report anything, and other devices refuse a number that is out of range."""
    return max(0, min(int(reported), 2**50))


def _shortened(result: str | None) -> str | None:
    """A result syncs to every device at once; a transcript only when it is opened."""
    if result is None or len(encoded := result.encode(errors="replace")) <= _LONGEST_RESULT:
        return result
    return encoded[:_LONGEST_RESULT].decode(errors="ignore") + "… [the rest is in the transcript]"


def pause_if_failing(ledger: Ledger) -> str | None:
    """Call once a failure is stored. If that pauses the routine, returns why."""
    routine = ledger.routine
    if routine is None or routine.paused or not routine.pause_after:
        return None
    recent = _since_resuming(ledger)
    failures = streak.failures(recent)
    if failures < routine.pause_after:
        return None
    how_many = "a failed run" if failures == 1 else f"{failures} failed runs in a row"
    why = (recent[0].reason or "").rstrip().removesuffix(".")  # A check's output has no full stop.
    reason = f"Paused after {how_many}: {why}. When it is fixed, resume the routine."
    routines.pause(ledger.space, ledger.id, reason)
    return reason


def _pause_if_aimless(ledger: Ledger) -> str | None:
    if (
        not ledger.routine
        or ledger.routine.paused
        or not autopilot.has_lost_its_way(_since_resuming(ledger))
    ):
        return None
    routines.pause(ledger.space, ledger.id, autopilot.PAUSED)
    return autopilot.PAUSED


def _since_resuming(ledger: Ledger) -> list[Run]:
    assert ledger.routine
    runs = (fact.body(Run) for fact in ledger.outcomes(RUNS_KEPT))
    return [run for run in runs if run.started >= min(ledger.routine.since, ledger.space.now())]


def prune(ledger: Ledger) -> None:
    """Raise the floor over the oldest runs, but never past a time that has surely come."""
    space, floor = ledger.space, ledger.floor
    number = ledger.last_number - RUNS_KEPT
    if number - floor.number < _SLACK:
        return
    # What still waits must stay above it.
    waiting = [each.due - 0.0001 for each in (*ledger.requests, *ledger.events)]
    (at,) = space.store.rows(
        f"SELECT max(at) FROM facts WHERE space = ? AND subject = ? AND {RUNS} "
        "AND number <= ? AND at <= ?",
        *(space.id, ledger.id, number, min([routines.trusted_time(space), *waiting])),
    )[0]
    if at is not None:
        at = max(at, floor.at)
        space.facts.add(
            space.facts.make(kinds.FLOOR, ledger.id, kinds.Empty(), number=number, at=at)
        )
