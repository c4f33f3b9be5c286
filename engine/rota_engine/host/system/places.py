"""Where this system keeps a user's data, and what it calls itself."""

import os
import sys
from pathlib import Path


def default_home() -> Path:
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local") / "rota"
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support" / "rota"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "rota"


def computer_name() -> str:
    import socket

    return socket.gethostname().partition(".")[0] or "computer"


def local_zone() -> str:
    import tzlocal

    try:
        return tzlocal.get_localzone_name() or "UTC"
    except (LookupError, ValueError):
        return "UTC"
