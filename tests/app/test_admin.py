"""An organization in the app: founding it, its people and policy, and switching spaces."""

from playwright.sync_api import expect

from tests.support.browser import Tab
from tests.support.cli import until

ACME = ("--org", "Acme")


def test_an_admin_founds_and_runs_an_organization(browser, laptop, studio, relay):
    laptop.ok("add", "Diary", "--prompt", "Sum up my day.")
    with Tab(browser, {"width": 1280, "height": 1000}) as tab:
        tab.open(f"{laptop.serve().link}#/devices")
        assert tab.control("Space").count() == 0
        _found(tab, relay)
        tab.press("Invite a person")
        tab.fill("Their name", "Grace")
        tab.answer("Show the link")
        studio.ok("join", tab.read(r"http://\S+/join[^\s\"']+"))
        tab.sees("Grace has joined")
        tab.answer("Close")
        tab.choose("More: Grace", "Make an admin")
        tab.sees("Grace is an admin")
        _set_the_policy(tab, laptop, studio)
        tab.press("People")
        tab.choose("More: Grace", "Remove")
        tab.answer("Remove")
        tab.sees("Grace has been removed")
        tab.press("Activity")
        tab.sees("Ada removed Grace")
        assert tab.unnamed() == []
        _keep_the_spaces_apart(tab, laptop)


def _found(tab, relay):
    tab.press("Create an organization")
    tab.fill("Name of the organization", "Acme")
    tab.fill("Your name", "Ada")
    tab.fill("Relay address", relay.url)
    tab.fill("Token", relay.token)
    tab.answer("Create")
    tab.sees("adds a new admin to Acme")
    tab.answer("I have saved it")
    tab.sees("Ada (you)")


def _set_the_policy(tab, laptop, studio):
    tab.press("Policy")
    tab.press("Change the policy")
    tab.fill("Allowed models", "small-*")
    studio.ok("org", "members")  # Which syncs, so that Grace knows of her rank.
    studio.ok("org", "policy", "--browser", "off")
    tab.answer("Save")
    tab.sees("Another admin has changed the policy meanwhile")
    tab.answer("Cancel")
    tab.loses("Allowed models")
    tab.press("Change the policy")
    tab.fill("Allowed models", "small-*")
    tab.answer("Save")
    tab.sees("The policy is saved")
    tab.press("Turn off full access for everyone")
    tab.sees("2 people will lose it")
    tab.answer("Turn it off")
    tab.sees("Off for everyone")
    now = laptop.json("org", "policy")
    assert (now["browser"], now["models"], now["full_access"]) == (False, ["small-*"], False)


def _keep_the_spaces_apart(tab, laptop):
    """A form that is open stays in its space, wherever the device is switched to meanwhile."""
    tab.go("/")
    tab.sees("No routines yet")
    laptop.ok("add", "Stray", "--prompt", "Wait.", "--no-install", "--org", "personal")
    tab.sees("1 item in Personal")
    laptop.ok("rm", "Stray", "--yes", "--org", "personal")
    tab.loses("1 item in Personal")
    tab.go("/new")
    tab.fill("Name", "Standup")
    tab.fill("Instructions", "Sum up our day.")
    laptop.ok("org", "switch", "personal")
    tab.press("Create")
    # The editor names the runner too, and leaving it early would race with the app's own move.
    until(lambda: tab.route.startswith("/routines/"))
    tab.control("Run now").first.wait_for(state="attached")
    tab.sees("Ada's ")
    assert [each["name"] for each in laptop.json("list", *ACME)] == ["Standup"]
    tab.go("/")
    tab.press("Diary")
    tab.choose("More", "Move to another space")
    tab.answer("Move")
    until(lambda: laptop.json("list", "--org", "personal") == [])
    tab.sees("Standup")
    tab.press("Space")
    tab.control("People and policy").wait_for(state="attached")
    items = tab.page.get_by_role("menuitem")
    expect(items).to_have_count(3)
    assert "must be provided" not in tab.page.locator("body").aria_snapshot()  # Flet's own error.
    items.first.dispatch_event("click")
    tab.sees("No routines yet")
