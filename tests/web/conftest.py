import json

import pytest

from rota_clients.web import site
from tests.support.cli import Rota


@pytest.fixture(scope="session")
def site_files():
    return site.files()


@pytest.fixture
def app_relay(tmp_path):
    """`rota relay serve --app`, with its `url`, `port` and `token`."""
    data = tmp_path / "relay"
    with Rota(tmp_path / "server") as server:
        running = server.start("relay", "serve", "--app", "--data", data, "--port", 0, "--json")
        announced = json.loads(running.line(patience=150))
        running.url, running.port = announced["url"], announced["port"]
        running.token = server.json("relay", "token", "--data", data)["token"]
        yield running
