"""Schedules, moments and lengths of time in words."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rota_engine.model.schedule import Cron, Hourly, Interval, Monthly, Once, Schedule, Weekly
from rota_engine.rules.phrases import parse_schedule
from rota_engine.rules.schedule import upcoming
from rota_engine.rules.wording import describe, duration, relative

NOW = 1_798_761_600  # 2027-01-01T00:00:00Z


def some(values: range, most: int) -> st.SearchStrategy[tuple[int, ...]]:
    chosen = st.sets(st.sampled_from(values), min_size=1, max_size=most)
    return chosen.map(lambda items: tuple(sorted(items)))


times = some(range(0, 86_400, 300), 5)
rules = st.one_of(
    st.builds(Once, st.integers(NOW + 1, NOW + 10**9)),
    st.builds(Hourly, some(range(0, 60, 5), 12), st.sampled_from([1, 2, 3, 4, 6, 8, 12])),
    st.builds(Weekly, some(range(1, 8), 7), times),
    st.builds(Monthly, some(range(1, 32), 6), times),
    st.builds(Cron, st.sampled_from(["0 9 15 * mon", "*/20 9-17 * * 1-5", "0 0 29 2 *"])),
)


@settings(max_examples=300, deadline=None)
@given(rules, st.sampled_from(["UTC", "America/New_York", "Asia/Kathmandu"]))
def test_description_reads_back_as_the_same_slots(rule, zone):
    schedule = Schedule(zone, rule)
    read_back = parse_schedule(describe(schedule), zone, NOW)
    assert upcoming(read_back, NOW, 15) == upcoming(schedule, NOW, 15)


@given(st.integers(5, 10_000))
def test_description_of_an_interval_reads_back_with_the_same_length(minutes):
    words = describe(Schedule("UTC", Interval(minutes * 60, 0)))
    assert parse_schedule(words, "UTC", NOW).rule.seconds == minutes * 60


def test_one_off_in_a_repeated_hour_says_which_of_the_two():
    second = Schedule("America/New_York", Once(1_825_569_000))
    assert describe(second) == "Once on 2027-11-07 at 01:30 -05:00"
    assert parse_schedule(describe(second), second.zone, NOW) == second


def test_one_off_in_an_unknown_zone_is_described_in_utc():
    assert describe(Schedule("Mars/Olympus", Once(NOW))) == "Once on 2027-01-01 at 00:00 UTC"


@pytest.mark.parametrize(
    ("ahead", "words"),
    [
        (0, "just now"),
        (-59, "just now"),
        (30, "in under a minute"),
        (299, "in 5 min"),
        (3590, "in 1 h"),
        (-10_800, "3 h ago"),
        (-86_000, "1 day ago"),
        (172_800, "in 2 days"),
    ],
)
def test_moment_is_given_in_its_nearest_unit(ahead, words):
    assert relative(NOW + ahead, NOW) == words


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(-3, "0 s"), (18.2, "18 s"), (59.7, "1 min"), (125, "2 min 5 s"), (3725, "1 h 2 min")],
)
def test_duration_has_at_most_two_units(seconds, words):
    assert duration(seconds) == words
