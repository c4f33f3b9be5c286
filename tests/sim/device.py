"""A named device: one home, a daemon, and a second process for what the user does."""

from rota_engine.ops.store import CURRENT_SPACE, open_store, personal_space
from rota_sync.errors import RotaError, StoreError, Unreachable
from tests.sim.daemon import Daemon, Machine
from tests.sim.disks import HOME, Disk
from tests.sim.ports import Crash, Platform


class Errand:
    """An operation that needs the relay, and so takes many steps."""

    def __init__(self, coroutine, then):
        self.coroutine = coroutine
        self.then = then
        self.done = False
        self.result = self.error = None


class Device:
    def __init__(self, world, name, image=None):
        self.world = world
        self.name = name
        self.disk = Disk(HOME)
        self.disk.load(image or {})
        self.platform = Platform(self)
        self.machine = Machine()
        self.daemon = None
        self.conversations = []
        self.errands = []
        self.told = []
        self.dials = 0
        self.asleep = False
        self.reachable = True
        self._fuse = None
        self.store = self.open_store()
        if image is None:
            personal_space(self.store, lambda: name)

    def __repr__(self):
        return self.name

    def open_store(self):
        store = open_store(self.platform)
        store.listeners.append(self._ring)
        if self._fuse:
            self._wire_fuse(store)
        return store

    def _ring(self):
        if self.daemon:
            self.daemon.woken = True

    @property
    def space(self):
        return self.store.space(self.store.setting(CURRENT_SPACE))

    @property
    def id(self):
        return self.space.device

    @property
    def session(self):
        return self.daemon.session if self.daemon else None

    @property
    def jobs(self):
        return self.daemon.jobs if self.daemon else {}

    def work(self):
        """Each thing that could happen here next."""
        steps = [talk.hear for talk in self.conversations if talk.has_work]
        if daemon := self.daemon:
            if daemon.has_work:
                steps.append(daemon.turn)
            if daemon.wants_to_dial:
                steps.append(daemon.dial)
        return steps

    def alarms(self):
        times = [talk.deadline for talk in self.conversations if not talk.failure]
        return [time for time in [*times, self.daemon and self.daemon.alarm] if time]

    def attempt(self, step):
        try:
            step()
        except Crash:
            self.stop()
            self.start()

    # Its processes.

    def start(self):
        self.daemon = self.daemon or Daemon(self)

    def stop(self):
        """Kill every process. Only what was committed is left."""
        errands, self.errands, self.daemon, self._fuse = self.errands, [], None, None
        for talk in list(self.conversations):
            talk.drop()
        for errand in errands:
            errand.coroutine.close()
            errand.done = True
        self.store = self.open_store()

    def crash(self):
        self.world.fault("a device is killed", self)
        self.stop()

    def fail_at_commit(self, count, how):
        """Die "before" or "after" the `count`th commit from now, or get an "error" from it."""
        self._fuse = [count, how]
        for store in [self.store, *([self.daemon.store] if self.daemon else [])]:
            self._wire_fuse(store)

    def mend(self):
        self._fuse = None

    def _wire_fuse(self, store):
        def rows(query, *values):
            if query != "COMMIT" or not self._fuse:
                return type(store).rows(store, query, *values)
            self._fuse[0] -= 1
            count, how = self._fuse
            if count > 0:
                return type(store).rows(store, query)
            self._fuse = None
            if how == "error":
                self.world.fault("a device's disk refuses a commit", self)
                raise StoreError("The disk is full. Nothing was changed.")
            if how == "after":
                type(store).rows(store, query)
            self.world.fault(f"a device dies {how} a commit", self)
            raise Crash

        store.rows = rows

    def begin(self, coroutine, then=None):
        """Start an errand. `then` gets its result, if it succeeds."""
        self.errands.append(errand := Errand(coroutine, then))
        self._resume(errand)
        return errand

    def do(self, coroutine):
        """Carry out an errand, and let the world go quiet."""
        errand = self.begin(coroutine)
        self.world.run_until_quiet()
        assert errand.done, "the errand is still waiting"
        if errand.error:
            raise errand.error
        return errand.result

    def heard(self, talk):
        if self.daemon and talk is self.daemon.talk:
            self.daemon.heard()
            return
        for errand in list(self.errands):
            self._resume(errand)

    def _resume(self, errand):
        try:
            errand.coroutine.send(None)
            return
        except StopIteration as end:
            errand.result = end.value
        except RotaError as error:
            self.world.note(f"{self.name}'s {errand.coroutine.__name__} fails: {error}")
            errand.error = error
        errand.done = True
        self.errands.remove(errand)
        if errand.then and not errand.error:
            errand.then(errand.result)

    # Its network.

    def dial(self, space):
        self.dials += 1
        if not (self.reachable and self.world.relay.hub):
            raise Unreachable("Cannot reach the relay.")
        return self.world.relay.open_line(self.name, space)

    def hurry(self):
        if self.daemon:
            self.daemon.hurry()

    def cut(self):
        """Break its connections, losing the frames that are on their way."""
        for talk in self.conversations:
            line = talk.line
            if any(b"Reply" in frame[:8] for frame in line.down):
                self.world.fault("an acknowledgement is lost", self)
            line.sever()

    def disconnect(self):
        self.world.fault("a device is cut off", self)
        self.reachable = False
        self.cut()

    def connect(self):
        self.reachable = True
        for talk in self.conversations:
            talk.stall(False, False)
        self.hurry()

    def stall(self, *, up=True, down=True):
        """Hold its frames back without telling either side, until `connect` or a timeout."""
        self.world.fault("a link is half dead", self)
        for talk in self.conversations:
            talk.stall(up, down)

    # Its clock.

    def sleep(self):
        self.world.fault("a device sleeps", self)
        self.asleep = True

    def wake(self):
        self.asleep = False

    def set_clock(self, skew):
        """Make its clock `skew` seconds ahead of the true time."""
        if skew != self.platform.skew:
            way = "forward" if skew > self.platform.skew else "back"
            self.world.fault(f"a clock jumps {way}", f"{self.name}, {skew:+} s")
            self.platform.skew = skew
            self._ring()
