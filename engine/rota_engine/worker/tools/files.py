"""Reading, listing and searching the files of a folder."""

import fnmatch
import os
import re
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final

from pydantic_core import SchemaError, SchemaValidator, core_schema

from rota_engine.worker.tools.folder import Folder
from rota_engine.worker.tools.git import Git
from rota_engine.worker.tools.tool import SECONDS_A_CALL, Needs, ToolError, fit, shorten

LONGEST_LINE: Final = 4_000
LONGEST_MATCH: Final = 300
LARGEST_SEARCHED: Final = 5_000_000
_NOT_WALKED: Final = frozenset({".git", ".venv", "venv", "node_modules", "__pycache__"})
_NARROW: Final = "Give a narrower path."


class _OutOfTime(ToolError):
    def __init__(self) -> None:
        super().__init__(f"That took more than {SECONDS_A_CALL:g} seconds. Ask for less.")


@dataclass(frozen=True)
class Files:
    folder: Folder
    git: Git | None
    size: int

    def needs(self, arguments: Mapping[str, Any]) -> Needs:
        return self.folder.needs(self.folder.locate(arguments.get("path") or ""))

    def read_file(self, path: str, start_line: int = 1, end_line: int | None = None) -> str:
        """Read a text file of the project.

        Args:
            path: The file, relative to the project folder, such as README.md.
            start_line: First line to read.
            end_line: Last line to read. Leave out to read to the end.
        """
        file = self._existing(path)
        if file.is_dir():
            raise ToolError(f"{path} is a folder. Call list_files to see what is in it.")
        kept: list[str] = []
        room, number = self.size, 0
        for number, line in enumerate(_lines(file, _deadline()), 1):
            if end_line and 0 < end_line < number:
                break
            if number >= start_line:
                room -= len(line) + 1
                if room < 0:
                    total = f"The file has {file.stat().st_size:,} bytes."
                    kept.append(f"[Cut: {total} Read on with start_line={number}.]")
                    break
                kept.append(line)
        if not kept:
            return "[No lines in that range.]" if number else "[The file is empty.]"
        return "\n".join(kept)

    def list_files(self, path: str = ".", names: str = "*") -> str:
        """List the files of the project, including those in subfolders.

        Args:
            path: A subfolder to list. Leave out for the whole project.
            names: Only files with such names, as in "*.py *.md". Leave out for all.
        """
        found, notes = [], []
        try:
            for file in self._files(self._existing(path), names, _deadline()):
                found.append(self.folder.name(file))
        except _OutOfTime:
            notes.append(f"[Cut: the listing ran out of time. {_NARROW}]")
        nothing = "No files." if names == "*" else f"None: there is no file named {names}."
        return "\n".join([fit("\n".join(found), self.size, _NARROW) or nothing, *notes])

    def search_files(self, pattern: str, path: str = ".", names: str = "*") -> str:
        """Find the lines that match a pattern in the project's files, ignoring case.

        Args:
            pattern: Text or a regular expression, such as TODO|FIXME.
            path: A file or subfolder to search. Leave out for the whole project.
            names: Only files with such names, as in "*.py *.md". Leave out for all.
        """
        matches, notes = _matcher(pattern)
        found: list[str] = []
        room, skipped, deadline = self.size, 0, _deadline()
        try:
            for file in self._files(self._existing(path), names, deadline):
                try:
                    hits = list(_hits(file, matches, deadline))
                except _OutOfTime:
                    raise
                except (ToolError, OSError):
                    skipped += 1
                    continue
                for number, line in hits:
                    found.append(f"{self.folder.name(file)}:{number}: {line}")
                    room -= len(found[-1]) + 1
                if room < -1:
                    break
        except _OutOfTime:
            notes.append(f"[Cut: the search ran out of time. {_NARROW}]")
        if skipped:
            notes.append(f"[Not searched: {skipped:,} binary, huge or unreadable files.]")
        if found and room >= -1:
            # Without a count, a small model carries the list on with matches of its own making.
            notes.insert(0, f"[{len(found):,} matching line{'s' * (len(found) > 1)} in all.]")
        text = fit("\n".join(found), self.size, "Give a narrower pattern or path.")
        return "\n".join([text or "No matches.", *notes])

    def _existing(self, path: str) -> Path:
        located = self.folder.locate(path)
        if not located.exists():
            raise ToolError(f"{path} does not exist. Call list_files to see the files.")
        return located

    def _files(self, start: Path, names: str, deadline: float) -> Iterator[Path]:
        """What may be read under `start`, shallowest first so that a cut spares the top level."""
        globs = names.replace(",", " ").replace("**/", "").split() or ["*"]
        wanted = re.compile("|".join(map(fnmatch.translate, globs)), re.IGNORECASE)
        queue = deque(self._unignored(start) or [start])
        while queue:
            _check(deadline)
            path = queue.popleft()
            if not self.folder.allows(path):
                continue
            with suppress(OSError):
                if path.is_file():
                    if wanted.match(path.name) or wanted.match(self.folder.name(path)):
                        yield path
                elif path.is_dir() and (path == start or not path.is_symlink()):
                    queue += sorted(p for p in path.iterdir() if p.name not in _NOT_WALKED)

    def _unignored(self, start: Path) -> list[Path]:
        """Empty outside a repository, and for an ignored folder that was asked for by name."""
        if self.git is None or start.is_file():
            return []
        options = ("-z", "--cached", "--others", "--exclude-standard")
        try:
            names = self.git.names("ls-files", *options, *self.git.within(self.folder.name(start)))
        except ToolError:
            return []
        ordered = sorted(set(names), key=lambda name: (name.count("/"), name))
        return [self.folder.root / name for name in ordered]


def _matcher(pattern: str) -> tuple[Callable[[str], bool], list[str]]:
    """Matches with the Rust engine inside pydantic, which unlike `re` never backtracks."""
    try:
        schema = core_schema.str_schema(pattern=f"(?i){pattern}", regex_engine="rust-regex")
        return SchemaValidator(schema).isinstance_python, []
    except (SchemaError, ValueError):
        literal = re.compile(re.escape(pattern), re.IGNORECASE)
        note = "[The pattern is not a supported regular expression, so it was taken literally.]"
        return lambda line: bool(literal.search(line)), [note]


def _hits(file: Path, matches: Callable[[str], bool], deadline: float) -> Iterator[tuple[int, str]]:
    if file.stat().st_size > LARGEST_SEARCHED:
        raise ToolError("The file is too large to search.")
    for number, line in enumerate(_lines(file, deadline), 1):
        if matches(line):
            yield number, shorten(line.strip(), LONGEST_MATCH)


def _lines(file: Path, deadline: float) -> Iterator[str]:
    """A file's lines, never holding more than the start of one."""
    if not file.is_file():
        raise ToolError(f"{file.name} is not a regular file, so it cannot be read.")
    with open(file, encoding="utf-8-sig", errors="replace", opener=_open_at_once) as stream:
        while line := stream.readline(LONGEST_LINE + 1):
            if "\0" in line:
                raise ToolError(f"{file.name} is a binary file, so it cannot be read as text.")
            _check(deadline)
            yield shorten(line.removesuffix("\n"), LONGEST_LINE)
            while line and not line.endswith("\n"):
                _check(deadline)
                line = stream.readline(1 << 20)


def _open_at_once(path: str, flags: int) -> int:
    """Does not wait for a writer if the file has just been swapped for a FIFO."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def _deadline() -> float:
    return time.monotonic() + SECONDS_A_CALL


def _check(deadline: float) -> None:
    if time.monotonic() > deadline:
        raise _OutOfTime
