"""One space's part of the daemon: its dispatcher, its link, its services and its runs."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Protocol

from rota_engine.host.consent import Keeper
from rota_engine.host.delivery import outbox
from rota_engine.host.delivery.courier import Courier
from rota_engine.host.dispatch.actions import Begin, Connect, Probe, Stop, Tell
from rota_engine.host.dispatch.dispatcher import Dispatcher
from rota_engine.host.execution import execute
from rota_engine.host.home import Home
from rota_engine.host.local import folders
from rota_engine.host.machine import Computer
from rota_engine.host.probes import Probes
from rota_engine.host.sources.polls import Polls
from rota_engine.host.sources.webhooks import Webhooks
from rota_engine.host.watchdog import Watchdog
from rota_engine.model.errors import RotaError
from rota_engine.model.run import Outcome, Status
from rota_engine.views import restored
from rota_sync.errors import StoreError
from rota_sync.link import Link

_SHUT_DOWN = "Rota was shut down during this run. It was not repeated."
_SECONDS_FOR_LAST_RECORDS = 5


class Notice(NamedTuple):
    """Something that happened, for a log. `kind` is: began, ended, tell, sync or error."""

    kind: str
    routine: str | None
    text: str
    space: str | None = None


class Service(Protocol):
    """Work beside the dispatcher's. It is nearly free when idle."""

    def turn(self) -> None:
        """Called after each change, and at `wake_at`. It may start tasks, but must not block."""

    def wake_at(self) -> float | None: ...

    async def close(self) -> None: ...


class Station:
    def __init__(
        self,
        home: Home,
        wake: Callable[[], None],
        report: Callable[[Notice], None],
        *,
        scheduled: bool,
    ) -> None:
        self.space = home.space
        self.link: Link | None = None
        self._home = home
        self._wake = wake
        self._report = report
        self._scheduled = scheduled
        self._dispatcher = Dispatcher(self.space, Computer(home), scheduled=scheduled)
        self._runs: dict[str, tuple[str, asyncio.Task[Outcome], asyncio.Future[str]]] = {}
        self._keeper = Keeper(home)
        self._probes = Probes(home, self._wake)
        self._services: list[Service] = [Courier(home, self._wake)]
        if scheduled:
            for kind in (Webhooks, Polls, Watchdog):
                self._services.append(kind(home, self._wake, lambda: self.link))
        self._linking: asyncio.Task[None] | None = None
        self._linked_as: object = None
        self._healings = 0
        self._said = ""
        self._announced = False

    @property
    def busy(self) -> bool:
        return bool(self._runs)

    def open(self) -> None:
        self._dispatcher.recover()

    def stand_in(self, scheduled: bool) -> None:
        self._dispatcher.stand_in(scheduled)

    def _active_services(self) -> list[Service]:
        """A restored copy only syncs, until it has taken over from the original."""
        return [] if restored.is_held(self._home.store) else self._services

    def prepare(self) -> None:
        """The part of a turn that can bring new work."""
        self._keep_linked()
        self._collect()
        for asked, outcome in self._probes.ended():
            self._dispatcher.found(*asked, outcome)
        if restored.is_held(self._home.store):
            return
        if not self._announced:
            folders.announce(self._home)
            self._announced = True
        self._keeper.turn()

    def turn(self, *, hold: bool) -> float | None:
        """With `hold` it starts nothing. Returns when it needs the next turn."""
        link, dispatcher = self.link, self._dispatcher
        try:
            if hold:
                dispatcher.launches.watch()
            else:
                dispatcher.step(link.session if link else None, link.failures if link else 0)
        finally:
            self._act()
        services = self._active_services()
        for service in services:
            service.turn()
        if link:
            link.flush()
            state = self.space.state
            if state.problem or state.connected:
                self._say_sync(state.problem or f"Connected to {state.relay}.")
        # While it is held, the dispatcher's time may have passed; the hold has an end of its own.
        times = (None if hold else dispatcher.wake_at(), *(s.wake_at() for s in services))
        return min((time for time in times if time), default=None)

    def _say_sync(self, text: str) -> None:
        if self._said != text:
            self._said = text
            self._report(Notice("sync", None, text, self.space.id))

    def _keep_linked(self) -> None:
        """`rota connect`, `join` and `recover` may change what to connect to, and as whom."""
        space = self.space
        state = space.state
        if self._linking and self._linking.done():
            self._linking.result()
        if self.link and self._healings != state.healings:
            self.link.hurry()
        self._healings = state.healings
        if self._linked_as != (wanted := (space.id, state.device, state.relay)):
            self._linked_as = wanted
            if self._linking:
                self._linking.cancel()
            self.link = self._linking = None
            if state.relay:
                self.link = Link(space, self._wake)
                self._linking = asyncio.create_task(self.link.run(resident=self._scheduled))
                self._linking.add_done_callback(lambda _: self._wake())

    def _act(self) -> None:
        dispatcher = self._dispatcher
        for action in dispatcher.take_actions():
            match action:
                case Begin(key, routine):
                    stop: asyncio.Future[str] = asyncio.get_running_loop().create_future()
                    spawned = partial(dispatcher.launches.spawned, key)
                    task = asyncio.create_task(execute(self._home, action, spawned, stop))
                    task.add_done_callback(lambda _: self._wake())
                    self._runs[key] = (routine.id, task, stop)
                    self._report(Notice("began", routine.id, "Started.", self.space.id))
                case Probe():
                    self._probes.start(action)
                case Stop(key, reason):
                    self._stop_run(key, reason)
                case Connect() if self.link:
                    self.link.hurry()
                case Tell(routine, message):
                    self._report(Notice("tell", routine, message, self.space.id))
                    with suppress(StoreError):
                        outbox.tell(self.space, routine, message)

    def _stop_run(self, key: str, reason: str) -> None:
        if not (stop := self._runs[key][2]).done():
            stop.set_result(reason)

    def _collect(self) -> None:
        """Record the runs that have ended. If the store fails, they are kept for the next turn."""
        for key, (routine, task, _) in list(self._runs.items()):
            if task.done():
                outcome = task.result()
                if outcome.reason == _SHUT_DOWN:
                    outcome = replace(outcome, status=Status.INTERRUPTED)
                self._dispatcher.launches.finish(key, outcome)
                del self._runs[key]
                text = f"{outcome.status.capitalize()}. {outcome.reason or ''}".strip()
                self._report(Notice("ended", routine, text, self.space.id))

    async def close(self) -> None:
        for key in self._runs:
            self._stop_run(key, _SHUT_DOWN)
        await asyncio.gather(*(task for _, task, _ in self._runs.values()))
        with suppress(RotaError):
            self._collect()
        await self._probes.close()
        for service in self._active_services():
            with suppress(RotaError):
                await service.close()
        if self.link and self._linking:
            with suppress(TimeoutError, RotaError):
                await asyncio.wait_for(self.link.drain(), _SECONDS_FOR_LAST_RECORDS)
            self._linking.cancel()
            await asyncio.gather(self._linking, return_exceptions=True)
        self.link = self._linking = None
        with suppress(RotaError):
            self._dispatcher.recover()
