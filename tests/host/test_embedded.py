"""Getting the embedded model from a stand-in hub on loopback."""

import errno
import hashlib
import os
import random
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import gguf
import pytest

from rota_engine.host import embedded
from rota_engine.model.errors import RotaError
from tests.host.test_embedded_convert import tiny_model

GGUF = "/ggml-org/SmolLM3-3B-GGUF/resolve/main/SmolLM3-Q4_K_M.gguf"
WEIGHTS = random.Random(1).randbytes(300_000)


class Hub(ThreadingHTTPServer):
    """Like the real one, it describes a file in a redirect to storage that has its own tags."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.files = {GGUF: WEIGHTS}
        self.cuts: list[int] = []  # The next downloads break after this many bytes each.
        self.honours_range = True
        self.damages = False
        self.status: int | None = None
        self.ranges: list[str | None] = []
        self.headers_seen: set[str] = set()

    def serve_only_originals(self) -> None:
        repository = "/HuggingFaceTB/SmolLM3-3B/resolve/main/"
        self.files = {repository + name: content for name, content in tiny_model().items()}


class Handler(BaseHTTPRequestHandler):
    server: Hub

    def do_GET(self) -> None:
        hub = self.server
        hub.headers_seen |= {name.lower() for name in self.headers}
        content = hub.files.get(self.path.removeprefix("/storage"))
        if hub.status or content is None:
            self.answer(hub.status or 403, {})
        elif not self.path.startswith("/storage"):
            digest = hashlib.sha256(content).hexdigest()
            linked = {"X-Linked-Size": len(content), "X-Linked-ETag": f'"{digest}"'}
            self.answer(302, {"Location": f"/storage{self.path}", **linked})
        else:
            hub.ranges.append(asked := self.headers["Range"])
            start = int(asked[6:-1]) if asked and hub.honours_range else 0
            body = (content[::-1] if hub.damages else content)[start:]
            self.answer(206 if start else 200, {"Content-Length": len(body), "ETag": "0" * 64})
            with suppress(ConnectionError):
                self.wfile.write(body[: hub.cuts.pop(0)] if hub.cuts else body)

    do_HEAD = do_GET

    def answer(self, status: int, headers: dict[str, object]) -> None:
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()


@pytest.fixture
def hub(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Hub]:
    with Hub() as server:
        threading.Thread(target=server.serve_forever, args=(0.005,)).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("ROTA_MODELS", str(tmp_path / "models"))
        monkeypatch.setattr("rota_engine.host.embedded.hub.RETRY_SECONDS", (0,))
        yield server
        server.shutdown()


def fetch() -> Path:
    return embedded.fetch(embedded.offer(), lambda stage, done, total: None)


def interrupt_during(stopping: str) -> None:
    def progress(stage: str, done: int, total: int) -> None:
        if stage == stopping and done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        embedded.fetch(embedded.offer(), progress)
    assert not embedded.model_file().exists()


def bytes_kept() -> int:
    files = embedded.model_file().parent.rglob("*")
    return sum(path.stat().st_size for path in files if path.is_file())


def test_asking_whether_the_model_is_ready_loads_no_heavy_library():
    script = "import sys, rota_engine.host.embedded as e; e.is_ready(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "gguf", "httpx2", "xllamacpp"} & set(loaded)


def test_an_offer_gives_the_size_and_downloads_nothing(hub: Hub):
    offer = embedded.offer()
    assert (offer.download_bytes, offer.disk_bytes, offer.converts) == (300_000, 300_000, False)
    assert hub.ranges == []
    assert not embedded.is_ready()


def test_the_ready_made_file_is_fetched_with_progress_and_no_token(
    hub: Hub, monkeypatch: pytest.MonkeyPatch
):
    monkeypatch.setenv("HF_TOKEN", "not-a-real-token")
    reports = []
    path = embedded.fetch(embedded.offer(), lambda *report: reports.append(report))
    assert path == embedded.model_file()
    assert path.read_bytes() == WEIGHTS
    assert reports[-1] == ("Downloading", 300_000, 300_000)
    assert "authorization" not in hub.headers_seen


def test_a_model_that_is_ready_needs_no_hub(hub: Hub):
    fetch()
    hub.status = 500
    assert embedded.offer().download_bytes == 0
    assert fetch().read_bytes() == WEIGHTS


def test_a_cut_download_continues_by_itself_while_it_makes_headway(hub: Hub):
    hub.cuts = [1000, 1000, 1000]
    assert fetch().read_bytes() == WEIGHTS
    assert hub.ranges == [None, "bytes=1000-", "bytes=2000-", "bytes=3000-"]


def test_a_download_that_gets_nowhere_fails_and_is_continued_later(hub: Hub):
    hub.cuts = [1000, 0, 0]
    with pytest.raises(RotaError, match="Check the network connection"):
        fetch()
    assert embedded.offer().download_bytes == 299_000
    assert fetch().read_bytes() == WEIGHTS


def test_an_interrupted_download_is_continued_later(hub: Hub):
    interrupt_during("Downloading")
    kept = bytes_kept()
    assert fetch().read_bytes() == WEIGHTS
    assert hub.ranges == [None, f"bytes={kept}-"]


def test_a_server_that_ignores_ranges_still_gives_the_right_file(hub: Hub):
    hub.cuts, hub.honours_range = [1000], False
    assert fetch().read_bytes() == WEIGHTS


def test_a_file_that_changed_on_the_hub_is_not_spliced_onto_the_old_one(hub: Hub):
    interrupt_during("Downloading")
    hub.files[GGUF] = WEIGHTS[::-1]
    assert fetch().read_bytes() == WEIGHTS[::-1]


def test_a_download_with_the_wrong_hash_is_deleted(hub: Hub):
    hub.damages = True
    with pytest.raises(RotaError, match="arrived damaged"):
        fetch()
    assert bytes_kept() == 0


def test_originals_are_converted_then_deleted_where_no_ready_made_file_is_served(hub: Hub):
    hub.serve_only_originals()
    offer, reports = embedded.offer(), []
    assert offer.converts
    assert offer.disk_bytes > offer.download_bytes
    path = embedded.fetch(offer, lambda *report: reports.append(report))
    assert len(gguf.GGUFReader(path).tensors) == 6
    assert {stage for stage, done, total in reports if done == total} == {
        "Downloading",
        "Converting",
    }
    assert bytes_kept() == path.stat().st_size


def test_an_interrupted_conversion_is_redone_without_downloading_again(hub: Hub):
    hub.serve_only_originals()
    interrupt_during("Converting")
    offer = embedded.offer()
    hub.status = 500
    assert offer.download_bytes == 0
    assert len(gguf.GGUFReader(embedded.fetch(offer, lambda *report: None)).tensors) == 6


def test_a_second_fetch_waits_for_the_first_and_downloads_nothing(hub: Hub):
    offer, started, waiting = embedded.offer(), threading.Event(), threading.Event()

    def hold(stage: str, done: int, total: int) -> None:
        started.set()
        assert waiting.wait(10)

    with ThreadPoolExecutor() as pool:
        first = pool.submit(embedded.fetch, offer, hold)
        assert started.wait(10)
        assert embedded.fetch(offer, lambda *report: waiting.set()) == first.result()
    assert hub.ranges == [None]


def test_nothing_is_downloaded_when_it_would_not_fit(hub: Hub, monkeypatch: pytest.MonkeyPatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=299_999))
    with pytest.raises(RotaError, match=r"no room.*ROTA_MODELS"):
        fetch()
    assert hub.ranges == []


def test_a_disk_that_fills_up_on_the_way_is_reported(hub: Hub, monkeypatch: pytest.MonkeyPatch):
    def full(descriptor: int) -> None:
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(RotaError, match="the disk is full"):
        fetch()
    assert not embedded.is_ready()


def test_a_models_folder_that_cannot_be_used_is_reported(hub: Hub):
    embedded.model_file().parent.write_text("a file in the folder's place")
    with pytest.raises(RotaError, match="Set ROTA_MODELS"):
        fetch()


@pytest.mark.parametrize(("status", "advice"), [(503, "Try again"), (404, "Set HF_ENDPOINT")])
def test_a_hub_that_fails_or_has_nothing_is_reported(hub: Hub, status: int, advice: str):
    hub.status = status
    with pytest.raises(RotaError, match=f"HTTP {status}.*{advice}"):
        embedded.offer()


def test_an_endpoint_that_is_no_address_is_reported(hub: Hub, monkeypatch: pytest.MonkeyPatch):
    monkeypatch.setenv("HF_ENDPOINT", "my-mirror")
    with pytest.raises(RotaError, match="HF_ENDPOINT is not a web address"):
        embedded.offer()


def test_nothing_is_offered_where_the_model_cannot_run(hub: Hub, monkeypatch: pytest.MonkeyPatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(RotaError, match="not available on"):
        embedded.offer()
