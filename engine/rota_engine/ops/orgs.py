"""Creating an organization, its people, leaving it, and switching between spaces."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypedDict

from rota_engine.model.errors import BadInput, RotaError
from rota_engine.ops import claims, relay, webhooks
from rota_engine.ops.store import enrol
from rota_engine.rules import fields
from rota_engine.views import people
from rota_engine.views.people import ORGANIZATIONS, PERSONAL, SWITCHED, Person
from rota_sync import keys, membership, pairing, wire
from rota_sync.errors import REMOVED, Malformed, Removed, Unreachable
from rota_sync.link import online, relay_of
from rota_sync.roster import ADMIN, EDITOR, MEMBER, RUNNER
from rota_sync.space import Space
from rota_sync.store import Store


class Amendment(TypedDict, total=False):
    remove: list[str]
    ranks: dict[str, str]
    policy: bytes


async def create(
    home_space: Space, name: str, person: str, address: str | None, token: str | None
) -> Space:
    """Found an organization, with `person` as its admin. Then show its recovery key.

    `home_space` lends it this device's name and, without an `address`, its relay.
    """
    store, platform = home_space.store, home_space.store.platform
    if not platform.can_run:
        raise BadInput("An organization needs a computer. Create it on one, then add this device.")
    taken = [PERSONAL, *(each.charter.name for each in people.shared_spaces(store))]
    name, person = _checked(name, taken, "name"), _checked(person, [], "person")
    if not (address := address or home_space.state.relay):
        raise BadInput("An organization needs a relay. Say where it is, with --relay URL.", "relay")
    identity = keys.Identity(platform.crypto, platform.random(keys.KEY_SIZE))
    device = home_space.devices()[home_space.device].name
    roster = membership.found_organization(platform, identity, device, person, name)
    space = Space.enter(store, roster, identity)
    try:
        await relay.connect(space, address, token)
    finally:
        if space.state.relay:
            enrol(space)
        else:
            _forget(space)
    return space


def _checked(typed: str, taken: list[str], field: str) -> str:
    name = fields.line("name", typed)
    if not 0 < len(name) <= pairing.MAX_NAME:
        raise BadInput(f"Give a name of 1 to {pairing.MAX_NAME} characters.", field)
    if fields.folded(name) in map(fields.folded, taken):
        raise BadInput(f"The name {name!r} is taken. Choose another.", field)
    return name


def switch(store: Store, to: Space | None) -> None:
    """Choose the space that clients show. None is the personal one. All of them go on running."""
    store.set_setting(SWITCHED, to.id if to and to.shared else None)


def require_admin(space: Space, to_do: str) -> None:
    if not space.roster.role(space.device):
        raise RotaError(REMOVED)
    if not space.roster.is_admin(space.device):
        admins = ", ".join(each.name for each in people.people(space) if each.is_admin)
        raise RotaError(f"Only an admin can {to_do}. Ask one of them: {admins}.")


def _require_computer(space: Space) -> None:
    if space.roster.role(space.device) == EDITOR:
        raise BadInput("This device is an editor, which changes no one's place. Use a runner.")


async def invite(
    space: Space, name: str, rank: str = MEMBER, role: str = RUNNER
) -> pairing.Invitation:
    """Invite a new person. `ops.devices.invite` is for a further device of one's own."""
    _check_rank(rank)
    claims.require_runner(space)
    async with online(space) as talk:
        await talk.until(lambda: talk.exchange.idle)
        require_admin(space, "invite a person")
        name = _checked(name, [each.name for each in people.people(space)], "person")
        person = membership.NewPerson(name, rank)
        return pairing.invite(space, relay_of(space), role, talk.exchange.relay_time, person)


def _check_rank(rank: str) -> None:
    if rank not in (ADMIN, MEMBER):
        raise BadInput(f"{rank!r} is no role. Choose {ADMIN} or {MEMBER}.", "rank")


async def amend(space: Space, wanted: Callable[[], Amendment | None]) -> None:
    """Extend the roster. `wanted` is asked at its head, and again whenever that has moved on."""
    async with online(space) as talk:
        session = talk.exchange
        while amendment := wanted():
            try:
                roster = membership.amend(
                    space.store.platform, space.roster, space.identity, **amendment
                )
            except Malformed as error:
                raise RotaError(f"That cannot be done: {error}.") from error
            reply = await talk.reply(session.ask(wire.Amend(roster.raw[-1])))
            if reply.code == wire.Code.OK:
                break
        await talk.until(lambda: session.idle)


def _keep_an_admin(space: Space, without: list[str], ranks: dict[str, str]) -> None:
    if not space.roster.has_admin(without, ranks):
        raise BadInput(
            "That would leave the organization without an admin who has a runner. "
            "Make someone else an admin first."
        )


async def set_rank(space: Space, person: Person, rank: str) -> None:
    _check_rank(rank)

    def entry() -> Amendment | None:
        require_admin(space, "change a person's role")
        _require_computer(space)
        if space.roster.ranks[person.id] == rank:
            return None
        _keep_an_admin(space, [], {person.id: rank})
        return {"ranks": {person.id: rank}}

    await amend(space, entry)


async def remove(space: Space, person: Person) -> list[str]:
    """Remove all of a person's devices. Returns the ids of the routines that they held."""
    if person.me:
        raise BadInput("That is you. Leave the organization instead.", "person")
    gone: list[str] = []

    def entry() -> Amendment | None:
        require_admin(space, "remove a person")
        _require_computer(space)
        gone[:] = space.roster.devices_of(person.id)
        return {"remove": gone} if gone else None

    await amend(space, entry)
    # They know every webhook's address.
    webhooks.regenerate_all(space)
    await relay.sync(space)
    rows = space.store.rows("SELECT id, holder FROM routines WHERE space = ?", space.id)
    return [id for id, holder in rows if holder in gone]


async def leave(space: Space, *, here_only: bool = False) -> None:
    """Take all of one's devices out, and delete this device's copy of the organization.

    The last person, and a device that has been removed, only delete their copy. So does
    `here_only`, for an organization whose relay is gone.
    """
    if space.store.row("SELECT 1 FROM launches WHERE space = ? AND began", space.id):
        raise RotaError("One of its routines is running here. Wait or stop it, then try again.")

    def entry() -> Amendment | None:
        if len(people.people(space)) == 1:
            return None
        own = space.roster.devices_of(people.person_of(space, space.device))
        _keep_an_admin(space, own, {})
        return {"remove": own}

    try:
        if space.roster.role(space.device) and not here_only:
            with suppress(Removed):
                await relay.sync(space)
                await amend(space, entry)
    except Unreachable as error:
        raise Unreachable(
            f"Leaving needs the relay. {error} If it is gone for good, "
            "`rota org leave --here-only` deletes this device's copy."
        ) from error
    _forget(space)


def _forget(space: Space) -> None:
    from rota_engine.ops import policy

    store = space.store
    with store.transaction():
        if store.setting(SWITCHED) == space.id:
            switch(store, None)
        rest = [each.id for each in people.shared_spaces(store) if each is not space]
        store.set_setting(ORGANIZATIONS, rest or None)
        store.drop_settings(ending=space.id)
        query = "key GLOB 'outbox *' AND json_extract(value, '$.organization') = ?"
        store.rows(f"DELETE FROM settings WHERE {query}", space.id)
        store.drop_space(space.id)
        policy.look_again(space)
