"""Asking for a run, stopping one, and reading one. The holder's dispatcher does the rest."""

from rota_engine.model import facts as kinds
from rota_engine.model.errors import BadInput, RotaError
from rota_engine.model.event import Event
from rota_engine.model.occurrence import (
    CHAT,
    DRY_RUN_PREFIX,
    QUEUING,
    REQUEST_PREFIX,
    event_of,
    repeating,
)
from rota_engine.ops import blobs
from rota_engine.ops.agents import note_contact
from rota_engine.views import restored, routines, runs
from rota_engine.views.ledger import UNANSWERED, Ledger
from rota_sync.errors import REMOVED, Removed
from rota_sync.space import Space

REQUEST_LIFETIME = 3600
_NOT_KEPT = (
    "Nothing that a trigger brought is kept for that run. Choose one that failed or was cut "
    "short, or have it sent again."
)


def request(
    space: Space,
    id: str,
    *,
    dry: bool = False,
    by_a_person: bool = True,
    again: runs.RunView | None = None,
) -> str:
    """Run now. Returns the key of the occurrence, which the holder carries out once.

    With `again`, it is given what that run's trigger brought.
    """
    with space.store.transaction():
        view, ledger = routines.get(space, id), Ledger(space, id)
        name = view.about.name
        if view.deleted:
            raise BadInput(f"{name} is in the trash. Restore it first.")
        if space.devices()[space.device].removed:
            raise Removed(REMOVED)
        if view.device is None:
            raise RotaError(f"{name} is not installed anywhere. Run `rota install` on a runner.")
        if any(start.body(kinds.Run).trigger != CHAT for start in ledger.running(space.now())):
            raise RotaError(f"{name} is already running. Wait for it, or end it with `rota stop`.")
        if again and not runs.can_run_again(space, again):
            raise BadInput(_NOT_KEPT)
        event = event_of(again.occurrence) if again else ""
        for queued in runs.history(space, id, 60):
            if (
                queued.active
                and event_of(queued.occurrence) == event
                and queued.dry == dry
                and queued.occurrence
                in {each.key for each in ledger.requests if each.target == view.device.id}
            ):
                return queued.occurrence
        key = (DRY_RUN_PREFIX if dry else REQUEST_PREFIX) + space.store.platform.random(6).hex()
        key = repeating(key, event) if event else key
        _ask(ledger, kinds.REQUEST, key, view.device.id)
        if by_a_person:
            note_contact(ledger)
    return key


def stop(space: Space, id: str, *, chat: bool | None = None) -> list[runs.RunView]:
    """Ask the holder to end what is running or queued, and return those runs.

    `chat` narrows that to the answers in its chat, or to its own runs. What triggers have queued
    is left.
    """
    with space.store.transaction():
        ledger = Ledger(space, id)
        active = [view for view in runs.history(space, id, 60, chat=chat) if view.active]
        active = [view for view in active if view.fact or view.run.trigger not in QUEUING]
        for view in active:
            target = view.fact.author if view.fact else ledger.holder
            _ask(ledger, kinds.STOP, view.occurrence, target or "")
    return active


def cancel_queued(space: Space, id: str) -> int:
    """Ask the holder to run nothing that triggers have queued. Returns how many entries that is."""
    with space.store.transaction():
        ledger = Ledger(space, id)
        queued = ledger.select(kinds.EVENT, f"AND at > ? AND {UNANSWERED}", ledger.floor.at)
        keys = {fact.key: None for fact in queued if not ledger.stop_asked(fact.key)}
        for key in keys:
            _ask(ledger, kinds.STOP, key, ledger.holder or "")
    return len(keys)


def _ask(ledger: Ledger, kind: str, key: str, target: str) -> None:
    put_request(ledger, kind, key, kinds.Request(target, ledger.space.now() + REQUEST_LIFETIME))


def put_request(ledger: Ledger, kind: str, key: str, body: tuple[object, ...]) -> None:
    space, facts = ledger.space, ledger.space.facts
    # The original would take it for its own, long after this copy had refused it.
    if kind != kinds.STOP and ledger.holder == space.device and restored.is_held(space.store):
        raise RotaError(restored.HELD)
    facts.add(facts.make(kind, ledger.id, body, key=key, at=ledger.after_all_dropped()))


def mark_read(space: Space, id: str) -> None:
    """The user has seen all of this routine's results. It holds on every device."""
    with space.store.transaction():
        ledger = Ledger(space, id)
        latest = ledger.top(kinds.OUTCOME)
        if not latest or latest.number <= ledger.read_through:
            return
        about = routines.get(space, id).about
        if about.unread or about.refused:
            space.facts.add(space.facts.make(kinds.READ, id, kinds.Empty(), number=latest.number))


def mark_all_read(space: Space) -> None:
    with space.store.transaction():
        for view in routines.chats(space):
            if view.about.unread or view.about.refused:
                mark_read(space, view.id)


def mark_opened(space: Space, view: runs.RunView) -> None:
    """The user has seen this one result."""
    if view.unread and view.fact:
        facts = space.facts
        facts.add(facts.make(kinds.OPENED, view.routine, kinds.Empty(), number=view.fact.number))


async def fetch_transcript(space: Space, view: runs.RunView) -> list[Event]:
    """The transcript of a run that has ended, from the relay if this device lacks it."""
    if not (view.fact and view.fact.blobs):
        return []
    return runs.events_in(await blobs.content(space, view.fact, "transcript"))
