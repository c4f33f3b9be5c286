"""Waiting for one run, and seeing its steps as they happen, with or without `rota up`."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from rota_engine.host import transcripts
from rota_engine.host.daemon import Daemon
from rota_engine.host.home import Home
from rota_engine.model.errors import RotaError
from rota_engine.model.event import Event
from rota_engine.ops import runs as run_ops
from rota_engine.views import chats, restored, routines, runs
from rota_engine.views.runs import RunView
from rota_sync.errors import SyncError
from rota_sync.link import Link

_LOOK_EVERY = 0.05
_LOOK_ELSEWHERE_EVERY = 0.2  # The wait can last an hour.
_LOOK_FOR_UP_EVERY = 1
_PATIENCE_WITHOUT_RELAY = 5


async def follow(
    home: Home,
    routine: str,
    occurrence: str,
    on_state: Callable[[RunView], None],
    on_event: Callable[[Event], None],
    give_up: asyncio.Event,
    lingering: Callable[[RunView], None] = lambda _: None,
) -> RunView:
    """Return a run once it has ended. Setting `give_up` stops it if it is on this device.

    If this device holds the routine and no dispatcher is running, this process hosts one. Another
    device's steps come cut, and the last few may be only in the stored transcript.
    That dispatcher may take on other requests, and the schedule if `rota up` starts meanwhile;
    `lingering` gets the run before the wait for those runs.
    """
    space = home.space
    read: Callable[[], list[Event]] | None = None
    shown: object = None
    daemon = Daemon(home, scheduled=False)
    hosting: asyncio.Task[None] | None = None
    link: Link | None = None
    asked_to_stop = False
    began = asyncio.get_running_loop().time()
    async with AsyncExitStack() as stack:
        lock = stack.enter_context(home.dispatch_lock())
        while True:
            view = runs.of_occurrence(space, routine, occurrence)
            if view is None:
                raise RotaError("The routine or its chat was deleted for good meanwhile.")
            for event in read() if read else ():
                on_event(event)
            if shown != (shown := (view.run.status, view.run.reason)):
                on_state(view)
            if not view.active:
                if hosting and daemon.busy:
                    give_up.clear()
                    lingering(view)
                while hosting and daemon.busy and not (hosting.done() or give_up.is_set()):
                    await asyncio.sleep(_LOOK_EVERY)
                return view
            if read is None and view.fact:
                mine = view.fact.author == space.device
                read = (
                    transcripts.Reader(home.live_transcript(view.id)).read
                    if mine
                    else chats.follower(space, view)
                )
            here = routines.get(space, routine).here
            if here and restored.is_held(home.store):
                raise RotaError(restored.HELD)
            if give_up.is_set() and not here:
                return view
            if give_up.is_set() and not asked_to_stop:
                asked_to_stop = bool(run_ops.stop(space, routine, chat=view.in_chat))
            if hosting and hosting.done():
                hosting.result()
            if here and not hosting and lock.try_acquire():
                hosting = await stack.enter_async_context(_hosting(home, daemon))
            if not here and not hosting:
                link = link or await stack.enter_async_context(_linked(home))
                _check_sent(home, link, asyncio.get_running_loop().time() - began)
            await asyncio.sleep(_LOOK_EVERY if here else _LOOK_ELSEWHERE_EVERY)


def _check_sent(home: Home, link: Link, waited: float) -> None:
    link.flush()
    if (
        waited > _PATIENCE_WITHOUT_RELAY
        and link.failures
        and len(home.space.outbox)
        and not link.session
    ):
        raise SyncError(
            f"{home.space.state.problem} The request is saved; it is sent at the next sync, "
            "unless it has expired by then."
        )


@asynccontextmanager
async def _hosting(home: Home, daemon: Daemon) -> AsyncIterator[asyncio.Task[None]]:
    async def stand_in() -> None:
        was_up = False
        while True:
            await asyncio.sleep(_LOOK_FOR_UP_EVERY)
            if (is_up := home.is_up) or was_up:
                daemon.stand_in(was_up := is_up)

    task, looking = asyncio.create_task(daemon.run()), asyncio.create_task(stand_in())
    try:
        yield task
    finally:
        looking.cancel()
        daemon.stop()
        await task


@asynccontextmanager
async def _linked(home: Home) -> AsyncIterator[Link]:
    link = Link(home.space)
    task = asyncio.create_task(link.run(resident=False))
    try:
        yield link
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task
