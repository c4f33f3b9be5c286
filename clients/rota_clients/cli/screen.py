"""Writing to stdout or stderr. Everything that `rota` prints passes through here."""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TextIO

from rota_clients.cli import layout
from rota_clients.cli.text import Part, dim, split, visible

_ERASE_LINE = "\r\x1b[K"


class Screen:
    """A failed write is kept in `failure` and not raised: a closed pipe must not end a run.

    `beside` is the other stream, which may be showing a status on the same terminal.
    """

    def __init__(self, stream: TextIO | None, beside: "Screen | None" = None) -> None:
        self._stream = stream or io.StringIO()
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
        self.is_terminal = self._stream.isatty()
        self.redraws = self.is_terminal and os.environ.get("TERM") != "dumb"
        self.colours = self.redraws and not os.environ.get("NO_COLOR")
        self.unicode = (self._stream.encoding or "utf").lower().startswith("utf")
        self.failure: OSError | None = None
        self.mid_line = False
        self._beside = beside
        self._has_status = False
        if self.redraws and os.name == "nt":
            os.system("")  # The side effect makes Windows' old console read escape sequences.

    @property
    def width(self) -> int | None:
        """None for a pipe or a file, where nothing is cut or wrapped."""
        if not self.is_terminal:
            return None
        with suppress(OSError, ValueError):
            return max(20, os.get_terminal_size(self._stream.fileno()).columns or 80)
        return 80

    def write(self, *parts: Part) -> None:
        if text := self._rendered(parts):
            self._send(text)
            self.mid_line = not split(parts[-1])[0].endswith("\n")

    def write_result(self, text: str) -> None:
        """With its tabs, on which a file such as a Makefile depends."""
        self._send("\t".join(map(visible, text.split("\t"))))
        self.mid_line = not text.endswith("\n")

    def lines(self, lines: Iterable[Sequence[Part]]) -> None:
        self.end_line()
        self._send("".join(f"{self._rendered(line)}\n" for line in lines))

    def end_line(self) -> None:
        if self.mid_line:
            self.write("\n")

    def status(self, text: str) -> None:
        """Show a line that the next output replaces. It needs a terminal."""
        if self.redraws:
            fitted = layout.cut(text, (self.width or 80) - 1)
            self._send(self._rendered([dim(fitted)]))
            self._has_status = True

    def clear_status(self) -> None:
        if self._has_status:
            self._has_status = False
            self._send(_ERASE_LINE)

    @contextmanager
    def waiting(self, text: str) -> Iterator[None]:
        self.status(text)
        try:
            yield
        finally:
            self.clear_status()

    def _rendered(self, parts: Iterable[Part]) -> str:
        return "".join(
            f"\x1b[{code}m{text}\x1b[0m" if code and text and self.colours else text
            for text, code in map(split, parts)
        )

    def _send(self, text: str) -> None:
        (self._beside or self).clear_status()
        if self.failure:
            return
        try:
            self._stream.write(text if self.unicode else text.replace(layout.ELLIPSIS, "~"))
            self._stream.flush()
        except OSError as error:
            self.failure = error
            # Or Python would try the rest again on its way out, and complain.
            with suppress(OSError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self._stream.fileno())
