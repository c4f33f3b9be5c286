"""The entries of an RSS or Atom feed."""

import calendar
from collections import Counter
from dataclasses import replace
from io import BytesIO
from typing import Any

import feedparser

from rota_engine.model.watch import Found, Poll
from rota_engine.rules.news import Item
from rota_engine.worker.host import Host
from rota_engine.worker.polls import asking, findings, markup
from rota_engine.worker.tools.tool import ToolError


async def look(poll: Poll, host: Host) -> Found:
    if (reply := await asking.fetch(poll)) is None:
        return Found(conditions=poll.conditions)
    listed = entries(reply.body, reply.headers.get("Content-Type", ""), str(reply.url))
    source = f"A new entry in a feed at {reply.url.host}"
    found = findings.report(poll, *findings.sift(poll, listed), source)
    return replace(found, conditions=asking.conditions(reply))


def entries(body: bytes, content_type: str, url: str) -> list[Item]:
    """Oldest first: by date if all have one, and otherwise from the bottom up."""
    headers = {"content-type": content_type, "content-location": url}
    # Given anything but a stream, the library would try it as a path or an address.
    parsed = feedparser.parse(
        BytesIO(body), response_headers=headers, sanitize_html=False, resolve_relative_uris=False
    )
    if not parsed.get("version") and not parsed.entries:
        links = parsed.feed.get("links", ())
        offered = [each.get("href") for each in links if each.get("type", "").endswith("+xml")]
        step = f"The page names one: {offered[0]}" if offered else "Give the feed's own address."
        raise ToolError(f"That is not an RSS or Atom feed. {step}")
    uses = Counter(entry.get("id") for entry in parsed.entries)
    items = [_item(entry, uses[entry.get("id")] == 1) for entry in reversed(parsed.entries)]
    return sorted(items, key=lambda item: item.at or 0) if all(i.at for i in items) else items


def _item(entry: Any, has_own_id: bool) -> Item:
    title = _plain(entry.get("title_detail"))
    body = _plain(next(iter(entry.get("content", ())), None)) or _plain(entry.get("summary_detail"))
    link, dated = entry.get("link", ""), "published" if "published" in entry else "updated"
    date = entry.get(f"{dated}_parsed")
    at = calendar.timegm(date) if date else None
    id = (has_own_id and entry.get("id")) or f"{link} {title or body} {at}"
    fields = (
        *(("Title", title), ("Link", link), ("Author", entry.get("author"))),
        ("Date", entry.get(dated)),
        *(("Category", tag.get("term")) for tag in entry.get("tags", ())[:20]),
        *(("File", file.get("href")) for file in entry.get("enclosures", ())[:10]),
        ("Category", None),
        ("File", None),
    )
    text = findings.labelled(fields, body)
    return Item(id, title or body or link, text, at, f"{title} {body}".strip(), fields)


def _plain(detail: Any) -> str:
    if not detail:
        return ""
    value = str(detail.get("value", ""))
    return markup.text_of(value) if "html" in detail.get("type", "") else value.strip()
