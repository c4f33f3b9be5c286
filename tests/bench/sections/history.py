"""Years of history."""

import shutil
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from rota_engine.host.home import Home
from rota_engine.model import facts as kinds
from rota_engine.views import routines
from tests.bench.past import YEAR, Runner
from tests.bench.report import Row
from tests.bench.systems import rota
from tests.support.relay import Relay

_MOST_ROUNDS = 3


class _Moment(NamedTuple):
    """A copy of the relay's folder, and what the runner held then."""

    name: str
    relay: Path
    access: dict
    texts: list[str]
    made: int
    kept: list[bytes]
    store_size: int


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
    with ProcessPoolExecutor(2) as pool:
        small = pool.submit(_live, bench.folder / "small", bench.scaled(100), (1, 5))
        large = pool.submit(_live, bench.folder / "large", bench.scaled(1000), (1,))
        moments = small.result() + large.result()
    with rota.client() as client:
        for moment in moments:
            for name, sample in _measure(bench, moment, client):
                rows[name].add(sample, moment.name)
    return rows.values()


def _live(folder, count, ages):
    moments = []
    with Relay(folder / "relay") as relay:
        runner = Runner(folder / "runner", relay, count, ages[-1])
        for before, age in zip((0, *ages), ages, strict=False):
            runner.live((age - before) * YEAR)
            relay.stop()
            copy = shutil.copytree(relay.folder, folder / f"year-{age}" / "relay")
            relay.start()
            name = f"{count:,} routines, {age} year{'s' * (age > 1)}"
            held = (runner.runs, _outcomes(runner.space), _size(runner.store))
            moments.append(_Moment(name, copy, runner.access, [*runner.author.texts], *held))
        runner.store.close()
    return moments


def _outcomes(space):
    query = "SELECT id FROM facts WHERE space = ? AND kind = ? ORDER BY id"
    return [id for (id,) in space.store.rows(query, space.id, kinds.OUTCOME)]


def _size(store):
    """Of the database alone: its write-ahead log comes and goes."""
    return store.row("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")[0]


def _measure(bench, moment, client):
    kept, disk = len(moment.kept), sum(file.stat().st_size for file in moment.relay.iterdir())
    yield from (("made", moment.made), ("kept", kept), ("runner", moment.store_size))
    yield from (("relay", disk), ("relay each", disk / kept))
    for round in range(min(bench.rounds, _MOST_ROUNDS)):
        path = moment.relay.with_name(f"device-{round}")
        with Relay(moment.relay) as relay:
            client.ask("enter", url=relay.url, folder=str(path), access=moment.access)
            took = client.ask("connect", url=relay.url, texts=moment.texts)["read"]
            client.ask("disconnect")
        yield from (("catch-up", took), ("catch-up each", took / kept))
        with closing(Home(path)) as home:
            assert _outcomes(home.space) == moment.kept
            yield "new", _size(home.store)
            began = time.monotonic()
            routines.listing(home.space)
            yield "list", time.monotonic() - began
