"""One open page: what every screen is given, and what it gives back."""

import asyncio
import inspect
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Final, TypeVar

import flet as ft

from rota_clients.app import fonts, words
from rota_clients.app.context import Computer, Device
from rota_clients.app.parts.live import refresh
from rota_engine.model.errors import RotaError
from rota_engine.views import people, routines
from rota_engine.views.catalog import Catalog
from rota_engine.views.routines import RoutineView
from rota_engine.views.status import sync_status
from rota_sync.space import Space

T = TypeVar("T")
Handler = Callable[[], Coroutine[Any, Any, None]]

WIDE_FROM: Final = 960
THEME_SETTING: Final = "app theme"
FOLLOW_UP: Final = "follow up"  # In `memory`: the run that the next chat opens about.
WELCOMED_SETTING: Final = "app welcomed"


@dataclass
class Screen:
    title: str | Callable[[], str]
    body: Sequence[ft.Control | None] | ft.ListView
    actions: Sequence[ft.Control | None] = ()
    back: str | None = None
    footer: ft.Control | None = None
    width: int = 1040
    bare: bool = False  # Without navigation.
    lasting: bool = False  # It fits any width, so a resize need not build it again.
    unsaved: Callable[[], bool] = lambda: False
    keys: Mapping[str, Handler] = field(default_factory=dict)
    task: Handler | None = None  # Runs for as long as the screen is shown.
    left: Callable[[], None] = lambda: None  # The user went elsewhere; not a closed page.


def explain(error: Exception) -> str:
    if isinstance(error, RotaError):
        return words.plain(str(error))
    logging.getLogger(__name__).error("The app met an error", exc_info=error)
    return f"Rota met an error that it did not expect ({type(error).__name__}: {error})."


class App:
    def __init__(self, page: ft.Page, device: Device, failed: Callable[[str], None]) -> None:
        """`failed` is told why the screen can no longer be drawn, and must replace it."""
        self.page = page
        self.device = device
        self.catalog = Catalog()
        self.dialogs: list[ft.AlertDialog] = []
        self.memory: dict[str, Any] = {}  # What a screen wants back when it is next opened.
        self.finished: set[str] = set()  # Addresses of forms that the browser's Back skips.
        self.stale = asyncio.Event()
        self.attached = True  # False while the page's connection is lost.
        self.resized_at = float("-inf")
        self._failed = failed
        self._snack: ft.SnackBar | None = None
        self._chosen = device.space
        self._other_catalogs: dict[str, Catalog] = {}

    @property
    def organization(self) -> Space | None:
        """The one that this page shows. A switch changes that only at `follow_switch`."""
        chosen = self._chosen
        return chosen if chosen in people.shared_spaces(chosen.store) else None

    @property
    def space(self) -> Space:
        return self.organization or self.device.personal

    @property
    def computer(self) -> Computer | None:
        return self.device.computer_in(self.organization)

    @property
    def switched(self) -> bool:
        return self._chosen is not self.device.space

    def follow_switch(self) -> None:
        before, self._chosen = self.organization, self.device.space
        if before is not self.organization:
            self.memory.clear()

    def waiting(self) -> int:
        """How many items the Inbox has."""
        local = len(self.computer.needs()) if self.computer else 0
        return _waiting_in(self.space, self.catalog) + local

    def waiting_in(self, organization: Space | None) -> int:
        """The same for another space, without what this computer needs in any. 0 for this one."""
        if organization is self.organization:
            return 0
        space = organization or self.device.personal
        catalog = self._other_catalogs.setdefault(space.id, Catalog())
        catalog.refresh(space)
        return _waiting_in(space, catalog)

    def view(self, id: str) -> RoutineView:
        """Of a routine or an agent, also in the trash."""
        return self.catalog.get(id) or routines.get(self.space, id)

    def resized(self) -> None:
        self.resized_at = time.monotonic()
        self.stale.set()

    @property
    def narrow(self) -> bool:
        return (self.page.width or WIDE_FROM) < WIDE_FROM

    @property
    def can_run(self) -> bool:
        space = self.space
        return self.computer is not None and space.devices()[space.device].can_run

    def now(self) -> float:
        return self.space.now()

    def moment(self, at: float) -> str:
        return words.moment(at, self.device.zone, self.now())

    def cached(self, read: Callable[[], T]) -> Callable[[], T]:
        """`read`, called again only when a routine or a chat may have changed."""
        known: dict[int, T] = {}

        def latest() -> T:
            nonlocal known
            if (version := self.catalog.version) not in known:
                known = {version: read()}
            return known[version]

        return latest

    def update(self) -> None:
        """Bring every live control up to date, and send the page what changed."""
        try:
            self.catalog.refresh(self.space)
            self._refresh([*self.page.views, *self.dialogs])
        except Exception as error:
            self._failed(explain(error))
        self.page.update()

    def _refresh(self, roots: Iterable[ft.BaseControl]) -> None:
        fonts.provide_for(self.page, "".join(refresh(roots)))

    async def go(self, route: str) -> None:
        self.finished.discard(route)
        await self.page.push_route(route)

    def link(self, route: str) -> Handler:
        async def follow() -> None:
            skip_update()
            await self.go(route)

        return follow

    def on(self, action: Callable[..., object], *arguments: object) -> Handler:
        """An event handler that shows its errors, and updates the page afterwards."""

        async def handle() -> None:
            try:
                await outcome(action(*arguments))
            except Exception as error:
                self.say(explain(error), error=True)
            self.update()

        return handle

    def writes(self, action: Callable[..., object], *arguments: object, say: str = "") -> Handler:
        """Like `on`, for a write. `say` is shown only once that is safe on disk."""

        async def write() -> None:
            await outcome(action(*arguments))
            await self.device.saved()
            if say:
                self.say(say)

        return self.on(write)

    def hush(self) -> None:
        if self._snack and self._snack.open:
            self._snack.open = False
            self.page.update()

    def say(self, message: str, *, error: bool = False, undo: Handler | None = None) -> None:
        self.hush()
        fonts.provide_for(self.page, message)
        self._snack = ft.SnackBar(
            ft.Text(message, color=ft.Colors.ON_INVERSE_SURFACE),
            behavior=ft.SnackBarBehavior.FLOATING,
            width=None if self.narrow else 480,
            duration=12_000 if error or undo else 3_000,
            persist=False,
            show_close_icon=error,
            action="Undo" if undo else None,
            on_action=undo,
        )
        self.page.show_dialog(self._snack)


def _waiting_in(space: Space, catalog: Catalog) -> int:
    status = sync_status(space)
    return catalog.waiting + bool(status.problem) + bool(status.set_aside)


def skip_update() -> None:
    """Flet compares the whole page after each event, unless the handler says not to."""
    ft.context.disable_auto_update()  # type: ignore[no-untyped-call]


async def outcome(result: Awaitable[object] | object) -> object:
    return await result if inspect.isawaitable(result) else result
