"""Entering a space that exists already: with a pairing link, or with the recovery key."""

import flet as ft

from rota_clients.app.parts import kit
from rota_clients.app.parts.dialogs import Dialog
from rota_clients.app.parts.forms import Form
from rota_clients.app.session import App
from rota_engine.ops import devices
from rota_engine.views.status import sync_status


def link_field(form: Form) -> ft.Control:
    where = "On one of your computers, open Devices and press Pair a device."
    link = form.app.device.invitation or ""
    return form.text("link", "Pairing link", link, helper=where, required=True, autocorrect=False)


def name_field(form: Form) -> ft.Control:
    return form.text("name", "Name of this device", sync_status(form.app.space).device.name)


def key_field(form: Form, helper: str = "Shown when the relay was first connected.") -> ft.Control:
    return form.text(
        "key",
        "Recovery key",
        helper=helper,
        required=True,
        autocorrect=False,
        enable_suggestions=False,
    )


def join(app: App) -> None:
    dialog = Dialog(app)
    dialog.show(
        "Join with a link",
        "The routines that are on this device come along.",
        link_field(dialog),
        name_field(dialog),
        confirm="Join",
        action=lambda: devices.join(app.space, dialog["link"], dialog["name"]),
        then=lambda: _arrived(app),
    )


def recover(app: App) -> None:
    dialog = Dialog(app)
    dialog.show(
        "Use the recovery key",
        "For when no other device is at hand to pair with.",
        key_field(dialog),
        dialog.text("relay", "Relay address", app.space.state.relay or "", required=True),
        name_field(dialog),
        confirm="Recover",
        action=lambda: devices.recover(app.space, dialog["key"], dialog["relay"], dialog["name"]),
        then=lambda: _arrived(app),
    )


async def _arrived(app: App) -> None:
    await app.go("/")
    app.say("This device has joined")


def buttons(app: App) -> list[ft.Control]:
    """A phone cannot recover, since that makes a device a runner."""
    by_link = kit.button("Join with a link", app.on(join, app))
    return [by_link, kit.button("Use the recovery key", app.on(recover, app))][
        : 1 + bool(app.computer)
    ]
