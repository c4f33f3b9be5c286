"""When a routine on autopilot is next due."""

from rota_engine.model import facts as kinds
from rota_engine.model import trigger
from rota_engine.model.occurrence import AUTOPILOT, CHAT, DRY_RUN, Occurrence
from rota_engine.model.schedule import DAY
from rota_engine.rules import autopilot
from rota_engine.rules.admission import is_spare
from rota_engine.views.ledger import Ledger

# Skipped slots of its schedule, and dry runs, may lie between the latest pick and now.
_LOOK_BACK = 20


def upcoming(ledger: Ledger, armed: float) -> Occurrence | None:
    """The first comes when autopilot is switched on, which is at `armed` at the latest."""
    if not (ledger.routine and ledger.routine.has(trigger.AUTOPILOT)):
        return None
    picked = _picked(ledger)
    # Only a clock that was ahead can have picked that. A standby cannot tell whose clock is wrong.
    too_far = picked > ledger.space.now() + autopilot.LATEST + DAY
    if too_far and ledger.holder == ledger.space.device:
        picked = 0
    due = int(max(picked, armed, ledger.floor.at) + 1)
    while ledger.runs_of(Occurrence.picked(ledger.id, due).key):
        due += autopilot.SOONEST
    return Occurrence.picked(ledger.id, due)


def _picked(ledger: Ledger) -> float:
    facts = [*ledger.select(kinds.START), *ledger.outcomes(_LOOK_BACK)]
    skipped = None
    for fact in sorted(facts, key=lambda fact: (fact.number, fact.id), reverse=True):
        run = fact.body(kinds.Run)
        if fact.kind == kinds.START and run.trigger not in (CHAT, DRY_RUN):
            if skipped is None:
                return run.started + autopilot.WITHOUT_A_PICK
        elif run.next_at is not None:
            # A run that was still going at the skip has had the later word.
            if skipped is None or fact.at <= skipped <= (run.ended or 0):
                return run.next_at
            break
        elif run.trigger == AUTOPILOT and skipped is None and not is_spare(run):
            skipped = run.ended or run.started
    return 0 if skipped is None else skipped + autopilot.AFTER_A_SKIP
