"""The real relay's queue and the real daemon, with runs that take no time."""

import asyncio
import hmac
import sqlite3
from contextlib import closing
from unittest import mock

import pytest

from rota_engine.host.local import vault
from rota_engine.host.webhooks.backlog import Backlog
from rota_engine.host.webhooks.collector import Collector
from rota_engine.model import facts as kinds
from rota_engine.ops import claims, devices, routines, webhooks
from rota_engine.views import webhooks as views
from rota_engine.views.ledger import Ledger
from rota_sync import hooks
from rota_sync.link import online
from tests.support.devices import sync
from tests.support.hooks import hooked, post, run_instantly, texts

TEN = [f"request {number}" for number in range(10)]


def send(url, bodies):
    assert [post(url, body).status for body in bodies] == [202] * len(bodies)


def waiting(relay):
    with closing(sqlite3.connect(relay.folder / "relay.db")) as database:
        return database.execute("SELECT count(*) FROM requests").fetchone()[0]


def test_a_long_queue_outlives_a_killed_relay_which_holds_no_plaintext(relay, laptop):
    id, url = hooked(laptop)
    bodies = [f"confidential {number}" for number in range(45)]
    send(url, bodies[:20])
    relay.kill()
    relay.start()
    send(url, bodies[20:])
    stored = b"".join(file.read_bytes() for file in relay.folder.glob("relay.db*"))
    assert b"confidential" not in stored
    assert url.rpartition("/")[2].encode() not in stored

    routines.pause(laptop.space, id)
    run_instantly(laptop, lambda _: waiting(relay) == 25)
    routines.resume(laptop.space, id)
    assert texts(laptop, 45) == bodies
    assert waiting(relay) == 0


def test_requests_outlive_a_removal_a_new_address_and_a_move_to_a_later_device(relay, laptop, pair):
    id, old = hooked(laptop)
    send(old, TEN[:5])
    phone = pair("phone", "editor")
    asyncio.run(devices.remove(laptop.space, laptop.space.devices()[phone.space.device], None))
    assert post(old).status == 404
    send(views.get(laptop.space, id).url, TEN[5:])
    server = pair("server")
    with mock.patch("rota_engine.host.machine.Computer.missing", return_value=[]):
        claims.send(laptop.space, id, laptop.space.devices()[server.space.device])
        sync(laptop)
        assert texts(server, 10) == TEN


def test_a_runner_replaces_the_addresses_that_a_removal_cut_short_has_left(relay, laptop, pair):
    id, old = hooked(laptop)
    server, phone = pair("server"), pair("phone", "editor")
    with mock.patch.object(webhooks, "regenerate_all"):
        asyncio.run(devices.remove(laptop.space, laptop.space.devices()[phone.space.device], None))
    assert post(old).status == 202
    run_instantly(server, lambda _: post(old).status == 404)
    webhooks.regenerate_all(laptop.space)
    new = views.get(laptop.space, id).url
    assert (views.get(server.space, id).url, post(new).status) == (new, 202)
    sync(laptop)
    webhooks.regenerate_all(laptop.space)
    assert views.get(laptop.space, id).url == new


def test_the_relay_keeps_a_request_until_its_event_is_in_the_log(relay, laptop):
    id, url = hooked(laptop)
    send(url, TEN)

    async def take_in_and_die():
        async with online(laptop.space) as talk:
            collector, session = Collector(set), talk.exchange
            session.hold_outbox = True
            for _ in range(3):
                collector.step(session)
                await talk.until(lambda: session.idle)

    asyncio.run(take_in_and_die())
    assert (len(Ledger(laptop.space, id).events), waiting(relay)) == (10, 10)
    ran = run_instantly(laptop, lambda ran: len(ran) >= 10 and not waiting(relay))
    assert [event.text for event in ran] == TEN


def test_ids_dedupe_a_ping_makes_no_run_and_secrets_are_masked(relay, laptop):
    _, url = hooked(laptop)
    vault.put(laptop, "a key", "sk-very-secret")
    for body, headers in (
        ("one", {"Idempotency-Key": "a"}),
        ("one again", {"Idempotency-Key": "a"}),
        ("zen", {"X-GitHub-Event": "ping", "X-GitHub-Delivery": "p"}),
        ("two", {"X-GitHub-Event": "push", "X-GitHub-Delivery": "d"}),
        ("two", {"X-GitHub-Event": "push", "X-GitHub-Delivery": "d"}),
        ("same", {}),
        ("same", {}),
        ("key sk-very-secret", {}),
    ):
        assert post(url, body, headers).status == 202
    ran = run_instantly(laptop, lambda ran: len(ran) >= 5)
    assert [event.text for event in ran] == ["one", "two", "same", "same", "key [secret]"]
    assert "push" in ran[1].source


def test_bad_signatures_make_no_run_and_one_line_on_every_device(relay, laptop, pair):
    id, url = hooked(laptop)
    phone = pair("phone", "editor")
    webhooks.require_signature(phone.space, id)
    sync(phone)
    secret = views.get(phone.space, id).signing_secret
    send(url, ["unsigned"] * 30)
    assert run_instantly(laptop, lambda _: not waiting(relay)) == []
    sync(phone)
    (trouble,) = views.troubles(Ledger(phone.space, id))
    assert "30 requests" in trouble
    assert kinds.OUTCOME not in Ledger(phone.space, id).counts

    good = f"sha256={hmac.digest(secret.encode(), b'signed', 'sha256').hex()}"
    post(url, "forged", {"X-Hub-Signature-256": good, "X-GitHub-Delivery": "1"})
    post(url, "signed", {"X-Hub-Signature-256": good, "X-GitHub-Delivery": "1"})
    assert texts(laptop, 1) == ["signed"]
    assert views.troubles(Ledger(laptop.space, id)) == []
    assert views.get(laptop.space, id).refusals.refused == 31


def test_the_door_answers_404_405_413_and_429(relay, laptop):
    (_, url), (_, other) = hooked(laptop), hooked(laptop, "Other")
    relay.kill()
    relay.limits = {"webhooks_a_second": 0.1, "webhook_burst": 3, "webhook_bytes": 2**20}
    relay.start()
    assert post(url[:-1]).status == post(f"{relay.url}/hooks/a/b").status == 404
    assert post(url, method="GET").status == 405
    assert post(url, b"", {"Content-Length": str(hooks.LARGEST + 1)}).status == 413
    assert post(url, bytes(20 * hooks.LARGEST)).status == 413
    assert post(url[:-1], bytes(20 * hooks.LARGEST)).status == 404
    assert post(url, iter([b"x" * hooks.LARGEST, b"x"])).status == 413
    send(f"{url}/", TEN[:3])
    assert post(url)[:2] == (429, "10")
    send(other, [b"x" * hooks.LARGEST])
    assert post(other)[:2] == (429, "60")
    assert len(run_instantly(laptop, lambda ran: len(ran) >= 4 and not waiting(relay))) == 4
    assert post(other).status == 202


def test_a_webhook_gets_an_address_when_it_is_added_and_keeps_it_through_edits(relay, laptop):
    space, made = laptop.space, {"name": "A", "instructions": "Go.", "triggers": "webhook"}
    id = routines.create(space, made)
    first = views.get(space, id).url
    routines.edit(space, id, {"triggers": "webhook\nautopilot"})
    sync(laptop)
    assert post(first).status == 202
    for triggers in ("", "webhook"):
        routines.edit(space, id, {"triggers": triggers})
    sync(laptop)
    assert [post(url).status for url in (first, views.get(space, id).url)] == [404, 202]


@pytest.mark.parametrize("end", ["regenerate", "off", "edit", "delete", "purge"])
def test_a_phone_ends_an_address_for_good(relay, laptop, pair, end):
    id, url = hooked(laptop)
    phone = pair("phone", "editor")
    send(url, ["before"])
    {
        "regenerate": lambda: webhooks.turn_on(phone.space, id, regenerate=True),
        "off": lambda: webhooks.turn_off(phone.space, id),
        "edit": lambda: routines.edit(phone.space, id, {"triggers": ""}),
        "delete": lambda: routines.delete(phone.space, id),
        "purge": lambda: routines.purge(phone.space, id),
    }[end]()
    sync(phone)
    assert post(url).status == 404
    ran = run_instantly(
        laptop, lambda _: not waiting(relay) and not Ledger(laptop.space, id).events
    )
    assert len(ran) == (end not in ("delete", "purge"))
    if end != "purge":
        routines.undelete(laptop.space, id)
        routines.edit(laptop.space, id, {"triggers": "webhook"})
        sync(laptop)
    assert post(url).status == 404


def test_a_wiped_relay_gets_the_address_again_and_a_stale_device_revives_none(relay, laptop, pair):
    id, old = hooked(laptop)
    stale = pair("stale")
    webhooks.turn_on(laptop.space, id, regenerate=True)
    sync(laptop)
    new = views.get(laptop.space, id).url
    webhooks.require_signature(stale.space, id)
    relay.wipe()
    assert post(new).status == 404
    for home in (laptop, stale, laptop):
        sync(home)
        assert (post(old).status, post(new).status) == (404, 202)
    assert views.get(stale.space, id).url == new


def test_a_backlog_on_loopback_drains_in_order_after_a_restart(home):
    id, _ = hooked(home)
    backlog, bodies = Backlog(home.space, set), [f"request {number}" for number in range(45)]
    for body in bodies:
        backlog.accept(id, {}, body.encode())
        backlog.step()
    assert Ledger(home.space, id).counts[kinds.EVENT] <= 20
    assert texts(home, 45) == bodies
    assert not home.store.rows("SELECT 1 FROM settings WHERE key GLOB 'webhook request *'")
