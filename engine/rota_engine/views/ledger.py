"""What the stored document and facts say about one routine. Every other reader builds on this."""

from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from rota_engine.model import agent
from rota_engine.model import facts as kinds
from rota_engine.model.errors import BadInput
from rota_engine.model.occurrence import (
    CHAT,
    DRY_RUN,
    EXCESS_PREFIX,
    MANUAL,
    MESSAGE_PREFIX,
    QUEUING,
    SLOT_PREFIX,
    Occurrence,
    continued,
    trigger_of,
)
from rota_engine.model.routine import CHAT_KIND, CHAT_PREFIX, KIND, Routine
from rota_engine.model.run import TIME_LIMIT
from rota_engine.model.schedule import Schedule
from rota_engine.rules.schedule import next_slot
from rota_engine.views.people import same_person
from rota_sync.documents import Current
from rota_sync.encoding import unpack
from rota_sync.facts import Fact
from rota_sync.space import Space

RUNS = f"kind IN ('{kinds.START}', '{kinds.OUTCOME}')"
IN_CHAT = f"key GLOB '{MESSAGE_PREFIX}*'"
UNANSWERED = """NOT EXISTS (
    SELECT 1 FROM facts run WHERE run.space = facts.space AND run.subject = facts.subject
    AND run.key > facts.key || ' ' AND run.key < facts.key || '!')"""
# How long a start counts as running, when its runner has not reported back.
_PRESUMED_RUNNING = TIME_LIMIT + 120
# Looking no further into a queue than this keeps each step's cost the same.
QUEUE_WINDOW = 20
_MAY_ASK_FOR = {kinds.REQUEST: (MANUAL, DRY_RUN), kinds.MESSAGE: (CHAT,)}


class Floor(NamedTuple):
    number: int
    at: float


@lru_cache(maxsize=64)
def _read(id: str, packed: bytes) -> Routine | None:
    """One run makes a dozen ledgers, and each would read the same document anew."""
    fields = Current(*unpack(packed)).fields
    kind = CHAT_KIND if id.startswith(CHAT_PREFIX) else KIND
    if fields.get("kind") != (agent.KIND if id.startswith(agent.PREFIX) else kind):
        return None
    routine = Routine.from_fields(id, fields)
    try:
        next_slot(routine.schedule, routine.since)
    except BadInput as error:
        return replace(routine, schedule=Schedule("UTC"), problem=str(error))
    return routine


class Ledger:
    """Reads lazily and remembers, so make a new one after each write."""

    def __init__(self, space: Space, id: str, runner: str | None = None) -> None:
        self._runner = runner
        self.space = space
        self.id = id

    @cached_property
    def counts(self) -> dict[str, int]:
        query = "SELECT kind, count(*) FROM facts WHERE space = ? AND subject = ? GROUP BY kind"
        return dict(self.space.store.rows(query, self.space.id, self.id))

    def top(self, kind: str) -> Fact | None:
        return self.space.facts.top(self.id, kind) if kind in self.counts else None

    def select(self, kind: str, more: str = "", *values: object) -> list[Fact]:
        if kind not in self.counts:
            return []
        return self.space.facts.select(f"subject = ? AND kind = ? {more}", self.id, kind, *values)

    @cached_property
    def routine(self) -> Routine | None:
        """None for a document of another kind, and for facts that came before their document."""
        packed = self.space.documents.packed(self.id)
        routine = _read(self.id, packed) if packed else None
        if routine and routine.agent.startswith(agent.PREFIX) and not routine.is_agent:
            return replace(routine, of_agent=Ledger(self.space, routine.agent).routine)
        return routine

    @cached_property
    def claim(self) -> Fact | None:
        return self.top(kinds.CLAIM)

    @property
    def next_claim(self) -> int:
        return self.claim.number + 1 if self.claim else 1

    @cached_property
    def tombstone(self) -> Fact | None:
        return self.top(kinds.TOMBSTONE)

    @property
    def deleted(self) -> bool:
        return bool(self.tombstone and self.tombstone.number % 2) or kinds.PURGE in self.counts

    @property
    def holder(self) -> str | None:
        """If the top claim's device is removed, nobody: an older claim never revives."""
        return self.claim.author if self.claim and self._in_space(self.claim.author) else None

    def _in_space(self, device: str) -> bool:
        query = "SELECT 1 FROM devices WHERE space = ? AND id = ? AND NOT removed"
        return self.space.store.row(query, self.space.id, device) is not None

    @cached_property
    def floor(self) -> Floor:
        floors = self.select(kinds.FLOOR)
        return Floor(
            max((f.number for f in floors), default=0), max((f.at for f in floors), default=0)
        )

    @cached_property
    def move(self) -> Fact | None:
        """The latest wish that another runner take the claim, until any new claim ends it."""
        wishes = self.select(kinds.MOVE, "AND number = ? ORDER BY at DESC, id", self.next_claim)
        # Nobody sends a routine to another person's computer.
        own = (w for w in wishes if same_person(self.space, w.author, w.body(kinds.Request).target))
        return next((wish for wish in own if self._in_space(wish.author)), None)

    @property
    def last_number(self) -> int:
        tops = (self.top(kinds.START), self.top(kinds.OUTCOME))
        return max(
            [self.floor.number, self.cleared_through, *(fact.number for fact in tops if fact)]
        )

    def outcomes(self, limit: int, chat: bool | None = False) -> list[Fact]:
        """Newest first: of runs, of answers in the chat, or with None of both."""
        which = "" if chat is None else f"AND {'' if chat else 'NOT'} +{IN_CHAT}"
        return self.select(kinds.OUTCOME, f"{which} ORDER BY number DESC, at DESC LIMIT ?", limit)

    @property
    def installation(self) -> bytes:
        """Changes with a move, and not when the standby takes over or hands back."""
        return self.claim.body(kinds.Claim).installation or self.claim.id if self.claim else b""

    @property
    def owner(self) -> str | None:
        """The runner that it is installed on, which is the holder unless the standby is."""
        return self.claim.body(kinds.Claim).owner or self.claim.author if self.claim else None

    @property
    def runners(self) -> list[str]:
        """The devices that may each have a grant: the holder first."""
        standby = self.routine.standby if self.routine else None
        named = dict.fromkeys((self.holder, self.owner, standby))
        return [device for device in named if device and self.claim and self._in_space(device)]

    def for_runner(self, device: str) -> "Ledger":
        """The same, with the grant of one of its `runners` in place of the holder's."""
        return Ledger(self.space, self.id, device)

    @property
    def grantee(self) -> str | None:
        return self._runner or self.holder

    @cached_property
    def grant(self) -> Fact | None:
        """The grantee's latest, if it was given since the last move. It may have ended."""
        if kinds.GRANT not in self.counts:
            return None
        latest = self.select(
            kinds.GRANT, "AND author = ? ORDER BY number DESC, id LIMIT 1", self.grantee
        )
        return next(
            (f for f in latest if f.body(kinds.Grant).installation == self.installation), None
        )

    @cached_property
    def revocations(self) -> list[kinds.Revocation]:
        if self.grant is None:
            return []
        of_it = ("AND key = ? AND number = ? ORDER BY at", self.grant.author, self.grant.number)
        return [fact.body(kinds.Revocation) for fact in self.select(kinds.REVOCATION, *of_it)]

    @property
    def revoked(self) -> str | None:
        """Why the grant has ended."""
        return next((each.reason for each in self.revocations[::-1] if each.reason), None)

    @cached_property
    def answerers(self) -> list[str]:
        """The other devices whose approvals the holder accepts."""
        if self.grant is None or any(each.final for each in self.revocations):
            return []
        return [*filter(self._in_space, self.grant.body(kinds.Grant).answerers)]

    @cached_property
    def cleared(self) -> Fact | None:
        return self.top(kinds.CLEARED)

    @property
    def chats_deleted(self) -> int:
        return self.cleared.number if self.cleared else 0

    @property
    def cleared_through(self) -> int:
        return self.cleared.body(kinds.Cleared).through if self.cleared else 0

    @property
    def latest_in_chat(self) -> float:
        query = (
            "SELECT max(at) FROM facts WHERE space = ? AND subject = ? AND kind IN (?, ?, ?, ?, ?)"
        )
        of = (kinds.MESSAGE, kinds.APPROVAL, kinds.FILE, kinds.CLEARED, kinds.EVENT)
        return float(self.space.store.rows(query, self.space.id, self.id, *of)[0][0] or 0)

    @cached_property
    def last_contact(self) -> float:
        """When a person was last in touch with this agent or its leader; 0 if never."""
        ids = (self.id, self.routine.leader if self.routine else "")
        facts = (self.space.facts.top(id, kinds.CONTACT) for id in ids if id)
        return max((fact.at for fact in facts if fact), default=0)

    def after_all_dropped(self) -> float:
        """A time for a new request or file: now, unless the clock has gone back."""
        return max(self.space.now(), self.floor.at + 1, self.latest_in_chat + 0.001)

    def message(self, occurrence: str) -> Fact | None:
        # Without the plus, SQLite goes through the whole space in the order of its ids.
        found = self.select(kinds.MESSAGE, "AND key = ? ORDER BY +id LIMIT 1", occurrence)
        return found[0] if found else None

    def event(self, occurrence: str) -> Fact | None:
        found = self.select(kinds.EVENT, "AND key = ? ORDER BY at, id LIMIT 1", occurrence)
        return found[0] if found else None

    @cached_property
    def last_event(self) -> Fact | None:
        real = f"AND key NOT GLOB '{EXCESS_PREFIX}*' ORDER BY at DESC, id LIMIT 1"
        return next(iter(self.select(kinds.EVENT, real)), None)

    @cached_property
    def events(self) -> list[Occurrence]:
        """The front of the queue of what triggers have brought."""
        if kinds.EVENT not in self.counts:
            return []
        rows = self.space.store.rows(
            "SELECT key, min(at) FROM facts WHERE space = ? AND subject = ? AND kind = ? "
            f"AND at > ? AND {UNANSWERED} GROUP BY key ORDER BY 2, 1 LIMIT {QUEUE_WINDOW}",
            *(self.space.id, self.id, kinds.EVENT, self.floor.at),
        )
        found = (Occurrence(self.id, key, trigger_of(key), at) for key, at in rows)
        return [each for each in found if each.trigger in QUEUING]

    def approvals(self, more: str, *values: object) -> list[Fact]:
        """Those that the holder accepts."""
        found = self.select(kinds.APPROVAL, more, *values)
        return [fact for fact in found if fact.author in (self.holder, *self.answerers)]

    @cached_property
    def read_through(self) -> int:
        return max(self._marked(kinds.READ), default=0)

    @cached_property
    def opened(self) -> set[int]:
        return self._marked(kinds.OPENED)

    def _marked(self, kind: str) -> set[int]:
        """What a colleague has read is still news."""
        space = self.space
        return {f.number for f in self.select(kind) if same_person(space, space.device, f.author)}

    def is_read(self, run: int) -> bool:
        return run <= self.read_through or run in self.opened

    def runs_of(self, occurrence: str) -> list[Fact]:
        between = f"subject = ? AND key > ? AND key < ? AND +{RUNS}"
        return self.space.facts.select(between, self.id, f"{occurrence} ", f"{occurrence}!")

    def handled_until(self, now: float) -> float:
        """The latest slot that has a start or an outcome.

        Later ones than `now` are passed over, so that a clock that was once ahead stalls nothing.
        Each comes into view at its time, and so is not repeated.
        """
        if not self.counts.keys() & {kinds.START, kinds.OUTCOME}:
            return self.floor.at
        (latest,) = self.space.store.rows(
            "SELECT max(at) FROM facts WHERE space = ? AND subject = ? "
            f"AND key GLOB '{SLOT_PREFIX}*' AND +{RUNS} AND at <= ?",
            *(self.space.id, self.id, now),
        )[0]
        return max(self.floor.at, latest or 0)

    @cached_property
    def requests(self) -> list[Occurrence]:
        """Each Run now, message and approval that has no start or outcome yet, oldest first."""
        waiting = (f"AND at > ? AND {UNANSWERED}", self.floor.at)
        asked = [*self.select(kinds.REQUEST, *waiting), *self.select(kinds.MESSAGE, *waiting)]
        # Only an approval may name the occurrence that continues a run.
        facts = [f for f in asked if self._in_space(f.author) and not continued(f.key)]
        facts = [f for f in facts if trigger_of(f.key) in _MAY_ASK_FOR[f.kind]]
        facts += [fact for fact in self.approvals(*waiting) if continued(fact.key)]
        by_key = {fact.key: fact for fact in sorted(facts, key=lambda fact: fact.at)}
        return [self._occurrence(fact) for fact in by_key.values()]

    def _occurrence(self, fact: Fact) -> Occurrence:
        if fact.kind == kinds.MESSAGE:
            return Occurrence(self.id, fact.key, CHAT, fact.at, fact.body(kinds.Message).expires)
        target, expires = fact.body(kinds.Request)
        return Occurrence(self.id, fact.key, trigger_of(fact.key), fact.at, expires, target)

    def stop_asked(self, occurrence: str) -> bool:
        return bool(self.select(kinds.STOP, "AND key = ?", occurrence))

    def is_running(self, start: Fact, now: float) -> bool:
        query = "SELECT 1 FROM launches WHERE space = ? AND key = ?"
        if self.space.store.row(query, self.space.id, start.key):
            return True
        recent = abs(now - start.body(kinds.Run).started) < _PRESUMED_RUNNING
        return recent and self._in_space(start.author)

    def running(self, now: float) -> list[Fact]:
        """A start is dropped when its outcome arrives, so the ones that are left are open."""
        return [start for start in self.select(kinds.START) if self.is_running(start, now)]

    @property
    def stuck(self) -> bool:
        """Whether processes of an earlier run cannot be shown to be gone."""
        query = "SELECT 1 FROM launches WHERE space = ? AND routine = ? AND stuck"
        return self.space.store.row(query, self.space.id, self.id) is not None

    @property
    def waiting(self) -> tuple[str, str, float] | None:
        """An occurrence that this device's dispatcher holds back: its key, why, and since when."""
        query = "SELECT occurrence, reason, since FROM waiting WHERE space = ? AND routine = ?"
        found: tuple[str, str, float] | None = self.space.store.row(query, self.space.id, self.id)
        return found
