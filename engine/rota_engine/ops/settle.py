"""After each write about a routine: drop the facts that no longer matter, and redo its list row.

What is dropped depends only on other facts, never on a clock, so all devices come to agree.
"""

from rota_engine.model import facts as kinds
from rota_engine.model.routine import Routine
from rota_engine.rules import powers
from rota_engine.rules.fields import folded
from rota_engine.rules.schedule import next_slot
from rota_engine.rules.wording import describe
from rota_engine.views.ledger import RUNS, Ledger
from rota_engine.views.routines import Summary
from rota_engine.views.runs import is_news, unread_of
from rota_sync.encoding import pack
from rota_sync.space import Space

_RECENT = 10
_ONLY_THE_TOP = (kinds.CLAIM, kinds.TOMBSTONE, kinds.READ, kinds.NAME, kinds.FOLDERS, kinds.ANSWER)
# An outcome replaces its start, and a longer run of skips replaces the shorter. Few keys have two
# facts, and the index alone tells which, so the join need not visit every run.
_REPLACED = f"""id IN (
    SELECT old.id FROM facts old JOIN facts new
        ON new.space = old.space AND new.subject = old.subject AND new.key = old.key
    WHERE old.space = ?1 AND old.subject = ?2 AND new.kind = '{kinds.OUTCOME}'
        AND old.key IN (SELECT key FROM facts WHERE space = ?1 AND subject = ?2 AND key > ''
                        GROUP BY key HAVING count(*) > 1)
        AND (old.kind = '{kinds.START}' OR (old.kind = new.kind AND old.at < new.at)))"""


def settle(space: Space, subject: str) -> None:
    ledger = Ledger(space, subject)
    if kinds.PURGE in ledger.counts:
        space.facts.drop("subject = ? AND kind != ?", subject, kinds.PURGE)
        space.documents.drop(subject)
    elif ledger.counts:
        _tidy(ledger)
    if name := ledger.top(kinds.NAME):
        query = "UPDATE devices SET name = ? WHERE space = ? AND id = ?"
        space.store.rows(query, name.body(kinds.Name).name, space.id, subject)
    if ledger.routine:
        _index(ledger, ledger.routine)
    else:
        space.store.rows("DELETE FROM routines WHERE space = ? AND id = ?", space.id, subject)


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
    if kinds.OPENED in ledger.counts:
        covered = max(ledger.read_through, ledger.floor.number)
        drop("subject = ? AND kind = ? AND number <= ?", subject, kinds.OPENED, covered)
    if kinds.FLOOR in ledger.counts:
        number, at = ledger.floor
        drop(f"subject = ? AND {RUNS} AND number <= ? AND at <= ?", subject, number, at)
        drop("subject = ? AND kind IN (?, ?) AND at <= ?", subject, kinds.REQUEST, kinds.STOP, at)
        floors = ledger.select(kinds.FLOOR)
        if any((floor.number, floor.at) == ledger.floor for floor in floors):
            lower = "subject = ? AND kind = ? AND (number < ? OR at < ?)"
            drop(lower, subject, kinds.FLOOR, number, at)


def _index(ledger: Ledger, routine: Routine) -> None:
    space, now = ledger.space, ledger.space.now()
    changes = (ledger.claim, ledger.tombstone)
    marker = max([routine.since, *(fact.at for fact in changes if fact)])
    # Slots from before the marker were not missed. Another device's clock wrote it and may be
    # ahead, so it counts from when this device first saw it at the latest.
    query = "SELECT armed FROM routines WHERE space = ? AND id = ? AND marker = ?"
    seen = space.store.row(query, space.id, ledger.id, marker)
    armed = min(marker, now, seen[0] if seen else now)
    active = not (routine.paused or routine.problem or ledger.deleted)
    due = next_slot(routine.schedule, max(armed, ledger.handled_until(now))) if active else None
    summary = _summary(ledger, routine)
    space.store.rows(
        "REPLACE INTO routines VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(space.id, ledger.id, folded(routine.name), not routine.paused),
        ledger.tombstone.at if ledger.deleted and ledger.tombstone else None,
        ledger.claim.author if ledger.claim else None,
        *(summary.move_target, marker, armed, due, now, bool(ledger.requests)),
        bool(ledger.requests or ledger.select(kinds.START, "LIMIT 1")),
        pack(summary),
    )


def _summary(ledger: Ledger, routine: Routine) -> Summary:
    recent = [(fact.number, fact.body(kinds.Run)) for fact in ledger.outcomes(_RECENT)]
    move = ledger.move.body(kinds.Request) if ledger.move else kinds.Request("", 0)
    answers = ledger.select(kinds.ANSWER, "AND author = ? ORDER BY at DESC LIMIT 1", move.target)
    return Summary(
        name=routine.name,
        description=routine.description,
        instructions=routine.instructions,
        enabled=not routine.paused,
        paused_reason=routine.paused or None,
        schedule=describe(routine.schedule),
        zone=routine.schedule.zone,
        model=routine.model or None,
        folder=routine.folder or None,
        mode=routine.mode,
        needs_review=bool(powers.ungranted(routine)),
        problem=routine.problem or _clock_problem(ledger),
        recent=[run.status for _, run in recent],
        last_run=recent[0][1].started if recent else None,
        unread=_unread(ledger, recent),
        stored_schedule=routine.schedule.to_json(),
        move_target=move.target or None,
        move_expires=move.expires,
        missing=answers[0].body(kinds.Answer).missing if answers else [],
    )


def _unread(ledger: Ledger, recent: list[tuple[int, kinds.Run]]) -> int:
    """Among the recent runs; if those are all read, among as many older ones that may not be."""
    count = sum(is_news(run) and not ledger.is_read(number) for number, run in recent)
    return count or (len(unread_of(ledger, _RECENT)) if len(recent) == _RECENT else 0)


def _clock_problem(ledger: Ledger) -> str | None:
    if ledger.floor.at <= ledger.space.now() + 3600:
        return None
    return (
        "Its history reaches into the future, and slots before then do not run. "
        "Check this computer's clock; if it is right, copy the routine and delete this one."
    )
