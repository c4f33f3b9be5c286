"""Chats, approvals and teams on a phone, in Chromium, against a real relay and a real runner."""

import json
import re

import pytest

from tests.support.browser import Machine
from tests.support.cli import until
from tests.support.scripted_model import ScriptedModel, Trickle, call
from tests.web.handset import Handset

pytestmark = pytest.mark.timeout(600)


def test_a_question_typed_on_the_phone_is_answered_by_the_computer(tmp_path, app_relay):
    shop = tmp_path / "shop"
    shop.mkdir()
    script = [
        call("read_chat_file", name="prices.csv"),
        "Tea is the cheapest.",
        Trickle(0.2),
        call("run_command", command="echo done > note.txt"),
        "The note is written.",
    ]
    with (
        ScriptedModel(script) as model,
        Machine(tmp_path / "laptop") as laptop,
        Handset(tmp_path / "phone", app_relay.port) as phone,
    ):
        laptop.use_model(model.url)
        laptop.found(app_relay.url, app_relay.token)
        laptop.up()
        phone.open(json.loads(laptop.start("invite", "--role", "editor", "--json").line())["link"])
        phone.ready()
        phone.press("Pair")
        phone.sees("Synced")
        _ask_about_a_file(phone, tmp_path / "prices.csv", model)
        _watch_an_answer_and_stop_it(phone)
        _answer_as_a_named_device(phone, laptop, shop)
        _draft_without_a_model(phone)
        _add_a_trigger(phone, laptop)
        _work_a_board(phone, laptop)
        _join_an_organization(phone, laptop, app_relay.token)
        assert phone.problems == []


def _say(phone, text):
    phone.fill("Message", text)
    phone.press(re.compile("^Send$"))


def _ask_about_a_file(phone, path, model):
    path.write_text("tea,2\ncoffee,3\n")
    phone.press("Chats")
    phone.press("New chat")
    phone.sees("laptop · no folder")
    with phone.page.expect_file_chooser() as chooser:
        phone.control("Add a file").click()
    chooser.value.set_files(path)
    phone.sees("On laptop")
    _say(phone, "Which is the cheapest?")
    phone.sees("Tea is the cheapest.")
    assert all(each in str(model.requests[1]) for each in ("Which is the cheapest?", "coffee,3"))
    phone.press("1 file")
    with phone.page.expect_download() as download:
        phone.choose("More: prices.csv", "Download")
    assert download.value.path().read_text() == path.read_text()
    phone.answer("Close")


def _watch_an_answer_and_stop_it(phone):
    _say(phone, "Go on.")
    phone.sees("aaaaa")
    phone.press("Stop")
    phone.sees("Stopped by the user.")


def _answer_as_a_named_device(phone, laptop, shop):
    options = ("--prompt", "Write a note.", "--folder", shop, "--mode", "edit")
    id = laptop.json("add", "Notes", *options)["id"]
    phone.go("/inbox")
    phone.press("Notes")
    phone.sees("Only laptop, which runs it, can approve that.")
    assert phone.control("Approve").count() == 0
    (name,) = [each["name"] for each in laptop.json("devices") if each["role"] == "editor"]
    laptop.ok("grant", "Notes", "--trust", name, "--yes")
    phone.sees("Nothing needs review.")

    phone.go(f"/routines/{id}/edit")
    phone.fill("Instructions", "Write a short note.")
    phone.press("Save")
    phone.sees("Changed since the last approval")
    phone.press("Approve")
    phone.sees("laptop signs it")
    phone.loses("It needs review.")
    phone.press("Run now")
    phone.sees("echo done > note.txt")
    phone.press("Approve once")
    phone.sees("The note is written.")
    assert (shop / "note.txt").read_text() == "done\n"

    phone.go(f"/routines/{id}/review")
    phone.press("Revoke")
    phone.answer("Revoke")
    until(lambda: laptop.json("show", "Notes")["needs_review"])


def _draft_without_a_model(phone):
    phone.go("/templates")
    phone.fill("What, and when", "AI news brief, weekdays at 8")
    phone.press("Draft")
    phone.sees("Drafted without a model")
    phone.sees("Weekdays at 08:00")
    phone.go("/settings")
    phone.sees("Spending of all routines")


def _add_a_trigger(phone, laptop):
    phone.page.set_viewport_size({"width": 360, "height": 2000})  # Only what is in sight exists.
    phone.go(f"/routines/{laptop.json('show', 'Notes')['id']}/edit")
    phone.press("Triggers")
    phone.press("Add a trigger")
    phone.press("A webhook is called")
    phone.answer("Add")
    phone.sees("When its webhook is called")
    phone.press("Save")
    until(lambda: [each["kind"] for each in laptop.json("trigger", "list", "Notes")] == ["webhook"])


def _work_a_board(phone, laptop):
    laptop.ok("agent", "add", "Editor", "--prompt", "You edit.", "--state", "suspended")
    laptop.ok("task", "add", "Editor", "Night trains")
    phone.go("/agents")
    phone.sees("1 open task")  # The row is drawn anew when the task comes, which would lose a tap.
    phone.press("Editor")
    phone.choose("Move: Night trains", "Move to Done")
    until(lambda: laptop.json("task", "list", "Editor")[0]["state"] == "done")


def _join_an_organization(phone, laptop, token):
    laptop.ok("org", "create", "Acme", "--as", "Ada", "--token", token)
    laptop.ok("add", "Standup", "--prompt", "Sum up.", "--org", "Acme")
    inviting = laptop.start("org", "invite", "Grace", "--role", "editor", "--json")
    phone.open(json.loads(inviting.line())["link"])
    phone.ready()
    phone.answer("Join")
    phone.sees("Ada's laptop")
    phone.choose("Space", "People and policy")
    phone.press("Policy")
    phone.sees("Only an admin can change it.")
    assert phone.control("Change the policy").count() == 0
    phone.choose("Space", "Personal")
    phone.sees("Notes")
