"""Where Python starts in a browser. `static/worker.js` calls `start`."""

import asyncio
import json
from collections.abc import Awaitable, Callable

import flet as ft

from rota_clients.app import shell, theme
from rota_clients.web.device import Opening, Phone
from rota_sync.browser import Browser
from rota_sync.browser.storage import Indexed
from rota_sync.errors import RotaError

_SETTLE = 1  # Seconds that are left to the first screen before any housekeeping.
_tasks: list[asyncio.Task[None]] = []  # The loop itself keeps no reference.


async def start(
    settings: str,
    tell: Callable[[str, object], None],
    keep_bytecode: Callable[[object], Awaitable[None]],
) -> Callable[[str, object], None] | None:
    """Returns what takes the page's messages, or None if the app cannot start."""
    opening = Opening(**json.loads(settings))
    try:
        phone = Phone(Browser(await Indexed.load(opening.name)), opening, tell)
    except RotaError as error:
        tell("refused", str(error))
        return None

    async def reporting(work: Awaitable[None]) -> None:
        """An app that has stopped saving must not look as if it worked."""
        try:
            await work
        except Exception as error:
            tell("failed", f"{type(error).__name__}: {error}")
            raise

    async def housekeeping() -> None:
        await asyncio.sleep(_SETTLE)
        from rota_clients.web import bytecode

        await bytecode.keep(keep_bytecode)

    async def show(page: ft.Page) -> None:
        await reporting(shell.start(page, phone))
        page.update()
        tell("ready", None)
        _tasks.extend(map(asyncio.create_task, (reporting(phone.run()), housekeeping())))

    # Flutter is still starting, and Flet takes long to import a class when it is first used.
    theme.build(dark=False)
    ft.run(show)
    return phone.hear
