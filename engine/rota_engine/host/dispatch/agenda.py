"""Which of this device's routines have work, and which are held back.

A routine is looked at only when it changes, falls due or is freed, so that a step costs the same
however long the queue is.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from math import inf
from typing import NamedTuple

from rota_engine.host.dispatch import planning
from rota_engine.host.dispatch.actions import Action, Tell
from rota_engine.rules import admission, claims
from rota_engine.rules.schedule import next_slot
from rota_engine.views.ledger import Ledger
from rota_sync import intake
from rota_sync.space import Space

_STILL_NO_RELAY = (
    "It has waited 15 minutes for the relay, and will run when that is back. "
    "To run it regardless, set without_relay to run."
)
_IN_DOUBT = (admission.NO_RELAY, admission.SET_ASIDE)
# The end of these waits is told of. A budget comes back, and a start that its device never reports
# on stops counting as running, with time alone.
_ANNOUNCED = (
    *_IN_DOUBT,
    admission.QUEUED,
    admission.PROBING,
    admission.WHILE_PAUSED,
    admission.NEEDS_REVIEW,
)
_LOOK_AGAIN_AFTER = 60
_MINE = "FROM routines WHERE space = ? AND holder = ?"


class Item(NamedTuple):
    ledger: Ledger
    work: planning.Work


@dataclass
class _Held:
    until: float  # Its next slot, or a request's expiry.
    tell_at: float  # When the user should hear of the wait.


class Agenda:
    """With `scheduled` off it has only requests."""

    def __init__(self, space: Space, ask: Callable[[Action], None], *, scheduled: bool) -> None:
        self._space = space
        self._store = space.store
        self._ask = ask
        self.scheduled = scheduled
        self._unsettled: dict[str, None] = {}  # Until it has no work, or is stored as waiting.
        self._held: dict[str, dict[str, _Held]] = defaultdict(dict)
        self._review_at = inf
        self._due_by = 0.0

    def notice(self, subject: str) -> None:
        self._unsettled[subject] = None

    def wake_at(self, now: float) -> float:
        query = f"SELECT min(due) {_MINE} AND due > ?"
        (due,) = self._store.rows(query, self._space.id, self._space.device, now)[0]
        return min(due if due and self.scheduled else inf, self._review_at)

    def items(self, now: float, *, room: int, relay: bool) -> list[Item]:
        """What can be acted on, given `room` for more runs. The longest due comes first."""
        space, device, due_by = self._space, self._space.device, now if self.scheduled else 0
        query = f"SELECT id {_MINE} AND due > ? AND due <= ?"
        for (id,) in self._store.rows(query, space.id, device, self._due_by, due_by):
            self.notice(id)
        self._due_by = due_by
        if now >= self._review_at:
            self._review(now)
        queued, cut_off = self._held[admission.QUEUED], self._held[admission.NO_RELAY]
        freed = [*islice(queued, max(room, 0)), *(cut_off if relay else ())]
        if (unsure := self._held[admission.SET_ASIDE]) and not intake.may_lack_a_start(space):
            freed += unsure
        found = []
        query = f"SELECT armed, due, asked OR due <= ? {_MINE} AND id = ?"
        for id in self._unsettled | dict.fromkeys(freed):
            ledger = Ledger(space, id)
            row = self._store.row(query, due_by, space.id, device, id)
            if row is None or not (row[2] or planning.cut_short(ledger, row[0])):
                self._release(ledger, now)
                continue
            armed, due, _ = row
            work = planning.gather(ledger, armed if self.scheduled else None, now)
            if work.any:
                found.append((due or 0, Item(ledger, work)))
                continue
            if not self.scheduled:
                self._release(ledger, now)
                continue
            # Its row is out of date: a slot that ran while the clock was ahead has come.
            with self._store.transaction():
                space.touch(id)
        return [item for _, item in sorted(found, key=lambda pair: pair[0])]

    def hold(self, ledger: Ledger, occurrence: str, reason: str, now: float) -> None:
        """Let a routine wait until its start is stored; a proposal may yet be refused."""
        assert ledger.routine
        ends = [next_slot(ledger.routine.schedule, now), *(r.expires for r in ledger.requests)]
        ends += [now + _LOOK_AGAIN_AFTER] if reason not in _ANNOUNCED else []
        until = min((end + 0.001 for end in ends if end and end >= now), default=inf)
        tell_at = now + claims.SECONDS_BEFORE_TELLING if reason in _IN_DOUBT else inf
        for other in self._held.keys() - {reason}:
            self._held[other].pop(ledger.id, None)
        held = self._held[reason].setdefault(ledger.id, _Held(until, tell_at))
        held.until = until
        if held.tell_at < inf:
            held.tell_at = min(held.tell_at, tell_at)  # The clock may have gone back.
        self._review_at = min(self._review_at, until, held.tell_at)
        self._show(ledger, (occurrence, reason), now)

    def _release(self, ledger: Ledger, now: float) -> None:
        self._show(ledger, None, now)
        for routines in self._held.values():
            routines.pop(ledger.id, None)

    def _show(self, ledger: Ledger, wait: tuple[str, str] | None, now: float) -> None:
        """Note, for every client here to see, that a routine waits; or that it no longer does."""
        space, shown = self._space, ledger.waiting
        if (shown and shown[:2]) == wait:
            self._unsettled.pop(ledger.id, None)
            return
        self.notice(ledger.id)
        with self._store.transaction():
            query = "DELETE FROM waiting WHERE space = ? AND routine = ?"
            self._store.rows(query, space.id, ledger.id)
            if wait:
                query = "INSERT INTO waiting VALUES (?, ?, ?, ?, ?)"
                self._store.rows(query, space.id, ledger.id, *wait, now)
            space.touch(ledger.id)

    def _review(self, now: float) -> None:
        self._review_at = inf
        for reason, routines in self._held.items():
            for id, held in routines.items():
                if held.until <= now:
                    held.until = inf
                    self.notice(id)
                if held.tell_at <= now:
                    held.tell_at = inf
                    self._ask(Tell(id, _STILL_NO_RELAY if reason == admission.NO_RELAY else reason))
                self._review_at = min(self._review_at, held.until, held.tell_at)
