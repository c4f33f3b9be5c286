"""A schedule's slots. Each function raises BadInput for a schedule that cannot be evaluated."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from itertools import pairwise
from typing import Final

from rota_engine.model.errors import BadInput
from rota_engine.model.schedule import (
    DAY,
    END_OF_TIME,
    MINUTE,
    Interval,
    Manual,
    Once,
    Schedule,
)
from rota_engine.rules.cron import Dates, Pattern, days_in, pattern_of
from rota_engine.rules.zones import find_zone, period_at

MIN_GAP: Final = 5 * MINUTE

_EPOCH: Final = date(1970, 1, 1).toordinal()
# Dates fall on the same weekdays every 28 years, or 40 across a century: then all has been seen.
_CYCLE: Final = 28 * 366
_HORIZON: Final = 41 * 366 * DAY

# Slots as a base and the offsets from it, never empty, so that a day is counted at one stroke.
_Batch = tuple[int, Sequence[int]]


@dataclass(frozen=True, slots=True)
class Due:
    """The slots in a span of time. `previous` is the one before `last`, if the span has two."""

    count: int
    first: int
    previous: int | None
    last: int


def next_slot(schedule: Schedule, after: float) -> int | None:
    """The first slot strictly later than `after`."""
    plan, start = _plan(schedule), _second_after(after)
    end = min(start + _HORIZON, END_OF_TIME) if isinstance(plan, Pattern) else END_OF_TIME
    for base, offsets in _batches(plan, schedule.zone, start, end):
        return base + offsets[0]
    return None


def upcoming(schedule: Schedule, after: float, count: int) -> list[int]:
    """The next `count` slots, or as many as there are."""
    slots: list[int] = []
    while len(slots) < count and (slot := next_slot(schedule, after)) is not None:
        slots.append(slot)
        after = slot
    return slots


def due_slots(schedule: Schedule, after: float, until: float) -> Due | None:
    """The slots later than `after`, up to and including `until`."""
    start, end = _second_after(after), _second_after(until)
    count = first = last = 0
    previous = None
    for base, offsets in _batches(_plan(schedule), schedule.zone, start, end):
        if not count:
            first = base + offsets[0]
        count += len(offsets)
        if count > 1:
            previous = base + offsets[-2] if len(offsets) > 1 else last
        last = base + offsets[-1]
    return Due(count, first, previous, last) if count else None


def too_frequent(gap: int) -> BadInput:
    apart = f"{gap // MINUTE} min" if gap % MINUTE == 0 else f"{gap} s"
    return BadInput(
        f"Scheduled runs must be at least {MIN_GAP // MINUTE} minutes apart, and this schedule "
        f'has runs {apart} apart. Try "every {MIN_GAP // MINUTE} minutes".',
        field="schedule",
    )


def _second_after(instant: float) -> int:
    return math.floor(instant) + 1 if 0 <= instant < END_OF_TIME else END_OF_TIME * (instant > 0)


@lru_cache(maxsize=8192)
def _plan(schedule: Schedule) -> range | Pattern:
    """Check a schedule once, and give its slots in a form that is quick to search."""
    find_zone(schedule.zone)
    match schedule.rule:
        case Manual():
            return range(0)
        case Once(at):
            return range(at, at + 1)
        case Interval(seconds, anchor):
            if seconds < MIN_GAP:
                raise too_frequent(seconds)
            return range(anchor % seconds, END_OF_TIME, seconds)
        case rule:
            pattern = pattern_of(rule)
            _check(pattern)
            return pattern


def _check(pattern: Pattern) -> None:
    if next(_days(pattern.dates, 0, _CYCLE), None) is None:
        raise BadInput(
            "This schedule would never run: none of its months has that day. "
            'For the end of each month, try "last day of the month at 9".',
            field="schedule",
        )
    gap = min((b - a for a, b in pairwise(pattern.times)), default=DAY)
    overnight = pattern.times[0] + DAY - pattern.times[-1]
    if overnight < MIN_GAP and any(
        b - a == 1 for a, b in pairwise(_days(pattern.dates, 0, _CYCLE))
    ):
        gap = min(gap, overnight)
    if gap < MIN_GAP:
        raise too_frequent(gap)


def _batches(plan: range | Pattern, zone: str, start: int, end: int) -> Iterator[_Batch]:
    """The slots from `start` up to `end`, in order."""
    if isinstance(plan, range):
        skipped = max(0, -((plan.start - start) // plan.step))
        if slots := range(plan.start + skipped * plan.step, min(plan.stop, end), plan.step):
            yield 0, slots
        return
    while start < end:
        period = period_at(start, zone)
        stop = min(period.end, end)
        if period.jump < 0 and not plan.real_time:
            # The clock showed these times before it went back, and they ran then.
            start = max(start, period.start - period.jump)
        elif period.jump > 0 and start == period.start and not plan.real_time:
            # Times that the clock skipped, and the one that it landed on, share one slot.
            if any(_at_offset(plan, period.offset, start - period.jump, start + 1)):
                yield start, (0,)
            start += 1
        yield from _at_offset(plan, period.offset, start, stop)
        start = stop


def _at_offset(pattern: Pattern, offset: int, start: int, end: int) -> Iterator[_Batch]:
    """The slots from `start` up to `end` on a clock that never changes."""
    times = pattern.times
    for day in _days(pattern.dates, (start + offset) // DAY, (end + offset) // DAY):
        midnight = day * DAY - offset
        if today := times[
            bisect_left(times, start - midnight) : bisect_left(times, end - midnight)
        ]:
            yield midnight, today


def _days(dates: Dates, first: int, last: int) -> Iterator[int]:
    """The matching days from `first` to `last` inclusive, counted from 1970-01-01."""
    start = date.fromordinal(first + _EPOCH)
    year, month = start.year, start.month
    while (eve := date(year, month, 1).toordinal() - _EPOCH - 1) < last:
        days = days_in(dates, year, month)
        for day in days[bisect_left(days, first - eve) :]:
            if eve + day > last:
                return
            yield eve + day
        year, month = year + month // 12, month % 12 + 1
