"""`rota export` and `rota apply`."""

import io
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import click

from rota_clients.cli import details, history, names, sync
from rota_clients.cli.call import Call, command
from rota_clients.cli.editing import no_install_option
from rota_clients.cli.text import bold, counted, green, red, yellow
from rota_engine.host import placement
from rota_engine.host.system.places import local_zone
from rota_engine.model.errors import BadInput
from rota_engine.ops import transfer as transfer_ops
from rota_engine.rules import routine_file
from rota_engine.rules.routine_file import LARGEST
from rota_engine.views import routines, transfer, webhooks
from rota_engine.views.transfer import ADD, CHANGE, DELETE, Plan

_COLOURS = {ADD: green, CHANGE: yellow, DELETE: red}


@command("export", "rota export > routines.toml", "rota export Briefing -o briefing.toml")
@click.argument("routine", nargs=-1, shell_complete=names.routines)
@click.option("--output", "-o", type=click.Path(dir_okay=False), help="Write to this file.")
def export(call: Call, routine: tuple[str, ...], output: str | None) -> None:
    """Write routines and agents as TOML, without grants or secrets."""
    made = transfer.export(call.space, [routines.find(call.space, each).id for each in routine])
    if output and output != "-":
        try:
            path = Path(output).expanduser()
            if path.is_file() and path.stat().st_size and not (made.names and _is_export(path)):
                count = counted(len(made.names), "routine")
                call.confirm(f"{path} exists, and an export of {count} would replace it.")
            path.write_bytes(made.text.encode())
        except OSError as error:
            cause = f"{output!r} cannot be written: {error.strerror}."
            raise BadInput(f"{cause} Check its folder and the disk's free space.") from error
        call.say(f"Exported {counted(len(made.names), 'routine')} to ", bold(output), ".")
    elif not call.json:
        # Not through `call.out`, which would change tabs. The text has no other control character.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="\n")
        print(made.text, end="", flush=True)
    call.answer({"toml": made.text, "names": made.names, "warnings": made.warnings})
    for warning in made.warnings:
        call.warn(warning)


def _is_export(path: Path) -> bool:
    with suppress(BadInput), path.open("rb") as file:
        routine_file.read(file.read(LARGEST + 1))
        return True
    return False


@command("apply", "rota apply routines.toml", "rota apply routines.toml --prune --dry-run")
@click.argument("file", type=click.File("rb"))
@click.option("--dry-run", is_flag=True, help="Only show what would change.")
@click.option("--prune", is_flag=True, help="Move what the file does not list to the trash.")
@no_install_option
def apply(call: Call, file: BinaryIO, dry_run: bool, prune: bool, no_install: bool) -> None:
    """Make routines and agents match a TOML file, after a diff."""
    space, install = call.space, not no_install
    plan = transfer.plan(space, file.read(LARGEST + 1), local_zone(), prune=prune)
    at_once = call.yes and not dry_run
    notes = (transfer_ops.apply if at_once else transfer_ops.rehearse)(space, plan, install=install)
    _show(call, plan)
    for note in notes:
        call.warn(note)
    if plan.steps and not (dry_run or at_once):
        call.confirm(f"This makes {counted(len(plan.steps), 'change')}.")
        transfer_ops.apply(space, plan, install=install)
    applied = bool(plan.steps) and not dry_run
    changes = [
        {
            "action": step.action,
            "id": None if dry_run and step.action == ADD else step.id,
            "name": step.name,
            "fields": [
                {"field": each.field, "before": each.before, "after": each.after}
                for each in step.differences
            ],
        }
        for step in plan.steps
    ]
    rest = {"unchanged": plan.unchanged, "unlisted": plan.unlisted, "warnings": notes}
    call.answer({"applied": applied, "changes": changes, **rest})
    call.say("Applied." if applied else "Nothing was changed.")
    if plan.unlisted and not prune:
        call.hint(f"The file does not list {len(plan.unlisted):,} more. --prune deletes those.")
    if applied:
        _warn_of_lacks(call, plan)
        if any(webhooks.ever_had_one(space, step.id) for step in plan.steps):
            sync.send_now(call, "The change")
        details.mention_pending(call)


def _warn_of_lacks(call: Call, plan: Plan) -> None:
    """Each once, with the first routine that it holds up."""
    lacks: dict[str, str] = {}
    for step in plan.steps:
        if step.entry and routines.get(call.space, step.id).here:
            for lack in placement.missing_here(call.home, step.id):
                lacks.setdefault(lack, step.name)
    for lack, name in lacks.items():
        call.warn(f"{name} cannot run here yet. {lack}")


def _show(call: Call, plan: Plan) -> None:
    for step in plan.steps:
        call.say(_COLOURS[step.action](f"{step.action.capitalize()} "), bold(step.name))
        for difference in step.differences:
            if difference.field != "name" or difference.before:
                call.show(history.difference_lines(difference, call.out.width))
    counts = Counter(step.action for step in plan.steps)
    said = [f"{counts[action]:,} to {action}" for action in _COLOURS if counts[action]]
    call.say(", ".join([*said, f"{plan.unchanged:,} as in the file"]), ".")
