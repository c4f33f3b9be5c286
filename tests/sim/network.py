"""Connections whose every frame moves only when the world says so."""

import types
from collections import deque

from rota_relay.connection import Connection
from rota_sync.errors import RotaError, Unreachable

# How long a socket's keepalive takes to find that the other side is gone.
KEEPALIVE = 90


def complete(coroutine):
    """Run a coroutine of the relay, which never suspends over a synchronous database."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value
    raise AssertionError("the relay waits for something that cannot happen")


class Line:
    """One socket, as the relay's carrier serves it. Each direction can stall by itself."""

    def __init__(self, relay, name, space):
        self.name = name
        self.up, self.down = deque(), deque()
        self.up_stalled = self.down_stalled = False
        self.abandoned = False  # The device has closed its end, or lost it.
        self._relay = relay
        self._woken = True
        self.connection = Connection(relay.hub, space, name, self._wake)

    def _wake(self):
        self._woken = True

    @property
    def has_work(self):
        return self._woken or (not self.up_stalled and (self.up or self.abandoned))

    def serve(self):
        connection = self.connection
        if not self._woken and not self.up:
            self.hang_up()
            return
        if not self._woken:
            complete(connection.receive(self.up.popleft()))
        self._woken = False
        while frames := complete(connection.pending()):
            self.down += frames
        if connection.ended:
            self.hang_up()

    def sever(self):
        # A deque of no length loses whatever either side still puts in.
        self.up, self.down = deque(maxlen=0), deque(maxlen=0)
        self.abandoned, self.up_stalled, self.down_stalled = True, False, False

    def hang_up(self):
        """Close the relay's end. What it has sent still arrives."""
        if connection := self.connection:
            self.connection = None
            self._relay.lines.remove(self)
            complete(connection.close())


@types.coroutine
def _next_event():
    yield


class Conversation:
    """Stands in for the product's, which needs an event loop and a real clock."""

    def __init__(self, platform, line, exchange, on_frame):
        self.exchange = exchange
        self.line = line
        self.failure = None
        self._device = platform.device
        self._world = self._device.world
        self._on_frame = on_frame
        self._quiet_since = self._world.time
        self._deadline = None
        self._device.conversations.append(self)

    @property
    def deadline(self):
        if self.line.up_stalled or self.line.down_stalled or self._deadline is not None:
            return self._deadline or self._quiet_since + KEEPALIVE
        # The relay's carrier gives up on a newcomer that nobody lets in.
        knocking = self.line.connection and self.line.connection.knocking
        return self._quiet_since + KEEPALIVE if knocking else None

    @property
    def has_work(self):
        line = self.line
        if self.failure:
            return False
        if not line.down_stalled and (line.down or line.abandoned or not line.connection):
            return True
        return (deadline := self.deadline) is not None and deadline <= self._world.time

    def stall(self, up, down):
        line = self.line
        if not (line.up_stalled or line.down_stalled):
            self._quiet_since = self._world.time
        line.up_stalled, line.down_stalled = up, down

    def hear(self):
        line = self.line
        if line.down_stalled or not line.down:
            self.failure = Unreachable("The connection to the relay was lost.")
        while line.down and not self.failure:
            frame = line.down.popleft()
            self._world.carried(line.name, "<-", frame)
            self._quiet_since, self._deadline = self._world.time, None
            try:
                self.exchange.receive(frame)
            except RotaError as error:
                self.failure = error
            self.flush()
            if self._world.frame_by_frame:
                break
        self._on_frame()
        self._device.heard(self)

    def flush(self):
        if self.failure:
            return
        try:
            for frame in self.exchange.outgoing():
                self._world.carried(self.line.name, "->", frame)
                self.line.up.append(frame)
        except RotaError as error:
            self.failure = error
        if self._deadline is None and (patience := self.exchange.patience) is not None:
            self._deadline = self._world.time + patience

    async def until(self, condition):
        self.flush()
        while not condition():
            if self.failure:
                raise self.failure
            await _next_event()

    async def reply(self, pending):
        await self.until(lambda: pending.reply)
        return pending.reply

    def drop(self):
        self.line.abandoned = True
        if self in self._device.conversations:
            self._device.conversations.remove(self)

    async def close(self):
        self.drop()
        self.exchange.close()
