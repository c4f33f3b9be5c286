"""Chromium at a phone's size, with storage that outlives it and a network that can be cut."""

import os
import shutil
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import sync_playwright

from tests.support.browser import PHONE, Tab
from tests.web.network import Network

PATIENCE = 120_000  # Milliseconds. A first start on a busy machine takes a good part of it.
INSECURE_HOST = "rota.test"


class Handset(Tab):
    """A context manager. It reaches the loopback `ports` and nothing else.

    `problems` collects script errors, and requests to any other address.
    """

    def __init__(self, profile, *ports):
        self.problems = []
        self.context = self.page = None
        self._profile = profile
        self._ports = ports
        self._online = True
        self._stack = ExitStack()

    def __enter__(self):
        self._executable = shutil.which("chromium") or shutil.which("chromium-browser")
        if not self._executable:
            (pytest.fail if os.environ.get("CI") else pytest.skip)("There is no chromium on PATH.")
        self._networks = [self._stack.enter_context(Network(port)) for port in self._ports]
        self._playwright = self._stack.enter_context(sync_playwright())
        self._stack.callback(self.quit)
        return self

    def __exit__(self, failure, *_):
        with self._stack:
            if failure and self.page:
                print(self.problems, self.page.locator("body").aria_snapshot(), sep="\n")

    def _has_passed_on(self, text):
        return True  # Its Python is in the browser, so there is nothing to overhear.

    def launch(self):
        """Start the browser afresh."""
        self.quit()
        rules = [
            f"MAP {host}:{network.target} 127.0.0.1:{network.port}"
            for network in self._networks
            for host in ("127.0.0.1", INSECURE_HOST)
        ]
        self.context = self._playwright.chromium.launch_persistent_context(
            self._profile,
            executable_path=self._executable,
            args=[
                "--disable-background-networking",
                "--no-proxy-server",
                # Without a graphics card, Flutter's own renderer is quicker than emulated WebGL.
                "--disable-gpu",
                "--disable-software-rasterizer",
                f"--host-resolver-rules={', '.join(rules)}, MAP * ~NOTFOUND",
            ],
            viewport=PHONE,
            is_mobile=True,
            has_touch=True,
            reduced_motion="reduce",
            timezone_id="Europe/Paris",
            offline=not self._online,
        )
        self.context.set_default_timeout(PATIENCE)
        self.context.on("weberror", lambda error: self.problems.append(str(error.error)))
        self.context.on("console", self._logged)
        self.context.on("requestfailed", self._failed)
        self.page = self.context.pages[0]

    def quit(self):
        if self.context:
            self.context.close()
        self.context = self.page = None

    def kill(self):
        """As a phone does to an app in the background: with no chance to write anything."""
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if f"--user-data-dir={self._profile}" in " ".join(process.cmdline()):
                    process.kill()
        self.quit()

    def open(self, url):
        """Launch, and return once the page has begun to load."""
        self.launch()
        self.page.goto(url, wait_until="commit")

    def network(self, *, on):
        # Playwright's own switch tells the page, but lets a worker's sockets through.
        self._online = on
        for network in self._networks:
            network.switch(on=on)
        if self.context:
            self.context.set_offline(not on)

    def ready(self):
        """Wait for the app, and have Flutter describe its screen."""
        self.page.locator("flt-semantics-placeholder").wait_for(state="attached")
        self.page.locator("#cover").wait_for(state="detached")
        self.wake()

    def paste_invitation(self, link):
        self.fill("Pairing link", link)
        self.press("Pair")

    def _logged(self, message):
        if "Traceback" in message.text:
            self.problems.append(message.text)

    def _failed(self, request):
        # Flet's client asks a CDN for an animation player, and the page's policy stops that.
        if urlsplit(request.url).port not in self._ports and request.failure != "csp":
            self.problems.append(f"{request.url}: {request.failure}")
