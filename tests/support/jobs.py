"""Running one job in a real worker process."""

import asyncio
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from rota_engine.host.supervisor import supervise
from rota_engine.host.system.processes import Process
from rota_engine.model.event import Event
from rota_engine.model.job import Job, Model
from rota_engine.model.powers import READ_FOLDER
from rota_engine.model.run import Budget, Outcome
from tests.support.scripted_model import Reply, Request, ScriptedModel


@dataclass
class Ran:
    outcome: Outcome
    events: list[Event]
    process: Process
    server: ScriptedModel = field(init=False)

    def of(self, kind: str) -> list[Any]:
        return [event for event in self.events if event["kind"] == kind]

    @property
    def text(self) -> str:
        return "".join(event["text"] for event in self.of("text"))


def model_at(url: str, **changes: Any) -> Model:
    return replace(Model("scripted", "openai-compatible", "test-model", url), **changes)


def make_job(model: Model, folder: Path | None = None, **changes: Any) -> Job:
    powers = frozenset({READ_FOLDER} if folder else ())
    where = str(folder) if folder else None
    job = Job("Brief me.", model, powers, Budget(), where, (), time.time(), "UTC", None)
    return replace(job, **changes)


def run_job(
    job: Job,
    *,
    secrets: Collection[str] = (),
    time_limit: float = 60,
    watch: Callable[[Event, Process, asyncio.Future[str]], None] = lambda *_: None,
) -> Ran:
    """`watch` sees each event, with the worker and the future that stops it."""
    events: list[Event] = []
    spawned: list[Process] = []

    async def run() -> Outcome:
        stop: asyncio.Future[str] = asyncio.Future()

        def on_event(event: Event) -> None:
            events.append(event)
            if not stop.done():
                watch(event, spawned[0], stop)

        return await supervise(
            job,
            secrets=secrets,
            on_event=on_event,
            on_spawn=spawned.append,
            stop=stop,
            time_limit=time_limit,
        )

    return Ran(asyncio.run(run()), events, spawned[0])


def run_script(
    script: Sequence[Reply] | Callable[[Request], Reply],
    folder: Path | None = None,
    *,
    job: dict[str, Any] | None = None,
    model: dict[str, Any] | None = None,
    **options: Any,
) -> Ran:
    """`job` and `model` hold changes to the defaults; `options` go to `run_job`."""
    with ScriptedModel(script) as server:
        order = make_job(model_at(server.url, **model or {}), folder, **job or {})
        ran = run_job(order, **options)
    ran.server = server
    return ran
