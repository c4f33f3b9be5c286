"""Models and folders, and getting a computer back into its space."""

import shutil

from tests.host.test_embedded import hub  # noqa: F401 (a fixture)
from tests.support.browser import Machine, Tab
from tests.support.cli import until
from tests.support.repos import make_repo


def test_a_user_sets_up_a_computer_recovers_and_ends_a_fork(browser, laptop, studio, relay, hub):  # noqa: F811
    key = studio.found(relay.url, relay.token)
    studio.ok("add", "Digest", "--prompt", "Sum up.", "--when", "daily at 9", "--no-install")
    studio.ok("sync")
    with Tab(browser) as tab:
        tab.open(laptop.serve().link)
        _download_the_embedded_model(tab, laptop)
        _add_a_folder(tab, laptop, make_repo(laptop.home.parent / "projects" / "shop"))
        relay.kill()
        backup = shutil.copytree(relay.folder, relay.folder.with_name("backup"))
        relay.start()
        _recover(tab, relay, key)
        _install_and_copy(tab, laptop)
        _end_a_fork(tab, laptop, relay, backup, key)


def _download_the_embedded_model(tab, laptop):
    tab.press("Download the embedded model")
    tab.sees("GB to download")
    tab.answer("Download")
    tab.sees("Pick your first routine")
    tab.press("Skip for now")
    tab.press("Settings")
    tab.sees("SmolLM3-3B")
    assert [each["name"] for each in laptop.json("model", "list")] == ["local"]


def _add_a_folder(tab, laptop, folder):
    tab.press("Add a folder")
    tab.fill("Folder", str(folder.parent))
    tab.choose("Choose a folder", "Browse…")
    tab.press("shop")
    tab.sees(str(folder))
    tab.answer("Use this folder")
    tab.dialog_loses("Use this folder")
    tab.answer("Add")
    tab.control("More: shop").wait_for(state="attached")
    assert [each["path"] for each in laptop.json("folder", "list")] == [str(folder)]
    assert tab.unnamed() == []


def _recover(tab, relay, key):
    tab.press("Devices")
    tab.press("Use the recovery key")
    tab.fill("Recovery key", key)
    tab.fill("Relay address", relay.url)
    tab.answer("Recover")
    tab.sees("Not installed")


def _install_and_copy(tab, laptop):
    tab.press("Digest")
    tab.press("Install here")
    tab.answer("Install")
    tab.sees("It now runs on this computer")
    tab.choose("More", "Make a copy")
    tab.press("Create")
    tab.sees("Created")
    tab.press("Week")
    tab.sees("Digest (copy)")
    assert laptop.json("show", "Digest (copy)")["instructions"] == "Sum up."


def _end_a_fork(tab, laptop, relay, backup, key):
    """The relay goes back to before this computer came, and another comes in its place."""
    port, relay.port, relay.folder = relay.port, 0, backup
    relay.kill()
    relay.start()
    with Machine(laptop.home.with_name("stranger")) as stranger:
        stranger.ok("recover", key, "--relay", relay.url, "--name", "stranger")
    relay.kill()
    relay.port = port
    relay.start()
    tab.press("Sync stopped")
    tab.press("Keep this device's list")
    tab.fill("Recovery key", key)
    tab.answer("Decide")
    tab.loses("disagree")
    until(lambda: laptop.json("status")["connected"])
    assert "stranger" not in {each["name"] for each in laptop.json("devices")}
