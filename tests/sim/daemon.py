"""What `rota up` does around the real dispatcher and session, one step at a time."""

from contextlib import suppress
from dataclasses import dataclass, replace

from rota_engine.host.dispatch.actions import Begin, Connect, Probe, Stop, Tell
from rota_engine.host.dispatch.dispatcher import Dispatcher
from rota_engine.host.webhooks.collector import Collector
from rota_engine.model.facts import run_of
from rota_engine.model.run import Outcome, Status
from rota_engine.ops.store import CURRENT_SPACE
from rota_sync.errors import Forked, Removed, RotaError, StoreError, Unreachable
from rota_sync.link import note_problem
from rota_sync.protocol import Session
from tests.sim.network import Conversation
from tests.sim.witness import SECRET

# The real link tries for ever. Here it rests after these, until something has changed.
_TRIES = 3
_RETRY_STORE_AFTER = 5


class Machine:
    """A computer whose runs take `run_takes` seconds and end as `outcome`."""

    def __init__(self):
        self.run_takes = 10
        self.outcome = Outcome(Status.COMPLETED, result=f"a {SECRET} result")
        self.picks_in = None  # The seconds after which a run on autopilot wants the next.
        self.shows = "something"  # What an only-if command prints.
        self.probe_fails = None  # Or else the outcome of that command.
        self.lacks = []
        self.linked = True
        self.unkillable = False
        self.transcripts = {}

    def missing(self, routine):
        return self.lacks

    def has_link(self):
        return self.linked

    def ensure_gone(self, process):
        return not self.unkillable

    def transcript(self, run):
        return self.transcripts.get(run, b"")

    def forget(self, run):
        self.transcripts.pop(run, None)


def transcript_of(run):
    return f'{{"kind": "text", "text": "the {SECRET} of {run}"}}\n'.encode()


@dataclass
class Job:
    routine: str
    ends: float
    outcome: Outcome
    powers: frozenset
    stopped: bool = False


class Daemon:
    def __init__(self, device):
        self.store = device.open_store()
        self.space = self.store.space(self.store.setting(CURRENT_SPACE))
        self.dispatcher = Dispatcher(self.space, device.machine)
        self.collector = Collector(tuple)
        self.jobs = {}
        self.probes = []
        self.talk = None
        self.woken = True
        self.retries_store = False
        self.alarm = None  # By the world's clock.
        self._device = device
        self._world = device.world
        self._recovered = False
        self._linked_as = None
        self._healings = self._failures = self._tries = 0

    @property
    def has_work(self):
        return self.woken or (self.alarm is not None and self.alarm <= self._world.time)

    @property
    def wants_to_dial(self):
        return self._tries and not self.talk and self._linked_as

    @property
    def session(self):
        return self.talk.exchange if self.talk else None

    def hurry(self):
        self._tries = _TRIES

    def dial(self):
        self._tries -= 1
        try:
            session = Session(self.space, resident=True, checkpoints=True)
            line = self._device.dial(self.space.id)
        except (Unreachable, Removed) as error:
            self._tries = 0
            self._failed(error)
            return
        self.talk = Conversation(self.store.platform, line, session, lambda: None)

    def heard(self):
        self.woken = True
        if self.talk.failure:
            self._hang_up()
        elif self.session.idle:
            self._tries = _TRIES

    def _hang_up(self):
        talk, self.talk = self.talk, None
        talk.drop()
        with suppress(StoreError):
            talk.exchange.close()
        if isinstance(talk.failure, Removed | Forked):
            self._tries = 0
        if talk.failure:
            self._world.note(f"{self._device.name} hangs up: {talk.failure}")
            self._failed(talk.failure)

    def _failed(self, error):
        note_problem(self.space, error)
        self._failures += 1
        self.woken = True

    def turn(self):
        self.woken = self.retries_store = False
        if self.store.setting(CURRENT_SPACE) != self.space.id:
            self._device.stop()
            self._device.start()
            return
        try:
            self._turn()
            alarm = self.dispatcher.wake_at()
        except RotaError as error:
            assert isinstance(error, StoreError), error
            self.retries_store = True
            alarm = self.space.now() + _RETRY_STORE_AFTER
        times = [] if self.retries_store else [job.ends for job in self.jobs.values()]
        times += [] if alarm is None else [alarm - self.store.platform.skew]
        self.alarm = min(times, default=None)

    def _turn(self):
        if not self._recovered:
            self.dispatcher.recover()
            self._recovered = True
        self._follow_the_store()
        self._flush()
        for key, job in list(self.jobs.items()):
            if job.ends <= self._world.time:
                self.dispatcher.launches.finish(key, job.outcome)
                del self.jobs[key]
        while self.probes:
            probe, shown = self.probes.pop(0), self._device.machine.shows
            self._world.oracle.probed(self._device, probe, shown)
            worked = Outcome(Status.COMPLETED, result=shown)
            self.dispatcher.found(*probe, self._device.machine.probe_fails or worked)
        self.collector.step(self.session)
        try:
            self.dispatcher.step(self.session, self._failures)
        except RotaError:
            self._act()
            raise
        self._act()
        self._world.oracle.consent.goes_on(self._device)
        self._flush()

    def _flush(self):
        if self.talk:
            self.talk.flush()
            if self.talk.failure:
                self._hang_up()

    def _follow_the_store(self):
        state = self.space.state
        wanted = (state.device, state.relay) if state.relay else None
        if self._linked_as != wanted and self.talk:
            self._hang_up()
        if (self._linked_as, self._healings) != (wanted, state.healings):
            self.hurry()
        self._linked_as, self._healings = wanted, state.healings

    def _act(self):
        device, world, begun = self._device, self._world, []
        for action in self.dispatcher.take_actions():
            match action:
                case Begin(key, routine):
                    powers = self.dispatcher.launches.running[key].powers
                    world.oracle.began(device, action)
                    machine, outcome = device.machine, device.machine.outcome
                    if machine.picks_in is not None:
                        outcome = replace(outcome, picked=self.space.now() + machine.picks_in)
                    self.jobs[key] = Job(
                        routine.id, world.time + machine.run_takes, outcome, powers
                    )
                    machine.transcripts[run_of(key)] = transcript_of(run_of(key))
                    begun.append(key)
                case Stop(key, reason):
                    world.note(f"{device.name} stops {key}: {reason}")
                    stopped = Outcome(Status.CANCELLED, reason)
                    self.jobs[key] = replace(
                        self.jobs[key], ends=world.time, outcome=stopped, stopped=True
                    )
                    self.woken = True
                case Probe(id, occurrence):
                    world.oracle.consent.began(device, id, occurrence, frozenset())
                    self.probes.append(action)
                    self.woken = True
                case Connect():
                    self.hurry()
                case Tell():
                    device.told.append(action)
        for key in begun:
            try:
                self.dispatcher.launches.spawned(key, f"the process of {key}")
            except StoreError as error:
                self.jobs[key].outcome = Outcome(Status.FAILED, str(error), excused=True)
