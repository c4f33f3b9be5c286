"""The list of routines."""

import flet as ft

from rota_clients.app import theme, words
from rota_clients.app.parts import actions, kit, marks, triggers
from rota_clients.app.parts.forms import Form
from rota_clients.app.parts.lists import Place, paged
from rota_clients.app.parts.live import live
from rota_clients.app.parts.location import before_running
from rota_clients.app.session import App, Screen
from rota_engine.ops import runs
from rota_engine.views import agents
from rota_engine.views.catalog import FILTERS
from rota_engine.views.routines import RoutineView


def build(app: App) -> Screen:
    listing = _Listing(app)
    new = kit.button(
        "New" if app.narrow else "New routine", app.link("/templates"), ft.Icons.ADD, "main"
    )
    return Screen(
        "Routines",
        [live(lambda: bool(app.catalog), lambda some: listing.draw() if some else _empty(app))],
        [
            kit.icon_button(ft.Icons.SMART_TOY_OUTLINED, "Agents", app.link("/agents")),
            kit.icon_button(ft.Icons.DELETE_OUTLINE, "Trash", app.link("/trash")),
            new,
        ],
        keys={"/": listing.focus_search, "N": listing.start_new},
    )


def _empty(app: App) -> ft.Control:
    from rota_clients.app.parts.templates import gallery

    detail = "A routine is a saved prompt that an agent runs for you, on a schedule."
    return kit.column(kit.empty(ft.Icons.AUTORENEW, "No routines yet", detail), gallery(app), gap=0)


class _Listing:
    """Its search, filter and page are still there when the user comes back."""

    def __init__(self, app: App) -> None:
        self._app, self._memory = app, app.memory
        self._place: Place = app.memory.setdefault("place", Place())
        self._typing = False
        self._search = Form(app).text(
            "search",
            "Search",
            app.memory.get("search", ""),
            changed=lambda: self._narrow_to("search", self._search.value),
            prefix_icon=ft.Icon(ft.Icons.SEARCH, size=18),
            height=38,
            content_padding=kit.pad(12, 0),
            prefix_icon_size_constraints=ft.BoxConstraints(min_width=40, min_height=38),
            bgcolor=theme.PAPER,
            on_focus=lambda: self._note_focus(True),
            on_blur=lambda: self._note_focus(False),
        )

    def _note_focus(self, typing: bool) -> None:
        self._typing = typing

    async def focus_search(self) -> None:
        if self._app.catalog and not self._typing:
            await self._search.focus()  # type: ignore[no-untyped-call]

    async def start_new(self) -> None:
        if not self._typing:
            await self._app.go("/templates")

    def _narrow_to(self, what: str, value: str) -> None:
        self._memory[what], self._place.first = value, 0

    def _filter(self, name: str) -> ft.Control:
        return kit.chip(
            name.capitalize(),
            lambda: self._memory.get("filter", "all") == name,
            self._app.on(self._narrow_to, "filter", name),
        )

    def draw(self) -> ft.Control:
        app = self._app
        names = [name for name in FILTERS if app.computer or name != "runs here"]
        filters = kit.row(*map(self._filter, names), gap=6, scroll=ft.ScrollMode.HIDDEN)
        self._search.expand = not app.narrow
        rows = paged(
            app,
            self._matching,
            lambda id: RoutineRow(app, id).control,
            kit.empty(
                ft.Icons.SEARCH_OFF, "Nothing matches", "Try other words, or another filter."
            ),
            key=str,
            size=12,
            place=self._place,
        )
        stack = kit.column if app.narrow else kit.row
        return kit.column(stack(self._search, filters, gap=12), rows, gap=16)

    def _matching(self) -> list[str]:
        search, only = self._memory.get("search", ""), self._memory.get("filter", "all")
        return [view.id for view in self._app.catalog.matching(search, only)]


class RoutineRow:
    """Its buttons stay when the routine changes, so that the keyboard keeps its place."""

    def __init__(self, app: App, id: str) -> None:
        self._app, self._id = app, id
        state = live(lambda: marks.of_routine(self._view, app.now()), marks.labelled)
        strip = live(lambda: self._view.about.recent, marks.strip)
        title = live(lambda: (self._view.about.name, self._view.about.unread), _title)
        details = kit.muted(app.cached(self._details), 13, lines=2 if app.narrow else 1)
        run = kit.icon_button(ft.Icons.PLAY_ARROW_ROUNDED, "Run now", app.on(self._run_or_stop))
        run.data = lambda: self._dress(run)
        switch = kit.switch(
            lambda: f"Enabled: {self._view.about.name}",
            lambda: self._view.about.enabled,
            app.writes(actions.toggle, app, id),
        )
        content: ft.Control
        if app.narrow:
            below = kit.row(state, strip, alignment=ft.MainAxisAlignment.SPACE_BETWEEN, height=26)
            content = kit.column(title, details, below, gap=2)
            buttons: ft.Control = kit.column(
                switch, run, gap=0, width=64, horizontal_alignment=ft.CrossAxisAlignment.CENTER
            )
        else:
            state.width = 150
            about = kit.column(title, details, gap=2, expand=True)
            content, buttons = kit.row(about, strip, state, gap=24), kit.row(run, switch, gap=0)
        padding = ft.Padding(16 if app.narrow else 20, 12, 4, 12)
        area = kit.pressable(content, app.link(f"/routines/{id}"), padding=padding, expand=True)
        self.control = kit.row(
            area, buttons, gap=0, margin=ft.Margin.only(right=4 if app.narrow else 8)
        )

    @property
    def _view(self) -> RoutineView:
        return self._app.view(self._id)

    def _details(self) -> str:
        view, space = self._view, self._app.space
        where = words.device(space, view.device) if view.device else "No device"
        if view.moving_to:
            where += f" → {view.moving_to.name}"
        mode = words.mode(view.about.mode).replace("-", "\N{NON-BREAKING HYPHEN}")
        agent = f"{agents.name_of(space, view.about.agent)} · " if view.about.agent else ""
        return words.sentence(f"{agent}{triggers.when(self._app, view)} · {where} · {mode}")

    async def _run_or_stop(self) -> None:
        app, id = self._app, self._id
        if marks.is_active(self._view):
            await app.writes(runs.stop, app.space, id)()
        else:
            await before_running(app, id, app.writes(runs.request, app.space, id))

    def _dress(self, button: ft.IconButton) -> None:
        icon, tip, active = button.icon, button.tooltip, marks.is_active(self._view)
        assert isinstance(icon, ft.Icon) and isinstance(tip, ft.Tooltip)
        icon.icon = ft.Icons.STOP_ROUNDED if active else ft.Icons.PLAY_ARROW_ROUNDED
        tip.message = "Stop" if active else "Run now"
        icon.semantics_label = f"{tip.message}: {self._view.about.name}"


def _title(state: tuple[str, int]) -> ft.Control:
    name, unread = state
    label = kit.text(name, 15, theme.STRONG, lines=1, expand=True, expand_loose=True)
    return kit.row(label, marks.badge(f"{unread} new") if unread else None)
