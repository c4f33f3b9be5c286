"""The small chores: models by name or key, the inbox, the trash, a device's name."""

from tests.support.browser import Tab
from tests.support.cli import until
from tests.support.scripted_model import ScriptedModel


def test_a_user_clears_the_inbox_and_the_trash_and_renames_the_computer(browser, laptop):
    with ScriptedModel(["First.", "Second."]) as model, Tab(browser) as tab:
        laptop.use_model(model.url)
        for name in ("Kept", "Gone"):
            laptop.ok("add", name, "--prompt", "Report.")
        laptop.ok("rm", "Gone")
        up = laptop.serve()
        for _ in range(2):
            laptop.start("run", "Kept").wait()

        tab.open(f"{up.link}#/inbox")
        tab.sees("Second.")
        tab.press("Mark all as read")
        tab.sees("You are up to date")

        tab.go("/trash")
        tab.choose("More: Gone", "Delete for good")
        tab.answer("Delete for good")
        tab.sees("The trash is empty")
        assert laptop.json("list", "--trash") == []

        tab.go("/devices")
        tab.choose(f"More: {laptop.json('status')['device']}", "Rename")
        tab.fill("Name", "desk")
        tab.answer("Rename")
        until(lambda: laptop.json("status")["device"] == "desk")

        # The stand-in for Ollama lists models and cannot run one, so the check must refuse it.
        tab.go("/settings")
        tab.sees("Ollama is running here")
        tab.press("Use a model on this computer")
        tab.answer("Check and add")
        tab.sees("The model small")
        tab.answer("Cancel")
        tab.loses("Check and add")
        tab.press("Use an API key")
        tab.answer("Check and add")
        tab.rejects("Model id", "Fill this in")
        assert len(laptop.json("model", "list")) == 1
