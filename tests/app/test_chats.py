"""A chat of its own and a routine's, on the computer that answers them. One visit, in steps."""

import re
from importlib.resources import files

import pytest
from playwright.sync_api import expect

from rota_engine.ops.files import LARGEST
from tests.support.browser import PATIENCE, Tab
from tests.support.cli import until
from tests.support.scripted_model import Fail, ScriptedModel, Trickle, call

pytestmark = pytest.mark.timeout(400)

_TABLE = """| Package | Installed | Latest | Maintainer | Recommendation |
| --- | --- | --- | --- | --- |
| requests | 2.31.0 | 2.32.3 | Foundation | Upgrade |"""


def test_a_user_chats_approves_a_call_and_follows_up_a_run(browser, laptop):
    shop = laptop.home.with_name("shop")
    shop.mkdir()
    script = [
        call("write_file", path="plan.txt", content="Ship it."),
        "The plan is written.",
        Fail(400, "no such model"),
        Trickle(0.2),
        f"One package is **out of date**.\n\n{_TABLE}",
        "Since May.",
        "I have looked.",
    ]
    with ScriptedModel(script) as model, Tab(browser) as tab:
        laptop.use_model(model.url)
        tab.open(f"{laptop.serve().link}#/chats")
        _start_and_approve(tab, shop)
        _see_a_failure_then_stop_an_answer(tab)
        _keep_typed_text(tab)
        _add_download_and_remove_a_file(tab, laptop.home.with_name("prices.csv"))
        _set_modes_and_revoke(tab, laptop)
        _rename_and_delete(tab, laptop)
        _follow_up_a_run(tab, laptop, model)
        _start_in_plan_mode(tab, laptop)


def test_the_picker_reads_just_enough_to_tell_that_a_file_is_too_large():
    script = (files("rota_clients.app") / "assets" / "picking.js").read_text()
    assert f"MOST_READ = {LARGEST + 1};" in script


def _closed(tab, role="alertdialog"):
    expect(tab.page.get_by_role(role)).to_have_count(0, timeout=PATIENCE)


def _say(tab, text):
    tab.fill("Message", text)
    tab.press(re.compile("^Send$"))


def _start_and_approve(tab, shop):
    tab.sees("No chats yet")
    tab.press("New chat")
    tab.press("Where")
    tab.fill("Folder", str(shop / "absent"))
    _say(tab, "Write the plan.")
    tab.rejects("Folder", "absent")
    tab.fill("Folder", str(shop))
    tab.press("Send")
    tab.sees("It asks to call write_file")
    tab.sees("Ship it.")
    assert tab.unnamed() == []
    tab.press("Always in this chat")
    tab.sees("The plan is written.")
    assert (shop / "plan.txt").read_text() == "Ship it."


def _see_a_failure_then_stop_an_answer(tab):
    _say(tab, "Go on.")
    tab.sees("no such model")
    tab.press("Send again")
    tab.sees("aaaaa")
    tab.press("Stop")
    tab.sees("Stopped")


def _keep_typed_text(tab):
    assert tab.focus("Message").input_value() == ""
    tab.fill("Message", "Half a thou")
    tab.press("Back")
    tab.sees("New chat")
    tab.press("Write the plan.")
    expect(tab.focus("Message")).to_have_value("Half a thou", timeout=PATIENCE)


def _pick(tab, path, content):
    path.write_bytes(content)
    with tab.page.expect_file_chooser() as chooser:
        tab.control("Add a file").click()
    chooser.value.set_files(path)


def _add_download_and_remove_a_file(tab, path):
    _pick(tab, path, bytes(10 * LARGEST))
    tab.sees("prices.csv is past the limit")
    _pick(tab, path, b"a,b\n\xff")
    tab.press("1 file")
    tab.sees("5 bytes")
    with tab.page.expect_download() as download:
        tab.choose("More: prices.csv", "Download")
    assert download.value.path().read_bytes() == path.read_bytes()
    _closed(tab, "menuitem")
    tab.choose("More: prices.csv", "Remove")
    tab.sees("Remove prices.csv?")
    tab.answer("Remove")
    tab.dialog_loses("Remove prices.csv?")
    tab.sees("None yet.")
    tab.answer("Close")
    _closed(tab)


def _set_modes_and_revoke(tab, laptop):
    tab.choose("Standard", "Full access: does not ask")
    tab.sees("Use the network from commands")
    assert laptop.json("chats")[0]["mode"] == "standard"
    tab.answer("Give Full access")
    _closed(tab)
    until(lambda: laptop.json("chats")[0]["mode"] == "full")
    tab.choose("Full access", "Plan: only looks")
    until(lambda: laptop.json("chats")[0]["mode"] == "plan")
    tab.choose("More", "Saved approvals")
    tab.sees("Change files in its folder")
    tab.press("Revoke")
    tab.sees("No approvals are saved.")
    tab.answer("Close")
    _closed(tab)
    assert laptop.json("chats", "approvals") == []


def _rename_and_delete(tab, laptop):
    tab.choose("More", "Rename")
    tab.fill("Name", "Planning")
    tab.answer("Rename")
    _closed(tab)
    until(lambda: laptop.json("chats")[0]["name"] == "Planning")
    tab.choose("More", "Delete the chat")
    tab.answer("Delete")
    tab.sees("No chats yet")


def _start_in_plan_mode(tab, laptop):
    tab.go("/chats/new")
    tab.sees("What would you like to know?")
    tab.choose("Standard", "Plan: only looks")
    tab.sees("Plan mode")
    _say(tab, "Look around.")
    tab.sees("I have looked.")
    assert laptop.json("chats")[0]["mode"] == "plan"


def _follow_up_a_run(tab, laptop, model):
    laptop.ok("add", "Dependencies", "--prompt", "Check the dependencies.")
    assert laptop.start("run", "Dependencies").wait().status == 0
    tab.sees("1 new")
    tab.press("Dependencies")
    tab.sees("Recommendation")
    until(lambda: laptop.json("chats")[0]["unread"] == 0)
    tab.press("Follow up")
    tab.sees("About the run of Today")
    _say(tab, "Since when?")
    tab.sees("Since May.")
    assert "One package is" in str(model.requests[-1])

    laptop.ok("rm", "Dependencies", "--yes")
    tab.sees("Its routine was deleted.")
    tab.sees("Since May.")
