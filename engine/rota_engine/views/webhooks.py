"""A routine's webhook: its address, its signature, and what its holder has refused."""

from typing import Final, NamedTuple

from rota_engine.model.trigger import WEBHOOK
from rota_engine.model.webhook import ADDRESS, HOOK, REFUSALS, SIGNING, Hook
from rota_engine.views import routines
from rota_engine.views.ledger import Ledger
from rota_sync import addresses, hooks
from rota_sync.facts import Fact
from rota_sync.space import Space

# This device's settings for a space: the chosen port, the one last opened, and why it cannot be.
PORT_SETTING: Final = "webhook port in {0.id}"
SERVED_SETTING: Final = "webhook port served in {0.id}"
PROBLEM_SETTING: Final = "webhook problem in {0.id}"
TOO_OLD: Final = (
    "The relay is too old for webhooks. Upgrade Rota there, and this address will work."
)
# Below the ports that systems hand out to outgoing connections.
_FIRST_PORT, _PORTS = 20_000, 10_000


class Webhook(NamedTuple):
    """`url` is None without an address. `problem` says why that would not answer."""

    url: str | None
    signing_secret: str | None
    refusals: Hook
    problem: str | None


def latest(ledger: Ledger, key: str) -> Fact | None:
    return next(
        iter(ledger.select(HOOK, "AND key = ? ORDER BY number DESC, id LIMIT 1", key)), None
    )


def stated(ledger: Ledger, key: str) -> Hook:
    return fact.body(Hook) if (fact := latest(ledger, key)) else Hook()


def is_wanted(ledger: Ledger) -> bool:
    return bool(ledger.routine and ledger.routine.has(WEBHOOK) and not ledger.deleted)


def ever_had_one(space: Space, id: str) -> bool:
    return HOOK in Ledger(space, id).counts


def addressed(space: Space) -> list[routines.RoutineView]:
    """The routines that a request can start."""
    return [routines.get(space, id) for id in sorted(addresses.table(space).values())]


def is_unsent(space: Space, id: str) -> bool:
    """Whether the relay has yet to hear of the address."""
    fact, query = latest(Ledger(space, id), ADDRESS), "SELECT 1 FROM outbox WHERE fact = ?"
    return bool(fact and space.store.row(query, fact.id))


def is_served(space: Space) -> bool:
    """Whether `rota up` has ever listened on the port."""
    return bool(space.store.setting(SERVED_SETTING.format(space)) == port(space))


def port(space: Space) -> int:
    chosen = space.store.setting(PORT_SETTING.format(space))
    return int(chosen or _FIRST_PORT + int(space.id[:8], 16) % _PORTS)


def get(space: Space, id: str) -> Webhook:
    ledger, relay = Ledger(space, id), space.state.relay
    secret = stated(ledger, ADDRESS).secret if is_wanted(ledger) else ""
    base = relay or f"http://127.0.0.1:{port(space)}"
    url = base + hooks.PATH.format(space=space.id, secret=secret) if secret else None
    if relay:
        problem = TOO_OLD if addresses.relay_is_old(space) else None
    else:
        problem = space.store.setting(PROBLEM_SETTING.format(space))
    signing = stated(ledger, SIGNING).secret or None
    return Webhook(url, signing, stated(ledger, REFUSALS), problem if url else None)


def refusal_words(refusals: Hook) -> str:
    many = f"{refusals.refused:,} requests. The last one:" if refusals.refused > 1 else "a request."
    return f"Its webhook has refused {many} {refusals.reason}"


def troubles(ledger: Ledger) -> list[str]:
    """For the Inbox."""
    if not is_wanted(ledger):
        return []
    if not stated(ledger, ADDRESS).secret:
        return [
            "Its webhook has no address yet. Make one on its page. `rota webhook` does that too."
        ]
    space, refusals = ledger.space, stated(ledger, REFUSALS)
    refused = [refusal_words(refusals)] if refusals.refused and not refusals.mended else []
    problem = space.store.setting(PROBLEM_SETTING.format(space))
    return [f"Its webhook does not answer. {problem}", *refused] if problem else refused
