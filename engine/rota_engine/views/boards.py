"""An agent's board: its tasks, what it has to act on, and when that wakes it."""

from collections.abc import Iterator
from hashlib import sha256
from math import ceil
from typing import Final, NamedTuple

from rota_engine.model import agent as model
from rota_engine.model import facts as kinds
from rota_engine.model.errors import BadInput
from rota_engine.model.facts import Task
from rota_engine.model.occurrence import BOARD, BOARD_PREFIX, Occurrence
from rota_engine.model.run import TIME_LIMIT, Status
from rota_engine.model.schedule import DAY, HOUR
from rota_engine.rules import duties
from rota_engine.rules.schedule import due_slots, next_slot
from rota_engine.views import links
from rota_engine.views.ledger import RUNS, Ledger
from rota_sync.space import Space

# How long a leader waits for a delegated task that does not move.
PATIENCE: Final = DAY

_LONGEST_PERIOD: Final = 32 * DAY


class Card(NamedTuple):
    """A task. `version` is 0 for a duty's that nobody has touched, which is not stored."""

    id: str
    agent: str
    task: Task
    version: int
    moved: float

    @property
    def is_open(self) -> bool:
        return self.task.state in model.OPEN

    @property
    def is_delegated(self) -> bool:
        return self.task.by.startswith(model.PREFIX) and self.task.by != self.agent

    @property
    def edition(self) -> str:
        return f"{self.id}.{self.version}"


def stored(ledger: Ledger) -> list[Card]:
    versions = [
        Card(fact.key.removeprefix("task:"), ledger.id, fact.body(Task), fact.number, fact.at)
        for fact in ledger.select(kinds.TASK, "ORDER BY +id")
    ]
    # A move wins over a leader's gathering at the same moment, and is then gathered in turn.
    versions.sort(key=lambda card: (card.version, not card.task.gathered))
    return [*{card.id: card for card in versions}.values()]


def cards(ledger: Ledger, now: float) -> list[Card]:
    """Oldest first. A duty has one task at a time: that of its latest slot."""
    found = {card.id: card for card in (*_of_duties(ledger, now), *stored(ledger))}
    return sorted(found.values(), key=lambda card: (card.task.given, card.id))


def find(space: Space, agent: str, typed: str) -> Card:
    wanted = typed.strip().lower()
    found = [
        c for c in cards(Ledger(space, agent), space.now()) if wanted and c.id.startswith(wanted)
    ]
    if len(found) != 1:
        raise BadInput(f"{len(found) or 'No'} tasks on its board have an id like {typed!r}.")
    return found[0]


def _duties(ledger: Ledger) -> list[tuple[duties.Duty, float]]:
    return duties.of(ledger.routine) if ledger.routine else []


def _of_duties(ledger: Ledger, now: float) -> Iterator[Card]:
    for duty, since in _duties(ledger):
        if slots := due_slots(duty.schedule, max(since, now - _LONGEST_PERIOD), now):
            id = sha256(f"{duty.id} {slots.last}".encode()).hexdigest()[:8]
            task = Task(duty.title, "", model.TO_DO, "", model.BY_A_DUTY, slots.last)
            yield Card(id, ledger.id, task, 0, slots.last)


def owed(ledger: Ledger) -> list[Card]:
    """What was delegated to it and not yet gathered."""
    return [card for card in stored(ledger) if card.is_delegated and not card.task.gathered]


def delegated(ledger: Ledger) -> list[Card]:
    """What a leader has not yet gathered, also from those who have left its team."""
    members = (Ledger(ledger.space, id) for id in links.to(ledger.space, ledger.id, links.OWING))
    given = (card for member in members for card in owed(member) if card.task.by == ledger.id)
    return sorted(given, key=lambda card: card.task.given)


def awaited(ledger: Ledger, out: list[Card], now: float) -> list[Card]:
    """Those of the delegated tasks that their leader still waits for."""
    team = links.to(ledger.space, ledger.id, links.MEMBER) if out else []
    return [c for c in out if c.is_open and c.agent in team and now < c.moved + PATIENCE]


def to_act_on(ledger: Ledger, now: float) -> list[Card]:
    """A leader leaves its board while it waits for something delegated, then gathers it all."""
    out = delegated(ledger)
    own = [card for card in cards(ledger, now) if card.is_open]
    if awaited(ledger, out, now):
        return [card for card in own if card.task.state == model.TO_DO]
    return [*own, *out]


def steps_aside(ledger: Ledger) -> bool:
    """A member is woken by its board, and an agent with a routine of its own is run by that."""
    agent = ledger.routine
    if not (agent and agent.is_agent):
        return False
    return bool(agent.leader or links.to(ledger.space, ledger.id, links.ROUTINE))


def has_heartbeat(ledger: Ledger) -> bool:
    return bool(ledger.routine and ledger.routine.scheduled and not steps_aside(ledger))


def wakeup(ledger: Ledger, armed: float) -> Occurrence | None:
    """The run that the board calls for, or else the next time at which it may call for one."""
    if not (ledger.routine and ledger.routine.is_agent):
        return None
    now = ledger.space.now()
    causes = [card for card in to_act_on(ledger, now) if _wakes(card, ledger.id)]
    called = _called_for(ledger, causes, armed, now) if causes else None
    ahead = [slot for duty, _ in _duties(ledger) if (slot := next_slot(duty.schedule, now))]
    if waiting := awaited(ledger, delegated(ledger), now):
        ahead.append(ceil(max(card.moved for card in waiting) + PATIENCE))
    if ahead and not (called and called.due < min(ahead)):
        return Occurrence(ledger.id, BOARD_PREFIX, BOARD, min(ahead))
    return called


def _wakes(card: Card, agent: str) -> bool:
    """What an agent adds to its own board does not, so it cannot keep itself awake.

    Only a person can move a task back to "to do".
    """
    its_own_idea = card.task.by == agent and card.version == 1
    return card.agent != agent or (card.task.state == model.TO_DO and not its_own_idea)


def _calls_since(card: Card, agent: str, now: float) -> float:
    given_up = card.agent != agent and card.is_open and card.moved + PATIENCE <= now
    return card.moved + PATIENCE if given_up else card.moved


def _called_for(ledger: Ledger, causes: list[Card], armed: float, now: float) -> Occurrence | None:
    """One run for each set of causes, which no clock has a say in.

    So a run that works only some of its tasks is followed by another, unless it works none.
    """
    name = sha256(repr(sorted(card.edition for card in causes)).encode()).hexdigest()[:12]
    start = f"{BOARD_PREFIX}{name}-"
    where = f"subject = ? AND key GLOB '{BOARD_PREFIX}*' AND +{RUNS}"
    runs = [(f.key, f.body(kinds.Run)) for f in ledger.space.facts.select(where, ledger.id)]
    if any(key.startswith(start) and run.began for key, run in runs):
        return None
    times = [_calls_since(card, ledger.id, now) for card in causes]
    # It is not late while another run is under way, nor for the time that one took.
    ended = (fact.body(kinds.Run).ended or 0 for fact in ledger.outcomes(1, None))
    going = (fact.body(kinds.Run).started + TIME_LIMIT for fact in ledger.running(now))
    due = max([min(max([*times, *ended]), now), *going])
    held = (run for _, run in runs if not run.began or run.status == Status.CANCELLED)
    if last := max((run.ended or 0 for run in held), default=0):
        # After a skip or a Stop it is tried again when something has changed. Failing that it is
        # left to the heartbeat, since two kinds of skip in turn would never merge in the history.
        changes = [armed, *times, ledger.last_contact, ledger.grant.at if ledger.grant else 0]
        changes = [at for at in changes if at > last]
        if not changes and has_heartbeat(ledger):
            return None
        due = max(due, min([last + HOUR, *changes]))
    key = f"{start}{int(last * 1000)}"
    return Occurrence(ledger.id, key, BOARD, max(due, ledger.floor.at + 1))
