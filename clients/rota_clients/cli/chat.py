"""`rota chat`: reading a chat, and writing in it."""

import sys
from pathlib import Path

import click

from rota_clients.cli import approvals, layout, names, notify, shapes
from rota_clients.cli.call import Call, command
from rota_clients.cli.chats import add_file, change_mode
from rota_clients.cli.keyboard import Keyboard
from rota_clients.cli.text import bold, by_status, cyan, dim, yellow
from rota_clients.cli.waiting import catch_up, see_through
from rota_engine.host import consent, placement
from rota_engine.model.errors import BadInput, RotaError
from rota_engine.model.routine import MAX_INSTRUCTIONS, Patch
from rota_engine.model.run import Status
from rota_engine.ops import approvals as approval_ops
from rota_engine.ops import chats as ops
from rota_engine.ops.routines import edit
from rota_engine.ops.runs import mark_read
from rota_engine.rules import switches
from rota_engine.rules.fields import usual_tools
from rota_engine.rules.wording import relative
from rota_engine.views import chat_access, chats, refusals, routines
from rota_engine.views.chats import Entry
from rota_engine.views.ledger import Ledger
from rota_engine.views.status import find_device

_PROMPT = "You:"


@command(
    "chat",
    "rota chat Briefing",
    'rota chat Briefing "Who changed the cart?"',
    'rota chat --new --folder ~/code/shop "Sum up this week. Do this every weekday at 8."',
)
@click.argument("chat", required=False, shell_complete=names.routines)
@click.argument("message", required=False)
@click.option("--new", is_flag=True, help="Start a chat of its own. Then give only MESSAGE.")
@click.option("--run", metavar="RUN", help="Follow up this run, from `rota runs`.")
@click.option(
    "--file",
    "files",
    multiple=True,
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Add a file to the chat first.",
)
@click.option("--mode", metavar="|".join(chat_access.MODES), help="Set the chat's mode first.")
@click.option(
    "-n", "count", type=click.IntRange(1), default=10, metavar="N", help="Show N entries."
)
@click.option("--on", metavar="DEVICE", help="With --new: the runner that answers.")
@click.option("--model", metavar="M", shell_complete=names.models, help="With --new: by name.")
@names.folder_option
@names.allow_option
@click.option("--deny", multiple=True, metavar="SWITCH", help="Switch a tool off.")
def chat(
    call: Call,
    chat: str | None,
    message: str | None,
    new: bool,
    run: str | None,
    files: tuple[Path, ...],
    mode: str | None,
    count: int,
    **settings: object,
) -> int:
    """Read a routine's chat or another, or write in it.

    CHAT is a routine, or a chat from `rota chats`. With MESSAGE (or - for stdin) it waits for the
    answer. Without, it shows the latest entries, and in a terminal lets you go on talking.
    """
    if new and message is not None:
        raise BadInput("With --new, give only the message, in quotes.")
    if not new and any(settings[key] for key in ("on", "model", "folder")):
        raise BadInput("--on, --model and --folder are for starting a chat. Add --new.")
    if not new and chat is None:
        raise BadInput(
            "Name a routine or a chat, or start one with --new. `rota chats` lists them."
        )
    message = chat if new else message
    if message == "-":
        given = sys.stdin.buffer.read(2 * MAX_INSTRUCTIONS)
        message = given.decode("utf-8-sig", "surrogateescape")
    offline, space = catch_up(call), call.space
    # A chat whose first message is refused is not left behind.
    with space.store.transaction():
        id = _create(call, settings) if new else _find(call, chat or "", settings)
        for path in files:
            add_file(call, id, path)
        occurrence = None if message is None or mode else ops.say(space, id, message, run)
    if mode:
        # The user may be asked, which no transaction can wait for.
        try:
            change_mode(call, id, mode)
            occurrence = None if message is None else ops.say(space, id, message, run)
        except (RotaError, click.Abort, KeyboardInterrupt):
            if new:
                ops.delete(space, id)
            raise
    if new:
        call.hint(f"`rota chat {id}` comes back to this chat.")
    if occurrence:
        return _hear(call, Keyboard(call), id, occurrence, offline)
    _show(call, id, count)
    if call.interactive and not call.json:
        _converse(call, id, run, offline)
    return 0


def _find(call: Call, typed: str, settings: dict[str, object]) -> str:
    view = routines.find(call.space, typed, deleted=None, chats=True)
    if settings["allow"] or settings["deny"]:
        if not view.standalone:
            raise BadInput("A routine's chat has the routine's tools. `rota edit` switches those.")
        edit(call.space, view.id, Patch(tools=_switched(view.about.tools, settings)))
    return view.id


def _switched(tools: str, settings: dict[str, object]) -> str:
    allow, deny = settings["allow"], settings["deny"]
    assert isinstance(allow, tuple) and isinstance(deny, tuple)
    return switches.altered(tools, allow, deny)


def _create(call: Call, settings: dict[str, object]) -> str:
    folder, on = settings["folder"], settings["on"]
    chosen = str(folder) if folder else None
    tools = _switched(usual_tools("", chosen), settings)
    values = Patch(model=str(settings["model"] or ""), tools=tools)
    runner = find_device(call.space, str(on)) if on else None
    return placement.create_chat(call.home, values, chosen, runner)


def _converse(call: Call, id: str, run: str | None, offline: bool) -> None:
    keyboard = Keyboard(call)
    call.note()
    call.hint("Write a message. Ctrl-C stops an answer, and Ctrl-D leaves.")
    # An empty line does not leave, or the rest of what was typed ahead would go to the shell.
    while (typed := keyboard.message(_PROMPT)) is not None:
        if not typed:
            continue
        try:
            occurrence = ops.say(call.space, id, typed, run)
        except RotaError as error:
            call.warn(f"It was not sent. {error}")
            continue
        _hear(call, keyboard, id, occurrence, offline)
        call.note()


def _hear(call: Call, keyboard: Keyboard, id: str, occurrence: str, offline: bool) -> int:
    """Wait for an answer. In a terminal, each refused call is put to the user."""
    while True:
        status = see_through(call, id, occurrence, offline=offline)
        pending = refusals.pending(Ledger(call.space, id))
        waiting = next((each for each in pending if each.run.occurrence == occurrence), None)
        if call.json or not (call.interactive and waiting):
            return status
        if waiting.hindrance:
            call.hint(waiting.hindrance)
            return status
        approvals.show(call, waiting)
        if waiting.not_once:
            call.hint(waiting.not_once)
        ways = {} if waiting.not_once else {"once": "[o]nce"}
        ways |= {"always": "[a]lways in this chat"} if waiting.can_be_kept else {}
        answer = keyboard.choice(f"Allow it {', '.join(ways.values())}, or [N]o?", *ways, "no")
        if answer == "no":
            approval_ops.deny(call.space, id, waiting.run.id)
            return status
        occurrence = consent.approve(call.home, id, waiting.run.id, always=answer == "always")


def _show(call: Call, id: str, count: int) -> None:
    space, view = call.space, routines.get(call.space, id)
    entries = chats.entries(space, id)[-count:]
    call.answer(
        [
            shapes.run(each.answer, view.about.zone)
            | {"message": each.message, "sender": each.sender}
            | {"deliveries": notify.shapes(space, each.answer)}
            for each in entries
        ]
    )
    call.say(bold(view.about.name), dim("" if entries else "  Nothing is in this chat yet."))
    for entry in entries:
        _entry(call, entry)
    mark_read(space, id)


def _entry(call: Call, entry: Entry) -> None:
    view, width, now = entry.answer, call.out.width, call.space.now()
    run = view.run
    call.say()
    if entry.message is not None:
        call.say(cyan(f"You, on {entry.sender}"), dim(f"  {relative(view.due, now)}"))
        call.show(layout.hanging("  ", [entry.message], width))
    when = f"  {relative(run.ended or run.started, now)} on {run.device}  {view.id[:8]}"
    plain = view.in_chat and run.status == Status.COMPLETED
    call.say(
        bold("Answer" if view.in_chat else "Run"),
        *(() if plain else (" ", by_status(run.status))),
        dim(when),
    )
    remarks = [
        run.reason,
        run.quiet and f"Kept quiet: {run.quiet}",
        run.files and f"Files: {', '.join(run.files)}",
    ]
    if run.result:
        call.show(layout.hanging("  ", [run.result], width))
    for remark in filter(None, remarks):
        call.show(layout.hanging("  ", [yellow(str(remark).strip())], width))
    for line in notify.lines(call.space, view):
        call.show(layout.hanging("  ", line, width))
