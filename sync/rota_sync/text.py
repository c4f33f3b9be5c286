"""Turning an old and a new text into small edits, so that edits made elsewhere still merge."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate

from rota_sync.ports import Splice

_WORDS = re.compile(r"[a-zA-Z0-9]+|.", re.DOTALL)
# Matching is quadratic at worst. Past this many pairs, a stretch is replaced whole.
_MOST_PAIRS = 4_000_000


def splices(old: str, new: str) -> list[Splice]:
    """Edits that turn `old` into `new`, last first, so that each offset still holds in its turn."""
    edits = [
        Splice(start + offset, len(gone), added)
        for start, before, after in _differences(old.splitlines(True), new.splitlines(True))
        for offset, gone, added in _differences(_WORDS.findall(before), _WORDS.findall(after))
    ]
    return edits[::-1]


def _differences(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, str, str]]:
    """Each stretch that differs: its offset in the old text, what it was and what it becomes."""
    shortest = min(len(old), len(new))
    head = next((i for i in range(shortest) if old[i] != new[i]), shortest)
    tail = next((i for i in range(shortest - head) if old[~i] != new[~i]), shortest - head)
    start = sum(map(len, old[:head]))
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if not 0 < len(old) * len(new) <= _MOST_PAIRS:
        if old or new:
            yield start, "".join(old), "".join(new)
        return
    offsets = list(accumulate(map(len, old), initial=start))
    for tag, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            yield offsets[a], "".join(old[a:b]), "".join(new[c:d])
