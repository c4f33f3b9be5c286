"""Dialogs: a question, a small form, or something to read."""

from collections.abc import Callable
from typing import Final, Literal

import flet as ft

from rota_clients.app import theme
from rota_clients.app.parts import kit
from rota_clients.app.parts.forms import Form
from rota_clients.app.parts.live import bound
from rota_clients.app.session import App, outcome

_WIDTH: Final = 440


class Dialog(Form):
    """Make its fields, then `show` it. `on_close` is called once, however it was closed."""

    def __init__(self, app: App) -> None:
        super().__init__(app)
        self.on_close: Callable[[], object] = lambda: None
        self._control = ft.AlertDialog(content=ft.Container(), scrollable=True)

    def show(
        self,
        title: str,
        *content: kit.Child | str,
        confirm: str | None = None,
        action: Callable[[], object] = lambda: None,
        then: Callable[[], object] = lambda: None,
        cancel: str | None = "Cancel",
        danger: bool = False,
        extra: kit.Child = None,
    ) -> None:
        """`action` may write. The dialog closes once that is saved, and `then` follows."""
        app, dialog = self.app, self._control

        async def confirmed() -> None:
            await outcome(action())
            await app.device.saved()
            self.close()
            await app.on(then)()

        self.on_enter = self.submits(confirmed)
        parts = (kit.muted(each, theme.BODY) if isinstance(each, str) else each for each in content)
        progress = ft.ProgressBar(semantics_label="Working", bar_height=3)
        dialog.title = kit.heading(title, 18)
        dialog.content = kit.column(*parts, gap=18, width=_WIDTH)
        kind: Literal["danger", "main"] = "danger" if danger else "main"
        buttons = kit.row(
            kit.button(cancel, app.on(self.close)) if cancel else None,
            extra,
            kit.button(confirm, self.on_enter, kind=kind) if confirm else None,
            alignment=ft.MainAxisAlignment.END,
            wrap=True,
        )
        busy = ft.Container(bound(progress, visible=lambda: self.busy), height=3)
        # Not in the content, which scrolls: a small window would have them out of sight.
        dialog.actions = [kit.column(busy, self.messages(), buttons, gap=8, width=_WIDTH)]
        dialog.modal = cancel is None
        dialog.semantics_label = title
        dialog.barrier_color = ft.Colors.with_opacity(0.4, ft.Colors.BLACK)
        dialog.inset_padding = 16
        dialog.content_padding = ft.Padding.only(left=24, right=24, top=16, bottom=10)
        dialog.on_dismiss = app.on(self.close)
        app.dialogs.append(dialog)
        app.update()
        app.page.show_dialog(dialog)

    @property
    def _open(self) -> bool:
        return any(each is self._control for each in self.app.dialogs)

    def close(self) -> None:
        if self._open:
            self.app.dialogs[:] = [each for each in self.app.dialogs if each is not self._control]
            self._control.open = False
            self.app.page.update()
            self.on_close()
            self.app.stale.set()  # A switch of space may have waited for it.

    async def _show(self, error: Exception) -> None:
        """The user may have closed the dialog while its action went on."""
        if not self._open:
            raise error
        await super()._show(error)


def copy_button(app: App, label: str, value: str) -> ft.Control:
    """The browser copies within the click itself, which Safari insists on."""
    said = app.on(app.say, "Copied")
    return kit.button(label, said, ft.Icons.CONTENT_COPY, action=ft.CopyToClipboard(value))
