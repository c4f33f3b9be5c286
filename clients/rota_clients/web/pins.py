"""The pinned packages that go into the site: downloaded once per user, and checked at each use."""

import hashlib
import os
import tomllib
from pathlib import Path
from typing import Literal, NamedTuple

import platformdirs

from rota_sync.errors import RotaError


class Pin(NamedTuple):
    url: str
    sha256: str

    @property
    def file(self) -> str:
        return self.url.rpartition("/")[2]

    def matches(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256


def pinned(kind: Literal["npm", "wheels"]) -> dict[str, Pin]:
    listed = tomllib.loads(Path(__file__).with_name("pins.toml").read_text("utf-8"))
    return {name: Pin(**pin) for name, pin in listed[kind].items()}


def cache_folder() -> Path:
    chosen = os.environ.get("ROTA_WEB_CACHE")
    return Path(chosen or platformdirs.user_cache_path("rota", appauthor=False) / "web")


def fetch(pin: Pin) -> bytes:
    kept = cache_folder() / pin.file
    try:
        if kept.is_file() and pin.matches(content := kept.read_bytes()):
            return content
        content = _download(pin)
        kept.parent.mkdir(parents=True, exist_ok=True)
        # A torn copy does no harm: it fails the check above.
        kept.write_bytes(content)
    except OSError as error:
        raise RotaError(
            f"Cannot keep downloads in {kept.parent}: {error.strerror}. "
            "Set ROTA_WEB_CACHE to a folder that you can write to."
        ) from error
    return content


def _download(pin: Pin) -> bytes:
    import httpx2

    try:
        response = httpx2.get(
            pin.url, headers={"User-Agent": "rota"}, follow_redirects=True, timeout=60
        )
    except httpx2.HTTPError as error:
        raise _unavailable(pin, str(error) or "no answer") from error
    if not response.is_success:
        raise _unavailable(pin, f"HTTP {response.status_code}")
    if not pin.matches(response.content):
        raise RotaError(
            f"{pin.url} is not the file that Rota has pinned, so it was not used. If this network "
            "has a proxy or a sign-in page, check that and try again."
        )
    return response.content


def _unavailable(pin: Pin, cause: str) -> RotaError:
    return RotaError(
        f"Could not download {pin.url} ({cause}). Check the network and try again, "
        f"or put a copy of that file in {cache_folder()}."
    )
