"""`rota install` and `rota move`: choosing where a routine runs."""

import asyncio

import click

from rota_clients.cli import details, names, sync
from rota_clients.cli.call import Call, command
from rota_clients.cli.waiting import catch_up
from rota_engine.host import placement
from rota_engine.model.errors import BadInput
from rota_engine.ops import claims
from rota_engine.views.routines import RoutineView, find
from rota_engine.views.status import find_device


@command("install", "rota install Briefing --folder ~/code/shop")
@names.routine_argument
@names.folder_option
def install(call: Call, routine: str, folder: str | None) -> None:
    """Run a routine on this computer, or choose its folder here."""
    view = find(call.space, routine)
    bring_here(call, view, folder)
    details.report(call, view.id, "Moved" if view.device and not view.here else "Installed")


@command("move", "rota move Briefing --folder ~/code/shop", "rota move Briefing --to server")
@names.routine_argument
@names.folder_option
@click.option(
    "--to",
    metavar="DEVICE",
    shell_complete=names.devices,
    help="Send it to another runner, which takes it once it has the model and the folder.",
)
def move(call: Call, routine: str, folder: str | None, to: str | None) -> None:
    """Move a routine to this computer, or to another."""
    space = call.space
    catch_up(call)
    view, target = find(space, routine), None if to is None else find_device(space, to)
    if target is None or target.id == space.device:
        bring_here(call, view, folder)
        details.report(call, view.id, "Kept" if view.here else "Moved")
        return
    if folder is not None:
        raise BadInput(
            "A folder is chosen on the computer that has it. Leave out --folder, "
            f"and run `rota folder add DIR --name {view.about.folder or 'NAME'}` on {target.name}."
        )
    claims.send(space, view.id, target)
    sync.send_now(call, "The move")
    details.report(call, view.id, "Kept" if view.device == target else "Sent")


def bring_here(call: Call, view: RoutineView, folder: str | None) -> None:
    wanted = view.about.folder
    if folder is None and wanted and call.interactive and not placement.path_of(call.home, view.id):
        folder = call.ask(f"Where is its folder {wanted!r} on this computer?")
    with call.err.waiting("Taking the routine…"):
        asyncio.run(placement.move_here(call.home, view.id, folder))
