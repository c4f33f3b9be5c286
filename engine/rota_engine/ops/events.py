"""Putting what a trigger has brought into a routine's queue. Only a runner may.

The queue is made of facts, so it outlives a crash and moves with its routine.
"""

from collections.abc import Sequence
from hashlib import sha256
from typing import Final, NamedTuple

from rota_engine.model import facts as kinds
from rota_engine.model.facts import Run
from rota_engine.model.occurrence import AFTER_PREFIX, CHAT, DRY_RUN, EVENT_PREFIX, EXCESS_PREFIX
from rota_engine.model.schedule import HOUR
from rota_engine.rules import triggers
from rota_engine.rules.admission import is_spare
from rota_engine.rules.masking import printable
from rota_engine.views import links, runs
from rota_engine.views.ledger import QUEUE_WINDOW, RUNS, UNANSWERED, Ledger
from rota_sync.facts import Fact
from rota_sync.space import Space

MOST_AN_HOUR: Final = 60
LONGEST: Final = 64 * 1024
_OPEN: Final = f"FROM facts WHERE space = ?1 AND subject = ?2 AND kind = '{kinds.START}'"


class Arrival(NamedTuple):
    """Two with the same `identity` make one run. `source` says in a few words what it is."""

    identity: str
    source: str
    text: str
    links: tuple[str, ...] = ()


def room(ledger: Ledger) -> int:
    """How many more a source that can keep its own backlog should add now."""
    return QUEUE_WINDOW - len(ledger.events)


def add(space: Space, id: str, prefix: str, arrival: Arrival, chain: Sequence[str] = ()) -> bool:
    """`prefix` is one from `model.occurrence`. False if it has come before."""
    with space.store.transaction():
        ledger, key = Ledger(space, id), _key(prefix, arrival)
        if _is_known(ledger, key):
            return False
        text = printable(arrival.text).encode()
        more = f"\n[Cut: {len(text) - LONGEST:,} more bytes were left out.]" * (len(text) > LONGEST)
        kept = text[:LONGEST].decode(errors="ignore") + more
        body = kinds.Event(printable(arrival.source)[:200], kept, [*arrival.links], [*chain])
        _put(ledger, key, body)
    return True


def add_polled(space: Space, id: str, arrivals: Sequence[Arrival]) -> None:
    """Oldest first. Those past the hour's limit become one skipped entry, which counts them."""
    with space.store.transaction():
        ledger = Ledger(space, id)
        fresh = [each for each in arrivals if not _is_known(ledger, _key(EVENT_PREFIX, each))]
        allowed = max(0, MOST_AN_HOUR - _polled_since(ledger, space.now() - HOUR))
        for arrival in fresh[:allowed]:
            add(space, id, EVENT_PREFIX, arrival)
        if excess := fresh[allowed:]:
            key = _key(f"{EXCESS_PREFIX}{len(excess)}-", excess[0])
            _put(Ledger(space, id), key, kinds.Event(excess[0].source[:200], "", [], []))


def follow(ledger: Ledger, outcome: Fact, run: Run) -> None:
    """Call in the transaction that stores an outcome: queues the routines that run after it."""
    space, occurrence = ledger.space, kinds.occurrence_of(outcome.key)
    if ledger.routine is None or run.trigger in (CHAT, DRY_RUN):
        return
    cause = ledger.event(occurrence)
    chain = [*(cause.body(kinds.Event).chain if cause else ()), ledger.id]
    source = f"The routine {ledger.routine.name} ended as {run.status}"
    text = "\n\n".join(filter(None, [run.reason, run.result]))
    arrival = Arrival(f"{ledger.id} {occurrence}", source, text)
    for id in links.to(space, ledger.id, links.FOLLOWER):
        other = Ledger(space, id)
        follower = (
            other.routine if other.holder and other.routine and not other.routine.paused else None
        )
        # Two devices can each add half of a cycle, which neither could refuse.
        waiting = follower.started_by if follower and id not in chain else ()
        if any(triggers.follows(each, ledger.id, run.status) for each in waiting):
            add(space, id, AFTER_PREFIX, arrival, chain)


def tidy(ledger: Ledger) -> None:
    """What an event carried is dropped once its run has ended.

    The last stays, to be replayed, and so do those whose runs were left unfinished.
    """
    if ledger.counts[kinds.EVENT] < 2 or ledger.last_event is None:
        return
    ended = f"NOT {UNANSWERED} AND key NOT IN (SELECT substr(key, 1, instr(key, ' ') - 1) {_OPEN})"
    where = f"subject = ? AND kind = ? AND at < ? AND {ended}"
    facts = ledger.space.facts
    for each in facts.select(where, ledger.id, kinds.EVENT, ledger.last_event.at):
        if not _is_unfinished(ledger, each.key):
            facts.drop("id = ?", each.id)
    pruned = min(ledger.floor.at, ledger.last_event.at - 0.0001)
    ledger.space.facts.drop("subject = ? AND kind = ? AND at <= ?", ledger.id, kinds.EVENT, pruned)


def _is_unfinished(ledger: Ledger, key: str) -> bool:
    """A copied home may call a run interrupted that the original finished, in either order."""
    ends = (fact.body(Run) for fact in ledger.runs_of(key))
    return all(runs.is_unfinished(run) or is_spare(run) for run in ends)


def _key(prefix: str, arrival: Arrival) -> str:
    return prefix + sha256(arrival.identity.encode(errors="replace")).hexdigest()[:16]


def _is_known(ledger: Ledger, key: str) -> bool:
    return bool(ledger.event(key) or ledger.runs_of(key))


def _put(ledger: Ledger, key: str, body: kinds.Event) -> None:
    facts = ledger.space.facts
    facts.add(facts.make(kinds.EVENT, ledger.id, body, key=key, at=ledger.after_all_dropped()))


def _polled_since(ledger: Ledger, since: float) -> int:
    query = (
        f"SELECT count(*) FROM facts WHERE space = ? AND subject = ? AND at > ? "
        f"AND key GLOB '{EVENT_PREFIX}*' "
        f"AND (+{RUNS} OR (+kind = '{kinds.EVENT}' AND {UNANSWERED}))"
    )
    return int(ledger.space.store.rows(query, ledger.space.id, ledger.id, since)[0][0])
