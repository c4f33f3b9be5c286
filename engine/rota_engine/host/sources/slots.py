"""A schedule as a source: the latest slot that is due, and those that were missed before it."""

from typing import NamedTuple

from rota_engine.model.occurrence import Occurrence
from rota_engine.model.routine import Routine
from rota_engine.rules.admission import is_late
from rota_engine.rules.schedule import due_slots


class Missed(NamedTuple):
    first: int
    last: int
    slots: int


def due(
    routine: Routine, after: float, now: float, waiting: str | None
) -> tuple[Missed | None, Occurrence | None]:
    """`waiting` is an occurrence that was held back on purpose, and so was not missed."""
    slots = due_slots(routine.schedule, after, now)
    if slots is None:
        return None, None
    latest = Occurrence.slot(routine.id, slots.last)
    if routine.missed == "skip" and is_late(latest, now) and latest.key != waiting:
        return Missed(slots.first, slots.last, slots.count), None
    if slots.previous is None:
        return None, latest
    return Missed(slots.first, slots.previous, slots.count - 1), latest
