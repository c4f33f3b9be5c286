"""From a source's items to what a poll reports."""

from collections.abc import Sequence
from typing import Final

from rota_engine.model.watch import Found, Poll
from rota_engine.rules import news
from rota_engine.rules.news import Item
from rota_engine.worker.tools.tool import ToolError, shorten

_LONGEST_TEXT: Final = 8_000
# Far more than an hour's runs. The rest are only counted.
_WITH_TEXT: Final = 200
_SHOWN: Final = 5


class Busy(Exception):
    """A failure that ends by itself. The service wants no request for `hold` seconds."""

    def __init__(self, message: str, hold: float = 0) -> None:
        super().__init__(message)
        self.hold = hold


def sift(poll: Poll, items: Sequence[Item]) -> tuple[list[Item], list[str] | None]:
    """Like `rules.news.sift`, but to a trial all is new."""
    if len(items) > news.MOST_ITEMS:
        raise ToolError(f"It lists more than {news.MOST_ITEMS:,} items. Watch a shorter list.")
    return (list(items), None) if poll.trial else news.sift(items, poll.cursor)


def report(poll: Poll, new: Sequence[Item], seen: list[str] | None, source: str) -> Found:
    """`new` is oldest first, and `source` says in a few words what one of them is."""
    filter = poll.settings.get("filter", "")
    wanted = [item for item in new if news.passes(filter, item.text, item.fields)]
    if poll.trial:
        passing = f", and the filter passes {len(wanted):,}" if filter else ""
        titles = [f"- {shorten(' '.join(item.title.split()), 150)}" for item in wanted[-_SHOWN:]]
        count = f"It lists {len(new):,} item{'s' * (len(new) != 1)}{passing}."
        return Found(words="\n".join([count + " The latest:" * bool(titles), *titles[::-1]]))
    told = [(news.mark(i.id), source, shorten(i.text, _LONGEST_TEXT)) for i in wanted[:_WITH_TEXT]]
    return Found(told + [(news.mark(item.id), source, "") for item in wanted[_WITH_TEXT:]], seen)


def labelled(fields: news.Fields, body: str) -> str:
    lines = [f"{label}: {' '.join(str(value).split())}" for label, value in fields if value]
    return "\n".join([*lines, "", body]).strip()
