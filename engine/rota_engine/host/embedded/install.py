"""Choosing what to download, and turning it into the one finished model file."""

import errno
import importlib.util
import json
import platform
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rota_engine.host.embedded import hub
from rota_engine.host.embedded.cache import NAME, is_ready, model_file, unfinished_folder
from rota_engine.model.errors import RotaError

USUAL_DOWNLOAD_BYTES = 1_915_305_312

READY_MADE = ("ggml-org/SmolLM3-3B-GGUF", "SmolLM3-Q4_K_M.gguf")
ORIGINAL = "HuggingFaceTB/SmolLM3-3B"

Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Offer:
    """What getting the model would take, not counting what an earlier try left behind."""

    download_bytes: int
    disk_bytes: int  # At the peak. Originals are deleted after conversion.
    converts: bool = False  # The hub has only the original weights, which are three times as large.
    files: tuple[hub.RemoteFile, ...] = ()


def offer() -> Offer:
    """Ask the hub what would be downloaded. Show that to the user before calling `fetch`."""
    if importlib.util.find_spec("xllamacpp") is None:
        raise RotaError(
            f"The embedded model is not available on {platform.system()} {platform.machine()}. "
            "Use Ollama or a model provider instead."
        )
    if is_ready():
        return Offer(0, 0)
    with _disk_errors():
        try:
            return _priced((hub.describe(*READY_MADE),), converts=False)
        except hub.NotServed:
            return _priced(_original_files(), converts=True)


def fetch(offer: Offer, progress: Progress) -> Path:
    """Download what was offered, convert it if need be, and return the model's file.

    Blocks, calling `progress(stage, done, total)` in bytes, with the stage "Downloading" or
    "Converting". Raise from it to stop; a later call continues from what has been downloaded.
    """
    if is_ready():
        return model_file()
    if not offer.files:
        raise RotaError(f"{model_file()} was deleted a moment ago. Try again to download it.")
    folder = unfinished_folder()
    with _disk_errors(), _only_fetcher(offer, progress):
        if not is_ready():
            _prepare(folder, offer)
            paths = _download(offer, folder, progress)
            finished = _convert(paths, folder, progress) if offer.converts else paths[READY_MADE[1]]
            finished.replace(model_file())
        shutil.rmtree(folder, ignore_errors=True)
    return model_file()


def _original_files() -> tuple[hub.RemoteFile, ...]:
    index = hub.describe(ORIGINAL, "model.safetensors.index.json")
    try:
        shards = sorted(set(json.loads(hub.read(index))["weight_map"].values()))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise RotaError(f"The list of {NAME}'s files arrived damaged. Try again.") from error
    names = ("config.json", "tokenizer.json", *shards)
    return tuple(hub.describe(ORIGINAL, name) for name in names)


def _priced(files: tuple[hub.RemoteFile, ...], *, converts: bool) -> Offer:
    total = sum(file.size for file in files)
    missing = total - sum(file.bytes_in(unfinished_folder()) for file in files)
    # Sixteen bits a weight become about five.
    return Offer(missing, missing + (total // 3 if converts else 0), converts, files)


@contextmanager
def _only_fetcher(offer: Offer, progress: Progress) -> Iterator[None]:
    """Wait for any other process that is fetching, and report its progress meanwhile."""
    import filelock

    model_file().parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(model_file().with_suffix(".fetching"))
    total = sum(file.size for file in offer.files)
    done = 0
    while True:
        try:
            held = lock.acquire(timeout=0.2)
            break
        except filelock.Timeout:
            done = max(done, sum(file.bytes_in(unfinished_folder()) for file in offer.files))
            progress("Downloading", done, total)
    with held:
        yield


def _prepare(folder: Path, offer: Offer) -> None:
    """Clear out what cannot be continued, then make sure that the rest will fit."""
    folder.mkdir(exist_ok=True)
    wanted = {path for file in offer.files for path in (file.whole(folder), file.part(folder))}
    for path in set(folder.iterdir()) - wanted:
        path.unlink()
    needed = _priced(offer.files, converts=offer.converts).disk_bytes
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise _no_space(f"it needs {needed / 1e9:.1f} GB and {free / 1e9:.1f} GB is free")


def _download(offer: Offer, folder: Path, progress: Progress) -> dict[str, Path]:
    total = sum(file.size for file in offer.files)
    paths, before = {}, 0

    def arrived(count: int) -> None:
        progress("Downloading", before + count, total)

    for file in offer.files:
        paths[file.name] = hub.download(file, folder, arrived)
        before += file.size
    return paths


def _convert(paths: dict[str, Path], folder: Path, progress: Progress) -> Path:
    from rota_engine.host.embedded.convert import convert

    target = folder / "converted.gguf"
    convert(
        config=paths["config.json"],
        tokenizer=paths["tokenizer.json"],
        shards=[path for name, path in paths.items() if name.endswith(".safetensors")],
        target=target,
        progress=lambda done, total: progress("Converting", done, total),
    )
    return target


@contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno is None or isinstance(error, ConnectionError):
            raise  # Not the disk's doing: `progress` raised it.
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise _no_space("the disk is full") from error
        raise RotaError(
            f"Cannot keep {NAME} in {model_file().parent} ({error.strerror}). "
            "Set ROTA_MODELS to a folder that you can write to, and try again."
        ) from error


def _no_space(detail: str) -> RotaError:
    return RotaError(
        f"There is no room for {NAME} in {model_file().parent}: {detail}. "
        "Free some space, or set ROTA_MODELS to a folder on another disk, and try again."
    )
