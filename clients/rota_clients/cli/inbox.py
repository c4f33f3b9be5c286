"""`rota inbox`."""

import shlex

import click

from rota_clients.cli import layout, shapes
from rota_clients.cli.call import Call, command
from rota_clients.cli.text import bold, by_status, counted, dim, yellow
from rota_engine.host import placement
from rota_engine.ops.runs import mark_all_read
from rota_engine.rules.wording import relative
from rota_engine.views.inbox import Item, items
from rota_engine.views.people import PERSONAL

_EXCERPT = 240


@command()
@click.option("--read", is_flag=True, help="Then mark every result as read.")
def inbox(call: Call, read: bool) -> None:
    """Show unread results, and all that needs you."""
    found, now = items(call.space, local=placement.needs_here(call.home)), call.space.now()
    call.answer([_shape(item) for item in found])
    for item in found:
        name = bold(item.routine.about.name if item.routine else "This device")
        if item.run:
            run = item.run.run
            when = f" {relative(run.ended or run.started, now)} on {run.device}"
            call.say(name, "  ", by_status(run.status), dim(f"{when}  {item.run.id[:8]}"))
        else:
            call.say(name, "  ", yellow("needs you"))
        brief = item.kind == "result"
        text = layout.cut(" ".join(item.text.split()), _EXCERPT) if brief else item.text
        call.show(layout.hanging("  ", [text], call.out.width))
        if item.kind == "permission" and item.run:
            id = item.run.id[:8]
            call.say(dim(f"  `rota approve {id}` shows the whole call; `rota deny {id}` declines."))
        call.say()
    elsewhere = [] if call.json else _elsewhere(call)
    for line in elsewhere:
        call.say(yellow(line))
    if not found:
        call.say(f"Nothing is unread, and nothing needs you{' here' * bool(elsewhere)}.")
    elif read:
        mark_all_read(call.space)
    elif any(item.kind == "result" for item in found):
        call.hint(
            "`rota log ROUTINE` shows a whole result, and marks it as read; --read marks all."
        )


def _elsewhere(call: Call) -> list[str]:
    lines = []
    for space in (home.space for home in call.home.each() if home.space.id != call.space.id):
        if count := len(items(space)):
            name = space.charter.name if space.shared else PERSONAL
            how = f"`rota inbox --org {shlex.quote(name)}`"
            lines.append(f"{counted(count, 'item')} in another space: {how}")
    return lines


def _shape(item: Item) -> shapes.Shape:
    view = item.routine
    return {
        "kind": item.kind,
        "routine": view and view.id,
        "name": view and view.about.name,
        "text": item.text,
        "run": shapes.run(item.run, view.about.zone) if item.run and view else None,
    }
