"""What chats may do on this device: a chat's mode, and saved approvals."""

from collections.abc import Callable
from typing import Final

import flet as ft

from rota_clients.app import theme, words
from rota_clients.app.parts import kit, marks, options, powers
from rota_clients.app.parts.dialogs import Dialog
from rota_clients.app.parts.lists import entry, paged
from rota_clients.app.parts.live import live
from rota_clients.app.session import App, Handler
from rota_engine.ops import chat_access as ops
from rota_engine.rules import switches
from rota_engine.views import chat_access, routines
from rota_engine.views.chat_access import FULL_ACCESS, PLAN, STANDARD
from rota_engine.views.ledger import Ledger

_MODES: Final = {
    STANDARD: (
        marks.Mark(ft.Icons.SHIELD_OUTLINED, theme.MUTED, "Standard"),
        "asks before it acts",
    ),
    PLAN: (marks.Mark(ft.Icons.VISIBILITY_OUTLINED, theme.BUSY, "Plan"), "only looks"),
    FULL_ACCESS: (marks.Mark(ft.Icons.LOCK_OPEN, theme.WARNING, "Full access"), "does not ask"),
}


def mode_menu(app: App, id: str) -> ft.Control:
    def read() -> tuple[str, bool]:
        ledger = Ledger(app.space, id)
        return chat_access.access(ledger).mode, ledger.holder == app.space.device

    def choose(mode: str) -> Handler:
        plain = app.writes(ops.set_mode, app.space, id, mode)
        return app.on(_ask, app, id) if mode == FULL_ACCESS else plain

    return menu(app.cached(read), choose)


def menu(read: Callable[[], tuple[str, bool]], choose: Callable[[str], Handler]) -> ft.Control:
    """`read` gives the mode, and whether Full access is on offer."""

    def item(mode: str) -> tuple[str, Handler]:
        mark, detail = _MODES[mode]
        return f"{mark.word}: {detail}", choose(mode)

    def draw(state: tuple[str, bool]) -> ft.Control:
        mode, full = state
        arrow = ft.Icon(ft.Icons.EXPAND_MORE, theme.MUTED, 16, semantics_label="mode")
        face = ft.Container(kit.row(marks.labelled(_MODES[mode][0]), arrow, gap=2), padding=10)
        items = kit.menu_items(*(item(each) for each in _MODES if full or each != FULL_ACCESS))
        return kit.group(ft.PopupMenuButton(face, items, tooltip=""))

    return live(read, draw)


def _ask(app: App, id: str) -> None:
    shown = chat_access.everything(Ledger(app.space, id))
    Dialog(app).show(
        "Give this chat Full access?",
        "For messages that are typed on this computer, it may do all this without asking:",
        powers.listing(shown),
        confirm="Give Full access",
        action=lambda: ops.set_mode(app.space, id, FULL_ACCESS, shown),
        danger=True,
    )


def saved(app: App, only: str | None = None) -> ft.Control:
    """The saved approvals of one chat, or of all."""
    space = app.space
    read = app.cached(
        lambda: [e for e in chat_access.saved_approvals(space) if only in (None, e[0])]
    )

    def row(item: tuple[str, str]) -> ft.Control:
        id, power = item
        return entry(
            ft.Icon(ft.Icons.VERIFIED_USER_OUTLINED, theme.MUTED, 20),
            kit.text(words.sentence(switches.meaning(power).words), weight=theme.MEDIUM),
            None if only else kit.muted(routines.get(space, id).about.name, 13, lines=1),
            kit.button("Revoke", app.writes(ops.revoke, space, id, power), kind="quiet"),
        )

    none = kit.muted("No approvals are saved. “Always in this chat” saves one.", 14)
    every = kit.row(kit.button("Revoke all", app.writes(ops.revoke, space, only, say="Revoked")))
    return kit.column(
        paged(app, read, row, ft.Container(none, padding=16), key=lambda item: item, size=8),
        live(lambda: len(read()) > 1, lambda several: every if several else None),
    )


def show_saved(app: App, id: str) -> None:
    detail = "This chat does these without asking. Revoking one stops its current answer."
    Dialog(app).show("Saved approvals", detail, saved(app, id), cancel="Close")


def section(app: App) -> ft.Control:
    """For Settings."""

    def is_on() -> bool:
        return chat_access.starts_in_full_access(app.space)

    def flip() -> None:
        if is_on():
            ops.start_in_full_access(app.space, False)
            return
        Dialog(app).show(
            "Start new chats in Full access?",
            "They will change files, run commands and use the network without asking. Routines, "
            "and messages from other devices, get none of it.",
            confirm="Turn it on",
            action=lambda: ops.start_in_full_access(app.space, True),
            danger=True,
        )

    label, detail = "Start new chats in Full access", "On this computer only."
    switch = kit.card(options.toggle(label, detail, is_on, app.writes(flip)), padding=16)
    return kit.section("Chats", switch, saved(app))
