from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from rota_clients.web import runtime
from tests.ports.sides import BrowserSide, NativeSide
from tests.support.browser import chromium
from tests.web.hosting import Host

_WORKER = b"""
import { startPython } from "./python.js";
const answer = startPython().then((python) => python.pyimport("tests.ports.sides").answer);
onmessage = ({ data }) => answer.then((call) => call(data)).then(
    (result) => postMessage({ result }), (error) => postMessage({ error: error.message ?? "?" }));
"""
_ASK = """(request) => new Promise((resolve, reject) => {
    window.worker ??= new Worker("worker.js", { type: "module" });
    worker.onmessage = ({ data }) => data.error ? reject(data.error) : resolve(data.result);
    worker.onerror = (event) => reject(event.message ?? "The worker did not load.");
    worker.postMessage(request);
})"""


@pytest.fixture(scope="session")
def runtime_files():
    shared = Path(__file__).parent.glob("*.py")
    files = runtime.files({f"tests/ports/{path.name}": path.read_bytes() for path in shared})
    return {**files, "index.html": b"<!DOCTYPE html>", "worker.js": _WORKER}


@pytest.fixture(scope="module")
def in_browser(request):
    stack = ExitStack()

    def open_page(browser, host):
        page = browser.new_page()
        page.on("console", lambda message: print(message.text))
        page.goto(host.url)
        return page

    # Playwright keeps an event loop running in its thread, and the native side needs its own.
    with ThreadPoolExecutor(1) as thread:
        try:
            browser = thread.submit(stack.enter_context, chromium()).result()
            host = stack.enter_context(Host(request.getfixturevalue("runtime_files")))
            page = thread.submit(open_page, browser, host).result()
            yield BrowserSide(lambda ask: thread.submit(page.evaluate, _ASK, ask).result())
        finally:
            thread.submit(stack.close).result()


@pytest.fixture
def native(tmp_path):
    return NativeSide(tmp_path)


@pytest.fixture(params=["native", "in_browser"])
def side(request):
    return request.getfixturevalue(request.param)
