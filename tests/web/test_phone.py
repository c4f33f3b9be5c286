"""The app as a phone, in Chromium, against a real relay and a real runner.

Starting Python in a browser takes seconds, so each test is one long story.
"""

import json
import re

import pytest

from rota_clients.web import site
from tests.support.browser import Machine
from tests.support.cli import until
from tests.support.scripted_model import Hang, ScriptedModel
from tests.web.handset import INSECURE_HOST, Handset
from tests.web.hosting import Host

pytestmark = pytest.mark.timeout(600)

MARKUP = "<img src=x onerror=alert(1)> & co"
UNSENT = re.compile(r"Offline · \d+ unsent")
_HAS_LARGE_FONT = "caches.match('fonts/cjk.woff2').then(Boolean)"
_UPDATE = """async () => {
    const registration = await navigator.serviceWorker.getRegistration();
    await registration.update();
    const worker = registration.installing ?? registration.waiting;
    while (worker?.state === "installing") await new Promise((go) => worker.onstatechange = go);
    return worker?.state ?? "redundant";
}"""


@pytest.fixture
def laptop(tmp_path):
    """A runner whose model counts its answers, or is told to dawdle. `asked` has its requests."""

    def reply(request):
        return Hang() if "Dawdle" in str(request) else f"Result number {len(model.requests)}."

    with ScriptedModel(reply) as model, Machine(tmp_path / "laptop") as machine:
        machine.use_model(model.url)
        machine.asked = model.requests
        yield machine


def invite(laptop, role):
    """`rota up` must be running, to let the newcomer in."""
    return json.loads(laptop.start("invite", "--role", role, "--json").line())["link"]


def instructions(laptop):
    return laptop.json("show", "Briefing")["instructions"]


def rewrite(phone, id, text):
    phone.go(f"/routines/{id}/edit")
    phone.fill("Instructions", text)
    phone.press("Save")


def shows_instructions(phone, id, text):
    phone.go(f"/routines/{id}")
    phone.sees(text)


def test_a_phone_edits_offline_and_merges_with_a_computer(tmp_path, app_relay, laptop):
    laptop.found(app_relay.url, app_relay.token)
    id = laptop.json("add", "Briefing", "--prompt", "🙂 Sum up the news. 🎉 Be brief.")["id"]
    laptop.ok("add", MARKUP, "--prompt", "Nothing.")
    daemon = laptop.up()
    with Handset(tmp_path / "phone", app_relay.port) as phone:
        # Pair by opening the link. Even a runner's invitation makes a browser an editor.
        link = invite(laptop, "runner")
        phone.open(link)
        phone.page.locator("#cover").wait_for()
        assert phone.page.url == f"{app_relay.url}/"
        phone.ready()
        phone.press("Pair")
        phone.sees("Synced")
        phone.sees("Briefing")
        assert sorted(each["role"] for each in laptop.json("devices")) == ["editor", "runner"]
        phone.page.wait_for_function("() => localStorage['rota / list']?.includes('Briefing')")

        second = phone.context.new_page()
        second.goto(app_relay.url)
        second.get_by_role("alert").get_by_text("open in another tab").wait_for()
        assert second.workers == []
        second.close()

        # Close the browser, and start it with no network. The list comes first, as plain text.
        phone.network(on=False)
        phone.open(app_relay.url)
        phone.page.locator("#cover li").first.wait_for()
        assert phone.page.locator("#cover li b").all_text_contents() == [MARKUP, "Briefing"]
        last_words = phone.page.locator("#cover p").element_handle()
        phone.ready()
        assert last_words.text_content() == "Starting…"
        rewrite(phone, id, "🙂 Sum up the news. 🎉 Be brief and kind 💚.")
        phone.sees("Saved")
        phone.kill()

        # Still offline. Meanwhile the computer edits the same text, before the phone's edit.
        phone.open(app_relay.url)
        laptop.ok("edit", "Briefing", "--prompt", "🚀🙂 Sum up the local news. 🎉 Be brief.")
        phone.ready()
        phone.sees(UNSENT)
        phone.sees("Unsent edits are only in this browser")
        shows_instructions(phone, id, "🙂 Sum up the news. 🎉 Be brief and kind 💚.")

        phone.network(on=True)
        merged = "🚀🙂 Sum up the local news. 🎉 Be brief and kind 💚."
        phone.sees(merged)
        until(lambda: instructions(laptop) == merged)
        phone.press("Run now")
        phone.sees("Result number 1.")
        phone.loses("Fetching the transcript")
        assert merged in json.dumps(laptop.asked[0], ensure_ascii=False)
        first_run = phone.route

        # The same again, but the two are never on at the same time.
        phone.network(on=False)
        rewrite(phone, id, merged.replace("kind", "very kind"))
        phone.sees(UNSENT)
        laptop.ok("edit", "Briefing", "--prompt", merged.replace("🚀", "🌍🚀 Today: "))
        until(lambda: not laptop.json("status")["pending"])
        daemon.stop()
        phone.network(on=True)
        merged = "🌍🚀 Today: 🙂 Sum up the local news. 🎉 Be brief and very kind 💚."
        phone.sees(merged)
        phone.network(on=False)
        phone.press("Run now")
        phone.sees(UNSENT)
        phone.network(on=True)
        phone.sees("Synced")
        phone.network(on=False)

        # A transcript that has been opened needs no network.
        phone.go(first_run)
        phone.sees("Result number 1.")
        phone.loses("Fetching the transcript")
        phone.loses("Try again")

        daemon = laptop.up()
        until(lambda: laptop.statuses("Briefing") == ["completed", "completed"])
        assert instructions(laptop) == merged
        assert merged in json.dumps(laptop.asked[1], ensure_ascii=False)
        daemon.stop()
        laptop.ok("sync")
        phone.network(on=True)
        phone.go(f"/routines/{id}")
        phone.sees("Result number 2.")

        # The large font is downloaded when text first needs it, and then kept.
        assert not phone.page.evaluate(_HAS_LARGE_FONT)
        laptop.ok("edit", "Briefing", "--description", "今日のニュース")
        laptop.ok("sync")
        until(lambda: phone.page.evaluate(_HAS_LARGE_FONT))
        assert phone.problems == []


def test_a_site_on_any_host_survives_updates_and_is_frank_about_storage(
    tmp_path, relay, laptop, site_files
):
    key = laptop.found(relay.url, relay.token)
    daemon = laptop.up()
    with (
        Host(site_files, under="/some/folder/") as host,
        Handset(tmp_path / "phone", host.port, relay.port) as phone,
    ):
        phone.open(host.url.replace("127.0.0.1", INSECURE_HOST) + "#secret")
        phone.page.get_by_role("alert").get_by_text("Rota needs HTTPS").wait_for()
        assert "secret" not in phone.page.url

        phone.page.goto(host.url)
        phone.ready()
        phone.paste_invitation(invite(laptop, "editor"))
        phone.sees("Synced")

        # A routine that is made on the phone goes to the runner.
        phone.go("/new")
        phone.fill("Name", "Briefing")
        phone.fill("Instructions", "Dawdle.")
        phone.press("Create")
        until(lambda: [each["device"] for each in laptop.json("list")] == ["laptop"])
        id = laptop.json("show", "Briefing")["id"]
        phone.sees("laptop Online")
        phone.press("Run now")
        until(lambda: laptop.asked)
        phone.press("Stop")
        until(lambda: laptop.statuses("Briefing") == ["cancelled"])
        phone.go(f"/routines/{id}")
        phone.press("Enabled")
        until(lambda: not laptop.json("show", "Briefing")["enabled"])

        # With storage full, an edit is neither called saved nor sent, until there is room.
        # It takes a restart, because Chromium remembers for a while that there was room.
        phone.sees("Synced")
        phone.launch()
        tools = phone.context.new_cdp_session(phone.page)
        origin = {"origin": f"http://127.0.0.1:{host.port}"}
        tools.send("Storage.overrideQuotaForOrigin", origin | {"quotaSize": 1})
        phone.page.goto(host.url)
        phone.ready()
        rewrite(phone, id, "Second.")
        phone.sees("Not saved: this browser's storage is full")
        phone.sees("Instructions Second.")
        assert "Saved" not in phone.page.locator("body").aria_snapshot()
        assert instructions(laptop) == "Dawdle."
        tools.send("Storage.overrideQuotaForOrigin", origin)
        until(lambda: instructions(laptop) == "Second.")

        # A new version arrives while an edit is unsent: first half uploaded, then whole.
        relay.stop()
        rewrite(phone, id, "Third.")
        phone.sees("Saved")
        newer = site.files({"rota_clients/new_in_this_version.py": b""})
        (pack,) = [name for name in newer if name.endswith("rota.pack")]
        host.files = newer | {pack: newer[pack][:1000]}
        assert phone.page.evaluate(_UPDATE) == "redundant"
        host.files, host.served = newer, []
        assert phone.page.evaluate(_UPDATE) == "installed"
        assert pack in host.served
        assert not [name for name in host.served if name.endswith(".wasm")]

        host.reachable = False
        phone.page.reload()
        version = pack.partition("/")[0]
        phone.page.locator(f'script[src="{version}/page.js"]').wait_for(state="attached")
        phone.ready()
        assert phone.page.evaluate("caches.keys()") == [f"{host.url}{version}/"]
        shows_instructions(phone, id, "Third.")
        relay.start()
        until(lambda: instructions(laptop) == "Third.")

        # The laptop is lost.
        daemon.stop()
        phone.go("/devices")
        phone.press("More: laptop")
        phone.press("Remove")
        phone.fill("Recovery key", key)
        phone.answer("Remove")
        phone.sees("laptop has been removed")
        assert "This device was removed" in laptop("sync").err

        # The browser evicts the store, first under the open app.
        tools.send("Storage.clearDataForOrigin", origin | {"storageTypes": "indexeddb"})
        rewrite(phone, id, "Fourth.")
        phone.sees("Not saved: the browser has erased")
        asked = []
        phone.page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.accept()))
        phone.page.mouse.click(1, 1)  # A browser asks only a user who has touched the page.
        phone.page.reload()
        phone.ready()
        assert asked == ["beforeunload"]
        phone.sees("This browser has erased Rota's storage")
        phone.sees("Pair this device")
        assert phone.problems == []
