"""Several devices and a real relay."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.cli import PATIENCE, until
from tests.support.scripted_model import Hang, Say

NO_MODEL = "http://127.0.0.1:9/v1"


def sync(*devices):
    for each in devices:
        each.ok("sync")


def test_the_relay_serves_until_it_is_stopped_and_the_recovery_key_is_shown_once(rota, tmp_path):
    relay = rota.relay(tmp_path / "relay")
    token = rota.ok("relay", "token", "--data", tmp_path / "relay")
    assert "Your recovery key" in rota.ok("connect", relay.url, "--token", token)
    assert rota.json("connect", relay.url)["recovery_key"] is None
    assert relay.stop().status == 0


def test_up_answers_an_invitation_and_the_newcomer_keeps_its_routines(rota, server, device):
    third = device("third")
    third.ok("add", "Mine", "--prompt", "Go.")
    rota.up()
    joined = third.json("join", rota.json("invite")["link"], "--name", "third")
    assert (joined["device"], joined["pending"]) == ("third", 0)
    assert until(lambda: rota.json("list"))[0]["device"] == "third"
    assert rota.json("status")["connected"]


def test_an_edit_is_pending_until_the_next_sync(rota, server):
    assert "pending" in rota("add", "Haiku", "--prompt", "Write a haiku.").err
    assert rota.json("status")["pending"] > 0
    sync(server)
    assert server.json("list") == []
    assert rota.json("sync")["pending"] == 0
    server.ok("sync", "--heal")
    assert server.json("list") == rota.json("list")


def test_history_marks_the_value_that_lost_to_a_concurrent_edit(rota, server, haiku):
    sync(rota, server)
    rota.ok("edit", "Haiku", "--when", "daily at 7")
    server.ok("edit", "Haiku", "--when", "daily at 8")
    sync(rota, server, rota)
    (lost,) = [line for line in rota.ok("history", "Haiku").splitlines() if "(lost" in line]
    assert rota.json("show", "Haiku")["schedule"] not in lost


def test_run_now_from_another_device_runs_once_on_the_holder(rota, server, haiku, scripted):
    model = scripted(["Old pond."], rota)
    sync(rota)
    rota.up()
    done = server.typing("n\n", "run", "Haiku", "--json")
    assert "Move it to this computer" in done.err
    assert (done.status, done.json["device"], done.json["result"]) == (0, "laptop", "Old pond.")
    assert len(model.requests) == 1


def test_a_move_during_a_run_stops_it_and_the_new_holder_runs(rota, server, haiku, scripted):
    model = scripted([Hang(), "From the server."], rota, server)
    running = rota.start("run", "Haiku", "--json")
    assert model.asked.wait(PATIENCE)
    sync(server)
    assert server.json("move", "Haiku")["device"] == "server"
    assert "moved" in running.wait().json["reason"]
    done = rota.typing("y\n", "run", "Haiku", "--json")
    assert (done.json["status"], done.json["device"]) == ("completed", "laptop")


def test_stop_reaches_a_run_on_another_device(rota, server, haiku, scripted):
    model = scripted([Hang()], rota)
    sync(rota, server)
    running = rota.start("run", "Haiku", "--json")
    assert model.asked.wait(PATIENCE)
    assert "Asked laptop to stop" in server.ok("stop", "Haiku")
    assert running.wait().json["status"] == "cancelled"


def test_a_routine_that_is_sent_stays_until_the_runner_has_all_it_needs(rota, server, tmp_path):
    rota.ok("add", "B", "--template", "code-briefing", "--folder", tmp_path)
    sent = rota.json("move", "B", "--to", "server")
    assert (sent["device"], sent["moving_to"]) == ("laptop", "server")
    server.up()
    until(lambda: rota.ok("sync") and "cannot move to server yet" in rota.ok("inbox"))
    server.use_model(NO_MODEL)
    server.ok("folder", "add", tmp_path)
    assert until(lambda: rota.ok("sync") and rota.json("show", "B")["device"] == "server")


def test_a_secret_in_an_answer_reaches_no_screen_store_or_device(rota, server, haiku, scripted):
    secret = "correct horse/battery+staple"
    model = scripted([Say(("The key is correct ho", "rse/battery+staple, I think."))])
    rota.environment["KEY"] = secret
    rota.use_model(model.url, "--key-env", "KEY")
    ran = rota("run", "Haiku")
    assert ran.out.startswith("The key is ") and "battery" not in ran.out + ran.err
    sync(server)
    for each in (rota, server):
        shown = json.dumps([each.json("inbox"), each.json("log", "Haiku")])
        assert "I think." in shown and "battery" not in shown
        with closing(sqlite3.connect(each.home / "rota.db")) as database:
            facts = repr(database.execute("SELECT * FROM facts").fetchall())
        assert "I think." in facts and "battery" not in facts
    assert not any(b"battery" in file.read_bytes() for file in server.home.glob("rota.db*"))


def test_a_lost_device_is_locked_out_and_its_routines_are_taken_over(rota, server, haiku, tmp_path):
    rota.ok("add", "B", "--template", "code-briefing", "--folder", tmp_path)
    rota.ok("webhook", "B")
    sync(rota)
    server.use_model(NO_MODEL)
    assert "--yes" in server("devices", "remove", "laptop").err
    status, said, warned = server("devices", "remove", "laptop", "--yes")
    assert status == 0 and "new webhook addresses: B." in warned
    assert "Haiku now runs on server." in said and "B cannot run here yet." in said
    assert [each["name"] for each in server.json("devices")] == ["server"]
    for locked_out in (rota("sync"), rota("run", "Haiku"), rota("run", "B")):
        assert locked_out.status == 1 and "was removed" in locked_out.err


def test_an_editor_needs_the_recovery_key_to_remove_a_device(rota, server, haiku, device):
    rota.admit(phone := device("phone"), "editor")
    remove = ("devices", "remove", "laptop", "--to", "server", "--yes")
    assert "recovery key" in phone(*remove).err
    removed = phone.json(*remove, "--recovery-key", stdin=rota.recovery_key.encode())
    assert removed["removed"] and removed["routines"][0]["moving_to"] == "server"


def test_the_recovery_key_brings_everything_to_a_new_computer(rota, server, haiku, device, relay):
    sync(rota)
    new, key = device("new"), rota.recovery_key.lower().replace("-", " ")
    assert "--relay" in new("recover", key).err
    recovered = new.json("recover", "--relay", relay.url, "--name", "new", stdin=key.encode())
    assert (recovered["device"], recovered["role"]) == ("new", "runner")
    assert new.json("list") == rota.json("list")


@pytest.mark.parametrize("keep", ["this", "relay"])
def test_the_recovery_key_ends_a_fork(rota, device, tmp_path, keep):
    data, second = tmp_path / "relay", device("second")
    relay = rota.relay(data)
    key = rota.found(relay.url, rota.json("relay", "token", "--data", data)["token"])
    relay.stop()
    shutil.copytree(data, tmp_path / "backup")
    relay = rota.relay(data, relay.port)
    second.ok("recover", key, "--relay", relay.url, "--name", "second")
    sync(rota)
    relay.stop()
    relay = rota.relay(tmp_path / "backup", relay.port)
    device("third").ok("recover", key, "--relay", relay.url, "--name", "third")

    assert "rota recover" in rota("sync").err
    assert "rota recover" in second("sync").err
    assert "--keep" in rota("recover", key).err
    assert not rota.json("recover", key, "--keep", keep)["forked"]
    names = {each["name"] for each in rota.json("devices")}
    assert names == {"laptop", "second" if keep == "this" else "third"}
    if keep == "relay":
        # The branch that counts has never heard of this device.
        assert second.json("recover", key, "--keep", keep)["problem"] is None
        assert len(second.json("devices")) == 3
