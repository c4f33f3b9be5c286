"""Choosing between the personal space and organizations."""

from typing import Final

import flet as ft

from rota_clients.app import theme, words
from rota_clients.app.parts import kit, marks
from rota_clients.app.parts.live import live
from rota_clients.app.session import App
from rota_engine.views import people
from rota_sync.space import Space

PERSONAL: Final = "Personal"


def name_of(space: Space | None) -> str:
    return space.charter.name if space and space.shared else PERSONAL


def is_offered(app: App) -> bool:
    return bool(people.shared_spaces(app.space.store))


async def switch(app: App, to: Space | None, route: str = "/") -> None:
    app.device.switch(to)
    await app.device.saved()
    await app.go(route)
    app.stale.set()


def waiting_elsewhere(app: App) -> list[tuple[Space | None, int]]:
    """Each other space whose Inbox has something, with how much."""
    spaces = (None, *people.shared_spaces(app.space.store))
    return [(each, number) for each in spaces if (number := app.waiting_in(each))]


def in_words(space: Space | None, waiting: int) -> str:
    return f"{words.count(waiting, 'item')} in {name_of(space)}"


def _badge(number: int, said: str | None = None) -> ft.Control | None:
    """A screen reader gets `said` in its place."""
    badge = marks.counter(number)
    return ft.Semantics(content=badge, label=said, exclude_semantics=True) if badge else None


def switcher(app: App) -> ft.Container:
    """Nothing, until this device is in an organization."""

    def item(space: Space | None) -> ft.PopupMenuItem:
        name = kit.text(name_of(space), lines=2, expand=True)
        content = kit.row(name, live(lambda: app.waiting_in(space), _badge))
        return ft.PopupMenuItem(content, on_click=app.on(switch, app, space), height=44)

    def total(waiting: list[tuple[Space | None, int]]) -> ft.Control | None:
        said = ", ".join(in_words(*each) for each in waiting)
        return _badge(sum(number for _, number in waiting), said)

    def draw(state: tuple[Space | None, list[Space]]) -> ft.Control | None:
        shown, organizations = state
        if not organizations:
            return None
        icon = ft.Icons.GROUPS_OUTLINED if shown else ft.Icons.LOCK_OUTLINE
        face = kit.row(
            ft.Icon(icon, theme.ACCENT, 20, semantics_label="Space"),
            kit.text(name_of(shown), weight=theme.MEDIUM, lines=1, expand=True),
            live(lambda: waiting_elsewhere(app), total),
            ft.Icon(ft.Icons.UNFOLD_MORE, theme.MUTED, 18),
        )
        items = [*map(item, (None, *organizations))]
        items += kit.menu_items(("People and policy", app.link("/organization")) if shown else None)
        box = ft.Container(
            face,
            padding=kit.pad(11, 8),
            bgcolor=theme.PAPER,
            border=ft.Border.all(1, theme.LINE),
            border_radius=theme.RADIUS,
        )
        return kit.group(ft.PopupMenuButton(box, items, tooltip=""))

    return live(lambda: (app.organization, people.shared_spaces(app.space.store)), draw)
