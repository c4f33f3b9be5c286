"""The watchdog, with a real relay and a stand-in for the service that it alerts."""

import asyncio
import json
import signal
import sys
import time

import pytest

from rota_engine.host.local import watchdog
from rota_engine.host.watchdog import Announcer
from rota_engine.model.errors import BadInput
from rota_engine.ops import routines
from rota_engine.views import routines as views
from rota_relay import admission
from rota_relay.alerts import Caller, keep_watch
from rota_sync import wire
from rota_sync.link import online
from tests.support.cli import until
from tests.support.post import WebService


@pytest.fixture
def pager():
    with WebService() as service:
        service.url = f"http://{service.host}/topic"
        yield service


@pytest.fixture
def relay(tmp_path, device, pager):
    """As its operator starts it, allowing the pager."""

    class Served:
        token, port = admission.token(tmp_path / "relay"), 0

        def start(self, *allowed):
            options = [word for each in allowed for word in ("--alert-to", each)]
            serve = ("relay", "serve", "--data", tmp_path / "relay", "--port", self.port, "--json")
            self.running = device("operator").start(*serve, *options)
            announced = json.loads(self.running.line())
            self.url, self.port = announced["url"], announced["port"]
            return self

    return Served().start(pager.url)


def watched(home):
    async def look():
        async with online(home.space) as talk:
            await talk.until(lambda: talk.exchange.idle)
            return talk.exchange.notices.watched

    return asyncio.run(look())


@pytest.mark.skipif(sys.platform == "win32", reason="freezes a process with SIGSTOP")
def test_a_laptop_frozen_over_a_slot_is_reported_once_across_relay_restarts(
    device, relay, pager, laptop, pair, scripted
):
    rota, phone, id = device("laptop"), pair("phone", "editor"), laptop.space.device
    scripted(lambda _: "Done.", rota)
    runner = rota.json("watchdog", "set", pager.url, "--grace", "1s")["runner"]
    sleeper = rota.up().process
    rota.ok("add", "Briefing", "--prompt", "Brief me.", "--when", "in 8 seconds")
    until(lambda: watched(phone)[id].expected and not len(laptop.space.outbox))
    with laptop.store.transaction():  # Or it might be frozen with the store locked.
        sleeper.send_signal(signal.SIGSTOP)
    try:
        relay.running.kill()
        relay.start(pager.url)
        (alert,) = until(lambda: pager.received)
        assert runner in alert["text"]
        assert "Briefing" not in json.dumps(alert)
        until(lambda: watched(phone)[id].expected is None)
        relay.running.kill()
        relay.start(pager.url)
        time.sleep(1.5)
    finally:
        sleeper.send_signal(signal.SIGCONT)
    until(lambda: rota.statuses("Briefing") == ["completed"])
    assert len(pager.received) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="freezes a process with SIGSTOP")
def test_a_relay_that_was_frozen_gives_runners_time_to_check_in(relay, pager, laptop):
    async def announce():
        async with online(laptop.space) as talk:
            await talk.until(lambda: talk.exchange.idle)
            await talk.reply(talk.exchange.ask(wire.Watch(pager.url, slot, 1.0)))

    id = routines.create(
        laptop.space, {"name": "A", "instructions": "B", "schedule": "in 3 seconds"}
    )
    slot = float(views.get(laptop.space, id).next_run)
    asyncio.run(announce())
    relay.running.process.send_signal(signal.SIGSTOP)
    time.sleep(max(slot + 1.5 - time.time(), 3.5))
    thawed = time.time()
    relay.running.process.send_signal(signal.SIGCONT)
    until(lambda: pager.received)
    assert time.time() - thawed >= 1


@pytest.mark.parametrize("caught_in", ["sound", "wake_at", "sleep"])
def test_a_freeze_is_noticed_before_the_next_alert_wherever_it_catches_the_relay(caught_in):
    class Watchdog:
        def __init__(self):
            self.now, self.calls = 0, []

        def passes(self, step):
            self.calls.append(step)
            if step == caught_in and not self.now:
                self.now = 100

        def resume(self):
            self.calls.append("resume")

        async def sound(self):
            self.passes("sound")

        async def wake_at(self):
            self.passes("wake_at")
            asyncio.get_running_loop().call_soon(self.passes, "sleep")
            return self.now + 0.01

    async def watch(watchdog):
        watching = asyncio.create_task(keep_watch(watchdog, lambda: watchdog.now))
        while watchdog.calls.count("sound") < 3:
            await asyncio.sleep(0)
        watching.cancel()
        return [each for each in watchdog.calls if each in ("sound", "resume")]

    assert asyncio.run(watch(Watchdog())) == ["sound", "resume", "sound", "sound"]


def test_another_device_moves_the_check_in_when_it_pauses_resumes_or_takes_a_routine(
    relay, pager, laptop, pair
):
    space, server = laptop.space, pair("server")
    soon, later = (
        routines.create(space, {"name": name, "instructions": "Go.", "schedule": schedule})
        for name, schedule in (("Soon", "in 1 hour"), ("Later", "in 2 hours"))
    )
    asyncio.run(watchdog.turn_on(laptop, pager.url))

    def hours():
        expected = watched(server)[space.device].expected
        return expected and round((expected - time.time()) / 3600)

    assert hours() == 1
    routines.pause(server.space, soon)
    assert hours() == 2
    server.space.facts.add(server.space.facts.make("claim", later, (), number=2))
    assert hours() is None
    routines.resume(server.space, soon)
    assert hours() == 1


def test_a_runner_speaks_only_when_its_slot_changes_or_while_one_waits(relay, pager, laptop):
    routines.create(laptop.space, {"name": "A", "instructions": "Go.", "schedule": "in 1 hour"})
    platform, announcer = laptop.store.platform, Announcer()
    began = platform.now()

    async def announce():
        async with online(laptop.space) as talk:
            await talk.until(lambda: talk.exchange.idle)
            found = []
            for seconds in (0, 3000, 3700, 3751):
                platform.now = lambda seconds=seconds: began + seconds
                announcer.step(talk.exchange, pager.url, 300)
                said = [wire.parse(frame) for frame in talk.exchange.outgoing()]
                times = [*(each.expected for each in said), announcer.wake_at]
                found.append([at and round(at - began, -1) for at in times])
            return found

    assert asyncio.run(announce()) == [[3600, None], [None], [3750], [3750, 3900]]


def test_the_user_hears_at_once_of_an_address_that_is_not_allowed_or_fails(
    device, relay, pager, laptop
):
    rota = device("laptop")
    refused = rota("watchdog", "set", f"{pager.url}-of-another")
    assert (refused.status, "--alert-to" in refused.err) == (1, True)
    assert not rota.json("watchdog")["on"]
    assert rota("watchdog", "set", pager.url, "--grace", "soon").status == 2
    assert rota.json("watchdog", "set", pager.url)["grace"] == 300
    rota.ok("watchdog", "test")
    pager.statuses = [302]
    assert "redirect" in rota("watchdog", "test").err
    assert len(pager.received) == 2

    relay.running.kill()
    relay.start()
    rota.up()
    until(lambda: "may not call" in (rota.json("watchdog", "status")["problem"] or ""))
    assert rota("watchdog", "test").status == 1
    rota.ok("watchdog", "off")
    assert (watched(laptop), len(pager.received)) == ({}, 2)


@pytest.mark.parametrize(
    ("address", "allowed"),
    [
        ("https://pager.test/team/a?x=1", True),
        ("https://PAGER.test:443/team", True),
        ("http://pager.test/team/a", False),
        ("https://pager.test:8443/team/a", False),
        ("https://pager.test/teams", False),
        ("https://pager.test/team/../admin", False),
        ("https://pager.test/team/%2e%2e/admin", False),
        ("https://pager.test.other.test/team/a", False),
        ("https://pager.test@other.test/team/a", False),
        ("nonsense", False),
    ],
)
def test_an_allowed_address_begins_as_the_operator_said(address, allowed):
    assert Caller(["https://pager.test/team/"]).allows(address) == allowed
    assert not Caller([]).allows(address)


def test_the_operator_must_give_an_address():
    with pytest.raises(BadInput, match="--alert-to"):
        Caller(["pager.test"])
