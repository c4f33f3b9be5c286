"""Giving a routine a webhook, replacing its address, and requiring a signature. Any device may.

These only write. Each session brings the relay's addresses in step with what it has sent.
"""

from rota_engine.model import trigger
from rota_engine.model.errors import BadInput
from rota_engine.model.trigger import WEBHOOK, Trigger
from rota_engine.model.webhook import ADDRESS, REFUSALS, SIGNING, Hook
from rota_engine.ops.hook_facts import SECRET_SIZE, new_address, set_address, state
from rota_engine.ops.routines import edit
from rota_engine.rules import signatures
from rota_engine.views import webhooks
from rota_engine.views.editing import routine_of
from rota_engine.views.ledger import Ledger
from rota_sync import addresses, keys
from rota_sync.space import Space


def turn_on(space: Space, id: str, *, regenerate: bool = False) -> None:
    """Add the trigger and an address, whichever it lacks."""
    with space.store.transaction():
        routine = routine_of(space, id)
        if Ledger(space, id).deleted:
            raise BadInput(f"{routine.name} is in the trash. Restore it first.")
        if not routine.has(WEBHOOK):
            edit(space, id, {"triggers": trigger.written([*routine.started_by, Trigger(WEBHOOK)])})
        elif regenerate or not webhooks.stated(Ledger(space, id), ADDRESS).secret:
            new_address(space, id)


def turn_off(space: Space, id: str) -> None:
    """Requests that were accepted still run."""
    with space.store.transaction():
        others = (each for each in routine_of(space, id).started_by if each.kind != WEBHOOK)
        edit(space, id, {"triggers": trigger.written(others)})


def regenerate_all(space: Space) -> None:
    """Replace each address that a removed device may know. Call at the log's head.

    Several devices may do so at once, so the new one follows from the old and the space's new key.
    """
    epoch = space.roster.epochs[-1]
    with space.store.transaction():
        for id in addresses.table(space).values():
            old = webhooks.stated(Ledger(space, id), ADDRESS)
            if old.epoch < epoch and epoch in space.keyring:
                secret = keys.derive(space.keyring[epoch], f"address after {old.secret}")
                set_address(space, id, secret[:SECRET_SIZE])


def new_secret(space: Space) -> str:
    return signatures.new_secret(space.store.platform.random(SECRET_SIZE))


def require_signature(space: Space, id: str, secret: str | None = None) -> None:
    """With no `secret` from the sender, it keeps the one that it has or makes one."""
    with space.store.transaction():
        current = webhooks.stated(Ledger(space, id), SIGNING).secret
        chosen = (current or new_secret(space)) if secret is None else signatures.checked(secret)
        if chosen != current:
            state(space, id, SIGNING, Hook(chosen))


def accept_unsigned(space: Space, id: str) -> None:
    with space.store.transaction():
        ledger = Ledger(space, id)
        refusals = webhooks.stated(ledger, REFUSALS)
        if webhooks.stated(ledger, SIGNING).secret:
            state(space, id, SIGNING, Hook())
        if refusals.refused and not refusals.mended:
            state(space, id, REFUSALS, refusals._replace(mended=True))


def choose_port(space: Space, port: int) -> None:
    """For all of this device's addresses on loopback."""
    if not 1024 <= port <= 65535:
        raise BadInput("Choose a port from 1024 to 65535.", "port")
    with space.store.transaction():
        space.store.set_setting(webhooks.PORT_SETTING.format(space), port)
        note_problem(space, None)


def note_problem(space: Space, problem: str | None) -> None:
    """Why the port cannot be opened, which each routine with an address then shows."""
    key = webhooks.PROBLEM_SETTING.format(space)
    if space.store.setting(key) != problem:
        with space.store.transaction():
            space.store.set_setting(key, problem)
            for id in addresses.table(space).values():
                space.touch(id)
