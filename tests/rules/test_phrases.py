"""What can be typed as a schedule, and what is said about the rest."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rota_engine.model.errors import BadInput
from rota_engine.model.schedule import Once, Schedule
from rota_engine.rules.phrases import parse_schedule, rezone
from rota_engine.rules.schedule import next_slot
from rota_engine.rules.wording import describe

PARIS = "Europe/Paris"
NOW = 1_798_808_700  # Friday 2027-01-01, 14:05 in Paris

UNDERSTOOD = {
    "Manual": ["manually", "never", "on demand"],
    "Once on 2027-01-01 at 15:35": ["in 90 minutes", "in 1h30m", "in an hour and a half"],
    "Once on 2027-01-01 at 20:00": ["once at 20:00", "today 8pm", "tonight at 8"],
    "Once on 2027-01-02 at 00:00": ["tonight at midnight"],
    "Once on 2027-01-02 at 09:00": ["tomorrow at 9", "9am tomorrow", "tomorrow morning"],
    "Once on 2027-01-08 at 17:00": ["next friday 5pm", "in 1 week at 17:00"],
    "Once on 2027-03-03 at 09:00": [
        "on March 3 at 9am",
        "Wed, 3rd of March, 2027, 9:00",
        "2027-03-03 09:00",
        "2027-03-03T09:00",
        "2027-03-03T08:00:00Z",
        "2027-03-03T03:00:00-05:00",
    ],
    "Once on 2027-03-28 at 03:00": ["2027-03-28 02:30"],
    "Once on 2027-12-25 at 09:00": ["25/12/2027 9am", "12/25/2027 9am"],
    "Once on 2028-02-29 at 09:00": ["on february 29", "29th of Feb at 9"],
    "Every 5 minutes": ["every five minutes", "every 5m", "*/5 * * * *"],
    "Every 30 minutes": ["every half hour", "0,30 * * * *"],
    "Every 90 minutes": ["every 1.5 hours", "each 1 hour and 30 mins"],
    "Every 2 hours": ["every 120 minutes", "every other hour"],
    "Every 2 hours at :15": ["15 */2 * * *"],
    "Hourly at :00": ["hourly", "every hour on the hour", "@hourly"],
    "Hourly at :15": ["every hour at 15 past", "hourly at quarter past", "15 * * * *"],
    "Hourly at :00 and :45": ["*/45 * * * *"],
    "Daily at 00:00": ["every day at midnight", "daily 12 a.m.", "@DAILY"],
    "Daily at 09:00": ["daily", "at 9 every day", "every morning", "once a day at 9 o'clock"],
    "Daily at 12:00": ["everyday at noon", "daily at 12pm"],
    "Daily at 18:00": ["every evening at 6", "daily at 6 in the evening"],
    "Daily at 09:00 and 17:30": ["daily at 9am and 5:30pm", "daily 17:30, 9", "daily 9 & 5.30 PM"],
    "Weekdays at 08:30": [
        "  WEEKDAYS\N{NO-BREAK SPACE}at   8:30. ",
        "“weekdays at 8.30 a.m.”",
        "Mon–Fri ８：３０",
        "monday through friday, 8:30\N{NARROW NO-BREAK SPACE}AM",
        "\N{ZERO WIDTH SPACE}every weekday morning at 8h30",
        "'30 8 * * MON-FRI'",
        "cron: 30 8 * * 1–5",
    ],
    "Weekends at 10:00": ["every weekend at 10", "sat/sun 10am", "0 10 * * sat-sun"],
    "Mondays at 09:00": ["mondays", "weekly", "every week on Monday at 9"],
    "Mondays, Saturdays and Sundays at 09:00": ["sat-mon at 9", "mon, sat, and sun at 9"],
    "Monthly on the 1st and 15th at 09:00": ["1st and 15th of every month", "0 9 1,15 * *"],
    "Monthly on the 22nd at 07:00": ["monthly at 7 on the 22nd", "every month on day 22 at 7am"],
    "Monthly on the last day at 18:00": ["last day of the month at 6pm", "0 18 L * *"],
    "Cron: 0 0 1 1 *": ["@yearly"],
    "Cron: 0 9 31 * *": ["0 9 31 * *"],
}


def refusal(text: str, now: float = NOW) -> str:
    with pytest.raises(BadInput) as refused:
        parse_schedule(text, PARIS, now)
    assert refused.value.field == "schedule"
    return str(refused.value)


@pytest.mark.parametrize(
    ("text", "meaning"),
    [(text, meaning) for meaning, texts in UNDERSTOOD.items() for text in [meaning, *texts]],
)
def test_phrase_is_understood(text, meaning):
    assert describe(parse_schedule(text, PARIS, NOW)) == meaning


@pytest.mark.parametrize(
    ("text", "part"),
    [
        ("weekdays at 9 except holidays", "except holidays"),
        ("every 15 minutes on weekdays", "on weekdays"),
        ("mon 9am and thu 5pm", "and thu 5pm"),
        ("every other monday", "other monday"),
        ("every 2 weeks", "2 weeks"),
        ("first monday of the month", "monday of the month"),
        ("daily at 25:00", "at 25:00"),
        ("daily at 13am", "at 13am"),
        ("daily at 9 15", "15"),
        ("daily at 8 10am", "10am"),
        ("daily at 9 utc", "utc"),
        ("tomorrow 9:00-10:00", "9:00-10:00"),
        ("monthly on the 32nd", "on the 32nd"),
        ("whenever", "whenever"),
        ("0 22-2 * * *", "22-2"),
        ("0 9 * * 1#2", "1#2"),
        ("R 9 * * *", "r"),
        ("@reboot", "@reboot"),
    ],
)
def test_refusal_quotes_the_part_not_understood_and_gives_an_example(text, part):
    message = refusal(text)
    assert f'"{part}"' in message
    assert "xample" in message


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("", "empty"),
        ("every", "not a whole schedule"),
        ("at 9", '"daily at 09:00" or "once at 09:00"'),
        ("every 2nd day", "every 48 hours"),
        ("daily at 2 and 5pm", "am or pm"),
        ("every morning at 5pm", "am or pm"),
        ("monday night at 1", "next day"),
        ("01/02/2027", "year-month-day"),
        ("1.2.27 at 9", "year-month-day"),
        ("feb 30 at 9", "not in the calendar"),
        ("monday march 3", "is a Wednesday"),
        ("in 999999999 weeks", "too far"),
        ("0 9 * *", "five fields"),
        ("every 12 hours at 8", '"at :08" for the minute'),
        pytest.param("daily " * 1_000_000, "at most 1000 characters", id="overlong"),
    ],
)
def test_refusal_names_the_fix(text, advice):
    assert advice in refusal(text)


@pytest.mark.parametrize("text", ["once at 14:00", "today 14:00", "2027-01-01 14:00"])
def test_time_that_just_passed_is_refused_and_tomorrow_suggested(text):
    assert '"tomorrow at 14:00"' in refusal(text)


def test_date_that_has_passed_is_not_moved_to_next_year():
    assert "2027-03-03 at 09:00 is in the past" in refusal("March 3 at 9am", now=1_811_808_000)


def test_tonight_typed_after_midnight_is_the_night_under_way():
    schedule = parse_schedule("tonight at 2", "UTC", 1_798_765_200)
    assert describe(schedule) == "Once on 2027-01-01 at 02:00"


@pytest.mark.parametrize(
    "text",
    [
        "every minute",
        "every 4 minutes",
        "every 30 seconds",
        "0,2 9 * * *",
        "*/7 * * * *",
        "hourly at :01 and :58",
        "daily at 23:58 and 00:01",
        "0,58 0,23 1,31 * *",
    ],
)
def test_runs_under_five_minutes_apart_are_refused(text):
    assert "at least 5 minutes apart" in refusal(text)


def test_times_around_midnight_are_allowed_when_their_days_never_touch():
    assert parse_schedule("mondays at 00:01 and 23:58", PARIS, NOW).kind == "calendar"


def test_schedule_that_only_ever_falls_in_a_gap_is_refused():
    assert "never run" in refusal("*/30 2 25-31 3 */7")


WORDS = (
    "every once in at on the of and to last day month hour hourly daily monthly mon fri weekdays "
    "march tomorrow tonight night noon half a 0 1 5 12 31st 45 9999 9:30 :15 1.5 am pm min weeks "
    "2027-03-01 0001-01-01 00:00+23:59 1/2 * */7 , - @ cron"
)


@settings(max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=6).map(" ".join) | st.text(max_size=20))
def test_any_text_gives_a_storable_schedule_or_a_printable_refusal(text):
    try:
        schedule = parse_schedule(text, PARIS, NOW)
    except BadInput as refused:
        assert str(refused).isprintable()
    else:
        assert Schedule.from_json(schedule.to_json()) == schedule


@pytest.mark.parametrize("text", ["manual", "tomorrow at 9", "weekdays at 8:30", "every 6 hours"])
def test_rezoning_keeps_the_wall_clock(text):
    moved = rezone(parse_schedule(text, PARIS, NOW), "asia/kolkata", NOW)
    assert moved == parse_schedule(text, "Asia/Kolkata", NOW)


def test_rezoning_refuses_a_one_off_that_lands_in_the_past():
    with pytest.raises(BadInput, match="in the past in Asia/Tokyo"):
        rezone(parse_schedule("today at 16:00", PARIS, NOW), "Asia/Tokyo", NOW)


def test_rezoning_to_the_same_zone_leaves_a_finished_one_off_alone():
    finished = Schedule(PARIS, Once(NOW - 60))
    assert rezone(finished, "europe/paris", NOW) == finished


def test_delay_is_real_time_from_now():
    assert next_slot(parse_schedule("in 2 hours", PARIS, NOW + 17), NOW) == 1_798_815_917
