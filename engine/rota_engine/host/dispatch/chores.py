"""Tidying that can wait: done once a minute at most, and never by waking up for nothing."""

from math import inf

from rota_engine.host.dispatch.launches import Launches
from rota_engine.ops.routines import empty_old_trash
from rota_engine.views.routines import TRASH_KEPT
from rota_sync.space import Space

_EVERY = 60


class Chores:
    def __init__(self, space: Space, launches: Launches) -> None:
        self.wake_at = inf
        self._space = space
        self._launches = launches
        self._done_at = -inf

    def notice(self) -> None:
        """A routine has changed, which may have left something to do."""
        self.wake_at = min(self.wake_at, self._done_at + _EVERY)

    def do(self, now: float) -> None:
        if abs(now - self._done_at) < _EVERY:
            return
        space = self._space
        self._done_at, self.wake_at = now, now + _EVERY
        empty_old_trash(space)
        self._launches.advance(None, retry_stuck=True)
        if self._launches.end_strays():
            return
        query = "SELECT min(deleted) FROM routines WHERE space = ? AND deleted >= ?"
        (oldest,) = space.store.rows(query, space.id, now - TRASH_KEPT)[0]
        if not space.store.row("SELECT 1 FROM launches WHERE space = ? AND stuck", space.id):
            self.wake_at = inf if oldest is None else max(oldest + TRASH_KEPT + 1, self.wake_at)
