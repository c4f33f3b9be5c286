"""Calling a webhook, and a real daemon whose runs end the instant they begin."""

import asyncio
import http.client
import json
import time
from typing import NamedTuple
from unittest import mock
from urllib.parse import urlsplit

from rota_engine.host.daemon import Daemon
from rota_engine.model.facts import Event, occurrence_of
from rota_engine.model.run import Outcome, Status
from rota_engine.ops import routines, webhooks
from rota_engine.views import webhooks as views
from rota_engine.views.ledger import Ledger
from tests.support.devices import sync


class Answer(NamedTuple):
    status: int
    retry_after: str | None
    text: str


def post(url, body=b"", headers=None, method="POST"):
    parts = urlsplit(url)
    if isinstance(body, dict):
        body = json.dumps(body)
    connection = http.client.HTTPConnection(parts.netloc, timeout=60)
    try:
        data = body.encode() if isinstance(body, str) else body
        connection.request(method, parts.path, data, headers or {})
        response = connection.getresponse()
        return Answer(response.status, response.getheader("Retry-After"), response.read().decode())
    finally:
        connection.close()


def hooked(home, name="Triage"):
    """A new routine's id and its address, which any relay knows."""
    id = routines.create(home.space, {"name": name, "instructions": "Sort it."})
    webhooks.turn_on(home.space, id)
    if home.space.state.relay:
        sync(home)
    return id, views.get(home.space, id).url


def run_instantly(home, until, patience=60, began=lambda event: None):
    """Be `rota up` until `until(events)` is true and nothing is unsent. Returns what ran."""
    events = []

    async def execute(_, begin, *__):
        fact = Ledger(home.space, begin.routine.id).event(occurrence_of(begin.key))
        events.append(fact.body(Event))
        began(events[-1])
        return Outcome(Status.COMPLETED, result="Done.")

    def has_a_run():
        """From when a start is proposed, which is before the daemon is busy, until its outcome."""
        return home.store.row("SELECT 1 FROM launches")

    async def main():
        daemon, deadline = Daemon(home), time.monotonic() + patience
        running = asyncio.create_task(daemon.run())
        try:
            await asyncio.sleep(0)
            while not until(events) or has_a_run() or len(home.space.outbox):
                assert not running.done(), running.result()
                assert time.monotonic() < deadline, f"only these ran: {events}"
                await asyncio.sleep(0.01)
        finally:
            daemon.stop()
            await running

    with mock.patch("rota_engine.host.station.execute", execute):
        asyncio.run(main())
    return events


def texts(home, count):
    """Of the next so many runs."""
    return [event.text for event in run_instantly(home, lambda ran: len(ran) >= count)]
