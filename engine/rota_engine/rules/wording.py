"""Schedules, moments and lengths of time in words."""

from collections.abc import Iterable
from datetime import datetime
from typing import Final

from rota_engine.model.errors import BadInput
from rota_engine.model.schedule import (
    DAY,
    EVERY_DAY,
    HOUR,
    LAST_DAY,
    MINUTE,
    WEEKDAYS,
    WEEKEND,
    Cron,
    Hourly,
    Interval,
    Manual,
    Monthly,
    Once,
    Schedule,
    Weekly,
)
from rota_engine.rules.cron import DAY_NAMES
from rota_engine.rules.zones import wall_clock

_NAMED_WEEKS: Final[dict[tuple[int, ...], str]] = {
    EVERY_DAY: "Daily",
    WEEKDAYS: "Weekdays",
    WEEKEND: "Weekends",
}


def describe(schedule: Schedule) -> str:
    """The schedule without its zone, in words that `parse_schedule` reads back."""
    match schedule.rule:
        case Manual():
            return "Manual"
        case Once(at):
            return f"Once on {_moment(at, schedule.zone)}"
        case Interval(seconds):
            return _every(seconds)
        case Hourly(minutes, 1) if len(minutes) > 1 and _evenly_spaced(minutes):
            return _every(minutes[1] * MINUTE)
        case Hourly(minutes, step):
            hours = "Hourly" if step == 1 else _every(step * HOUR)
            return f"{hours} at {_listed(f':{minute:02}' for minute in minutes)}"
        case Weekly(weekdays, times):
            return f"{_week(weekdays)} at {_listed(map(clock_time, times))}"
        case Monthly(days, times):
            return (
                f"Monthly on the {_listed(map(_month_day, days))} "
                f"at {_listed(map(clock_time, times))}"
            )
        case Cron(expression):
            return f"Cron: {expression}"


def relative(when: float, now: float) -> str:
    """How far off a moment is, to the nearest minute, hour or day."""
    distance = abs(when - now)
    if distance < MINUTE:
        return "in under a minute" if when - now >= 5 else "just now"
    minutes, hours, days = (int(distance / unit + 0.5) for unit in (MINUTE, HOUR, DAY))
    if minutes < 60:
        amount = f"{minutes} min"
    elif hours < 24:
        amount = f"{hours} h"
    else:
        amount = "1 day" if days == 1 else f"{days} days"
    return f"in {amount}" if when > now else f"{amount} ago"


def duration(seconds: float) -> str:
    """A length of time in at most two units. A clock set back can make it negative: that is 0."""
    hours, rest = divmod(max(0, round(seconds)), HOUR)
    minutes, rest = divmod(rest, MINUTE)
    parts = [(hours, "h"), (minutes, "min")] if hours else [(minutes, "min"), (rest, "s")]
    return " ".join(f"{amount} {unit}" for amount, unit in parts if amount) or "0 s"


def clock_time(seconds: int) -> str:
    """Seconds after midnight on the 24-hour clock."""
    text = f"{seconds // HOUR:02}:{seconds // MINUTE % 60:02}"
    return f"{text}:{seconds % MINUTE:02}" if seconds % MINUTE else text


def date_and_time(wall: datetime) -> str:
    return f"{wall.date()} at {clock_time(wall.hour * HOUR + wall.minute * MINUTE + wall.second)}"


def _moment(at: int, zone: str) -> str:
    try:
        wall = wall_clock(at, zone)
    except BadInput:
        # A zone that only another device knows must not break a whole list of routines.
        return f"{date_and_time(wall_clock(at, 'UTC'))} UTC"
    # Without its offset, a time in a repeated hour would be read back as the first of the two.
    return f"{date_and_time(wall)} {wall.isoformat()[-6:]}" if wall.fold else date_and_time(wall)


def _every(seconds: int) -> str:
    if seconds % HOUR:
        return f"Every {seconds // MINUTE} minutes"
    return "Every hour" if seconds == HOUR else f"Every {seconds // HOUR} hours"


def _evenly_spaced(minutes: tuple[int, ...]) -> bool:
    return (*minutes, 60) == tuple(range(0, 61, minutes[1]))


def _week(weekdays: tuple[int, ...]) -> str:
    names = (f"{DAY_NAMES[day - 1].title()}s" for day in weekdays)
    return _NAMED_WEEKS.get(weekdays) or _listed(names)


def _month_day(day: int) -> str:
    if day == LAST_DAY:
        return "last day"
    suffix = "th" if day // 10 == 1 else {1: "st", 2: "nd", 3: "rd"}.get(day % 10, "th")
    return f"{day}{suffix}"


def _listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
