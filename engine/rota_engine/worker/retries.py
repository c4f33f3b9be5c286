"""Asking the model again after a passing fault. Only the request is repeated, never a tool call."""

import asyncio
import random
import time
from dataclasses import dataclass, field
from typing import Final

from pydantic_ai import ModelResponse, RunContext
from pydantic_ai import exceptions as ai
from pydantic_ai.capabilities import TRANSIENT_MODEL_ERRORS, AbstractCapability
from pydantic_ai.models import ModelRequestContext

from rota_engine.model.event import Note
from rota_engine.worker.ending import Send, detail, is_unreachable

WAITS: Final = (0.5, 1.0, 2.0, 4.0, 8.0)
LONGEST_WAIT: Final = 120.0
# A server that has not answered once in this run is most likely off, so waiting is kept short.
_FIRST_CONTACT_ATTEMPTS: Final = 3
_FIRST_CONTACT_SECONDS: Final = 6.0


@dataclass
class Retries(AbstractCapability[None]):
    send: Send
    _answered: bool = False
    _began: float = field(default_factory=time.monotonic)

    async def on_model_request_error(
        self, ctx: RunContext[None], *, request_context: ModelRequestContext, error: Exception
    ) -> ModelResponse:
        raise await self._after(error, request_context.attempt)

    async def after_model_request(
        self,
        ctx: RunContext[None],
        *,
        request_context: ModelRequestContext,
        response: ModelResponse,
    ) -> ModelResponse:
        self._answered = True
        if response.finish_reason in (None, "error"):
            cut = ai.ModelConnectionError("", "the stream ended before the answer", phase="read")
            raise await self._after(cut, request_context.attempt)
        return response

    async def _after(self, error: Exception, attempt: int) -> Exception:
        """What to raise: the error itself or, after a wait, the signal to ask again."""
        wait = self._wait(error, attempt)
        if wait is None:
            return error
        text = f"The request to the model failed ({detail(error)}). Trying again in {wait:.1f} s."
        self.send(Note(kind="note", text=text))
        await asyncio.sleep(wait)
        return ai.RetryModelRequest()

    def _wait(self, error: Exception, attempt: int) -> float | None:
        if not isinstance(error, TRANSIENT_MODEL_ERRORS) or attempt > len(WAITS):
            return None
        if is_unreachable(error) and not self._answered:
            spent = time.monotonic() - self._began
            if attempt >= _FIRST_CONTACT_ATTEMPTS or spent > _FIRST_CONTACT_SECONDS:
                return None
        if isinstance(error, ai.ModelAPIError) and error.retry_after is not None:
            return max(0.0, error.retry_after) if error.retry_after <= LONGEST_WAIT else None
        # Routines that share a slot should not all come back at the same instant.
        return WAITS[attempt - 1] * random.uniform(0.75, 1.0)
