"""The app in real Chromium, driven as a screen reader sees it: by role and by name.

with chromium() as browser, Tab(browser, DESKTOP) as tab:
    tab.open(laptop.serve().link)
    tab.press("New routine")
"""

import json
import os
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from tests.support.cli import Rota

DESKTOP = {"width": 1280, "height": 800}
PHONE = {"width": 360, "height": 740}
PATIENCE = 60_000

_ARGUMENTS = (
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # Without a graphics card, Flutter's own software renderer is far quicker than emulated WebGL.
    "--disable-gpu",
    "--disable-software-rasterizer",
)
_PRESSABLE = ("button", "tab", "checkbox", "switch", "menuitem", "link")


@contextmanager
def chromium():
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("There is no chromium on PATH.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=found, args=_ARGUMENTS)
        try:
            yield browser
        finally:
            browser.close()


def aside(function, *arguments):
    """Playwright keeps an event loop running in the test's thread, so a second needs its own."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


class Machine(Rota):
    """A device for a test that drives a browser."""

    def _in_process(self, arguments, stdin):
        return aside(super()._in_process, arguments, stdin)

    def serve(self, port=0):
        """`rota up` with the app, once it is ready. It has a `link` and a `port`."""
        running = self.start("up", "--no-open", "--json", "--port", port)
        running.link = json.loads(running.line())["link"]
        running.port = urlsplit(running.link).port
        return running


def _starting(name):
    """Flutter names a control by all the text in it, so a name is matched from its start."""
    return re.compile(rf"^\s*{re.escape(name)}(\s|$)") if isinstance(name, str) else name


class Tab:
    """One browser profile with one page. `requests` holds every address that was asked for."""

    def __init__(self, browser, size=DESKTOP, **options):
        self.context = browser.new_context(viewport=size, locale="en-GB", **options)
        self.context.set_default_timeout(PATIENCE)
        self.requests = []
        self.context.on("requestfinished", lambda request: self.requests.append(request.url))
        self._sent = []
        self.context.on("page", lambda page: page.on("websocket", self._overhear))
        self.page = self.context.new_page()

    def _overhear(self, socket):
        socket.on("framesent", lambda frame: self._sent.append(frame))

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure:
            with suppress(Error):  # Which would hide why the test failed.
                print(self.page.locator("body").aria_snapshot(timeout=5000))
        self.context.close()

    def open(self, link):
        self.page.goto(link)
        self.wake()

    def wake(self):
        """After each load: Flutter makes its accessible tree only when asked."""
        self.page.locator("flt-semantics-placeholder").dispatch_event("click")
        self.page.get_by_role("heading").first.wait_for(state="attached")

    @property
    def route(self):
        return self.page.evaluate("location.hash").removeprefix("#") or "/"

    def go(self, route):
        self.page.evaluate("route => { location.hash = route }", route)

    def control(self, name):
        first, *others = (self.page.get_by_role(role, name=_starting(name)) for role in _PRESSABLE)
        for other in others:
            first = first.or_(other)
        return first

    def press(self, name):
        """As a screen reader does, which needs no waiting for animations to end."""
        self.control(name).first.dispatch_event("click")

    def answer(self, name):
        """Press a button of a dialog, and never one like it on the page behind."""
        dialog = self.page.get_by_role("alertdialog")
        dialog.get_by_role("button", name=name, exact=True).last.dispatch_event("click")

    def field(self, label):
        return self.page.get_by_role("textbox", name=_starting(label)).or_(
            self.page.locator(f'input[type="password"][aria-label^="{label}"]')
        )

    def focus(self, label):
        self.field(label).focus()
        return self.has_focus(label)

    def has_focus(self, label):
        expect(self.field(label)).to_be_focused(timeout=PATIENCE)
        self.frames(3)
        return self.field(label)

    def rejects(self, label, reason):
        """The error is beside that field, which has taken the focus."""
        described = re.compile(re.escape(reason))
        expect(self.has_focus(label)).to_have_accessible_description(described, timeout=PATIENCE)

    def fill(self, label, text):
        """Keys that come before Flutter has attached to a field are dropped, so look and retry."""
        deadline = time.monotonic() + PATIENCE / 1000
        is_new = self.focus(label).input_value() != text
        self._sent = []
        while True:
            field = self.focus(label)
            field.fill(text)
            self.frames(3)
            if field.input_value() == text and (not is_new or self._has_passed_on(text)):
                return
            assert time.monotonic() < deadline, f"{label} does not take its text"

    def _has_passed_on(self, text):
        """The page's own element can show text that Flutter never got."""
        return any(text.encode() in frame for frame in self._sent)

    def choose(self, label, option):
        self.press(label)
        self.page.get_by_role("menuitem", name=option, exact=True).dispatch_event("click")

    def frames(self, count):
        for _ in range(count):
            self.page.evaluate("new Promise(requestAnimationFrame)")

    def _showing(self, text):
        return (
            self.page.locator("flt-semantics-host")
            .get_by_text(text)
            .or_(self.page.get_by_label(text))
        )

    def sees(self, text):
        self._showing(text).first.wait_for(state="attached")

    def loses(self, text):
        """A dialog hides the page behind it, so no text counts as gone until that has closed."""
        dialogs = self.page.get_by_role("alertdialog")
        expect(self._showing(text).or_(dialogs)).to_have_count(0, timeout=PATIENCE)

    def dialog_loses(self, text):
        expect(self._showing(text)).to_have_count(0, timeout=PATIENCE)

    def read(self, pattern):
        self.sees(re.compile(pattern))
        return re.search(pattern, self.page.locator("body").aria_snapshot())[0]

    def unnamed(self):
        """The controls that a screen reader would have no name for."""
        tree = self.page.locator("body").aria_snapshot()
        return re.findall(rf"- (?:{'|'.join(_PRESSABLE)}|textbox)(?: \[.*\])?:?$", tree, re.M)
