"""Where a routine runs, and moving it."""

from contextlib import suppress

import flet as ft

from rota_clients.app import theme, words
from rota_clients.app.parts import kit
from rota_clients.app.parts.dialogs import Dialog
from rota_clients.app.parts.folders import suggest_folders
from rota_clients.app.parts.live import live
from rota_clients.app.session import App, Handler
from rota_engine.model.errors import BadInput
from rota_engine.ops import claims
from rota_engine.views import routines, status
from rota_engine.views.routines import RoutineView
from rota_sync.space import Device


def runners(app: App) -> list[Device]:
    return [device for device in status.devices(app.space) if device.can_run]


def location(app: App, view: RoutineView) -> ft.Control:
    def read() -> tuple[RoutineView, str, bool]:
        nonlocal view
        with suppress(BadInput):  # Deleted for good, which the screen around this says.
            view = app.view(view.id)
        holder = view.device and app.space.devices()[view.device.id]
        seen = words.presence(holder, app.space.device, app.now()) if holder else ""
        return view, seen, bool(_targets(app, view))

    return live(read, lambda state: _draw(app, *state))


def _targets(app: App, view: RoutineView) -> list[Device]:
    taken = (app.space.device, view.device and view.device.id)
    return [device for device in runners(app) if device.id not in taken]


def _draw(app: App, view: RoutineView, seen: str, can_send: bool) -> ft.Control:
    device, moving, buttons = view.device, view.moving_to, []
    if app.can_run and not view.here:
        label = "Move here" if device else "Install here"
        buttons.append(kit.button(label, app.on(move_here, app, view), ft.Icons.DOWNLOAD))
    if can_send:
        buttons.append(kit.button("Send to…", app.on(_send, app, view), ft.Icons.ARROW_OUTWARD))
    if moving and device:
        keep = app.writes(claims.send, app.space, view.id, device)
        buttons.append(kit.button("Cancel the move", keep))
    name = words.device(app.space, device) if device else "Not installed"
    icon = ft.Icons.COMPUTER if device else ft.Icons.DESKTOP_ACCESS_DISABLED_OUTLINED
    return kit.column(
        kit.row(
            ft.Icon(icon, theme.MUTED, 20),
            kit.column(
                kit.text(name, weight=theme.MEDIUM),
                kit.muted(seen or "It does not run until a computer takes it."),
                gap=0,
                expand=True,
            ),
            gap=12,
        ),
        _progress(moving, view.about.missing) if moving else None,
        kit.row(*buttons, wrap=True) if buttons else None,
    )


def _progress(target: Device, missing: list[str]) -> ft.Control:
    if not missing:
        return kit.waiting(f"Waiting for {target.name} to take it.")
    lacking = " ".join(map(words.plain, missing))
    return kit.notice(
        f"It cannot move to {target.name} yet. {lacking} Add that in Settings on {target.name}."
    )


def folder_field(dialog: Dialog, view: RoutineView) -> ft.Control | None:
    """Asks where a routine's folder is on this computer, if it has one."""
    if not (view.about.folder and (computer := dialog.app.computer)):
        return None
    field = dialog.text(
        "folder",
        "Folder on this computer",
        computer.folder_of(view.id) or "",
        helper=f"It works on a folder called “{view.about.folder}”.",
        required=True,
    )
    suggest_folders(dialog, computer)
    return field


async def before_running(app: App, id: str, start: Handler) -> None:
    """Run now. A runner that does not hold the routine first offers to take it."""
    view = app.view(id)
    if view.here or not app.can_run:
        await start()
        return
    if view.device is None:
        move_here(app, view, start)
        return
    dialog, holder = Dialog(app), app.space.devices()[view.device.id]
    name, seen = (
        words.device(app.space, holder),
        words.presence(holder, app.space.device, app.now()),
    )

    def move() -> None:
        dialog.close()
        move_here(app, view, start)

    dialog.show(
        f"Run it on {name}?",
        f"{seen}. It runs there once that computer hears of this, unless that takes over an hour. "
        "Or move it to this computer, to run here from now on.",
        extra=kit.button("Move it here…", app.on(move)),
        confirm="Run it there",
        then=start,
    )


def move_here(app: App, view: RoutineView, start: Handler | None = None) -> None:
    """`start` runs it afterwards, unless it has to be approved here first."""

    async def moved() -> None:
        if start and routines.get(app.space, view.id).about.needs_review:
            await app.go(f"/routines/{view.id}/review")
        elif start:
            await start()
        app.say("It now runs on this computer")

    computer, dialog = app.computer, Dialog(app)
    assert computer
    folder = folder_field(dialog, view)
    holder = routines.get(app.space, view.id).device
    dialog.show(
        f"{'Move it to' if holder else 'Install it on'} this computer?",
        f"It will stop running on {holder.name}, and run here instead."
        if holder
        else "It will run here while Rota is running.",
        folder,
        confirm="Move" if holder else "Install",
        action=lambda: computer.move_here(view.id, dialog["folder"] if folder else None),
        then=moved,
    )


def _send(app: App, view: RoutineView) -> None:
    dialog, targets = Dialog(app), {device.id: device for device in _targets(app, view)}
    names = {id: words.device(app.space, device) for id, device in targets.items()}
    dialog.show(
        "Send it to a computer",
        "It stays where it is until that computer is on and has its folder and its model.",
        dialog.choice("device", "Computer", names, next(iter(names), "")),
        confirm="Send",
        action=lambda: claims.send(app.space, view.id, targets[dialog["device"]]),
    )
