"""One run on this computer, from its preflight to its outcome."""

import asyncio
import json
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from rota_engine.host import consent, jobs, stops, transcripts
from rota_engine.host.broadcast import Broadcast
from rota_engine.host.desk import Desk
from rota_engine.host.dispatch.actions import Begin, Probe
from rota_engine.host.home import Home
from rota_engine.host.local import models
from rota_engine.host.supervisor import supervise
from rota_engine.model.errors import RotaError
from rota_engine.model.event import Event
from rota_engine.model.facts import occurrence_of, run_of
from rota_engine.model.job import Job
from rota_engine.model.run import Outcome, Status
from rota_engine.rules.admission import NEEDS_REVIEW
from rota_engine.rules.budgets import is_used_up
from rota_engine.views.running import usable

_SECONDS_TO_PROBE = 60
_CAPPED = "It had only what was left of a day's or a month's budget; `rota budget` shows which."


async def execute(
    home: Home, begin: Begin, spawned: Callable[[str], None], stop: asyncio.Future[str]
) -> Outcome:
    id, occurrence = begin.routine.id, occurrence_of(begin.key)
    try:
        # One transaction, so that the job is of the very version that the grant covers.
        with home.store.transaction():
            ledger = consent.rechecked(home, id)
            if (powers := usable(ledger, occurrence)) is None:
                return Outcome(Status.SKIPPED, NEEDS_REVIEW)
            terms = stops.terms(home, ledger)
        if missing := jobs.missing(home, ledger, occurrence, powers):
            return Outcome(Status.FAILED, " ".join(missing))
        job = jobs.job(home, ledger, occurrence, powers, begin.last_run, begin.shown)
        outcome = await _supervised(home, begin, job, spawned, stop)
        capped = job.budget != begin.routine.budget and job.budget.is_spent_by(outcome.usage)
        if capped and outcome.status == Status.FAILED and not is_used_up(outcome.reason or ""):
            outcome = replace(outcome, reason=f"{outcome.reason} {_CAPPED}")
        if capped or is_used_up(outcome.reason or ""):
            # A day's or a month's budget cut it short. That passes, so it must pause nothing.
            outcome = replace(outcome, excused=True)
        if job.pretend is None:
            stops.keep(home, ledger, begin.key, outcome.stopped, terms)
        return outcome
    except RotaError as error:
        return Outcome(Status.FAILED, str(error), excused=True)
    except OSError as error:
        reason = f"The transcript could not be written: {error.strerror}. Free some disk space."
        return Outcome(Status.FAILED, reason, excused=True)


async def probe(home: Home, asked: Probe, stop: asyncio.Future[str]) -> Outcome:
    """Run a routine's only-if command. It dies with this process, so nothing records it."""
    try:
        ledger = consent.rechecked(home, asked.routine)
        if (powers := usable(ledger, asked.occurrence)) is None:
            return Outcome(Status.SKIPPED, NEEDS_REVIEW)
        if missing := jobs.missing(home, ledger, asked.occurrence, powers):
            return Outcome(Status.FAILED, " ".join(missing))
        job = jobs.probing(home, ledger, asked.occurrence, powers)
        return await supervise(
            job,
            secrets=models.secrets(home),
            desk=Desk(home, asked.routine, asked.occurrence, job),
            on_event=lambda _: None,
            on_spawn=lambda _: None,
            stop=stop,
            time_limit=_SECONDS_TO_PROBE,
        )
    except RotaError as error:
        return Outcome(Status.FAILED, str(error), excused=True)


async def _supervised(
    home: Home, begin: Begin, job: Job, spawned: Callable[[str], None], stop: asyncio.Future[str]
) -> Outcome:
    id = begin.routine.id
    desk = Desk(home, id, occurrence_of(begin.key), job)
    # Somebody is waiting for an answer; a run is seldom watched.
    broadcast = Broadcast(home.space, id, begin.key, every=2 if job.message is None else 0.3)
    with transcripts.writer(home.live_transcript(run_of(begin.key))) as write, closing(broadcast):

        def on_event(event: Event) -> None:
            write(event)
            broadcast.add(event)

        outcome = await supervise(
            job,
            secrets=models.secrets(home),
            desk=desk,
            on_event=on_event,
            on_spawn=lambda process: spawned(json.dumps([process.pid, process.started])),
            stop=stop,
        )
    return replace(
        outcome,
        files=tuple(desk.written),
        picked=desk.picked,
        tasks=job.board.shown if job.board else (),
    )
