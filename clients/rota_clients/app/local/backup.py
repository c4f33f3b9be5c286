"""Settings: backing this computer up, restoring a backup, and taking over after that.

The file is named by its path, as a page would have to hold all of it in memory.
"""

import asyncio
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import flet as ft

from rota_clients.app import words
from rota_clients.app.parts import kit, options
from rota_clients.app.parts.dialogs import Dialog
from rota_clients.app.parts.live import live
from rota_clients.app.session import App
from rota_engine.host.backup.contents import IN_THE_CLEAR
from rota_engine.host.home import Home
from rota_engine.model.errors import BadInput
from rota_engine.views import restored

T = TypeVar("T")

_HELD = "This device was restored from a backup. It runs nothing while the original may be running."


def section(app: App, home: Home) -> ft.Control:
    def held(it_is: bool) -> ft.Control | None:
        gone = kit.button("The original is gone", app.on(_take_over, app, home))
        return kit.notice(_HELD, gone) if it_is else None

    return kit.section(
        "Backup",
        live(lambda: restored.is_held(home.store), held),
        kit.muted("One file with this computer's routines, history, set-up and secrets.", 14),
        kit.row(
            kit.button("Back up", app.on(_create, app, home), ft.Icons.BACKUP_OUTLINED),
            kit.button("Restore a backup", app.on(_restore, app, home), ft.Icons.RESTORE),
            wrap=True,
        ),
    )


async def _aside(home: Home, work: Callable[[Home], T]) -> T:
    """In a thread, with a connection of its own, so that routines keep running meanwhile."""

    def do() -> T:
        with closing(Home(home.path)) as own:
            return work(own)

    return await asyncio.to_thread(do)


def _create(app: App, home: Home) -> None:
    from rota_engine.host.backup import creating

    dialog = Dialog(app)

    async def create() -> None:
        file, passphrase = dialog["file"], dialog["passphrase"]
        if passphrase != dialog["again"]:
            raise BadInput("The two passphrases differ. Type them again.", "again")
        secrets = bool(dialog["secrets"])
        made = await _aside(
            home, lambda own: creating.create(own, file, passphrase or None, secrets=secrets)
        )
        said = f"Backed up to {made.file} ({words.size(made.size)})."
        app.say(" ".join([said, *made.left_out]), error=bool(made.left_out))

    dialog.show(
        "Back up this computer",
        dialog.text("file", "File to write", str(Path.home() / "rota.backup"), required=True),
        options.flag(dialog, "secrets", "With secrets", "API keys, passwords, sign-ins.", on=True),
        IN_THE_CLEAR,
        dialog.text("passphrase", "Passphrase", password=True),
        dialog.text("again", "Once more", password=True),
        confirm="Back up",
        action=create,
    )


def _restore(app: App, home: Home) -> None:
    from rota_engine.host.backup import restoring

    dialog = Dialog(app)

    async def restore() -> None:
        file, passphrase = dialog["file"], dialog["passphrase"]
        back = await _aside(home, lambda own: restoring.restore(own, file, passphrase))
        app.say(f"Restored {back.device}.")

    dialog.show(
        "Restore a backup",
        "This works on a computer with no routines yet. It becomes the device that made the "
        "backup, and runs nothing until you say that the original is gone.",
        dialog.text("file", "File to read", required=True),
        dialog.text("passphrase", "Passphrase, if it has one", password=True),
        confirm="Restore",
        action=restore,
    )


def _take_over(app: App, home: Home, unsynced: str = "") -> None:
    from rota_engine.host.backup import succession

    why: list[str] = []

    async def take_over() -> None:
        try:
            await succession.take_over(home, without_relay=bool(unsynced))
        except succession.Unsynced as error:
            why.append(words.plain(str(error)))

    Dialog(app).show(
        "Take the original's place?",
        unsynced or succession.CONSEQUENCE,
        confirm="Take over without the relay" if unsynced else "Take over",
        action=take_over,
        then=lambda: _take_over(app, home, why[0]) if why else None,
        danger=bool(unsynced),
    )
