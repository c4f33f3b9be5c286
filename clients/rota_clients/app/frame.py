"""What is around every screen: navigation, the state of sync, and the screen's own heading."""

from typing import Final, NamedTuple

import flet as ft

from rota_clients.app import theme, words
from rota_clients.app.parts import kit, marks
from rota_clients.app.parts.live import bound, live
from rota_clients.app.parts.marks import Mark
from rota_clients.app.parts.switcher import is_offered, switcher
from rota_clients.app.session import App, Screen
from rota_engine.views.status import SyncStatus, sync_status

_RAIL_WIDTH: Final = 224


class _Section(NamedTuple):
    route: str
    name: str
    icon: ft.IconData


_SECTIONS: Final = (
    _Section("/", "Routines", ft.Icons.AUTORENEW),
    _Section("/inbox", "Inbox", ft.Icons.INBOX_OUTLINED),
    _Section("/chats", "Chats", ft.Icons.CHAT_BUBBLE_OUTLINE),
    _Section("/week", "Week", ft.Icons.CALENDAR_TODAY_OUTLINED),
    _Section("/devices", "Devices", ft.Icons.DEVICES),
    _Section("/settings", "Settings", ft.Icons.TUNE),
)


def sync_mark(status: SyncStatus) -> Mark:
    unsent = f" · {status.pending:,} unsent" if status.pending else ""
    if status.relay is None:
        return Mark(ft.Icons.LAPTOP, theme.MUTED, "On this device only")
    if status.device.removed or status.forked:
        return Mark(ft.Icons.SYNC_PROBLEM, theme.DANGER, f"Sync stopped{unsent}")
    if not status.connected:
        return Mark(ft.Icons.CLOUD_OFF_OUTLINED, theme.WARNING, f"Offline{unsent}")
    if status.problem or status.set_aside:
        return Mark(ft.Icons.SYNC_PROBLEM, theme.WARNING, f"Check sync{unsent}")
    if status.pending:
        return Mark(ft.Icons.SYNC, theme.BUSY, f"Syncing{unsent}")
    return Mark(ft.Icons.CLOUD_DONE_OUTLINED, theme.ACCENT, "Synced")


def brand(size: int = 28) -> ft.Control:
    logo = ft.Image("icon.svg", width=size, height=size, exclude_from_semantics=True)
    return kit.row(logo, kit.text("Rota", size * 0.64, theme.STRONG), gap=10, tight=True)


class Frame:
    """Its tree is the same at every width, so that resizing costs a field no text and no focus."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._screen = Screen("", [])
        self._section = 0
        self._stage = ft.Container(expand=True)
        self.scroller: ft.Column | ft.ListView = ft.Column()
        spaces = switcher(app)
        spaces.expand, spaces.margin = True, ft.Margin.only(top=4)
        name = bound(brand(24), visible=lambda: not is_offered(app))
        top = ft.Container(
            kit.row(name, spaces, self._sync(), alignment=ft.MainAxisAlignment.SPACE_BETWEEN),
            padding=ft.Padding.only(left=16, right=6, top=4),
        )
        main = kit.column(
            bound(top, visible=lambda: app.narrow and not self._screen.bare),
            live(lambda: app.device.notice, self._notice),
            self._stage,
            gap=0,
        )
        rail = bound(self._rail(), visible=lambda: not app.narrow and not self._screen.bare)
        whole = kit.row(rail, kit.group(main, expand=True), gap=0)
        whole.vertical_alignment = ft.CrossAxisAlignment.STRETCH
        self._bar = self._bottom_bar()
        app.page.padding = 0
        app.page.navigation_bar = self._bar
        self._root = ft.SafeArea(whole, expand=True, data=self._refresh_bar)

    def attach(self) -> None:
        self._app.page.controls, self._app.attached = [self._root], True

    def detach(self) -> None:
        """For while the connection is lost. The controls keep their state, such as typed text.

        A client that resumes, as the native window does, compares its tree with the server's. If
        they are alike that takes a time exponential in their depth, so the server's is emptied.
        """
        self._app.page.controls, self._app.attached = [], False
        self._app.page.update()

    def show(self, route: str, screen: Screen) -> None:
        app, self._screen = self._app, screen
        top = "/".join(route.split("/")[:2]).replace("/organization", "/devices")
        self._section = next((i for i, each in enumerate(_SECTIONS) if each.route == top), 0)
        if isinstance(screen.body, ft.ListView):
            self.scroller = screen.body
            padded = ft.Container(screen.body)
            padded.data = lambda: setattr(screen.body, "padding", self._margins(4, 32))
            body: ft.Control = ft.SelectionArea(padded, expand=True)
        else:
            content = ft.Container(kit.column(*screen.body, gap=20))
            body = self.scroller = ft.Column(
                [bound(content, padding=lambda: self._margins(8, 32))],
                scroll=ft.ScrollMode.AUTO,
                expand=True,
            )
        back = screen.back and kit.icon_button(ft.Icons.ARROW_BACK, "Back", app.link(screen.back))
        title = kit.heading(screen.title, 20 if app.narrow else theme.TITLE, 1, expand=True)
        head = ft.Container(kit.row(back or None, title, *screen.actions, height=52))
        bound(head, padding=lambda: self._margins(0 if app.narrow else 24, 4 if app.narrow else 8))
        foot = screen.footer and ft.Container(
            screen.footer, bgcolor=theme.PAPER, border=ft.Border.only(top=_line())
        )
        stage = kit.column(
            None if screen.bare else head,
            body,
            bound(foot, padding=lambda: self._margins(12, 12)) if foot else None,
            gap=0,
        )
        stage.tight = False
        self._stage.content = None
        self._stage.content = stage

    def _margins(self, top: float, bottom: float) -> ft.Padding:
        """Centres the screen at its width, and leaves the scroll bar at the window's edge."""
        app, screen = self._app, self._screen
        room = (app.page.width or 0) - (0 if app.narrow or screen.bare else _RAIL_WIDTH)
        side = max(16 if app.narrow else 32, (room - screen.width) / 2)
        return ft.Padding(side, top, side, bottom)

    def _notice(self, message: str | None) -> ft.Control | None:
        return ft.Container(kit.notice(message), padding=kit.pad(16, 8)) if message else None

    def _sync(self) -> ft.Control:
        state = live(lambda: sync_mark(sync_status(self._app.space)), marks.labelled)
        return kit.pressable(
            state, self._app.link("/devices"), padding=kit.pad(12, 10), border_radius=theme.RADIUS
        )

    def _rail(self) -> ft.Container:
        spaces = switcher(self._app)
        spaces.margin = ft.Margin.only(bottom=10)
        content = kit.column(
            ft.Container(brand(), padding=ft.Padding(10, 24, 0, 24)),
            spaces,
            *(self._rail_entry(number, section) for number, section in enumerate(_SECTIONS)),
            ft.Container(expand=True),
            self._sync(),
            gap=2,
        )
        return ft.Container(
            # The one Flet control that makes Tab go through it whole, not to and fro by height.
            ft.RadioGroup(kit.group(content, label="Navigation")),
            width=_RAIL_WIDTH,
            padding=12,
            border=ft.Border.only(right=_line()),
        )

    def _rail_entry(self, number: int, section: _Section) -> ft.Control:
        def colour() -> str:
            return theme.ACCENT if self._section == number else theme.MUTED

        label = kit.text(section.name, weight=theme.MEDIUM, expand=True)
        content = kit.row(bound(ft.Icon(section.icon, size=20), color=colour), label, gap=12)
        if section.route == "/inbox":
            content.controls.append(live(self._app.waiting, marks.counter))
        area = kit.pressable(
            content, self._app.link(section.route), padding=kit.pad(12, 10), border_radius=8
        )
        return bound(
            ft.Container(
                kit.stating(area, selected=lambda: self._section == number), border_radius=8
            ),
            bgcolor=lambda: theme.ACCENT_WASH if self._section == number else None,
        )

    def _bottom_bar(self) -> ft.NavigationBar:
        async def chosen(event: ft.Event[ft.NavigationBar]) -> None:
            # Not the bar's own index, which a refresh may have put back since the tap.
            await self._app.link(_SECTIONS[int(str(event.data))].route)()

        return ft.NavigationBar(
            [ft.NavigationBarDestination(ft.Icon(s.icon, size=22), s.name) for s in _SECTIONS],
            on_change=chosen,
            bgcolor=theme.PAPER,
            height=64,
            border=ft.Border.only(top=_line()),
        )

    def _refresh_bar(self) -> None:
        screen, waiting = self._screen, self._app.waiting()
        self._bar.visible = self._app.narrow and not screen.bare and not screen.footer
        self._bar.selected_index = self._section
        icon = self._bar.destinations[1].icon
        assert isinstance(icon, ft.Icon)
        if waiting != icon.data:
            number = kit.text(
                words.few(waiting), 11, theme.STRONG, ft.Colors.ON_PRIMARY, no_wrap=True
            )
            badge = ft.Badge(number, bgcolor=theme.ACCENT)
            icon.data, icon.badge = waiting, badge if waiting else None
        title = screen.title() if callable(screen.title) else screen.title
        self._app.page.title = f"{title} · Rota" if title else "Rota"


def _line() -> ft.BorderSide:
    return ft.BorderSide(1, theme.LINE)
