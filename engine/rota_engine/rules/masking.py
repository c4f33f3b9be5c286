"""Making text from a model or a tool safe to store and show: no secret, no broken character."""

import base64
import html
import json
import re
from collections.abc import Collection, Iterator
from typing import Any, Final
from urllib.parse import quote, quote_plus

MASK: Final = "[secret]"

# Anything shorter is a placeholder such as "x", and masking it would ruin ordinary words.
_SHORTEST: Final = 4
# A fragment of a secret must be this long before a match is more than chance.
_SHORTEST_FRAGMENT: Final = 8
_UNPRINTABLE: Final = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Replaces lone surrogates, which UTF-8 refuses, and controls, which a terminal would obey."""
    return _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", text)


class Masker:
    """Masks secrets, as they are and in their common encodings."""

    def __init__(self, secrets: Collection[str]) -> None:
        self._forms = {
            printable(form)
            for secret in secrets
            if len(secret.strip()) >= _SHORTEST
            for form in _forms(secret)
        }
        self._held = ""

    def mask(self, text: str) -> str:
        text = printable(text)
        kept, position = [], 0
        for start, end in self._spans(text):
            kept += [text[position:start], MASK]
            position = end
        return "".join(kept) + text[position:]

    def mask_json(self, value: Any) -> Any:
        """Masks every key and value of a decoded JSON document."""
        if isinstance(value, dict):
            return {self.mask(key): self.mask_json(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.mask_json(item) for item in value]
        masked = self.mask(str(value))
        return value if masked == str(value) else masked

    def feed(self, piece: str) -> str:
        """Masks a stream. What may be the start of a secret waits for the next piece or `flush`."""
        text = self._held + printable(piece)
        cut = min((_unfinished(text, form) for form in self._forms), default=len(text))
        cut = next((start for start, end in self._spans(text) if start < cut < end), cut)
        self._held = text[cut:]
        return self.mask(text[:cut])

    def flush(self) -> str:
        """Ends a stream. One that broke off well into a secret does not give that part away."""
        held, self._held = self._held, ""
        return MASK if len(held) >= _SHORTEST_FRAGMENT else self.mask(held)

    def _spans(self, text: str) -> list[tuple[int, int]]:
        """Where secrets are, with overlaps joined so that masking one cannot expose another."""
        spans: list[tuple[int, int]] = []
        found = ((at, at + len(form)) for form in self._forms for at in _occurrences(text, form))
        for start, end in sorted(found):
            if spans and start < spans[-1][1]:
                spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
            else:
                spans.append((start, end))
        return spans


def _occurrences(text: str, part: str, start: int = 0) -> Iterator[int]:
    while (start := text.find(part, start)) >= 0:
        yield start
        start += 1


def _unfinished(text: str, form: str) -> int:
    """Where the longest end of `text` that could grow into `form` begins."""
    starts = _occurrences(text, form[0], max(0, len(text) - len(form) + 1))
    return next((start for start in starts if form.startswith(text[start:])), len(text))


def _forms(secret: str) -> Iterator[str]:
    for text in {secret, secret.strip()}:
        data = text.encode(errors="replace")
        yield from (text, repr(text)[1:-1], html.escape(text), data.hex())
        for escaped in (json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]):
            yield from (escaped, escaped.replace("/", "\\/"), json.dumps(escaped)[1:-1])
        for quoted in (quote(data), quote(data, safe=""), quote_plus(data)):
            yield from (quoted, re.sub("%..", lambda code: code[0].lower(), quoted))
        for encoded in _base64_forms(data):
            yield from (encoded, encoded.replace("+", "-").replace("/", "_"))
    # A diff or a search result puts something in front of each line.
    lines = (line.strip() for line in secret.splitlines())
    yield from (line for line in lines if len(line) >= _SHORTEST_FRAGMENT)


def _base64_forms(data: bytes) -> Iterator[str]:
    """The whole encoding, and what is constant at each of three alignments inside a longer one."""
    yield base64.b64encode(data).decode()
    for shift, first in enumerate((0, 2, 3)):
        core = base64.b64encode(bytes(shift) + data).decode()[first : (shift + len(data)) * 4 // 3]
        if len(core) >= _SHORTEST_FRAGMENT:
            yield core
