"""Keeping compiled modules for the next start. Compiling is most of Python's time to start."""

import asyncio
import py_compile
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path

from pyodide.ffi import to_js

from rota_clients.web import archive

_LIBRARY = Path("/lib/python")
_LOOK_EVERY = 10


def _loaded() -> dict[Path, str]:
    """For each module that came from a source file: where its bytecode belongs, and that file."""
    specs = [getattr(module, "__spec__", None) for module in list(sys.modules.values())]
    return {Path(spec.cached): spec.origin for spec in specs if spec and spec.cached}


async def keep(store: Callable[[object], Awaitable[None]]) -> None:
    """Runs for ever, because each screen brings more modules when it is first opened."""
    count = 0
    while True:
        if count != (count := len(sys.modules)):
            for compiled, source in _loaded().items():
                # Pyodide imports some modules before writing bytecode can be switched on.
                if not compiled.exists():
                    py_compile.compile(source, str(compiled))
                    await asyncio.sleep(0)
            await _store_if_new(store)
        await asyncio.sleep(_LOOK_EVERY)


async def _store_if_new(store: Callable[[object], Awaitable[None]]) -> None:
    paths = list(_LIBRARY.rglob("*.pyc"))
    # What was unpacked at the start has the same time as this file.
    unpacked = Path(__file__).stat().st_mtime
    if any(path.stat().st_mtime != unpacked for path in paths):
        await store(to_js(archive.tar({str(path)[1:]: path.read_bytes() for path in paths})))
