"""Many devices on one relay."""

import sys
from statistics import median, quantiles

from tests.bench.processes import Client, cpu_time, memory
from tests.bench.report import Row
from tests.bench.stage import PAUSE, Stage
from tests.bench.systems import rota

_DEVICES_A_SPACE = 4
_CHATTER = 20  # Edits a second.


def run(bench):
    spaces, edits = bench.scaled(1000 // _DEVICES_A_SPACE), bench.scaled(100)
    devices = spaces * _DEVICES_A_SPACE
    connecting = Row(f"Connect {devices:,} devices of {spaces} spaces, relay just started", "ms")
    cpu, resident = Row("… relay CPU for each", "ms"), Row("… relay memory", "MB")
    typical = Row(f"Edit visible on a second device, among {_CHATTER} others a second, p50", "ms")
    worst = Row("… p95", "ms")
    with (
        Stage(rota, bench.folder, edits) as stage,
        Client([sys.executable, "-m", "tests.bench.crowd"]) as crowd,
    ):
        relay = stage.server
        crowd.ask(
            "found", url=relay.url, token=relay.token, spaces=spaces, devices=_DEVICES_A_SPACE
        )
        for round in range(bench.rounds):
            if round:
                crowd.ask("disconnect")
            stage.new_device()
            before = cpu_time(relay.process.pid)
            connecting.add(crowd.ask("connect"))
            cpu.add((cpu_time(relay.process.pid) - before) / devices)
            resident.add(memory(relay.process.pid))
        stage.stay()
        for _ in range(bench.rounds):
            crowd.tell("chatter", edits=int(edits * PAUSE * _CHATTER) + 1, pause=1 / _CHATTER)
            delays, _ = stage.pass_edits(edits)
            crowd.answer()
            typical.add(median(delays))
            worst.add(quantiles(delays, n=20, method="inclusive")[-1])
    return connecting, cpu, resident, typical, worst
