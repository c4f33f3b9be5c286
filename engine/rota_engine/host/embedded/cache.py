"""Where the model is kept: once per user, however many Rota homes that user has."""

import os
from pathlib import Path

NAME = "SmolLM3-3B"


def model_file() -> Path:
    """Where the finished model is, or would be. `ROTA_MODELS` chooses another folder."""
    import platformdirs

    chosen = os.environ.get("ROTA_MODELS")
    folder = chosen or platformdirs.user_cache_path("rota", appauthor=False) / "models"
    # Absolute, because the worker that loads it runs in the routine's folder.
    return Path(folder).expanduser().absolute() / f"{NAME}.gguf"


def is_ready() -> bool:
    """Whether the model can be used without a download. Only a whole file ever has its name."""
    return os.path.isfile(model_file())  # noqa: PTH113 (Path.is_file raises on a closed folder)


def unfinished_folder() -> Path:
    """Where downloads wait. It is beside the model, so that finishing is one atomic rename."""
    return model_file().with_suffix(".unfinished")
