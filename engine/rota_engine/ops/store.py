"""Opening a device's store with the engine's tables and kinds of fact."""

from collections.abc import Callable
from contextlib import suppress

from rota_engine.model import delivery, spend, watch, webhook
from rota_engine.model import facts as kinds
from rota_engine.views.people import ORGANIZATIONS, SWITCHED, shared_spaces
from rota_engine.views.watchdog import next_slot
from rota_sync.errors import StoreError
from rota_sync.facts import Kind
from rota_sync.ports import Platform
from rota_sync.roster import EDITOR, RUNNER
from rota_sync.space import CHARTER, Space
from rota_sync.store import Schema, Store

_TABLES = """
-- Derived from documents and facts by `settle`.
CREATE TABLE routines (
    space TEXT NOT NULL,
    id TEXT NOT NULL,
    folded TEXT NOT NULL,
    enabled INTEGER NOT NULL,
    deleted REAL,
    holder TEXT,               -- the top claim's device, removed or not
    move_target TEXT,
    marker REAL NOT NULL,      -- when it was last created, resumed, rescheduled, moved or restored
    armed REAL NOT NULL,       -- slots count from here
    due REAL,                  -- the first slot without a start or an outcome
    settled_at REAL NOT NULL,
    asked INTEGER NOT NULL,    -- a Run now is waiting
    open INTEGER NOT NULL,     -- that, or a start has no outcome
    summary BLOB NOT NULL,
    PRIMARY KEY (space, id)
);
CREATE INDEX routines_by_name ON routines (space, folded, id, deleted, enabled);
CREATE INDEX routines_by_due ON routines (space, holder, due);
CREATE INDEX routines_by_clock ON routines (space, settled_at);
CREATE INDEX routines_asked ON routines (space) WHERE asked;
CREATE INDEX routines_moving ON routines (space) WHERE move_target IS NOT NULL;
CREATE INDEX routines_deleted ON routines (space, deleted) WHERE deleted IS NOT NULL;

-- Starts that this device has made and not seen to their end.
CREATE TABLE launches (
    space TEXT NOT NULL,
    key TEXT NOT NULL,
    routine TEXT NOT NULL,
    start BLOB NOT NULL,
    position INTEGER,          -- of the log's head when it was proposed
    began INTEGER NOT NULL DEFAULT 0,
    process TEXT,
    stuck INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (space, key)
);

-- Occurrences that the running dispatcher holds back.
CREATE TABLE waiting (
    space TEXT NOT NULL,
    routine TEXT NOT NULL,
    occurrence TEXT NOT NULL,
    reason TEXT NOT NULL,
    since REAL NOT NULL,
    PRIMARY KEY (space, routine)
) WITHOUT ROWID;
"""
_BY_RUNNER, _BY_ANY = (RUNNER,), (RUNNER, EDITOR)
_FACTS = {
    kinds.CLAIM: Kind(kinds.Claim, _BY_RUNNER),
    kinds.EVENT: Kind(kinds.Event, _BY_RUNNER),
    kinds.READINESS: Kind(kinds.Answer, _BY_RUNNER),
    watch.CURSOR: Kind(watch.Cursor, _BY_RUNNER),
    webhook.HOOK: Kind(webhook.Hook, _BY_ANY),
    kinds.START: Kind(kinds.Run, _BY_RUNNER),
    kinds.OUTCOME: Kind(kinds.Run, _BY_RUNNER),
    kinds.FLOOR: Kind(kinds.Empty, _BY_RUNNER),
    kinds.ANSWER: Kind(kinds.Answer, _BY_RUNNER),
    kinds.FOLDERS: Kind(kinds.Folders, _BY_RUNNER),
    kinds.GRANT: Kind(kinds.Grant, _BY_RUNNER),
    kinds.LIVE: Kind(kinds.Live, _BY_RUNNER),
    delivery.DELIVERY: Kind(delivery.Delivery, _BY_RUNNER),
    spend.SPEND: Kind(spend.Spend, _BY_RUNNER),
    delivery.RESEND: Kind(kinds.Request, _BY_ANY),
    kinds.REVOCATION: Kind(kinds.Revocation, _BY_ANY),
    kinds.CONSENT: Kind(kinds.Answered, _BY_ANY),
    kinds.APPROVAL: Kind(kinds.Answered, _BY_ANY),
    kinds.MESSAGE: Kind(kinds.Message, _BY_ANY),
    kinds.REQUEST: Kind(kinds.Request, _BY_ANY),
    kinds.STOP: Kind(kinds.Request, _BY_ANY),
    kinds.MOVE: Kind(kinds.Request, _BY_ANY),
    kinds.TOMBSTONE: Kind(kinds.Empty),
    kinds.PURGE: Kind(kinds.Empty),
    kinds.READ: Kind(kinds.Empty),
    kinds.OPENED: Kind(kinds.Empty),
    kinds.TASK: Kind(kinds.Task),
    kinds.CONTACT: Kind(kinds.Empty),
    kinds.DENIAL: Kind(kinds.Empty),
    kinds.CLEARED: Kind(kinds.Cleared),
    kinds.FILE: Kind(kinds.File),
    spend.LIMITS: Kind(spend.Limits),
    kinds.NAME: Kind(kinds.Name),
}

CURRENT_SPACE = "space"
# Raised when `settle` writes other rows than before, so that older ones are worked out again.
_ROWS_SETTING, _ROWS_VERSION = "rows", 4


def _settle(space: Space, subject: str) -> None:
    # Imported late: a command that only reads has no use for the rules.
    from rota_engine.ops.settle import settle

    if subject == CHARTER and space.shared:
        from rota_engine.ops import policy

        policy.follow(space)
    settle(space, subject)


def open_store(platform: Platform) -> Store:
    store = Store(platform, Schema(_TABLES, _FACTS, _settle, next_slot))
    if store.setting(_ROWS_SETTING) != _ROWS_VERSION:
        # Older rows can still be read, as they must be when the disk is full.
        with suppress(StoreError), store.transaction():
            for (id,) in store.rows("SELECT id FROM spaces"):
                for subject in store.space(id).documents.ids():
                    store.touch(id, subject)
            store.set_setting(_ROWS_SETTING, _ROWS_VERSION)
    return store


def personal_space(store: Store, device_name: Callable[[], str]) -> Space:
    """The space of this device's user alone. The first call creates one."""
    if (id := store.setting(CURRENT_SPACE)) is None:
        from rota_sync import keys, membership

        with store.transaction():
            if (id := store.setting(CURRENT_SPACE)) is None:
                platform = store.platform
                identity = keys.Identity(platform.crypto, platform.random(keys.KEY_SIZE))
                roster = membership.found(platform, identity, device_name())
                id = Space.enter(store, roster, identity).id
                store.set_setting(CURRENT_SPACE, id)
    return store.space(id)


def switched_space(store: Store) -> Space | None:
    """The organization that clients show in place of the personal space."""
    id = store.setting(SWITCHED)
    return store.space(id) if id else None


def spaces_of(store: Store) -> list[Space]:
    """The personal space, then each organization's."""
    personal = store.setting(CURRENT_SPACE)
    return [*([store.space(personal)] if personal else []), *shared_spaces(store)]


def enrol(space: Space) -> None:
    """From now on this device runs and syncs an organization's space, and obeys its policy."""
    store = space.store
    with store.transaction():
        store.set_setting(ORGANIZATIONS, sorted({*store.setting(ORGANIZATIONS, []), space.id}))
        space.touch(CHARTER)
