"""A run's steps as blocks for a virtual list: Markdown, notes, and folded tool calls."""

import json
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple
from urllib.parse import quote

import flet as ft

from rota_clients.app import theme, words
from rota_clients.app.parts import kit, marks
from rota_clients.app.parts.dialogs import Dialog, copy_button
from rota_clients.app.parts.live import bound, live
from rota_clients.app.parts.passages import may_open, passages, pieces, tables_apart
from rota_clients.app.session import App
from rota_engine.model.event import Event
from rota_engine.views import chats
from rota_engine.views.runs import RunView

_STATES = {
    "ok": marks.Mark(ft.Icons.CHECK, theme.MUTED, "Done"),
    "failed": marks.Mark(ft.Icons.CLOSE, theme.DANGER, "Failed"),
    "refused": marks.Mark(ft.Icons.BLOCK, theme.WARNING, "Refused"),
    "approved": marks.Mark(ft.Icons.LOCK_OPEN, theme.ACCENT, "Approved"),
    "unapproved": marks.Mark(ft.Icons.BLOCK, theme.MUTED, "Not approved"),
}
_NO_RESULT = marks.Mark(ft.Icons.MORE_HORIZ, theme.MUTED, "No result yet")
_CELL_PADDING, _LETTER, _WIDEST = 22, 9, 780  # In pixels.
_LONGEST_WORD = 24
_LONGEST_NOTE = 500


class Block(NamedTuple):
    """`kind` is: prose, code, note, prompt or call."""

    kind: str
    text: str
    title: str = ""
    state: str = ""


def follower(app: App, view: RunView) -> Callable[[], list[Event]]:
    """A function that gives the steps of a run under way since it was last called."""
    if app.computer and view.fact and view.fact.author == app.space.device:
        return app.computer.follow(view.id)
    return chats.follower(app.space, view)


def blocks(events: Sequence[Event]) -> list[Block]:
    results = {event["id"]: event for event in events if event["kind"] == "result"}
    found: list[Block] = []
    for is_text, group in groupby(events, lambda event: event["kind"] == "text"):
        if is_text:
            whole = "".join(event["text"] for event in group if event["kind"] == "text")
            found += (Block("code" if p.code else "prose", p.text) for p in passages(whole))
            continue
        for event in group:
            if event["kind"] == "call":
                result = results.get(event["id"])
                outcome = (result["text"], result["state"]) if result else ()
                found.append(call(event["tool"], event["arguments"], *outcome))
            elif event["kind"] == "prompt" or event["kind"] == "note":
                found.append(Block(event["kind"], event["text"]))
    return found


def call(tool: str, arguments: Mapping[str, Any], result: str = "", state: str = "") -> Block:
    values = (f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in arguments.items())
    title = words.visible(f"{tool}({', '.join(values)})")
    return Block("call", f"{title}\n\n{result}".strip(), title[:200], state)


def draw(app: App, block: Block) -> ft.Control:
    match block.kind:
        case "prose":
            parts = (_fitted(app, *each) for each in tables_apart(block.text))
            return kit.column(*parts, gap=10, margin=ft.Margin.symmetric(vertical=4))
        case "code":
            return kit.well(kit.code(block.text))
        case "prompt":
            return _folded(app, kit.muted("Instructions", 13, expand=True), None, block.text)
        case "note" if len(block.text) > _LONGEST_NOTE:  # Such as all that a trigger brought.
            title = kit.muted(block.text.partition("\n")[0][:200], 13, lines=1, expand=True)
            return _folded(app, title, None, block.text)
        case "call":
            title = kit.code(
                block.title, no_wrap=True, overflow=ft.TextOverflow.ELLIPSIS, expand=True
            )
            state = marks.labelled(_STATES.get(block.state, _NO_RESULT), 12)
            return _folded(app, title, state, block.text)
    icon = ft.Icon(ft.Icons.INFO_OUTLINE, theme.MUTED, 16, margin=ft.Margin.only(top=1))
    return ft.Container(
        kit.row(icon, kit.muted(block.text, 13, expand=True), top=True), padding=kit.pad(12, 4)
    )


def whole(text: str, draw: Callable[[str], ft.Control] = kit.code) -> ft.Control:
    """All of a plain text. A long one scrolls."""
    parts = [*map(draw, pieces(text))]
    if len(parts) > 1:
        return ft.ListView(parts, height=400, scroll=ft.ScrollMode.ALWAYS)
    return kit.column(*parts)


def _folded(app: App, title: ft.Control, state: kit.Child, text: str) -> ft.Control:
    """Its content is not even sent to the page until it is opened."""
    opened = False

    def toggle() -> None:
        nonlocal opened
        opened = not opened

    def content(shown: bool) -> ft.Control | None:
        return ft.Container(whole(text), padding=12, bgcolor=theme.WELL) if shown else None

    arrow = bound(
        ft.Icon(ft.Icons.CHEVRON_RIGHT, theme.MUTED, 18),
        icon=lambda: ft.Icons.EXPAND_MORE if opened else ft.Icons.CHEVRON_RIGHT,
    )
    head = kit.pressable(kit.row(arrow, title, state), app.on(toggle), padding=kit.pad(10, 9))
    folded = kit.card(
        kit.stating(head, expanded=lambda: opened), live(lambda: opened, content), padding=0, gap=0
    )
    folded.border_radius = theme.RADIUS
    return folded


def _fitted(app: App, text: str, columns: int, longest: int) -> ft.Control:
    """Flutter gives a table's columns one width and breaks words to fit, so a wide one scrolls."""
    if not columns:
        return _markdown(app, text)
    needed = columns * (_CELL_PADDING + _LETTER * min(longest, _LONGEST_WORD))

    def draw(fits: bool) -> ft.Control:
        if fits:
            return _markdown(app, text)
        table = ft.Container(_markdown(app, text), width=needed, padding=ft.Padding.only(bottom=12))
        return kit.row(table, scroll=ft.ScrollMode.ALWAYS)

    return live(lambda: needed <= min(_WIDEST, (app.page.width or _WIDEST) - 32), draw)


def _markdown(app: App, text: str) -> ft.Control:
    async def tapped(event: ft.Event[ft.Markdown]) -> None:
        await app.on(_offer_link, app, str(event.data))()

    def style(size: float = 15, weight: ft.FontWeight | None = None) -> ft.TextStyle:
        return theme.style(size, weight, theme.INK, height=1.55)

    shaded = ft.BoxDecoration(bgcolor=theme.WELL, border_radius=theme.RADIUS)
    sheet = ft.MarkdownStyleSheet(
        p_text_style=style(),
        list_bullet_text_style=style(),
        blockquote_text_style=style(),
        table_body_text_style=style(14),
        table_head_text_style=style(14, theme.STRONG),
        table_head_text_align=ft.TextAlign.LEFT,
        table_cells_padding=kit.pad(10, 6),
        h1_text_style=style(21, theme.STRONG),
        h2_text_style=style(18, theme.STRONG),
        h3_text_style=style(16, theme.STRONG),
        a_text_style=ft.TextStyle(color=theme.ACCENT, decoration=ft.TextDecoration.UNDERLINE),
        code_text_style=theme.style(13.5, color=theme.INK, code=True),
        blockquote_decoration=shaded,
        codeblock_decoration=shaded,
        horizontal_rule_decoration=ft.BoxDecoration(
            border=ft.Border.only(top=ft.BorderSide(1, theme.LINE))
        ),
        block_spacing=10,
    )
    return ft.Markdown(
        text,
        extension_set=ft.MarkdownExtensionSet.GITHUB_FLAVORED,
        md_style_sheet=sheet,
        soft_line_break=True,
        on_tap_link=tapped,
    )


def _offer_link(app: App, address: str) -> None:
    dialog = Dialog(app)
    # Shown in ASCII, so that a look-alike letter cannot pass for another site.
    shown = kit.well(kit.code(quote(address, safe="%/:=&?~#+!$,;'@()*[]")))
    if not may_open(address):
        detail = "Rota opens only web and mail addresses."
        copy = copy_button(app, "Copy address", address)
        dialog.show("This link cannot be opened", detail, shown, cancel="Close", extra=copy)
        return
    target = ft.Url(address, ft.UrlTarget.BLANK)
    dialog.show(
        "Open this link?",
        "A model wrote it. Opening it tells that site all that is in the address.",
        shown,
        extra=kit.button("Open link", app.on(dialog.close), ft.Icons.OPEN_IN_NEW, url=target),
    )
