"""Deleted routines, for as long as they can be restored."""

import math

import flet as ft

from rota_clients.app import theme, words
from rota_clients.app.parts import kit
from rota_clients.app.parts.dialogs import Dialog
from rota_clients.app.parts.lists import entry, paged
from rota_clients.app.session import App, Screen
from rota_engine.ops import routines as routine_ops
from rota_engine.views import routines
from rota_engine.views.routines import TRASH_KEPT, RoutineView

_DAY = 24 * 3600


def build(app: App) -> Screen:
    kept = (
        f"A deleted routine stays here for {TRASH_KEPT // _DAY} days. "
        "Its chat stays in Chats until you delete that too."
    )
    rows = paged(
        app,
        lambda: routines.listing(app.space, deleted=True),
        lambda view: _row(app, view),
        kit.empty(ft.Icons.DELETE_OUTLINE, "The trash is empty", kept),
        key=lambda view: view.id,
    )
    return Screen("Trash", [rows], back="/")


def _row(app: App, view: RoutineView) -> ft.Control:
    left = max(0, math.ceil(((view.deleted or 0) + TRASH_KEPT - app.now()) / _DAY))
    name = view.about.name
    return entry(
        ft.Icon(ft.Icons.DELETE_OUTLINE, theme.MUTED, 20),
        kit.strong(name, lines=1),
        kit.muted(f"{'Agent · ' * view.is_agent}{words.count(left, 'day')} left", 13),
        kit.button("Restore", app.writes(routine_ops.undelete, app.space, view.id, say="Restored")),
        kit.menu(
            f"More: {name}",
            ("Open", app.link(f"/routines/{view.id}")),
            ("Read its chat", app.link(f"/chats/{view.id}")),
            ("Delete for good", app.on(_purge, app, view)),
        ),
    )


def _purge(app: App, view: RoutineView) -> None:
    Dialog(app).show(
        f"Delete {view.about.name} for good?",
        "Its versions, runs and chat go too, on every device. This cannot be undone.",
        confirm="Delete for good",
        action=lambda: routine_ops.purge(app.space, view.id),
        danger=True,
    )
