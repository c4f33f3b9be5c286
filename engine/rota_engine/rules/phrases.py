"""From what a person typed to a schedule. A phrase is understood whole, or refused."""

import re
import unicodedata
from collections.abc import Callable
from itertools import pairwise
from typing import Final

from rota_engine.model.schedule import (
    DAY,
    EVERY_DAY,
    HOUR,
    MINUTE,
    Hourly,
    Interval,
    Manual,
    Monthly,
    Once,
    Rule,
    Schedule,
    Weekly,
)
from rota_engine.rules.cron import parse_cron
from rota_engine.rules.phrase_once import read_dated, read_delay, read_timestamp, require_future
from rota_engine.rules.phrase_parts import (
    AND,
    EVERY,
    SHORT_UNITS,
    Reader,
    Time,
    read_amount,
    read_month_days,
    read_part_of_day,
    read_times,
    read_weekdays,
    refusal,
    settle,
)
from rota_engine.rules.schedule import MIN_GAP, next_slot, too_frequent
from rota_engine.rules.wording import clock_time
from rota_engine.rules.zones import find_zone, instant_of, offset_at, wall_clock

_LONGEST_PHRASE: Final = 1000
_LONGEST_QUOTE: Final = 80
_LONGEST_INTERVAL: Final = 366 * DAY
_EXAMPLES: Final = (
    'Examples: "weekdays at 8:30", "every 45 minutes", "monthly on the 1st at 9", '
    '"tomorrow at 9", "manual", or cron such as "0 9 * * 1".'
)
_CRON: Final = re.compile(r"@[a-z]+$|.*\*|(?:\d+(?:[,/-]\d+)* ){2}[\dl?]\S*(?: \S+){2}")
_PER: Final = rf"(?:{EVERY}|once (?:an?|per|every|each))"
_PERIODS: Final = {
    "day": rf"daily|everyday|{_PER} (?:single )?day|{EVERY} 1 day"
    rf"|{EVERY}(?= morning| afternoon| evening| night)|(?=nightly|(?:morning|evening|night)s)"
    r"|(?=afternoons)",
    "week": rf"weekly|{_PER} (?:1 )?week(?![ -](?:day|end))",
    "month": rf"monthly|{_PER} (?:1 )?month|(?:of|in) (?:the |{EVERY} )?month",
}


def parse_schedule(text: str, zone: str, now: float) -> Schedule:
    """Read English or cron. Raises BadInput that says what was not understood."""
    zone = find_zone(zone)
    if len(text) > _LONGEST_PHRASE:
        raise refusal(f"A schedule has at most {_LONGEST_PHRASE} characters. {_EXAMPLES}")
    phrase = _tidy(text)
    if not phrase:
        raise refusal(f"The schedule is empty. {_EXAMPLES}")
    expression = re.sub(r"^cron\b ?:?", "", phrase).strip(" \"'")
    if expression != phrase or _CRON.match(phrase):
        return _checked(Schedule(zone, parse_cron(expression)), now)
    return _checked(Schedule(zone, _read_english(phrase, zone, now)), now)


def rezone(schedule: Schedule, zone: str, now: float) -> Schedule:
    """The schedule with the same times on the wall clock of another zone."""
    zone = find_zone(zone)
    if zone == schedule.zone:
        return schedule
    rule = schedule.rule
    if isinstance(rule, Once):
        rule = Once(instant_of(wall_clock(rule.at, schedule.zone), zone))
    elif isinstance(rule, Interval):
        shift = offset_at(now, schedule.zone) - offset_at(now, zone)
        rule = Interval(rule.seconds, (rule.anchor + shift) % rule.seconds)
    return _checked(Schedule(zone, rule), now)


def _checked(schedule: Schedule, now: float) -> Schedule:
    if isinstance(schedule.rule, Once):
        require_future(schedule.rule.at, schedule.zone, now)
    elif schedule.kind != "manual" and next_slot(schedule, now) is None:
        raise refusal(f"This schedule would never run in {schedule.zone}. {_EXAMPLES}")
    return schedule


def _tidy(text: str) -> str:
    phrase = "".join(map(_plain, unicodedata.normalize("NFKC", text).lower()))
    phrase = " ".join(phrase.split()).lstrip("\"' ").rstrip("\"'.!,;。 ")
    phrase = re.sub(r"(?<![a-z])([ap])\. ?m\b\.?", r"\1m", phrase)
    return re.sub(r"^runs? ", "", phrase).replace(";", ",")


def _plain(character: str) -> str:
    category = unicodedata.category(character)
    if character.isspace():
        return " "
    if category == "Nd":
        return str(unicodedata.decimal(character))
    if category == "Pd" or character == "\N{MINUS SIGN}":
        return "-"
    if category in ("Pi", "Pf") or character in "`„‚":
        return "'"
    if category == "Cf":
        return ""
    # What is left may be quoted back to a terminal.
    return character if character.isprintable() else "\N{REPLACEMENT CHARACTER}"


def _read_english(phrase: str, zone: str, now: float) -> Rule:
    forms: tuple[Callable[[Reader], Rule | None], ...] = (
        _read_manual,
        lambda reader: _read_interval(reader, zone, now),
        _read_calendar,
        lambda reader: read_delay(reader, now),
        read_timestamp,
        lambda reader: read_dated(reader, zone, now),
    )
    reader = Reader(phrase)
    for form in forms:
        reader.position = 0
        if (rule := form(reader)) and reader.done:
            return rule
    if rest := phrase[reader.furthest :]:
        within = f" in {_quoted(phrase)}" if rest != phrase else ""
        raise refusal(f"Could not understand {_quoted(rest)}{within}. {_EXAMPLES}")
    raise refusal(f"{_quoted(phrase)} is not a whole schedule. {_EXAMPLES}")


def _quoted(text: str) -> str:
    return f'"{text[:_LONGEST_QUOTE]}…"' if len(text) > _LONGEST_QUOTE else f'"{text}"'


def _read_manual(reader: Reader) -> Manual | None:
    said = reader.take("manual(?:ly)?(?: only)?|on[ -]demand|never|none|no schedule")
    return Manual() if said else None


def _read_interval(reader: Reader, zone: str, now: float) -> Interval | Hourly | None:
    if reader.take("hourly|once (?:an|per) hour"):
        return Hourly(_read_minutes_past(reader) or (0,))
    if not reader.take(f"(?:once )?{EVERY}"):
        return None
    if unit := reader.take("(hour|hr)|minute|min"):
        seconds = HOUR if unit[1] else MINUTE
    else:
        seconds = read_amount(reader, SHORT_UNITS)
    if not seconds:
        return None
    whole_hours = seconds % HOUR == 0 and DAY % seconds == 0
    if seconds > HOUR and (bare := reader.take(r"at (1?\d|2[0-3])$")):
        raise refusal(
            f'"{bare[1]}" could be an hour or a minute here. Write "at :{bare[1]:0>2}" for the '
            'minute, or name the times, as in "daily at 8:00 and 20:00".'
        )
    if whole_hours and seconds < DAY and (minutes := _read_minutes_past(reader)):
        return Hourly(minutes, seconds // HOUR)
    if not reader.done:
        return None
    if seconds < MIN_GAP:
        raise too_frequent(seconds)
    if seconds % MINUTE or seconds > _LONGEST_INTERVAL:
        raise refusal(
            f"{_quoted(reader.text)} cannot be used: an interval is a whole number of minutes, "
            'up to a year. Try one like "every 45 minutes".'
        )
    on_the_clock = whole_hours or HOUR % seconds == 0
    anchor = -offset_at(now, zone) if on_the_clock else int(now) // MINUTE * MINUTE
    # The earliest anchor with the same slots, so that equal schedules compare equal.
    return Interval(seconds, anchor % seconds)


def _read_minutes_past(reader: Reader) -> tuple[int, ...]:
    minutes: set[int] = set()
    lead = "(?:at )?"
    past = "(?: past| after)(?: the hour)?"
    while True:
        if reader.take(f"{AND}?on the hour"):
            minutes.add(0)
        elif match := reader.take(rf"{lead}(?:a )?(half|quarter){past}"):
            minutes.add(30 if match[1] == "half" else 15)
        elif match := reader.take(
            rf"{lead}(?:(?:xx)?:|minute |(?<=at )|(?<=and )|(?<=, ))([0-5]?\d)(?![:.]\d| ?[ap]m)"
            rf"(?: min(?:ute)?s?)?(?:{past})?"
        ):
            minutes.add(int(match[1]))
        else:
            return tuple(sorted(minutes))
        lead = f"{AND}?(?:at )?"


def _read_calendar(reader: Reader) -> Weekly | Monthly | None:
    """Each part may come once, in any order. So "mon 9am and thu 5pm" is not read as four runs."""
    period = part = None
    weekdays: set[int] = set()
    days: set[int] = set()
    typed: list[Time] = []
    while not reader.done:
        before = reader.position
        period = period or next(
            (key for key, words in _PERIODS.items() if reader.take(words)), None
        )
        if period != "month" and not days:
            weekdays = weekdays or read_weekdays(reader)
        if period in (None, "month") and not weekdays:
            days = days or read_month_days(reader, bare=period == "month")
        if days and period == "month":
            reader.take(_PERIODS["month"])
        part = part or read_part_of_day(reader)
        typed = typed or read_times(reader)
        if reader.position == before:
            return None
    if (weekdays and period == "month") or (days and period in ("day", "week")):
        return None
    if days and not period:
        raise refusal(
            f'{_quoted(reader.text)} does not say which month. Try "monthly on the 15th" or '
            '"on March 15", or for every second day, "every 48 hours".'
        )
    if not (period or weekdays):
        if not typed:
            return None
        time = clock_time(settle(typed[0], part) % DAY)
        raise refusal(
            f'{_quoted(reader.text)} does not say which day. Try "daily at {time}" or '
            f'"once at {time}".'
        )
    times = _times_of_day(typed, part, every_day=period == "day" and not weekdays)
    if period == "month":
        return Monthly(tuple(sorted(days or {1})), times)
    return Weekly(tuple(sorted(weekdays or (EVERY_DAY if period == "day" else {1}))), times)


def _times_of_day(typed: list[Time], part: str | None, *, every_day: bool) -> tuple[int, ...]:
    for one, following in pairwise(typed):
        # "9 and 5pm" can only be a working day, but "2 and 5pm" may well be 14:00.
        twelve_hours_on = one.seconds + 12 * HOUR
        if not (part or one.settled) and twelve_hours_on < following.seconds and following.said_pm:
            time = clock_time(one.seconds)
            raise refusal(f'"{time.lstrip("0")}" could be am or pm here. Add one to each time.')
    times = [settle(time, part) for time in typed] or [settle(None, part)]
    for seconds in times:
        if seconds % MINUTE:
            raise refusal(f'"{clock_time(seconds % DAY)}" has seconds. Use a time like "8:30".')
        if seconds >= DAY and not every_day:
            raise refusal(
                f'"{part}" at {clock_time(seconds - DAY)} is already the next day. '
                'Name that day instead, as in "tuesdays at 1am".'
            )
    return tuple(sorted({seconds % DAY for seconds in times}))
