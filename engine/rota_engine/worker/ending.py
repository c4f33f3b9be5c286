"""How work in a worker ends, and what an error from a model's server means to a person."""

from typing import Final

from pydantic_ai import exceptions as ai

from rota_engine.model.errors import RotaError
from rota_engine.model.job import Model
from rota_engine.model.run import OFFLINE, Status
from rota_engine.offline import causes_of, is_offline
from rota_engine.worker.providers import address, is_local

# The first that fits is used, so subclasses come before their bases.
_ADVICE: Final[tuple[tuple[type[Exception], str, str], ...]] = (
    (ai.ModelAuthenticationError, "did not accept the key", "Add it again with a valid key."),
    (ai.ModelNotFoundError, "was not found as {id} at {at}", "Check the model's id and address."),
    (ai.ModelQuotaExceededError, "is out of credit or quota", "Check the provider's billing page."),
    (ai.ModelRateLimitError, "is rate-limited", "Try later, or run routines less often."),
    (
        ai.ModelContextWindowExceededError,
        "cannot hold this much text",
        "Give the routine less to read, or use a larger model.",
    ),
    (ai.ModelRequestRejectedError, "rejected the request", "Check that it supports tool calls."),
    (ai.ModelConnectionError, "broke off its answer", "Check the connection, then try again."),
    (ai.ModelEmptyResponseError, "sent no answer", "Check that {at} is the address of its API."),
    (ai.ModelAPIError, "had a server error", "Try later, or look at the server's log."),
    (ai.ToolRetriesExceeded, "kept calling tools wrongly", "Use a more capable model."),
    (ai.UnexpectedModelBehavior, "gave an unusable answer", "Try again, or use another model."),
)


class Ending(Exception):
    """Ends the work. `offline` says that the cause was this computer having no network."""

    def __init__(
        self,
        reason: str | None,
        status: Status = Status.FAILED,
        *,
        result: str | None = None,
        offline: bool = False,
    ) -> None:
        super().__init__(reason)
        self.reason = reason
        self.status = status
        self.result = result
        self.offline = offline
        self.extras: dict[str, object] = {}  # Further fields of the `end` message.


def explain(error: Exception, model: Model) -> Ending:
    if isinstance(error, Ending):
        return error
    if isinstance(error, RotaError):
        return Ending(str(error))
    at = address(model)
    if isinstance(error, ai.ModelConnectionError) and not is_local(model) and is_offline(error):
        reason = f"{OFFLINE}, so the model {model.name} cannot be reached."
        return Ending(f"{reason} Connect it, then try again.", offline=True)
    if is_unreachable(error):
        return Ending(
            f"Cannot reach the model {model.name} at {at} ({detail(error)}). "
            "Check that its server is running and that the address is right."
        )
    for kind, cause, step in _ADVICE:
        if isinstance(error, kind):
            cause, step = (text.format(id=model.id, at=at) for text in (cause, step))
            return Ending(f"The model {model.name} {cause} ({detail(error)}). {step}")
    return Ending(
        f"Using the model {model.name} failed unexpectedly ({type(error).__name__}: {error}). "
        "Check its address; if that is right, report this as a bug in Rota."
    )


def is_unreachable(error: Exception) -> bool:
    return isinstance(error, ai.ModelConnectionError) and error.phase == "connect"


def detail(error: Exception) -> str:
    """The server's or the system's own words."""
    if isinstance(error, ai.ModelHTTPError):
        body = error.body
        while isinstance(body, dict):
            body = body.get("error") or body.get("message") or body.get("detail")
        # A web page in place of an error says no more than its status.
        if isinstance(body, str) and body.strip() and not body.lstrip().startswith("<"):
            return f"HTTP {error.status_code}: {' '.join(body.split()).rstrip('.')}"
        return f"HTTP {error.status_code}"
    if any(isinstance(cause, ConnectionRefusedError) for cause in causes_of(error)):
        return "connection refused"
    words = [text for cause in causes_of(error) if (text := str(cause).strip())]
    return words[-1 if is_unreachable(error) else 0].splitlines()[0].rstrip(".")
