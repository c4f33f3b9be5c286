"""`rota standby`."""

import click

from rota_clients.cli import details, names, sync
from rota_clients.cli.call import Call, command
from rota_clients.cli.waiting import catch_up
from rota_engine.host import consent, placement
from rota_engine.model.errors import BadInput
from rota_engine.ops.routines import edit
from rota_engine.views import routines


@command(
    "standby",
    "rota standby Briefing --folder ~/code/shop",
    "rota standby Briefing --on server",
    "rota standby Briefing --off",
)
@names.routine_argument
@names.folder_option
@click.option("--on", metavar="DEVICE", shell_complete=names.devices, help="Another runner.")
@click.option("--off", is_flag=True, help="Have no standby.")
def standby(call: Call, routine: str, folder: str | None, on: str | None, off: bool) -> None:
    """Let this computer run a routine when its own runner does not.

    It takes over when a slot has not started within two minutes, and hands back when the other
    returns. The routine then never runs without the relay.
    """
    if sum(map(bool, (folder, on, off))) > 1:
        raise BadInput(
            "Give only one of --folder, --on and --off. A folder is chosen on the standby."
        )
    catch_up(call)
    id = routines.find(call.space, routine).id
    if on or off:
        edit(call.space, id, {"standby": on or ""})
    else:
        placement.stand_by(call.home, id, folder)
    sync.send_now(call, "That")
    details.report(call, id, "Saved")
    if not (on or off) and consent.review(call.home, id).why:
        call.warn("A standby runs under its own grant. Give it here with `rota grant`.")
    if not off:
        call.hint("To hear of it when both are away, set a watchdog on each: `rota watchdog set`.")
