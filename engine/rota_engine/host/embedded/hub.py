"""Files on a Hugging Face hub: what they are, and downloading them in resumable, checked form.

No request carries a token or anything about this computer.
"""

from __future__ import annotations

import hashlib
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from rota_engine.model.errors import RotaError

if TYPE_CHECKING:
    import httpx2

# How long to wait before each further try of a download that is getting nowhere.
RETRY_SECONDS: tuple[float, ...] = (1, 3, 10)
_MOST_REDIRECTS = 10


class NotServed(RotaError):
    """The hub answered, and does not give out this file."""


@dataclass(frozen=True)
class RemoteFile:
    name: str
    url: str
    size: int
    etag: str
    sha256: str | None

    def whole(self, folder: Path) -> Path:
        """Its place once verified. Each version has its own, so two are never spliced."""
        return folder / hashlib.sha256(f"{self.name} {self.size} {self.etag}".encode()).hexdigest()

    def part(self, folder: Path) -> Path:
        return self.whole(folder).with_suffix(".part")

    def bytes_in(self, folder: Path) -> int:
        """How much of it has arrived."""
        return _size(self.whole(folder)) or min(_size(self.part(folder)), self.size)


def describe(repository: str, name: str) -> RemoteFile:
    """Ask for a file's size and hash without downloading it."""
    url = f"{_endpoint()}/{repository}/resolve/main/{name}"
    with _client() as client:
        response = client.head(url)
        # The hub describes a large file in the redirect to its storage, so stop there.
        for _ in range(_MOST_REDIRECTS):
            if response.next_request is None or "x-linked-size" in response.headers:
                break
            response = client.send(response.next_request)
    headers = response.headers
    linked = "x-linked-size" in headers
    if not linked:
        _check_status(response, name)
    size = headers.get("x-linked-size" if linked else "content-length", "")
    if not size.isdecimal():
        raise RotaError(
            f"{_endpoint()} did not say how large {name} is. If this network has a sign-in page "
            "or HF_ENDPOINT is set, check those and try again."
        )
    etag = headers.get("x-linked-etag" if linked else "etag", "").removeprefix("W/").strip('"')
    # Small files are tagged with a Git hash, and other hosts' tags may only look like SHA-256.
    is_hash = re.fullmatch("[0-9a-f]{64}", etag) and (linked or "x-repo-commit" in headers)
    return RemoteFile(name, url, int(size), etag, etag if is_hash else None)


def read(file: RemoteFile) -> bytes:
    """The contents of a small file."""
    with _client() as client:
        response = client.get(file.url, follow_redirects=True)
    _check_status(response, file.name)
    return response.content


def download(file: RemoteFile, folder: Path, arrived: Callable[[int], None]) -> Path:
    """Bring `file` into `folder`, continuing from what is there. `arrived` gets its size so far."""
    import httpx2

    whole, part = file.whole(folder), file.part(folder)
    if whole.exists():
        return whole
    furthest, pauses = _size(part), iter(RETRY_SECONDS)
    with _client() as client:
        while _size(part) < file.size:
            try:
                _continue(client, file, part, arrived)
            except httpx2.TransportError:
                if _size(part) > furthest:
                    furthest, pauses = _size(part), iter(RETRY_SECONDS)
                elif (pause := next(pauses, None)) is not None:
                    time.sleep(pause)
                else:
                    raise
    _verify(file, part)
    return part.replace(whole)


def _continue(
    client: httpx2.Client, file: RemoteFile, part: Path, arrived: Callable[[int], None]
) -> None:
    import httpx2

    have = _size(part)
    arrived(have)
    headers = {"Range": f"bytes={have}-"} if have else {}
    with client.stream("GET", file.url, headers=headers, follow_redirects=True) as response:
        _check_status(response, file.name)
        if response.status_code != 206:
            have = 0  # The server ignored the range and is sending everything.
        with part.open("ab" if have else "wb") as out:
            for chunk in response.iter_bytes():
                have += out.write(chunk)
                if have > file.size:
                    return
                arrived(have)
    if have < file.size:
        raise httpx2.ReadError("the download ended early")


def _verify(file: RemoteFile, part: Path) -> None:
    with part.open("a+b") as content:
        os.fsync(content.fileno())
        content.seek(0)
        intact = _size(part) == file.size and (
            file.sha256 is None or hashlib.file_digest(content, "sha256").hexdigest() == file.sha256
        )
    if not intact:
        part.unlink()
        raise RotaError(
            f"{file.name} arrived damaged: it is not what {_endpoint()} announced. "
            "It has been deleted. Try again to download it afresh."
        )


@contextmanager
def _client() -> Iterator[httpx2.Client]:
    import httpx2

    # Sizes and ranges count the file's own bytes, so it must not be compressed on the way.
    headers = {"User-Agent": "rota", "Accept-Encoding": "identity"}
    try:
        with httpx2.Client(headers=headers, timeout=httpx2.Timeout(60, connect=15)) as client:
            yield client
    except (httpx2.InvalidURL, httpx2.UnsupportedProtocol) as error:
        raise RotaError(
            f"HF_ENDPOINT is not a web address: {_endpoint()}. Correct it or unset it."
        ) from error
    except httpx2.HTTPError as error:
        raise RotaError(
            f"Could not download from {_endpoint()} ({str(error) or 'no answer'}). Check the "
            "network connection and try again: the download continues where it stopped."
        ) from error


def _check_status(response: httpx2.Response, name: str) -> None:
    status = response.status_code
    if status in (401, 403, 404, 410):
        raise NotServed(
            f"{_endpoint()} does not serve {name} (HTTP {status}). Set HF_ENDPOINT to a hub "
            "that does, or use another model."
        )
    if not response.is_success:
        raise RotaError(
            f"{_endpoint()} could not send {name} (HTTP {status}). Try again in a few minutes."
        )


def _endpoint() -> str:
    return (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
