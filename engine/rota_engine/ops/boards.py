"""Putting tasks on a board and moving them, as a person or as an agent."""

from collections.abc import Sequence
from typing import Final

from rota_engine.model import agent as model
from rota_engine.model import facts as kinds
from rota_engine.model.errors import BadInput
from rota_engine.model.facts import Run, Task
from rota_engine.model.run import Status
from rota_engine.model.schedule import DAY
from rota_engine.ops.agents import note_contact
from rota_engine.rules import fields
from rota_engine.rules.masking import printable
from rota_engine.views import boards, links
from rota_engine.views.boards import Card
from rota_engine.views.editing import existing, routine_of
from rota_engine.views.ledger import Ledger
from rota_sync.space import Space

MOST_OPEN: Final = 100
MOST_DELEGATED_A_DAY: Final = 30
ENDED_KEPT: Final = 100
_ENDED: Final = (model.DONE, model.FAILED)
_BROKE: Final = (Status.FAILED, Status.INTERRUPTED, Status.CANCELLED)
_LONGEST_TITLE: Final = 200
_LONGEST_TEXT: Final = 8_000


def add(space: Space, agent: str, text: str, by: str = model.BY_A_PERSON) -> Card:
    """The text's first line is the title. `by` is the agent itself, or its leader."""
    text = fields.prose("task", text)
    if len(text) > _LONGEST_TEXT:
        raise BadInput(f"A task is at most {_LONGEST_TEXT:,} characters. Shorten it.", "task")
    title, _, details = text.partition("\n")
    if len(title) > _LONGEST_TITLE:
        title, details = f"{title[: _LONGEST_TITLE - 1]}…", text
    with space.store.transaction():
        ledger = existing(space, agent)
        if ledger.deleted:
            raise BadInput("That agent is in the trash. Restore it first.")
        if sum(card.task.state not in _ENDED for card in boards.stored(ledger)) >= MOST_OPEN:
            raise BadInput(f"The board has {MOST_OPEN} open tasks, the limit. Finish some first.")
        if by not in (model.BY_A_PERSON, agent):
            _check_delegation(ledger, by)
        task = Task(title, details.strip(), model.TO_DO, "", by, _later(ledger))
        card = _write(ledger, Card(space.store.platform.random(4).hex(), agent, task, 0, 0))
        if by == model.BY_A_PERSON:
            note_contact(ledger)
    return card


def _later(ledger: Ledger) -> float:
    """Tasks that are given in one tick of the clock keep their order."""
    now = ledger.space.now()
    given = (card.task.given for card in boards.stored(ledger))
    return max([now, *(at + 0.001 for at in given if at < now + 1)])


def _check_delegation(member: Ledger, leader: str) -> None:
    space = member.space
    team = links.to(space, leader, links.MEMBER)
    if member.id not in team:
        raise BadInput("Only its leader can put a task on another agent's board.")
    # Two devices that edit at once can make a leader a member, and delegation would go round.
    if routine_of(space, leader).leader:
        raise BadInput("A member of a team cannot delegate. Do the task yourself.")
    given = (card.task for id in team for card in boards.stored(Ledger(space, id)))
    today = sum(task.by == leader and task.given > space.now() - DAY for task in given)
    if today >= MOST_DELEGATED_A_DAY:
        raise BadInput(
            f"A leader delegates at most {MOST_DELEGATED_A_DAY} tasks a day. Report what you have."
        )


def move(
    space: Space,
    agent: str,
    id: str,
    state: str,
    result: str | None = None,
    *,
    by_a_person: bool = True,
) -> Card:
    """A person who moves a task back to "to do" wakes the agent for it."""
    wanted = " ".join(state.lower().replace("_", " ").replace("-", " ").split()).replace(
        "todo", "to do"
    )
    if wanted not in model.COLUMNS:
        raise BadInput(f"{state!r} is no state. Choose from: {', '.join(model.COLUMNS)}.", "state")
    with space.store.transaction():
        ledger, card = existing(space, agent), boards.find(space, agent, id)
        task = card.task._replace(
            state=wanted, result=_cut(card.task.result if result is None else result)
        )
        if by_a_person:
            note_contact(ledger)
            task = task._replace(given=_later(ledger)) if wanted == model.TO_DO else task
        if task == card.task:
            return card
        # Its leader may have given up on it, or have heard that it is blocked.
        unheard = not card.task.gathered or card.task.state not in _ENDED or wanted in model.OPEN
        return _write(ledger, card._replace(task=task._replace(gathered=not unheard)))


def _cut(text: str) -> str:
    return printable(text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}… [cut]")


def _write(ledger: Ledger, card: Card) -> Card:
    facts = ledger.space.facts
    fact = facts.make(
        kinds.TASK, card.agent, card.task, number=card.version + 1, key=f"task:{card.id}"
    )
    facts.add(fact)
    return card._replace(version=fact.number, moved=fact.at)


def after_run(ledger: Ledger, run: Run, shown: Sequence[str]) -> None:
    """A leader must hear how each task ended, even if the model left it where it was.

    `shown` are the ids of the tasks that the run was given, and the editions of those that it was
    to gather. After a crash that is not known.
    """
    if not (ledger.routine and ledger.routine.board) or not run.began:
        return
    board, completed = Ledger(ledger.space, ledger.routine.board), run.status == Status.COMPLETED
    for card in boards.delegated(board) if completed else ():
        if card.edition in shown:
            _write(board, card._replace(task=card.task._replace(gathered=True)))
    if not (ledger.routine.is_agent and (completed or run.status in _BROKE)):
        return
    state, text = (model.DONE, run.result) if completed else (model.FAILED, run.reason)
    for card in boards.stored(board):
        presumably = not (shown or completed) and card.task.given <= run.started
        if card.is_open and card.is_delegated and (card.id in shown or presumably):
            task = card.task._replace(state=state, result=_cut(text or ""), gathered=False)
            _write(board, card._replace(task=task))


def tidy(ledger: Ledger) -> None:
    cards = boards.stored(ledger)
    ended = sorted((c for c in cards if c.task.state in _ENDED), key=lambda c: (c.moved, c.id))
    # Without its record, a duty's latest task would be to do again.
    of_duties = {c.task.title: c.id for c in ended if c.task.by == model.BY_A_DUTY}
    gone = {card.id for card in ended[:-ENDED_KEPT]} - {*of_duties.values()}
    if gone or ledger.counts[kinds.TASK] > len(cards):
        for card in cards:
            below = card.version + (card.id in gone)
            where = "subject = ? AND key = ? AND +kind = ? AND +number < ?"
            ledger.space.facts.drop(where, ledger.id, f"task:{card.id}", kinds.TASK, below)
