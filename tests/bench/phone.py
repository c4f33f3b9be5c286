"""The phone app's start and size, in Chromium, beside a bare Flet page.

    python -m tests.bench.phone [--rounds N]

Every start is a new browser on a profile that has opened the page before, timed from navigation to
the second frame after the first screen was sent. Rota starts with its network cut.
"""

import argparse
import asyncio
import gzip
import io
import shutil
import tempfile
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import flet as ft
from flet_web import patch_font_manifest_json, patch_index_html

from rota_clients.web import pins, runtime, site
from rota_engine.ops import devices
from tests.bench import report
from tests.bench.past import YEAR, Runner
from tests.bench.report import AtMost, Row
from tests.bench.setting import BUILD, Bench
from tests.support.relay import Relay
from tests.web.handset import Handset
from tests.web.hosting import Host

STOCK, BARE, EMPTY = "Bare Flet page", "… with Rota's loader", "Rota, empty"
FULL = "Rota, 200 routines and a year"

_STOCK_MAIN = """
import flet as ft
def main(page):
    page.title = "drawn"
    page.add(ft.Text("Hello"))
ft.run(main)
"""
_BARE_MAIN = b"""
import asyncio
import flet as ft
async def start(settings, tell, keep_bytecode):
    async def show(page):
        page.add(ft.Text("Hello"))
        tell("ready", None)
        await asyncio.sleep(1)
        from rota_clients.web import bytecode
        await bytecode.keep(keep_bytecode)
    ft.run(show)
    return lambda *message: None
"""
_STOPWATCH = """
window.marks = {};
const mark = (name) => marks[name] ??= performance.now() / 1000;
const drawn = (name) => requestAnimationFrame(() => requestAnimationFrame(() => mark(name)));
let covered = false;
new MutationObserver(() => {
    if (document.querySelector("#cover li")) drawn("list");
    if (document.title === "drawn") drawn("ready");
    if (document.getElementById("cover")) covered = true;
    else if (covered) mark("ready");
}).observe(document, { childList: true, subtree: true });
"""
_HAS_BYTECODE = "caches.keys().then(([name]) => caches.match(name + 'bytecode')).then(Boolean)"


def stock_site(folder):
    """What `flet publish --no-cdn` makes, with the packages bundled so that it installs nothing."""
    shutil.copytree(runtime.FLET_CLIENT, folder)
    patch_index_html(
        str(folder / "index.html"),
        "/",
        pyodide=True,
        pyodide_script_path="main.py",
        app_package_url="app.zip",
        web_renderer=ft.WebRenderer.CANVAS_KIT,
        no_cdn=True,
    )
    patch_font_manifest_json(str(folder / "assets" / "FontManifest.json"))
    with zipfile.ZipFile(folder / "app.zip", "w") as app:
        app.writestr("main.py", _STOCK_MAIN)
        for name in ("flet", "msgpack", "repath", "six"):
            wheel = zipfile.ZipFile(io.BytesIO(pins.fetch(pins.pinned("wheels")[name])))
            for entry in wheel.namelist():
                app.writestr(f"__pypackages__/{entry}", wheel.read(entry))
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def start(handset, url):
    """Leaves the page open, and returns the seconds at which things were on its screen."""
    handset.launch()
    handset.context.add_init_script(_STOPWATCH)
    # The browser's own start is not the page's.
    handset.page.wait_for_timeout(1500)
    handset.page.goto(url, wait_until="commit")
    handset.page.wait_for_function("() => window.marks?.ready", polling=500)
    return handset.page.evaluate("marks")


def first_visit(folder, host, relay, pair=None):
    """The seconds that it took, and the compressed size of what the browser fetched."""
    with Handset(folder, host.port, relay.port) as handset:
        host.served.clear()
        took = start(handset, host.url)["ready"]
        size = sum(len(gzip.compress(host.files[name], 6)) for name in set(host.served))
        if pair:
            pair(handset)
            handset.quit()
            start(handset, host.url)
        while "service-worker.js" in host.files and not handset.page.evaluate(_HAS_BYTECODE):
            handset.page.wait_for_timeout(500)
        handset.page.wait_for_timeout(5000)
    return took, size


def pairing(thread, runner, row):
    """The runner's store belongs to `thread`, which Playwright's event loop does not."""

    def pair(handset):
        invitation = thread.submit(asyncio.run, devices.invite(runner.space, "editor")).result()
        admitting = thread.submit(asyncio.run, devices.await_newcomer(runner.space, invitation))
        handset.ready()
        handset.paste_invitation(invitation.link)
        admitting.result()
        began = time.monotonic()
        handset.context.set_default_timeout(600_000)
        handset.sees("Synced")
        row.add(time.monotonic() - began, FULL)
        handset.page.wait_for_timeout(5000)

    return pair


def run(bench):
    first = Row("First visit, until ready", "s")
    size = Row("… its download, gzipped", "MB", AtMost(25e6))
    catch_up = Row("First sync after pairing", "s")
    listed = Row("Last known list on screen", "s", AtMost(1))
    ready = Row("Ready", "s")
    ratio = Row("… as a multiple of the bare Flet page", "", AtMost(1.5))
    with (
        Relay(bench.folder / "relay") as relay,
        ThreadPoolExecutor(1) as thread,
        Host(stock_site(bench.folder / "stock")) as stock,
        Host(site.files({"rota_clients/web/main.py": _BARE_MAIN})) as bare,
        Host(site.files()) as app,
    ):
        runner = thread.submit(
            Runner, bench.folder / "runner", relay, bench.scaled(200), 1
        ).result()
        thread.submit(runner.live, YEAR).result()
        hosts = {STOCK: stock, BARE: bare, EMPTY: app, FULL: app}
        profiles = {name: bench.folder / f"profile-{n}" for n, name in enumerate(hosts)}
        for name, host in hosts.items():
            pair = pairing(thread, runner, catch_up) if name == FULL else None
            took, fetched = first_visit(profiles[name], host, relay, pair)
            first.add(took, name)
            size.add(fetched, name)
        thread.submit(runner.store.close).result()
        for name in bench.turns(list(hosts)):
            with Handset(profiles[name], hosts[name].port, relay.port) as handset:
                handset.network(on=name == STOCK)  # It cannot start without.
                marks = start(handset, hosts[name].url)
            ready.add(marks["ready"], name)
            if "list" in marks:
                listed.add(marks["list"], name)
    for name in (EMPTY, FULL):
        ratio.add(median(ready.samples[name]) / median(ready.samples[STOCK]), name)
    print(f"The year had {runner.runs:,} runs.")
    return [ready, ratio, listed, first, size, catch_up]


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench.phone", description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="how many samples make a median")
    rounds = parser.parse_args().rounds
    print(f"{report.machine()} Medians of {rounds} rounds.", flush=True)
    BUILD.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=BUILD, prefix="phone-") as folder:
        print(report.markdown(run(Bench(Path(folder), rounds, 1, False))))


if __name__ == "__main__":
    main()
