"""The token that lets a device create a space. It is a file, so it outlives a lost database."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from rota_sync.errors import StoreError


def token(folder: Path) -> str:
    """The relay's token, made on first use."""
    path = folder / "token"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            _create(path)
        found = path.read_text("utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise StoreError(
            f"Cannot use {folder}: {error.strerror}. Give --data a folder that you can write to."
        ) from error
    if len(found) < 16:
        raise StoreError(f"{path} is shorter than 16 characters. Delete it to get a new token.")
    return found


def _create(path: Path) -> None:
    # Linking a finished file into place lets `serve` and `token` start at the same moment.
    descriptor, draft = tempfile.mkstemp(dir=path.parent)
    try:
        with os.fdopen(descriptor, "w") as file:
            file.write(secrets.token_hex(20) + "\n")
            file.flush()
            os.fsync(descriptor)
        with suppress(FileExistsError):
            os.link(draft, path)
    finally:
        Path(draft).unlink()
