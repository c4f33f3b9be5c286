"""Giving, narrowing and revoking a routine's grant."""

from collections.abc import Sequence

from rota_engine.model import facts as kinds
from rota_engine.model.errors import BadInput, RotaError
from rota_engine.rules import powers
from rota_engine.views import grants
from rota_engine.views.editing import existing
from rota_engine.views.ledger import Ledger
from rota_sync.space import Space

ANSWER_LIFETIME = 24 * 3600

CHANGED_MEANWHILE = "The routine changed while you were reading. Nothing was approved; look again."


def sign(ledger: Ledger, local_digest: str, answerers: Sequence[str]) -> None:
    """Grant what the routine asks for now. Only the holder's signature counts."""
    assert ledger.claim and ledger.routine
    asked, facts = sorted(powers.asked(ledger.routine)), ledger.space.facts
    body = kinds.Grant(ledger.installation, asked, grants.terms(ledger), local_digest, [*answerers])
    me = ledger.space.device
    earlier = [
        *ledger.select(kinds.GRANT, "AND author = ?", me),
        *ledger.select(kinds.REVOCATION, "AND key = ?", me),
    ]
    number = max((fact.number for fact in earlier), default=0) + 1
    facts.add(facts.make(kinds.GRANT, ledger.id, body, number=number))


def revoke(space: Space, id: str) -> bool:
    """From any device. It also ends the answers of named devices. False if there was no grant."""
    with space.store.transaction():
        given = [each for each in granted_ledgers(existing(space, id)) if not _is_final(each)]
        for ledger in given:
            end(
                ledger,
                f"Its grant was revoked on {space.devices()[space.device].name}.",
                final=True,
            )
    return bool(given)


def _is_final(ledger: Ledger) -> bool:
    return any(each.final for each in ledger.revocations)


def granted_ledgers(ledger: Ledger) -> list[Ledger]:
    """One for the holder and one for a standby, if they have ever been given a grant."""
    runners = ledger.runners if kinds.GRANT in ledger.counts else []
    ledgers = (ledger if each == ledger.grantee else ledger.for_runner(each) for each in runners)
    return [each for each in ledgers if each.grant]


def end(ledger: Ledger, reason: str, *, final: bool) -> None:
    _withdraw(ledger, kinds.Revocation([], reason, final))


def follow_edit(ledger: Ledger) -> None:
    """Record what an edit has cost the grant, so that undoing the edit revives nothing."""
    for each in granted_ledgers(ledger):
        _follow_edit(each)


def _follow_edit(ledger: Ledger) -> None:
    if ledger.revoked or ledger.routine is None:
        return
    asked = powers.asked(ledger.routine)
    if reason := grants.mismatch(ledger):
        end(ledger, reason, final=False)
        return
    held, starts = grants.granted(ledger), powers.starts(grants.terms(ledger))
    is_noted = any(starts.items() <= each.items() for each in grants.approved_terms(ledger))
    if held - grants.free_in(ledger, held) - asked or not is_noted:
        _withdraw(ledger, kinds.Revocation(sorted(asked), "", False, starts))


def _withdraw(ledger: Ledger, body: kinds.Revocation) -> None:
    grant, facts = ledger.grant, ledger.space.facts
    assert grant
    facts.add(facts.make(kinds.REVOCATION, ledger.id, body, number=grant.number, key=grant.author))


def consent(space: Space, id: str, token: str) -> None:
    """Answer a review from a named device. The holder signs it, if nothing has changed since."""
    with space.store.transaction():
        ledger = existing(space, id)
        review = grants.review(ledger)
        if review.hindrance:
            raise RotaError(review.hindrance)
        if token != review.token:
            raise BadInput(CHANGED_MEANWHILE)
        assert ledger.grant and ledger.holder
        body = kinds.Answered(ledger.holder, space.now() + ANSWER_LIFETIME, token)
        space.facts.add(space.facts.make(kinds.CONSENT, id, body, number=ledger.grant.number))


def is_consented(ledger: Ledger) -> bool:
    """Whether a named device has approved exactly what the routine asks for now."""
    if ledger.grant is None or kinds.CONSENT not in ledger.counts or ledger.routine is None:
        return False
    review, now = grants.review(ledger), ledger.space.now()
    if review.why is None or not powers.can_be_answered(powers.asked(ledger.routine)):
        return False
    answers = ledger.select(kinds.CONSENT, "AND number = ?", ledger.grant.number)
    bodies = (fact.body(kinds.Answered) for fact in answers if fact.author in ledger.answerers)
    expected = (ledger.holder, review.token)
    return any((each.target, each.hash) == expected and now <= each.expires for each in bodies)
