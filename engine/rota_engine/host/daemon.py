"""The process that runs and syncs all of a home's spaces. It sleeps until there is work."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import TYPE_CHECKING

from rota_engine.host.home import Home
from rota_engine.host.station import Notice as Notice
from rota_engine.host.station import Station
from rota_engine.host.system.alarm import Alarm
from rota_engine.model.errors import RotaError
from rota_engine.views import restored
from rota_sync.link import Link

if TYPE_CHECKING:
    from rota_engine.host.policy import Confirmer

_RETRY_STORE_AFTER = 5


class Daemon:
    """Whoever calls `run` must hold the home's dispatch lock.

    With `scheduled` off it carries out only requests. `watchers` are called after each change.
    """

    def __init__(
        self,
        home: Home,
        report: Callable[[Notice], None] = lambda _: None,
        *,
        scheduled: bool = True,
    ) -> None:
        self.watchers: list[Callable[[], None]] = []
        self._home = home.personal
        self._report = report
        self._scheduled = scheduled
        self._woken = asyncio.Event()
        self.stopping = False
        self._stations: dict[str, Station] = {}
        self._confirmer: Confirmer | None = None
        self._errors: set[str] = set()

    @property
    def busy(self) -> bool:
        return any(station.busy for station in self._stations.values())

    def wake(self) -> None:
        self._woken.set()

    def stand_in(self, scheduled: bool) -> None:
        """Keep the schedule for a `rota up` that has to wait for this daemon, or stop that."""
        for station in self._stations.values():
            station.stand_in(scheduled)
        self.wake()

    def stop(self) -> None:
        """End and record the runs, send what is unsent if that is quick, and end `run`."""
        self.stopping = True
        self.wake()

    async def run(self) -> None:
        alarm = Alarm(self.wake)
        try:
            async with self._listening():
                try:
                    await self._serve(alarm)
                finally:
                    await self._close(list(self._stations))
        finally:
            alarm.close()

    @asynccontextmanager
    async def _listening(self) -> AsyncIterator[None]:
        """Hear of writes by this process and by others."""
        home, wake = self._home, self.wake

        class Bell(asyncio.DatagramProtocol):
            def datagram_received(self, data: bytes, addr: object) -> None:
                wake()

        loop = asyncio.get_running_loop()
        bell, _ = await loop.create_datagram_endpoint(Bell, local_addr=("127.0.0.1", 0))
        listeners = home.store.listeners
        listeners[listeners.index(home.ring)] = wake
        try:
            try:
                home.bell.write_text(str(bell.get_extra_info("sockname")[1]), "ascii")
            except OSError as error:
                raise RotaError(
                    f"Cannot write {home.bell}: {error.strerror}. Free some space."
                ) from error
            yield
        finally:
            listeners[listeners.index(wake)] = home.ring
            home.bell.unlink(missing_ok=True)
            bell.close()

    async def _serve(self, alarm: Alarm) -> None:
        while not self.stopping:
            self._woken.clear()
            await self._follow_spaces()
            alarm.set(self._turn())
            for watcher in list(self.watchers):
                watcher()
            await self._woken.wait()
            for station in self._stations.values():
                if station.link:
                    station.link.flush()
            # A signal that came with the alarm is handled first, so no slot starts only to die.
            await asyncio.sleep(0)

    async def _follow_spaces(self) -> None:
        """Another process may make this device join a space, or leave one."""
        while gone := self._stations.keys() - {home.space.id for home in self._home.each()}:
            await self._close(list(gone))
        for home in self._home.each():
            if home.space.id not in self._stations:
                station = Station(home, self.wake, self._report, scheduled=self._scheduled)
                self._stations[station.space.id] = station
                station.open()
        if len(self._stations) > 1 and self._confirmer is None:
            from rota_engine.host.policy import Confirmer

            self._confirmer = Confirmer(self._home, self._link_of, scheduled=self._scheduled)

    async def _close(self, ids: list[str]) -> None:
        await asyncio.gather(*(self._stations[id].close() for id in ids))
        for id in ids:
            del self._stations[id]

    def _link_of(self, space: str) -> Link | None:
        return self._stations[space].link if space in self._stations else None

    def _turn(self) -> float | None:
        """Trouble in one space holds up no other. Returns when the next turn is needed."""
        errors: set[str] = set()
        times: list[float | None] = []
        held: set[str] = set()
        ready = []
        for station in self._stations.values():
            with _noting(errors):
                station.prepare()
                ready.append(station)
        if self._confirmer and not restored.is_held(self._home.store):
            with _noting(errors):
                held = self._confirmer.turn([station.space for station in ready])
                times.append(self._confirmer.wake_at)
        for station in ready:
            with _noting(errors):
                times.append(station.turn(hold=station.space.id in held))
        for text in sorted(errors - self._errors):
            self._report(Notice("error", None, text))
        self._errors = errors
        if errors:
            times.append(self._home.store.platform.now() + _RETRY_STORE_AFTER)
        return min((time for time in times if time), default=None)


@contextmanager
def _noting(errors: set[str]) -> Iterator[None]:
    try:
        yield
    except RotaError as error:
        errors.add(str(error))


async def serve(home: Home, daemon: Daemon, waiting: Callable[[], None] = lambda: None) -> None:
    """What `rota up` does. `waiting` is called if a `rota run` has to finish first."""
    with home.up_lock() as up, home.dispatch_lock() as dispatch:
        # Other commands take each lock for an instant, to see whether it is free.
        for _ in range(20):
            if up.try_acquire():
                break
            await asyncio.sleep(0.05)
        else:
            raise RotaError(
                f"`rota up` is already running for {home.path}. Use that one, or stop it."
            )
        tries = 0
        while not dispatch.try_acquire():
            if daemon.stopping:
                return
            if (tries := tries + 1) == 10:
                waiting()
            await asyncio.sleep(0.1)
        await daemon.run()
