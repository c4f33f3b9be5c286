"""Telling a user's address that a runner has missed its check-in. No I/O but through `Alerts`."""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple, Protocol

from rota_sync import wire
from rota_sync.bucket import Bucket
from rota_sync.errors import Malformed
from rota_sync.wire import Code, Reply

if TYPE_CHECKING:
    from rota_relay.hub import Hub, Room

_LONGEST_ADDRESS = 2_000
_LONGEST_GRACE = 7 * 86_400
# A runner could not check in while the relay was down, and takes up to 30 seconds to come back.
_TIME_TO_RECONNECT = 60
_FIRST_RETRY = 15
_TRIES = 8
_AT_ONCE = 20
_ALERTS_A_SECOND, _ALERTS_AT_ONCE = 1 / 60, 10  # For each runner.
_NOT_ALLOWED = (
    "The relay may not call that address. Ask its operator to allow it. "
    "`rota relay serve --alert-to URL` does that."
)
_TEST = "Rota: this is a test of the watchdog for the runner {}. Alerts arrive here."
_MISSED = (
    "Rota: the runner {} did not check in for what was due at {:%Y-%m-%d %H:%M} UTC. "
    "Check that it is awake and online, and that `rota up` is running."
)


class Alerts(Protocol):
    def allows(self, address: str) -> bool: ...

    async def send(self, address: str, text: str) -> str:
        """Why it failed, or ""."""


class Watch(NamedTuple):
    """A row of the table `watches`. `expected` is None with nothing to come, and after an alert."""

    address: str
    expected: float | None
    grace: float
    tries: int = 0
    retry_at: float = 0
    problem: str = ""


class Watchdog:
    """Call `sound` at `wake_at`, and ask that again after each call of `on_change`."""

    def __init__(self, hub: "Hub", alerts: Alerts | None) -> None:
        self.on_change: Callable[[], None] = lambda: None
        self._hub = hub
        self._alerts = alerts
        self._started = hub.now()
        self._buckets: dict[tuple[str, str], Bucket] = {}

    def resume(self) -> None:
        """The relay has been out of action, so runners get as long as after a restart."""
        self._started = self._hub.now()

    async def load(self, space: str) -> dict[str, Watch]:
        query = f"SELECT device, {', '.join(Watch._fields)} FROM watches WHERE space = ?"
        return {row[0]: Watch(*row[1:]) for row in await self._hub.database.read(query, space)}

    async def announce(self, room: "Room", device: str, wish: wire.Watch) -> Reply:
        """Hold the log's lock, as for `reschedule`."""
        if len(wish.address) > _LONGEST_ADDRESS or wish.grace > _LONGEST_GRACE:
            raise Malformed("the watchdog's address or its grace is too long")
        if wish.address and not (self._alerts and self._alerts.allows(wish.address)):
            return Reply(Code.NOT_ALLOWED, _NOT_ALLOWED)
        watch = Watch(*wish) if wish.address else None
        if watch and (before := room.watches.get(device)) and before.address == watch.address:
            watch = watch._replace(problem=before.problem)
        await self._keep(room, device, watch)
        return Reply(Code.OK)

    async def reschedule(self, room: "Room", wish: wire.Reschedule) -> None:
        if watch := room.watches.get(wish.device):
            moved = watch._replace(expected=wish.expected, tries=0, retry_at=0)
            await self._keep(room, wish.device, moved)

    async def test(self, room: "Room", device: str) -> Reply:
        """Without the log's lock, since the address may be slow."""
        if (watch := room.watches.get(device)) is None:
            return Reply(Code.MISSING, "The relay has no address for this runner. Set one.")
        problem = await self._send(room, device, watch, _TEST.format(device[:8]))
        async with room.log.lock:
            if room.watches.get(device) == watch:
                await self._keep(room, device, watch._replace(problem=problem))
        return Reply(Code.NOT_ALLOWED, problem) if problem else Reply(Code.OK)

    async def wake_at(self) -> float | None:
        return next((at for _, _, at in await self._soonest()), None)

    async def sound(self) -> None:
        now = self._hub.now()
        due = [(space, device) for space, device, at in await self._soonest() if at <= now]
        if len(due) == 1:  # Which needs no event loop.
            await self._alert(*due[0])
        elif due:
            await asyncio.gather(*(self._alert(*each) for each in due))

    async def _soonest(self) -> list[tuple[str, str, float]]:
        return await self._hub.database.read(
            "SELECT space, device, max(expected + grace, retry_at, ? + min(grace, ?)) "
            "FROM watches WHERE expected IS NOT NULL ORDER BY 3 LIMIT ?",
            *(self._started, _TIME_TO_RECONNECT, _AT_ONCE),
        )

    async def _alert(self, space: str, device: str) -> None:
        """It is noted only once sent: a kill in between repeats it, and does not lose it."""
        room, now = await self._hub.find(space), self._hub.now()
        assert room
        watch = room.watches.get(device)
        if watch is None or watch.expected is None or now < watch.expected + watch.grace:
            return
        after = None
        if room.log.roster.role(device):
            text = _MISSED.format(device[:8], datetime.fromtimestamp(watch.expected, UTC))
            problem = await self._send(room, device, watch, text)
            after = Watch(watch.address, None, watch.grace, problem=problem)
            if problem and watch.tries + 1 < _TRIES:
                again = self._hub.now() + _FIRST_RETRY * 2**watch.tries
                after = watch._replace(tries=watch.tries + 1, retry_at=again, problem=problem)
        async with room.log.lock:
            if room.watches.get(device) == watch:
                await self._keep(room, device, after)

    async def _send(self, room: "Room", device: str, watch: Watch, text: str) -> str:
        if not (self._alerts and self._alerts.allows(watch.address)):
            return _NOT_ALLOWED
        bucket = Bucket(_ALERTS_A_SECOND, _ALERTS_AT_ONCE)
        if not self._buckets.setdefault((room.log.space, device), bucket).take(self._hub.now()):
            return "The relay sends one alert a minute for a runner. Wait a bit."
        problem = await self._alerts.send(watch.address, text)
        self._hub.counts["alerts"] += not problem
        return problem

    async def _keep(self, room: "Room", device: str, watch: Watch | None) -> None:
        if watch == room.watches.get(device):
            return
        write, row = self._hub.database.write, (room.log.space, device)
        if watch is None:
            await write([("DELETE FROM watches WHERE space = ? AND device = ?", row)])
            del room.watches[device]
        else:
            await write([("REPLACE INTO watches VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (*row, *watch))])
            room.watches[device] = watch
        room.wake()
        self.on_change()
