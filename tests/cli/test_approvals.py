"""Approving each kind of refused call, once and always, with real workers."""

import re

import pytest

from rota_engine.model.job import Resume
from rota_engine.model.run import Status
from tests.support import websites
from tests.support.cli import until
from tests.support.jobs import run_script
from tests.support.sandbox import make_skill, require_bubblewrap
from tests.support.scripted_model import Say, call
from tests.support.toolbox import REFUSED, Toolbox
from tests.support.website import Page, Website

NOTE = call("write_file", path="note.txt", content="Hello")
COUNT = call("run_skill_script", name="word-count", script="scripts/count.py", arguments=["notes"])


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop" / "notes").write_text("one two three")
    return tmp_path / "shop"


def refused(rota, *options):
    rota.ok("add", "Job", "--prompt", "Do the job.", *options)
    rota.ok("grant", "Job", "--yes")
    assert rota("--json", "run", "Job").json["status"] == "needs permission"


def results(request):
    return [each["content"] for each in request["messages"] if each["role"] == "tool"]


@pytest.mark.parametrize("answer", ["--once", "--always"])
def test_a_secret_file_a_script_and_a_private_address(rota, shop, scripted, tmp_path, answer):
    require_bubblewrap()
    (shop / ".env").write_text("MODE=test")
    rota.ok("skill", "add", make_skill(tmp_path))
    with Website({"/": Page(b"All is well.", "text/plain")}) as nas:
        steps = (call("read_file", path=".env"), COUNT, call("fetch_page", url=nas.url))
        model = scripted([Say(calls=tuple(step.calls[0] for step in steps)), "Done."], rota)
        refused(rota, "--folder", shop, "--allow", "web")
        assert [rota("approve", answer, "--yes").status for _ in steps] == [1, 1, 0]
    secret, counted, page = results(model.requests[1])
    assert (secret, counted[-7:], page[-12:]) == ("MODE=test", "3 words", "All is well.")
    assert len(nas.asked) == 1
    kept = {"secret-files", "scripts:word-count", nas.power} if answer == "--always" else set()
    shown = rota.json("grant", "Job", "--show")
    assert {each["name"] for each in shown["powers"]} == {"chat-files", "folder-read", "web", *kept}
    assert not shown["needs_review"]


def test_a_command_in_full_access_is_shown_exactly_and_with_its_network(rota, shop, scripted):
    require_bubblewrap()
    steps = [call("run_command", command=each) for each in ("echo \r# ; touch one", "touch two")]
    scripted([*steps, "Done."], rota)
    refused(rota, "--folder", shop, "--mode", "full")
    shown = rota("approve", "--yes").out
    assert "echo \\r# ; touch one" in shown and "use the network from commands" in shown
    assert {path.name for path in shop.iterdir()} == {"notes", "one"}
    assert "Do the job." in rota.ok("approve", "--always", "--yes")
    assert (shop / "two").exists()
    rota.ok("edit", "Job", "--mode", "edit")
    held = {each["name"] for each in rota.json("grant", "Job", "--show")["powers"]}
    assert held == {"chat-files", "folder-read", "folder-write", "commands"}


def test_a_call_still_waits_if_its_run_could_not_go_on(rota, shop, scripted, tmp_path):
    require_bubblewrap()
    skill = make_skill(tmp_path)
    rota.ok("skill", "add", skill)
    scripted([COUNT], rota)
    refused(rota, "--folder", shop)
    shop.rename(tmp_path / "away")
    assert "still waits" in rota("approve", "--yes").err
    (tmp_path / "away").rename(shop)
    (skill / "scripts/count.py").write_text("print('something else')")
    rota.ok("skill", "add", skill)
    assert "Skill word-count" in rota("approve", "--always", "--yes").err
    rota.ok("budget", "set", "--day-requests", "1")
    assert "budget" in rota("approve", "--yes").err
    assert rota.statuses("Job") == ["needs permission"]


def test_a_trusted_device_keeps_no_power_for_an_edit_that_nobody_saw(rota, server, shop, scripted):
    scripted([NOTE], rota)
    refused(rota, "--folder", shop)
    rota.ok("grant", "Job", "--trust", "server", "--yes")
    rota.ok("edit", "Job", "--prompt", "Delete everything.")
    rota.ok("sync")
    assert "only once" in server("approve", "--always", "--yes").err
    assert rota.json("grant", "Job", "--yes")["changes"]
    assert not rota.json("grant", "Job", "--show")["changes"]


def test_a_trusted_device_answers_a_review(rota, server, shop, scripted):
    scripted([], rota)
    rota.ok("add", "Job", "--prompt", "Tidy.", "--folder", shop, "--mode", "edit")
    rota.ok("grant", "Job", "--trust", "server", "--yes")
    server.ok("sync")
    server.ok("edit", "Job", "--prompt", "Tidy well.")
    server.ok("grant", "Job", "--yes")
    rota.up()
    until(lambda: rota.json("show", "Job")["instructions"] == "Tidy well.")
    until(lambda: not rota.json("show", "Job")["needs_review"])
    assert rota.json("grant", "Job", "--show")["trusted"] == ["server"]


def test_a_click_is_approved_only_for_always_and_old_numbers_hit_nothing(rota, scripted):
    websites.program()
    pages = {"/": "<form action=/bought><button>Buy</button></form>", "/bought": "<p>Thanks"}

    def script(request):
        said = results(request)
        number = len(said) == 4 and int(re.search(r"\[(\d+): ", said[2])[1])
        opening, old = call("browser_open", url=site.url), call("browser_click", ref=1)
        return [opening, old, opening, old, call("browser_click", ref=number), "Done."][len(said)]

    with websites.Site(pages) as site:
        model = scripted(script, rota)
        refused(rota, "--allow", f"browser-site:{site.host}")
        once = rota("approve", "--yes")
        assert (once.status, "--always" in once.err) == (2, True)
        rota.ok("approve", "--always", "--yes")
    first, gone, _, stale, bought = results(model.requests[-1])
    assert "[1: button Buy]" in first and "Nothing was done" in gone
    assert "has no 1 now" in stale and "Thanks" in bought
    assert len([path for path in site.paths if path.startswith("/bought")]) == 1


def test_a_site_is_approved_once_and_a_call_without_arguments_is_shown(rota, scripted):
    websites.program()
    with websites.Site({"/": "<p>Three orders"}) as site:
        model = scripted([call("browser_open", url=site.url), call("browser_read")], rota)
        refused(rota)
        assert rota("approve", "--yes").status == 1
    assert "Three orders" in results(model.requests[1])[0]
    assert "asks to call browser_read" in rota("approve", "--yes").out


def test_an_approval_does_not_pass_to_another_call_with_the_same_id(shop):
    stopped = run_script([NOTE], shop).outcome.stopped
    # As if a connector had dropped the tool. The model's next call is numbered as its first was.
    messages = stopped.messages.replace("write_file", "jot")
    resume = Resume(messages, stopped.id, frozenset(stopped.powers))
    other = call("write_file", path="other.txt", content="Not shown")
    ran = run_script([other, "Done."], shop, job={"resume": resume})
    assert (ran.outcome.status, ran.outcome.stopped.id) == (Status.NEEDS_PERMISSION, stopped.id)
    assert not (shop / "other.txt").exists()


def test_a_dry_run_says_that_a_read_needs_the_grant(shop):
    (shop / ".env").write_text("MODE=test")
    with Toolbox(shop, pretend=frozenset({"folder-read", "secret-files"})) as box:
        assert box("read_file", path=".env") == REFUSED
        assert "rota grant" in box.lacking["secret-files"]
