"""Measure the app in Chromium: python -m tests.bench.app [ROUNDS]

Each time runs until the text is in the page's accessible tree, which is made with the frame.
"""

import asyncio
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, closing
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median, quantiles

from rota_engine.host.home import Home
from rota_engine.model.run import Outcome, Status
from rota_engine.ops import relay as relay_ops
from rota_engine.ops import routines
from tests.app.sample import Past
from tests.bench import report
from tests.support.browser import Machine, Tab, aside, chromium
from tests.support.relay import Relay

COUNTS = (10, 1000)
LINES = 5000
_STEPS = 5  # Samples of the quick things, for each load of the page.

# Playwright's own waiting looks at intervals of up to half a second.
_SHOWS = """text => [...document.querySelectorAll("flt-semantics")].some(node =>
    !node.querySelector("flt-semantics") && node.textContent.includes(text)
    || node.ariaLabel?.includes(text))"""
_TIME_FRAMES = """() => {
    window.frameTimes = [];
    const note = time => { frameTimes.push(time); requestAnimationFrame(note) };
    requestAnimationFrame(note);
}"""
_TRANSFERRED = """["navigation", "resource"].flatMap(type => performance.getEntriesByType(type))
    .reduce((sum, each) => [sum[0] + each.transferSize, sum[1] + each.decodedBodySize], [0, 0])"""


def timed(tab, action, text):
    began = time.perf_counter()
    action()
    tab.page.wait_for_function(_SHOWS, arg=text, polling=10)
    return (time.perf_counter() - began) * 1000


class Space:
    """A `rota up` with a page, and a second device that edits through a relay."""

    def __init__(self, stack, folder, browser, count):
        relay = stack.enter_context(Relay(folder / "relay"))
        laptop = stack.enter_context(Machine(folder / "laptop"))
        self._other = stack.enter_context(Machine(folder / "other"))
        with closing(Home(laptop.home)) as home, home.store.transaction():
            for number in range(count):
                values = {"name": f"Routine {number:04}", "instructions": "Report. " * 60}
                when = f"mondays at {number % 24}:{number % 60:02}"
                routines.create(home.space, values | {"schedule": when})
        laptop.found(relay.url, relay.token)
        laptop.admit(self._other)
        self._first = self._other.json("show", "Routine 0000")["id"]
        self._link = laptop.serve().link
        self._browser = browser
        self.times = defaultdict(list)

    def measure(self, round):
        """In a new profile, so that no page is left over from the last round."""
        with Tab(self._browser) as tab:
            tab.open(f"{self._link}#/trash")
            self.first_visit = tab.page.evaluate(_TRANSFERRED)
            tab.page.evaluate("sessionStorage.clear()")
            tab.page.goto("about:blank")
            times = self.times
            times["Load the page, cached"].append(
                timed(tab, lambda: tab.open(self._link), "Routine 0")
            )
            self.next_visit = tab.page.evaluate(_TRANSFERRED)
            for step in range(_STEPS):
                timed(tab, lambda: tab.go("/trash"), "The trash is empty")
                times["Open the list"].append(timed(tab, lambda: tab.go("/"), "Routine 0001"))
                name = f"Routine 0000, edit {round}.{step}"
                edit = partial(aside, self._rename, name)
                times["Show a remote edit"].append(timed(tab, edit, name))

    def _rename(self, name):
        with closing(Home(self._other.home)) as home:
            routines.edit(home.space, self._first, {"name": name})
            asyncio.run(relay_ops.sync(home.space))


def lists(folder, browser, rounds):
    with ExitStack() as stack:
        spaces = [Space(stack, folder / str(count), browser, count) for count in COUNTS]
        # In turns, so that a busy machine slows both alike.
        for round in range(rounds):
            for space in spaces[:: 1 if round % 2 else -1]:
                space.measure(round)
    print(f"| | {COUNTS[0]} routines | {COUNTS[1]:,} routines | Ratio |\n| --- | --- | --- | --- |")
    for what in spaces[0].times:
        few, many = (median(space.times[what]) for space in spaces)
        print(f"| {what} | {few:,.0f} ms | {many:,.0f} ms | {many / few:.2f} |")
    (sent, whole), (again, _) = spaces[0].first_visit, spaces[0].next_visit
    print(f"\nA first visit transfers {sent / 1e6:.1f} MB for {whole / 1e6:.1f} MB of files,")
    print(f"and the next {again / 1e3:.1f} kB.")


def transcript(folder, browser):
    lines = (f"- Line {number} has **bold** text and `code` in it." for number in range(LINES))
    text = "\n".join(lines) + "\n\nThe end."
    with Machine(folder / "reader") as laptop, Tab(browser) as tab:
        past = Past(laptop.home, "laptop", days=1)
        id = routines.create(past.space, {"name": "Long", "instructions": "Write."})
        outcome = Outcome(Status.COMPLETED, result="Long.")
        past.run(id, past.platform.clock, outcome, [{"kind": "text", "text": text}])
        past.store.close()
        tab.open(f"{laptop.serve().link}#/routines/{id}")
        opened = timed(tab, lambda: tab.press("Completed"), "Line 1 has")
        tab.page.mouse.move(700, 400)
        tab.page.evaluate(_TIME_FRAMES)
        for _ in range(100):
            tab.page.mouse.wheel(0, 120)
            tab.frames(1)
        times = tab.page.evaluate("frameTimes")
        gaps = [later - earlier for earlier, later in pairwise(times)]
        deadline = time.monotonic() + 180
        while not tab.page.evaluate(_SHOWS, "The end."):
            assert time.monotonic() < deadline, "scrolling does not reach the last line"
            tab.page.mouse.wheel(0, 3000)
            tab.frames(1)
    print(f"\nA transcript of {LINES:,} lines opens in {opened:,.0f} ms and scrolls to its end.")
    print(
        f"Frames: median {median(gaps):.0f} ms, 95th percentile {quantiles(gaps, n=20)[-1]:.0f} ms."
    )


def main():
    rounds = int(sys.argv[1]) if sys.argv[1:] else 5
    print(f"{report.machine()} Medians of {rounds} rounds.\n")
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        lists(Path(folder), browser, rounds)
        transcript(Path(folder), browser)


if __name__ == "__main__":
    main()
