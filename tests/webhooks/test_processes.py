"""Webhooks through the command line, with real runs."""

import json
import re
import signal
import socket
import sys

import pytest

from tests.support.cli import until
from tests.support.hooks import post
from tests.support.website import Page, Website


def numbers(model):
    return [int(re.findall(r"order (\d+)", json.dumps(each))[-1]) for each in model.requests]


@pytest.mark.skipif(sys.platform == "win32", reason="freezes a process with SIGSTOP")
def test_ten_requests_to_a_sleeping_laptop_run_in_order_across_a_relay_kill_and_a_move(
    device, relay, scripted
):
    laptop, server = device("laptop"), device("server")
    laptop.found(relay.url, relay.token)
    laptop.admit(server)
    model = scripted(lambda _: "Done.", laptop, server)
    laptop.ok("add", "Triage", "--prompt", "Sort it.")
    url = laptop.json("webhook", "Triage")["url"]
    sleeper = laptop.up().process
    assert post(url, "order 0").status == 202
    until(lambda: server.ok("sync") and server.statuses("Triage") == ["completed"])
    sleeper.send_signal(signal.SIGSTOP)
    try:
        for number in range(1, 11):
            assert post(url, f"order {number}").status == 202
            if number == 4:
                relay.kill()
                relay.start()
            if number == 7:
                server.ok("move", "Triage")
    finally:
        sleeper.send_signal(signal.SIGCONT)
    server.up()
    until(lambda: laptop.statuses("Triage") == ["completed"] * 11, 120)
    assert numbers(model) == [*range(11)]
    assert [run["device"] for run in laptop.json("runs", "Triage")] == [*["server"] * 10, "laptop"]


@pytest.mark.parametrize("through_a_relay", [True, False])
def test_a_flood_is_cancelled_whole(device, relay, scripted, through_a_relay):
    rota = device("laptop")
    if through_a_relay:
        rota.found(relay.url, relay.token)
    model = scripted(lambda _: "Done.", rota)
    rota.ok("add", "Triage", "--prompt", "Sort it.")
    rota.ok("pause", "Triage")
    rota.up()
    url = rota.json("webhook", "Triage")["url"]
    assert {post(url, f"order {number}").status for number in range(45)} == {202}
    until(lambda: "More may wait" in rota("runs", "Triage").err)
    assert "Cancelled 45 in its queue." in rota.ok("stop", "Triage", "--queue")
    rota.ok("resume", "Triage")
    assert post(url, "order 45").status == 202
    until(lambda: "completed" in rota.statuses("Triage"))
    assert numbers(model) == [45]


def test_loopback_keeps_its_address_and_its_backlog_across_a_kill(device, scripted):
    rota = device("laptop")
    model = scripted(lambda _: "Done.", rota)
    with (
        Website({"/bill.txt": Page(b"42")}) as site,
        socket.create_server(("127.0.0.1", 0)) as held,
    ):
        rota.ok("add", "Triage", "--prompt", "Sort it.", "--allow", site.power)
        rota.ok("grant", "Triage", "--yes")
        assert rota.json("webhook", "Triage", "--port", held.getsockname()[1])["needs_review"]
        rota.ok("grant", "Triage", "--yes")
        daemon, port = rota.up(), held.getsockname()[1]
        assert "cannot listen" in rota.json("webhook", "Triage")["problem"]
        assert "cannot listen" in rota.json("inbox")[0]["text"]
        held.close()
        old = rota.json("webhook", "Triage", "--port", port)["url"]
        assert rota.json("inbox") == []
        url = rota.json("webhook", "Triage", "--regenerate")["url"]
        rota.ok("pause", "Triage")
        assert post(old).status == 404
        first = {"text": "order 0", "files": [f"{site.url}/bill.txt", f"{site.url}/gone"]}
        assert post(url, first).status == 202
        for number in (*[1] * 3, 2):
            assert post(url, f"order {number}", {"Idempotency-Key": str(number)}).status == 202
        daemon.kill()
        rota.up()
        assert rota.json("webhook", "Triage")["url"] == url
        rota.ok("resume", "Triage")
        until(lambda: rota.statuses("Triage") == ["completed"] * 3)
    assert numbers(model) == [0, 1, 2]
    told = json.dumps(model.requests[0])
    assert "chat file bill.txt" in told
    assert "HTTP 404" in told
    assert rota.json("webhook", "Triage", "--off")["url"] is None
    assert "webhook" not in rota.ok("show", "Triage")


def test_the_command_explains_bad_input_and_an_absent_relay(device, relay):
    rota = device("laptop")
    rota.found(relay.url, relay.token)
    rota.ok("add", "Triage", "--prompt", "Sort it.")
    rota.environment |= {"SHORT": "abc", "THEIRS": " a secret of the sender's\n"}
    for options, words in (
        (["--off", "--regenerate"], "no other option"),
        (["--secret-env", "UNSET_HERE"], "not set"),
        (["--secret-env", "SHORT"], "16 to 256"),
        (["--port", "80"], "1024"),
    ):
        done = rota("webhook", "Triage", *options)
        assert (done.status, words in done.err) == (2, True), done
    assert "webhook" not in rota.ok("show", "Triage")
    made = rota.json("webhook", "Triage", "--signed")["signing_secret"]
    assert made == rota.json("webhook", "Triage", "--signed")["signing_secret"]
    given = rota.json("webhook", "Triage", "--secret-env", "THEIRS")
    assert given["signing_secret"] == "a secret of the sender's"
    assert "sender's" not in rota.ok("webhook", "Triage", "--secret-env", "THEIRS")
    assert rota.json("webhook", "Triage", "--unsigned")["signing_secret"] is None
    relay.kill()
    done = rota("webhook", "Triage", "--regenerate", "--json")
    assert (done.status, done.json["pending"]) == (1, True)
    assert "old address" in " ".join(done.err.split())


def test_trigger_add_makes_an_address_that_each_removal_ends_with_no_daemon(device, relay):
    rota = device("laptop")
    rota.found(relay.url, relay.token)
    rota.ok("add", "Triage", "--prompt", "Sort it.")
    for removal in (("trigger", "rm", "Triage", "webhook"), ("rm", "Triage")):
        rota.ok("trigger", "add", "Triage", "webhook")
        assert rota.json("inbox") == []
        url = rota.json("webhook", "Triage")["url"]
        assert post(url).status == 202
        rota.ok(*removal)
        assert post(url).status == 404
