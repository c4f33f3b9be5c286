"""A routine's saved versions, each with what it changed, and the way back to it."""

import flet as ft

from rota_clients.app import theme
from rota_clients.app.parts import kit, marks
from rota_clients.app.parts.lists import paged
from rota_clients.app.session import App, Screen
from rota_engine.ops import routines as routine_ops
from rota_engine.views import history, routines
from rota_engine.views.history import Difference, VersionView

_MOST_LINES = 60
_WASHES = {"+": theme.ACCENT_WASH, "-": theme.DANGER_WASH}


def build(app: App, id: str) -> Screen:
    name = routines.get(app.space, id).about.name
    known: tuple[int, list[tuple[VersionView, bool]]] = (-1, [])

    def read() -> list[tuple[VersionView, bool]]:
        nonlocal known
        if known[0] != app.catalog.version:
            versions = history.versions(app.space, id)
            known = app.catalog.version, [(each, each is versions[0]) for each in versions]
        return known[1]

    nothing = kit.empty(ft.Icons.HISTORY, "No versions", "This routine has been deleted for good.")
    rows = paged(
        app, read, lambda item: _version(app, id, *item), nothing, key=lambda i: i[0].id, size=8
    )
    about = kit.muted(f"Every saved version of {name}. Restoring one makes a new version.", 14)
    return Screen("Version history", [about, rows], back=f"/routines/{id}", width=780)


def _version(app: App, id: str, version: VersionView, latest: bool) -> ft.Control:
    restore = app.writes(routine_ops.restore_version, app.space, id, version.id, say="Restored")
    title = kit.column(
        kit.strong(f"{'Created' if version.created else 'Edited'} on {version.device}"),
        kit.muted(app.moment(version.at)),
        gap=0,
        expand=True,
    )
    action = marks.badge("Latest") if latest else kit.button("Restore", restore, ft.Icons.RESTORE)
    first = ("name", "instructions", "schedule")
    shown = [each for each in version.differences if not version.created or each.field in first]
    content = kit.column(kit.row(title, action), *map(_difference, shown))
    return ft.Container(ft.Semantics(content=content, container=True), padding=16)


def _difference(difference: Difference) -> ft.Control:
    lines = [line for line in difference.lines() if not line.startswith("@@")]
    rest = len(lines) - _MOST_LINES
    lost = marks.Mark(ft.Icons.CALL_SPLIT, theme.WARNING, "Lost to an edit at the same time")
    diff = kit.column(*map(_line, lines[:_MOST_LINES]), gap=0)
    return kit.column(
        kit.row(
            kit.muted(difference.field.replace("_", " ").capitalize()),
            marks.labelled(lost, 12) if difference.lost else None,
            wrap=True,
        ),
        ft.Container(diff, border_radius=6, clip_behavior=ft.ClipBehavior.ANTI_ALIAS),
        kit.muted(f"And {rest:,} more lines.") if rest > 0 else None,
        gap=4,
    )


def _line(line: str) -> ft.Control:
    sign = kit.code(line[0].replace("-", "−"), width=10)
    content = kit.row(sign, kit.code(line[1:], expand=True), top=True)
    return ft.Container(content, bgcolor=_WASHES.get(line[0], theme.WELL), padding=kit.pad(10, 3))
