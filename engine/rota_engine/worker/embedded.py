"""The embedded model: llama.cpp's server inside the worker, for as long as one run lasts."""

import os
import platform
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import resources
from pathlib import Path
from typing import Any

import filelock
import psutil

from rota_engine.model.errors import RotaError
from rota_engine.model.job import Model

CONTEXT_TOKENS = 16_384
# With the full context the process allocates 3 GB, of which the context is 1.2 GB.
_MEMORY_FOR_FULL_CONTEXT = 4_000_000_000
_LOG_ERRORS_ONLY = 1
_DOWNLOAD = "`rota model add local`"


@contextmanager
def serve(model: Model) -> Iterator[Model]:
    """Load `model.path` and yield a model that reaches it over loopback. Leaving frees it.

    Blocks while another run is using the same file.
    """
    llama = _llama()
    if model.path is None or not os.access(model.path, os.R_OK):
        where = f" (cannot read {model.path})" if model.path else ""
        raise RotaError(f"The embedded model is not on this computer{where}. Run {_DOWNLOAD}.")
    path, key = Path(model.path), secrets.token_urlsafe(32)
    with _turn(path):
        try:
            server = llama.Server(_parameters(llama, path, key))
        except RuntimeError as error:
            raise RotaError(
                "The embedded model could not be loaded. If this computer has 4 GB of memory "
                f"free, the file is damaged: delete {path} and run {_DOWNLOAD}."
            ) from error
        try:
            base_url = f"{server.listening_address}/v1"
            yield Model(model.name, "openai-compatible", model.id, base_url=base_url, key=key)
        finally:
            del server  # It has no close(), and a traceback would keep it alive past our turn.


def _llama() -> Any:
    try:
        import xllamacpp
    except ModuleNotFoundError as error:
        raise RotaError(
            f"The embedded model is not available on {platform.system()} {platform.machine()}. "
            "Use Ollama or a model provider instead."
        ) from error
    except ImportError as error:
        if "libgomp" in str(error):
            raise RotaError(
                "The embedded model needs the system library libgomp. Install it with "
                "`sudo apt install libgomp1` (Debian, Ubuntu) or `sudo dnf install libgomp`."
            ) from error
        raise RotaError(
            f"The embedded model cannot start on this computer ({error}). "
            "Reinstall Rota, or use Ollama or a model provider instead."
        ) from error
    return xllamacpp


@contextmanager
def _turn(path: Path) -> Iterator[None]:
    """One run at a time: each takes gigabytes and every core, so more would gain nothing."""
    with ExitStack() as stack:
        # A model in a read-only folder is still worth running, though without turns.
        with suppress(OSError):
            stack.enter_context(filelock.FileLock(path.with_suffix(".running")))
        yield


def _parameters(llama: Any, path: Path, key: str) -> Any:
    parameters = llama.CommonParams()
    parameters.model.path = str(path)
    parameters.chat_template = (
        resources.files(__package__).joinpath("embedded.jinja").read_text(encoding="utf-8")
    )
    parameters.hostnames = ["127.0.0.1"]
    parameters.port = 0
    parameters.api_keys = [key]
    parameters.ui = False
    parameters.endpoint_slots = False
    parameters.offline = True
    parameters.verbosity = _LOG_ERRORS_ONLY  # They go to stderr; stdout carries the run's events.

    roomy = psutil.virtual_memory().available >= _MEMORY_FOR_FULL_CONTEXT
    parameters.n_ctx = CONTEXT_TOKENS if roomy else CONTEXT_TOKENS // 2
    parameters.n_parallel = 1
    parameters.cache_ram_mib = 0  # Else it keeps up to 8 GB of past conversations.
    parameters.cpuparams.n_threads = parameters.cpuparams_batch.n_threads = _threads()

    parameters.sampling.temp = 0.2
    # A small model can repeat itself until the context is full.
    parameters.n_predict = 2048
    return parameters


def _threads() -> int:
    """One per physical core that this process may use: they wait for each other by spinning."""
    cores = psutil.cpu_count(logical=False) or os.cpu_count() or 1
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else cores
    return min(cores, allowed)
