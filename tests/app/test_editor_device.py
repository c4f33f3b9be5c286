"""The app on a device that is no computer. tests/web runs it in Pyodide; this is quicker."""

import json
import sys

from tests.support.browser import PHONE, Machine, Tab
from tests.support.cli import until
from tests.support.repos import make_repo
from tests.support.scripted_model import ScriptedModel

# Its frame is also refreshed between each tap and its handler, as on a busy device.
_ROTA_WITHOUT_A_COMPUTER = """
import rota_clients.app.computer, rota_clients.cli
from flet.messaging.session import Session
dispatch = Session.dispatch_event
async def refreshing(session, *event):
    for frame in session.page.controls:
        frame.data()
    await dispatch(session, *event)
Session.dispatch_event = refreshing
rota_clients.app.computer.ThisComputer = lambda home: None
rota_clients.cli.main()
"""


def test_a_phone_pairs_creates_runs_and_removes_a_lost_computer(browser, laptop, studio, relay):
    key = laptop.found(relay.url, relay.token)
    laptop.admit(studio)
    laptop.ok("folder", "add", make_repo(laptop.home.parent / "shop"))
    command = (sys.executable, "-c", _ROTA_WITHOUT_A_COMPUTER)
    with (
        ScriptedModel(["Nothing new."]) as model,
        Machine(laptop.home.with_name("phone"), command) as phone,
        Tab(browser, PHONE) as tab,
    ):
        laptop.use_model(model.url)
        up = laptop.up()
        tab.open(phone.serve().link)
        invitation = json.loads(laptop.start("invite", "--role", "editor", "--json").line())
        tab.fill("Pairing link", invitation["link"][:-20])
        tab.press("Pair")
        tab.rejects("Pairing link", "not a whole invitation link")
        tab.fill("Pairing link", invitation["link"])
        tab.fill("Name of this device", "phone")
        tab.press("Pair")

        tab.press("Release notes")
        tab.sees("Runs on")
        tab.fill("Folder", "shop")
        tab.press("Budget and limits")
        tab.fill("Most model requests in a run", "a few")
        tab.press("Create")
        tab.rejects("Most model requests in a run", "must be a whole number")
        tab.fill("Most model requests in a run", "7")
        tab.choose("Runs missed while asleep or off", "Skip them")
        tab.sees("Skip them")
        tab.press("Create")
        tab.sees("Online")
        tab.press("Run now")
        tab.sees("Nothing new.")
        made = laptop.json("show", "Release notes")
        assert (made["device"], made["budget_requests"], made["missed"]) == ("laptop", 7, "skip")

        up.kill()
        tab.press("Devices")
        tab.sees("To pair another device, open Devices on one of your computers.")
        tab.choose("More: laptop", "Remove")
        tab.fill("Recovery key", key[::-1])
        tab.answer("Remove")
        tab.rejects("Recovery key", "typing mistake")
        tab.fill("Recovery key", key)
        tab.answer("Remove")
        tab.sees("laptop has been removed")
        assert tab.unnamed() == []

        studio.up()
        until(lambda: {each["name"] for each in studio.json("devices")} == {"studio", "phone"})
        tab.go("/inbox")
        tab.sees("It cannot move to studio yet.")
