"""Serving files from memory, compressed once and with tags for the browser's cache."""

import asyncio
import gzip
import hashlib
from collections.abc import Awaitable, Callable, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

# Not `mimetypes`, whose answers depend on the system's own tables.
_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".json": "application/json",
    ".wasm": "application/wasm",
    ".svg": "image/svg+xml",
    ".png": "image/png",
    ".woff2": "font/woff2",
}


def media_type(name: str) -> str:
    return _TYPES.get(PurePosixPath(name).suffix, "application/octet-stream")


class File(NamedTuple):
    zipped: bytes
    headers: Mapping[str, str]

    @classmethod
    def of(cls, name: str, content: bytes, headers: Mapping[str, str], effort: int = 6) -> "File":
        own = {
            "Content-Type": media_type(name),
            "ETag": f'W/"{hashlib.sha256(content).hexdigest()}"',
            "Vary": "Accept-Encoding",
        }
        return cls(gzip.compress(content, effort, mtime=0), {**own, **headers})


class Files:
    """An ASGI app. `find` looks a name up among known ones, so no path leads elsewhere."""

    def __init__(self, find: Callable[[str], Awaitable[File | None]]) -> None:
        self._find = find

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await (await self._answer(Request(scope)))(scope, receive, send)
        else:
            await send({"type": "websocket.close"})

    async def _answer(self, request: Request) -> Response:
        file = await self._find(request.scope["path"].removeprefix("/") or "index.html")
        if file is None or request.method not in ("GET", "HEAD"):
            return PlainTextResponse("Not found.\n", 404)
        if request.headers.get("if-none-match") == file.headers["ETag"]:
            return Response(status_code=304, headers=file.headers)
        if "gzip" in request.headers.get("accept-encoding", ""):
            return Response(file.zipped, headers={**file.headers, "Content-Encoding": "gzip"})
        return Response(await asyncio.to_thread(gzip.decompress, file.zipped), headers=file.headers)
