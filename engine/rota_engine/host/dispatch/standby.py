"""Fail-over and take-back: the claims that pass between a routine's runner and its standby.

Both keep the installation, so each of the two runs under its own grant. They go through the same
conditional append as a start, so a slot that one has started is never taken by the other.
"""

from math import inf
from typing import NamedTuple

from rota_engine.host.dispatch import planning
from rota_engine.host.dispatch.actions import Machine
from rota_engine.model import facts as kinds
from rota_engine.model.occurrence import TIMED
from rota_engine.rules.claims import STANDBY_AFTER
from rota_engine.views import grants, routines
from rota_engine.views.ledger import Ledger
from rota_sync.facts import Fact
from rota_sync.space import Space

_LOOK_AGAIN_AFTER = 60
_MOST_AT_ONCE = 100


class _Row(NamedTuple):
    holder: str | None
    armed: float
    due: float | None
    summary: routines.Summary


class Standby:
    """Watches the routines that this device stands by for, or has lost to its standby."""

    def __init__(self, space: Space, machine: Machine) -> None:
        self._space = space
        self._machine = machine
        self._changed: set[str] = set()
        self._look_at: dict[str, float] = {}
        self._watched: set[str] = set()
        self._claims: dict[str, tuple[bytes, float]] = {}  # Each routine's, and since when.
        self._said: dict[str, list[str]] = {}
        self._looked_at = -inf

    def notice(self, subject: str) -> None:
        """The subject "" is this computer's set-up, or the roster."""
        self._changed |= {subject} if subject else self._watched

    @property
    def wake_at(self) -> float:
        return min(self._look_at.values(), default=inf)

    def claims(self, now: float) -> list[Fact]:
        """What to propose. Until the log has them, each call makes them again."""
        if now < self._looked_at:
            self.notice("")
        self._looked_at = now
        for id in sorted(self._changed):
            self._watch(id, now)
            self._changed.discard(id)
        wanted: list[Fact] = []
        for id in [id for id, at in self._look_at.items() if at <= now][:_MOST_AT_ONCE]:
            ledger = Ledger(self._space, id)
            if (turn := self._turn(ledger, now)) > now:
                self._look_at[id] = turn
            elif self._say_if_ready(ledger):
                wanted += self._take(ledger, now)
            else:
                self._look_at[id] = now + _LOOK_AGAIN_AFTER
        return wanted

    def _watch(self, id: str, now: float) -> None:
        self._look_at.pop(id, None)
        self._watched.discard(id)
        row, me = self._row(id), self._space.device
        if row is None or row.holder == me or me not in (row.summary.standby, row.summary.owner):
            return
        self._watched.add(id)
        ledger = Ledger(self._space, id)
        self._say_if_ready(ledger)
        if (turn := self._turn(ledger, now)) < inf:
            self._look_at[id] = turn

    def _row(self, id: str) -> _Row | None:
        query = "SELECT holder, armed, due, summary FROM routines WHERE space = ? AND id = ?"
        row = self._space.store.row(f"{query} AND deleted IS NULL", self._space.id, id)
        return _Row(row[0], row[1], row[2], routines.summary_of(row[3])) if row else None

    def _turn(self, ledger: Ledger, now: float) -> float:
        """When this device may take the claim, if nothing changes until then."""
        row = self._row(ledger.id)
        if row is None or ledger.claim is None:
            return inf
        # Whoever has just taken it for a slot gets the time to start that slot.
        due = self._due(ledger, row, now)
        overdue = max(due, self._held_since(ledger.claim, now)) + STANDBY_AFTER
        if ledger.owner != self._space.device:
            return overdue
        if ledger.running(now):
            return now + _LOOK_AGAIN_AFTER
        return overdue if due <= now and ledger.holder else now

    def _due(self, ledger: Ledger, row: _Row, now: float) -> float:
        """The row still names a slot that a holder whose clock is a moment ahead has started."""
        if row.due is None or row.due > now:
            return row.due or inf
        missed, occurrences, _ = planning.gather(ledger, row.armed, now)
        times = [each.due for each in occurrences if each.trigger in TIMED]
        if not (missed or times):
            with self._space.store.transaction():
                self._space.touch(ledger.id)
        return min([*times, missed.first if missed else inf])

    def _held_since(self, claim: Fact, now: float) -> float:
        """By this device's clock, if it saw the claim pass: the other's may be far off."""
        taken = claim.body(kinds.Claim).taken
        before, since = self._claims.get(claim.subject, (claim.id, taken))
        since = now if taken and before != claim.id else min(since, now)
        self._claims[claim.subject] = (claim.id, since)
        return since

    def _say_if_ready(self, ledger: Ledger) -> bool:
        """A standby that could not run a slot leaves it alone, and says what it lacks."""
        space, me = self._space, self._space.device
        mine = ledger.for_runner(me)
        # A colleague can name any computer, which must then neither act nor tell of its set-up.
        unasked = space.shared and mine.grant is None
        if (ledger.owner == me and not unasked) or ledger.routine is None:
            return ledger.routine is not None
        blocked = grants.standing(mine).blocked
        missing = [] if space.shared and blocked else self._machine.missing(ledger.routine)
        if blocked:
            missing = [*missing, "It needs a grant of its own: run `rota grant` there."]
        said = ledger.select(kinds.READINESS, "AND author = ? ORDER BY number DESC LIMIT 1", me)
        # A copy of this home may lack other things, and the two must not correct each other.
        if not said or missing not in (
            said[0].body(kinds.Answer).missing,
            self._said.get(ledger.id),
        ):
            number = top.number + 1 if (top := ledger.top(kinds.READINESS)) else 1
            body = kinds.Answer(missing)
            space.facts.add(space.facts.make(kinds.READINESS, ledger.id, body, number=number))
        self._said[ledger.id] = missing
        return not missing

    def _take(self, ledger: Ledger, now: float) -> list[Fact]:
        assert ledger.claim and ledger.owner
        make, number = self._space.facts.make, ledger.next_claim
        body = kinds.Claim(ledger.installation, ledger.owner, now)
        # With the installation's own time, so that no slot counts as being from before it.
        facts = [make(kinds.CLAIM, ledger.id, body, number=number, at=ledger.claim.at)]
        if move := ledger.move:
            wish = move.body(kinds.Request)
            facts.append(make(kinds.MOVE, ledger.id, wish, number=number + 1, at=move.at))
        return facts
