"""Serving a built site from memory, compressed once so that it never holds up the relay."""

import asyncio
import gzip
import hashlib
from collections.abc import Mapping
from pathlib import PurePosixPath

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


class Files:
    """An ASGI app. It serves only the names that it was given, so no path leads elsewhere."""

    def __init__(self, site: Mapping[str, bytes], policy: str) -> None:
        self._zipped = {name: gzip.compress(content, 6, mtime=0) for name, content in site.items()}
        self._tags = {name: hashlib.sha256(content).hexdigest() for name, content in site.items()}
        self._policy = policy

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await (await self._answer(Request(scope)))(scope, receive, send)
        else:
            await send({"type": "websocket.close"})

    async def _answer(self, request: Request) -> Response:
        name = request.scope["path"].removeprefix("/") or "index.html"
        if request.method not in ("GET", "HEAD") or name not in self._zipped:
            return PlainTextResponse("Not found.\n", 404)
        headers = {
            "Cache-Control": "no-cache",
            "Content-Security-Policy": self._policy,
            "ETag": f'W/"{self._tags[name]}"',
            "Vary": "Accept-Encoding",
            "X-Content-Type-Options": "nosniff",
        }
        if request.headers.get("if-none-match") == headers["ETag"]:
            return Response(status_code=304, headers=headers)
        content = self._zipped[name]
        if "gzip" in request.headers.get("accept-encoding", ""):
            headers["Content-Encoding"] = "gzip"
        else:
            content = await asyncio.to_thread(gzip.decompress, content)
        return Response(content, headers=headers, media_type=media_type(name))
