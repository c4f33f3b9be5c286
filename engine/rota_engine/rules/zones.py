"""Time zones: their names, and when their clocks change."""

from bisect import bisect_left
from dataclasses import dataclass
from datetime import datetime
from difflib import get_close_matches
from functools import cache, lru_cache
from importlib import resources
from typing import Final
from zoneinfo import ZoneInfo

from rota_engine.model.errors import BadInput
from rota_engine.model.schedule import DAY

_LONGEST_NAME: Final = 64
_BLOCK: Final = 128 * DAY


@dataclass(frozen=True, slots=True)
class Period:
    """The instants from `start` up to `end`, in which a zone keeps one UTC offset.

    The clocks moved by `jump` seconds at `start`: forward if positive, not at all if zero.
    """

    start: int
    end: int
    offset: int
    jump: int


def find_zone(name: str) -> str:
    """The IANA spelling of a zone's name, given in any case."""
    shown = name.strip()[:_LONGEST_NAME]
    key = "_".join(shown.lower().split())
    if found := _names().get(key):
        return found
    close = _closest(key)
    advice = f"Did you mean {close}?" if close else "Use a name such as Europe/Paris or UTC."
    raise BadInput(f"{shown!r} is not a time zone. {advice}", field="zone")


def wall_clock(instant: float, zone: str) -> datetime:
    return datetime.fromtimestamp(instant, _load(zone))


def instant_of(wall: datetime, zone: str) -> int:
    """When the zone's clocks first show this time, or the end of the gap that skips it."""
    instant = int(wall.replace(tzinfo=_load(zone), fold=0).timestamp())
    if wall_clock(instant, zone).replace(tzinfo=None) == wall.replace(tzinfo=None):
        return instant
    return period_at(instant, zone).start


def offset_at(instant: float, zone: str) -> int:
    offset = wall_clock(instant, zone).utcoffset()
    assert offset is not None
    return int(offset.total_seconds())


def period_at(instant: int, zone: str) -> Period:
    for period in _periods(instant // _BLOCK, zone):
        if instant < period.end:
            break
    return period


@lru_cache(maxsize=8192)
def _periods(block: int, zone: str) -> tuple[Period, ...]:
    """`zoneinfo` does not list its transitions, so probe each day and bisect where one differs."""
    # Begin early: an hour that repeats may have started just before the block.
    start, end = max(0, block * _BLOCK - 2 * DAY), (block + 1) * _BLOCK
    offset, jump = offset_at(start, zone), 0
    periods = []
    for day in range(start, end, DAY):
        later = offset_at(day + DAY, zone)
        if later != offset:
            change = _change_within(day, zone)
            periods.append(Period(start, change, offset, jump))
            start, offset, jump = change, later, later - offset
    return (*periods, Period(start, end, offset, jump))


def _change_within(day: int, zone: str) -> int:
    before = offset_at(day, zone)
    return day + bisect_left(
        range(day, day + DAY), True, key=lambda t: offset_at(t, zone) != before
    )


@lru_cache(maxsize=1024)
def _load(zone: str) -> ZoneInfo:
    return ZoneInfo(find_zone(zone))


@cache
def _names() -> dict[str, str]:
    # The system's own list has names such as "localtime", which mean another zone on each device.
    listed = resources.files("tzdata").joinpath("zones").read_text(encoding="utf-8").split()
    return {name.lower(): name for name in listed if name != "Factory"}


def _closest(key: str) -> str | None:
    # Never offer Etc/GMT+2 for "GMT+2": its sign is the other way round.
    places = {k: name for k, name in _names().items() if "/" in k and not k.startswith("etc/")}
    cities = {k.rpartition("/")[2]: name for k, name in places.items()}
    for typed, known in ((key.rpartition("/")[2], cities), (key, places)):
        if close := get_close_matches(typed, known, n=1, cutoff=0.8):
            return known[close[0]]
    return None
