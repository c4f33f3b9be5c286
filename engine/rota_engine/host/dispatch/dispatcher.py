"""The start rule.

The holder decides at the log's head, and appends its starts and skips only if the head is
unchanged. Call `step` whenever the store, the session or the clock may have changed, and at
`wake_at`; then carry out `take_actions`, even if it raised, and send what the session has to say.
"""

from dataclasses import dataclass
from enum import Enum, auto

from rota_engine.host.dispatch import journal, moves, planning
from rota_engine.host.dispatch.actions import Action, Connect, Machine, Tell
from rota_engine.host.dispatch.launches import Launches
from rota_engine.model import facts as kinds
from rota_engine.ops.routines import empty_old_trash
from rota_engine.rules import admission, claims
from rota_engine.rules.schedule import next_slot
from rota_engine.views.ledger import Ledger
from rota_engine.views.status import only_runner
from rota_sync.exchange import Pending
from rota_sync.facts import Fact
from rota_sync.protocol import Session
from rota_sync.space import Space

_MOST_FACTS_A_RECORD = 500
_CHORES_EVERY = 60
_STILL_NO_RELAY = (
    "It has waited 15 minutes for the relay, and will run when that is back. "
    "To run it regardless, set without_relay to run."
)
_WORK = """
SELECT id, armed, due FROM routines WHERE space = ?1 AND holder = ?2 AND due <= ?3
UNION SELECT id, armed, due FROM routines INDEXED BY routines_asked
    WHERE space = ?1 AND holder = ?2 AND asked
ORDER BY due
"""


class _Route(Enum):
    ALONE = auto()  # The space has no relay.
    RELAY = auto()
    OFFLINE = auto()  # A fresh try has failed.
    NOT_YET = auto()


@dataclass
class _Held:
    """A routine that is not looked at again until what it waits for has changed."""

    reason: str
    since: float
    until: float
    told: bool = False
    stale: bool = False


@dataclass
class _Trying:
    failures: int
    until: float


class Dispatcher:
    """With `scheduled` off it carries out only requests, as `rota run` does without `rota up`."""

    def __init__(self, space: Space, machine: Machine, *, scheduled: bool = True) -> None:
        self._actions: list[Action] = []
        self.launches = Launches(space, machine, self._actions.append)
        self._space = space
        self._store = space.store
        self._machine = machine
        self._scheduled = scheduled
        self._feed = 0
        self._held: dict[str, _Held] = {}
        self._moves_answered: set[str] = set()
        self._proposal: tuple[Session, Pending] | None = None
        self._trying: _Trying | None = None
        self._chores_done = float("-inf")
        self._stepped_at = 0.0

    def recover(self) -> None:
        """Clear up after the last dispatcher. Call once, with the home's lock held."""
        space = self._space
        with self._store.transaction():
            self._store.rows("DELETE FROM waiting WHERE space = ?", space.id)
            self._store.rows("UPDATE devices SET online = 0 WHERE space = ?", space.id)
            space.update(connected=False)
            space.touch()
        self.launches.advance(None, retry_stuck=True)

    def step(self, session: Session | None, failures: int) -> None:
        """`failures` counts the link's failed connections; a rise means that a try has failed."""
        self._stepped_at = now = self._space.now()
        if session:
            session.hold_outbox = False
        chores = abs(now - self._chores_done) >= _CHORES_EVERY
        if chores:
            self._chores_done = now
            empty_old_trash(self._space)
        self._follow_the_clock(now)
        if self._read_feed():
            self.launches.watch()
        head = session.cursor.position if session and session.ready and session.cursor else None
        self.launches.advance(head, retry_stuck=chores)
        if self._proposal and self._proposal[0] is session and self._proposal[1].reply is None:
            return
        self._proposal = None
        if self._space.devices()[self._space.device].can_run:
            self._dispatch(session, failures, now)
        self._tell_of_long_waits(now)

    def take_actions(self) -> list[Action]:
        actions = self._actions.copy()
        self._actions.clear()
        return actions

    def wake_at(self) -> float | None:
        space, now = self._space, self._stepped_at
        query = "SELECT min(due) FROM routines WHERE space = ? AND holder = ? AND due > ?"
        times = [self._store.rows(query, space.id, space.device, now)[0][0]] * self._scheduled
        times += [held.until for held in self._held.values()]
        times += [held.since + claims.SECONDS_BEFORE_TELLING for held in self._untold()]
        times.append(self._trying.until if self._trying else None)
        if self._store.row("SELECT 1 FROM launches WHERE space = ? AND stuck", space.id):
            times.append(self._chores_done + _CHORES_EVERY)
        return min((time for time in times if time and now < time < float("inf")), default=None)

    def _follow_the_clock(self, now: float) -> None:
        """Rows that were worked out at a later time than now are wrong: the clock went back."""
        query = "SELECT id FROM routines WHERE space = ? AND settled_at > ?"
        if self._store.row(f"{query} LIMIT 1", self._space.id, now):
            with self._store.transaction():
                for (id,) in self._store.rows(query, self._space.id, self._space.now()):
                    self._space.touch(id)

    def _read_feed(self) -> bool:
        self._feed, changed = self._store.changed(self._feed)
        for space, subject in changed:
            if held := self._held.get(subject):
                held.stale = True
            self._moves_answered.discard(subject)
            if not space:
                self._moves_answered.clear()
        return bool(changed)

    def _dispatch(self, session: Session | None, failures: int, now: float) -> None:
        usable = bool(session and session.ready and not session.full)
        work = self._find_work(now, usable=usable)
        wanted = self._claims_to_propose()
        if not work and not (wanted and (usable or self._space.state.relay is None)):
            self._trying = None
            return
        route = self._route(session, failures, now, work)
        if route is _Route.NOT_YET:
            return
        facts = self._plan(work, now, route)
        if route is not _Route.OFFLINE:
            facts += wanted
        if not facts:
            return
        position = (
            session.cursor[0] if route is _Route.RELAY and session and session.cursor else None
        )
        with self._store.transaction():
            for fact in facts:
                if fact.kind == kinds.START:
                    self.launches.open(fact, position)
            if position is None:
                self._space.facts.add(*facts)
            for ledger, _ in work:
                journal.prune(ledger)
        if session and position is not None:
            self._proposal = (session, session.propose(*facts))
            return
        self.launches.advance(None, retry_stuck=False)

    def _find_work(self, now: float, *, usable: bool) -> list[tuple[Ledger, planning.Work]]:
        space = self._space
        rows = self._store.rows(_WORK, space.id, space.device, now if self._scheduled else 0)
        for id in self._held.keys() - {row[0] for row in rows}:
            self._hold(Ledger(space, id), None, now)
        room = admission.MAX_AT_ONCE - len(self.launches.running)
        found = []
        for id, armed, due in rows:
            held = self._held.get(id)
            if held and not held.stale and held.since <= now < held.until:
                freed = usable if held.reason == admission.NO_RELAY else room > 0
                if not freed:
                    continue
                room -= held.reason == admission.QUEUED
            ledger = Ledger(space, id)
            work = planning.gather(ledger, armed if self._scheduled and due else None, now)
            if work.any:
                found.append((ledger, work))
            else:
                # Its row is out of date: a slot that ran while the clock was ahead has come.
                with self._store.transaction():
                    space.touch(id)
        return found

    def _claims_to_propose(self) -> list[Fact]:
        query = (
            "SELECT id FROM routines INDEXED BY routines_moving "
            "WHERE space = ? AND move_target = ? AND move_target IS NOT NULL"
        )
        wanted: list[Fact] = []
        for (id,) in self._store.rows(query, self._space.id, self._space.device):
            if id in self._moves_answered or len(wanted) >= _MOST_FACTS_A_RECORD:
                continue
            if claim := moves.answer(Ledger(self._space, id), self._machine):
                wanted.append(claim)
            else:
                self._moves_answered.add(id)
        return wanted

    def _route(
        self,
        session: Session | None,
        failures: int,
        now: float,
        work: list[tuple[Ledger, planning.Work]],
    ) -> _Route:
        if self._space.state.relay is None:
            return _Route.ALONE
        if session and session.ready:
            self._trying = None
            if session.full:
                return _Route.OFFLINE
            session.hold_outbox = session.sending
            return _Route.NOT_YET if session.sending else _Route.RELAY
        if self._trying is None or now < self._trying.until - claims.SECONDS_TO_RECONNECT:
            # A late slot suggests that the computer has just woken, and its network has not.
            woken = any(admission.is_late(each, now) for _, w in work for each in w.occurrences)
            patient = woken and not only_runner(self._space)
            self._trying = _Trying(failures, now + claims.SECONDS_TO_RECONNECT * patient)
            self._actions.append(Connect())
            return _Route.NOT_YET
        catching_up = session and session.welcomed
        tried = failures > self._trying.failures and now >= self._trying.until
        return _Route.OFFLINE if tried and not catching_up else _Route.NOT_YET

    def _plan(
        self, work: list[tuple[Ledger, planning.Work]], now: float, route: _Route
    ) -> list[Fact]:
        offline, alone = route is _Route.OFFLINE, only_runner(self._space)
        running = len(self.launches.running)
        facts: list[Fact] = []
        with self._store.transaction():
            for ledger, due in work:
                if len(facts) >= _MOST_FACTS_A_RECORD:
                    break
                assert ledger.routine
                if offline and not claims.runs_without_relay(ledger.routine, only_runner=alone):
                    self._hold(ledger, (due.first_key, admission.NO_RELAY), now)
                    continue
                plan = planning.plan(ledger, due, now, running, without_relay=offline)
                facts += plan.facts
                running += plan.starts
                # It stays held until its start is stored, since the proposal may yet be refused.
                if plan.waits:
                    self._hold(ledger, plan.waits, now)
        return facts

    def _hold(self, ledger: Ledger, wait: tuple[str, str] | None, now: float) -> None:
        """Note, for every client here to see, that a routine waits; or that it no longer does."""
        space, before = self._space, self._held.pop(ledger.id, None)
        if wait and ledger.routine:
            same = before if before and before.reason == wait[1] and before.since <= now else None
            times = [next_slot(ledger.routine.schedule, now), *(r.expires for r in ledger.requests)]
            until = min(
                (time + 0.001 for time in times if time and time >= now), default=float("inf")
            )
            self._held[ledger.id] = _Held(
                wait[1], same.since if same else now, until, bool(same and same.told)
            )
        if (ledger.waiting[:2] if ledger.waiting else None) == wait:
            return
        with self._store.transaction():
            self._store.rows(
                "DELETE FROM waiting WHERE space = ? AND routine = ?", space.id, ledger.id
            )
            if wait:
                self._store.rows(
                    "INSERT INTO waiting VALUES (?, ?, ?, ?, ?)", space.id, ledger.id, *wait, now
                )
            space.touch(ledger.id)

    def _untold(self) -> list[_Held]:
        return [
            held
            for held in self._held.values()
            if held.reason == admission.NO_RELAY and not held.told
        ]

    def _tell_of_long_waits(self, now: float) -> None:
        for id, held in self._held.items():
            waited = now - held.since >= claims.SECONDS_BEFORE_TELLING
            if waited and held.reason == admission.NO_RELAY and not held.told:
                held.told = True
                self._actions.append(Tell(id, _STILL_NO_RELAY))
