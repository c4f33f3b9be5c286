"""Channels, Resend and the space's limits, in the app."""

import re
from urllib.parse import quote

from rota_engine.host.home import opened
from rota_engine.model.run import Usage
from tests.delivery.desk import Desk
from tests.support.browser import Tab
from tests.support.cli import until
from tests.support.post import ME, MailServer, WebService


def test_a_user_adds_channels_resends_and_sets_limits(browser, laptop, bystander):
    laptop.use_model(f"http://{bystander.host}/v1")
    id = laptop.json("add", "Briefing", "--prompt", "Brief me.", "--tz", "Europe/Berlin")["id"]
    with MailServer() as smtp, WebService() as provider, Tab(browser) as tab:
        tab.open(laptop.serve().link)
        tab.go("/settings/delivery")
        _add_mail(tab, smtp)
        _add_a_number(tab, laptop, provider)
        tab.press("Spending and chats")
        _set_a_limit(tab, laptop)
        assert tab.unnamed() == []
        laptop.ok("notify", "remove", "text")
        smtp.answers["DATA"] = ["554 Looks like spam"]
        with opened(laptop.home) as home:
            run = Desk(home, home.space.now()).end(id, usage=Usage(900, 100, 2, 0.25))
        tab.sees("$0.25 of $7.50")
        tab.go(f"/routines/{id}/runs/{quote(run.occurrence)}")
        tab.sees("To mail: failed")
        tab.press("Resend")
        tab.sees("To mail: sent")
        assert smtp.subjects == ["A test from Rota", "Briefing"]
        tab.press("Send to a channel…")
        tab.answer("Send")
        until(lambda: smtp.subjects.count("Briefing") == 2)


def _add_mail(tab, smtp):
    tab.choose("Add a channel", "Mail")
    tab.sees("your mail provider can read them")
    tab.fill("Your address", "ada")
    tab.fill("SMTP server", smtp.address)
    tab.answer("Check and add")
    tab.rejects("Your address", "is not one mail address")
    tab.fill("Your address", ME)
    tab.answer("Check and add")
    tab.choose("More: mail", "Send a test")
    until(lambda: smtp.received)


def _add_a_number(tab, laptop, provider):
    tab.choose("Add a channel", "Text message")
    tab.fill("Your phone number", "+44 7700 900123")
    tab.fill("Provider's Apprise address", f"smseagle://token@{provider.host}")
    tab.answer("Send a code")
    tab.sees("Enter the code")
    tab.fill("Code", re.search(r"\d{6}", provider.received[0]["params"]["message"])[0])
    tab.answer("Verify")
    tab.loses("Enter the code")
    assert [each["verified"] for each in laptop.json("notify", "list")] == [True, True]


def _set_a_limit(tab, laptop):
    tab.press("Change limits")
    tab.fill("Dollars a day", "7.50")
    tab.answer("Save")
    tab.sees("$0.00 of $7.50")
    assert laptop.json("budget")["day"]["limit"] == {"tokens": 10**7, "requests": 5000, "cost": 7.5}
