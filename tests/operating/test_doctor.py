"""`rota doctor`."""

import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from rota_engine.host.home import Home
from rota_engine.rules import sandbox
from rota_engine.views import restored
from rota_sync import link
from rota_sync.errors import SyncError
from rota_sync.native import Native
from tests.support.post import ME, MailServer, WebService
from tests.support.scripted_model import ScriptedModel


def examine(rota, *options):
    """The exit status, and each part's state, detail and fix."""
    done = rota("doctor", "--json", *options)
    parts = {}
    for check in done.json["checks"]:
        assert check["fix"] or check["state"] not in ("warning", "broken"), check
        said = f"{check['state']}: {check['detail']} {check['fix']}"
        parts[check["part"]] = f"{parts.get(check['part'], '')}{said}\n"
    return done.status, parts


@pytest.fixture
def model(rota):
    with ScriptedModel(lambda _: "Hello.") as running:
        rota.use_model(running.url)
        yield running


def test_a_new_home_has_nothing_broken(rota):
    status, parts = examine(rota)
    assert (
        status == 0 and parts["Model"].startswith("warning") and "rota model add" in parts["Model"]
    )
    assert " ".join(parts) == (
        "Store Keys Secrets Relay Clock Model Sandbox Browser Connectors Delivery Routines "
        "Service Disk"
    )
    assert "Fix: `rota model add local`" in rota.ok("doctor")


def test_a_model_is_asked_only_on_request(rota, model):
    rota.ok("add", "Haiku", "--prompt", "Write a haiku.")
    assert "can call tools" in examine(rota, "--live")[1]["Model"]
    with ScriptedModel(lambda _: "Hello.", answer_probe=False) as toolless:
        rota.use_model(toolless.url)
        assert examine(rota)[0] == 0 and not toolless.requests
        status, parts = examine(rota, "--live")
    assert status == 1 and "tool" in parts["Model"] and toolless.requests


def test_what_is_missing_is_broken_only_once_a_routine_uses_it(rota, tmp_path, monkeypatch):
    monkeypatch.setattr(sandbox, "lack", lambda _: "bubblewrap is not installed. Install it.")
    with ScriptedModel([]) as stopped:
        rota.use_model(stopped.url)
    status, parts = examine(rota)
    assert (status, parts["Model"][:7], parts["Sandbox"][:7]) == (0, "warning", "warning")

    (folder := tmp_path / "shop").mkdir()
    powers = ("--folder", folder, "--allow", "commands", "--allow", "connector:tickets")
    rota.ok("add", "Build", "--prompt", "Build it.", "--deliver", "pager", *powers, "--yes")
    folder.rmdir()
    status, parts = examine(rota)
    assert status == 1
    for part, words in {
        "Model": "cannot be reached",
        "Sandbox": "bubblewrap",
        "Connectors": "rota connector add tickets",
        "Delivery": "pager",
        "Routines": "Build cannot run",
    }.items():
        assert parts[part].startswith("broken") and words in parts[part]
    rota.ok("pause", "Build")
    assert examine(rota)[0] == 0


def test_a_schedule_needs_rota_to_be_running(rota, model):
    rota.ok("add", "Haiku", "--prompt", "Write a haiku.", "--when", "daily at 9:00")
    status, parts = examine(rota)
    assert status == 1 and "rota service install" in parts["Service"]
    rota.up()
    status, parts = examine(rota)
    assert status == 0 and parts["Service"].startswith("warning")


def test_a_restored_copy_that_runs_nothing_yet_says_so(rota, model):
    rota.ok("add", "Haiku", "--prompt", "Write a haiku.")
    with closing(Home(rota.home)) as home:
        home.store.set_setting(restored.SETTING, True)
    status, parts = examine(rota)
    assert status == 1 and "rota backup take-over" in parts["Store"]


def test_a_lost_secret_is_named_and_no_secret_is_shown(rota, model):
    rota.environment["KEY"] = "sk-private"
    rota.use_model(model.url.replace("//", "//me:private@"), "--key-env", "KEY")
    status, parts = examine(rota)
    assert status == 0 and parts["Secrets"].startswith("ok") and "private" not in str(parts)
    (rota.home / "secrets.json").unlink()
    status, parts = examine(rota)
    assert status == 1 and "model scripted (key)" in parts["Secrets"]


def test_a_channel_whose_secret_is_gone_is_named(rota, model):
    rota.ok("add", "Haiku", "--prompt", "Write a haiku.")
    with WebService() as service:
        rota.ok("notify", "add", f"json://me:private@{service.host}", "--name", "pager")
    (rota.home / "secrets.json").unlink()
    parts = examine(rota)[1]
    assert "These are gone: channel pager." in parts["Secrets"]
    assert parts["Delivery"].startswith("broken: The address of the channel pager is gone.")


def test_a_mail_server_is_signed_in_to_only_on_request_and_gets_no_message(rota):
    with MailServer(password="right") as server:
        options = ("--server", server.address, "--password-env", "PASSWORD", "--no-check")
        for password, state in (("right", "ok"), ("wrong", "warning: mail:")):
            rota.environment["PASSWORD"] = password
            rota.ok("notify", "add", "mail", ME, *options, "--replace")
            assert examine(rota)[1]["Delivery"].startswith("ok")
            assert examine(rota, "--live")[1]["Delivery"].startswith(state)
    assert server.received == []


def test_a_routine_that_waits_for_review_is_named(rota, model, tmp_path):
    (folder := tmp_path / "shop").mkdir()
    rota.ok("add", "Fix", "--prompt", "Fix it.", "--folder", folder, "--mode", "edit")
    assert examine(rota)[1]["Routines"].startswith("warning: Waiting for your review: Fix.")
    rota.ok("grant", "Fix", "--yes")
    assert examine(rota)[1]["Routines"].startswith("ok")


def test_a_routine_that_rota_paused_is_named_and_one_that_you_paused_is_not(rota):
    for name in ("Failing", "Resting"):
        rota.ok("add", name, "--prompt", "Write a haiku.", "--pause-after", 1)
    rota.ok("pause", "Resting")
    assert rota("run", "Failing").status == 1
    assert examine(rota)[1]["Routines"].startswith("warning: Paused by Rota: Failing. ")


def test_an_agent_counts_as_a_routine_does(rota):
    rota.ok("agent", "add", "Editor", "--prompt", "You edit.")
    parts = examine(rota)[1]
    assert parts["Routines"].startswith("broken: Editor cannot run: No model")
    assert parts["Service"].startswith("broken")


def test_a_running_rota_that_cannot_reach_the_relay_is_not_called_fine(rota, relay, monkeypatch):
    rota.found(relay.url, relay.token)
    with closing(Home(rota.home)) as home:
        link.note_problem(home.space, SyncError("Its certificate is not trusted."))
    monkeypatch.setattr(Home, "is_up", True)
    assert "warning: The running Rota is not connected" in examine(rota)[1]["Relay"]


def test_an_organizations_relay_is_told_from_ones_own(rota, relay):
    rota.ok("org", "create", "Acme", "--as", "Ada", "--relay", relay.url, "--token", relay.token)
    assert examine(rota)[1]["Relay"].startswith("ok: Acme: ")


def test_the_relay_is_asked_and_gives_the_time(rota, relay, monkeypatch):
    rota.found(relay.url, relay.token)
    status, parts = examine(rota)
    assert (status, parts["Relay"][:2], parts["Clock"][:2]) == (0, "ok", "ok")
    with monkeypatch.context() as slow:
        slow.setattr(Native, "now", lambda _: time.time() - 3600)
        status, parts = examine(rota)
    assert status == 1 and "seconds behind the relay's" in parts["Clock"]
    relay.kill()
    status, parts = examine(rota)
    assert status == 1 and "Cannot reach" in parts["Relay"]
    assert parts["Clock"].startswith("unchecked")


def newer(file):
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA user_version = 99")


def overwritten(file):
    file.write_bytes(b"rubbish" * 1000)


def one_bad_page(file):
    with closing(sqlite3.connect(file)) as database:
        query = "SELECT rootpage FROM sqlite_master WHERE name = 'routines_deleted'"
        (page,) = database.execute(query).fetchone()
    with file.open("r+b") as opened:
        opened.seek((page - 1) * 4096)
        opened.write(b"\xff" * 4096)


@pytest.mark.parametrize(
    ("harm", "words"),
    [(newer, "Upgrade Rota"), (overwritten, "damaged"), (one_bad_page, "damaged")],
)
def test_a_store_that_cannot_be_used_is_explained_and_left_alone(rota, harm, words):
    rota.ok("add", "Haiku", "--prompt", "Write a haiku.")
    harm(file := rota.home / "rota.db")
    before = file.read_bytes()
    status, parts = examine(rota)
    assert status == 1 and parts["Store"].startswith("broken") and words in parts["Store"]
    assert {"Service", "Disk"} <= parts.keys() and file.read_bytes() == before
    assert "Nothing was changed" not in parts["Store"]


@pytest.mark.parametrize(("free", "state"), [(500 * 2**20, "warning"), (2**20, "broken")])
def test_a_filling_disk_is_noticed(rota, monkeypatch, free, state):
    usage = shutil.disk_usage(".")._replace(free=free)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert examine(rota)[1]["Disk"].startswith(state)
