"""All that needs the user, then unread results."""

import flet as ft

from rota_clients.app import theme, words
from rota_clients.app.parts import actions, kit, marks, refusals, switcher
from rota_clients.app.parts.lists import entry, paged
from rota_clients.app.parts.live import live
from rota_clients.app.session import App, Screen
from rota_engine.ops import deliveries, runs
from rota_engine.views import inbox
from rota_engine.views.inbox import Item
from rota_engine.views.status import sync_status
from rota_sync.space import Space

_KINDS = {
    "sync": "Sync",
    "problem": "Cannot run",
    "review": "Needs review",
    "paused": "Paused",
    "overdue": "Overdue",
    "waiting": "Waiting",
    "move": "Needs a computer",
    "delivery": "Delivery",
    "sign-in": "Needs a sign-in",
    "trigger": "Trigger",
    "standby": "Standby",
    "policy": "Policy",
    "resume": "Needs Resume",
    "restored": "Restored",
    "watchdog": "Watchdog",
}

_SCREENS = {
    "sign-in": "/settings/tools",
    "watchdog": "/settings/delivery",
    "restored": "/settings/general",
    "policy": "/organization",
}


def build(app: App) -> Screen:
    known: tuple[object, list[Item]] = (None, [])

    def read() -> list[Item]:
        nonlocal known
        status, local = sync_status(app.space), app.computer.needs() if app.computer else []
        if known[0] != (state := (app.catalog.version, status.problem, status.set_aside, local)):
            known = state, inbox.items(app.space, local=local)
        return known[1]

    read_all = app.writes(lambda: runs.mark_all_read(app.space))

    def key(item: Item) -> object:
        return item.kind, item.routine and item.routine.id, item.run and item.run.id, item.text

    detail = "New results, and anything that needs you, will be here."
    nothing = kit.empty(ft.Icons.DONE_ALL, "You are up to date", detail)
    action = live(
        lambda: any(item.kind == "result" for item in read()),
        lambda some: kit.button("Mark all as read", read_all) if some else None,
    )
    elsewhere = live(lambda: switcher.waiting_elsewhere(app), lambda found: _elsewhere(app, found))
    rows = paged(app, read, lambda item: _row(app, item), nothing, key=key)
    return Screen("Inbox", [elsewhere, rows], [action])


def _elsewhere(app: App, waiting: list[tuple[Space | None, int]]) -> ft.Control | None:
    def link(space: Space | None, number: int) -> ft.Control:
        go = app.on(switcher.switch, app, space, "/inbox")
        return kit.button(switcher.in_words(space, number), go, ft.Icons.ARROW_FORWARD)

    return kit.row(*(link(*each) for each in waiting), wrap=True) if waiting else None


def _row(app: App, item: Item) -> ft.Control:
    view, link = item.run, app.link(_route(item))
    if view and item.kind != "delivery":
        run, mark = view.run, marks.of_status(view.run.status)
        text = words.plain(run.reason) if run.reason else words.excerpt(item.text)
        word = "Answered" if view.in_chat and run.result else mark.word
        label = f"{word} · {app.moment(run.ended or run.started)}"
    else:
        label, text = _KINDS.get(item.kind, item.kind.capitalize()), words.plain(item.text)
        mark = marks.Mark(ft.Icons.WARNING_AMBER_ROUNDED, theme.WARNING, label)
        mark = marks.REVIEW if item.kind == "review" else mark
    name = kit.strong(item.routine.about.name if item.routine else "This device", lines=1)
    name.expand = not app.narrow
    stack = kit.column if app.narrow else kit.row
    title, icon = stack(name, kit.muted(label), gap=0), ft.Icon(mark.icon, mark.colour, 20)
    if view and item.kind == "permission":
        below = refusals.content(app, view)
        return _above(app, kit.pressable(entry(icon, title, None), link), below)
    # What needs the user ends with what to do about it, so it gets more room than a result.
    said = kit.text(text, 13, lines=3 if item.kind == "result" else 10)
    head = kit.pressable(entry(icon, title, said), link)
    if view and item.kind == "delivery":
        resend = app.writes(deliveries.resend, app.space, view, say="It will be sent again")
        return _above(app, head, kit.row(kit.button("Resend", resend)))
    return head


def _above(app: App, head: ft.Control, below: ft.Control) -> ft.Control:
    padding = ft.Padding(16 if app.narrow else 48, 0, 16, 16)
    return kit.column(head, ft.Container(kit.group(below), padding=padding), gap=0)


def _route(item: Item) -> str:
    if item.routine is None:
        return _SCREENS.get(item.kind, "/devices")
    if item.run:
        return f"/chats/{item.routine.id}" if item.run.in_chat else actions.route_of_run(item.run)
    if item.routine.standalone or item.kind == "resume":
        return f"/chats/{item.routine.id}"
    return f"/routines/{item.routine.id}{'/review' * (item.kind == 'review')}"
