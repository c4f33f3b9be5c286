"""Slots: the reference cases, clock changes, and what is due after a sleep."""

import json
import time
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from rota_engine.model.errors import BadInput
from rota_engine.model.schedule import DAY, HOUR, Cron, Hourly, Interval, Once, Schedule, Weekly
from rota_engine.rules.phrases import parse_schedule
from rota_engine.rules.schedule import Due, due_slots, next_slot, upcoming

CASES = json.loads(Path(__file__).with_name("schedule_cases.json").read_text())
NEW_YEAR = 1_798_761_600  # 2027-01-01T00:00:00Z
CLOCK_CHANGES = [
    ("America/New_York", "2027-03-14T07:00Z"),
    ("America/New_York", "2027-11-07T06:00Z"),
    ("Europe/Berlin", "2027-03-28T01:00Z"),
    ("Europe/Berlin", "2027-10-31T01:00Z"),
    ("Australia/Sydney", "2027-04-03T16:00Z"),
    ("Australia/Sydney", "2027-10-02T16:00Z"),
    ("America/Havana", "2027-03-14T05:00Z"),
    ("America/Havana", "2027-11-07T05:00Z"),
    ("America/Santiago", "2027-04-04T03:00Z"),
    ("America/Nuuk", "2027-03-28T01:00Z"),
    ("Asia/Kathmandu", "2027-06-01T00:00Z"),
]


def at(iso: str) -> int:
    return int(datetime.fromisoformat(iso).timestamp())


def runs(text: str, zone: str, after: str, count: int) -> list[str]:
    slots = upcoming(parse_schedule(text, zone, at(after)), at(after), count)
    return [datetime.fromtimestamp(slot, ZoneInfo(zone)).isoformat() for slot in slots]


def one_of(values: str) -> st.SearchStrategy[str]:
    return st.sampled_from(values.split())


expressions = st.tuples(
    one_of("0 30 59 0,30 */15 */20 */45 10-50/20 5-5 7/30"),
    one_of("* * 0 1 2 3 23 0-3 1,2 0,23 */2 */5 9-9 1-23/11"),
    one_of("* * * * */2 1 14,28 1-7 L 15,L 1-31 31"),
    one_of("* * * * mar-nov */3 3,4,10,11"),
    one_of("* * * 0 7 sat,sun 1-5 */2 5-7 0-7"),
).map(" ".join)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["schedule"])
def test_reference_case(case):
    if case["next"] == "refused":
        with pytest.raises(BadInput):
            parse_schedule(case["schedule"], case["tz"], at(case["after"]))
    else:
        assert runs(case["schedule"], case["tz"], case["after"], 3) == case["next"]


@settings(max_examples=400, deadline=None)
@given(expressions, st.sampled_from(CLOCK_CHANGES), st.integers(-30 * HOUR, 2 * HOUR))
def test_cron_has_the_slots_that_cronsim_gives(expression, change, lead):
    zone, after = change[0], at(change[1]) + lead
    # Following real time, cronsim starts each day at midnight even where the clock skips it.
    real_time = any(field.startswith("*") for field in expression.split()[:2])
    assume(not (real_time and zone in ("America/Havana", "America/Santiago")))
    expected = [after]
    for moment in CronSim(expression, datetime.fromtimestamp(after, ZoneInfo(zone))):
        # Inside a repeated hour cronsim can answer with a time that has passed.
        if moment.timestamp() > expected[-1]:
            expected.append(int(moment.timestamp()))
        if len(expected) > 8:
            break
    assert upcoming(parse_schedule(expression, zone, after), after, 8) == expected[1:]


@settings(max_examples=200, deadline=None)
@given(
    expressions | st.sampled_from(["every 45 minutes", "in 3 hours", "manual", "daily at 2:30"]),
    st.sampled_from(CLOCK_CHANGES),
    st.integers(-120, 8).map(lambda quarters: quarters * 900),
    st.integers(-1, 200).map(lambda quarters: quarters * 900),
)
def test_due_slots_are_those_found_one_by_one(text, change, lead, span):
    after = at(change[1]) + lead
    schedule = parse_schedule(text, change[0], after)
    slots = [after]
    while (slot := next_slot(schedule, slots[-1])) is not None and slot <= after + span:
        slots.append(slot)
    del slots[0]
    previous = slots[-2] if len(slots) > 1 else None
    expected = Due(len(slots), slots[0], previous, slots[-1]) if slots else None
    assert due_slots(schedule, after, after + span) == expected


def test_times_inside_a_gap_share_one_slot_at_its_end():
    assert runs("daily at 2:00, 2:30, 3:00, 3:30", "America/New_York", "2027-03-14T05:00Z", 3) == [
        "2027-03-14T03:00:00-04:00",
        "2027-03-14T03:30:00-04:00",
        "2027-03-15T02:00:00-04:00",
    ]


def test_real_time_schedule_does_not_run_at_a_midnight_that_is_skipped():
    assert runs("0 */2 14 * *", "America/Havana", "2027-03-13T12:00Z", 1) == [
        "2027-03-14T02:00:00-04:00"
    ]


def test_half_hour_clock_change_follows_the_same_rules():
    assert runs("daily at 2:15", "Australia/Lord_Howe", "2027-10-02T00:00Z", 1) == [
        "2027-10-03T02:30:00+11:00"
    ]
    assert runs("daily at 1:45", "Australia/Lord_Howe", "2027-04-03T00:00Z", 2) == [
        "2027-04-04T01:45:00+11:00",
        "2027-04-05T01:45:00+10:30",
    ]


def test_slot_on_a_day_that_the_zone_skipped_runs_when_the_next_day_begins():
    assert runs("fridays at 9", "Pacific/Apia", "2011-12-28T00:00Z", 2) == [
        "2011-12-31T00:00:00+14:00",
        "2012-01-06T09:00:00+14:00",
    ]


@pytest.mark.parametrize(("text", "gap"), [("every 45 minutes", 2700), ("every 6 hours", 21600)])
def test_interval_stays_exact_across_midnight_and_a_clock_change(text, gap):
    now = at("2027-03-27T10:07:30Z")
    slots = upcoming(parse_schedule(text, "Europe/Berlin", now), now, 50)
    assert {later - earlier for earlier, later in pairwise(slots)} == {gap}


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("every 20 minutes", "10:20"),
        ("every hour", "11:00"),
        ("every 6 hours", "12:00"),
        ("every 45 minutes", "10:52"),
        ("every 90 minutes", "11:37"),
        ("every 5 hours", "15:07"),
    ],
)
def test_interval_starts_from_now_unless_it_fits_the_clock(text, first):
    assert runs(text, "Asia/Kolkata", "2027-01-01T10:07:30+05:30", 1) == [
        f"2027-01-01T{first}:00+05:30"
    ]


def test_the_30th_runs_on_the_last_day_of_february_but_cron_skips_it():
    assert runs("monthly on the 30th at 9", "UTC", "2028-02-01T00:00Z", 2) == [
        "2028-02-29T09:00:00+00:00",
        "2028-03-30T09:00:00+00:00",
    ]
    assert runs("0 9 30 * *", "UTC", "2028-02-01T00:00Z", 1) == ["2028-03-30T09:00:00+00:00"]


def test_next_slot_is_strictly_later():
    schedule = Schedule("UTC", Once(1_800_000_000))
    assert next_slot(schedule, 1_799_999_999.9) == 1_800_000_000
    assert next_slot(schedule, 1_800_000_000) is None
    assert upcoming(schedule, 0, 5) == [1_800_000_000]


def test_manual_schedule_has_no_slots():
    assert next_slot(Schedule("UTC"), NEW_YEAR) is None


@pytest.mark.parametrize("text", ["every 5 minutes", "*/5 * * * *"])
def test_ten_years_of_five_minute_slots_are_counted_at_once(text):
    schedule = parse_schedule(text, "Europe/London", NEW_YEAR)
    started = time.process_time()
    due = due_slots(schedule, NEW_YEAR, 2_114_380_800)
    assert time.process_time() - started < 0.5
    assert due == Due(1_052_064, 1_798_761_900, 2_114_380_500, 2_114_380_800)


@pytest.mark.parametrize("after", [1e18, float("inf")])
def test_clock_beyond_the_calendar_finds_no_slot(after):
    assert next_slot(Schedule("Asia/Tokyo", Hourly((0,))), after) is None


@pytest.mark.parametrize(
    "schedule",
    [
        Schedule("UTC", Cron("not cron")),
        Schedule("UTC", Cron("")),
        Schedule("UTC", Cron("0 0 30 2 *")),
        Schedule("UTC", Cron("* * * * *")),
        Schedule("UTC", Cron("0," * 100_000 + "0 * * * *")),
        Schedule("UTC", Interval(60, 0)),
        Schedule("UTC", Weekly((1, 2), (0, DAY - 60))),
        Schedule("Mars/Olympus", Hourly((0,))),
        Schedule("../x", Interval(300, 0)),
    ],
)
def test_synced_schedule_that_cannot_be_evaluated_is_bad_input(schedule):
    received = Schedule.from_json(schedule.to_json())
    with pytest.raises(BadInput):
        next_slot(received, NEW_YEAR)
    with pytest.raises(BadInput):
        due_slots(received, NEW_YEAR, NEW_YEAR + DAY)
