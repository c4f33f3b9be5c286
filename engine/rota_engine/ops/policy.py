"""Signing an organization's policy, and following it on this device."""

from collections.abc import Sequence
from typing import Final

from rota_engine.model import facts as kinds
from rota_engine.model import powers as p
from rota_engine.model.errors import BadInput, RotaError
from rota_engine.model.policy import Policy
from rota_engine.ops import chat_access as chat_ops
from rota_engine.ops import grants
from rota_engine.ops.store import spaces_of
from rota_engine.rules import fields
from rota_engine.views import chat_access, people
from rota_engine.views import policy as view
from rota_engine.views.ledger import Ledger
from rota_sync.encoding import pack
from rota_sync.space import Space

STALE: Final = (
    "Another admin has changed the policy meanwhile. "
    "Nothing was changed; look at it, then try again."
)

_FOLLOWED: Final = "policy followed"
_MOST_MODELS: Final = 50
_CHANGED: Final = "An organization's policy on full access has changed since it was approved."


def model_patterns(typed: Sequence[str]) -> list[str] | None:
    """Ids separated by commas, in which * stands for anything. None for "any"."""
    parts = (part for each in typed for part in each.replace("\n", ",").split(","))
    found = list(dict.fromkeys(filter(None, (fields.line("model", part) for part in parts))))
    if not found or len(found) > _MOST_MODELS:
        raise BadInput(f'Give 1 to {_MOST_MODELS} ids of models, or "any".', "models")
    return None if {each.casefold() for each in found} & {"any", "*"} else found


async def change(space: Space, policy: Policy, base: int) -> None:
    """Sign a policy in place of the version numbered `base`, which the admin was shown."""
    from rota_engine.ops import orgs

    policy = policy._replace(exceptions=sorted({*(policy.exceptions or ())}) or None)

    def entry() -> orgs.Amendment | None:
        orgs.require_admin(space, "change the policy")
        number, now = view.current(space)
        if now == policy:
            return None
        if number != base:
            raise RotaError(STALE)
        return {"policy": pack(policy)}

    await orgs.amend(space, entry)


async def turn_off_for_everyone(space: Space) -> list[people.Person]:
    """Returns who had full access. It is never stale: the rest stays as it is by then."""
    from rota_engine.ops import orgs

    affected: list[people.Person] = []

    def entry() -> orgs.Amendment | None:
        orgs.require_admin(space, "change the policy")
        now = view.current(space).policy
        if (wanted := now._replace(full_access=False, exceptions=None)) == now:
            return None
        affected[:] = view.with_full_access(space)
        return {"policy": pack(wanted)}

    await orgs.amend(space, entry)
    return affected


def follow(shared: Space) -> None:
    """Call in the transaction that changes the roster, so that nothing runs in between.

    It goes by every version, so a device that was away while full access was off misses nothing.
    """
    store, me = shared.store, shared.device
    if shared not in people.shared_spaces(store):
        return
    person = people.person_of(shared, me)
    gives, turned_at = True, ""
    for index, signed in shared.charter.policies:
        if gives != (gives := view.read(signed).gives_full_access(person)):
            turned_at = shared.roster.hashes[index].hex()
    versions = shared.charter.policies
    latest = shared.roster.hashes[versions[-1][0]].hex() if versions else ""
    now = [turned_at, latest if shared.roster.role(me) else None]
    before = store.setting(shared.own(_FOLLOWED))
    if now == before:
        return
    store.set_setting(shared.own(_FOLLOWED), now)
    # What happened before this device joined is no reason to review anything.
    if turned_at != before[0] if before else not gives:
        chat_ops.start_in_full_access(shared, on=False)
        for space in spaces_of(store):
            _withdraw_full_access(space)
    look_again(shared)


def look_again(shared: Space) -> None:
    """What a routine of this device may do has changed, in every space."""
    store = shared.store
    for space in spaces_of(store):
        query = "SELECT id FROM routines WHERE space = ? AND holder = ?"
        for (id,) in store.rows(query, space.id, space.device):
            space.touch(id)


def _withdraw_full_access(space: Space) -> None:
    for grant in space.facts.select("kind = ? AND author = ?", kinds.GRANT, space.device):
        ledger = Ledger(space, grant.subject).for_runner(space.device)
        is_full = p.FULL in grant.body(kinds.Grant).powers
        if is_full and ledger.grant == grant and not ledger.revoked:
            grants.end(ledger, _CHANGED, final=False)
    for ledger in chat_access.with_access(space):
        if ledger.routine and chat_access.access(ledger).mode == chat_access.FULL_ACCESS:
            chat_ops.set_mode(space, ledger.id, chat_access.STANDARD)
            resume(space, ledger.id)


def pause(space: Space, chat: str) -> None:
    with space.store.transaction():
        space.store.set_setting(space.own(view.PAUSED + chat), True)
        space.touch(chat)


def resume(space: Space, chat: str) -> bool:
    """Let a chat have its Full access again, once that can be confirmed. False if it had it."""
    with space.store.transaction():
        if paused := view.is_paused(space, chat):
            space.store.set_setting(space.own(view.PAUSED + chat), None)
            space.touch(chat)
    return paused
