"""A list in a card, a page at a time, so that its cost does not grow with its length."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import flet as ft

from rota_clients.app import theme
from rota_clients.app.parts import kit
from rota_clients.app.parts.live import bound, keyed, live
from rota_clients.app.session import App

T = TypeVar("T")


@dataclass
class Place:
    """Where in a list the user is."""

    first: int = 0
    total: int = 0


def paged(
    app: App,
    read: Callable[[], Sequence[T]],
    draw: Callable[[T], ft.Control],
    nothing: ft.Control,
    *,
    key: Callable[[T], Hashable],
    size: int = 15,
    place: Place | None = None,
) -> ft.Control:
    """A row is drawn again only when its item changes."""
    at = place or Place()

    def page() -> dict[Hashable, T]:
        items = read()
        at.total = len(items)
        at.first = max(0, min(at.first, (at.total - 1) // size * size))
        return {key(item): item for item in items[at.first : at.first + size]}

    def turn(step: int) -> None:
        at.first += step * size

    line = ft.Border.only(top=ft.BorderSide(1, theme.LINE))
    rows = keyed(page, lambda item: ft.Container(draw(item), border=line))
    # Each row has a line above it, and the card's own border stands in for the first.
    sheet = kit.column(gap=0, margin=ft.Margin.only(top=-1))
    back = kit.icon_button(ft.Icons.CHEVRON_LEFT, "Previous page", app.on(turn, -1))
    forward = kit.icon_button(ft.Icons.CHEVRON_RIGHT, "Next page", app.on(turn, 1))
    pager = kit.row(
        kit.muted(lambda: f"{at.first + 1:,}–{min(at.first + size, at.total):,} of {at.total:,}"),
        bound(back, disabled=lambda: at.first == 0),
        bound(forward, disabled=lambda: at.first + size >= at.total),
        alignment=ft.MainAxisAlignment.END,
    )
    whole = kit.column(
        kit.card(sheet, live(lambda: at.total, lambda n: None if n else nothing), padding=0, gap=0),
        bound(pager, visible=lambda: at.total > size),
        gap=4,
    )

    def fill() -> None:
        sheet.controls[:] = rows()

    # On the outermost control, so that the page is read before the pager describes it.
    whole.data = fill
    return whole


def entry(
    icon: ft.Control, title: ft.Control, detail: kit.Child, *trailing: kit.Child
) -> ft.Container:
    middle = kit.column(title, detail, gap=2, expand=True)
    content = kit.row(icon, middle, *trailing, gap=12)
    return ft.Container(kit.group(content) if trailing else content, padding=kit.pad(16, 12))
