"""Settings: starting Rota at login."""

import asyncio
from dataclasses import dataclass

import flet as ft

from rota_clients.app import theme, words
from rota_clients.app.parts import kit
from rota_clients.app.parts.lists import entry
from rota_clients.app.parts.live import live
from rota_clients.app.session import App
from rota_engine.host import service
from rota_engine.host.home import Home


@dataclass
class _Latest:
    """Asking the system takes a process, so it is done once for a visit and after each action."""

    status: service.Status | None = None


def section(app: App, home: Home) -> ft.Control:
    latest = _Latest()

    async def look() -> None:
        latest.status = await asyncio.to_thread(service.status, home.path)

    async def turn_on() -> None:
        await asyncio.to_thread(service.install, home.path, ui=True, restart=False)
        await look()

    async def turn_off() -> None:
        # This page may be served by the service, which would stop before it had removed itself.
        await asyncio.to_thread(service.uninstall, home.path, stop=False)
        await look()

    def draw(status: service.Status | None) -> ft.Control | None:
        if status is None:
            return None
        if status.installed:
            title = "Rota starts at login, and after a crash"
            detail = words.plain(status.problem or f"It is kept running by {status.system}.")
        else:
            title = "Rota runs only while you keep it running"
            detail = "After a restart or a crash, no routine runs until you start it."
        works = status.installed and not status.problem
        label, action = ("Turn off", turn_off) if works else ("Start at login", turn_on)
        button = kit.button(label, app.on(action))
        row = entry(
            ft.Icon(ft.Icons.POWER_SETTINGS_NEW, theme.MUTED, 22),
            kit.strong(title),
            kit.column(kit.muted(detail, 13), kit.row(button) if app.narrow else None, gap=8),
            None if app.narrow else button,
        )
        return kit.card(row, padding=0, gap=0)

    app.page.run_task(app.on(look))
    return kit.section("Service", live(lambda: latest.status, draw))
