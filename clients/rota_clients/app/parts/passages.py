"""Cutting a model's Markdown into passages that are safe to show and short enough to scroll."""

import re
from collections.abc import Iterator
from typing import Final, NamedTuple
from urllib.parse import urlsplit

_LINES: Final = 30
_LETTERS: Final = 4000
_FENCE: Final = re.compile(r"( *)(`{3,}(?!.*`)|~{3,})")
_TABLE_RULE: Final = re.compile(r"\s*\|?(\s*:?-+:?\s*\|)+(\s*:?-+:?\s*)?")
# Inline code; or a sign with which Flet begins a formula, or a checkbox that it does not draw.
_CODE_OR_SIGN: Final = re.compile(
    r"(`+)[^`]+\1|\\?\$|\\[(\[]|[(\[](?=\s)|\[(?=[xX]\] )|\\(?=(?:pu|ce)\{)"
)


class Passage(NamedTuple):
    """Code is shown as it is, and never goes through a Markdown parser."""

    text: str
    code: bool = False


def passages(markdown: str) -> list[Passage]:
    found: list[Passage] = []
    for lines, code in _stretches(markdown):
        if code:
            found += (Passage(piece, True) for piece in pieces("\n".join(lines)))
        else:
            found += (Passage(_harmless(piece)) for piece in _prose(lines) if piece.strip())
    return found


def pieces(text: str) -> Iterator[str]:
    """Plain text, a few lines at a time."""
    lines = _short_lines(text)
    start = letters = 0
    for end, line in enumerate(lines, 1):
        letters += len(line)
        if end - start == _LINES or letters >= _LETTERS or end == len(lines):
            yield "\n".join(lines[start:end])
            start, letters = end, 0


def tables_apart(prose: str) -> Iterator[tuple[str, int, int]]:
    """Each table with its count of columns and its widest word, and the text between with 0s."""
    lines, start, at = prose.split("\n"), 0, 1
    while at < len(lines):
        if at > start and "|" in lines[at - 1] and _TABLE_RULE.fullmatch(lines[at]):
            _unindent(lines, at - 1)
            end = next((n for n in range(at, len(lines)) if "|" not in lines[n]), len(lines))
            if (before := "\n".join(lines[start : at - 1])).strip():
                yield before, 0, 0
            cells = re.sub(
                r"\]\([^)\s]*\)|[|*`\[]", " ", " ".join([lines[at - 1], *lines[at + 1 : end]])
            )
            widest = max(map(_width, cells.split()), default=1)
            yield "\n".join(lines[at - 1 : end]), len(re.findall("-+", lines[at])), widest
            start = at = end
        at += 1
    if (rest := "\n".join(lines[start:])).strip():
        yield rest, 0, 0


def _unindent(lines: list[str], first: int) -> None:
    """A table leaves its list item. So must the rest of that, or it would be taken for code."""
    indent = lines[first].removesuffix(lines[first].lstrip())
    for at in range(first, len(lines)):
        if lines[at].strip() and not lines[at].startswith(indent):
            return
        lines[at] = lines[at].removeprefix(indent)


def _width(word: str) -> int:
    """In small letters."""
    return len(word) + sum(map(str.isupper, word)) // 3


def _short_lines(text: str) -> list[str]:
    return [
        line[start : start + _LETTERS]
        for line in text.splitlines()
        for start in range(0, len(line) or 1, _LETTERS)
    ]


def _stretches(markdown: str) -> Iterator[tuple[list[str], bool]]:
    lines: list[str] = []
    indent, fence = "", None
    for line in _short_lines(markdown):
        if fence and line.strip().startswith(fence) and not line.strip().strip(fence[0]):
            yield lines, True
            lines, fence = [], None
        elif not fence and (opened := _FENCE.match(line)):
            yield lines, False
            lines, (indent, fence) = [], opened.groups()
        else:
            lines.append(line.removeprefix(indent) if fence else line)
    yield lines, bool(fence)


def _prose(lines: list[str]) -> Iterator[str]:
    """Cut at a blank line if one comes soon. A table that is cut gets its heading again."""
    piece: list[str] = []
    heading: list[str] = []
    letters = 0
    for line in lines:
        fullness = max(len(piece) / _LINES, letters / _LETTERS)
        if not line.strip():
            heading = []
        if fullness >= (2 if line.strip() else 1):
            yield "\n".join(piece)
            piece, letters = heading.copy(), 0
        if piece and _TABLE_RULE.fullmatch(line):
            heading = [piece[-1], line]
        piece.append(line)
        letters += len(line)
    yield "\n".join(piece)


def _harmless(markdown: str) -> str:
    """Flet would fetch an image with no click, and read two prices as a formula."""
    linked = re.sub(r"!\[(?=[^\]\n]*\][(\[])", "[Image: ", markdown)
    # Whatever a parser makes of the rest, no image can begin in it.
    broken = linked.replace("![", "!\u200b[")
    return _CODE_OR_SIGN.sub(
        lambda found: found[0] if found[1] else f"&#{ord(found[0][-1])};", broken
    )


def may_open(address: str) -> bool:
    try:
        return address.isprintable() and urlsplit(address).scheme in ("http", "https", "mailto")
    except ValueError:
        return False
