"""What the policies of this device's organizations leave of a routine, a private one too."""

from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Final, NamedTuple

from rota_engine.model import powers as p
from rota_engine.model.policy import STRICTEST, Policy
from rota_engine.model.powers import Powers, kind_of
from rota_engine.model.routine import Routine
from rota_engine.views import people
from rota_sync.encoding import decode
from rota_sync.errors import Malformed
from rota_sync.space import Space
from rota_sync.store import Store

# Ten seconds short of a minute, which leaves a run the time to stop.
CONFIRMED_FOR = 50.0

# This device's settings: when an organization's relay last showed that its policy is the newest,
# and the chats that lost full access because it had not.
CONFIRMED: Final = "policy confirmed"
PAUSED: Final = "paused full access of "

RULED_OUT: Final = "An organization's policy does not allow that. Ask one of its admins."

_BY_FULL_ACCESS: Final = frozenset({p.FULL, p.CONNECTOR_WRITE, p.COMMANDS_NETWORK})
NEEDS_RESUME: Final = (
    "Full access in this chat was paused, because a policy could not be confirmed. "
    "Resume it to go on. `rota org resume CHAT` does that."
)


class Version(NamedTuple):
    """Give `number` back with a change, so that one made meanwhile is not overwritten."""

    number: int
    policy: Policy


class Enrolment(NamedTuple):
    space: Space
    policy: Policy
    full_access: bool  # For this device's person.


@lru_cache(maxsize=64)
def read(signed: bytes) -> Policy:
    with suppress(Malformed):
        return decode(Policy, signed)
    return STRICTEST


def current(space: Space) -> Version:
    versions = space.charter.policies
    return Version(len(versions), read(versions[-1][1]) if versions else Policy())


def enrolments(store: Store) -> list[Enrolment]:
    """A device that has been removed is bound no longer."""
    found = []
    for space in people.shared_spaces(store):
        if space.roster.role(me := space.device):
            policy = current(space).policy
            found.append(
                Enrolment(space, policy, policy.gives_full_access(people.person_of(space, me)))
            )
    return found


def with_full_access(space: Space) -> list[people.Person]:
    """Those whom "turn off for everyone" would affect."""
    policy = current(space).policy
    return [each for each in people.people(space) if policy.gives_full_access(each.id)]


def allowed(space: Space, powers: Powers) -> Powers:
    for _, policy, full_access in enrolments(space.store):
        gone = set(_BY_FULL_ACCESS) if p.FULL in powers and not full_access else set()
        for kind in map(kind_of, powers):
            is_command = kind.startswith(p.COMMANDS) or kind in (p.SCRIPTS, p.CHECK)
            is_browser = kind.startswith(p.BROWSER)
            if (is_command and not policy.commands) or (is_browser and not policy.browser):
                gone.add(kind)
        powers = Powers(power for power in powers if kind_of(power) not in gone)
    return powers


def refusal(space: Space, routine: Routine, powers: Powers, *, chat: bool) -> str | None:
    """Why it may not run here at all. `powers` are those that `allowed` has not narrowed yet."""
    enrolled = enrolments(space.store)
    for shared, policy, full_access in enrolled:
        whose = f"The policy of {_name(shared, space)}"
        if not (policy.routines or chat):
            return f"{whose} turns routines off."
        if against := _against_model(shared, space, routine.model_used, policy):
            return against
        if p.CHECK in powers and not (policy.commands or chat):
            return f"{whose} turns commands off, and it has a check or only-if command."
        # A chat that is not to ask would go on acting without asking, whatever was taken from it.
        if chat and p.FULL in powers and not full_access:
            return f"{whose} turns full access off. Set the chat to Standard."
    if not enrolled or p.FULL not in powers or not all(each.full_access for each in enrolled):
        return None
    if chat and is_paused(space, routine.id):
        return NEEDS_RESUME
    for shared, *_ in enrolled:
        if confirmed_until(shared) <= space.now():
            return (
                f"Full access is paused: the policy of {_name(shared, space)} could not be "
                "confirmed with its relay in the last minute."
            )
    return None


def gives_full_access(store: Store) -> bool:
    return all(each.full_access for each in enrolments(store))


def routines_are_off(store: Store) -> bool:
    return not all(each.policy.routines for each in enrolments(store))


def model_refusal(space: Space, name: str) -> str | None:
    """For a call outside any run. The default model's `name` is ""."""
    found = (_against_model(e.space, space, name, e.policy) for e in enrolments(space.store))
    return next(filter(None, found), None)


def confirmed_until(space: Space) -> float:
    at: float = space.store.setting(space.own(CONFIRMED), 0)
    # A confirmation from the future shows only that the clock was set back.
    return at + CONFIRMED_FOR if at <= space.now() else 0


def is_paused(space: Space, chat: str) -> bool:
    """Whether a chat in Full access waits for Resume."""
    return bool(space.store.setting(space.own(PAUSED + chat)))


def _name(shared: Space, told_in: Space) -> str:
    """A reason syncs, and one organization is not to learn of another."""
    return (
        "another organization" if told_in.shared and told_in is not shared else shared.charter.name
    )


def _against_model(shared: Space, told_in: Space, name: str, policy: Policy) -> str | None:
    """By the provider's id, since each computer names its models as it likes."""
    if policy.models is None:
        return None
    store = shared.store
    wanted = (name or store.setting("default model", "")).casefold()
    for setup in store.setting("models", []):
        if setup["name"].casefold() == wanted:
            names = (setup["id"].casefold(), f"{setup['provider']}/{setup['id']}".casefold())
            fits = any(fnmatchcase(n, each.casefold()) for n in names for each in policy.models)
            whose = f"The policy of {_name(shared, told_in)}"
            why = f"{whose} does not allow the model {setup['id']}. Choose another."
            return None if fits else why
    return None
