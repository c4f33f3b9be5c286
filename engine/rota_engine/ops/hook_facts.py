"""The facts that hold a webhook's address, signature and refusals. The latest of each counts."""

from typing import Final

from rota_engine.model.webhook import ADDRESS, HOOK, REFUSALS, SIGNING, Hook
from rota_engine.views import webhooks
from rota_engine.views.ledger import Ledger
from rota_sync import addresses, hooks
from rota_sync.space import Space

SECRET_SIZE: Final = 24


def state(space: Space, id: str, key: str, body: Hook) -> None:
    """Call in a transaction."""
    before = webhooks.latest(Ledger(space, id), key)
    number = before.number + 1 if before else 1
    space.facts.add(space.facts.make(HOOK, id, body, number=number, key=key))


def tidy(ledger: Ledger) -> None:
    space, id = ledger.space, ledger.id
    for key in (ADDRESS, SIGNING, REFUSALS):
        if top := webhooks.latest(ledger, key):
            older = "subject = ? AND kind = ? AND key = ? AND number < ?"
            space.facts.drop(older, id, HOOK, key, top.number)
    secret = webhooks.stated(ledger, ADDRESS).secret
    hash, before = hooks.address_hash(secret) if secret else None, addresses.of(space, id)
    if not webhooks.is_wanted(ledger):
        # It was live until now. Undoing the deletion or the edit must not bring it back.
        if hash and hash == before:
            state(space, id, ADDRESS, Hook())
        hash = None
    if hash != before:
        addresses.keep(space, id, hash)


def set_address(space: Space, id: str, secret: bytes) -> None:
    state(space, id, ADDRESS, Hook(secret.hex(), epoch=space.roster.epochs[-1]))


def new_address(space: Space, id: str) -> None:
    set_address(space, id, space.store.platform.random(SECRET_SIZE))
