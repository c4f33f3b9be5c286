"""The socket loop: one conversation with the relay, and a link that keeps one open."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Generic, TypeVar

from rota_sync import pairing, wire
from rota_sync.errors import BadInput, Refused, RotaError, StoreError, Unreachable
from rota_sync.exchange import Exchange, Pending
from rota_sync.ports import Platform, Socket
from rota_sync.protocol import Session
from rota_sync.space import Space

E = TypeVar("E", bound=Exchange)

_FIRST_RETRY = 0.25
_LONGEST_RETRY = 30.0
_HEALTHY_AFTER = 10.0


class Conversation(Generic[E]):
    """Carries an exchange's frames over a socket."""

    def __init__(
        self, platform: Platform, socket: Socket, exchange: E, on_frame: Callable[[], None]
    ) -> None:
        self.exchange = exchange
        self._platform = platform
        self._socket = socket
        self._on_frame = on_frame
        self._loop = asyncio.get_running_loop()
        self._to_send: asyncio.Queue[bytes] = asyncio.Queue()
        self._progress = asyncio.Event()
        self._deadline: asyncio.TimerHandle | None = None
        self._failure: Exception | None = None
        self._tasks = [asyncio.create_task(self._read()), asyncio.create_task(self._write())]

    def flush(self) -> None:
        """Send whatever the exchange has to say."""
        if self._failure:
            return
        try:
            for frame in self.exchange.outgoing():
                self._to_send.put_nowait(frame)
        except Exception as error:
            self._fail(error)
        patience = self.exchange.patience
        if patience is not None and self._deadline is None:
            silent = Unreachable("The relay has stopped answering. Try again in a moment.")
            self._deadline = self._loop.call_later(patience, self._fail, silent)

    async def until(self, condition: Callable[[], object]) -> None:
        """Return once the condition holds; raise why the conversation ended if it does first."""
        self.flush()
        while not condition():
            if self._failure:
                raise self._failure
            self._progress.clear()
            await self._progress.wait()

    async def reply(self, pending: Pending) -> wire.Reply:
        await self.until(lambda: pending.reply)
        assert pending.reply
        return pending.reply

    async def _read(self) -> None:
        try:
            while not self._failure:
                frame = await self._socket.receive()
                self._stop_waiting()
                self.exchange.receive(frame)
                self.flush()
                self._progress.set()
                self._on_frame()
        except Exception as error:
            self._fail(error)

    async def _write(self) -> None:
        try:
            while True:
                frame = await self._to_send.get()
                await self._platform.storage.flush()
                await self._socket.send(frame)
        except Unreachable:
            pass  # For the reader to report: a refusal may be waiting that says why.
        except StoreError as error:
            self._fail(error)

    def _stop_waiting(self) -> None:
        if self._deadline:
            self._deadline.cancel()
            self._deadline = None

    def _fail(self, error: Exception) -> None:
        self._failure = self._failure or error
        self._progress.set()

    async def close(self) -> None:
        self._fail(Unreachable("The connection to the relay was closed. Try again."))
        self._stop_waiting()
        for task in self._tasks:
            task.cancel()
        with suppress(StoreError):
            self.exchange.close()
        await asyncio.gather(*self._tasks, return_exceptions=True)


@asynccontextmanager
async def converse(
    platform: Platform,
    relay: str,
    space: str,
    exchange: E,
    on_frame: Callable[[], None] = lambda: None,
) -> AsyncIterator[Conversation[E]]:
    async with platform.network.dial(pairing.socket_address(relay, space)) as socket:
        conversation = Conversation(platform, socket, exchange, on_frame)
        try:
            conversation.flush()
            yield conversation
        finally:
            await conversation.close()


def relay_of(space: Space) -> str:
    relay = space.state.relay
    if relay is None:
        raise BadInput(
            "No relay is set up. Start one with `rota relay serve`, "
            "then run `rota connect URL --token TOKEN`."
        )
    return relay


@asynccontextmanager
async def online(
    space: Space, *, checkpoints: bool = False
) -> AsyncIterator[Conversation[Session]]:
    """A session for one task, entered once it has read the log to its head."""
    for last_try in (False, False, True):
        healings = space.state.healings
        session = Session(space, checkpoints=checkpoints)
        async with converse(space.store.platform, relay_of(space), space.id, session) as talk:
            try:
                await talk.until(lambda: talk.exchange.ready)
            except Unreachable:
                # `rota up` may be healing the same store, which makes this session start over.
                if last_try or space.state.healings == healings:
                    raise
                continue
            yield talk
            return


def note_problem(space: Space, error: RotaError) -> None:
    """Keep why syncing failed, for every client to show, unless the resident link is fine."""
    with suppress(RotaError):
        if space.state.problem != str(error) and not space.state.connected:
            with space.store.transaction():
                space.update(problem=str(error))
                space.touch()


class Link:
    """Keeps a space in sync for as long as `run` is awaited.

    `on_change` is called after each frame and each failure.
    """

    def __init__(self, space: Space, on_change: Callable[[], None] = lambda: None) -> None:
        self.failures = 0
        self._space = space
        self._on_change = on_change
        self._conversation: Conversation[Session] | None = None
        self._hurried = asyncio.Event()

    @property
    def session(self) -> Session | None:
        return self._conversation.exchange if self._conversation else None

    def flush(self) -> None:
        """Call after a write to the store, or after asking the session something."""
        if self._conversation:
            self._conversation.flush()

    async def drain(self) -> None:
        """Wait until the relay has everything, if the link is connected."""
        if talk := self._conversation:
            talk.exchange.hold_outbox = False
            await talk.until(lambda: talk.exchange.idle)

    def hurry(self) -> None:
        """If the link is waiting to reconnect, try now."""
        self._hurried.set()

    async def run(self, *, resident: bool = True) -> None:
        loop = asyncio.get_running_loop()
        longest = _FIRST_RETRY
        while True:
            began = loop.time()
            try:
                await self._converse(resident)
            except RotaError as error:
                note_problem(self._space, error)
                if loop.time() - began > _HEALTHY_AFTER:
                    longest = _FIRST_RETRY
                if isinstance(error, Refused) and error.code == wire.Code.RATE:
                    longest = max(longest, 2.0)
            self.failures += 1
            self._hurried.clear()
            self._on_change()
            # Jitter keeps the devices of a restarted relay from all coming back at once.
            jitter = 0.5 + self._space.store.platform.random(1)[0] / 510
            with suppress(TimeoutError):
                await asyncio.wait_for(self._hurried.wait(), longest * jitter)
                longest = _FIRST_RETRY
            longest = min(longest * 1.5, _LONGEST_RETRY)

    async def _converse(self, resident: bool) -> None:
        space = self._space
        session = Session(space, resident=resident, checkpoints=resident)
        platform = space.store.platform
        async with converse(platform, relay_of(space), space.id, session, self._on_change) as talk:
            self._conversation = talk
            try:
                await talk.until(lambda: False)
            finally:
                self._conversation = None
