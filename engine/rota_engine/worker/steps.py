"""Making the calls that the instructions spell out, on behalf of a small model.

Asked for two calls, the embedded model makes one and invents the other's result. So a line that is
nothing but a call, such as `2. git_log(since="7 days")`, is made before the model is first asked.
Told to "do this every weekday at 8", it does the task once, so that call is made for it too.
Each passes the gate like any other call.
"""

import ast
import json
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Final

from pydantic_ai import (
    ModelMessage,
    ModelResponse,
    RunContext,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
)
from pydantic_ai.capabilities import AbstractCapability, WrapModelRequestHandler
from pydantic_ai.models import ModelRequestContext

from rota_engine.model.actions import CREATE
from rota_engine.model.job import Job
from rota_engine.rules.drafting import repetition

_STEP: Final = re.compile(r"^ *(?:\d+\.|[-*]) +`?((\w+)\(.*\))`?\s*$", re.MULTILINE)


@dataclass
class Steps(AbstractCapability[None]):
    calls: list[ToolCallPart]
    _creating: bool = False

    async def wrap_model_request(
        self,
        ctx: RunContext[None],
        *,
        request_context: ModelRequestContext,
        handler: WrapModelRequestHandler,
    ) -> ModelResponse:
        # One call a turn is all that the embedded model's chat format shows.
        if self.calls:
            self._creating = self.calls[0].tool_name == CREATE
            return ModelResponse([self.calls.pop(0)])
        created, self._creating = self._creating, False
        if created and (saved := _saved(request_context.messages[-1])):
            return ModelResponse([TextPart(saved)])
        return await handler(request_context)


def _saved(result: ModelMessage) -> str | None:
    """The model would leave out what the user must still do. An error is for it to explain."""
    part = result.parts[0]
    with suppress(ValueError):  # A long result is cut.
        if isinstance(part, ToolReturnPart) and part.outcome == "success":
            made = json.loads(str(part.content))
            return " ".join(
                [f"Saved the routine {made['name']}: {made['schedule']}.", *made["notes"]]
            )
    return None


def first_calls(job: Job, offered: Collection[str], reading: Collection[str]) -> list[ToolCallPart]:
    """`reading` are those of the offered tools that change nothing."""
    if job.model.provider != "embedded" or job.resume:
        return []
    if job.message is None:
        return spelt_out(job.instructions, reading)
    messages = [*(turn.message for turn in job.earlier if turn.message), job.message]
    wanted = repetition(messages, job.zone, job.now) if CREATE in offered else None
    return [ToolCallPart(CREATE, wanted._asdict())] if wanted else []


def spelt_out(instructions: str, tools: Collection[str]) -> list[ToolCallPart]:
    """The list items that are a call to one of `tools`, with only named, literal arguments."""
    calls = []
    for source, name in _STEP.findall(instructions):
        with suppress(SyntaxError, ValueError, RecursionError):
            call = ast.parse(source, mode="eval").body
            if name in tools and isinstance(call, ast.Call) and not call.args:
                values = {word.arg: word.value for word in call.keywords}
                arguments = {
                    key: value.value
                    for key, value in values.items()
                    if key
                    and isinstance(value, ast.Constant)
                    and isinstance(value.value, str | int)
                }
                if len(arguments) == len(values):
                    calls.append(ToolCallPart(name, arguments))
    return calls
