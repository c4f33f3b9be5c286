"""Settings: routines and agents as a TOML file, out and in."""

from typing import Final

import flet as ft

from rota_clients.app.parts import differences, files, kit
from rota_clients.app.parts.dialogs import Dialog
from rota_clients.app.parts.lists import paged
from rota_clients.app.session import App
from rota_engine.model.errors import BadInput
from rota_engine.ops import transfer as transfer_ops
from rota_engine.ops.files import LARGEST
from rota_engine.views import transfer
from rota_engine.views.transfer import Step

_MOST_NOTES: Final = 10


def section(app: App) -> ft.Control:
    async def picked(event: ft.FilePickerResultEvent) -> None:
        if event.files:
            await app.on(_review, app, bytes(event.files[0].bytes or b""))()

    picker = files.picker_of(app)
    picker.on_result = picked
    pick = ft.PickFiles(picker, with_data=True, cancel_upload_on_window_blur=False)
    return kit.section(
        "Routines as a file",
        kit.muted("A text file to keep in git or to share. It has no permissions or secrets.", 14),
        kit.row(
            kit.button("Export", app.on(export, app), ft.Icons.DOWNLOAD),
            kit.button("Apply a file", None, ft.Icons.UPLOAD, action=pick),
            wrap=True,
        ),
    )


async def export(app: App, *ids: str) -> None:
    """Those routines, or all."""
    made = transfer.export(app.space, ids)
    await files.picker_of(app).save_file(file_name="routines.toml", src_bytes=made.text.encode())
    if made.warnings:
        app.say(" ".join(made.warnings[:_MOST_NOTES]), error=True)


def _review(app: App, content: bytes, prune: bool = False) -> None:
    if len(content) > LARGEST:  # The picker has read only its start: see assets/picking.js.
        most = f"{LARGEST / 10**6:g} MB"
        raise BadInput(f"The app reads files of up to {most}. Use “rota apply” for this one.")
    plan = transfer.plan(app.space, content, app.device.zone, prune=prune)
    notes, dialog = transfer_ops.rehearse(app.space, plan), Dialog(app)

    def again() -> None:
        dialog.close()
        _review(app, content, not prune)

    same = kit.muted("Everything in the file is here already.", 14)
    rest = f"{'Keep' if prune else 'Also delete'} the {len(plan.unlisted):,} not in the file"
    dialog.show(
        "Apply this file?",
        *map(kit.notice, notes[:_MOST_NOTES]),
        paged(
            app,
            lambda: plan.steps,
            _step,
            ft.Container(same, padding=16),
            key=lambda step: step.id,
            size=5,
        ),
        kit.button(rest, app.on(again), kind="quiet") if plan.unlisted else None,
        confirm="Apply" if plan.steps else None,
        action=lambda: transfer_ops.apply(app.space, plan),
        then=lambda: app.say("Applied."),
        cancel="Cancel" if plan.steps else "Close",
        danger=prune,
    )


def _step(step: Step) -> ft.Control:
    shown = (each for each in step.differences if each.field != "name" or each.before)
    title = kit.strong(f"{step.action.capitalize()} {step.name}")
    return ft.Container(kit.column(title, *map(differences.difference, shown)), padding=16)
