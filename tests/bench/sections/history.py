"""Years of history."""

import time
from contextlib import closing

from rota_engine.host.home import Home
from rota_engine.model import facts as kinds
from rota_engine.views import routines
from tests.bench.past import YEAR, Runner
from tests.bench.report import Row
from tests.bench.systems import rota
from tests.support.relay import Relay

_MOST_ROUNDS = 3


def run(bench):
    rows = {
        "made": Row("Runs made", ""),
        "kept": Row("Runs kept", ""),
        "relay": Row("Relay's disk", "MB"),
        "relay each": Row("… for each run kept", "KB"),
        "catch-up": Row("New device's catch-up", "s"),
        "catch-up each": Row("… for each run kept", "ms"),
        "new": Row("New device's store", "MB"),
        "runner": Row("Runner's store, with transcripts", "MB"),
        "list": Row("Reading the list of routines", "ms"),
    }
    for count, ages in ((bench.scaled(100), (1, 5)), (bench.scaled(1000), (1,))):
        folder = bench.folder / f"{count}-routines-{ages[-1]}-years"
        with Relay(folder / "relay") as relay, rota.client() as client:
            runner = Runner(folder / "runner", relay, count, ages[-1])
            with closing(runner.store):
                for before, age in zip((0, *ages), ages, strict=False):
                    runner.live((age - before) * YEAR)
                    column = f"{count:,} routines, {age} year{'s' * (age > 1)}"
                    for name, sample in _measure(bench, folder, age, relay, runner, client):
                        rows[name].add(sample, column)
    return rows.values()


def _outcomes(space):
    query = "SELECT id FROM facts WHERE space = ? AND kind = ? ORDER BY id"
    return space.store.rows(query, space.id, kinds.OUTCOME)


def _size(store):
    """Of the database alone: its write-ahead log comes and goes."""
    query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    return store.row(query)[0]


def _measure(bench, folder, age, relay, runner, client):
    kept = _outcomes(runner.space)
    relay.stop()
    disk = sum(file.stat().st_size for file in relay.folder.iterdir())
    relay.start()
    yield from (("made", runner.runs), ("kept", len(kept)), ("runner", _size(runner.store)))
    yield from (("relay", disk), ("relay each", disk / len(kept)))
    for round in range(min(bench.rounds, _MOST_ROUNDS)):
        path = folder / f"device-{age}-{round}"
        client.ask("enter", url=relay.url, folder=str(path), access=runner.access)
        took = client.ask("connect", url=relay.url, texts=runner.author.texts)["read"]
        client.ask("disconnect")
        yield from (("catch-up", took), ("catch-up each", took / len(kept)))
        with closing(Home(path)) as home:
            assert _outcomes(home.space) == kept
            yield "new", _size(home.store)
            began = time.monotonic()
            routines.listing(home.space)
            yield "list", time.monotonic() - began
