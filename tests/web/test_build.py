"""Building the site and serving it, without a browser."""

import gzip
import hashlib
import json
import re
import tomllib
from importlib import metadata
from pathlib import Path

import httpx2
import pytest

from rota_clients.web import pins, runtime, site
from rota_sync.errors import BadInput, RotaError
from tests.support.cli import Rota
from tests.web.hosting import Host


@pytest.fixture
def small_site(monkeypatch):
    """What `build` is to write. Change it between builds."""
    files = {"v1/deep/page.js": b"one", "index.html": b"first"}
    monkeypatch.setattr(site, "files", lambda: dict(files))
    return files


def held(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*")}


def test_the_command_writes_the_same_site_each_time(tmp_path, site_files):
    answer = Rota(tmp_path / "home").json("web", "build", tmp_path / "site")
    assert answer["files"] == len(site_files)
    assert all((tmp_path / "site" / name).read_bytes() == site_files[name] for name in site_files)
    assert not (tmp_path / "home").exists()


def test_the_whole_download_is_under_25_mb(site_files):
    assert sum(len(gzip.compress(content, 1)) for content in site_files.values()) < 25e6


def test_the_manifest_names_icons_that_exist(site_files):
    icons = json.loads(site_files["manifest.json"])["icons"]
    for icon in icons:
        side = int.from_bytes(site_files[icon["src"]][16:20])
        assert icon["sizes"] == f"{side}x{side}"
    assert {"192x192", "512x512"} <= {icon["sizes"] for icon in icons}


def test_a_folder_with_other_files_is_left_alone(tmp_path, small_site):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(BadInput, match="new or empty folder"):
        site.build(tmp_path)
    assert held(tmp_path) == {"index.html"}
    assert (tmp_path / "index.html").read_text() == "mine"


def test_a_second_build_removes_only_what_the_first_wrote(tmp_path, small_site):
    folder = tmp_path / "site"
    site.build(folder)
    (folder / "CNAME").write_text("rota.example.org")
    (tmp_path / "outside").write_text("not the site's")
    with (folder / ".rota-site").open("a") as record:
        record.write("\n../outside")
    small_site["v2/page.js"] = small_site.pop("v1/deep/page.js")
    site.build(folder)
    assert held(folder) == {".rota-site", "CNAME", "index.html", "v2", "v2/page.js"}
    assert (tmp_path / "outside").exists()


def test_a_folder_that_cannot_be_made_is_explained(tmp_path, small_site):
    (tmp_path / "file").touch()
    with pytest.raises(RotaError, match="Cannot write the site"):
        site.build(tmp_path / "file" / "site")


def test_a_download_is_checked_and_then_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("ROTA_WEB_CACHE", str(tmp_path))
    with Host({}) as registry:
        pin = pins.Pin(f"{registry.url}part.tgz", hashlib.sha256(b"right").hexdigest())
        with pytest.raises(RotaError, match=r"HTTP 404.*put a copy"):
            pins.fetch(pin)
        registry.files["part.tgz"] = b"wrong"
        with pytest.raises(RotaError, match="not the file that Rota has pinned"):
            pins.fetch(pin)
        assert held(tmp_path) == set()

        registry.files["part.tgz"] = b"right"
        (tmp_path / "part.tgz").write_bytes(b"damaged since")
        assert pins.fetch(pin) == b"right"
        registry.reachable = False
        assert pins.fetch(pin) == b"right"
        (tmp_path / "part.tgz").unlink()
        with pytest.raises(RotaError, match="Check the network"):
            pins.fetch(pin)


def test_the_pinned_wheels_are_those_that_computers_use():
    lock = tomllib.loads((Path(__file__).parents[2] / "uv.lock").read_text("utf-8"))
    locked = {wheel["hash"] for package in lock["package"] for wheel in package.get("wheels", ())}
    wheels = pins.pinned("wheels")
    assert {f"sha256:{pin.sha256}" for pin in wheels.values()} <= locked
    assert wheels["flet"].file.startswith(f"flet-{metadata.version('flet-web')}-")
    pyodide = json.loads((runtime.FLET_CLIENT / "pyodide" / "pyodide-lock.json").read_bytes())
    assert f"pyemscripten_{pyodide['info']['abi_version']}_" in wheels["msgpack"].file


def test_the_relay_serves_the_app_beside_its_own_addresses(app_relay, site_files):
    with httpx2.Client(base_url=app_relay.url, trust_env=False) as client:
        page = client.get("/join", follow_redirects=True)
        assert (page.url.path, page.content) == ("/", site_files["index.html"])
        assert client.get("/join/", follow_redirects=True).url.path == "/"
        assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
        assert client.get("/", headers={"If-None-Match": page.headers["etag"]}).status_code == 304

        script = re.search(r'src="(v\w+/page\.js)"', page.text)[1]
        for encoding in ("gzip", "identity"):
            got = client.get(script, headers={"Accept-Encoding": encoding})
            assert got.content == site_files[script]
            assert got.headers.get("content-encoding", "identity") == encoding
        assert client.get("/health").text == "ok\n"
        assert client.get("/relay.db").status_code == 404
        assert client.post("/").status_code == 404
