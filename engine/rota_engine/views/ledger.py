"""What the stored document and facts say about one routine. Every other reader builds on this."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from rota_engine.model import facts as kinds
from rota_engine.model.errors import BadInput
from rota_engine.model.occurrence import MANUAL, SLOT_PREFIX, Occurrence
from rota_engine.model.routine import KIND, Routine
from rota_engine.model.run import TIME_LIMIT
from rota_engine.model.schedule import Schedule
from rota_engine.rules.schedule import next_slot
from rota_sync.facts import Fact
from rota_sync.space import Space

RUNS = f"kind IN ('{kinds.START}', '{kinds.OUTCOME}')"
_UNANSWERED = """NOT EXISTS (
    SELECT 1 FROM facts run WHERE run.space = facts.space AND run.subject = facts.subject
    AND run.key > facts.key || ' ' AND run.key < facts.key || '!')"""
# How long a start counts as running, when its runner has not reported back.
_PRESUMED_RUNNING = TIME_LIMIT + 120


class Floor(NamedTuple):
    number: int
    at: float


class Ledger:
    """Reads lazily and remembers, so make a new one after each write."""

    def __init__(self, space: Space, id: str) -> None:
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
        document = self.space.documents.get(self.id)
        if document is None or document.fields.get("kind") != KIND:
            return None
        routine = Routine.from_fields(self.id, document.fields)
        try:
            next_slot(routine.schedule, routine.since)
        except BadInput as error:
            return replace(routine, schedule=Schedule("UTC"), problem=str(error))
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
        return next((wish for wish in wishes if self._in_space(wish.author)), None)

    @property
    def last_number(self) -> int:
        tops = (self.top(kinds.START), self.top(kinds.OUTCOME))
        return max([self.floor.number, *(fact.number for fact in tops if fact)])

    def outcomes(self, limit: int) -> list[Fact]:
        return self.select(kinds.OUTCOME, "ORDER BY number DESC, at DESC LIMIT ?", limit)

    @cached_property
    def read_through(self) -> int:
        marker = self.top(kinds.READ)
        return marker.number if marker else 0

    @cached_property
    def _opened(self) -> set[int]:
        return {fact.number for fact in self.select(kinds.OPENED)}

    def is_read(self, run: int) -> bool:
        return run <= self.read_through or run in self._opened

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
        """Each Run now that has no start or outcome yet, oldest first."""
        waiting = self.select(
            kinds.REQUEST, f"AND at > ? AND {_UNANSWERED} ORDER BY at", self.floor.at
        )
        bodies = (
            (fact, fact.body(kinds.Request)) for fact in waiting if self._in_space(fact.author)
        )
        return [Occurrence(self.id, f.key, MANUAL, f.at, b.expires, b.target) for f, b in bodies]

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
