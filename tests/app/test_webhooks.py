"""A routine's webhook at a phone's width, and the watchdog in Settings."""

import json

from tests.support.browser import Tab
from tests.support.cli import until
from tests.support.hooks import post
from tests.support.post import WebService

NARROW = {"width": 360, "height": 5000}


def test_a_user_manages_a_webhook_and_sets_up_the_watchdog(browser, laptop, bystander, tmp_path):
    with WebService() as pager, Tab(browser, NARROW) as tab:
        alerts, data = f"http://{pager.host}/topic", tmp_path / "relay"
        serve = ("relay", "serve", "--data", data, "--port", 0, "--alert-to", alerts, "--json")
        relay = json.loads(laptop.start(*serve).line())["url"]
        laptop.found(relay, laptop.json("relay", "token", "--data", data)["token"])
        laptop.use_model(f"http://{bystander.host}/v1")
        id = laptop.json("add", "Triage", "--prompt", "Sort it.")["id"]
        laptop.ok("webhook", "Triage")
        laptop.ok("rm", "Triage", "--yes")  # Which ends that address for good.
        laptop.ok("restore", "Triage")
        tab.open(laptop.serve().link)
        tab.go(f"/routines/{id}")
        tab.press("Make an address")
        tab.sees("No signature is required")
        old = laptop.json("webhook", "Triage")["url"]
        tab.sees(old)

        tab.choose("More: webhook", "Regenerate the address")
        tab.answer("Regenerate")
        tab.loses(old)
        tab.loses("Regenerate the address?")
        until(lambda: post(old, method="GET").status == 404)
        tab.choose("More: webhook", "Require a signature")
        tab.fill("The sender's secret", "short")
        tab.answer("Save")
        tab.rejects("The sender's secret", "16 to 256")
        tab.fill("The sender's secret", "a secret of the sender's")
        tab.answer("Save")
        tab.sees("Only signed requests run")
        post(laptop.json("webhook", "Triage")["url"], "unsigned")
        tab.sees("It had no signature")
        assert tab.unnamed() == []

        tab.go("/settings/delivery")
        tab.press("Turn on the watchdog")
        tab.fill("Address", f"{alerts}-of-another")
        tab.answer("Save")
        tab.sees("may not call that address")
        tab.fill("Address", alerts)
        tab.answer("Save")
        tab.loses("Set up the watchdog")
        tab.choose("More: watchdog", "Send a test")
        tab.sees("The test has arrived")
        assert len(pager.received) == 1
        tab.choose("More: watchdog", "Turn off")
        tab.sees("Turn on the watchdog")
