"""The call that a routine's latest run stopped at, and the one that its chat stopped at."""

from typing import Final, NamedTuple

from rota_engine.model import facts as kinds
from rota_engine.model.occurrence import continuing
from rota_engine.model.powers import NEVER, Powers
from rota_engine.rules import powers, switches
from rota_engine.views import grants, policy, running, runs, spend
from rota_engine.views.ledger import Ledger
from rota_engine.views.runs import RunView

# Skips and dry runs may lie between a refusal and now.
_LOOK_BACK = 10
_PAGE_IS_GONE: Final = (
    "The page closed with the run, so this one call cannot be made. If you allow such calls "
    "always, the run goes on and opens the page again."
)
_ONLY_ALWAYS: Final = (
    "The page closed with the run, so this one call cannot be made. Switch it on for good on the "
    "runner, and run it again."
)


class Pending(NamedTuple):
    """A refused call that waits for an answer."""

    run: RunView
    call: kinds.Refused
    needs: list[switches.Meaning]
    hindrance: str | None  # Why this device cannot approve it.
    can_be_kept: bool  # Whether "always" is a possible answer.
    not_once: str | None = None  # Why "once" is not one.


def pending(ledger: Ledger) -> list[Pending]:
    """At most one of a run and one of its chat: a later run takes the place of an earlier."""
    found = (_latest(ledger, chat=chat) for chat in (False, True))
    return [_described(ledger, view) for view in found if view and _is_open(ledger, view)]


def _latest(ledger: Ledger, *, chat: bool) -> RunView | None:
    views = runs.recorded(ledger, [*ledger.select(kinds.START), *ledger.outcomes(_LOOK_BACK, chat)])
    return next((v for v in views if v.run.began and v.in_chat == chat and not v.dry), None)


def _is_open(ledger: Ledger, view: RunView) -> bool:
    if not (view.run.refused and view.fact) or ledger.deleted:
        return False
    key = continuing(view.id, chat=view.in_chat)
    answered = ledger.runs_of(key) or any(each.key == key for each in ledger.requests)
    if answered or ledger.select(kinds.DENIAL, "AND number = ?", view.fact.number):
        return False
    if view.fact.number <= ledger.cleared_through:
        return False
    return NEVER not in view.run.refused.powers or view.fact.number > ledger.read_through


def _described(ledger: Ledger, view: RunView) -> Pending:
    call = view.run.refused
    assert call
    needed = switches.in_order(set(call.powers) - {NEVER})
    keeps = all(map(powers.can_be_kept, needed)) and _can_keep(ledger, view)
    not_once = None if powers.can_be_made_later(call.tool) else _PAGE_IS_GONE
    hindrance = _hindrance(ledger, view) or (_ONLY_ALWAYS if not_once and not keeps else None)
    needs = [*map(switches.meaning, needed)]
    if hindrance:
        return Pending(view, call, needs, hindrance, can_be_kept=False)
    return Pending(view, call, needs, None, keeps, not_once)


def _hindrance(ledger: Ledger, view: RunView) -> str | None:
    """A run goes on only once, so an approval that would be skipped is not taken at all."""
    call, space, routine = view.run.refused, ledger.space, ledger.routine
    assert call and view.fact and routine
    standing, needed = grants.standing(ledger), Powers(call.powers)
    if NEVER in needed:
        return "Nothing can allow this call. Change the instructions, or the folder."
    if ledger.holder != view.fact.author:
        return "The routine has moved since, so this run cannot go on. Run it again."
    if space.device not in (ledger.holder, *ledger.answerers):
        return grants.not_named(view.run.device)
    if not view.in_chat and standing.blocked:
        return f"The routine needs review first. {standing.why} Use `rota grant` for that."
    if ledger.holder == space.device and policy.allowed(space, needed) != needed:
        return policy.RULED_OUT
    return spend.exhausted(space, routine, space.now(), chat=view.in_chat)


def _can_keep(ledger: Ledger, view: RunView) -> bool:
    here, standing = ledger.holder == ledger.space.device, grants.standing(ledger)
    # A chat's saved approvals belong to its runner, and to messages that are typed there.
    if view.in_chat:
        return here and running.is_typed_here(ledger, view.occurrence)
    # A routine that needs no grant can be edited unnoticed. Its runner compares it with the run.
    vouched = here or (not ledger.revoked and powers.can_be_answered(standing.asked))
    return vouched and not standing.why
