"""Phrases for a single run: after a delay, or on a date."""

import calendar
import math
from datetime import UTC, date, datetime, timedelta
from itertools import count
from typing import Final

from rota_engine.model.errors import BadInput
from rota_engine.model.schedule import DAY, END_OF_TIME, Once
from rota_engine.rules.cron import DAY_NAMES, MONTH_NAMES
from rota_engine.rules.phrase_parts import (
    ALL_UNITS,
    DAY_NUMBER,
    NOT_A_TIME,
    ORDINAL,
    WEEKDAY,
    Reader,
    read_amount,
    read_part_of_day,
    read_time,
    refusal,
    settle,
    weekday_number,
)
from rota_engine.rules.wording import date_and_time
from rota_engine.rules.zones import instant_of, wall_clock

_ONCE: Final = r"(?:just |only )?(?:once|one[ -]?(?:time|off)):?"
_MONTHS: Final = {
    spelling: number for number, name in enumerate(MONTH_NAMES, 1) for spelling in (name, name[:3])
} | {"sept": 9}
_MONTH: Final = rf"(?P<month>{'|'.join(_MONTHS)})\.?"
_DAY: Final = rf"(?:the )?(?P<day>{DAY_NUMBER})(?:{ORDINAL}|{NOT_A_TIME})"
_YEAR: Final = r"(?:,? (?P<year>\d{4}))?"
_DATES: Final = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?:t(?=\d))?",
    rf"{_MONTH} ?{_DAY}{_YEAR}",
    rf"{_DAY}\.? ?(?:of )?{_MONTH}{_YEAR}",
)


def read_delay(reader: Reader, now: float) -> Once | None:
    reader.take(_ONCE)
    said_in = reader.take("in")
    seconds = read_amount(reader, ALL_UNITS)
    if seconds and (reader.take("from now|later") or said_in) and reader.done:
        return Once(math.ceil(now) + seconds)
    return None


def read_timestamp(reader: Reader) -> Once | None:
    """ISO 8601 with an offset. Nowhere else is one read: "9:00-10:00" is more likely a span."""
    reader.take(_ONCE)
    match = reader.take(
        r"(?:on |at )?(\d{4}-\d\d-\d\d)(?:t| | at )(\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?"
        r"(?:z|utc|gmt|([+-]\d\d(?::?\d\d)?))"
    )
    if match is None or not reader.done:
        return None
    try:
        moment = datetime.fromisoformat(f"{match[1]}T{match[2]}{match[3] or 'Z'}")
    except ValueError:
        raise _no_such_date(match[0]) from None
    return Once(int(moment.timestamp()))


def read_dated(reader: Reader, zone: str, now: float) -> Once | None:
    here = wall_clock(now, zone)
    once = reader.take(_ONCE)
    day = time = part = None
    while not reader.done:
        before = reader.position
        if day is None and reader.take("tonight"):
            day, part = here.date(), "night"
        day = day or _read_day(reader, here.date())
        part = part or read_part_of_day(reader)
        time = time or read_time(reader, bare=reader.position > 0)
        once = once or reader.take(_ONCE)
        if reader.position == before:
            return None
    if day is None and not (once and time):
        return None
    day, seconds = day or here.date(), settle(time, part)
    if seconds >= DAY and day == here.date() and _at(day, seconds - DAY, zone).at > now:
        seconds -= DAY  # "Tonight at 2", typed at one in the morning, is the night under way.
    return _at(day, seconds, zone)


def require_future(at: int, zone: str, now: float) -> None:
    if at >= END_OF_TIME:
        raise _too_far()
    if at > now:
        return
    wall = wall_clock(max(at, 0), zone)
    today = wall_clock(now, zone).date()
    when = date_and_time(wall) if at > 0 else "That time"
    if wall.date() == today:
        advice = f'Try "tomorrow at {wall:%H:%M}".'
    else:
        advice = f'Give a later date with its year, such as "{today + timedelta(1)} {wall:%H:%M}".'
    raise refusal(f"{when} is in the past in {zone}. {advice}")


def _at(day: date, seconds: int, zone: str) -> Once:
    if not 1970 < day.year < 9999:
        raise _too_far()
    wall = datetime(day.year, day.month, day.day, tzinfo=UTC) + timedelta(seconds=seconds)
    return Once(instant_of(wall, zone))


def _read_day(reader: Reader, today: date) -> date | None:
    if reader.take("today|this(?= morning| afternoon| evening)"):
        return today
    if match := reader.take("(the day after |day after )?(?:tomorrow|tmrw?)"):
        return today + timedelta(2 if match[1] else 1)
    if match := reader.take(r"in (\d{1,4}) ?(day|week)s?"):
        return today + timedelta(int(match[1]) * (7 if match[2] == "week" else 1))
    named = reader.take(rf"(?:on )?(this |next )?({WEEKDAY})\.?")
    day = _read_date(reader, today)
    if named is None:
        return day
    weekday = weekday_number(named[2])
    if day is None:
        ahead = (weekday - today.isoweekday()) % 7
        return today + timedelta(ahead or (7 if named[1] == "next " else 0))
    if day.isoweekday() != weekday:
        actual = DAY_NAMES[day.weekday()].title()
        raise refusal(f'{day} is a {actual}, not "{named[2]}". Correct one of the two.')
    return day


def _read_date(reader: Reader, today: date) -> date | None:
    lead = "(?:on |at )?"
    for pattern in _DATES:
        if match := reader.take(lead + pattern):
            month, day = int(_MONTHS.get(match["month"], match["month"])), int(match["day"])
            years = (y for y in count(today.year) if (month, day) != (2, 29) or calendar.isleap(y))
            return _date(int(match["year"] or next(years)), month, day, match[0])
    # With two numbers only a slash makes a date: "8.30" is a time.
    match = reader.take(rf"{lead}((\d\d?)(?:/|[.-](?=\d\d?[.-]\d))(\d\d?)(?:[/.-](\d\d?\d?\d?))?)")
    if match is None:
        return None
    month, day = sorted((int(match[2]), int(match[3])))
    if len(match[4] or "") < 4 or month < day <= 12:
        raise refusal(
            f'"{match[1]}" is ambiguous: countries write dates in different orders. '
            f'Write year-month-day, such as "{today + timedelta(1)}", or name the month.'
        )
    return _date(int(match[4]), month, day, match[1])


def _date(year: int, month: int, day: int, typed: str) -> date:
    try:
        return date(year, month, day)
    except ValueError:
        raise _no_such_date(typed) from None


def _no_such_date(typed: str) -> BadInput:
    return refusal(
        f'"{typed.strip(" ,")}" is not in the calendar. A date and time look like '
        '"2030-03-01 14:00", with the year first, then the month.'
    )


def _too_far() -> BadInput:
    return refusal('That date is too far in the past or future. Try one like "tomorrow at 9".')
