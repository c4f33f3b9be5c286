"""Runs a job in a worker process, and turns whatever becomes of it into an outcome.

The worker answers in JSON lines: events, `progress` (what is spent and what is unavailable) and
one `end`. Everything in them is masked here, since only the host knows all the secrets.
"""

import asyncio
import json
import os
import sys
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from typing import Any, Final, cast

from rota_engine.host.system import processes
from rota_engine.host.system.processes import Process
from rota_engine.model.errors import RotaError
from rota_engine.model.event import Event, Note, Text
from rota_engine.model.job import Job, Model, encode
from rota_engine.model.run import TIME_LIMIT, Outcome, Status, Usage
from rota_engine.rules.masking import Masker

TRANSCRIPT_LIMIT: Final = 2_000_000
RESULT_LIMIT: Final = 200_000
REASON_LIMIT: Final = 2_000
# Long enough for a local server to load a model from disk.
CHECK_TIME_LIMIT: Final = 120

_LINE_LIMIT: Final = 16_000_000
_SHORTEST_SLEEP: Final = 2.0
_INHERITED: Final = frozenset(
    {"PATH", "HOME", "XDG_CONFIG_HOME", "TMPDIR", "LD_LIBRARY_PATH"}
    | {"LANG", "LC_ALL", "LC_CTYPE"}
    | {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"}
    | {"SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"}
    | {"SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "TEMP", "TMP", "USERPROFILE"}
)


async def supervise(
    job: Job,
    *,
    secrets: Collection[str],
    on_event: Callable[[Event], None],
    on_spawn: Callable[[Process], None],
    stop: asyncio.Future[str],
    time_limit: float = TIME_LIMIT,
) -> Outcome:
    """Runs `job` to its end. Only an error in one of the two callbacks is ever raised.

    The worker does nothing until `on_spawn` has returned, so the caller can record it first. Giving
    `stop` a result cancels the run with that reason. `time_limit` is in seconds of awake time.
    """
    report = _Report(job.model, secrets, on_event)
    overdue = (
        f"The run reached its time limit of {_duration(time_limit)}. "
        "Give the routine less to do, or a faster model."
    )
    asleep = processes.asleep_time()
    outcome = await _run(job, report, on_spawn, stop, time_limit, overdue)
    if outcome.status is Status.FAILED and processes.asleep_time() - asleep > _SHORTEST_SLEEP:
        return replace(outcome, excused=True)
    return outcome


async def check_model(model: Model) -> None:
    """Raises `RotaError` unless the model answers and can call a tool."""
    report = _Report(model, (), lambda _: None)
    never: asyncio.Future[str] = asyncio.Future()
    overdue = (
        f"The model {model.name} did not answer within {_duration(CHECK_TIME_LIMIT)}. "
        "Check its server, then try again."
    )
    outcome = await _run(model, report, lambda _: None, never, CHECK_TIME_LIMIT, overdue)
    if outcome.status is not Status.COMPLETED:
        raise RotaError(outcome.reason)


class _Report:
    """What a worker has said so far. Passes its events on, masked and bounded."""

    def __init__(
        self, model: Model, secrets: Collection[str], on_event: Callable[[Event], None]
    ) -> None:
        self._masker = Masker([*secrets, model.key or ""])
        self._on_event = on_event
        self._so_far = Outcome(Status.RUNNING, model=model.name)
        self._room = TRANSCRIPT_LIMIT
        self._left_out = 0

    def take(self, message: dict[str, Any]) -> None:
        if message["kind"] == "progress":
            usage, unavailable = Usage(**message["usage"]), tuple(message["unavailable"])
            self._so_far = replace(self._so_far, usage=usage, unavailable=unavailable)
        elif message["kind"] == "text":
            self._say(self._masker.feed(message["text"]))
        else:
            self._say(self._masker.flush())
            # Field names and their fixed values must survive even a secret such as "text".
            masked = {
                name: value if name in ("kind", "state") else self._masker.mask_json(value)
                for name, value in message.items()
            }
            self._pass_on(cast(Event, masked))

    def close(
        self, status: str, reason: str | None, result: str | None = None, offline: bool = False
    ) -> Outcome:
        self._say(self._masker.flush())
        if self._left_out:
            text = (
                f"The transcript reached its limit of {TRANSCRIPT_LIMIT // 10**6} MB; "
                f"the last {self._left_out:,} bytes were left out."
            )
            self._on_event(Note(kind="note", text=text))
        return replace(
            self._so_far,
            status=Status(status),
            reason=reason and _cut(self._masker.mask(reason), REASON_LIMIT),
            result=result and _cut(self._masker.mask(result), RESULT_LIMIT),
            excused=offline,
        )

    def _say(self, text: str) -> None:
        if text:
            self._pass_on(Text(kind="text", text=text))

    def _pass_on(self, event: Event) -> None:
        size = len(json.dumps(event, ensure_ascii=False).encode())
        self._room -= size
        if self._room < 0:
            self._left_out += size
        else:
            self._on_event(event)


async def _run(
    order: Job | Model,
    report: _Report,
    on_spawn: Callable[[Process], None],
    stop: asyncio.Future[str],
    time_limit: float,
    overdue: str,
) -> Outcome:
    deadline = processes.awake_time() + time_limit
    command = (sys.executable, "-I", "-m", "rota_engine.worker")
    environment = {name: value for name, value in os.environ.items() if name.upper() in _INHERITED}
    try:
        child, process = await processes.spawn(command, environment, _LINE_LIMIT)
    except OSError as error:
        reason = f"The run's process could not start: {error}. Free some memory, or reinstall Rota."
        return report.close(Status.FAILED, reason)
    assert child.stdin and child.stdout and child.stderr
    listening = asyncio.create_task(_listen(child.stdout, report))
    last_words = asyncio.create_task(_last_line(child.stderr))
    try:
        on_spawn(process)
        # stdin then stays open: its end is how a worker learns that this process has died.
        child.stdin.write(encode(order))
        awaited: list[asyncio.Future[Any]] = [listening, stop]
        while not (listening.done() or stop.done()):
            if (left := deadline - processes.awake_time()) <= 0:
                break
            await asyncio.wait(awaited, timeout=left, return_when=asyncio.FIRST_COMPLETED)
        cut_short = not listening.done()
    finally:
        await asyncio.to_thread(processes.ensure_gone, process)
        child.stdin.close()
        # The pipes may still hold the latest usage.
        draining = [listening, last_words, asyncio.create_task(child.wait())]
        for task in (await asyncio.wait(draining, timeout=2))[1]:
            task.cancel()
    if listening.done() and (end := listening.result()):
        return report.close(end["status"], end["reason"], end["result"], end["offline"])
    if stop.done():
        return report.close(Status.CANCELLED, "Stopped." if stop.cancelled() else stop.result())
    if cut_short:
        return report.close(Status.FAILED, overdue)
    detail = (last_words.done() and last_words.result()) or f"exit status {child.returncode}"
    reason = (
        f"The run's process ended unexpectedly ({detail}). "
        "Check that the computer has memory to spare, then run it again."
    )
    return report.close(Status.FAILED, reason)


async def _listen(lines: asyncio.StreamReader, report: _Report) -> dict[str, Any] | None:
    """Gives the worker's `end`, or None if it broke off without one."""
    while True:
        try:
            message: dict[str, Any] = json.loads(
                await lines.readline(), parse_constant=str, parse_int=_storable_int
            )
        except (ValueError, RecursionError):
            return None
        if message["kind"] == "end":
            return message
        report.take(message)


def _storable_int(digits: str) -> int | str:
    """A model may write any number, and a transcript's format holds 64 bits."""
    return int(digits) if len(digits) < 19 else digits


async def _last_line(lines: asyncio.StreamReader) -> str:
    last = b""
    with suppress(ValueError):
        async for line in lines:
            last = line.strip() or last
    return last.decode(errors="replace")


def _cut(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[:limit]}… [{len(text) - limit:,} more characters were left out]"


def _duration(seconds: float) -> str:
    return f"{seconds / 60:g} minutes" if seconds >= 120 else f"{seconds:g} seconds"
