"""What is going to run in a week, when and where."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from rota_engine.model.schedule import Schedule
from rota_engine.rules.schedule import due_slots
from rota_engine.rules.zones import instant_of, wall_clock
from rota_engine.views.routines import RoutineView


class Booking(NamedTuple):
    """A routine's slots on one day."""

    first: int
    slots: int
    name: str
    device: str
    routine: str


class Day(NamedTuple):
    day: date
    bookings: list[Booking]  # By time.


def week(views: Sequence[RoutineView], zone: str, now: float, ahead: int = 0) -> list[Day]:
    """Seven days on the viewer's calendar, from today or from `ahead` weeks later."""
    sharing: dict[str, list[tuple[str, str, str]]] = {}
    for view in views:
        if view.next_run and view.device:
            who = (view.about.name, view.device.name, view.id)
            sharing.setdefault(view.about.stored_schedule, []).append(who)
    schedules = [(Schedule.from_json(stored), users) for stored, users in sharing.items()]
    first = wall_clock(now, zone).date() + timedelta(weeks=ahead)
    days = []
    for day in (first + timedelta(days=number) for number in range(7)):
        after, until = (_midnight(each, zone) - 1 for each in (day, day + timedelta(days=1)))
        bookings = [
            Booking(due.first, due.count, *who)
            for schedule, users in schedules
            if (due := due_slots(schedule, max(after, now), until))
            for who in users
        ]
        days.append(Day(day, sorted(bookings)))
    return days


def _midnight(day: date, zone: str) -> int:
    return instant_of(datetime.combine(day, time()), zone)
