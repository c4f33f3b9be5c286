"""The native window, which is a client of the same guarded server as a browser."""

import importlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.util import find_spec

from rota_engine.model.errors import RotaError


def require_window() -> None:
    if find_spec("flet_desktop") is None:
        raise RotaError(
            "The native window is not installed. Install Rota with its `window` extra "
            "(in a checkout: `uv sync --extra window`), or leave out --window to use a browser."
        )


@asynccontextmanager
async def window_on(link: str) -> AsyncIterator[None]:
    """Closing the window leaves the routines running, as closing a tab does."""
    desktop = importlib.import_module("flet_desktop")
    try:
        _, pid_file = await desktop.open_flet_view_async(link, None, False)
    except OSError as error:
        raise RotaError(
            f"The native window did not open ({error}). Its first start downloads Flet's "
            "client. Try again, or leave out --window to use a browser."
        ) from error
    try:
        yield
    finally:
        desktop.close_flet_view(pid_file)
