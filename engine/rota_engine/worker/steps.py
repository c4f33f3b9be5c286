"""Making the calls that the instructions spell out, on behalf of a small model.

Asked for two calls, the embedded model makes one and invents the other's result. So a line that is
nothing but a call, such as `2. git_log(since="7 days")`, is made before the model is first asked.
It passes the gate like any other call.
"""

import ast
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Final

from pydantic_ai import ModelResponse, RunContext, ToolCallPart
from pydantic_ai.capabilities import AbstractCapability, WrapModelRequestHandler
from pydantic_ai.models import ModelRequestContext

_STEP: Final = re.compile(r"^ *(?:\d+\.|[-*]) +`?((\w+)\(.*\))`?\s*$", re.MULTILINE)


@dataclass
class Steps(AbstractCapability[None]):
    calls: list[ToolCallPart]

    async def wrap_model_request(
        self,
        ctx: RunContext[None],
        *,
        request_context: ModelRequestContext,
        handler: WrapModelRequestHandler,
    ) -> ModelResponse:
        # One call a turn is all that the embedded model's chat format shows.
        if self.calls:
            return ModelResponse([self.calls.pop(0)])
        return await handler(request_context)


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
