"""Emptying a routine's queue, and the webhook requests that wait to join it."""

from typing import Final, NamedTuple

from rota_engine.model.webhook import BACKLOG, IN_BACKLOG
from rota_engine.ops import runs
from rota_engine.views import webhooks
from rota_sync import wire
from rota_sync.errors import SyncError
from rota_sync.link import online
from rota_sync.space import Space

_ONLY_A_RUNNER: Final = "Requests that wait at the relay can be cancelled only on a runner."


class Emptied(NamedTuple):
    cancelled: int  # Entries and requests that now make no run.
    left: str | None  # Why requests may still wait.


async def empty(space: Space, id: str) -> Emptied:
    """The relay comes first, since a queue with room would be filled from there."""
    try:
        count, left = await _release(space, id)
    except SyncError as error:
        count, left = 0, f"Requests may still wait at the relay. {error}"
    with space.store.transaction():
        its_own = (f"{BACKLOG}{id} ", space.own(f" of {id}"))
        count += space.store.rows(f"SELECT count(*) {IN_BACKLOG}", *its_own)[0][0]
        space.store.rows(f"DELETE {IN_BACKLOG}", *its_own)
        return Emptied(count + runs.cancel_queued(space, id), left)


async def _release(space: Space, id: str) -> tuple[int, str | None]:
    if not (space.state.relay and webhooks.ever_had_one(space, id)):
        return 0, None
    async with online(space) as talk:
        notices = talk.exchange.notices
        if not (backlog := notices and notices.waiting.get(id)):
            return 0, None
        if not space.devices()[space.device].can_run:
            return 0, _ONLY_A_RUNNER
        await talk.reply(talk.exchange.ask(wire.Release(id, backlog.last)))
        return backlog.requests, None
