"""The server that `rota up` starts, without a browser."""

import gzip
import http.client
import re
import socket
from http.cookies import SimpleCookie
from importlib.util import find_spec
from urllib.parse import urlsplit

import psutil
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.support.browser import Machine

# Flet's native client cannot be downloaded in a test, so this takes the place of its package.
_WINDOW = """
import pathlib
async def open_flet_view_async(link, assets, hidden):
    pathlib.Path(__file__).with_name("opened").write_text(link)
    return None, "pid file"
def close_flet_view(pid_file):
    pathlib.Path(__file__).with_name("closed").write_text(pid_file)
"""


def get(port, path, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request(
            "GET", path, headers={k.replace("_", "-"): v for k, v in headers.items()}
        )
        response = connection.getresponse()
        response.body = response.read()
        return response
    finally:
        connection.close()


def upgrades(port, path="/ws", host="127.0.0.1", **headers):
    """The socket always goes to the test's server; `host` is only what the request calls it."""
    with socket.create_connection(("127.0.0.1", port)) as sock:
        try:
            with connect(f"ws://{host}:{port}{path}", sock=sock, additional_headers=headers):
                return True
        except InvalidStatus as refusal:
            assert refusal.response.status_code == 403
            return False


def enter(up):
    return get(up.port, f"/?{urlsplit(up.link).query}")


def cookie_of(up):
    return enter(up).headers["Set-Cookie"].partition(";")[0]


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    with Machine(tmp_path_factory.mktemp("served") / "laptop") as machine:
        running = machine.serve()
        yield running
        assert running.stop().status == 0


def test_the_link_is_exchanged_for_a_cookie_that_scripts_and_other_sites_cannot_use(up):
    response = enter(up)
    (cookie,) = SimpleCookie(response.headers["Set-Cookie"]).values()
    assert (response.status, response.headers["Location"]) == (303, "/")
    assert cookie["httponly"] and cookie["samesite"].lower() == "strict"
    assert cookie.value not in up.link
    page = get(up.port, "/", Cookie=cookie_of(up))
    assert page.status == 200
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    assert "Access-Control-Allow-Origin" not in page.headers


@pytest.mark.parametrize(
    "path", ["/", "/?key=", "/?key=wrong", "/?key=%C3%A9", "/icon.svg", "/None/"]
)
def test_a_browser_without_the_link_is_refused(up, path):
    for headers in ({}, {"Cookie": cookie_of(up)[:-1]}):
        response = get(up.port, path, **headers)
        assert response.status == 403
        assert "Set-Cookie" not in response.headers


def test_the_cookie_is_of_no_use_under_another_host_or_origin(up):
    cookie, own = cookie_of(up), f"http://127.0.0.1:{up.port}"
    assert get(up.port, "/", Cookie=cookie, Origin=own).status == 200
    assert upgrades(up.port, Cookie=cookie, Origin=own)
    for origin in ("http://other.example", f"http://127.0.0.1:{up.port + 1}", "null"):
        assert get(up.port, "/", Cookie=cookie, Origin=origin).status == 403
        assert not upgrades(up.port, Cookie=cookie, Origin=origin)
    rebound = f"other.example:{up.port}"
    assert get(up.port, "/", Cookie=cookie, Host=rebound).status == 403
    assert get(up.port, f"/?{urlsplit(up.link).query}", Host=rebound).status == 403
    assert not upgrades(up.port, host="other.example", Cookie=cookie, Origin=f"http://{rebound}")


def test_a_websocket_needs_both_the_cookie_and_an_origin(up):
    assert not upgrades(up.port, Origin=f"http://127.0.0.1:{up.port}")
    assert not upgrades(up.port, Cookie=cookie_of(up))


def test_it_listens_on_loopback_only(up):
    sockets = psutil.Process(up.process.pid).net_connections("tcp")
    assert [each.laddr.ip for each in sockets if each.status == "LISTEN"] == ["127.0.0.1"]


@pytest.mark.parametrize("path", ["/docs", "/openapi.json", "/../context.py", "/%2e%2e/context.py"])
def test_only_the_apps_own_files_are_served(up, path):
    assert get(up.port, path, Cookie=cookie_of(up)).status == 404


def test_files_are_compressed_and_cached(up):
    cookie = cookie_of(up)
    client = re.search(r"flet-[\d.]+/", get(up.port, "/", Cookie=cookie).body.decode())[0]
    script = get(up.port, f"/{client}main.dart.js", Cookie=cookie, Accept_Encoding="gzip")
    assert script.headers["Content-Encoding"] == "gzip"
    assert len(script.body) < len(gzip.decompress(script.body)) / 2
    assert "immutable" in script.headers["Cache-Control"]
    tag = get(up.port, "/fonts/text.woff2", Cookie=cookie).headers["ETag"]
    assert get(up.port, "/fonts/text.woff2", Cookie=cookie, If_None_Match=tag).status == 304


def test_a_port_that_is_taken_is_an_error(up, laptop):
    done = laptop.start("up", "--no-open", "--port", up.port).wait()
    assert done.status == 1
    assert f"Cannot listen on port {up.port}" in done.err


def test_after_a_restart_the_cookie_works_and_the_old_link_does_not(laptop, up):
    before = laptop.serve()
    cookie = cookie_of(before)
    before.stop()
    after = laptop.serve(before.port)
    assert get(after.port, "/", Cookie=cookie).status == 200
    assert enter(before).status == 403
    assert get(after.port, "/", Cookie=cookie_of(up)).status == 403


@pytest.mark.skipif(find_spec("flet_desktop") is not None, reason="The extra is installed.")
def test_the_window_says_which_extra_it_needs(laptop):
    done = laptop.start("up", "--window", "--port", 0).wait()
    assert done.status == 1
    assert "`window` extra" in done.err


def test_the_window_gets_a_secret_path_on_the_guarded_port(laptop, tmp_path):
    (tmp_path / "flet_desktop.py").write_text(_WINDOW)
    laptop.environment["PYTHONPATH"] = str(tmp_path)
    running = laptop.start("up", "--window", "--port", 0, "--json")
    running.line()
    link = urlsplit((tmp_path / "opened").read_text())
    assert upgrades(link.port, f"{link.path}/ws")
    assert not upgrades(link.port, f"{link.path}/ws", Origin="http://other.example")
    assert not upgrades(link.port, f"{link.path[:-1]}/ws")
    assert not upgrades(link.port)
    assert running.stop().status == 0
    assert (tmp_path / "closed").exists()
