"""A member's conversation with the relay, as a state machine without I/O.

It goes from greeting, through catching up (or healing), to `ready`. Several sessions may share a
store, in one process or many: merging is idempotent and the stored cursor only moves forward.
"""

from typing import NamedTuple

from rota_sync import addresses, intake, pairing, snapshot, wire
from rota_sync.checkpoint import Checkpointer
from rota_sync.errors import REMOVED, Forked, Malformed, Refused, Removed, Unreachable
from rota_sync.exchange import Exchange, Pending
from rota_sync.facts import Fact
from rota_sync.records import Batch
from rota_sync.space import Space, State
from rota_sync.upkeep import Upkeep

_PATIENCE_CATCHING_UP = 90.0

FORKED = (
    "Sync has stopped: this device and the relay disagree on which devices are in the space. "
    "Run `rota recover` with the recovery key to choose."
)
FULL = (
    "The relay's quota for this space is full, so edits stay on this device. "
    "Delete routines for good with `rota rm --purge`, or raise the relay's --quota."
)


class _Flight(NamedTuple):
    """A record that was sent. Reading it back needs no decrypting: its content is known."""

    through: int  # Its last item's place in the outbox, or 0.
    facts: tuple[Fact, ...]  # Facts that are stored only once they are in the log.


class Session(Exchange):
    """`resident` is for the one session that stays open; it records who is online.

    `checkpoints` lets it repair the log and, on a runner, upload them. `ticket` replaces the
    stored one.
    """

    def __init__(
        self,
        space: Space,
        *,
        resident: bool = False,
        checkpoints: bool = False,
        ticket: bytes | None = None,
    ) -> None:
        super().__init__()
        self.space = space
        self.ready = False
        self.full = False
        self.welcomed = False
        self.notices: wire.Notices | None = None  # Still None when `ready`, if the relay is old.
        self.hold_outbox = False  # Set while waiting to `propose`, so that edits cannot starve it.
        state = space.state
        self.cursor = _stored_cursor(state)
        self._began_at = self.cursor
        self._healings = state.healings
        self.ticket = state.ticket if ticket is None else ticket
        self._resident = resident
        self._checkpointer = Checkpointer(space, self) if checkpoints else None
        self._upkeep = Upkeep(space, self, resident=resident)
        self._checkpoint_due = False
        self._relays_roster = space.roster
        self._flights: dict[bytes, _Flight] = {}
        self._sending = False
        self._seen: set[bytes] | None = None  # While healing: every item in the relay's log.
        self._wanted: list[bytes] = []
        self._presence: list[wire.Presence] = []  # Not stored yet.
        self._has_read = False

    @property
    def idle(self) -> bool:
        """At the log's head with nothing under way. Call `outgoing` first."""
        return self.ready and not self._asked

    @property
    def sending(self) -> bool:
        """A record from the outbox is on its way, and will move the log's head."""
        return self._sending

    @property
    def patience(self) -> float | None:
        if self.welcomed and not self.ready:
            return _PATIENCE_CATCHING_UP + (super().patience or 0)
        return super().patience or (None if self.welcomed else 10.0)

    def outgoing(self) -> list[bytes]:
        """The frames to send now. Call it after every write to the store too."""
        if self.ready and not self._sending and not self.hold_outbox:
            self._check_current(self.space.state)
            if not self._asked and not self._relay_knows_roster():
                # Its entries may be on their way. If not, a restore has cost the relay a change.
                self.ask(wire.Ping(), lambda _: self._require_same_roster())
            batch = None if self.full else self.space.outbox.next_batch()
            if batch:
                through, content, blobs = batch
                self._sending = self._upkeep.wrote = True
                self._append(content, blobs, None, _Flight(through, ()))
            elif self.cursor:
                self._tend(self.cursor)
        return super().outgoing()

    def _tend(self, cursor: wire.Cursor) -> None:
        if self.notices and not (self.full and len(self.space.outbox)):
            self._upkeep.consider(cursor, self.notices)
        if self._checkpointer and not self._asked:
            self._checkpointer.consider(cursor, due=self._checkpoint_due, full=self.full)

    def propose(self, *facts: Fact) -> Pending:
        """Append facts only if the log has nothing that this device has not read.

        They bypass the outbox, and reach the store when they are read back, by any session.
        """
        assert self.ready and self.cursor
        batch = Batch([], [fact.raw for fact in facts], [])
        return self._append(batch, [], self.cursor.position, _Flight(0, facts))

    def close(self) -> None:
        if self._resident and self.welcomed and self.space.store.has_space(self.space.id):
            with self.space.store.transaction():
                query = "UPDATE devices SET online = 0, seen = ? WHERE space = ? AND online"
                self.space.store.rows(query, self.space.now(), self.space.id)
                self.space.update(connected=False)
                self.space.touch()
        self.ready = False

    def _append(
        self, batch: Batch, blobs: list[bytes], head: int | None, flight: _Flight
    ) -> Pending:
        record = self.space.seal(batch)
        self._flights[record] = flight

        def landed(reply: wire.Reply) -> None:
            self._flights.pop(record, None)
            self._sending &= not flight.through
            if reply.code == wire.Code.FULL:
                self.full = True
            elif reply.code not in (wire.Code.OK, wire.Code.CONFLICT, wire.Code.STALE_ROSTER):
                raise Refused(reply.code, reply.message)
            elif reply.code == wire.Code.STALE_ROSTER:
                self._require_same_roster()

        return self.ask(wire.Append(record, blobs, head), landed)

    def _relay_knows_roster(self) -> bool:
        return self._relays_roster.head == self.space.roster.head

    def _require_same_roster(self) -> None:
        if not self._relay_knows_roster():
            raise Unreachable("The roster changed on this device. Connecting again.")

    def _check_current(self, state: State) -> None:
        if state.healings != self._healings:
            raise Unreachable("Another command has synced this device. Connecting again.")

    def _follow_one_run(self, state: State) -> None:
        """Sessions on either side of a restore read two histories. A store can follow only one."""
        store, key, run = self.space.store, f"relay run {self.space.id}", self._nonce[:8].hex()
        if store.setting(key) == run:
            return
        if self._has_read or _stored_cursor(state) != self._began_at:
            raise Unreachable("The relay has restarted. Connecting again.")
        store.set_setting(key, run)

    def _greet(self, *, show_roster: bool = False) -> None:
        space = self.space
        hello = self._hello(space.id, space.identity, self._relays_roster, self.cursor)
        if show_roster:
            hello = hello._replace(roster=self._relays_roster.raw, ticket=self.ticket)
        self._send(hello._replace(notices=True))

    def _handle(self, frame: wire.Frame) -> None:
        match frame:
            case wire.Records() if self.welcomed:
                self._on_records(frame)
            case wire.ShowRoster():
                self._greet(show_roster=True)
            case wire.Entries():
                self._on_entries(frame)
            case wire.Welcome():
                self.welcomed, self.ticket = True, frame.ticket
            case wire.Presence():
                self._on_presence(frame)
            case wire.Notices():
                self.notices = frame
            case wire.Restart():
                self.ready, self.cursor, self._seen, self._wanted = False, None, set(), []
            case wire.Wanted():
                self._wanted += frame.blobs
            case wire.Knock():
                self._on_knock(frame)
            case _:
                raise Malformed(f"a {type(frame).__name__} frame is out of place")

    def _on_entries(self, frame: wire.Entries) -> None:
        space = self.space
        theirs = self._relays_roster.following(space.store.platform.crypto, *frame)
        with space.store.transaction():
            ours = space.roster
            chosen = ours.reconciled(theirs)
            if chosen is None:
                space.set_rival(theirs)
            elif chosen is not ours:
                space.set_roster(chosen)
        if chosen is None:
            raise Forked(FORKED)
        if not chosen.role(space.device):
            raise Removed(REMOVED)
        self._relays_roster = theirs
        self._check_current(space.state)

    def _on_knock(self, knock: wire.Knock) -> None:
        def again(reply: wire.Reply) -> None:
            if reply.code == wire.Code.CONFLICT and self._relay_knows_roster():
                self._on_knock(knock)

        if answer := pairing.answer(self.space, knock):
            self.ask(answer, again)

    def _on_presence(self, frame: wire.Presence) -> None:
        self._presence.append(frame)
        # While catching up, records come next, and one commit serves both.
        if self.ready or len(self._presence) > 1:
            with self.space.store.transaction():
                self._store_presence()

    def _store_presence(self) -> None:
        change = "seen = ?, online = ?" if self._resident else "seen = ?, online = online AND ?"
        while self._presence:
            frame = self._presence.pop(0)
            online = set(frame.online)
            self.space.store.many(
                f"UPDATE devices SET {change} WHERE space = ? AND id = ?",
                [(at, id in online, self.space.id, id) for id, at in frame.seen.items()],
            )
            self.space.touch()

    def _on_records(self, frame: wire.Records) -> None:
        space, healing = self.space, self._seen
        arrived = not frame.more and not self.ready
        if (frame.cursor is None and not frame.more) or (self.cursor is None and healing is None):
            raise Malformed("its log does not follow this device's cursor")
        own = [] if healing is not None else [r for r in frame.records if r in self._flights]
        with space.store.transaction():
            state = space.state
            self._check_current(state)
            self._follow_one_run(state)
            self._store_presence()
            intake.merge(space, frame.parts, [r for r in frame.records if r not in own], healing)
            for record in own:
                space.outbox.remove(self._flights[record].through)
                space.facts.insert(self._flights[record].facts)
            update: dict[str, object] = {"relay_time": frame.time}
            healed = healing is not None and not frame.more
            if healing is not None and healed:
                # Settling first keeps facts that the log has made obsolete from being sent back.
                space.store.settle()
                snapshot.refill(space, healing, self._wanted)
                update["healings"] = state.healings + 1
            ahead = healing is None and frame.cursor and frame.cursor[0] > (state.position or 0)
            if frame.cursor and (healed or ahead):
                update["position"], update["mark"] = frame.cursor
            if not frame.more:
                update["settled"] = max(state.settled, len(self._relays_roster))
                update["problem"] = FULL if frame.full else None
            if arrived:
                update |= {"ticket": self.ticket, "connected": self._resident or state.connected}
                space.set_rival(None)
                addresses.note_relay(space, old=self.notices is None)
            space.update(**update)
            if arrived or own or frame.full != self.full:
                space.touch()
        if healed:
            self._healings, self._seen, self._wanted = state.healings + 1, None, []
        self.cursor, self.relay_time, self._has_read = frame.cursor, frame.time, True
        self.ready = self.ready or arrived
        self._checkpoint_due, self.full = frame.checkpoint_due, frame.full


def _stored_cursor(state: State) -> wire.Cursor | None:
    if state.position is None or state.mark is None:
        return None
    return wire.Cursor(state.position, state.mark)
