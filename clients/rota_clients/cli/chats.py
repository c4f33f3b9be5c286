"""`rota chats`: the list of chats, with their files, modes and saved approvals."""

import asyncio
from pathlib import Path

import click

from rota_clients.cli import names, shapes, sync, times
from rota_clients.cli.call import Call, Group
from rota_clients.cli.text import bold, counted, cyan, dim, yellow
from rota_engine.model.errors import BadInput
from rota_engine.ops import chat_access as access_ops
from rota_engine.ops import chats as ops
from rota_engine.ops import files as file_ops
from rota_engine.ops.routines import edit
from rota_engine.rules import switches
from rota_engine.rules.wording import relative
from rota_engine.views import chat_access, routines
from rota_engine.views import files as file_views
from rota_engine.views.ledger import Ledger
from rota_engine.views.routines import RoutineView

_chat = click.argument("chat", shell_complete=names.routines)


def _find(call: Call, typed: str) -> RoutineView:
    return routines.find(call.space, typed, deleted=None, chats=True)


@click.group(
    cls=Group,
    invoke_without_command=True,
    examples=["rota chats", "rota chats save Research report.pdf", "rota chats revoke --all"],
)
@click.pass_context
def chats(ctx: click.Context) -> None:
    """List chats, and look after their files and permissions."""
    if ctx.invoked_subcommand:
        return
    call: Call = ctx.obj
    found, now = routines.chats(call.space), call.space.now()
    if call.json:
        call.answer([_shape(call, view) for view in found])
        return
    if not found:
        call.say("There are no chats yet. `rota chat --new` starts one.")
        return
    rows = [
        [
            dim(view.short_id),
            bold(view.about.name),
            "chat" if view.standalone else "routine",
            relative(view.about.last_word, now),
            cyan(f"{view.about.unread} unread" if view.about.unread else ""),
        ]
        for view in found
    ]
    call.table(("id", "name", "of a", "latest", ""), rows)


def _shape(call: Call, view: RoutineView) -> shapes.Shape:
    return {
        "id": view.id,
        "name": view.about.name,
        "standalone": view.standalone,
        "device": view.device and view.device.name,
        "unread": view.about.unread,
        "latest": times.iso(view.about.last_word or None),
        "mode": chat_access.access(Ledger(call.space, view.id)).mode,
    }


@chats.command()
@_chat
@click.argument("name")
@click.pass_obj
def rename(call: Call, chat: str, name: str) -> None:
    """Rename a chat. For a routine's chat, that renames the routine."""
    id = _find(call, chat).id
    edit(call.space, id, {"name": name})
    call.answer(_shape(call, routines.get(call.space, id)))
    call.say("Renamed.")


@chats.command("rm")
@_chat
@click.option("--file", metavar="NAME", help="Only this file of it.")
@click.pass_obj
def remove(call: Call, chat: str, file: str | None) -> None:
    """Delete a chat for good, with its messages and files. A routine keeps its runs."""
    view = _find(call, chat)
    shape = _shape(call, view)
    if file is None:
        call.confirm(f"The chat {view.about.name} is deleted on every device, for good.")
        ops.delete(call.space, view.id)
    else:
        call.confirm(f"{file_views.find(call.space, view.id, file).name} is deleted for good.")
        file_ops.remove(call.space, view.id, file)
    sync.send_now(call, "That")
    call.answer(shape)
    call.say("Deleted.")


@chats.command("files")
@_chat
@click.pass_obj
def list_files(call: Call, chat: str) -> None:
    """List a chat's files. `rota chat CHAT --file FILE` adds one."""
    found, now = file_views.listing(call.space, _find(call, chat).id), call.space.now()
    call.answer([{"name": f.name, "size": f.size, "at": times.iso(f.fact.at)} for f in found])
    rows = [[each.name, counted(each.size, "byte"), relative(each.fact.at, now)] for each in found]
    if rows:
        call.table(("name", "size", "added"), rows)
    else:
        call.say("This chat has no files.")


def add_file(call: Call, id: str, path: Path) -> None:
    try:
        with path.open("rb") as file:
            content = file.read(file_ops.LARGEST + 1)
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    call.hint(f"Added {file_ops.add(call.space, id, path.name, content)}.")


@chats.command()
@_chat
@click.argument("name")
@click.argument("target", required=False, type=click.Path(path_type=Path))
@click.pass_obj
def save(call: Call, chat: str, name: str, target: Path | None) -> None:
    """Save one of a chat's files here, or as TARGET."""
    id = _find(call, chat).id
    name = file_views.find(call.space, id, name).name
    path = target or Path()
    # Another device chose the name.
    path = path / file_ops.plain_name(name) if path.is_dir() else path
    if path.exists():
        call.confirm(f"{path} exists, and would be replaced.")
    path.write_bytes(asyncio.run(file_ops.content(call.space, id, name)))
    call.answer({"path": str(path.absolute())})
    call.say(f"Saved {path}.")


def change_mode(call: Call, id: str, mode: str) -> None:
    mode = mode.strip().lower()
    shown = chat_access.everything(Ledger(call.space, id))
    if mode == chat_access.FULL_ACCESS and routines.get(call.space, id).here:
        for power in switches.in_order(shown):
            call.note(
                f"It may {switches.meaning(power).words}. ", yellow(switches.meaning(power).risk)
            )
        call.confirm("This chat will do all that without asking, for messages typed here.")
    access_ops.set_mode(call.space, id, mode, shown)


@chats.command("new-mode")
@click.argument("mode", type=click.Choice([chat_access.STANDARD, chat_access.FULL_ACCESS], False))
@click.pass_obj
def new_mode(call: Call, mode: str) -> None:
    """Choose the mode in which new chats start on this computer."""
    if full := mode == chat_access.FULL_ACCESS:
        call.confirm("New chats here will change files and run commands without asking.")
    access_ops.start_in_full_access(call.space, full)
    call.answer({"mode": mode})
    call.say(f"New chats start in {'Full access' if full else 'Standard'}.")


@chats.command("approvals")
@click.pass_obj
def list_approvals(call: Call) -> None:
    """List what chats on this computer may do without asking again."""
    saved = [
        {"chat": id, "name": routines.get(call.space, id).about.name, "power": power}
        for id, power in chat_access.saved_approvals(call.space)
    ]
    call.answer(saved)
    rows = [[each["name"], each["power"], switches.meaning(each["power"]).words] for each in saved]
    if rows:
        call.table(("chat", "power", "it may"), rows)
    else:
        call.say("No approvals are saved.")


@chats.command()
@click.argument("chat", required=False, shell_complete=names.routines)
@click.argument("power", required=False)
@click.option("--all", "everywhere", is_flag=True, help="Those of every chat.")
@click.pass_obj
def revoke(call: Call, chat: str | None, power: str | None, everywhere: bool) -> None:
    """Forget a chat's saved approvals, or one of them. That stops its current answer."""
    if everywhere == (chat is not None):
        raise BadInput("Name a chat, or give --all. `rota chats approvals` lists what is saved.")
    count = access_ops.revoke(call.space, chat and _find(call, chat).id, power)
    call.answer({"revoked": count})
    call.say(f"Revoked {counted(count, 'saved approval')}.")
