"""Two `rota up` processes and a relay, each computer with a page of its own."""

import re

import pytest

from tests.support.browser import DESKTOP, PHONE, Tab
from tests.support.cli import until
from tests.support.marks import slow
from tests.support.repos import make_repo
from tests.support.scripted_model import ScriptedModel


@pytest.mark.parametrize(
    "sizes",
    [pytest.param((DESKTOP, PHONE), marks=slow), (PHONE, DESKTOP)],
    ids=["desktop", "phone"],
)
def test_two_computers_pair_edit_at_once_and_move_a_routine(browser, laptop, studio, relay, sizes):
    shop = make_repo(laptop.home.parent / "shop")
    laptop.ok("devices", "rename", laptop.json("status")["device"], "laptop")
    with (
        ScriptedModel(["Three commits."]) as model,
        Tab(browser, sizes[0]) as first,
        Tab(browser, sizes[1]) as second,
    ):
        for machine, tab, route in ((laptop, first, "/templates"), (studio, second, "/devices")):
            machine.use_model(model.url)
            tab.open(f"{machine.serve().link}#{route}")
        id = _create(first, laptop, shop)
        _connect(first, relay)
        _pair(first, second)
        _edit_at_once(first, second, id)
        merged = "Start with a title. 🚀 Sum up the commits. Be brief. Use bullets."
        until(lambda: studio.json("show", id)["instructions"] == merged)
        assert laptop.json("show", id)["instructions"] == merged
        _move(first, second, shop)
        _run_from_afar(first)
        assert merged in str(model.requests[0])
        assert studio.json("runs", id)[0]["device"] == "studio"
        _edit_offline_then_remove(first, second, relay)
        assert laptop.json("show", id)["device"] == "laptop"


def _create(tab, laptop, folder):
    tab.press("Blank routine")
    tab.fill("Name", "Digest")
    tab.fill("Instructions", "🚀 Sum up the commits.")
    tab.fill("Folder", str(folder))
    tab.press("Create")
    tab.sees("No runs yet")
    return laptop.json("show", "Digest")["id"]


def _connect(tab, relay):
    tab.press("On this device only")
    tab.press("Connect a relay")
    tab.fill("Relay address", relay.url)
    tab.fill("Token", relay.token)
    tab.answer("Connect")
    tab.sees(re.compile(r"([A-Z2-7]{7}-){7}[A-Z2-7]{7}"))
    tab.answer("I have saved it")
    tab.sees("Synced")


def _pair(inviter, newcomer):
    inviter.press("Pair a device")
    inviter.answer("Computer")
    inviter.sees("can also run routines")
    inviter.answer("Show the code")
    inviter.sees("QR code")
    link = inviter.read(r"http://\S+/join#[0-9a-f.]+")
    newcomer.press("Join with a link")
    newcomer.fill("Pairing link", link)
    newcomer.fill("Name of this device", "studio")
    newcomer.answer("Join")
    inviter.sees("studio has joined")
    inviter.answer("Close")
    newcomer.sees("Digest")
    assert inviter.unnamed() == []


def _edit_at_once(first, second, id):
    for tab in (first, second):
        tab.go(f"/routines/{id}/edit")
    first.focus("Instructions")
    first.page.keyboard.press("Control+End")
    first.page.keyboard.type(" Be brief.")

    second.fill("Instructions", "Start with a title. 🚀 Sum up the commits.")
    second.press("Save")
    first.sees("Changed on studio meanwhile")
    first.page.keyboard.type(" Use bullets.")
    first.press("Save")
    first.sees("No runs yet")
    second.sees("Use bullets.")


def _move(first, second, folder):
    first.press("Send to…")
    first.answer("Send")
    first.sees("It cannot move to studio yet. It needs its folder 'shop'.")
    second.press("Move here")
    second.fill("Folder on this computer", str(folder))
    second.answer("Move")
    second.sees("It now runs on this computer")
    first.control("Move here").wait_for(state="attached")


def _run_from_afar(tab):
    tab.press("Run now")
    tab.control("Move it here…").wait_for(state="attached")
    tab.answer("Run it there")
    tab.sees("Three commits.")
    tab.sees("by request on studio")


def _edit_offline_then_remove(first, second, relay):
    first.go("/")
    relay.kill()
    first.sees("Offline")
    first.press("Enabled: Digest")
    first.sees(re.compile(r"Offline · \d+ unsent"))
    relay.start()
    second.sees("Paused")

    first.press("Devices")
    first.choose("More: studio", "Remove")
    first.sees("Send its routine to")
    first.answer("Remove")
    first.sees("studio has been removed")
    second.sees("Sync stopped")
