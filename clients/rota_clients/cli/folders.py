"""`rota folder`."""

import click

from rota_clients.cli import names
from rota_clients.cli.call import Call, Group, command
from rota_clients.cli.text import bold
from rota_engine.host.local import folders


@command("add", "rota folder add ~/code/shop", "rota folder add . --name project")
@click.argument("path", metavar="DIR", type=click.Path(file_okay=False, readable=False))
@click.option("--name", metavar="NAME", help="Default: the folder's own.")
def add(call: Call, path: str, name: str | None) -> None:
    """Let routines on this computer use a folder, by its name."""
    name, found = folders.register(call.home, path, name)
    call.answer({"name": name, "path": str(found)})
    call.say("Routines that ask for the folder ", bold(name), f" may now read {found}")


@command("list")
def list_folders(call: Call) -> None:
    """List the registered folders."""
    known = sorted((name, str(path)) for name, path in folders.registered(call.home).items())
    call.answer([{"name": name, "path": path} for name, path in known])
    if known:
        call.table(("name", "path"), known)
    else:
        call.say("No folder is registered. `rota folder add DIR` lets other devices choose one.")


@command("remove")
@click.argument("name", shell_complete=names.folders)
def remove(call: Call, name: str) -> None:
    """Forget a registered folder. Its files stay."""
    path = folders.registered(call.home).get(name)
    folders.unregister(call.home, name)
    call.answer({"name": name, "path": str(path)})
    call.say("The folder ", bold(name), " is no longer registered.")


folder = Group(
    "folder", [add, list_folders, remove], help="Register project folders on this computer."
)
