"""`rota approve` and `deny`."""

import asyncio
import json
import re

import click

from rota_clients.cli import grants, names, shapes, sync
from rota_clients.cli.call import Call, command
from rota_clients.cli.text import bold, dim, yellow
from rota_clients.cli.waiting import catch_up, see_through
from rota_engine.host import consent
from rota_engine.model.errors import BadInput
from rota_engine.model.powers import CHANGE_ROUTINE
from rota_engine.ops import approvals
from rota_engine.views import inbox, routines
from rota_engine.views.refusals import Pending

_RUN_ID = re.compile("[0-9a-f]{8,}")
_NO_RUN = (
    "No refused call of that run waits: it was answered, or a later run or message took its place. "
    "`rota inbox` shows those that do."
)
_target = click.argument("routine", required=False, shell_complete=names.routines)


@command("approve", "rota approve", "rota approve Fix --always")
@_target
@click.option("--once", is_flag=True, help="Allow only this call. That is the default.")
@click.option("--always", is_flag=True, help="Allow calls like it from now on.")
def approve(call: Call, routine: str | None, once: bool, always: bool) -> int:
    """Allow a call that was refused, and let its run go on from there.

    ROUTINE may also be a chat or the run's id, and can be left out if only one call waits.
    """
    if once and always:
        raise BadInput("Give only one of --once and --always.")
    offline = catch_up(call)
    waiting = _find(call, routine)
    show(call, waiting)
    approvals.check(waiting, always=always)
    view = waiting.run
    if always and not view.in_chat:
        # That signs a grant, perhaps the routine's first.
        grants.show_terms(call, consent.review(call.home, view.routine))
    call.confirm(f"This allows {'every call with these powers' if always else 'that one call'}.")
    occurrence = consent.approve(call.home, view.routine, view.id, always=always)
    return see_through(call, view.routine, occurrence, offline=offline)


@command()
@_target
def deny(call: Call, routine: str | None) -> None:
    """Decline a call that was refused, and take it out of the Inbox."""
    view = _find(call, routine).run
    approvals.deny(call.space, view.routine, view.id)
    sync.send_now(call, "The answer")
    call.answer(shapes.run(view, routines.get(call.space, view.routine).about.zone))
    call.say("Declined. The run stays where it stopped.")


def _find(call: Call, typed: str | None) -> Pending:
    space, wanted = call.space, (typed or "").strip().lower()
    items = [item for item in inbox.items(space, 0) if item.kind == "permission"]
    found = [item.run for item in items if item.run and item.run.id.startswith(wanted)]
    if typed is not None and (len(wanted) < 4 or len(found) != 1):
        try:
            named = routines.find(space, typed, chats=True)
        except BadInput:
            if _RUN_ID.fullmatch(wanted):
                raise BadInput(_NO_RUN) from None
            raise
        return approvals.find(space, named.id)
    if len(found) == 1:
        return approvals.find(space, found[0].routine, found[0].id)
    if not found:
        raise BadInput("No refused call waits. `rota inbox` shows all that needs you.")
    which = ", ".join(item.routine.about.name for item in items[:8] if item.routine)
    raise BadInput(f"Several refused calls wait. Name one of: {which}.")


def show(call: Call, waiting: Pending) -> None:
    """The exact call, and what it would take."""
    view = waiting.run
    name = routines.get(call.space, view.routine).about.name
    call.say(bold(name), " asks to call ", bold(waiting.call.tool), dim(f"  {view.id[:8]}"))
    if arguments := asyncio.run(approvals.arguments(call.space, view)):
        call.pairs([(key, [_exactly(value)]) for key, value in arguments.items()])
    if CHANGE_ROUTINE in waiting.call.powers and view.run.reason:
        call.say(view.run.reason)
    for need in waiting.needs:
        call.say(f"For that it must {need.words}. ", yellow(need.risk))


def _exactly(value: object) -> str:
    """Output drops a carriage return, yet to a shell a `#` after one starts no comment."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.replace("\r", "\\r")
