"""The pieces that schedule phrases are made of: amounts, times of day, weekdays, days.

Each `read_…` function takes its piece from where the reader stands. If the piece is not
there it returns something false and leaves the reader where it was.
"""

import re
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Final

from rota_engine.model.errors import BadInput
from rota_engine.model.schedule import DAY, HOUR, LAST_DAY, MINUTE, WEEKDAYS, WEEKEND
from rota_engine.rules.cron import DAY_NAMES
from rota_engine.rules.wording import clock_time

EVERY: Final = r"(?:every|each)"
AND: Final = r"(?:and |[&+/] ?)"
WEEKDAY: Final = (
    r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tues?|weds?|thu(?:rs?)?|fri|sat|sun)"
)
DAY_NUMBER: Final = r"(?:3[01]|[12]\d|0?[1-9])"
ORDINAL: Final = r"(?:st|nd|rd|th)"
# A number that this follows is the start of a time, not a day.
NOT_A_TIME: Final = r"(?![:.h]\d| ?[ap]m| ?o'?clock)"

_SMALL_NUMBERS: Final = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
_NUMBER_WORDS: Final = (
    {word: number for number, word in enumerate(_SMALL_NUMBERS.split("|"), 1)}
    | {"fifteen": 15, "twenty": 20, "thirty": 30, "forty": 40, "forty-five": 45}
    | {"sixty": 60, "ninety": 90, "a": 1, "an": 1, "other": 2}
)
_UNITS: Final = {"s": 1, "m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}
SHORT_UNITS: Final = r"s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?"
ALL_UNITS: Final = rf"{SHORT_UNITS}|d|days?|w|wks?|weeks?"
_USUAL_HOURS: Final = {None: 9, "morning": 9, "afternoon": 14, "evening": 18, "night": 21}
_MOST_TIMES: Final = 48


class Reader:
    """A place in a tidied phrase, and the furthest that any attempt to read it has come."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0
        self.furthest = 0

    @property
    def done(self) -> bool:
        return self.position == len(self.text)

    @property
    def after_comma(self) -> bool:
        return self.text[: self.position].rstrip().endswith(",")

    def take(self, pattern: str) -> re.Match[str] | None:
        """Step over whole words that match, and over the spaces and commas after them."""
        match = _whole_words(pattern).match(self.text, self.position)
        if match:
            self.position = match.end()
            self.furthest = max(self.furthest, self.position)
        return match


@dataclass(frozen=True, slots=True)
class Time:
    """A time of day as typed. It is `settled` unless it could be either am or pm."""

    seconds: int
    settled: bool = True
    said_pm: bool = False


def refusal(message: str) -> BadInput:
    return BadInput(message, field="schedule")


def read_amount(reader: Reader, units: str) -> int:
    """Seconds, from "90 min", "1h30m", "half an hour" or "an hour and a half"."""
    number = rf"\d{{1,9}}(?:\.\d{{1,3}})?|(?:{'|'.join(_NUMBER_WORDS)})(?= )"
    if reader.take(r"(?:a )?half(?: an |[ -])hour"):
        return HOUR // 2
    if reader.take(r"(?:a )?quarter(?: of an | an |[ -])hour"):
        return HOUR // 4
    total, joiner = Fraction(0), ""
    while match := reader.take(rf"{joiner}({number}) ?({units})( and a half)?"):
        count = Fraction(_NUMBER_WORDS.get(match[1], match[1]))
        if not count:
            raise refusal(f'"{match[1]} {match[2]}" is no time at all. Try "5 minutes" or more.')
        total += (count + Fraction(1, 2) if match[3] else count) * _UNITS[match[2][0]]
        joiner = "(?:and )?"
    return round(total)


def read_time(reader: Reader, lead: str = "", *, bare: bool = True) -> Time | None:
    """A number alone counts as a time after "at", and elsewhere only if `bare`."""
    at = rf"{lead}(?:at |@ ?)?"
    if match := reader.take(rf"{at}(?:12(?::00)? ?)?(noon|midday|midnight)"):
        return Time(0 if match[1] == "midnight" else 12 * HOUR)
    if not bare:
        at = rf"{lead}(?:at |@ ?|(?!(?:\d+|[a-z]+)\b{NOT_A_TIME}))"
    hour = rf"(?P<hour>2[0-3]|[01]?\d|{_SMALL_NUMBERS})"
    minute = r"(?:[:.h](?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?)?"
    contradiction = r"(?!(?:1[3-9]|2\d)[\d:.]* ?am|00?(?:[:.]\d\d)* ?pm)"
    suffix = r"(?: ?o'?clock|h)?(?: ?(?P<half>[ap])m)?(?![:./-]\d| ?[ap]m)"
    match = reader.take(at + contradiction + hour + minute + suffix)
    if match is None:
        return None
    hours = int(_NUMBER_WORDS.get(match["hour"], match["hour"]))
    if match["half"]:
        hours = hours % 12 + (12 if match["half"] == "p" else 0)
    return Time(
        hours * HOUR + int(match["minute"] or 0) * MINUTE + int(match["second"] or 0),
        settled=bool(match["half"]) or hours > 12 or match["hour"].startswith("0"),
        said_pm=match["half"] == "p",
    )


def read_times(reader: Reader) -> list[Time]:
    times: list[Time] = []
    # A leading number is more likely a count: "2 mondays".
    time = read_time(reader, bare=reader.position > 0)
    while time:
        times.append(time)
        time = read_time(reader, AND)
        # After an hour alone and a space, a number may be its minutes: "8 10am".
        if time is None and not re.search(r"(?<![:.h\d])\d+ $", reader.text[: reader.position]):
            time = read_time(reader, bare=reader.after_comma)
    if len(times) > _MOST_TIMES:
        raise refusal(f'List at most {_MOST_TIMES} times, or try "every 15 minutes".')
    return times


def read_part_of_day(reader: Reader) -> str | None:
    match = reader.take(r"(?:in the |at )?(morning|afternoon|evening|night)(?:s|(?<=night)ly)?")
    return match[1] if match else None


def settle(time: Time | None, part_of_day: str | None) -> int:
    """Seconds after the day's start. The small hours of its night are more than a day."""
    if time is None:
        return _USUAL_HOURS[part_of_day] * HOUR
    seconds, half = time.seconds, 12 * HOUR
    if part_of_day in ("afternoon", "evening") and not time.settled:
        seconds = seconds % half + half
    if part_of_day == "night" and not time.settled:
        seconds = seconds % half + (half if seconds % half >= 6 * HOUR else 0)
    if part_of_day in ("evening", "night") and seconds < 6 * HOUR:
        return seconds + DAY
    if part_of_day and (part_of_day == "morning") != (seconds < half):
        raise refusal(
            f'{clock_time(seconds)} is not in the "{part_of_day}". '
            'Leave that word out and add am or pm, as in "daily at 7am and 7pm".'
        )
    return seconds


def weekday_number(name: str) -> int:
    return next(number for number, day in enumerate(DAY_NAMES, 1) if day[:3] == name[:3])


def read_weekdays(reader: Reader) -> set[int]:
    days: set[int] = set()
    name = rf"({WEEKDAY})(?:'?s|\.)?"
    while True:
        joiner = f"{AND}?" if days else ""
        lead = rf"{joiner}(?:on )?(?:{EVERY} |the |from )?"
        if reader.take(rf"{lead}(?:week|work|working|business)[ -]?days?"):
            days.update(WEEKDAYS)
        elif reader.take(rf"{lead}week[ -]?end(?:s| days?)?"):
            days.update(WEEKEND)
        elif match := reader.take(rf"{lead}{name}(?:(?: ?- ?| (?:to|through|thru|until) ){name})?"):
            first, last = weekday_number(match[1]), weekday_number(match[2] or match[1])
            days.update((first + i - 1) % 7 + 1 for i in range((last - first) % 7 + 1))
        else:
            return days


def read_month_days(reader: Reader, *, bare: bool) -> set[int]:
    """A number alone counts as a day after "the", in a list of days, or if `bare`."""
    days: set[int] = set()
    lead = rf"(?:on )?(?:{EVERY} )?"
    while True:
        marked = "" if bare else rf"(?:(?<=the |and )|(?=\d+{ORDINAL}))"
        number = rf"{marked}({DAY_NUMBER})(?:{ORDINAL}|{NOT_A_TIME})"
        match = reader.take(
            rf"{lead}(?:the )?(?:(first|last|end)|day ({DAY_NUMBER})|{number})(?: day)?"
        )
        if match is None:
            return days
        days.add(int(match[2] or match[3] or (1 if match[1] == "first" else LAST_DAY)))
        lead, bare = rf"{AND}?(?:on )?", reader.after_comma


@cache
def _whole_words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?:{pattern})(?!(?<=[a-z])[a-z]|(?<=\d)\d)[ ,]*", re.ASCII)
