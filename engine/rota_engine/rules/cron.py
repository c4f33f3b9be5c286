"""Calendar rules as patterns of days and times. Cron is read as Debian's cron reads it."""

import re
from calendar import monthrange
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Final

from rota_engine.model.errors import BadInput
from rota_engine.model.schedule import (
    EVERY_DAY,
    HOUR,
    LAST_DAY,
    MINUTE,
    Calendar,
    Cron,
    Hourly,
    Monthly,
    Weekly,
)

# Not `calendar`'s, which follow the locale.
DAY_NAMES: Final = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTH_NAMES: Final = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)

_ALIASES: Final = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_FIELDS: Final = (
    ("minute", range(60)),
    ("hour", range(24)),
    ("day of the month", range(1, 32)),
    ("month", range(1, 13)),
    ("day of the week", range(8)),
)
_DAY_FIELD, _WEEKDAY_FIELD = 2, 4
_TERM: Final = re.compile(
    r"(?:\*|(?P<low>\d\d?|[a-z]{3})(?:-(?P<high>\d\d?|[a-z]{3}))?)(?:/(?P<step>\d\d?))?", re.ASCII
)
_LONGEST_EXPRESSION: Final = 500
_MOST_TIMES_IN_WORDS: Final = 6

_ALL_DAYS: Final = frozenset(range(1, 32))
_ALL_MONTHS: Final = frozenset(range(1, 13))
_MONTH_LENGTHS: Final = frozenset(range(28, 32))


@dataclass(frozen=True, slots=True)
class Dates:
    days: frozenset[int] = _ALL_DAYS
    months: frozenset[int] = _ALL_MONTHS
    weekdays: frozenset[int] = frozenset(EVERY_DAY)
    # In a month of one of these lengths, the last day counts as one of `days`.
    month_ends: frozenset[int] = frozenset()
    # One of `days` and `weekdays` is enough, as in cron when neither field starts with `*`.
    either: bool = False


@dataclass(frozen=True, slots=True)
class Pattern:
    dates: Dates
    # Seconds after midnight, ascending.
    times: tuple[int, ...]
    # Runs whenever the clock shows one of `times`: twice in a repeated hour, never in a gap.
    real_time: bool = False


def pattern_of(rule: Calendar) -> Pattern:
    match rule:
        case Hourly(minutes, step):
            times = tuple(h * HOUR + m * MINUTE for h in range(0, 24, step) for m in minutes)
            return Pattern(Dates(), times, real_time=True)
        case Weekly(weekdays, times):
            return Pattern(Dates(weekdays=frozenset(weekdays)), times)
        case Monthly(days, times):
            shorter = frozenset(length for length in _MONTH_LENGTHS if length <= max(days))
            return Pattern(Dates(frozenset(days), month_ends=shorter), times)
        case Cron(expression):
            return _expand(expression)


def parse_cron(text: str) -> Calendar:
    """The plainest rule with exactly this expression's slots, so that it can be put in words."""
    expression = _ALIASES.get(text, text)
    pattern = _expand(expression)
    dates, times = pattern.dates, pattern.times
    plain: list[Calendar] = []
    if minutes := tuple(time // MINUTE for time in times if time < HOUR):
        plain += [Hourly(minutes, step) for step in range(1, 13) if 24 % step == 0]
    if len(times) <= _MOST_TIMES_IN_WORDS:
        days = dates.days | {LAST_DAY} if dates.month_ends else dates.days
        plain += [Weekly(tuple(sorted(dates.weekdays)), times), Monthly(tuple(sorted(days)), times)]
    return next((rule for rule in plain if _same(pattern_of(rule), pattern)), Cron(expression))


def days_in(dates: Dates, year: int, month: int) -> tuple[int, ...]:
    """The days of that month which match, ascending."""
    return _days_in_shape(dates, *monthrange(year, month)) if month in dates.months else ()


@lru_cache(maxsize=8192)
def _days_in_shape(dates: Dates, first_weekday: int, length: int) -> tuple[int, ...]:
    def matches(day: int) -> bool:
        by_date = day in dates.days or (day == length and length in dates.month_ends)
        by_weekday = (first_weekday + day - 1) % 7 + 1 in dates.weekdays
        return by_date or by_weekday if dates.either else by_date and by_weekday

    return tuple(filter(matches, range(1, length + 1)))


def _same(one: Pattern, other: Pattern) -> bool:
    def spelled_out(pattern: Pattern) -> Pattern:
        dates = pattern.dates
        ends = dates.month_ends | (dates.days & _MONTH_LENGTHS)
        days = dates.days | (ends & {LAST_DAY})
        return replace(pattern, dates=replace(dates, days=days, month_ends=ends))

    return spelled_out(one) == spelled_out(other)


@lru_cache(maxsize=2048)
def _expand(expression: str) -> Pattern:
    if len(expression) > _LONGEST_EXPRESSION:
        raise _refusal(f"A cron expression has at most {_LONGEST_EXPRESSION} characters.")
    fields = expression.lower().split()
    if expression.startswith("@"):
        raise _refusal(f'"{expression}" is not one of {", ".join(_ALIASES)}.')
    if len(fields) != len(_FIELDS):
        raise _refusal(
            f'Cron has five fields (minute, hour, day, month, weekday), but "{expression}" '
            f"has {len(fields)}."
        )
    minutes, hours, days, months, weekdays = (_field(i, text) for i, text in enumerate(fields))
    any_minute, any_hour, any_day, _, any_weekday = (text.startswith("*") for text in fields)
    dates = Dates(
        days=days,
        months=months,
        weekdays=frozenset(day or 7 for day in weekdays),
        month_ends=_MONTH_LENGTHS if "l" in fields[_DAY_FIELD].split(",") else frozenset(),
        either=not (any_day or any_weekday),
    )
    times = tuple(sorted(hour * HOUR + minute * MINUTE for hour in hours for minute in minutes))
    return Pattern(dates, times, real_time=any_minute or any_hour)


def _field(index: int, text: str) -> frozenset[int]:
    name, allowed = _FIELDS[index]
    values: set[int] = set()
    for term in text.split(","):
        if (index, term) == (_DAY_FIELD, "l"):
            continue
        try:
            values.update(_term(index, term))
        except ValueError:
            raise _refusal(
                f'"{term or text}" does not fit cron\'s {name} field, where values, ranges and '
                f"steps go from {allowed[0]} up to {allowed[-1]}."
            ) from None
    return frozenset(values)


def _term(index: int, term: str) -> list[int]:
    """The values of one item in a field's list. Raises ValueError.

    croniter reads more than Debian's cron does, and some of it otherwise: "9-9" as every hour,
    "22-2" as going round midnight, "*/90" minutes as hourly. So it gets only rising ranges.
    """
    allowed = _FIELDS[index][1]
    parts = _TERM.fullmatch(term)
    if parts is None:
        raise ValueError(term)
    step = int(parts["step"] or 1)
    low, high = allowed[0], allowed[-1]
    if parts["low"]:
        (low,) = _read(index, parts["low"])
        if parts["high"] or not parts["step"]:
            (high,) = _read(index, parts["high"] or parts["low"])
    if index == _WEEKDAY_FIELD and parts["low"] == "7":
        low = 7
    if index == _WEEKDAY_FIELD and high == 0 and (low or parts["high"] == "7"):
        high = 7  # "sat-sun"
    if low > high or not 0 < step <= len(allowed):
        raise ValueError(term)
    return [low] if low == high else _read(index, f"{low}-{high}/{step}")


def _read(index: int, text: str) -> list[int]:
    # Imported late: it takes longer than the rest of the rules together.
    from croniter import croniter

    expression = " ".join(text if field == index else "*" for field in range(len(_FIELDS)))
    values = croniter.expand(expression)[0][index]
    return [*_FIELDS[index][1]] if "*" in values else [*map(int, values)]


def _refusal(reason: str) -> BadInput:
    example = 'For example, "30 8 * * mon-fri" is weekdays at 08:30.'
    return BadInput(f"{reason} {example}", field="schedule")
