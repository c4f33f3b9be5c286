"""The engine's views that only the app reads."""

from datetime import datetime

from rota_engine.model.facts import Run
from rota_engine.ops import routines
from rota_engine.views import inbox
from rota_engine.views import routines as views
from rota_engine.views.catalog import Catalog
from rota_engine.views.runs import RunView
from rota_engine.views.statistics import summarise
from rota_engine.views.week import week


def add(space, name, *, install=True, **values):
    return routines.create(space, {"name": name, "instructions": "Go.", **values}, install=install)


def test_the_catalog_follows_each_change_and_reads_only_what_changed(home):
    space, catalog = home.space, Catalog()
    steady, renamed, deleted, purged = (add(space, name) for name in "BCDE")
    catalog.refresh(space)
    before, version = catalog.get(steady), catalog.version
    catalog.refresh(space)
    assert catalog.version == version

    routines.edit(space, renamed, {"name": "a"})
    routines.delete(space, deleted)
    routines.purge(space, purged)
    add(space, "F", install=False)
    catalog.refresh(space)
    assert catalog.matching() == views.listing(space)
    assert catalog.get(steady) is before
    assert catalog.waiting == len(inbox.items(space)) == 1


def test_the_catalog_finds_by_words_in_any_order_and_by_state(home):
    space, catalog = home.space, Catalog()
    news = add(space, "Straße news", description="Roadworks in town")
    paused = add(space, "Other news")
    routines.pause(space, paused)
    catalog.refresh(space)
    assert [view.id for view in catalog.matching("TOWN strasse")] == [news]
    assert [view.id for view in catalog.matching("news", "paused")] == [paused]
    assert catalog.matching(only="unread") == []


def test_a_week_is_on_the_viewers_calendar_and_leaves_out_what_will_not_run(home):
    space = home.space
    add(space, "Tokyo", schedule="mondays at 6:00", zone="Asia/Tokyo")
    add(space, "Hourly", schedule="hourly at :00", zone="UTC")
    add(space, "Nowhere", schedule="daily", install=False)
    routines.pause(space, add(space, "Paused", schedule="daily"))
    # A Saturday. Clocks in Berlin go forward the next night.
    now = datetime.fromisoformat("2030-03-30T21:30+01:00").timestamp()
    saturday, sunday, monday, *_ = week(views.listing(space), "Europe/Berlin", now)
    shown = [
        [(each.name, each.slots) for each in day.bookings] for day in (saturday, sunday, monday)
    ]
    assert shown == [[("Hourly", 2)], [("Hourly", 23), ("Tokyo", 1)], [("Hourly", 24)]]


def test_statistics_count_every_outcome_and_measure_only_runs_that_began():
    def run(status, **more):
        return RunView("", "", "", 0, Run("manual", "laptop", status, 100, **more))

    numbers = summarise(
        [
            run("running"),
            run("skipped", began=False, ended=100),
            run("completed", ended=130, input_tokens=5, output_tokens=2, cost=0.25),
            run("completed", ended=110, input_tokens=3),
        ]
    )
    assert numbers.outcomes == [("completed", 2), ("skipped", 1)]
    assert [point.seconds for point in numbers.points] == [10, 30]
    assert (numbers.typical_seconds, numbers.tokens, numbers.cost) == (20, 10, 0.25)
    assert summarise([]).cost is None
