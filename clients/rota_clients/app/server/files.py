"""Flet's web client and the app's assets, each compressed when it is first asked for."""

import asyncio
import json
from pathlib import Path

from flet_web import get_package_web_dir  # type: ignore[import-untyped]
from flet_web.version import version as flet_version  # type: ignore[import-untyped]

from rota_clients.static import File, Files

_ASSETS = Path(__file__).parent.parent / "assets"
# Flet's files are under a path that names its version, so they never change.
_CLIENT = f"flet-{flet_version}/"


def files() -> Files:
    client = {f"{_CLIENT}{name}": path for name, path in _list(Path(get_package_web_dir()))}
    paths = {"index.html": Path(__file__).with_name("index.html"), **client, **dict(_list(_ASSETS))}
    loaded: dict[str, asyncio.Task[File]] = {}

    async def find(name: str) -> File | None:
        if name not in paths:
            return None
        if name not in loaded:
            loaded[name] = asyncio.create_task(asyncio.to_thread(_load, name, paths[name]))
        return await asyncio.shield(loaded[name])

    return Files(find)


def _list(folder: Path) -> list[tuple[str, Path]]:
    paths = (path for path in folder.rglob("*") if path.is_file())
    return [(path.relative_to(folder).as_posix(), path) for path in paths]


def _load(name: str, path: Path) -> File:
    content = path.read_bytes()
    if path.name == "index.html":
        content = content.replace(b"{client}", _CLIENT.encode())
    elif path.name == "FontManifest.json":
        # Without Roboto here Flutter asks Google for it. The app shows no formulas.
        needed = [font for font in json.loads(content) if "KaTeX" not in font["family"]]
        roboto = {"family": "Roboto", "fonts": [{"asset": "fonts/roboto.woff2"}]}
        content = json.dumps([*needed, roboto]).encode()
    keep = "max-age=31536000, immutable" if name.startswith(_CLIENT) else "no-cache"
    return File.of(name, content, {"Cache-Control": f"private, {keep}"}, effort=3)
