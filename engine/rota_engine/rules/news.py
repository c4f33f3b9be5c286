"""Which of a source's items are new, and which pass a filter."""

import re
import unicodedata
from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from typing import Final, NamedTuple

from rota_engine.model.watch import Cursor

MOST_ITEMS: Final = 5_000
# The marks kept of items that are no longer listed, in case they come back.
_GONE_KEPT: Final = 2_000
# One item may well be dated long before it appears. A crowd of them is an archive.
_CROWD: Final = 5
_LONG_BEFORE: Final = 2 * 86_400
_TERM: Final = re.compile(r'(,)|(-?)(?:(\w+:)?"([^"]+)"|([^\s,"]+))')


# Each has a name and a value. One without a value says only that such a field exists.
Fields = Sequence[tuple[str, object]]


class Item(NamedTuple):
    """`likeness` is what would still be the same if the source changed all its ids."""

    id: str
    title: str
    text: str
    at: float | None = None
    likeness: str = ""
    fields: Fields = ()


def mark(text: str) -> str:
    return b64encode(sha256(text.encode(errors="replace")).digest()[:6]).decode()


def sift(items: Sequence[Item], cursor: Cursor) -> tuple[list[Item], list[str] | None]:
    """The new ones, and the marks to keep if those change. The first look finds nothing new."""
    seen, listed = set(cursor.seen), {mark(item.id): item for item in items}
    new = [item for id, item in listed.items() if id not in seen]
    if len(new) == len(listed) > 1:
        new = [item for item in new if not item.likeness or mark(f"~{item.likeness}") not in seen]
    if cursor.since and not new:
        return [], None
    marks = dict.fromkeys(
        [*listed, *(mark(f"~{item.likeness}") for item in items if item.likeness)]
    )
    gone = [each for each in cursor.seen if each not in marks][-_GONE_KEPT:]
    if len(new) > _CROWD:
        new = [item for item in new if item.at is None or item.at > cursor.since - _LONG_BEFORE]
    return new if cursor.since else [], [*gone, *marks]


def passes(filter: str, text: str, fields: Fields = ()) -> bool:
    """Of the parts between commas, one must have all its words. No `-word` may be there at all."""
    text = _plain(text)
    choices: list[list[bool]] = [[]]
    for comma, minus, name, phrase, word in _TERM.findall(_plain(filter)):
        found = not comma and _matches(name + phrase + word, text, fields)
        if comma:
            choices.append([])
        elif not minus:
            choices[-1].append(found)
        elif found:
            return False
    return not any(choices) or any(all(choice) for choice in choices if choice)


def _matches(term: str, text: str, fields: Fields) -> bool:
    """A field is never looked for in the text, where anyone can write "Label: bug"."""
    name, colon, wanted = term.partition(":")
    values = [value for label, value in fields if colon and label.casefold() == name]
    if not values:
        return _has(text, term)
    given = (_plain(str(value)) for value in values if value)
    if wanted.endswith("*"):
        return any(each.startswith(wanted[:-1]) for each in given)
    return wanted in given


def _plain(text: str) -> str:
    """So that `label:bug` finds the line "Label: bug"."""
    folded = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return re.sub("[“”„]", '"', folded).replace("’", "'").replace(": ", ":")


def _has(text: str, term: str) -> bool:
    """At the start of a word, but in a script that has no spaces anywhere."""
    start = r"(?<![a-z0-9à-ɏ])" if term[0].isascii() and term[0].isalnum() else ""
    return re.search(start + re.escape(term), text) is not None
