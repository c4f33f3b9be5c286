"""A runner's side of a checkpoint: when to offer one, and uploading it a part at a time."""

from collections.abc import Iterator

from rota_sync import intake, snapshot, wire
from rota_sync.exchange import Exchange
from rota_sync.records import Batch
from rota_sync.space import Space


class Checkpointer:
    def __init__(self, space: Space, exchange: Exchange) -> None:
        self.busy = False
        self._space = space
        self._exchange = exchange
        self._parts: Iterator[Batch] = iter(())
        self._offered_at: wire.Cursor | None = None
        self._held: tuple[int, int] | None = None  # At the last try to make room.
        self._rewrite = False
        self._replaces: list[str] = []

    def consider(self, cursor: wire.Cursor, *, due: bool, full: bool) -> None:
        """Call at the log's head, with nothing in flight. The outbox is empty unless `full`."""
        if not full:
            self._held = None
        # A full relay takes no records, so unsent deletions can only reach it in a checkpoint.
        for_room = full and self._shrunk()
        if self.busy or (cursor == self._offered_at and not for_room):
            return
        replaces = intake.unreplaced(self._space)
        if not (for_room or replaces or (due and not full)):
            return
        if intake.blocks_checkpoint(self._space):
            return
        self.busy, self._offered_at = True, cursor
        self._held = self._holding() if full else None
        self._rewrite, self._replaces = for_room or bool(replaces), replaces
        self._parts = snapshot.checkpoint(self._space)
        self._exchange.ask(wire.Offer(cursor), self._proceed)

    def _holding(self) -> tuple[int, int]:
        count = "SELECT count(*) FROM {} WHERE space = ?1"
        query = f"SELECT ({count.format('documents')}), ({count.format('facts')})"
        documents, facts = self._space.store.rows(query, self._space.id)[0]
        return documents, facts

    def _shrunk(self) -> bool:
        """Whether a checkpoint might free what the last one did not."""
        return self._held is None or self._holding() < self._held

    def _proceed(self, reply: wire.Reply) -> None:
        if reply.code != wire.Code.OK:
            self.busy = False
            return
        with self._space.store.transaction():
            batch = next(self._parts, None)
        if batch is None:
            self._exchange.ask(wire.Commit(self._rewrite), self._committed)
        else:
            self._exchange.ask(wire.Part(self._space.seal(batch)), self._proceed)

    def _committed(self, reply: wire.Reply) -> None:
        self.busy = False
        if reply.code == wire.Code.OK and self._replaces:
            intake.mark_replaced(self._space, self._replaces)
