"""A routine's history of runs."""

import json
from collections import Counter
from contextlib import suppress
from typing import Any, Final, NamedTuple

from rota_engine.model import facts as kinds
from rota_engine.model.errors import BadInput
from rota_engine.model.event import Event
from rota_engine.model.facts import Run
from rota_engine.model.occurrence import CHAT, DRY_RUN, QUEUING, Occurrence, event_of, slot_time
from rota_engine.model.run import Status
from rota_engine.rules import admission
from rota_engine.views import routines
from rota_engine.views.ledger import Ledger
from rota_sync.facts import Fact
from rota_sync.space import Space

RUNS_KEPT: Final = 200

_UNKNOWN = "Its device has not reported back. It may be asleep, off or cut off from the relay."


class RunView(NamedTuple):
    id: str
    routine: str
    occurrence: str
    due: float
    run: Run
    twice: bool = False  # Another run had the same occurrence.
    unread: bool = False
    fact: Fact | None = None

    @property
    def active(self) -> bool:
        return self.run.status in (Status.QUEUED, Status.RUNNING)

    @property
    def in_chat(self) -> bool:
        """It answers a message, and is not one of the routine's own runs."""
        return self.run.trigger == CHAT

    @property
    def refused_arguments(self) -> dict[str, Any]:
        """Those of the call that was refused. Very long ones are whole only in the transcript."""
        written = self.run.refused.arguments if self.run.refused else "{}"
        with suppress(ValueError, RecursionError):
            if isinstance(found := json.loads(written), dict):
                return found
        return {"cut": written}

    @property
    def dry(self) -> bool:
        return self.run.trigger == DRY_RUN


def history(
    space: Space, routine: str, limit: int = RUNS_KEPT, *, chat: bool | None = False
) -> list[RunView]:
    """Newest first, beginning with what is queued. `chat` is as for `Ledger.outcomes`."""
    ledger, limit = Ledger(space, routine), min(limit, RUNS_KEPT)
    facts = [*ledger.select(kinds.START), *ledger.outcomes(limit + 1, chat)]
    views = [v for v in (*_queued(ledger), *recorded(ledger, facts)) if chat in (None, v.in_chat)]
    views.sort(key=lambda view: view.run.status != Status.QUEUED)
    return views[:limit]


def unread_of(ledger: Ledger, limit: int) -> list[RunView]:
    """The newest results that the user has not seen."""
    opened = ", ".join(map(str, ledger.opened))
    not_opened = f"AND number > ? AND number NOT IN ({opened}) ORDER BY number DESC LIMIT ?"
    facts = ledger.select(kinds.OUTCOME, not_opened, ledger.read_through, limit)
    return [view for view in recorded(ledger, facts) if view.unread]


def of_occurrence(space: Space, routine: str, occurrence: str) -> RunView | None:
    ledger = Ledger(space, routine)
    views = recorded(ledger, ledger.runs_of(occurrence)) or _queued(ledger)
    views.sort(key=lambda view: admission.is_spare(view.run))
    return next((view for view in views if view.occurrence == occurrence), None)


def with_id(ledger: Ledger, id: str) -> RunView | None:
    """By its whole id, without reading the other runs."""
    query = "SELECT key FROM facts WHERE space = ? AND subject = ? AND substr(key, -?) = ?"
    keys = ledger.space.store.rows(query, ledger.space.id, ledger.id, len(id) + 1, f" {id}")
    facts = [fact for (key,) in keys for fact in ledger.runs_of(kinds.occurrence_of(key))]
    return next((view for view in recorded(ledger, facts) if view.id == id), None)


def find(space: Space, routine: str, typed: str | None) -> RunView:
    """The run whose id starts so; by default the latest that was not skipped."""
    runs = history(space, routine, chat=False if typed is None else None)
    if typed is None:
        # With a long queue, the newest entry is one that has nothing to show.
        real = (view for view in runs if view.fact or view.run.trigger not in QUEUING)
        found = [view for view in real if view.run.status != Status.SKIPPED][:1] or runs[:1]
    else:
        # While it was queued, a run went by its occurrence.
        wanted = typed.strip().lower()
        found = [v for v in runs if v.id.startswith(wanted) or f":{wanted}" in v.occurrence]
    if len(found) == 1:
        return found[0]
    if not runs:
        raise BadInput("This routine has not run yet. `rota run` runs it now.")
    raise BadInput(f"{len(found) or 'No'} runs have an id like {typed!r}. `rota runs` lists them.")


def transcript(space: Space, view: RunView) -> list[Event] | None:
    """The transcript of a run that has ended, or None if it has to be fetched first."""
    if not (view.fact and view.fact.blobs):
        return []
    content = space.blobs.read(view.fact.blobs[0])
    return None if content is None else events_in(content)


def events_in(transcript: bytes) -> list[Event]:
    return [json.loads(line) for line in transcript.splitlines()]


def is_unfinished(run: Run) -> bool:
    """Whether it used up what a trigger brought, without doing the work or being told to stop."""
    broke = run.status in (Status.FAILED, Status.INTERRUPTED, Status.CANCELLED)
    return broke and run.trigger in QUEUING and run.reason != admission.STOPPED


def can_run_again(space: Space, view: RunView) -> bool:
    """Whether what its trigger brought is still kept."""
    key = event_of(view.occurrence)
    return bool(key and not view.active and Ledger(space, view.routine).event(key))


def is_news(run: Run) -> bool:
    """Whether the user would want to see a run that they have not opened."""
    dull = (Status.SKIPPED, Status.CANCELLED, Status.RUNNING, Status.UNKNOWN)
    # A refused call is an item of its own, and only the latest is.
    return (run.status not in dull or is_unfinished(run)) and not (run.quiet or run.refused)


def recorded(ledger: Ledger, facts: list[Fact]) -> list[RunView]:
    now = ledger.space.now()
    runs: dict[str, tuple[Fact, Run]] = {}
    for fact in sorted(facts, key=lambda fact: (fact.number, fact.at, fact.id), reverse=True):
        run = fact.body(Run)
        if fact.kind == kinds.START and not ledger.is_running(fact, now):
            run = run._replace(status=Status.UNKNOWN, reason=_UNKNOWN)
        # A copied home may call a run interrupted that the original went on to finish.
        if fact.key not in runs or _knowledge(run) > _knowledge(runs[fact.key][1]):
            runs[fact.key] = (fact, run)
    begun = Counter(kinds.occurrence_of(key) for key, (_, run) in runs.items() if run.began)
    return [
        RunView(
            *(kinds.run_of(key), ledger.id, kinds.occurrence_of(key), fact.at, run),
            twice=run.began and begun[kinds.occurrence_of(key)] > 1,
            unread=is_news(run) and not ledger.is_read(fact.number),
            fact=fact,
        )
        for key, (fact, run) in runs.items()
    ]


def _knowledge(run: Run) -> tuple[bool, bool]:
    return run.began, run.status != Status.INTERRUPTED


def _queued(ledger: Ledger) -> list[RunView]:
    space = ledger.space
    occurrences, waiting = [*ledger.requests, *ledger.events][::-1], ledger.waiting
    if waiting and (due := slot_time(waiting[0])) and not ledger.runs_of(waiting[0]):
        occurrences.append(Occurrence.slot(ledger.id, due))
    devices = space.devices() if occurrences else {}
    unmoved = _why_unmoved(ledger) if occurrences and not ledger.holder else None
    views = []
    for each in occurrences:
        device = devices.get(each.target or ledger.holder or "")
        name = device.name if device else "a runner"
        status, reason = Status.QUEUED, waiting[1] if waiting else unmoved or f"Waiting for {name}."
        if ledger.stop_asked(each.key):
            status, reason = Status.CANCELLED, admission.STOPPED
        elif each.expires is not None and space.now() > each.expires:
            status, reason = Status.SKIPPED, admission.EXPIRED
        run = Run(each.trigger, name, status, each.due, began=False, reason=reason)
        views.append(RunView(each.key.partition(":")[2], ledger.id, each.key, each.due, run))
    return views


def _why_unmoved(ledger: Ledger) -> str | None:
    view = routines.get(ledger.space, ledger.id) if ledger.routine else None
    return view.cannot_move if view else None
