"""Pairing another device: a QR code and a link, until that device has used them."""

from io import BytesIO

import flet as ft

from rota_clients.app.parts import kit
from rota_clients.app.parts.dialogs import Dialog, copy_button
from rota_clients.app.parts.live import live
from rota_clients.app.session import App
from rota_engine.ops import devices
from rota_sync.pairing import INVITATION_LIFETIME, Invitation
from rota_sync.roster import EDITOR, RUNNER

_HOW = {
    EDITOR: "Scan this with the phone's camera, or paste the link into Rota there.",
    RUNNER: "On the other computer, open Devices, press Join with a link, and paste this.",
}


def invite(app: App) -> None:
    dialog, role = Dialog(app), EDITOR
    invitation: Invitation | None = None

    def choose(chosen: str) -> None:
        nonlocal role
        role = chosen

    async def make() -> None:
        nonlocal invitation
        invitation = await devices.invite(app.space, role)

    def explain(chosen: str) -> ft.Control:
        powers = "edits routines and reads results, but runs nothing itself"
        if chosen == RUNNER:
            powers = "can also run routines, and pair or remove devices"
        return kit.muted(f"It gets all your routines, and {powers}.", 14, height=62)

    dialog.show(
        "Pair a device",
        kit.row(
            kit.chip("Phone or browser", lambda: role == EDITOR, app.on(choose, EDITOR)),
            kit.chip("Computer", lambda: role == RUNNER, app.on(choose, RUNNER)),
            wrap=True,
        ),
        live(lambda: role, explain),
        confirm="Show the code",
        action=make,
        then=lambda: _show(app, invitation, role) if invitation else None,
    )


def _show(app: App, invitation: Invitation, role: str) -> None:
    expires = app.now() + INVITATION_LIFETIME

    def newcomer() -> str | None:
        device = devices.invited(app.space, invitation)
        return device.name if device else None

    def draw(state: tuple[str | None, bool]) -> ft.Control:
        name, expired = state
        if name:
            return kit.notice(f"{name} has joined.", tone="good")
        if expired:
            return kit.notice("This code has expired. Close this and make a new one.")
        insecure = role == EDITOR and not invitation.relay.startswith("https:")
        return kit.column(
            kit.muted(f"{_HOW[role]} It works once, for ten minutes.", 14),
            kit.row(_code(invitation.link), alignment=ft.MainAxisAlignment.CENTER),
            kit.well(ft.SelectionArea(kit.code(invitation.link))),
            copy_button(app, "Copy link", invitation.link),
            kit.notice("A phone needs a relay whose address starts with https.")
            if insecure
            else None,
            kit.waiting("Waiting for the other device…"),
        )

    Dialog(app).show(
        "Pair a device", live(lambda: (newcomer(), app.now() > expires), draw), cancel="Close"
    )


def _code(link: str) -> ft.Control:
    import segno  # Only a runner invites, so a phone need not carry it.

    image, code = BytesIO(), segno.make(link, error="m")
    code.save(image, kind="png", scale=8)
    side, _ = code.symbol_size(scale=4)  # Whole pixels keep its squares sharp.
    return ft.Image(
        image.getvalue(), width=side, height=side, border_radius=8, semantics_label="QR code"
    )
