"""What a backup holds, by the names of its members, and the folder in which it is put together."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final

from rota_engine.host.system.locks import Lock
from rota_engine.model.errors import BadInput, RotaError

STORE: Final = "rota.db"
SECRETS: Final = "secrets"
SKILLS: Final = "skills"
# All that the browser needs to stay signed in. The rest of its profile is mostly caches.
SIGN_INS: Final = tuple(
    f"browser/profile/{name}"
    for name in ("Local State", "Default/Cookies", "Default/Network/Cookies")
)

IN_THE_CLEAR: Final = (
    "Without a passphrase, whoever can read a backup has your routines, results and chats, and "
    "any API keys, passwords and sign-ins in it, and can act as this device."
)


def path_of(typed: str | Path) -> Path:
    # A file manager's "Copy as path" adds quotes.
    text = str(typed).strip().strip('"')
    if not text or "\0" in text:
        raise BadInput("Give the path of the backup's file.", "file")
    return Path(os.path.expanduser(text))  # noqa: PTH111 (never raises)


def is_file_of_a_home(name: str) -> bool:
    first, *rest = name.split("/")
    # Windows gives these a meaning of their own in a path.
    odd = "\0\\:" if os.name == "nt" else "\0"
    plain = all(part not in ("", ".", "..") and not set(part) & set(odd) for part in rest)
    return name in SIGN_INS or (first == SKILLS and len(rest) > 1 and plain)


@contextmanager
def workbench(home: Path) -> Iterator[Path]:
    """In the home, which is private and on a real disk. What a killed process left goes too."""
    folder = home / "backup.partial"
    with Lock(home / "backup.lock") as lock:
        if not lock.try_acquire():
            raise RotaError("Another backup or restore is under way here. Wait for it to end.")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(0o700)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
