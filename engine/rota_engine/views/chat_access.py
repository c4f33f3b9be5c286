"""What a chat may do. Its mode and saved approvals are kept on one device, and never sync."""

from typing import Any, Final, NamedTuple

from rota_engine.model import powers as p
from rota_engine.model.powers import Powers
from rota_engine.rules import powers, switches
from rota_engine.views import folders, grants, policy
from rota_engine.views.ledger import Ledger
from rota_engine.views.people import same_person
from rota_sync.space import Space

STANDARD: Final = "standard"
FULL_ACCESS: Final = "full"
PLAN: Final = "plan"
MODES: Final = (STANDARD, FULL_ACCESS, PLAN)

NEW_CHATS_SETTING: Final = "new chats in full access"
SETTING: Final = "chat access of "

# What any chat may ask for, call by call, without a switch.
_AT_HAND: Final = Powers({p.WRITE_FOLDER, p.COMMANDS, p.WEB})


class Access(NamedTuple):
    """`full` is what Full access was given for; a switch that is added later is not among it."""

    mode: str = STANDARD
    saved: Powers = Powers()
    full: Powers = Powers()


def binding(ledger: Ledger) -> list[object]:
    """What was allowed is void after a move, in another folder, and once the chat is deleted."""
    folder = ledger.routine.folder if ledger.routine else ""
    path = folders.path_for(ledger.space, ledger.id, folder)
    return [ledger.installation.hex(), folder, path, ledger.chats_deleted]


def access(ledger: Ledger) -> Access:
    kept: dict[str, Any] = ledger.space.store.setting(ledger.space.own(SETTING + ledger.id), {})
    if not kept or kept.get("binding") != binding(ledger):
        return Access(PLAN if kept.get("mode") == PLAN else STANDARD)
    gone = set(kept.get("on", ())) - switched_on(ledger)
    return Access(kept["mode"], *(switches.without(kept[key], gone) for key in ("saved", "full")))


def switched_on(ledger: Ledger) -> Powers:
    """One that goes off later takes along what the chat was allowed with it."""
    return Powers(filter(switches.is_one, powers.asked(ledger.routine) if ledger.routine else ()))


def everything(ledger: Ledger) -> Powers:
    """What Full access would give now."""
    return askable(ledger, here=True) | {p.COMMANDS_NETWORK, p.FULL}


def askable(ledger: Ledger, *, here: bool) -> Powers:
    """The powers whose tools a chat is offered. `here` says that the holder's user is writing."""
    assert ledger.routine
    if not here:
        return _AT_HAND
    state = grants.standing(ledger)
    if not ledger.routine.standalone:
        return _AT_HAND | state.held - {p.FULL}
    whole = p.values(ledger.routine.switches, p.CONNECTOR_ALL)
    return _AT_HAND | state.asked | {p.named(p.CONNECTOR_WRITE, name) for name in whole}


def held(ledger: Ledger, sender: str) -> Powers:
    """What a chat does without asking, for a message from that device."""
    space, state = ledger.space, grants.standing(ledger)
    if not same_person(space, space.device, sender):
        return Powers({p.CHAT_FILES})
    free = (powers.free(state.asked) & state.held) - {p.GIT_FETCH} | {p.CHAT_FILES}
    if sender != space.device:
        return free
    own = access(ledger)
    allowed = free | own.saved | (own.full & everything(ledger))
    assert ledger.routine
    if ledger.routine.standalone:
        return allowed  # Its grant only lets in colleagues, or names devices that may answer.
    inherited = state.held - powers.writing_outside(state.held) - {p.FULL, p.CHECK, p.GIT_FETCH}
    return allowed | inherited


def needs_resume(ledger: Ledger) -> bool:
    return policy.is_paused(ledger.space, ledger.id) and access(ledger).mode == FULL_ACCESS


def starts_in_full_access(space: Space) -> bool:
    return bool(space.store.setting(NEW_CHATS_SETTING))


def saved_approvals(space: Space) -> list[tuple[str, str]]:
    """Each chat's id with each power that was saved for it on this device."""
    return [(each.id, power) for each in with_access(space) for power in sorted(access(each).saved)]


def with_access(space: Space) -> list[Ledger]:
    """The chats of this space that have been given a mode or an approval on this device."""
    keys = space.store.rows("SELECT key FROM settings WHERE key GLOB ?", f"{SETTING}*")
    ids = sorted({key.removeprefix(SETTING).removesuffix(space.own("")) for (key,) in keys})
    return [Ledger(space, id) for id in ids]
