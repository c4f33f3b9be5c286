"""Settings: checking this computer's set-up."""

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING

import flet as ft

from rota_clients.app import theme, words
from rota_clients.app.parts import kit
from rota_clients.app.parts.lists import entry
from rota_clients.app.parts.live import live
from rota_clients.app.session import App
from rota_engine.host import logs
from rota_engine.host.home import Home

if TYPE_CHECKING:
    from rota_engine.host.doctor.finding import Finding

_ICONS = {
    "ok": (ft.Icons.CHECK_CIRCLE_OUTLINE, theme.ACCENT),
    "warning": (ft.Icons.WARNING_AMBER, theme.WARNING),
    "broken": (ft.Icons.ERROR_OUTLINE, theme.DANGER),
}


@dataclass
class _Checkup:
    busy: bool = False
    findings: "tuple[Finding, ...]" = ()


def section(app: App, home: Home) -> ft.Control:
    checkup = _Checkup()

    async def check(ask: bool) -> None:
        from rota_engine.host import doctor

        if checkup.busy:
            return
        checkup.busy = True
        app.update()
        try:
            checkup.findings = tuple(await asyncio.to_thread(doctor.examine, home.path, live=ask))
        finally:
            checkup.busy = False

    def draw(state: "tuple[bool, tuple[Finding, ...]]") -> ft.Control:
        busy, findings = state
        if busy:
            return kit.card(kit.waiting("Checking…"))
        about = entry(
            ft.Icon(ft.Icons.HEALTH_AND_SAFETY_OUTLINED, theme.MUTED, 22),
            kit.strong("A check sends no message and spends no tokens."),
            kit.muted(f"The log is {logs.file_of(home.path)}", 13, selectable=True),
            kit.menu(
                "More: check-up",
                ("Also try models and connectors, for a few tokens", app.on(check, True)),
            ),
        )
        worst_first = sorted(findings, key=lambda f: (f.state != "broken", f.state != "warning"))
        return kit.card(about, *map(_row, worst_first), padding=0, gap=0)

    button = kit.button("Check now", app.on(check, False), ft.Icons.TROUBLESHOOT, "quiet")
    shown = live(lambda: (checkup.busy, checkup.findings), draw)
    return kit.section("Check-up", shown, action=button)


def _row(finding: "Finding") -> ft.Control:
    icon, colour = _ICONS.get(finding.state, (ft.Icons.REMOVE, theme.MUTED))
    return entry(
        ft.Icon(icon, colour, 22),
        kit.strong(f"{finding.part}: {finding.state}"),
        kit.muted(f"{words.plain(finding.detail)} {words.plain(finding.fix)}".strip(), 13),
    )
