"""What became of a run's deliveries, with Resend."""

from typing import Final

import flet as ft

from rota_clients.app import theme, words
from rota_clients.app.parts import kit, marks
from rota_clients.app.parts.dialogs import Dialog
from rota_clients.app.parts.live import live
from rota_clients.app.session import App
from rota_engine.model.delivery import State
from rota_engine.ops.deliveries import resend
from rota_engine.views import deliveries
from rota_engine.views.deliveries import DeliveryView
from rota_engine.views.runs import RunView

_LOOKS: Final[dict[str, tuple[ft.IconData, str]]] = {
    State.WAITING: (ft.Icons.HOURGLASS_TOP_ROUNDED, theme.BUSY),
    State.RETRYING: (ft.Icons.REPLAY, theme.WARNING),
    State.SENT: (ft.Icons.DONE, theme.ACCENT),
    State.FAILED: (ft.Icons.CANCEL, theme.DANGER),
    State.UNKNOWN: (ft.Icons.HELP_OUTLINE, theme.WARNING),
}


def of_run(app: App, view: RunView) -> ft.Control:
    """It takes no room if the run has none."""

    def draw(found: list[DeliveryView]) -> ft.Control | None:
        return kit.column(*(_line(app, view, each) for each in found), gap=4) if found else None

    return live(lambda: deliveries.of_run(app.space, view), draw)


def to_a_channel(app: App, view: RunView) -> ft.Control | None:
    """On the computer that would send it, which alone knows the channels."""
    sendable = view.run.result and not (view.active or view.dry or view.in_chat)
    if not (sendable and app.computer and app.view(view.routine).here):
        return None
    names = app.computer.equipment().channels

    def ask() -> None:
        dialog = Dialog(app)
        dialog.show(
            "Send this result",
            "What is sent to a channel leaves end-to-end encryption.",
            dialog.choice("channel", "Channel", {name: name for name in names}, names[0]),
            confirm="Send",
            action=lambda: resend(app.space, view, dialog["channel"]),
        )

    send = kit.button("Send to a channel…", app.on(ask), ft.Icons.ARROW_OUTWARD, "quiet")
    return kit.row(send) if names else None


def _line(app: App, view: RunView, delivery: DeliveryView) -> ft.Control:
    icon, colour = _LOOKS.get(delivery.state, (ft.Icons.REMOVE_CIRCLE_OUTLINE, theme.MUTED))
    mark = marks.Mark(icon, colour, f"To {delivery.channel}: {delivery.state}")
    detail = kit.muted(words.plain(delivery.detail)) if delivery.detail else None
    again = app.writes(lambda: resend(app.space, view, delivery.channel))
    return kit.row(
        kit.column(marks.labelled(mark), detail, gap=2, expand=True),
        kit.button("Resend", again, kind="quiet") if delivery.went_wrong else None,
    )
