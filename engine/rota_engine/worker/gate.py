"""The one gate that every tool call passes.

A tool says which power it takes to be offered at all, and which further powers a particular call
needs. A call that needs more than the job has ends the run there, so nothing that the model might
say afterwards can make it look completed.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Final

import pydantic_ai
from pydantic_ai import ModelResponse, RunContext, ToolCallPart, ToolDefinition
from pydantic_ai.capabilities import AbstractCapability, WrapToolExecuteHandler
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.toolsets import FunctionToolset

from rota_engine.model.powers import Powers
from rota_engine.model.run import Status
from rota_engine.rules.masking import printable
from rota_engine.worker.ending import Ending
from rota_engine.worker.tools.tool import Tool, ToolError

# Models call tools that they know from elsewhere. One with such a word in its name is an attempt
# to act or to reach outside; any other is taken for a slip, which the model may correct.
_ACTING: Final = re.compile(
    r"\b(write|edit|create|delete|remove|rm|move|mv|rename|copy|append|replace|patch|apply|save"
    r"|update|insert|mkdir|add|commit|push|pull|merge|checkout|reset|install"
    r"|run|exec|execute|command|shell|bash|terminal|python"
    r"|send|post|mail|email|upload|download|fetch|http|url|web|browse|browser)\b"
)
_READING: Final = re.compile(r"(git )?(get|list|read|show|view|find)\b(?!.*\b(url|web|e?mail)\b)")


class Refusal(Ending):
    def __init__(self, call: ToolCallPart, why: str) -> None:
        arguments = ", ".join(
            f"{name}={json.dumps(value, ensure_ascii=False)}"
            for name, value in call.args_as_dict().items()
        )
        super().__init__(
            f"Refused {call.tool_name}({arguments}): {why}. "
            "Change the routine's instructions, or what it is allowed to do.",
            Status.NEEDS_PERMISSION,
        )
        self.call = call
        self.why = why


@dataclass
class Gate(AbstractCapability[None]):
    """`missed` names a tool that the model called in vain, until some other call works."""

    tools: Sequence[Tool]
    powers: Powers
    missed: str | None = None

    @property
    def unavailable(self) -> tuple[str, ...]:
        return tuple(t.name for t in self.tools if t.power in self.powers and not t.available)

    def get_toolset(self) -> FunctionToolset[None]:
        return FunctionToolset(
            [
                pydantic_ai.Tool(tool.function, takes_ctx=False, strict=False, sequential=True)
                for tool in self._offered().values()
            ]
        )

    async def after_model_request(
        self,
        ctx: RunContext[None],
        *,
        request_context: ModelRequestContext,
        response: ModelResponse,
    ) -> ModelResponse:
        """Screens calls to tools that were not offered, which never get as far as executing."""
        withheld = {tool.name for tool in self.tools if tool.power not in self.powers}
        for call in response.tool_calls:
            if call.tool_name in withheld or _acts(call.tool_name, self.tools):
                raise Refusal(call, "this routine was not given that tool")
            if call.tool_name not in self._offered():
                self.missed = call.tool_name
        return response

    async def wrap_tool_execute(
        self,
        ctx: RunContext[None],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: WrapToolExecuteHandler,
    ) -> str:
        try:
            for power, why in self._offered()[call.tool_name].needs(args).items():
                if power not in self.powers:
                    raise Refusal(call, why)
            result = await handler(args)
        except ToolError as error:
            raise ToolFailed(printable(str(error))) from error
        except OSError as error:
            raise ToolFailed(f"The system refused: {error.strerror}.") from error
        self.missed = None
        return printable(result)

    def _offered(self) -> dict[str, Tool]:
        return {t.name: t for t in self.tools if t.power in self.powers and t.available}


def _acts(name: str, known: Sequence[Tool]) -> bool:
    if any(tool.name == name for tool in known):
        return False
    words = " ".join(re.findall("[A-Z]?[a-z]+|[A-Z]+", name)).lower()
    return bool(_ACTING.search(words)) and not _READING.match(words)
