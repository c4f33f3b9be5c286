"""Creating, changing and deleting routines. Each function is one transaction."""

from collections.abc import Mapping, MutableMapping, Sequence

from rota_engine.model import agent as agent_model
from rota_engine.model import facts as kinds
from rota_engine.model.errors import BadInput, RotaError
from rota_engine.model.routine import (
    DEFAULTS,
    KIND,
    MAX_ACTIVE,
    TEXTS,
    Patch,
    Routine,
    first_version,
)
from rota_engine.model.trigger import WEBHOOK
from rota_engine.ops import agents, grants, hook_facts, runs, triggers
from rota_engine.rules import duties, fields
from rota_engine.views import history, links, webhooks
from rota_engine.views.editing import routine_of
from rota_engine.views.inbox import PAUSED_BY_USER
from rota_engine.views.ledger import Ledger
from rota_engine.views.routines import IS_CHAT, TRASH_KEPT, summary_of
from rota_sync.ports import Scalar
from rota_sync.space import Space

_LISTED = f"deleted IS NULL AND NOT {IS_CHAT}"


def create(space: Space, values: Patch, *, install: bool = True, agent: bool = False) -> str:
    """Save a new routine or agent and return its id. On a runner, `install` claims it at once."""
    id = (agent_model.PREFIX if agent else "") + space.store.platform.random(8).hex()
    kind, schedule = (agent_model.KIND, agent_model.HEARTBEAT) if agent else (KIND, "manual")
    given: Patch = {"name": "", "instructions": "", "schedule": schedule, **values}
    with space.store.transaction():
        stored = fields.stored(given, None, space.now())
        _check_name(space, id, stored["name"])
        _check_room(space, id)
        _resolve(space, id, stored)
        space.documents.edit(id, first_version(kind, stored), TEXTS)
        _address_a_new_webhook(space, id, stored)
        if install and space.store.platform.can_run and space.devices()[space.device].can_run:
            space.facts.add(space.facts.make(kinds.CLAIM, id, kinds.Empty(), number=1))
    return id


def edit(space: Space, id: str, patch: Patch, base: Sequence[bytes] | None = None) -> None:
    """Save what differs from the version `base`, which is the one that the user was shown.

    Text merges with what has arrived since. Any other value that the user changed replaces the
    current one, as theirs is the later word.
    """
    with space.store.transaction():
        current = routine_of(space, id)
        shown = Routine.from_fields(id, space.documents.at(id, base)) if base else current
        stored = fields.stored(fields.changed(patch, shown), current, space.now())
        _resolve(space, id, stored)
        if base and any(getattr(shown, key) != getattr(current, key) for key in TEXTS):
            texts = {key: stored.pop(key) for key in TEXTS if key in stored}
            _write(space, id, texts, base)
        _write(space, id, stored)
        if not current.has(WEBHOOK):
            _address_a_new_webhook(space, id, stored)


def restore_version(space: Space, id: str, version: str) -> None:
    """Make an earlier version the current one, as a new edit. Pausing stays as it is."""
    with space.store.transaction():
        # A version from before a field existed had that field's default.
        old, current = (
            {**DEFAULTS, **history.find(space, id, version).fields},
            routine_of(space, id),
        )
        restored = {key: value for key, value in old.items() if key in fields.typed(current)}
        if restored.get("schedule") != current.schedule.to_json():
            restored["since"] = space.now()
        # Where it runs and whose it is stay too: what they named may be gone.
        for key in ("standby", "agent", "leader", "state"):
            restored.pop(key, None)
        _resolve(space, id, restored)
        _write(space, id, restored)


def pause(space: Space, id: str, reason: str = PAUSED_BY_USER) -> None:
    """Stop the schedule, and the run that is going or queued."""
    with space.store.transaction():
        _write(space, id, {"paused": reason, "paused_at": space.now()})
        if Ledger(space, id).requests:
            runs.stop(space, id, chat=False)


def resume(space: Space, id: str) -> None:
    with space.store.transaction():
        if routine_of(space, id).paused:
            _check_room(space, id)
            _write(space, id, {"paused": "", "since": space.now()})


def delete(space: Space, id: str) -> None:
    """Move it to the trash, which stops it."""
    with space.store.transaction():
        ledger = Ledger(space, id)
        if ledger.stuck:
            raise RotaError(
                "Processes of its last run may still be going, so it cannot be deleted yet. "
                "End them or restart the computer, then try again."
            )
        if not ledger.deleted:
            _next_tombstone(ledger)


def undelete(space: Space, id: str) -> None:
    with space.store.transaction():
        ledger, routine = Ledger(space, id), routine_of(space, id)
        if not ledger.deleted:
            return
        if not routine.paused:
            _check_room(space, id)
        _next_tombstone(ledger)
        tell_apart(space, [id], "restored")


def tell_apart(space: Space, ids: list[str], mark: str) -> bool:
    """Add a mark to the name of each of these that another routine has too. True if any had."""
    with space.store.transaction():
        names = {id: routine.name for id in ids if (routine := Ledger(space, id).routine)}
        taken = {id: name for id, name in names.items() if _name_is_taken(space, id, name)}
        for id, name in taken.items():
            _write(space, id, {"name": free_name(space, f"{name[:70]} ({mark[:20]})")})
    return bool(taken)


def purge(space: Space, id: str) -> None:
    """Delete it for good, with its versions and runs, on every device."""
    with space.store.transaction():
        delete(space, id)
        space.facts.add(space.facts.make(kinds.PURGE, id, kinds.Empty()))


def empty_old_trash(space: Space) -> None:
    """One whose chat holds something stays, seen only as that chat, until that is deleted."""
    query = "SELECT id, summary FROM routines WHERE space = ? AND deleted < ?"
    for id, summary in space.store.rows(query, space.id, trusted_time(space) - TRASH_KEPT):
        if not (summary_of(summary).last_word or Ledger(space, id).stuck):
            purge(space, id)


def trusted_time(space: Space) -> float:
    """A time that has surely passed, even if this device's clock is ahead of the relay's."""
    state = space.state
    return min(space.now(), state.relay_time or 0) if state.relay else space.now()


def free_name(space: Space, wish: str) -> str:
    """`wish`, numbered if a routine has that name."""
    name, number = wish, 1
    while _name_is_taken(space, "", name):
        number += 1
        name = f"{wish} {number}"
    return name


def _resolve(space: Space, id: str, stored: MutableMapping[str, Scalar]) -> None:
    triggers.resolve(space, id, stored)
    agents.resolve(space, id, stored)


def _address_a_new_webhook(space: Space, id: str, stored: Mapping[str, Scalar]) -> None:
    """Never with one that it once had, which somebody may still know."""
    if stored.get("triggers") and webhooks.is_wanted(Ledger(space, id)):
        hook_facts.new_address(space, id)


def _next_tombstone(ledger: Ledger) -> None:
    number = ledger.tombstone.number + 1 if ledger.tombstone else 1
    facts = ledger.space.facts
    facts.add(facts.make(kinds.TOMBSTONE, ledger.id, kinds.Empty(), number=number))


def _write(
    space: Space, id: str, stored: Mapping[str, Scalar], base: Sequence[bytes] | None = None
) -> None:
    with space.store.transaction():
        before = routine_of(space, id)
        if stored.get("name", before.name) != before.name and not before.standalone:
            _check_name(space, id, str(stored["name"]))
        space.documents.edit(id, {**stored, **duties.carried(before, stored)}, TEXTS, base)
        for each in (id, *(links.to(space, id, links.ROUTINE) if before.is_agent else ())):
            grants.follow_edit(Ledger(space, each))


def _name_is_taken(space: Space, id: str, name: str) -> bool:
    space.store.settle()
    query = f"SELECT 1 FROM routines WHERE space = ? AND folded = ? AND id != ? AND {_LISTED}"
    return space.store.row(query, space.id, fields.folded(name), id) is not None


def _check_name(space: Space, id: str, name: str) -> None:
    if _name_is_taken(space, id, name):
        raise BadInput(
            f"There is already a routine or an agent called {name!r}. Choose another name.", "name"
        )


def _check_room(space: Space, id: str) -> None:
    query = f"SELECT count(*) FROM routines WHERE space = ? AND enabled AND {_LISTED} AND id != ?"
    if space.store.rows(query, space.id, id)[0][0] >= MAX_ACTIVE:
        raise BadInput(
            f"This space has {MAX_ACTIVE:,} active routines, the limit. Pause or delete one first."
        )
