"""Flet's web client and the app's assets, compressed once and cached by the browser."""

import asyncio
import gzip
import hashlib
import json
import mimetypes
from pathlib import Path
from typing import NamedTuple

from flet_web import get_package_web_dir  # type: ignore[import-untyped]
from flet_web.version import version as flet_version  # type: ignore[import-untyped]
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

_ASSETS = Path(__file__).parent.parent / "assets"
_TYPES = {".js": "text/javascript", ".wasm": "application/wasm", ".woff2": "font/woff2"}
_COMPRESSED_ALREADY = (".woff2", ".png")
# Flet's files are under a path that names its version, so they never change.
_CLIENT = f"flet-{flet_version}/"


class _File(NamedTuple):
    content: bytes
    zipped: bool
    tag: str


class Files:
    """An ASGI app. It serves only the names that it listed, so no path leads elsewhere."""

    def __init__(self) -> None:
        client = {f"{_CLIENT}{name}": path for name, path in _list(Path(get_package_web_dir()))}
        self._paths = {"": Path(__file__).with_name("index.html"), **client, **dict(_list(_ASSETS))}
        self._loaded: dict[str, asyncio.Task[_File]] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await (await self._answer(Request(scope)))(scope, receive, send)
        else:
            await send({"type": "websocket.close"})

    async def _answer(self, request: Request) -> Response:
        name = request.scope["path"].removeprefix("/")
        if request.method not in ("GET", "HEAD") or name not in self._paths:
            return Response(status_code=404)
        path = self._paths[name]
        if name not in self._loaded:
            self._loaded[name] = asyncio.create_task(asyncio.to_thread(_load, path))
        file = await asyncio.shield(self._loaded[name])
        keep = "max-age=31536000, immutable" if name.startswith(_CLIENT) else "no-cache"
        headers = {"Cache-Control": f"private, {keep}", "ETag": file.tag, "Vary": "Accept-Encoding"}
        if request.headers.get("if-none-match") == file.tag:
            return Response(status_code=304, headers=headers)
        content = file.content
        if file.zipped and "gzip" in request.headers.get("accept-encoding", ""):
            headers["Content-Encoding"] = "gzip"
        elif file.zipped:
            content = gzip.decompress(content)
        kind = _TYPES.get(path.suffix) or mimetypes.guess_type(path)[0]
        return Response(content, headers=headers, media_type=kind)


def _list(folder: Path) -> list[tuple[str, Path]]:
    paths = (path for path in folder.rglob("*") if path.is_file())
    return [(path.relative_to(folder).as_posix(), path) for path in paths]


def _load(path: Path) -> _File:
    content = path.read_bytes()
    if path.name == "index.html":
        content = content.replace(b"{client}", _CLIENT.encode())
    elif path.name == "FontManifest.json":
        # Without Roboto here Flutter asks Google for it. The app shows no formulas.
        needed = [font for font in json.loads(content) if "KaTeX" not in font["family"]]
        roboto = {"family": "Roboto", "fonts": [{"asset": "fonts/roboto.woff2"}]}
        content = json.dumps([*needed, roboto]).encode()
    tag = f'W/"{hashlib.sha256(content).hexdigest()[:16]}"'
    if path.suffix in _COMPRESSED_ALREADY:
        return _File(content, False, tag)
    return _File(gzip.compress(content, compresslevel=3), True, tag)
