"""The list of routines. It reads rows that each write keeps up to date, so it is quick."""

from typing import Any, Final, NamedTuple

from rota_engine.model.errors import BadInput
from rota_sync.encoding import unpack
from rota_sync.space import Device, Space

OVERDUE_AFTER: Final = 5 * 60
TRASH_KEPT: Final = 30 * 24 * 3600
GONE: Final = "That routine no longer exists. `rota list` shows the ones that do."
# Agents and chats of their own have rows here too. The modules that define their ids' prefixes are
# slower to load.
IS_ROUTINE: Final = "id NOT GLOB '*-*'"
IS_CHAT: Final = "id GLOB 'chat-*'"


class Summary(NamedTuple):
    """The part of a routine's view that only a write to the routine can change."""

    name: str
    description: str
    instructions: str
    enabled: bool
    paused_reason: str | None
    schedule: str  # In words.
    zone: str
    model: str | None
    folder: str | None  # Its name; only the holder knows its path.
    mode: str
    needs_review: bool
    problem: str | None
    recent: list[str]  # The statuses of the latest runs that have ended, newest first.
    last_run: float | None
    unread: int
    stored_schedule: str
    move_target: str | None
    move_expires: float
    missing: list[str]  # What the runner that it was sent to still lacks.
    tools: str = ""
    review_reason: str | None = None
    refused: bool = False  # A refused call waits for an answer.
    last_word: float = 0  # When its chat last had something new.
    triggers: str = ""
    standby: str | None = None  # A device's id.
    standby_lacks: list[str] | None = None  # None until it has said.
    owner: str | None = None  # The runner that it is installed on, while its standby holds it.
    queued: int = 0  # What triggers have brought, counted up to a window.
    troubles: list[str] | None = None  # Of its triggers.
    agent: str | None = None  # The id of the one that it is a routine of.
    links: list[str] | None = None
    shared: str = ""  # Changes with all that the rows of linked agents and routines depend on.
    queued_since: float | None = None  # When the first of the queued came.
    aside: bool = False  # An agent whose heartbeat has stepped aside.


def summary_of(packed: bytes) -> Summary:
    return Summary(*unpack(packed))


class RoutineView(NamedTuple):
    id: str
    about: Summary
    next_run: float | None
    overdue: float | None  # The slot or the queued entry that should have started by now.
    device: Device | None  # The holder; None if it is not installed.
    here: bool
    activity: str | None  # "running" or "queued".
    waiting: str | None  # Why this device holds a run back.
    moving_to: Device | None
    deleted: float | None
    owes_a_run: bool  # A slot, a request or a start has no outcome yet.

    @property
    def standalone(self) -> bool:
        """It is a chat of its own."""
        return self.id.startswith("chat-")

    @property
    def short_id(self) -> str:
        """Enough for `find`, whatever its prefix."""
        return self.id[: self.id.find("-") + 9]

    @property
    def is_agent(self) -> bool:
        return self.id.startswith("agent-")

    @property
    def cannot_move(self) -> str | None:
        """What the runner that it was sent to still lacks."""
        if not (self.moving_to and self.about.missing):
            return None
        return f"It cannot move to {self.moving_to.name} yet. There: {' '.join(self.about.missing)}"


_ROWS = """
SELECT r.id, summary, holder, due, settled_at, deleted, open, w.reason
FROM routines r LEFT JOIN waiting w ON w.space = r.space AND w.routine = r.id WHERE r.space = ?
"""


def listing(space: Space, *, deleted: bool = False) -> list[RoutineView]:
    """All routines by name, or the routines and agents in the trash."""
    if not deleted:
        return _select(space, f"{IS_ROUTINE} AND deleted IS NULL ORDER BY folded, r.id")
    found = _select(space, f"NOT {IS_CHAT} AND deleted IS NOT NULL ORDER BY folded, r.id")
    # An older one is kept only for its chat.
    since = space.now() - TRASH_KEPT
    return [view for view in found if (view.deleted or 0) >= since or not view.about.last_word]


def others(space: Space) -> list[RoutineView]:
    """The agents and the chats of their own."""
    return _select(space, f"NOT {IS_ROUTINE} AND deleted IS NULL ORDER BY folded, r.id")


def chats(space: Space, *, standalone: bool = False) -> list[RoutineView]:
    """The chats of their own and the routines whose chats hold something, latest first."""
    found = _select(space, f"deleted IS NULL AND {IS_CHAT}" if standalone else "1")
    used = (view for view in found if view.about.last_word)
    return sorted(used, key=lambda view: -view.about.last_word)


def page(space: Space, search: str = "", offset: int = 0, limit: int = -1) -> list[RoutineView]:
    """A stretch of the routines whose name has `search` in it."""
    from rota_engine.rules.fields import folded

    where = f"{IS_ROUTINE} AND deleted IS NULL AND instr(folded, ?)"
    return _select(
        space, f"{where} ORDER BY folded, r.id LIMIT ? OFFSET ?", folded(search), limit, offset
    )


def get(space: Space, id: str) -> RoutineView:
    for view in _select(space, "r.id = ?", id):
        return view
    raise BadInput(GONE)


def find(
    space: Space, typed: str, *, deleted: bool | None = False, chats: bool = False
) -> RoutineView:
    """The routine with that name, or whose id starts so. `deleted=None` looks in the trash too.

    With `chats`, it may also be a chat of its own.
    """
    from rota_engine.rules.fields import folded

    wanted = folded(typed.encode(errors="replace").decode())
    named = _select(space, f"folded = ? AND NOT {IS_CHAT}", wanted)
    named = named or (_select(space, "folded = ?", wanted) if chats else [])
    # A shorter prefix is more likely a mistyped name, and would pick a routine at random.
    is_prefix = len(wanted.rpartition("-")[2]) >= 4
    prefixed = _select(space, "r.id >= ? AND r.id < ?", wanted, f"{wanted}~") if is_prefix else []
    prefixed = [view for view in prefixed if chats or not view.standalone]
    for in_trash in (False, True) if deleted is None else (deleted,):
        for matches in (named, prefixed):
            found = [view for view in matches if (view.deleted is not None) == in_trash]
            if len(found) == 1:
                return found[0]
            if found:
                choices = ", ".join(f"{view.short_id} ({view.about.name})" for view in found[:8])
                raise BadInput(f"{typed!r} could be several routines. Give one id: {choices}.")
    if named or len(prefixed) == 1:
        if deleted:
            raise BadInput(f"{typed!r} is not in the trash. To go back to a version, name one.")
        raise BadInput(f"{typed!r} is in the trash. `rota restore` brings it back.")
    raise BadInput(f"No routine is called {typed!r}. {_suggestion(space, wanted)}")


def _suggestion(space: Space, wanted: str) -> str:
    from difflib import get_close_matches

    query = f"SELECT folded FROM routines WHERE space = ? AND deleted IS NULL AND NOT {IS_CHAT}"
    close = get_close_matches(
        wanted[:100], [row[0] for row in space.store.rows(query, space.id)], 1
    )
    return f"Did you mean {close[0]!r}?" if close else "`rota list` shows them all."


def _select(space: Space, where: str, *values: object) -> list[RoutineView]:
    rows = space.store.rows(f"{_ROWS} AND {where}", space.id, *values)
    devices = {id: device for id, device in space.devices().items() if not device.removed}
    me, now = space.device, space.now()
    return [_view(space, row, devices, me, now) for row in rows]


def _view(space: Space, row: Any, devices: dict[str, Device], me: str, now: float) -> RoutineView:
    id, packed, holder, due, settled_at, deleted, has_open, waiting = row
    about, device = summary_of(packed), devices.get(holder)
    next_run = due if device else None
    overdue = due if next_run and not waiting and due < now - OVERDUE_AFTER else None
    if next_run and not settled_at <= now < next_run:
        next_run = _next_slot(about.stored_schedule, now)
    activity = _activity(space, id, now) if has_open else None
    if not (overdue or waiting or activity or deleted) and _queue_is_stalled(about, device, now):
        overdue = about.queued_since
    moving_to = devices.get(about.move_target or "") if now < about.move_expires else None
    return RoutineView(
        *(id, about, next_run, overdue, device, bool(device) and holder == me),
        *(activity or ("queued" if waiting else None), waiting, moving_to, deleted),
        owes_a_run=due is not None or bool(has_open),
    )


def _queue_is_stalled(about: Summary, holder: Device | None, now: float) -> bool:
    """A runner that is in touch may have a reason to wait which only it knows."""
    is_old = about.queued_since is not None and about.queued_since < now - OVERDUE_AFTER
    is_away = holder is not None and not holder.online
    return is_old and is_away and about.enabled and not about.needs_review


def _next_slot(stored: str, now: float) -> int | None:
    from rota_engine.model.schedule import Schedule
    from rota_engine.rules.schedule import next_slot

    return next_slot(Schedule.from_json(stored), now)


def _activity(space: Space, id: str, now: float) -> str | None:
    from rota_engine.views.ledger import Ledger

    ledger = Ledger(space, id)
    if ledger.running(now):
        return "running"
    return "queued" if any(now <= (each.expires or now) for each in ledger.requests) else None
