"""What a user has typed and not saved."""

from playwright.sync_api import expect

from rota_engine.host.home import opened
from tests.support.browser import DESKTOP, PATIENCE, PHONE, Tab
from tests.support.cli import until


def _drafts(laptop):
    with opened(laptop.home) as home:
        return [
            row[0]
            for row in home.store.rows("SELECT value FROM settings WHERE key LIKE 'app draft%'")
        ]


def test_typed_text_outlives_a_resize_and_a_closed_tab_and_still_merges(browser, laptop):
    id = laptop.json("add", "Notes", "--prompt", "Read my notes.")["id"]
    up = laptop.serve()
    with Tab(browser, DESKTOP) as tab:
        tab.open(up.link)
        tab.go(f"/routines/{id}/edit")
        tab.fill("Instructions", "Read my notes. Be brief.")
        tab.page.set_viewport_size(PHONE)
        tab.loses("Navigation")
        tab.frames(30)
        expect(tab.focus("Instructions")).to_have_value(
            "Read my notes. Be brief.", timeout=PATIENCE
        )
        until(lambda: any("Be brief." in draft for draft in _drafts(laptop)))

        address = tab.page.url
        tab.page.close()
        laptop.ok("edit", "Notes", "--prompt", "Slowly. Read my notes.")
        tab.page = tab.context.new_page()
        tab.open(address)
        tab.sees("Saving merges both")
        tab.press("Save")
        merged = "Slowly. Read my notes. Be brief."
        until(lambda: laptop.json("show", "Notes")["instructions"] == merged)
        until(lambda: _drafts(laptop) == [])
