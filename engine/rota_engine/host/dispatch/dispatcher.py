"""The start rule.

The holder decides at the log's head, and appends its starts and skips only if the head is
unchanged. Call `step` whenever the store, the session or the clock may have changed, and at
`wake_at`; then carry out `take_actions`, even if it raised, and send what the session has to say.
"""

from dataclasses import dataclass
from enum import Enum, auto
from math import inf

from rota_engine.host.delivery import outbox
from rota_engine.host.dispatch import journal, moves, planning
from rota_engine.host.dispatch.actions import Action, Connect, Machine
from rota_engine.host.dispatch.agenda import Agenda, Item
from rota_engine.host.dispatch.chores import Chores
from rota_engine.host.dispatch.launches import Launches
from rota_engine.host.dispatch.standby import Standby
from rota_engine.model import facts as kinds
from rota_engine.model.run import Outcome
from rota_engine.rules import admission, claims
from rota_engine.views import restored
from rota_engine.views.ledger import Ledger
from rota_engine.views.status import only_runner
from rota_sync import intake
from rota_sync.exchange import Pending
from rota_sync.facts import Fact
from rota_sync.protocol import Session
from rota_sync.space import Space

_MOST_FACTS_A_RECORD = 500


class _Route(Enum):
    ALONE = auto()  # The space has no relay.
    RELAY = auto()
    OFFLINE = auto()  # A fresh try has failed.
    NOT_YET = auto()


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
        self._agenda = Agenda(space, self._actions.append, scheduled=scheduled)
        self._chores = Chores(space, self.launches)
        self._standby = Standby(space, machine) if scheduled else None
        self._feed = 0
        self._moves_answered: set[str] = set()
        self._lacks_told: dict[str, list[str]] = {}
        self._proposal: tuple[Session, Pending] | None = None
        self._trying: _Trying | None = None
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
        self._follow_the_clock(now)
        if self._read_feed():
            self.launches.watch()
        head = session.cursor.position if session and session.ready and session.cursor else None
        self.launches.advance(head, retry_stuck=False)
        self.launches.conditions.pause_the_failing(self._space)
        if not restored.is_held(self._store):
            self._chores.do(now)
        if self._proposal and self._proposal[0] is session and self._proposal[1].reply is None:
            return
        self._proposal = None
        if self._space.devices()[self._space.device].can_run:
            self._dispatch(session, failures, now)

    def stand_in(self, scheduled: bool) -> None:
        """Start slots and queued entries for a `rota up` that waits for this one, or stop that."""
        if self._agenda.scheduled != scheduled:
            self._agenda.scheduled, self._feed = scheduled, 0

    def found(self, routine: str, occurrence: str, outcome: Outcome) -> None:
        """The answer to a `Probe`."""
        self.launches.conditions.found(Ledger(self._space, routine), occurrence, outcome)
        self._agenda.notice(routine)

    def take_actions(self) -> list[Action]:
        actions = self._actions.copy()
        self._actions.clear()
        return actions

    def wake_at(self) -> float | None:
        now = self._stepped_at
        times = [self._agenda.wake_at(now), self._chores.wake_at]
        times.append(self._standby.wake_at if self._standby else inf)
        times.append(self._trying.until if self._trying else inf)
        return min((time for time in times if now < time < inf), default=None)

    def _follow_the_clock(self, now: float) -> None:
        """Rows that were worked out at a later time than now are wrong: the clock went back."""
        query = "SELECT id FROM routines WHERE space = ? AND settled_at > ?"
        if self._store.row(f"{query} LIMIT 1", self._space.id, now):
            with self._store.transaction():
                for (id,) in self._store.rows(query, self._space.id, self._space.now()):
                    self._space.touch(id)

    def _read_feed(self) -> bool:
        self._feed, changed = self._store.changed(self._feed)
        for space, subject in (each for each in changed if each[0] in ("", self._space.id)):
            if subject:
                self._agenda.notice(subject)
                self._chores.notice()
            if self._standby:
                self._standby.notice(subject)
            self._moves_answered.discard(subject)
            if not space:
                self._moves_answered.clear()
        return bool(changed)

    def _dispatch(self, session: Session | None, failures: int, now: float) -> None:
        usable = bool(session and session.ready and not session.full)
        room = admission.MAX_AT_ONCE - self.launches.on_this_device
        work = self._agenda.items(now, room=room, relay=usable)
        if restored.is_held(self._store):
            for ledger, due in work:
                self._agenda.hold(ledger, due.first_key, restored.HELD, now)
            return
        wanted = self._claims_to_propose()
        if self._standby and usable and not wanted and not intake.may_lack_a_start(self._space):
            wanted = self._standby.claims(now)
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
                elif fact.kind == kinds.OUTCOME:
                    outbox.enqueue(Ledger(self._space, fact.subject), fact, fact.body(kinds.Run))
            if position is None:
                self._space.facts.add(*facts)
            for ledger, _ in work:
                journal.prune(ledger)
        if session and position is not None:
            self._proposal = (session, session.propose(*facts))
            return
        self.launches.advance(None, retry_stuck=False)

    def _claims_to_propose(self) -> list[Fact]:
        query = (
            "SELECT id FROM routines INDEXED BY routines_moving "
            "WHERE space = ? AND move_target = ? AND move_target IS NOT NULL"
        )
        wanted: list[Fact] = []
        for (id,) in self._store.rows(query, self._space.id, self._space.device):
            if id in self._moves_answered or len(wanted) >= _MOST_FACTS_A_RECORD:
                continue
            if claim := moves.answer(Ledger(self._space, id), self._machine, self._lacks_told):
                wanted.append(claim)
            else:
                self._moves_answered.add(id)
        return wanted

    def _route(
        self, session: Session | None, failures: int, now: float, work: list[Item]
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

    def _plan(self, work: list[Item], now: float, route: _Route) -> list[Fact]:
        offline, alone = route is _Route.OFFLINE, only_runner(self._space)
        doubt = admission.NO_RELAY if offline else None
        if intake.may_lack_a_start(self._space):
            doubt = admission.SET_ASIDE
        running = self.launches.on_this_device
        facts: list[Fact] = []
        with self._store.transaction():
            for ledger, due in work:
                if len(facts) >= _MOST_FACTS_A_RECORD:
                    break
                assert ledger.routine
                if doubt and not claims.runs_without_relay(ledger.routine, only_runner=alone):
                    self._agenda.hold(ledger, due.first_key, doubt, now)
                    continue
                plan = planning.plan(
                    *(ledger, due, now, running, self.launches.conditions, self._machine),
                    without_relay=offline,
                )
                facts += plan.facts
                running += plan.starts
                if plan.waits:
                    self._agenda.hold(ledger, *plan.waits, now)
                if plan.facts:
                    # The relay may refuse them, and that changes nothing in the store.
                    self._agenda.notice(ledger.id)
        return facts
