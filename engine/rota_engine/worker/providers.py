"""Connecting to each kind of model. Only the SDK in use is imported: each takes up to a second."""

from typing import Final
from urllib.parse import urlsplit

import httpx2
from pydantic_ai import models
from pydantic_ai.settings import ModelSettings

from rota_engine.model.errors import RotaError
from rota_engine.model.job import Model

_ADDRESSES: Final = {
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
    "google": "https://generativelanguage.googleapis.com",
}
# A local model may read a long prompt for minutes before its first word.
_TIMEOUT: Final = httpx2.Timeout(900, connect=4)
_NO_KEY: Final = "no-key"


def address(model: Model) -> str:
    return model.base_url or _ADDRESSES.get(model.provider, "this computer")


def is_local(model: Model) -> bool:
    host = urlsplit(address(model)).hostname or "localhost"
    return host in ("localhost", "::1", "0.0.0.0") or host.startswith("127.")


def connect(model: Model) -> models.Model:
    """A model that never retries by itself, and takes no key or address from the environment."""
    key, url = _key(model), address(model)
    if not url.startswith(("http://", "https://")):
        raise RotaError(f"The model {model.name} needs an address that starts with http(s)://.")
    client = httpx2.AsyncClient(
        timeout=_TIMEOUT,
        # A proxy has no way to this computer's loopback, and no business seeing its prompts.
        trust_env=not is_local(model),
        event_hooks={"request": [] if model.key else [_drop_placeholder_key]},
    )
    settings = ModelSettings(max_retries=0)

    if model.provider == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        anthropic = AnthropicProvider(api_key=key, base_url=url, http_client=client)
        return AnthropicModel(model.id, provider=anthropic, settings=settings)

    if model.provider == "google":
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        google = GoogleProvider(api_key=key, base_url=url, http_client=client)
        return GoogleModel(model.id, provider=google, settings=settings)

    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    openai = OpenAIProvider(api_key=key, base_url=url, http_client=client)
    if model.provider == "openai":
        return OpenAIResponsesModel(model.id, provider=openai, settings=settings)
    # Otherwise a stream that was cut half way passes for a whole answer.
    profile = OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)
    return OpenAIChatModel(model.id, provider=openai, profile=profile, settings=settings)


def _key(model: Model) -> str:
    key = (model.key or "").strip()
    if not (key.isascii() and key.isprintable()):
        raise RotaError(
            f"The key of the model {model.name} has a character that HTTP cannot carry. "
            "Copy the key afresh and add the model again."
        )
    if not key and not model.base_url:
        raise RotaError(f"The model {model.name} needs a key. Add it again with one.")
    return key or _NO_KEY


async def _drop_placeholder_key(request: httpx2.Request) -> None:
    """The SDKs insist on a key, and a server that wants none may reject a made-up one."""
    for header in ("authorization", "x-api-key", "x-goog-api-key"):
        request.headers.pop(header, None)
