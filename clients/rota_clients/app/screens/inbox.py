"""All that needs the user, then unread results."""

import flet as ft

from rota_clients.app import theme, words
from rota_clients.app.parts import actions, kit, marks
from rota_clients.app.parts.lists import entry, paged
from rota_clients.app.parts.live import live
from rota_clients.app.session import App, Screen
from rota_engine.ops import runs
from rota_engine.views import inbox
from rota_engine.views.inbox import Item
from rota_engine.views.status import sync_status

_KINDS = {
    "sync": "Sync",
    "problem": "Cannot run",
    "review": "Needs review",
    "paused": "Paused",
    "overdue": "Overdue",
    "waiting": "Waiting",
    "move": "Needs a computer",
}


def build(app: App) -> Screen:
    known: tuple[object, list[Item]] = (None, [])

    def read() -> list[Item]:
        nonlocal known
        status = sync_status(app.space)
        if known[0] != (state := (app.catalog.version, status.problem, status.set_aside)):
            known = state, inbox.items(app.space)
        return known[1]

    read_all = app.writes(lambda: runs.mark_all_read(app.space))

    def key(item: Item) -> object:
        return item.kind, item.routine and item.routine.id, item.run.id if item.run else item.text

    detail = "New results, and anything that needs you, will be here."
    nothing = kit.empty(ft.Icons.DONE_ALL, "You are up to date", detail)
    action = live(
        lambda: bool(app.catalog.matching(only="unread")),
        lambda some: kit.button("Mark all as read", read_all) if some else None,
    )
    return Screen("Inbox", [paged(app, read, lambda i: _row(app, i), nothing, key=key)], [action])


def _row(app: App, item: Item) -> ft.Control:
    if item.run:
        run = item.run.run
        mark, route = marks.of_status(run.status), actions.route_of_run(item.run)
        text = words.plain(run.reason) if run.reason else words.excerpt(item.text)
        label = f"{mark.word} · {app.moment(run.ended or run.started)}"
    else:
        label, text = _KINDS.get(item.kind, item.kind), words.plain(item.text)
        mark = marks.Mark(ft.Icons.WARNING_AMBER_ROUNDED, theme.WARNING, label)
        route = f"/routines/{item.routine.id}" if item.routine else "/devices"
    name = kit.strong(item.routine.about.name if item.routine else "This device", lines=1)
    name.expand = not app.narrow
    stack = kit.column if app.narrow else kit.row
    title = stack(name, kit.muted(label), gap=0)
    content = entry(ft.Icon(mark.icon, mark.colour, 20), title, kit.text(text, 13, lines=2))
    return kit.pressable(content, app.link(route))
