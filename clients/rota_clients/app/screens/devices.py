"""The relay, and the devices of this space."""

import flet as ft

from rota_clients.app import theme, words
from rota_clients.app.parts import joining, kit, organizations
from rota_clients.app.parts.dialogs import Dialog
from rota_clients.app.parts.inviting import invite
from rota_clients.app.parts.lists import entry, paged
from rota_clients.app.parts.live import live
from rota_clients.app.parts.location import runners
from rota_clients.app.parts.relay import key_reminder, sync_card
from rota_clients.app.session import App, Screen
from rota_engine.ops import devices, relay
from rota_engine.views import routines, status
from rota_sync.space import Device

_NOBODY = "nobody"


def build(app: App) -> Screen:
    def state() -> status.SyncStatus:
        now = status.sync_status(app.space)
        # While connected, the time changes with each record, and a redraw would close the menu.
        return now._replace(last_synced=None) if now.connected else now

    def unsaved_key() -> str | None:
        return relay.unshown_recovery_key(app.space)

    def pair(possible: bool) -> ft.Control | None:
        button = kit.button("Pair a device", app.on(invite, app), ft.Icons.QR_CODE, "main")
        return button if possible else None

    rows = paged(
        app,
        lambda: [(each.id, each.name) for each in status.devices(app.space)],
        lambda item: _row(app, app.space.devices()[item[0]]),
        ft.Container(),
        key=lambda item: item[0],
    )
    elsewhere = kit.muted("To pair another device, open Devices on one of your computers.", 13)
    title = f"Devices in {app.space.charter.name}" if app.organization else "Your devices"
    return Screen(
        "Devices",
        [
            live(state, lambda now: sync_card(app, now)),
            live(unsaved_key, lambda key: key_reminder(app, key)),
            kit.section(title, rows, None if app.computer else elsewhere),
            organizations.section(app),
        ],
        [live(lambda: app.can_run and app.space.state.relay is not None, pair)],
    )


def _held(app: App, device: Device) -> int:
    agents = (view for view in routines.others(app.space) if view.is_agent)
    views = (*app.catalog.matching(), *agents)
    return sum(bool(view.device and view.device.id == device.id) for view in views)


def _row(app: App, device: Device) -> ft.Control:
    me = app.space.device

    def detail() -> str:
        seen = words.presence(app.space.devices().get(device.id, device), me, app.now())
        role = words.count(_held(app, device), "routine") if device.can_run else "edits only"
        return f"{seen} · {role}"

    return entry(
        ft.Icon(ft.Icons.COMPUTER if device.can_run else ft.Icons.SMARTPHONE, theme.MUTED, 22),
        kit.strong(words.device(app.space, device), lines=1),
        kit.muted(detail, 13),
        kit.menu(
            f"More: {device.name}",
            ("Rename", app.on(_rename, app, device)),
            ("Remove", app.on(_remove, app, device)) if device.id != me else None,
        ),
    )


def _rename(app: App, device: Device) -> None:
    dialog = Dialog(app)
    dialog.show(
        "Rename this device",
        dialog.text("name", "Name", device.name, autofocus=True),
        confirm="Rename",
        action=lambda: devices.rename(app.space, device, dialog["name"]),
    )


def _remove(app: App, device: Device) -> None:
    dialog, held = Dialog(app), _held(app, device)
    heirs = {each.id: each for each in runners(app) if each.id != device.id}
    names = {id: words.device(app.space, heir) for id, heir in heirs.items()} | {
        _NOBODY: "No computer yet"
    }
    label = "Send its routine to" if held == 1 else f"Send its {held:,} routines to"
    heir_field = dialog.choice("device", label, names, next(iter(names)))
    key_field = None if app.can_run else joining.key_field(dialog, "A phone needs it for this.")

    async def remove() -> None:
        heir = heirs.get(dialog["device"])
        orphans = await devices.remove(
            app.space, device, heir, dialog["key"] if key_field else None
        )
        if app.computer:
            await app.computer.take_over(orphans, heir)

    dialog.show(
        f"Remove {device.name}?",
        "It can read and change nothing from now on. It keeps what it has already, "
        "so replace any model keys that were on it. Webhooks get new addresses.",
        heir_field if held else None,
        key_field,
        confirm="Remove",
        action=remove,
        then=lambda: app.say(f"{device.name} has been removed"),
        danger=True,
    )
