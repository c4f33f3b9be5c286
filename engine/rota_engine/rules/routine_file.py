"""Routines and agents as a TOML text: writing one, and reading one with the line of each value."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from typing import Any, Final, NamedTuple

from rota_engine.model import agent, routine
from rota_engine.model.errors import BadInput, RotaError

FORMAT: Final = 1
LARGEST: Final = 100_000_000
MOST_ENTRIES: Final = 5_000
KINDS: Final = (agent.KIND, routine.KIND)

_MOST_PROBLEMS: Final = 20
_WIDTH: Final = 100
# Control characters, and those that reorder the text which a reviewer reads.
_UNSEEN: Final = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_ADVICE: Final = (
    (r"\r(?!\n)", "Save it with Unix or Windows line endings."),
    ("^```", "Remove the lines of backticks around it."),
    ("\xa0", "Replace the no-break space on that line with a plain one."),
    ("[“”‘’]", "Use straight quotes."),
    ("overwrite a value$", "Give each key once, and begin each routine with [[routine]]."),
    (r"\\.*\n", "Put a text that has a backslash in single quotes."),
    ("", 'Write key = "value", and close each quote and bracket.'),
)
_TOKEN: Final = re.compile(
    r'''"""(?>(?:[^"\\]++|\\.|"(?!""))*)"{3,5}|"(?>(?:[^"\\]++|\\.)*)"'''
    r"""|'''(?>(?:[^']++|'(?!''))*)'{3,5}|'[^']*+'|\#[^\n]*+|[\w-]++|\S|\n""",
    re.DOTALL,
)


class Entry(NamedTuple):
    """One `[[routine]]` or `[[agent]]`. `lines` has each key's, and the heading's under ""."""

    kind: str
    values: Mapping[str, Any]
    lines: Mapping[str, int] = {}

    def line(self, key: str | None) -> int:
        return self.lines.get(key or "") or self.lines.get("", 1)


class Problems:
    """Collects what is wrong with a file, so that one reading tells of all of it."""

    def __init__(self) -> None:
        self._found: list[tuple[int, str]] = []

    def add(self, line: int, problem: object) -> None:
        self._found.append((line, str(problem)))
        if len(self._found) >= _MOST_PROBLEMS:
            self.check()

    def check(self) -> None:
        if self._found:
            lines = (f"Line {line}: {problem}" for line, problem in sorted(self._found))
            raise BadInput("\n".join(["Nothing was changed.", *lines]), "file")


def guess(typed: str, known: Iterable[str]) -> str | None:
    spelled = {each.lower(): each for each in known}
    close = get_close_matches(typed[:100].lower(), spelled, 1)
    return f"Did you mean {spelled[close[0]]!r}?" if close else None


def written(entries: Iterable[Entry]) -> str:
    lines = ["# Routines for Rota. `rota apply FILE` takes them in.", f"format = {FORMAT}"]
    for entry in entries:
        lines += ["", f"[[{entry.kind}]]"]
        lines += [f"{key} = {_value(key, value)}" for key, value in entry.values.items()]
    return "\n".join(lines) + "\n"


def _value(key: str, value: object) -> str:
    # Not tomli-w, which a browser would have to load, and which escapes a prompt's backslashes.
    if isinstance(value, list):
        items = [_value("", each) for each in value]
        short = f"[{', '.join(items)}]"
        fits = len(key) + len(short) < _WIDTH and (len(items) == 1 or key in ("tools", "deliver"))
        return short if fits or not items else "[\n" + "".join(f"    {i},\n" for i in items) + "]"
    if not isinstance(value, str):
        return json.dumps(value)
    literal = not _UNSEEN.search(value)
    if key == "instructions":
        if literal and "'''" not in value:
            return f"'''\n{value}\n'''"
        return '"""\n' + "\n".join(_quoted(line)[1:-1] for line in value.split("\n")) + '\n"""'
    if literal and re.search(r'["\\]', value) and not re.search("['\n]", value):
        return f"'{value}'"
    return _quoted(value)


def _quoted(text: str) -> str:
    return _UNSEEN.sub(lambda odd: f"\\u{ord(odd[0]):04x}", json.dumps(text, ensure_ascii=False))


def read(content: bytes) -> list[Entry]:
    import tomllib

    if len(content) > LARGEST:
        raise BadInput(f"That file is past the limit of {LARGEST // 10**6} MB. Split it.", "file")
    try:
        text = content.decode("utf-8-sig")
        document = tomllib.loads(text)
    except UnicodeDecodeError:
        raise BadInput("That file is not UTF-8 text. Save it as UTF-8.", "file") from None
    except (ValueError, RecursionError) as error:
        raise BadInput(_not_toml(str(error), text), "file") from None
    if not document:
        raise BadInput("That file is empty. Check that it is the right one.", "file")
    found = document.pop("format", FORMAT)
    if type(found) is int and found > FORMAT:
        raise RotaError(
            f"That file was written by a newer Rota (format {found}; this one reads {FORMAT}). "
            "Upgrade Rota. Nothing was changed."
        )
    top, headed = _places(text)
    problems, entries = Problems(), []
    if found != FORMAT:
        problems.add(top.get("format", 1), f"Write this as format = {FORMAT}.")
    for kind, tables in document.items():
        line = top.get(kind, 1)
        if kind not in KINDS:
            advice = guess(kind, (*KINDS, "format")) or "Put it under [[routine]] or [[agent]]."
            problems.add(line, f"{kind[:60]!r} is not known here. {advice}")
        elif not (isinstance(tables, list) and all(isinstance(each, dict) for each in tables)):
            problems.add(line, f"Begin each {kind} with the line [[{kind}]], in double brackets.")
        else:
            places = iter(headed.get(kind, []))
            entries += [Entry(kind, each, next(places, {"": line})) for each in tables]
    problems.check()
    if len(entries) > MOST_ENTRIES:
        raise BadInput(f"That file is past the limit of {MOST_ENTRIES:,} routines. Split it.")
    return entries


def _not_toml(error: str, text: str) -> str:
    cause, _, place = error.partition(" (at ")
    found = re.match(r"line (\d+)", place)
    lines = text.rstrip("\n").split("\n")
    number = min(int(found[1]), len(lines)) if found else len(lines)
    evidence = f"{lines[number - 1]}\n{cause}"
    advice = next(advice for sign, advice in _ADVICE if re.search(sign, evidence))
    return f"Nothing was changed.\nLine {number}: This is not TOML: {cause}. {advice}"


def _places(text: str) -> tuple[dict[str, int], dict[str, list[dict[str, int]]]]:
    """The lines of the top-level keys, and of the keys under each heading. tomllib keeps none."""
    top: dict[str, int] = {}
    headed: dict[str, list[dict[str, int]]] = {}
    current = top
    for line, tokens in _statements(text):
        name, following, *_ = [*(each.strip("\"'") for each in tokens if each != "["), "", ""]
        if tokens[0] != "[":
            current.setdefault(name, line)
        elif following == "." and name in headed:
            headed[name][-1].setdefault(tokens[tokens.index(".") + 1].strip("\"'"), line)
            current = {}
        else:
            top.setdefault(name, line)
            headed.setdefault(name, []).append(current := {"": line})
    return top, headed


def _statements(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each heading or assignment of a valid text, with its first line and first few tokens."""
    line, first, depth, tokens = 1, 1, 0, list[str]()
    for match in _TOKEN.finditer(text + "\n"):
        token = match[0]
        if token == "\n" and not depth:
            if tokens:
                yield first, tokens
            first, tokens = line + 1, []
        elif token[0] != "#" and len(tokens) < 6:
            tokens.append(token)
        depth += (token in ("[", "{")) - (token in ("]", "}"))
        line += token.count("\n")
