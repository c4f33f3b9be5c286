"""One run on this computer, from its preflight to its outcome."""

import asyncio
import json
from collections.abc import Callable

from rota_engine.host import transcripts
from rota_engine.host.dispatch.actions import Begin
from rota_engine.host.home import Home
from rota_engine.host.local import folders, models
from rota_engine.host.machine import Computer
from rota_engine.host.supervisor import supervise
from rota_engine.model.errors import RotaError
from rota_engine.model.facts import occurrence_of, run_of
from rota_engine.model.job import Job
from rota_engine.model.occurrence import slot_time
from rota_engine.model.run import Outcome, Status
from rota_engine.rules import powers
from rota_engine.rules.admission import LATE_AFTER


async def execute(
    home: Home, begin: Begin, spawned: Callable[[str], None], stop: asyncio.Future[str]
) -> Outcome:
    routine = begin.routine
    try:
        if missing := Computer(home).missing(routine):
            return Outcome(Status.FAILED, " ".join(missing))
        folder = folders.path_for(home, routine.id, routine.folder)
        job = Job(
            instructions=routine.instructions,
            model=models.ready(models.find(home, routine.model)),
            powers=powers.asked(routine) - powers.ungranted(routine),
            budget=routine.budget,
            folder=str(folder) if folder else None,
            hidden=(str(home.path),),
            now=home.store.platform.now(),
            zone=routine.schedule.zone,
            last_run=begin.last_run,
            patience=_patience(begin.key, home.store.platform.now()),
        )
        with transcripts.writer(home.live_transcript(run_of(begin.key))) as write:
            return await supervise(
                job,
                secrets=models.secrets(home),
                on_event=write,
                on_spawn=lambda process: spawned(json.dumps([process.pid, process.started])),
                stop=stop,
            )
    except RotaError as error:
        return Outcome(Status.FAILED, str(error), excused=True)
    except OSError as error:
        reason = f"The transcript could not be written: {error.strerror}. Free some disk space."
        return Outcome(Status.FAILED, reason, excused=True)


def _patience(key: str, now: float) -> float:
    """A slot is not repeated, and after a late one's wake-up the network is often still to come."""
    due = slot_time(occurrence_of(key))
    if due is None:
        return 0
    return 120 if now - due > LATE_AFTER else 20
