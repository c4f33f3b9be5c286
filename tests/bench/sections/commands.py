"""The command line and the idle daemon."""

import os
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import psutil

from rota_engine.host.home import Home
from rota_engine.ops import routines
from tests.bench.processes import cpu_time, memory, wait_until_quiet
from tests.bench.report import AtMost, Row
from tests.bench.workload import Author
from tests.support.devices import founder, sync
from tests.support.relay import Relay

_ROTA = str(Path(sys.executable).with_name("rota"))
_BARE = "import asyncio, sqlite3, click"
_STARTS_A_ROUND = 4
_IDLE = 20


def run(bench):
    with Relay(bench.folder / "relay") as relay:
        homes = {count: _home(bench, relay, count) for count in (10, bench.scaled(1000))}
        yield from _listing(bench, homes)
        yield from _idle(bench, *max(homes.items()))


def _home(bench, relay, count):
    path, author = bench.folder / f"home-{count}", Author(count)
    with closing(Home(path)) as home, home.store.transaction():
        for _ in range(count):
            routines.create(home.space, author.routine())
    home, _ = founder(path, relay)
    with closing(home):
        sync(home)
    return {**os.environ, "ROTA_HOME": str(path)}


def _timed(command, environment=None):
    began = time.monotonic()
    done = subprocess.run(command, env=environment, check=True, capture_output=True)
    return time.monotonic() - began, done.stdout


def _listing(bench, homes):
    bare = Row(f'`python -c "{_BARE}"`', "ms")
    rows = {
        count: (
            Row(f"`rota list`, {count:,} routines", "ms"),
            Row("… as a multiple", "", AtMost(2)),
        )
        for count in homes
    }
    for count in bench.turns([*homes] * _STARTS_A_ROUND):
        base, _ = _timed([sys.executable, "-c", _BARE])
        took, printed = _timed([_ROTA, "list"], homes[count])
        assert len(printed.splitlines()) >= count
        bare.add(base)
        rows[count][0].add(took)
        rows[count][1].add(took / base)
    return [bare, *(row for pair in rows.values() for row in pair)]


def _wake_ups(pid):
    threads = psutil.Process(pid).threads() if psutil.LINUX else []
    each = [thread.id for thread in threads] or [pid]
    return sum(psutil.Process(id).num_ctx_switches().voluntary for id in each)


def _idle(bench, count, environment):
    seconds = bench.scaled(_IDLE)
    command = [_ROTA, "up", "--no-ui"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as up:
        try:
            wait_until_quiet(up.pid, window=1)
            with closing(Home(Path(environment["ROTA_HOME"]))) as home:
                assert home.space.state.connected
            woke, worked = _wake_ups(up.pid), cpu_time(up.pid)
            time.sleep(seconds)
            woke, worked = _wake_ups(up.pid) - woke, cpu_time(up.pid) - worked
            resident = memory(up.pid)
        finally:
            up.terminate()
    work = f"Idle `rota up --no-ui`, {count:,} routines, connected: memory"
    yield Row(work, "MB", AtMost(60e6)).add(resident)
    yield Row(f"… wake-ups in {seconds} s", "", AtMost(0)).add(woke)
    yield Row(f"… CPU in {seconds} s", "ms").add(worked)
