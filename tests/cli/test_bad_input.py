"""Bad input gets one message with the next step, the right exit status, and changes nothing."""

import socket
import sqlite3
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.scripted_model import ScriptedModel


def contents(rota):
    return [rota.json(*each) for each in (["list"], ["model", "list"], ["devices"], ["status"])]


def refused(rota, status, saying, *arguments, **options):
    before = contents(rota)
    done = rota(*arguments, "--json", **options)
    assert done.status == status, done
    assert saying in done.json["error"]
    assert done.err == f"Error: {done.json['error']}\n"
    assert contents(rota) == before


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


ADD = ("add", "New", "--prompt", "Go.")


@pytest.mark.parametrize(
    ("saying", "arguments"),
    [
        ("blue moon", [*ADD, "--when", "daily at 9 every blue moon"]),
        ("5 minutes", [*ADD, "--when", "* * * * *"]),
        ("Europe/Paris", [*ADD, "--tz", "Europe/Pariss"]),
        ("not a folder", [*ADD, "--folder", "no/such/folder"]),
        ("read-only", [*ADD, "--mode", "root"]),
        ("amount in dollars", [*ADD, "--budget-cost", "nan"]),
        ("only one of", [*ADD, "--template", "code-briefing"]),
        ("UTF-8", ["add", "New", "--prompt", "caf\udce9"]),
        ("64 KB", ["add", "New", "--prompt", "x" * 70_000]),
        ("--prompt", ["add", "New"]),
        ("No such file", ["add", "New", "--prompt-file", "no-such-file"]),
        ("--folder", ["add", "New", "--template", "code-briefing"]),
        ("code-briefing", ["add", "New", "--template", "code-breifing"]),
        ("already", ["add", "HAIKU", "--prompt", "Go."]),
        ("someday", ["edit", "Haiku", "--name", "Poem", "--when", "someday"]),
        ("Did you mean 'haiku'", ["run", "Haiko"]),
        ("not in the trash", ["restore", "Haiku"]),
        ("has not run yet", ["log", "Haiku"]),
        ("No device is called", ["move", "Haiku", "--to", "mars"]),
        ("--after", ["next", "daily at 9", "--after", "soon"]),
        ("--base-url", ["model", "add", "mine", "--id", "x"]),
        ("rota model add local", ["model", "add"]),
        ("rota connect", ["sync"]),
        ("rota connect", ["invite"]),
        ("relay's address", ["connect", "relay.example.org"]),
        ("invitation link", ["join", "https://relay.example.org/join"]),
        ("typing mistake", ["recover", "AAAA-BBBB"]),
        ("recovery key is missing", ["recover"]),
        ("--quota", ["relay", "serve", "--data", "unused", "--quota", "lots"]),
        ("Did you mean 'list'", ["lsit"]),
        ("rota list --help", ["list", "--everything"]),
        ("ROUTINE", ["show"]),
    ],
)
def test_what_cannot_be_understood_is_refused(rota, haiku, saying, arguments):
    refused(rota, 2, saying, *arguments)


def test_a_prompt_file_in_another_encoding_is_refused(rota):
    refused(rota, 2, "UTF-8", "add", "New", "--prompt-file", "-", stdin="Go.".encode("utf-16"))


def test_a_time_that_has_just_passed_is_refused_and_not_moved_to_next_year(rota):
    past = datetime.now(UTC) - timedelta(minutes=5)
    refused(rota, 2, "past", *ADD, "--tz", "UTC", "--when", f"once on {past:%Y-%m-%d at %H:%M}")


def test_an_unreachable_model_is_not_added(rota, closed_port):
    refused(rota, 1, "127.0.0.1", "model", "add", "mine", "--base-url", closed_port, "--id", "x")


def test_a_model_that_cannot_call_a_tool_is_not_added(rota):
    with ScriptedModel(lambda _: "Hello.", answer_probe=False) as model:
        refused(rota, 1, "tool", "model", "add", "mine", "--base-url", model.url, "--id", "x")


def test_a_wrong_token_or_an_unreachable_relay_connects_nothing(rota, relay, closed_port):
    refused(rota, 2, "rota relay token", "connect", relay.url, "--token", "wrong")
    refused(rota, 1, "Cannot reach the relay", "connect", closed_port, "--token", relay.token)
    assert rota.json("connect", relay.url, "--token", relay.token)["recovery_key"]


def test_a_used_or_expired_invitation_lets_nobody_in(rota, device, relay):
    rota.found(relay.url, relay.token)
    used, late = rota.admit(device("server")), device("late")
    late.ok("add", "Mine", "--prompt", "Go.")
    refused(late, 2, "used", "join", used)
    rota.up()
    link, expires = rota.json("invite")["link"].rsplit(".", 1)
    refused(late, 2, "expired", "join", f"{link}.{int(expires) - 601}")
    assert len(rota.json("devices")) == 2


def test_a_damaged_store_is_reported_and_left_as_it_is(rota, haiku):
    file = rota.home / "rota.db"
    whole = file.read_bytes()
    for damaged in (b"not a database" * 100, whole[:4096] + b"\xff" * (len(whole) - 4096)):
        file.write_bytes(damaged)
        for arguments in (["list"], ADD, ["up", "--no-ui"]):
            done = rota(*arguments)
            assert done.status == 1
            assert "is damaged" in done.err and done.err.count("\n") == 1
        assert file.read_bytes() == damaged


def test_damage_that_sqlite_cannot_see_gives_no_traceback_either(rota, haiku):
    with closing(sqlite3.connect(rota.home / "rota.db")) as database, database:
        database.execute("UPDATE routines SET summary = x'9101'")
    rota.environment["ROTA_DEBUG"] = ""
    done = rota("list")
    assert done.status == 1
    assert "put back a copy" in done.err and done.err.count("\n") == 1


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_refuses_the_edit_and_loses_nothing(rota, haiku):
    limited = (
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000));"
        "from rota_clients.cli import main; main()"
    )
    rota.command = [sys.executable, "-B", "-c", limited]
    done = rota("edit", "Haiku", "--prompt", " ".join(map(str, range(11_000))))
    assert done.status == 1
    assert "disk is full" in done.err and done.err.count("\n") == 1
    assert rota.json("show", "Haiku") == haiku


def test_a_home_that_cannot_be_a_folder_is_reported(rota, tmp_path):
    (tmp_path / "file").touch()
    done = rota("--home", tmp_path / "file" / "home", "list")
    assert done.status == 1 and "Choose a folder" in done.err
