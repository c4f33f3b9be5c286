"""The static site: making it, writing it to a folder, and serving it from a relay.

All that runs is in a folder named after the site's content, so two versions never mix.
"""

import base64
import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path

from starlette.types import ASGIApp

from rota_clients import static
from rota_clients.web import runtime
from rota_clients.web.runtime import FLET_CLIENT, STATIC
from rota_sync.errors import BadInput, RotaError

_APP_ASSETS = Path(__file__).parent.parent / "app" / "assets"
_PAGE = ("page.js", "cover.js", "installation.js", "worker.js")
_FLUTTER = (
    "flutter.js",
    "main.dart.js",
    "canvaskit/canvaskit.js",
    "canvaskit/canvaskit.wasm",
    "assets/AssetManifest.bin.json",
    "assets/NOTICES",
    "assets/fonts/MaterialIcons-Regular.otf",
    "assets/fonts/roboto.woff2",
    "assets/shaders/ink_sparkle.frag",
    "assets/shaders/stretch_effect.frag",
)
# Without Roboto here Flutter asks Google for it.
_FONTS = {"MaterialIcons": "fonts/MaterialIcons-Regular.otf", "Roboto": "fonts/roboto.woff2"}
_LARGE_FONT = 2**20
# Sockets may go anywhere, because the relay need not be where the site is.
_POLICY = (
    "default-src 'self' data: blob:; script-src 'self' 'wasm-unsafe-eval' '{inline}'; "
    "style-src 'self' 'unsafe-inline'; connect-src 'self' data: blob: wss: ws:; "
    "object-src 'none'; frame-src 'none'; base-uri 'none'; form-action 'none'"
)
_RECORD = ".rota-site"  # Lists what a build wrote, which is all that the next one may remove.


def files(sources: Mapping[str, bytes] | None = None) -> dict[str, bytes]:
    """The whole site by path, in an order that is safe to publish in. See `runtime.files`."""
    fonts = [{"family": name, "fonts": [{"asset": asset}]} for name, asset in _FONTS.items()]
    code = {
        **runtime.files(sources),
        **{name: (STATIC / name).read_bytes() for name in _PAGE},
        **{f"flutter/{name}": (FLET_CLIENT / name).read_bytes() for name in _FLUTTER},
        "flutter/assets/FontManifest.json": json.dumps(fonts).encode(),
    }
    assets = {
        **{path.name: path.read_bytes() for path in STATIC.glob("*.png")},
        "manifest.json": (STATIC / "manifest.json").read_bytes(),
        **{name: (_APP_ASSETS / name).read_bytes() for name in _names_in(_APP_ASSETS)},
    }
    page, worker = _template("index.html"), _template("service-worker.js")
    hashes = sorted((name, _hash(content)) for name, content in (code | assets).items())
    version = (
        "v" + hashlib.sha256(json.dumps([hashes, page, worker, _POLICY]).encode()).hexdigest()[:12]
    )
    site = {f"{version}/{name}": content for name, content in code.items()} | assets
    site["index.html"] = page.replace("$policy", _policy()).replace("$version", version).encode()
    listed = {name: _entry(name, content) for name, content in sorted(site.items())}
    described = json.dumps({"version": version, "policy": _header_policy(), "files": listed})
    return site | {"service-worker.js": worker.replace("$site", described).encode()}


def _is_lazy(name: str, content: bytes) -> bool:
    """Whether a device downloads this file only when it needs it."""
    large_font = name.startswith("fonts/") and len(content) > _LARGE_FONT
    return large_font or name.endswith(("NOTICES", "LICENSE"))


def build(folder: Path) -> dict[str, bytes]:
    """Write the site into a folder that is new, empty, or holds an earlier build."""
    try:
        record = folder / _RECORD
        earlier = set(record.read_text("utf-8").splitlines()) if record.is_file() else set()
        if not earlier and folder.exists() and any(folder.iterdir()):
            raise BadInput(
                f"{folder} holds files that `rota web build` did not write, so nothing was "
                "changed. Give a new or empty folder."
            )
        site = files()
        folder.mkdir(parents=True, exist_ok=True)
        # First, so that a build that is cut short can be run again.
        record.write_text("\n".join(sorted(earlier | site.keys())), "utf-8")
        for name, content in site.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        _remove(folder, earlier - site.keys())
        record.write_text("\n".join(sorted(site)), "utf-8")
    except OSError as error:
        raise RotaError(
            f"Cannot write the site to {folder}: {error.strerror}. "
            "Check its permissions and the disk's free space."
        ) from error
    return site


def relay_app() -> ASGIApp:
    headers = {
        "Cache-Control": "no-cache",
        "Content-Security-Policy": _header_policy(),
        "X-Content-Type-Options": "nosniff",
    }
    # Compressed now, so that no request ever holds up the relay.
    site = {name: static.File.of(name, content, headers) for name, content in files().items()}

    async def find(name: str) -> static.File | None:
        return site.get(name)

    return static.Files(find)


def _remove(folder: Path, names: set[str]) -> None:
    for name in names.intersection(_names_in(folder)):
        path = folder / name
        path.unlink()
        while (path := path.parent) != folder and not any(path.iterdir()):
            path.rmdir()


def _names_in(folder: Path) -> list[str]:
    return [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]


def _template(name: str) -> str:
    return (STATIC / name).read_text("utf-8")


def _hash(content: bytes) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(content).digest()).decode()}"


def _entry(name: str, content: bytes) -> dict[str, object]:
    kind, lazy = static.media_type(name), _is_lazy(name, content)
    return {"hash": _hash(content), "size": len(content), "type": kind, "lazy": lazy}


def _policy() -> str:
    (script,) = re.findall("<script>(.*?)</script>", _template("index.html"), re.DOTALL)
    return _POLICY.format(inline=_hash(script.encode()))


def _header_policy() -> str:
    """A worker obeys only a header, and only a header can forbid framing."""
    return f"{_policy()}; frame-ancestors 'none'"
