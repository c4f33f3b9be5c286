"""Fields, and a form that puts each error beside the field that it is about."""

import asyncio
import time
from collections.abc import Callable, Mapping
from typing import Any

import flet as ft

from rota_clients.app import fonts, theme
from rota_clients.app.parts import kit
from rota_clients.app.parts.live import live
from rota_clients.app.session import App, Handler, explain, outcome, skip_update
from rota_engine.model.errors import BadInput

_EDGE = ft.Colors.with_opacity(0.6, theme.EDGE)
_RESIZE_TAKES = 3
_LONGEST_MESSAGE = 400


def _look() -> dict[str, Any]:
    def edge(width: float, colour: str) -> ft.OutlineInputBorder:
        return ft.OutlineInputBorder(side=ft.BorderSide(width, colour), border_radius=theme.RADIUS)

    return {
        "border": {
            ft.ControlState.ERROR: edge(1.5, theme.DANGER),
            ft.ControlState.FOCUSED: edge(2, theme.ACCENT),
            ft.ControlState.DEFAULT: edge(1, _EDGE),
        },
        "text_style": theme.style(),
        "helper_style": theme.style(12, color=theme.MUTED, height=1.3),
        "hint_style": theme.style(color=theme.MUTED),
        "content_padding": kit.pad(14, 14),
    }


class Form:
    """Fields are named as `BadInput.field` names them."""

    def __init__(self, app: App) -> None:
        self.app = app
        self.fields: dict[str, ft.TextField] = {}
        self._typed: dict[str, str] = {}  # Each field before its latest change.
        self._chosen: dict[str, str] = {}
        self.busy = False
        self.on_enter: Handler | None = None
        self.reveals: dict[str, Callable[[], None]] = {}  # For fields that are folded away.
        self._required: set[str] = set()
        self._message: str | None = None

    def __getitem__(self, name: str) -> str:
        return self.fields[name].value if name in self.fields else self._chosen[name]

    def values(self) -> dict[str, str]:
        return {name: self[name] for name in (*self.fields, *self._chosen)}

    def text(
        self,
        name: str,
        label: str,
        value: str = "",
        *,
        required: bool = False,
        changed: Callable[[], object] | None = None,
        **more: Any,
    ) -> ft.TextField:
        """Never set the value of a field that has the focus: keystrokes would be lost."""

        def typed() -> None:
            before, self._typed[name] = self._typed[name], field.value
            if len(before) > 1 and not field.value:
                self.app.page.run_task(self._undo_if_resized, name, before)
            loaded = self.app.page.fonts
            fonts.provide_for(self.app.page, field.value)
            wrong, field.error = field.error, None
            if changed:
                changed()
            if changed or wrong or loaded != self.app.page.fonts:
                self.app.update()
            skip_update()

        async def entered() -> None:
            if self.on_enter:
                await self.on_enter()

        field = ft.TextField(
            value=value,
            label=label,
            on_change=typed,
            on_submit=entered,
            error_max_lines=6,
            helper_max_lines=4,
            scroll_padding=ft.Padding(20, 20, 20, 96),
            **_look() | more,
        )
        self.fields[name], self._typed[name] = field, value
        if required:
            self._required.add(name)
        return field

    async def _undo_if_resized(self, name: str, lost: str) -> None:
        """With a screen reader on, Flutter empties the focused field when the window is resized."""
        emptied = time.monotonic()
        # The two events come in either order.
        while not self[name] and time.monotonic() < emptied + _RESIZE_TAKES:
            await asyncio.sleep(0.2)
            if self.app.resized_at > emptied - _RESIZE_TAKES and not self[name]:
                self.fill(name, lost)
                self.app.update()

    def suggest(self, name: str, label: str, *items: tuple[str, str | Handler]) -> None:
        """Give a text field a menu: of values to fill in, or of things to do."""
        field = self.fields[name]
        entries = [
            (words, self.app.on(self.fill, name, then) if isinstance(then, str) else then)
            for words, then in items
        ]
        field.suffix_icon = kit.menu(label, *entries, icon=ft.Icons.EXPAND_MORE) if items else None

    def fill(self, name: str, value: str) -> None:
        self.fields[name].value = self._typed[name] = value
        self.fields[name].error = None

    def hold(self, name: str, value: str) -> None:
        """Set a value that has no field, because chips or switches choose it."""
        self._chosen[name] = value

    def restore(self, values: Mapping[str, str]) -> None:
        """Take back what `values` gave. Call it before the form is shown."""
        for name in self.fields.keys() & values.keys():
            self.fill(name, values[name])
        self._chosen.update((name, values[name]) for name in self._chosen.keys() & values.keys())

    def choice(
        self,
        name: str,
        label: str,
        options: Mapping[str, str],
        value: str,
        changed: Callable[[], object] = lambda: None,
    ) -> ft.Control:
        """A menu that looks like a field. Flutter's dropdown gives a screen reader no name."""

        def choose(key: str) -> None:
            self._chosen[name] = key
            changed()

        self._chosen[name] = value
        shown = kit.text(lambda: options.get(self[name], ""), lines=1)
        face = kit.row(
            kit.column(kit.muted(label, 11, lines=1), shown, gap=0, expand=True),
            ft.Icon(ft.Icons.EXPAND_MORE, theme.MUTED, 20),
        )
        box = ft.Container(
            face, padding=kit.pad(16, 6), border=ft.Border.all(1, _EDGE), border_radius=theme.RADIUS
        )
        items = kit.menu_items(*((words, self.app.on(choose, k)) for k, words in options.items()))
        least = ft.BoxConstraints(min_width=280, max_width=440)
        return kit.group(ft.PopupMenuButton(box, items, tooltip="", size_constraints=least))

    def messages(self) -> ft.Control:
        """Where an error shows that is about no one field. A long one scrolls, to leave room."""

        def draw(words: str) -> ft.Control:
            said = kit.notice(words, tone="danger")
            long = len(words) > _LONGEST_MESSAGE
            return kit.column(said, height=200, scroll=ft.ScrollMode.ALWAYS) if long else said

        return live(lambda: self._message, lambda words: draw(words) if words else None)

    def submits(self, action: Callable[[], object]) -> Handler:
        async def submit() -> None:
            if self.busy:
                return
            self.busy, self._message = True, None
            for field in self.fields.values():
                field.error = None
            self.app.update()
            try:
                for name, field in self.fields.items():
                    if name in self._required and field.visible and not self[name].strip():
                        raise BadInput("Fill this in.", name)
                await outcome(action())
            except Exception as error:
                await self._show(error)
            finally:
                self.busy = False

        return self.app.on(submit)

    async def _show(self, error: Exception) -> None:
        name = error.field if isinstance(error, BadInput) else None
        if name is None or name not in self.fields or not self.fields[name].visible:
            self._message = explain(error)
            return
        self.fields[name].error = explain(error)
        if reveal := self.reveals.get(name):
            reveal()
        self.busy = False
        self.app.update()
        # The focus also scrolls it into sight.
        await self.fields[name].focus()  # type: ignore[no-untyped-call]
