"""The transcript of a run under way: a file of JSON lines, which other processes can follow and
which outlives a crash. When the run ends it becomes a blob of the same form."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rota_engine.model.event import Event, Text


def _line(event: Event) -> bytes:
    return json.dumps(event, ensure_ascii=False).encode(errors="replace") + b"\n"


@contextmanager
def writer(path: Path) -> Iterator[Callable[[Event], None]]:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with path.open("ab", buffering=0) as file:

        def write(event: Event) -> None:
            file.write(_line(event))

        yield write


class Reader:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = 0

    def read(self) -> list[Event]:
        """The whole events written since the last call."""
        events: list[Event] = []
        # A crash can leave a torn line, and the file goes away when its run has ended.
        with suppress(OSError, ValueError), self._path.open("rb") as file:
            file.seek(self._offset)
            for line in file:
                if not line.endswith(b"\n"):
                    break
                events.append(json.loads(line))
                self._offset += len(line)
        return events


def joined(events: list[Event]) -> list[Event]:
    """With consecutive pieces of text as one."""
    whole: list[Event] = []
    pieces: list[str] = []
    for event in events:
        if event["kind"] == "text":
            pieces.append(event["text"])
            continue
        whole += [Text(kind="text", text="".join(pieces)), event] if pieces else [event]
        pieces = []
    return [*whole, Text(kind="text", text="".join(pieces))] if pieces else whole


def packed(events: list[Event]) -> bytes:
    return b"".join(map(_line, joined(events)))
