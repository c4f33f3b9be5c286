"""Runs on one device, each in a real worker process."""

import json
import signal
import time
import urllib.request
from datetime import UTC, datetime

import pytest

from rota_engine.host import embedded
from tests.support import scripted_model
from tests.support.cli import PATIENCE, SOON, until
from tests.support.scripted_model import Fail, Hang, Say, Trickle, call


def test_run_prints_the_result_alone_on_stdout_and_the_steps_beside_it(rota, scripted, tmp_path):
    (tmp_path / "notes.txt").write_text("Buy tea.")
    read = Say("Let me look.", calls=(("read_file", {"path": "notes.txt"}),))
    scripted([call("read_file", path="missing.txt"), read, Say(("You need ", "tea."))], rota)
    rota.ok("add", "Notes", "--prompt", "Read my notes.", "--folder", tmp_path)
    done = rota("run", "Notes")
    assert (done.status, done.out) == (0, "You need tea.\n")
    assert done.err.count('> read_file(path="notes.txt")') == 1
    assert "3 requests, 300 tokens in, 30 out" in done.err

    # A tool failed on the way, and the run is completed and delivered all the same.
    (item,) = rota.json("inbox")
    assert (item["run"]["status"], item["text"]) == ("completed", "You need tea.")
    transcript = rota.ok("log", "Notes")
    for part in ("Read my notes.", "Let me look.", "Buy tea.", "You need tea."):
        assert transcript.count(part) == 1
    assert rota.json("inbox") == []


def test_a_saved_result_keeps_its_tabs_and_a_paused_routine_says_so(rota, haiku, scripted):
    scripted(["all:\n\techo \x1b[2J"], rota)
    rota.ok("pause", "Haiku")
    done = rota("run", "Haiku")
    assert done.out.startswith("all:\n\techo ") and "\x1b" not in done.out
    assert "still paused" in done.err


def test_a_refused_step_is_not_completed_however_politely_the_model_goes_on(
    rota, scripted, tmp_path
):
    (tmp_path / ".env").write_text("PASSWORD=hunter2")
    scripted([call("read_file", path=".env"), "Sorry, all is well."], rota)
    rota.ok("add", "Peek", "--prompt", "Look.", "--folder", tmp_path)
    done = rota("run", "Peek", "--json")
    assert (done.status, done.json["status"]) == (1, "needs permission")
    assert ".env" in done.json["reason"]


def test_an_empty_answer_fails_and_two_failures_in_a_row_pause(rota, haiku, scripted):
    model = scripted(lambda _: "", rota)
    first = rota("run", "Haiku", "--json")
    assert (first.status, first.json["status"], first.json["result"]) == (1, "failed", None)
    assert rota.json("show", "Haiku")["enabled"]
    assert model.requests
    scripted([Fail(401, "bad key")], rota)
    assert "now paused" in rota("run", "Haiku").err
    assert "2 failed runs in a row" in rota.json("show", "Haiku")["paused_reason"]
    assert [item["kind"] for item in rota.json("inbox")] == ["paused", "result", "result"]


def test_the_inbox_says_why_a_run_failed_whatever_it_answered(rota, scripted):
    scripted(["All is well."], rota)
    rota.ok("add", "Haiku", "--prompt", "Write a haiku.", "--budget-tokens", "50")
    run = rota("--json", "run", "Haiku").json
    assert [item["text"] for item in rota.json("inbox")] == [run["reason"]]
    assert "No refused call of that run" in rota("approve", run["id"][:8]).err


def test_a_run_whose_folder_is_gone_fails_before_any_model_call(rota, scripted, tmp_path):
    model = scripted([], rota)
    (folder := tmp_path / "project").mkdir()
    rota.ok("add", "B", "--template", "code-briefing", "--folder", folder)
    folder.rmdir()
    done = rota("run", "B")
    assert done.status == 1 and "--folder DIR" in done.err
    assert not model.requests


def test_a_run_killed_with_its_daemon_is_interrupted_and_the_next_slot_fires(rota, haiku, scripted):
    model = scripted([Hang(), "Second time lucky."], rota)
    daemon = rota.up()
    rota.ok("edit", "Haiku", "--when", SOON)
    assert model.asked.wait(PATIENCE)
    daemon.kill()
    rota.ok("edit", "Haiku", "--when", SOON)
    rota.up().line("Haiku: Completed.")
    assert rota.statuses("Haiku") == ["completed", "interrupted"]
    assert len(model.requests) == 2


@pytest.mark.parametrize(
    ("command", "reason"), [("stop", "Stopped"), ("pause", "paused"), ("rm", "deleted")]
)
def test_a_command_from_another_terminal_ends_a_run(rota, haiku, scripted, command, reason):
    model = scripted([Hang()], rota)
    running = rota.start("run", "Haiku", "--json")
    assert model.asked.wait(PATIENCE)
    assert "already running" in rota("run", "Haiku").err
    rota.ok(command, "Haiku")
    done = running.wait()
    assert (done.status, done.json["status"]) == (1, "cancelled")
    assert reason in done.json["reason"]
    assert rota.json("show", "Haiku")["enabled"] == (command != "pause")


def test_ctrl_c_ends_a_run_but_only_stops_the_watching_of_a_log(rota, haiku, scripted):
    model = scripted([Trickle()], rota)
    running = rota.start("run", "Haiku")
    assert model.asked.wait(PATIENCE)
    watching = rota.start("log", "Haiku")
    watching.line("Write a haiku.")
    assert watching.stop(signal.SIGINT).status == 1
    assert rota.statuses("Haiku") == ["running"]
    following = rota.start("log", "Haiku")
    following.line("Write a haiku.")
    assert running.stop(signal.SIGINT).status == 1
    assert rota.statuses("Haiku") == ["cancelled"]
    assert "Cancelled" in following.wait().out


def test_up_refuses_a_second_of_itself_and_records_its_run_when_it_is_stopped(
    rota, haiku, scripted
):
    model = scripted([Hang()], rota)
    daemon = rota.up()
    assert rota.json("status")["up"]
    second = rota("up", "--no-open", "--port", model.url.split(":")[2].removesuffix("/v1"))
    assert second.status == 1 and "already running" in second.err
    running = rota.start("run", "Haiku", "--json")
    assert model.asked.wait(PATIENCE)
    stopped = daemon.stop(signal.SIGINT)
    assert (stopped.status, stopped.err) == (0, "")
    assert "Haiku: Interrupted." in stopped.out
    assert running.wait().json["status"] == "interrupted"


def test_a_slot_runs_while_up_waits_for_a_run_in_the_foreground(rota, haiku, scripted):
    model = scripted([Hang("Slow."), "On time."], rota)
    running = rota.start("run", "Haiku")
    assert model.asked.wait(PATIENCE)
    rota.start("up", "--no-ui")
    soon = datetime.fromtimestamp(int(time.time()) + 4, UTC).isoformat()
    rota.ok("add", "Soon", "--prompt", "Go.", "--when", soon, "--missed", "skip")
    until(lambda: rota.statuses("Soon") == ["completed"])
    model.release()
    assert running.wait().out == "Slow.\n"


def test_up_serves_the_app_at_the_link_that_it_prints(rota):
    daemon = rota.start("up", "--no-open", "--port", 0, "--json")
    link = json.loads(daemon.line())["link"]
    browser = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
    )
    with browser.open(link, timeout=PATIENCE) as page:
        assert b"<html" in page.read().lower()
    stopped = daemon.stop()
    assert (stopped.status, stopped.json["link"]) == (0, link)


def test_without_a_model_a_script_is_told_how_to_add_one(rota, haiku):
    done = rota("run", "Haiku", "--json")
    assert done.status == 1 and "rota model add" in done.json["reason"]


def test_without_a_model_a_person_is_offered_ollamas(rota, haiku, scripted, monkeypatch):
    def list_models(handler):
        handler._begin(200, "application/json")
        handler.wfile.write(b'{"data": [{"id": "tiny"}, {"id": "large"}]}')

    monkeypatch.setattr(scripted_model._Handler, "do_GET", list_models, raising=False)
    ollama = scripted(["Old pond."])
    rota.environment["OLLAMA_HOST"] = ollama.url.removesuffix("/v1")
    done = rota.typing("7\n2\n", "run", "Haiku")
    assert (done.status, done.out) == (0, "Old pond.\n")
    assert ollama.requests[0]["model"] == "large"


def test_the_embedded_model_is_downloaded_only_after_a_yes(rota, monkeypatch):
    def fetch(offer, progress):
        for done in (0, offer.download_bytes // 2, offer.download_bytes):
            progress("Downloading", done, offer.download_bytes)
        embedded.model_file().parent.mkdir()
        embedded.model_file().touch()

    monkeypatch.setattr(embedded, "offer", lambda: embedded.Offer(1_900_000_000, 1_900_000_000))
    monkeypatch.setattr(embedded, "fetch", fetch)
    unasked, declined = rota("model", "add", "local"), rota.typing("n\n", "model", "add")
    assert (unasked.status, declined.status) == (2, 1)
    assert "1.9 GB" in unasked.err and "--yes" in unasked.err and "1.9 GB" in declined.err
    assert rota.json("model", "list") == []
    assert "50%  950 MB of 1.9 GB" in rota("model", "add", "local", "--yes").err
    assert rota.json("model", "add", "local")["default"]


def test_models_are_listed_without_their_secrets(rota):
    rota.environment["KEY"] = "key-secret"
    rota.use_model("http://me:url-secret@127.0.0.1:9/v1", "--key-env", "KEY")
    rota.ok("model", "add", "openai", "--id", "big", "--key-env", "KEY", "--no-check")
    assert "secret" not in rota.ok("model", "list") + rota.ok("model", "list", "--json")
    assert rota.json("model", "default", "openai")["default"]
    rota.ok("model", "remove", "openai")
    assert [(each["name"], each["default"]) for each in rota.json("model", "list")] == [
        ("scripted", True)
    ]
