"""The models that this computer can call, and their keys."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Final, cast, get_args
from urllib.parse import urlsplit

from rota_engine.host.home import Home
from rota_engine.host.local import vault
from rota_engine.model.errors import BadInput, RotaError
from rota_engine.model.job import Model, Provider
from rota_engine.rules import fields

EMBEDDED: Final = "local"
PROVIDERS: Final = tuple(name for name in get_args(Provider) if name != "embedded")
USUAL_KEY_VARIABLES: Final = {
    "openai": "OPENAI_API_KEY",
    "anthropic": "ANTHROPIC_API_KEY",
    "google": "GEMINI_API_KEY",
}

_MODELS = "models"
_DEFAULT = "default model"
_UNSCRUBBED = "keys in free pages"
_OLLAMA_PORT = 11434


@dataclass(frozen=True)
class Setup:
    """`key` was typed, or is what `key_env` held, for a `rota up` that lacks the variable.

    Once a model is kept, its key and the password of its address are read through `kept`, and only
    when needed: listing or removing a model works while the keyring is locked.
    """

    name: str
    provider: Provider
    id: str
    base_url: str | None = None
    key_env: str | None = None
    key: str | None = field(default=None, repr=False)
    kept: dict[str, Callable[[], str | None]] = field(
        default_factory=dict, repr=False, compare=False
    )

    @property
    def current_key(self) -> str | None:
        return _variable(self.key_env) or self.key or self._secret("key")

    @property
    def full_url(self) -> str | None:
        return self.base_url and _with_password(self.base_url, self._secret("password"))

    def _secret(self, part: str) -> str | None:
        if part not in self.kept:
            return None
        if value := self.kept[part]():
            return value
        raise BadInput(f"The {part} of the model {self.name} is gone. Add the model again.", "key")

    @property
    def shown_url(self) -> str | None:
        """`base_url` without the user name and password that it may hold."""
        if self.base_url is None:
            return None
        parts = urlsplit(self.base_url)
        return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def _with_password(url: str, password: str | None) -> str:
    """None leaves the address as it is, and "" takes its password out."""
    parts = urlsplit(url)
    if password is None or parts.username is None:
        return url
    user = f"{parts.username}:{password}" if password else parts.username
    return parts._replace(netloc=f"{user}@{parts.netloc.rpartition('@')[2]}").geturl()


def _variable(name: str | None) -> str | None:
    return os.environ.get(name or "", "").strip() or None


def prepare(
    name: str,
    id: str | None,
    *,
    provider: str | None = None,
    base_url: str | None = None,
    key_env: str | None = None,
    key: str | None = None,
) -> Setup:
    """Check what the user typed. Without an address, a name such as "openai" is the provider."""
    name = fields.line("model", name)
    if not name:
        raise BadInput("A model needs a name. Type one.", "name")
    if not provider and not base_url and name.lower() in USUAL_KEY_VARIABLES:
        provider = name
    provider = (provider or PROVIDERS[0]).strip().lower()
    if provider not in PROVIDERS:
        raise BadInput(
            f"{provider!r} is no provider. Choose from: {', '.join(PROVIDERS)}.", "provider"
        )
    if provider == PROVIDERS[0] and not base_url:
        raise BadInput(
            "Give the server's address with --base-url (such as http://localhost:11434/v1), "
            f"or a --provider: {', '.join(USUAL_KEY_VARIABLES)}.",
            "base_url",
        )
    if not (id := (id or "").strip()):
        raise BadInput("Give the id by which the provider knows the model, with --id.", "id")
    if key_env and not key_env.isidentifier():
        raise BadInput("--key-env takes the name of an environment variable, not the key.", "key")
    key = (key or "").strip() or None
    key_env = key_env or (None if key else USUAL_KEY_VARIABLES.get(provider))
    address = _address(base_url) if base_url else None
    return Setup(name, cast(Provider, provider), id, address, key_env, key or _variable(key_env))


def _address(typed: str) -> str:
    address = typed.strip().rstrip("/").removesuffix("/chat/completions")
    try:
        parts = urlsplit(address)
        if parts.query:
            step = "Leave out all from the ?, and give a key as the model's key."
            raise BadInput(f"A model's address cannot have a query. {step}", "base_url")
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return address
    except ValueError:
        pass
    raise BadInput(
        f"{typed!r} is not a web address. Give it like http://localhost:11434/v1.", "base_url"
    )


def embedded_setup() -> Setup:
    from rota_engine.host import embedded

    return Setup(EMBEDDED, "embedded", embedded.NAME)


async def add(home: Home, setup: Setup, *, default: bool = False, check: bool = True) -> None:
    """Keep a model, replacing one of that name. The first one becomes the default."""
    from rota_engine.host.supervisor import check_model

    if check:
        model = ready(setup)
        # The embedded model is known to call tools, and a busy computer takes minutes to show it.
        if model.provider != "embedded":
            await check_model(model)
    _migrate(home)
    with home.store.transaction():
        others, current = _others(home, setup.name), default_name(home)
        home.store.set_setting(_MODELS, [*others, _put_secrets(home, setup)])
        if default or current not in {each["name"] for each in others}:
            home.store.set_setting(_DEFAULT, setup.name)


def remove(home: Home, name: str) -> None:
    gone = find(home, name)
    with home.store.transaction():
        rest = _others(home, gone.name)
        home.store.set_setting(_MODELS, rest)
        if default_name(home) == gone.name:
            home.store.set_setting(_DEFAULT, rest[0]["name"] if rest else None)
        for part in ("key", "password"):
            vault.delete(home, _secret_name(gone.name, part))


def make_default(home: Home, name: str) -> None:
    home.store.set_setting(_DEFAULT, find(home, name).name)


def _others(home: Home, name: str) -> list[dict[str, Any]]:
    rows = home.store.setting(_MODELS, [])
    return [row for row in rows if row["name"].casefold() != name.casefold()]


def _secret_name(model: str, part: str) -> str:
    return f"model {model.casefold()} ({part})"


def _put_secrets(home: Home, setup: Setup) -> dict[str, Any]:
    """Gives the rest, for the settings."""
    password = urlsplit(setup.base_url or "").password
    for part, value in (("key", setup.key), ("password", password)):
        if value:
            vault.put(home, _secret_name(setup.name, part), value)
        else:
            vault.delete(home, _secret_name(setup.name, part))
    row = {name: getattr(setup, name) for name in ("name", "provider", "id", "key_env")}
    return row | {"base_url": setup.base_url and _with_password(setup.base_url, "")}


def _readers(home: Home, model: str) -> dict[str, Callable[[], str | None]]:
    found = {part: vault.reader(home, _secret_name(model, part)) for part in ("key", "password")}
    return {part: read for part, read in found.items() if read}


def _migrate(home: Home) -> None:
    """Rota 0.1 kept keys in the settings, so free pages and the log may hold older ones too."""
    store = home.store

    def is_old(row: dict[str, Any]) -> bool:
        return "key" in row

    if any(map(is_old, store.setting(_MODELS, []))):
        with store.transaction():
            rows = store.setting(_MODELS, [])
            rows = [_put_secrets(home, Setup(**row)) if is_old(row) else row for row in rows]
            store.set_setting(_MODELS, rows)
            store.set_setting(_UNSCRUBBED, True)
    if store.setting(_UNSCRUBBED):
        # It cannot be done inside a transaction or on a full disk, and is then done next time.
        with suppress(RotaError):
            store.rows("VACUUM")
            busy, *_ = store.rows("PRAGMA wal_checkpoint(TRUNCATE)")[0]
            if not busy:
                store.set_setting(_UNSCRUBBED, None)


def listing(home: Home) -> list[Setup]:
    # Reading must still work when the disk is full.
    with suppress(RotaError):
        _migrate(home)
    rows = home.store.setting(_MODELS, [])
    return [Setup(**row, kept=_readers(home, row["name"])) for row in rows]


def default_name(home: Home) -> str | None:
    name: str | None = home.store.setting(_DEFAULT)
    return name


def find(home: Home, name: str | None) -> Setup:
    """The model of that name, or the default."""
    setups, wanted = listing(home), (name or default_name(home) or "").casefold()
    for setup in setups:
        if setup.name.casefold() == wanted:
            return setup
    if not name:
        raise BadInput(
            "No model is set up. `rota model add local` gets one that needs no account; "
            "`rota model add --help` shows the others.",
            "model",
        )
    known = f" Or use one of: {', '.join(setup.name for setup in setups)}." if setups else ""
    raise BadInput(f"No model is called {name!r}. Add it with `rota model add`.{known}", "model")


def preflight(setup: Setup) -> None:
    """Raises if its key or its file is missing. It leaves the keyring alone, so screens may ask."""
    if setup.key_env and not ("key" in setup.kept or setup.current_key):
        raise BadInput(
            f"The model {setup.name} has no key: {setup.key_env} is not set. "
            "Set it, then add the model again.",
            "key",
        )
    if setup.provider == "embedded":
        from rota_engine.host import embedded

        if not embedded.is_ready():
            raise RotaError(
                "The embedded model is not downloaded. Add it with `rota model add local`."
            )


def ready(setup: Setup) -> Model:
    """The model as a worker needs it."""
    preflight(setup)
    model = Model(setup.name, setup.provider, setup.id, setup.full_url, setup.current_key)
    if setup.provider != "embedded":
        return model
    from rota_engine.host import embedded

    return replace(model, path=str(embedded.model_file()))


def secrets(home: Home) -> set[str]:
    """Every secret value that this computer knows, to be masked wherever it turns up."""
    found = [
        value
        for setup in listing(home)
        for value in (setup.key, _variable(setup.key_env), urlsplit(setup.base_url or "").password)
    ]
    return {value for value in found if value} | vault.values(home)


def found_on_this_computer() -> list[Setup]:
    """The models of an Ollama that is running here."""
    import urllib.request

    host = os.environ.get("OLLAMA_HOST", "")
    port = host.rpartition(":")[2].rstrip("/")
    address = f"http://127.0.0.1:{port if port.isdigit() else _OLLAMA_PORT}/v1"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(f"{address}/models", timeout=1) as answer:
            ids = [str(each["id"]) for each in json.load(answer)["data"] or []]
    except (OSError, ValueError, LookupError, TypeError):
        return []
    return [Setup("ollama", "openai-compatible", id, address) for id in ids]
