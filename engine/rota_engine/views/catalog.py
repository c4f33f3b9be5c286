"""Every routine's view, for a client that stays open. It reads again only what has changed."""

from collections import Counter
from collections.abc import Callable
from typing import Final, NamedTuple

from rota_engine.model.errors import BadInput
from rota_engine.rules.fields import folded
from rota_engine.views import deliveries, inbox, routines
from rota_engine.views.routines import RoutineView
from rota_sync.space import Space

# Time alone makes a routine overdue or a request expire, and the feed does not tell of that.
_FRESH_FOR: Final = 60
_MOST_READ_SINGLY: Final = 50


class _Entry(NamedTuple):
    order: tuple[str, str]
    view: RoutineView
    needs: int


FILTERS: Final[dict[str, Callable[[_Entry], object]]] = {
    "all": lambda entry: True,
    "unread": lambda entry: entry.view.about.unread,
    "needs attention": lambda entry: entry.needs,
    "paused": lambda entry: not entry.view.about.enabled,
    "runs here": lambda entry: entry.view.here,
}


class Catalog:
    """Call `refresh` before reading. `version` changes whenever the content may have."""

    def __init__(self) -> None:
        self.version = 0
        self._entries: dict[str, _Entry] = {}
        self._chats: dict[str, int] = {}  # How many Inbox items each agent or lone chat has.
        self._troubles: Counter[str] = Counter()
        self._by_policy = 0
        self._position = 0
        self._read_at = 0.0
        self._read_with: object = None

    def __len__(self) -> int:
        return len(self._entries)

    def refresh(self, space: Space) -> None:
        self._position, changes = space.store.changed(self._position)
        changed = [subject for where, subject in changes if where == space.id and subject]
        now = space.now()
        members = (space.id, [(d.id, d.name, d.removed) for d in space.devices().values()])
        fresh = members == self._read_with and 0 <= now - self._read_at < _FRESH_FOR
        if not fresh or len(changed) > _MOST_READ_SINGLY:
            self._entries = {view.id: _entry(view, now) for view in routines.listing(space)}
            own = routines.others(space)
            self._chats = {view.id: _in_chat(view, now) for view in own}
            self._troubles = Counter(id for id, _, _ in deliveries.troubles(space))
            self._read_at, self._read_with = now, members
        elif changed:
            for id in changed:
                self._read(space, id, now)
            self._entries = dict(sorted(self._entries.items(), key=lambda item: item[1].order))
        else:
            return
        self._by_policy = len([*inbox.about_policy(space)])
        self.version += 1

    def _read(self, space: Space, id: str, now: float) -> None:
        self._entries.pop(id, None)
        self._chats.pop(id, None)
        self._troubles[id] = len(deliveries.troubles(space, id))
        try:
            view = routines.get(space, id)
        except BadInput:
            return
        if view.deleted is not None:
            return
        if view.standalone or view.is_agent:
            self._chats[id] = _in_chat(view, now)
        else:
            self._entries[id] = _entry(view, now)

    def get(self, id: str) -> RoutineView | None:
        """None for a routine in the trash too."""
        return self._entries[id].view if id in self._entries else None

    def matching(self, search: str = "", only: str = "all") -> list[RoutineView]:
        """By name: those that pass the filter and have each word in their name or description."""
        words, passes = folded(search).split(), FILTERS[only]
        return [
            entry.view
            for entry in self._entries.values()
            if passes(entry) and (not words or _has_all(entry, words))
        ]

    @property
    def waiting(self) -> int:
        """How many items about routines and chats the Inbox has."""
        of_routines = sum(each.needs + each.view.about.unread for each in self._entries.values())
        return of_routines + sum(self._chats.values()) + self._troubles.total() + self._by_policy


def _in_chat(view: RoutineView, now: float) -> int:
    return view.about.unread + (_entry(view, now).needs if view.is_agent else view.about.refused)


def _entry(view: RoutineView, now: float) -> _Entry:
    return _Entry(
        (folded(view.about.name), view.id),
        view,
        view.about.refused + len(list(inbox.attention(view, now))),
    )


def _has_all(entry: _Entry, words: list[str]) -> bool:
    text = f"{entry.order[0]} {folded(entry.view.about.description)}"
    return all(word in text for word in words)
