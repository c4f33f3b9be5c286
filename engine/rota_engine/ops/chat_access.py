"""Setting a chat's mode and its saved approvals, on this device."""

from rota_engine.model.errors import BadInput, RotaError
from rota_engine.model.powers import Powers
from rota_engine.ops import runs
from rota_engine.views import chat_access as view
from rota_engine.views import policy
from rota_engine.views.chat_access import FULL_ACCESS, MODES, PLAN, Access
from rota_engine.views.editing import existing
from rota_engine.views.ledger import Ledger
from rota_sync.space import Space


def set_mode(space: Space, id: str, mode: str, shown: Powers | None = None) -> None:
    """Giving or withdrawing Full access, or going into plan mode, stops the answer under way.

    It covers no more than the powers that the user was `shown`, if they were shown any.
    """
    if mode not in MODES:
        raise BadInput(f"{mode!r} is no mode of a chat. Choose from: {', '.join(MODES)}.", "mode")
    with space.store.transaction():
        ledger = existing(space, id)
        if mode == FULL_ACCESS and ledger.holder != space.device:
            raise BadInput("Full access is only given on the computer that answers the chat.")
        _check_policy(space, full=mode == FULL_ACCESS)
        before = view.access(ledger)
        full = view.everything(ledger) if mode == FULL_ACCESS else Powers()
        full = full if shown is None else full & shown
        _keep(ledger, before._replace(mode=mode, full=full))
        if full != before.full or mode == PLAN != before.mode:
            runs.stop(space, id, chat=True)


def begin(space: Space, id: str) -> None:
    """Give a new chat its first mode. That holds for one folder, so bind its folder first."""
    wanted = view.starts_in_full_access(space) and policy.gives_full_access(space.store)
    if wanted and Ledger(space, id).holder == space.device:
        set_mode(space, id, FULL_ACCESS)


def save(ledger: Ledger, powers: Powers) -> None:
    before = view.access(ledger)
    _keep(ledger, before._replace(saved=before.saved | powers))


def revoke(space: Space, id: str | None = None, power: str | None = None) -> int:
    """Forget saved approvals: one, a chat's, or all. It stops their work. Returns how many."""
    with space.store.transaction():
        found = [
            (chat, saved)
            for chat, saved in view.saved_approvals(space)
            if id in (None, chat) and power in (None, saved)
        ]
        for chat, saved in found:
            ledger = Ledger(space, chat)
            before = view.access(ledger)
            _keep(ledger, before._replace(saved=before.saved - {saved}))
        for chat in dict(found):
            runs.stop(space, chat, chat=True)
    return len(found)


def start_in_full_access(space: Space, on: bool) -> None:
    _check_policy(space, full=on)
    space.store.set_setting(view.NEW_CHATS_SETTING, on or None)


def _check_policy(space: Space, *, full: bool) -> None:
    if full and not policy.gives_full_access(space.store):
        raise RotaError(policy.RULED_OUT)


def _keep(ledger: Ledger, access: Access) -> None:
    kept = {"mode": access.mode, "saved": sorted(access.saved), "full": sorted(access.full)}
    kept["on"] = sorted(view.switched_on(ledger))
    with ledger.space.store.transaction():
        ledger.space.store.set_setting(
            ledger.space.own(view.SETTING + ledger.id), kept | {"binding": view.binding(ledger)}
        )
        ledger.space.touch(ledger.id)
