"""Triggers in the editor and on a routine's screen."""

from tests.support.browser import Tab


def test_the_page_watch_asks_for_its_page_and_takes_another_trigger(browser, laptop, bystander):
    laptop.use_model(f"http://{bystander.host}/v1")
    laptop.ok("add", "Briefing", "--prompt", "Sum up.")
    with Tab(browser, {"width": 1280, "height": 2000}) as tab:
        tab.open(f"{laptop.serve().link}#/new/template/page-watch")
        tab.fill("Page address", f"http://{bystander.host}/prices")
        tab.fill("Check every", "1s")
        tab.answer("Add")
        tab.sees("can check every 5m to 30d")
        tab.fill("Check every", "2h")
        tab.answer("Add")
        tab.loses("Page address")

        tab.press("Add a trigger")
        tab.press("Another routine ends")
        tab.choose("When it has", "Failed")
        tab.answer("Add")
        tab.loses("When it has")
        tab.press("Create")
        tab.sees("By its triggers")
        tab.sees("After Briefing fails")
        page, after = laptop.json("trigger", "list", "Page watch")
        assert (page["settings"]["every"], after["words"]) == ("2h", "after Briefing fails")

        tab.press("Edit")
        tab.choose("More: A page changes", "Remove")
        tab.loses("/prices")
        tab.press("Add a trigger")
        tab.press("A webhook is called")
        tab.answer("Add")
        tab.sees("When its webhook is called")
        tab.press("Save")
        tab.sees("Copy address")
        kept = {each["words"] for each in laptop.json("trigger", "list", "Page watch")}
        assert kept == {after["words"], "when its webhook is called"}
