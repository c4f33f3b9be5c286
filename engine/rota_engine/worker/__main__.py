"""The worker's entry: one order on stdin, JSON lines on stdout, and no life beyond its parent's."""

import gc
import json
import os
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import NoReturn

from rota_engine.model.job import decode


def main() -> NoReturn:
    # Collecting during a second of imports finds next to nothing, and costs a fifth of it.
    gc.set_threshold(200_000)
    os.environ.update(PYDANTIC_AI_NO_BANNER="1", PYDANTIC_AI_NO_VERSION_CHECK="1")
    # Whatever a library prints goes to stderr, where it cannot be mistaken for a message.
    channel = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def send(message: Mapping[str, object]) -> None:
        try:
            channel.write(json.dumps(message).encode() + b"\n")
            channel.flush()
        except OSError:
            _die()

    line = sys.stdin.buffer.readline()
    if not line.endswith(b"\n"):
        _die()
    threading.Thread(target=_die_with_parent, daemon=True).start()

    from rota_engine.worker.jobs import carry_out

    carry_out(decode(line), send)
    # Unloading the libraries in good order would only take time.
    os._exit(0)


def _die_with_parent() -> None:
    with suppress(OSError):
        os.read(0, 1)
    _die()


def _die() -> NoReturn:
    import psutil

    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    os._exit(1)


if __name__ == "__main__":
    main()
