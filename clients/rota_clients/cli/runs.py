"""Running a routine now, stopping it, and looking at its runs."""

import asyncio

import click

from rota_clients.cli import layout, names, notify, shapes, sync, times
from rota_clients.cli.call import Call, command
from rota_clients.cli.live import LiveView
from rota_clients.cli.text import Part, bold, by_status, counted, dim
from rota_clients.cli.waiting import catch_up, see_through, watch
from rota_engine.host.following import follow
from rota_engine.host.local import models
from rota_engine.model.errors import RotaError
from rota_engine.model.occurrence import EVENT
from rota_engine.model.run import Status
from rota_engine.ops import queues
from rota_engine.ops import runs as ops
from rota_engine.rules.wording import duration, relative
from rota_engine.views import routines, runs
from rota_engine.views.ledger import QUEUE_WINDOW
from rota_engine.views.routines import RoutineView
from rota_engine.views.runs import RunView
from rota_engine.views.status import sync_status


@command("run", "rota run Briefing", "rota run Briefing > briefing.md")
@names.routine_argument
@click.option("--dry-run", is_flag=True, help="Only list its writes, commands and deliveries.")
@click.option("--again", metavar="RUN", help="Give it what that run's trigger brought.")
def run(call: Call, routine: str, dry_run: bool, again: str | None) -> int:
    """Run a routine now, and watch it.

    It runs on the device that holds it, even when paused. Ctrl-C stops a run on this computer.
    The exit status is 0 only if the run completed.
    """
    space, offline = call.space, catch_up(call)
    view = routines.find(space, routine)
    if call.interactive and not call.yes:
        _offer_what_it_lacks(call, view)
    earlier = runs.find(space, view.id, again) if again else None
    occurrence = ops.request(space, view.id, dry=dry_run, again=earlier)
    status = see_through(call, view.id, occurrence, offline=offline)
    if not (status or view.about.enabled):
        call.hint("It is still paused. `rota resume` starts its schedule and triggers again.")
    return status


def _offer_what_it_lacks(call: Call, view: RoutineView) -> None:
    from rota_clients.cli.location import bring_here
    from rota_clients.cli.models import offer_one

    moves = False
    if not view.here and sync_status(call.space).device.can_run:
        name, holder = view.about.name, view.device
        moves = call.agrees(
            f"{name} runs on {holder.name}. Move it to this computer, instead of asking there?"
            if holder
            else f"{name} is not installed anywhere. Install it on this computer?",
            default=holder is None,
        )
    if (view.here or moves) and not view.about.model and not models.listing(call.home):
        offer_one(call)
    if moves:
        bring_here(call, view, None)


@command()
@names.routine_argument
@click.option("--queue", is_flag=True, help="Also cancel all that triggers have queued.")
def stop(call: Call, routine: str, queue: bool) -> None:
    """End a routine's current run. Its schedule goes on."""
    space = call.space
    if not routines.find(space, routine, chats=True).here:
        catch_up(call)
    view = routines.find(space, routine, chats=True)
    cancelled, left = asyncio.run(queues.empty(space, view.id)) if queue else (0, None)
    stopped = ops.stop(space, view.id)
    if view.here:
        stopped = [asyncio.run(_ended(call, each)) for each in stopped]
    elif stopped or cancelled:
        sync.send_now(call, "The request to stop")
    call.answer([shapes.run(each, view.about.zone) for each in stopped])
    name = bold(view.about.name)
    if not stopped:
        call.say(name, " is not running.")
    elif view.here:
        call.say("Stopped ", name, ".")
    else:
        call.say(f"Asked {stopped[0].run.device} to stop ", name, ".")
    if queue:
        call.say(f"Cancelled {cancelled:,} in its queue." if cancelled else "Nothing was queued.")
    if left:
        call.warn(left)


async def _ended(call: Call, view: RunView) -> RunView:
    return await follow(
        call.home, view.routine, view.occurrence, lambda _: None, lambda _: None, asyncio.Event()
    )


@command("runs")
@names.routine_argument
@click.option("-n", "count", type=click.IntRange(1), metavar="N", help="Only the latest N.")
def list_runs(call: Call, routine: str, count: int | None) -> None:
    """List a routine's runs, newest first."""
    view, now = routines.find(call.space, routine, deleted=None), call.space.now()
    found = runs.history(call.space, view.id, count or runs.RUNS_KEPT)
    if call.json:
        call.answer([shapes.run(each, view.about.zone) for each in found])
        return
    if not found:
        call.say(bold(view.about.name), " has not run yet. `rota run` runs it now.")
        return
    call.table(
        ("run", "when", "status", "trigger", "device", "took", "result"),
        [_row(each, now) for each in found],
    )
    if 2 * view.about.queued > QUEUE_WINDOW:
        call.hint("More may wait behind the queued. `rota stop ROUTINE --queue` cancels them all.")
    call.hint("`rota log ROUTINE [RUN]` shows a whole run.")


def _row(view: RunView, now: float) -> list[Part]:
    run = view.run
    marks = {
        "late": run.late,
        "ran twice": view.twice,
        counted(run.slots, "event" if run.trigger == EVENT else "slot"): run.slots > 1,
    }
    status = ", ".join([run.status, *(mark for mark, holds in marks.items() if holds)])
    return [
        dim(view.id[:8]),
        relative(run.started, now),
        by_status(run.status, status),
        run.trigger,
        run.device,
        duration(run.ended - run.started) if run.began and run.ended else "",
        layout.cut(" ".join((run.reason or run.result or "")[:1000].split()), 200),
    ]


@command("log", "rota log Briefing", "rota log Briefing 5e1f")
@names.routine_argument
@click.argument("run", required=False)
def log(call: Call, routine: str, run: str | None) -> None:
    """Show a run's transcript, following it if it is live.

    RUN is the start of an id from `rota runs`; by default the latest. Ctrl-C only stops watching.
    """
    space, live = call.space, LiveView(call, whole=True)
    view = routines.find(space, routine, deleted=None, chats=True)
    ran = runs.find(space, view.id, run)
    when = f"  {ran.id[:8]}, {ran.run.trigger}, {times.readable(ran.run.started)}"
    call.say(bold(view.about.name), dim(when))
    if ran.run.status == Status.RUNNING:
        ran = asyncio.run(watch(call, view.id, ran.occurrence, live, stoppable=False))
    try:
        events = asyncio.run(ops.fetch_transcript(space, ran))
    except RotaError as error:
        events = None
        call.warn(f"Only its result is at hand, not its steps. {error}")
    live.complete(events or [])
    live.finish(ran)
    call.answer(
        shapes.run(ran, view.about.zone)
        | {"transcript": events, "deliveries": notify.shapes(space, ran)}
    )
    call.show(notify.lines(space, ran))
    if runs.is_unfinished(ran.run) and runs.can_run_again(space, ran):
        call.hint(f"`rota run ROUTINE --again {ran.id[:8]}` runs what its trigger brought again.")
    ops.mark_opened(space, ran)
