"""A page load is slow, so each test is a whole visit, in steps that read as a specification."""

import re

import pytest

from tests.support.browser import DESKTOP, PHONE, Tab
from tests.support.cli import until
from tests.support.marks import slow
from tests.support.repos import make_repo
from tests.support.scripted_model import Hang, ScriptedModel, call

_KEEP_SOCKET = """window.WebSocket = class extends WebSocket {
    constructor(...given) { window.socket = super(...given) }
}"""


@pytest.mark.parametrize(
    "size", [pytest.param(DESKTOP, marks=slow), PHONE], ids=["desktop", "phone"]
)
def test_a_new_user_gets_a_result_then_edits_and_restores(browser, laptop, bystander, size):
    site = f"http://{bystander.host}"
    answer = f"It costs $5 or $9. 🚀 日本語\n\n![chart]({site}/leak.png) [Details]({site}/more?a=1)"
    script = [call("git_log", since="7 days"), answer, call("git_status"), Hang()]
    with ScriptedModel(script) as model, Tab(browser, size) as tab:
        up = laptop.serve()
        tab.open(up.link)
        assert "key" not in tab.page.url
        _pick_a_model(tab, model)
        assert not any("emoji.woff2" in each or "cjk.woff2" in each for each in tab.requests)
        _get_a_first_result(tab, make_repo(laptop.home.parent / "shop"))
        _see_a_link_before_opening_it(tab, site)
        _watch_a_run_and_stop_it(tab, laptop)
        _edit(tab, laptop)
        _restore_a_version(tab, laptop)
        _delete_and_restore(tab, laptop)

        assert {"emoji.woff2", "cjk.woff2"} <= {each.rpartition("/")[2] for each in tab.requests}
        own = (f"http://127.0.0.1:{up.port}/", "blob:", "data:")
        assert [each for each in tab.requests if not each.startswith(own)] == []
        assert set(bystander.asked) == {"/v1/models"}
        assert up.stop().status == 0


def _pick_a_model(tab, model):
    tab.sees("Ollama is running here, with 2 models")
    tab.press("Connect to a server")
    tab.fill("Address", "not an address")
    tab.fill("Model id", "test")
    tab.answer("Check and add")
    tab.sees("is not a web address")
    tab.fill("Address", model.url)
    tab.answer("Check and add")
    tab.sees("Pick your first routine")


def _get_a_first_result(tab, folder):
    tab.press("Code briefing")
    tab.fill("Project folder", str(folder))
    tab.answer("Create and run")
    tab.sees("Completed")
    tab.sees("It costs $5 or $9. 🚀 日本語")
    tab.loses("Add CSV export")
    tab.press(re.compile("^git_log"))
    tab.sees("Add CSV export")
    assert tab.unnamed() == []


def _see_a_link_before_opening_it(tab, site):
    tab.sees("Image: chart")
    tab.page.get_by_text("Details", exact=True).dispatch_event("click")
    tab.sees(f"{site}/more?a=1")
    tab.answer("Cancel")
    tab.loses("Open this link?")


def _watch_a_run_and_stop_it(tab, laptop):
    tab.press("Back")
    tab.press("Run now")
    tab.sees("git_status()")
    assert laptop.statuses("Code briefing") == ["running", "completed"]
    tab.press("Stop")
    tab.sees("Cancelled")
    tab.page.go_back()
    tab.sees("50%")


def _edit(tab, laptop):
    tab.press("Edit")
    tab.fill("Name", "Morning briefing")
    tab.page.go_back()
    tab.answer("Keep editing")
    tab.loses("Discard changes?")
    until(lambda: tab.route.endswith("/edit"))

    tab.fill("In words", "every 2 minutes")
    tab.press("Save")
    tab.rejects("In words", "at least 5 minutes apart")
    tab.press("Weekly")
    tab.press("Sat")
    tab.sees("Fridays and Saturdays at 09:00")
    assert tab.unnamed() == []
    tab.press("Save")
    tab.sees("Saved")
    saved = laptop.json("show", "Morning briefing")
    assert saved["schedule"].endswith("Fridays and Saturdays at 09:00")


def _restore_a_version(tab, laptop):
    tab.choose("More", "Version history")
    tab.sees("Morning briefing")
    tab.press("Restore")
    tab.sees("Restored")
    assert [each["name"] for each in laptop.json("list")] == ["Code briefing"]


def _delete_and_restore(tab, laptop):
    tab.press("Back")
    tab.choose("More", "Delete")
    tab.sees("No routines yet")
    tab.press("Trash")
    tab.press("Restore")
    tab.sees("The trash is empty")
    assert [each["name"] for each in laptop.json("list")] == ["Code briefing"]


def test_a_keyboard_user_creates_and_finds_a_routine_and_the_tab_outlives_rota(browser, laptop):
    for number in range(14):
        laptop.ok("add", f"Report {number:02}", "--prompt", "Report.")
    with Tab(browser) as tab:
        up, keys = laptop.serve(), tab.page.keyboard
        tab.page.add_init_script(_KEEP_SOCKET)
        tab.open(f"{up.link}#/templates")
        tab.press("Blank routine")
        tab.focus("Name")
        keys.type("Haiku")
        for label in ("Description", "Instructions"):
            keys.press("Tab")
            tab.has_focus(label)
        keys.type("Write one.")

        # A lost connection, as after sleep, costs no text.
        tab.focus("Name")
        with tab.page.expect_event("load"):
            tab.page.evaluate("socket.close()")
        tab.wake()
        assert tab.focus("Instructions").input_value() == "Write one."
        keys.press("Control+Enter")
        tab.sees("Created")
        assert laptop.json("show", "Haiku")["instructions"] == "Write one."

        tab.control("Routines").focus()
        tab.frames(5)
        keys.press("Enter")
        tab.sees("1–12 of 15")
        tab.press("Next page")
        tab.sees("Report 13")
        keys.press("/")
        tab.has_focus("Search")
        keys.type("haik")
        tab.loses("Report")
        tab.press("Enabled: Haiku")
        until(lambda: not laptop.json("show", "Haiku")["enabled"])
        assert tab.unnamed() == []

        assert up.stop().status == 0
        laptop.ok("edit", "Haiku", "--name", "A haiku")
        with tab.page.expect_event("load"):
            laptop.serve(up.port)
        tab.wake()
        tab.sees("A haiku")
        tab.go("/routines/unknown")
        tab.sees("That routine no longer exists.")
