"""Only-if: a slot waits for its command, and is skipped unless that shows something new."""

from collections.abc import Callable
from hashlib import sha256

from rota_engine.host.dispatch import journal
from rota_engine.host.dispatch.actions import Action, Probe, Tell
from rota_engine.model.facts import Run
from rota_engine.model.run import Outcome, Status
from rota_engine.rules.admission import NOTHING_NEW, Finding, Skip
from rota_engine.views.ledger import Ledger
from rota_engine.views.runs import RUNS_KEPT
from rota_sync.space import Space


class Conditions:
    """What was seen last is in the history, so it outlives a restart and moves with the routine."""

    def __init__(self, ask: Callable[[Action], None]) -> None:
        self._ask = ask
        self._latest: dict[str, tuple[str, Finding | None]] = {}
        self._failed: dict[str, str] = {}  # Each routine's slot, until its entry is stored.

    def probe(self, routine: str, occurrence: str) -> None:
        if routine not in self._latest or self._latest[routine][0] != occurrence:
            self._latest[routine] = (occurrence, None)
            self._ask(Probe(routine, occurrence))

    def found(self, ledger: Ledger, occurrence: str, outcome: Outcome) -> None:
        if self._latest.get(ledger.id) == (occurrence, None):
            self._latest[ledger.id] = (occurrence, _judged(ledger, outcome))
            if outcome.status == Status.FAILED and not outcome.excused:
                self._failed[ledger.id] = occurrence

    def pause_the_failing(self, space: Space) -> None:
        """A pause any sooner would take the place of the entry that says what failed."""
        for id, occurrence in list(self._failed.items()):
            if (ledger := Ledger(space, id)).runs_of(occurrence):
                if paused := journal.pause_if_failing(ledger):
                    self._ask(Tell(id, paused))
                del self._failed[id]

    def finding(self, routine: str, occurrence: str) -> Finding | None:
        key, finding = self._latest.get(routine, ("", None))
        return finding if key == occurrence else None


def fingerprint(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:16]


def _judged(ledger: Ledger, outcome: Outcome) -> Finding:
    if outcome.status != Status.COMPLETED:
        return Finding(skip=Skip(outcome.reason or "", outcome.status, outcome.excused))
    runs = (fact.body(Run) for fact in ledger.outcomes(RUNS_KEPT))
    last = next((run.seen for run in runs if run.seen and run.status == Status.COMPLETED), None)
    if not outcome.result or fingerprint(outcome.result) == last:
        return Finding(skip=Skip(NOTHING_NEW))
    return Finding(outcome.result)
