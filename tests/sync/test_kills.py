import multiprocessing
import random
import shutil
import signal
import sys
import time
from collections import Counter

import pytest

from rota_engine.host.home import Home
from rota_engine.ops import routines
from rota_engine.views.routines import listing
from rota_sync import intake
from tests.support.devices import founder, paired, sync
from tests.sync import under_load

KILLS = 200


def lines(file):
    return file.read_text().splitlines() if file.exists() else []


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL and fork")
@pytest.mark.timeout(400)
def test_200_kills_under_load_lose_no_saved_edit_and_run_no_slot_twice(tmp_path, relay):
    laptop, _ = founder(tmp_path / "laptop", relay)
    values = {"instructions": "Words:", "schedule": "every 5 minutes", "without_relay": "wait"}
    ids = [routines.create(laptop.space, {**values, "name": f"r{n}"}) for n in range(5)]
    server = paired(laptop, tmp_path / "server")
    laptop.close()
    server.close()
    paths = [laptop.path, server.path, shutil.copytree(laptop.path, tmp_path / "copy")]
    relay.kill()

    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload(
        [under_load.__name__, "rota_sync.native.network", "rota_sync.native.crdt"]
    )
    began = time.time()
    jobs = [(under_load.relay, (relay.folder, relay.port))]
    jobs += [(under_load.device, (path, ids, began)) for path in paths]

    def start(index):
        process = forks.Process(target=jobs[index][0], args=jobs[index][1], daemon=True)
        process.start()
        return process

    def kill(process):
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL, "it had died by itself"

    processes = [start(index) for index in range(len(jobs))]
    try:
        for count in range(KILLS):
            time.sleep(random.uniform(0, 0.15))
            # On a slow machine, wait until there is something to interrupt.
            while len(lines(tmp_path / "runs")) < count // 3:
                assert all(process.is_alive() for process in processes)
                time.sleep(0.02)
            index = random.randrange(len(jobs))
            kill(processes[index])
            processes[index] = start(index)
    finally:
        for process in processes:
            process.kill()
            process.join()

    relay.start()
    homes = [Home(path) for path in paths]
    sync(*homes, *homes)
    saved, runs = lines(tmp_path / "saved"), lines(tmp_path / "runs")
    print(f"{KILLS} kills, {len(saved)} saved edits, {len(runs)} runs")
    texts = [" ".join(view.about.instructions for view in listing(h.space)) for h in homes]
    assert len(saved) > KILLS
    assert texts[0] == texts[1] == texts[2]
    assert set(saved) - set(texts[0].split()) == set()
    assert [slot for slot, times in Counter(runs).items() if times > 1] == []
    assert [intake.set_aside(home.space) for home in homes] == [[], [], []]
