"""How a routine stands with its grant, and what a review shows."""

import json
from collections.abc import Mapping
from hashlib import sha256
from typing import Final, NamedTuple

from rota_engine.model import facts as kinds
from rota_engine.model.powers import Powers
from rota_engine.rules import powers, switches
from rota_engine.views import policy
from rota_engine.views.ledger import Ledger
from rota_engine.views.people import is_shared

NEVER_GRANTED: Final = "It has not been approved on its runner yet."

_RULED_OUT: Final = "An organization's policy rules this out for now."


class Standing(NamedTuple):
    """`held` is what a run may use. `why` says why the rest is not, if there is a rest."""

    asked: Powers
    held: Powers
    why: str | None

    @property
    def blocked(self) -> bool:
        return not powers.can_go_without(self.asked - self.held)


class Power(NamedTuple):
    name: str
    words: str
    risk: str
    new: bool


class Change(NamedTuple):
    label: str
    before: str
    after: str


class Review(NamedTuple):
    """An approval screen. Give `token` back when approving, so that exactly this is signed."""

    routine: str
    why: str | None  # None if nothing needs review.
    powers: list[Power]
    terms: dict[str, str]
    changes: list[Change]  # Since the last approval; empty for a first one.
    answerers: list[str]  # Ids of the other devices whose answers the holder accepts.
    hindrance: str | None  # Why this device cannot approve it.
    token: str


def terms(ledger: Ledger) -> dict[str, str]:
    assert ledger.routine
    return powers.terms(ledger.routine, ledger.chats_deleted, shared=is_shared(ledger.space))


def free_in(ledger: Ledger, asked: Powers) -> Powers:
    """In an organization nothing is, since other people can edit what a computer runs."""
    return Powers() if is_shared(ledger.space) else powers.free(asked)


def standing(ledger: Ledger) -> Standing:
    assert ledger.routine
    asked = powers.asked(ledger.routine)
    free = free_in(ledger, asked)
    if asked == free:
        return Standing(asked, asked, None)
    why = NEVER_GRANTED if ledger.grant is None else _why_ended(ledger)
    return Standing(asked, free if why else asked, why)


def _why_ended(ledger: Ledger) -> str | None:
    """The revocation names only the first change, and someone may have made another since."""
    first, now = ledger.revoked, mismatch(ledger)
    by_a_person = any(each.final for each in ledger.revocations)
    return f"{first} {now}" if by_a_person and now else now or first


def granted(ledger: Ledger) -> Powers:
    """What the latest grant gave, less what has been narrowed away since."""
    if ledger.grant is None:
        return Powers()
    given = Powers(ledger.grant.body(kinds.Grant).powers)
    limits = [given, *(Powers(each.kept) for each in ledger.revocations if not each.reason)]
    named = Powers().union(*limits)
    return Powers(each for each in named if all(powers.covers(limit, each) for limit in limits))


def approved_terms(ledger: Ledger) -> list[dict[str, str]]:
    """Those of the latest grant, and what each narrowing has left of them since."""
    assert ledger.grant
    signed = ledger.grant.body(kinds.Grant).terms
    return [signed, *(signed | each.starts for each in ledger.revocations if each.starts)]


def mismatch(ledger: Ledger) -> str | None:
    """How the routine's synced fields have gone beyond its latest grant."""
    assert ledger.grant and ledger.routine
    asked = powers.asked(ledger.routine)
    now = terms(ledger)
    changed = next(filter(None, (difference(each, now) for each in approved_terms(ledger))), None)
    if powers.beyond(asked - free_in(ledger, asked), granted(ledger)):
        return f"It asks for more than was approved. {changed or ''}".strip()
    return changed


def difference(approved: Mapping[str, str], now: Mapping[str, str]) -> str | None:
    """A term that is gone belonged to a power that is gone, which needs no review."""
    labels = [each.label for each in _changes(approved, now) if not powers.is_narrower(*each)]
    return f"Changed since it was approved: {', '.join(labels)}." if labels else None


def _changes(approved: Mapping[str, str], now: Mapping[str, str]) -> list[Change]:
    return [
        Change(label, approved.get(label, ""), text)
        for label, text in now.items()
        if approved.get(label) != text
    ]


def digest(*parts: object) -> str:
    return sha256(json.dumps(parts, sort_keys=True, default=sorted).encode()).hexdigest()


def review(
    ledger: Ledger,
    local: Mapping[str, str] | None = None,
    local_before: Mapping[str, str] | None = None,
) -> Review:
    """The holder adds the terms that only it knows, as they are and as they were approved."""
    now, grant = terms(ledger) | dict(local or {}), ledger.grant
    before = grant.body(kinds.Grant).terms | dict(local_before or {}) if grant else now
    asked, _, why = standing(ledger)
    new = powers.beyond(asked - free_in(ledger, asked), granted(ledger))
    # Only the runner knows which organizations it is enrolled in.
    left = policy.allowed(ledger.space, asked) if ledger.grantee == ledger.space.device else asked
    lines = []
    for power in switches.in_order(asked):
        words, risk = switches.meaning(power)[:2]
        risk = risk if power in left else f"{_RULED_OUT} {risk}".strip()
        lines.append(Power(power, words, risk, new=power in new))
    return Review(
        *(ledger.id, why, lines, now, _changes(before, now), ledger.answerers),
        hindrance=_hindrance(ledger, asked),
        token=digest(ledger.id, asked, now),
    )


def _hindrance(ledger: Ledger, asked: Powers) -> str | None:
    space = ledger.space
    if ledger.holder is None:
        return "It is not installed. Install it on a runner, and approve it there."
    if ledger.grantee == space.device:
        return None
    holder = space.devices()[ledger.holder].name
    if not powers.can_be_answered(asked):
        return f"Full access is only ever given on its runner. Approve it on {holder}."
    return None if space.device in ledger.answerers else not_named(holder)


def not_named(holder: str) -> str:
    return (
        f"Only {holder}, which runs it, can approve that. To answer from here in future, name "
        "this device in the review there. `rota grant ROUTINE --trust DEVICE` does that too."
    )
