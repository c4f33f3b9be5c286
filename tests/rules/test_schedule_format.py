"""The stored form of a schedule, and the names of zones."""

import pytest

from rota_engine.model.errors import BadInput
from rota_engine.model.schedule import Schedule
from rota_engine.rules.phrases import parse_schedule
from rota_engine.rules.zones import find_zone


@pytest.mark.parametrize(
    ("text", "kind", "stored"),
    [
        ("manual", "manual", '{"kind":"manual",'),
        ("in 1 hour", "once", '{"at":1798765200,"kind":"once",'),
        ("every 15 minutes", "interval", '{"anchor":0,"kind":"interval","seconds":900,'),
        ("hourly at :15", "calendar", '{"kind":"hourly","minutes":[15],"step":1,'),
        ("sun and sat 8:30", "calendar", '{"kind":"weekly","times":[30600],"weekdays":[6,7],'),
        ("0 1 L * *", "calendar", '{"days":[31],"kind":"monthly","times":[3600],'),
        ("0 9 1 JAN *", "calendar", '{"expression":"0 9 1 jan *","kind":"cron",'),
    ],
)
def test_stored_form_is_fixed_and_reads_back(text, kind, stored):
    schedule = parse_schedule(text, "utc", 1_798_761_600)
    assert schedule.kind == kind
    assert schedule.to_json() == stored + '"zone":"UTC"}'
    assert {Schedule.from_json(schedule.to_json())} == {schedule}


@pytest.mark.parametrize(
    "stored",
    [
        None,
        7,
        "",
        "null",
        "[]",
        pytest.param("[" * 100_000, id="deeply nested"),
        '{"kind":"manual"}',
        '{"kind":[],"zone":"UTC"}',
        '{"kind":"once","zone":"UTC"}',
        '{"kind":"once","zone":"UTC","at":true}',
        '{"kind":"once","zone":"UTC","at":1.5}',
        '{"kind":"once","zone":"UTC","at":99999999999999999}',
        '{"kind":"interval","zone":"UTC","seconds":0,"anchor":0}',
        '{"kind":"cron","zone":"UTC","expression":5}',
        '{"kind":"weekly","zone":"UTC","weekdays":[],"times":[0]}',
        '{"kind":"weekly","zone":"UTC","weekdays":[8],"times":[0]}',
        '{"kind":"weekly","zone":"UTC","weekdays":[1],"times":[600,0]}',
    ],
)
def test_damaged_schedule_is_refused(stored):
    with pytest.raises(BadInput, match="cannot be read"):
        Schedule.from_json(stored)


@pytest.mark.parametrize(
    "stored", ['{"kind":"sunrise","zone":"UTC"}', '{"kind":"manual","zone":"UTC","jitter":5}']
)
def test_schedule_from_a_newer_version_is_refused_not_guessed(stored):
    with pytest.raises(BadInput, match="newer version"):
        Schedule.from_json(stored)


@pytest.mark.parametrize(
    ("typed", "name"),
    [("utc", "UTC"), (" EUROPE/paris ", "Europe/Paris"), ("america/new york", "America/New_York")],
)
def test_zone_is_found_in_any_case(typed, name):
    assert find_zone(typed) == name


@pytest.mark.parametrize("typed", ["Europe/Pariss", "paris", "Eruope/Paris"])
def test_near_miss_suggests_a_zone(typed):
    with pytest.raises(BadInput, match="Did you mean Europe/Paris"):
        find_zone(typed)


@pytest.mark.parametrize("typed", ["", "../x", "Europe", "localtime", "GMT+2", "a\0b", "x" * 300])
def test_what_is_no_zone_is_refused_with_an_example(typed):
    with pytest.raises(BadInput, match="such as Europe/Paris") as refused:
        find_zone(typed)
    assert refused.value.field == "zone"
