"""A routine's row in the list, which makes reading quick. It is worked out anew at each write."""

from rota_engine.model import facts as kinds
from rota_engine.model.occurrence import CHAT
from rota_engine.model.routine import Routine
from rota_engine.model.run import Status
from rota_engine.rules.admission import is_spare
from rota_engine.rules.fields import folded
from rota_engine.rules.schedule import next_slot
from rota_engine.rules.triggers import leaders
from rota_engine.rules.wording import describe
from rota_engine.views import autopilot, boards, links, refusals, webhooks
from rota_engine.views import watches as watch_views
from rota_engine.views.grants import digest, standing
from rota_engine.views.ledger import Ledger
from rota_engine.views.routines import Summary, summary_of
from rota_engine.views.runs import is_news, unread_of
from rota_sync.encoding import pack
from rota_sync.space import Space

_RECENT = 10
_ORPHANED = "It runs after a routine that was deleted. Restore that one, or remove the trigger."


def write(ledger: Ledger, routine: Routine) -> None:
    space, now = ledger.space, ledger.space.now()
    changes = (ledger.claim, ledger.tombstone)
    marker = max([routine.since, *(fact.at for fact in changes if fact)])
    # Slots from before the marker were not missed. Another device's clock wrote it and may be
    # ahead, so it counts from when this device first saw it at the latest.
    query = "SELECT marker, armed, summary FROM routines WHERE space = ? AND id = ?"
    row = space.store.row(query, space.id, ledger.id)
    armed = min(now, row[1] if row and row[0] == marker else marker)
    before, summary = summary_of(row[2]) if row else None, _summary(ledger, routine)
    if before and before.aside and not summary.aside:
        armed = now
    active = not (routine.paused or routine.problem or ledger.deleted)
    due = _due(ledger, routine, armed) if active else None
    asked = bool(ledger.requests or ledger.events)
    _follow_links(space, ledger.id, before, summary)
    space.store.rows(
        "REPLACE INTO routines VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(space.id, ledger.id, folded(routine.name), not routine.paused),
        ledger.tombstone.at if ledger.deleted and ledger.tombstone else None,
        ledger.claim.author if ledger.claim else None,
        *(summary.move_target, marker, armed, due, now, asked),
        asked or bool(ledger.select(kinds.START, "LIMIT 1")),
        pack(summary),
    )


def remove(space: Space, id: str) -> None:
    its_row = "FROM routines WHERE space = ? AND id = ?"
    if row := space.store.row(f"SELECT summary {its_row}", space.id, id):
        _follow_links(space, id, summary_of(row[0]), None)
        space.store.rows(f"DELETE {its_row}", space.id, id)


def _due(ledger: Ledger, routine: Routine, armed: float) -> float | None:
    after = max(armed, ledger.handled_until(ledger.space.now()))
    slot = None if boards.steps_aside(ledger) else next_slot(routine.schedule, after)
    others = (autopilot.upcoming(ledger, armed), boards.wakeup(ledger, armed))
    return min([*filter(None, [slot]), *(each.due for each in others if each)], default=None)


def _follow_links(space: Space, id: str, before: Summary | None, after: Summary | None) -> None:
    """Keep the index of links, and redo the rows that depend on this one."""
    old, new = ((each.links or [], each.shared) if each else ([], "") for each in (before, after))
    if old == new:
        return
    space.store.many("DELETE FROM settings WHERE key = ?", links.keys(space, id, old[0]))
    space.store.many("REPLACE INTO settings VALUES (?, 'true')", links.keys(space, id, new[0]))
    named = (link.partition(" ")[0] for link in (*old[0], *new[0]))
    ways = (links.ROUTINE, links.MEMBER, links.FOLLOWER)
    naming = (other for how in ways for other in links.to(space, id, how))
    for other in sorted({*named, *naming}):
        space.touch(other)


def _shared(ledger: Ledger, routine: Routine) -> str:
    if not routine.is_agent:
        return "deleted" * ledger.deleted
    tasks = [card.edition for card in boards.owed(ledger)]
    own = (routine.instructions, routine.model, routine.tools, routine.duties, routine.state)
    contact = ledger.top(kinds.CONTACT)
    return digest(own, ledger.deleted, tasks, contact and contact.number)


def _summary(ledger: Ledger, routine: Routine) -> Summary:
    latest = [(fact.number, fact.body(kinds.Run)) for fact in ledger.outcomes(_RECENT, None)]
    recent = [run for _, run in latest]
    refused = any(run.refused for run in recent)
    if any(run.trigger == CHAT for run in recent):
        recent = [fact.body(kinds.Run) for fact in ledger.outcomes(_RECENT)]
        refused |= any(run.refused for run in recent)
    recent = [run for run in recent if not is_spare(run)]
    why = None if routine.standalone else standing(ledger).why
    move = ledger.move.body(kinds.Request) if ledger.move else kinds.Request("", 0)
    answers = ledger.select(kinds.ANSWER, "AND author = ? ORDER BY at DESC LIMIT 1", move.target)
    owed_to = (card.task.by for card in boards.owed(ledger))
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
        needs_review=bool(why),
        problem=routine.problem or _clock_problem(ledger),
        recent=[run.status for run in recent],
        last_run=recent[0].started if recent else None,
        unread=_unread(ledger, latest),
        stored_schedule=routine.schedule.to_json(),
        move_target=move.target or None,
        move_expires=move.expires,
        missing=answers[0].body(kinds.Answer).missing if answers else [],
        tools=routine.tools,
        review_reason=why,
        refused=refused and bool(refusals.pending(ledger)),
        last_word=_last_word(ledger, routine, latest),
        triggers=routine.triggers,
        standby=routine.standby or None,
        standby_lacks=_standby_lacks(ledger, routine),
        owner=ledger.owner if ledger.claim and ledger.owner != ledger.claim.author else None,
        queued=len(ledger.events),
        troubles=_troubles(ledger, routine) if routine.triggers else None,
        agent=routine.agent or None,
        links=links.of(None if ledger.deleted else routine, owed_to) or None,
        shared=_shared(ledger, routine),
        queued_since=ledger.events[0].due if ledger.events else None,
        aside=boards.steps_aside(ledger),
    )


def _troubles(ledger: Ledger, routine: Routine) -> list[str]:
    orphaned = any(Ledger(ledger.space, id).deleted for id in leaders(routine.started_by))
    return [*watch_views.troubles(ledger), *webhooks.troubles(ledger), *[_ORPHANED] * orphaned]


def _standby_lacks(ledger: Ledger, routine: Routine) -> list[str] | None:
    if not routine.standby or routine.standby == ledger.holder:
        return None
    if routine.standby not in ledger.runners and ledger.claim:
        return ["It was removed from the space. Choose another, or none."]
    said = ledger.top(kinds.READINESS)
    return said.body(kinds.Answer).missing if said and said.author == routine.standby else None


def _last_word(ledger: Ledger, routine: Routine, latest: list[tuple[int, kinds.Run]]) -> float:
    kept = (run for number, run in latest if number > ledger.cleared_through)
    times = [run.ended or 0 for run in kept if run.status != Status.SKIPPED]
    times += [each.due for each in ledger.requests if each.trigger == CHAT]
    return max(times, default=routine.since if routine.standalone else 0)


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
