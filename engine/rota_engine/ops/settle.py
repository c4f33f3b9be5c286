"""After each write about a routine: drop the facts that no longer matter, and redo its list row.

What is dropped depends only on other facts, never on a clock, so all devices come to agree.
"""

from rota_engine.model import delivery, spend, watch, webhook
from rota_engine.model import facts as kinds
from rota_engine.ops import (
    boards,
    deliveries,
    events,
    files,
    grants,
    hook_facts,
    latecomers,
    rows,
    watches,
)
from rota_engine.ops import spend as spend_ops
from rota_engine.views import links
from rota_engine.views.ledger import IN_CHAT, RUNS, Ledger
from rota_sync.space import Space

_ONLY_THE_TOP = (
    kinds.CLAIM,
    kinds.TOMBSTONE,
    kinds.NAME,
    kinds.FOLDERS,
    kinds.ANSWER,
    kinds.CLEARED,
    kinds.READINESS,
    kinds.CONTACT,
)
# An outcome replaces its start, and a longer run of skips replaces the shorter. Few keys have two
# facts, and the index alone tells which, so the join need not visit every run.
_REPLACED = f"""id IN (
    SELECT old.id FROM facts old JOIN facts new
        ON new.space = old.space AND new.subject = old.subject AND new.key = old.key
    WHERE old.space = ?1 AND old.subject = ?2 AND new.kind = '{kinds.OUTCOME}'
        AND old.key IN (SELECT key FROM facts WHERE space = ?1 AND subject = ?2 AND key > ''
                        GROUP BY key HAVING count(*) > 1)
        AND (old.kind = '{kinds.START}' OR (old.kind = new.kind AND old.at < new.at)))"""
# The dispatcher would end this wait itself, but with a commit of its own.
_END_OF_A_WAIT = f"""DELETE FROM waiting WHERE space = ?1 AND routine = ?2 AND EXISTS (
    SELECT 1 FROM facts WHERE space = ?1 AND subject = ?2 AND +kind = '{kinds.START}'
    AND key > occurrence || ' ' AND key < occurrence || '!')"""


def settle(space: Space, subject: str) -> None:
    ledger = Ledger(space, subject)
    if kinds.PURGE in ledger.counts:
        space.facts.drop("subject = ? AND kind != ?", subject, kinds.PURGE)
        space.documents.drop(subject)
        space.store.drop_settings(ending=space.own(f" of {subject}"))
        for follower in links.to(space, subject, links.FOLLOWER):
            space.touch(follower)
    elif ledger.counts:
        _tidy(ledger)
        if kinds.START in ledger.counts:
            space.store.rows(_END_OF_A_WAIT, space.id, subject)
        # The device that edits does this too, but it may not have heard of the grant yet.
        if kinds.GRANT in ledger.counts and space.device in ledger.runners:
            grants.follow_edit(ledger)
    if name := ledger.top(kinds.NAME):
        query = "UPDATE devices SET name = ? WHERE space = ? AND id = ?"
        space.store.rows(query, name.body(kinds.Name).name, space.id, subject)
    if ledger.routine:
        rows.write(ledger, ledger.routine)
    else:
        rows.remove(space, subject)


def _tidy(ledger: Ledger) -> None:
    drop, subject = ledger.space.facts.drop, ledger.id
    for kind in _ONLY_THE_TOP:
        if ledger.counts.get(kind, 0) > 1 and (top := ledger.top(kind)):
            drop("subject = ? AND kind = ? AND number < ?", subject, kind, top.number)
    if ledger.counts.keys() & {kinds.MOVE, kinds.ANSWER}:
        ended = "subject = ? AND kind IN (?, ?) AND number < ?"
        drop(ended, subject, kinds.MOVE, kinds.ANSWER, ledger.next_claim)
    if kinds.OUTCOME in ledger.counts:
        drop(_REPLACED, subject)
    if kinds.OPENED in ledger.counts or ledger.counts.get(kinds.READ, 0) > 1:
        _tidy_reading(ledger)
    if kinds.FLOOR in ledger.counts:
        latecomers.rescue(ledger)
    for kind, tidy in _TIDIERS:
        if kind in ledger.counts:
            tidy(ledger)
    if kinds.FLOOR in ledger.counts:
        number, at = ledger.floor
        drop(f"subject = ? AND {RUNS} AND number <= ? AND at <= ?", subject, number, at)
        asked = (kinds.REQUEST, kinds.STOP, kinds.MESSAGE, kinds.APPROVAL)
        drop("subject = ? AND kind IN (?, ?, ?, ?) AND at <= ?", subject, *asked, at)
        drop("subject = ? AND kind = ? AND number <= ?", subject, kinds.DENIAL, number)
        # Two copies of a home can make floors of which neither covers the other. Both then stay.
        beneath = "subject = ? AND kind = ? AND number <= ? AND at <= ? AND (number < ? OR at < ?)"
        for floor in ledger.select(kinds.FLOOR) if ledger.counts[kinds.FLOOR] > 1 else ():
            drop(beneath, subject, kinds.FLOOR, *(floor.number, floor.at) * 2)


def _tidy_reading(ledger: Ledger) -> None:
    """In an organization each person reads for themselves, so a mark covers only its author's."""
    drop, subject = ledger.space.facts.drop, ledger.id
    drop("subject = ? AND kind = ? AND number <= ?", subject, kinds.OPENED, ledger.floor.number)
    for mark in ledger.select(kinds.READ):
        covered = "subject = ? AND kind = ? AND number < ? AND (? OR author = ?)"
        for kind, end in ((kinds.READ, mark.number), (kinds.OPENED, mark.number + 1)):
            drop(covered, subject, kind, end, not ledger.space.shared, mark.author)


def _tidy_grants(ledger: Ledger) -> None:
    """An author's latest grant is the only one of its grants that can ever count again."""
    drop = ledger.space.facts.drop
    for grant in ledger.select(kinds.GRANT):
        older = "subject = ? AND number < ? AND (kind, {}) = (?, ?)"
        drop(older.format("author"), ledger.id, grant.number, kinds.GRANT, grant.author)
        drop(older.format("key"), ledger.id, grant.number, kinds.REVOCATION, grant.author)
    if ledger.grant and kinds.CONSENT in ledger.counts:
        drop(
            "subject = ? AND kind = ? AND number < ?", ledger.id, kinds.CONSENT, ledger.grant.number
        )


def _tidy_deleted_chat(ledger: Ledger) -> None:
    drop, subject = ledger.space.facts.drop, ledger.id
    assert ledger.cleared
    its_own = f"(kind IN (?, ?) OR (kind = ? AND {IN_CHAT}))"
    of = (kinds.FILE, kinds.MESSAGE, kinds.APPROVAL)
    drop(f"subject = ? AND {its_own} AND at <= ?", subject, *of, ledger.cleared.at)
    answers = f"subject = ? AND {RUNS} AND {IN_CHAT} AND number <= ? AND at <= ?"
    drop(answers, subject, ledger.cleared_through, ledger.cleared.at)


def _tidy_live(ledger: Ledger) -> None:
    going = "SELECT number FROM facts WHERE space = ?1 AND subject = ?2 AND kind = ?"
    ended = f"subject = ? AND kind = ? AND number NOT IN ({going})"
    ledger.space.facts.drop(ended, ledger.id, kinds.LIVE, kinds.START)


_TIDIERS = (
    (kinds.GRANT, _tidy_grants),
    (kinds.CLEARED, _tidy_deleted_chat),
    (kinds.FILE, files.tidy),
    (kinds.EVENT, events.tidy),
    (watch.CURSOR, watches.tidy),
    (webhook.HOOK, hook_facts.tidy),
    (kinds.TASK, boards.tidy),
    (kinds.LIVE, _tidy_live),
    (delivery.DELIVERY, deliveries.tidy),
    (delivery.RESEND, deliveries.tidy),
    (spend.SPEND, spend_ops.tidy),
    (spend.LIMITS, spend_ops.tidy),
)
