import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.browser import Machine, chromium


@pytest.fixture(scope="module")
def browser():
    # Not for the whole session: while Playwright is open, no other test can start an event loop.
    with chromium() as started:
        yield started


@pytest.fixture
def bystander():
    """A server that stands in for Ollama and for any other site, and notes what it was asked."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"data": [{"id": "small"}, {"id": "large"}]}).encode())

        def log_message(self, *_):
            """Keeps test output clean."""

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.host = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def laptop(tmp_path, bystander):
    with Machine(tmp_path / "laptop", OLLAMA_HOST=bystander.host, TZ="Europe/Berlin") as machine:
        yield machine


@pytest.fixture
def studio(tmp_path, bystander):
    with Machine(tmp_path / "studio", OLLAMA_HOST=bystander.host, TZ="Europe/Berlin") as machine:
        yield machine
