"""A repository's events, from GitHub's Events API."""

import json
from dataclasses import replace
from datetime import datetime
from typing import Any, Final

from rota_engine.model.watch import Found, GitHub, Poll
from rota_engine.rules import watches
from rota_engine.rules.news import Item
from rota_engine.worker.host import Host
from rota_engine.worker.polls import asking, findings
from rota_engine.worker.polls.findings import Busy
from rota_engine.worker.tools import web_http
from rota_engine.worker.tools.tool import ToolError
from rota_engine.worker.tools.web_http import Reply

# GitHub lists at most 300 events, and one may take six hours to appear among them.
_PAGES: Final = 3
_LATENCY: Final = 6 * 3600
_MOST_LOOKED_UP: Final = 30
_SET_TOKEN: Final = "`rota github set`, or in Settings."
_NAMES: Final = {
    "IssuesEvent": "issue",
    "PullRequestEvent": "pull request",
    "IssueCommentEvent": "comment",
    "PullRequestReviewCommentEvent": "review comment",
    "CommitCommentEvent": "commit comment",
    "PullRequestReviewEvent": "review",
    "WatchEvent": "star",
}

Json = dict[str, Any]


async def look(poll: Poll, host: Host) -> Found:
    assert poll.github
    api, repo = _Api(poll.github, poll.now), poll.settings["repo"]
    first = await api.get(f"{poll.github.api}/repos/{repo}/events?per_page=100", poll.conditions)
    interval = asking.seconds(first.headers.get("X-Poll-Interval", ""))
    if first.status == asking.UNCHANGED and poll.conditions:
        return Found(conditions=poll.conditions, interval=interval, hold=api.hold)
    types = watches.event_types(poll.settings.get("events"))
    listed = await _events(api, first, poll.cursor.since)
    events = {str(each["id"]): each for each in reversed(listed) if each.get("type") in types}
    new, seen = findings.sift(poll, [_item(each) for each in events.values()])
    ignored = await _ignored(api, poll) if new else []
    others = [events[i.id] for i in new if _actor(events[i.id]).lower() not in ignored]
    if not poll.trial:
        await _fill_in(api, others)
    found = findings.report(poll, [*map(_item, others)], seen, f"An event on GitHub in {repo}")
    if poll.trial and (left_out := len(new) - len(others)):
        found = replace(found, words=f"{found.words}\nIgnored: {left_out} by {', '.join(ignored)}.")
    # Last-Modified is the latest event's time, which one that appears late does not change.
    etag = {name: tag for name, tag in asking.conditions(first).items() if name == "If-None-Match"}
    return replace(found, conditions=etag, interval=interval, hold=api.hold)


class _Api:
    """Follows redirects and links only within the address that was set on this computer."""

    def __init__(self, github: GitHub, now: float) -> None:
        self.github = github
        self.now = now
        self.hold = 0.0

    async def get(self, address: str, conditions: dict[str, str] | None = None) -> Reply:
        headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
        if self.github.token:
            headers["Authorization"] = f"Bearer {self.github.token}"
        url = base = web_http.parse(f"{self.github.api}/")
        for _ in range(web_http.REDIRECTS):
            url = web_http.parse(address, url)
            if not str(url).startswith(str(base)):
                raise ToolError(f"GitHub pointed elsewhere, to {url.host}. Check its address.")
            if self.hold:
                raise self._limited()
            reply = await web_http.ask_service(url, headers | (conditions or {}))
            self._heed(reply)
            if reply.location is None:
                return reply
            address = reply.location
        raise ToolError("GitHub redirects too often. Check its address.")

    def _heed(self, reply: Reply) -> None:
        self.hold = asking.retry_after(reply, self.now)
        if reply.headers.get("X-RateLimit-Remaining") == "0":
            reset = asking.seconds(reply.headers.get("X-RateLimit-Reset", ""))
            self.hold = max(self.hold, asking.until(reply, reset, self.now) + 1)
        said_so = self.hold or b"rate limit" in reply.body[:2000].lower()
        if reply.status == 429 or (reply.status == 403 and said_so):
            raise self._limited()

    def _limited(self) -> Busy:
        step = "Check less often." if self.github.token else f"Set a token with {_SET_TOKEN}"
        return Busy(f"GitHub's rate limit is used up. {step}", self.hold or 60)

    def read(self, reply: Reply) -> Any:
        if reply.status == 401:
            raise ToolError(f"GitHub wants a valid token. Set one with {_SET_TOKEN}")
        step = f"Check the name. A private repository needs a token that may read it: {_SET_TOKEN}"
        asking.require_success(reply, self.now, step)
        try:
            return json.loads(reply.body)
        except ValueError as error:
            raise ToolError("The answer is not one of GitHub's API. Check its address.") from error


async def _events(api: _Api, reply: Reply, since: float) -> list[Json]:
    """Newest first, back to those that had surely appeared when the cursor was written."""
    events: list[Json] = api.read(reply)
    for _ in range(_PAGES - 1):
        if not (reply.next_page and events) or _time(events[-1]) < since - _LATENCY:
            break
        reply = await api.get(reply.next_page)
        events += api.read(reply)
    return events


async def _ignored(api: _Api, poll: Poll) -> list[str]:
    if named := poll.settings.get("ignore"):
        return [] if named == watches.NOBODY else named.split(",")
    if not api.github.token:
        return []
    reply = await api.get(f"{api.github.api}/user")
    # An app's token has no user.
    return [] if reply.status == 403 else [api.read(reply)["login"].lower()]


async def _fill_in(api: _Api, events: list[Json]) -> None:
    """An event has no more of a pull request than its number and branches."""
    pulls = [pull for each in events if (pull := each["payload"].get("pull_request"))]
    bare: dict[str, list[Json]] = {}
    for pull in pulls:
        if "title" not in pull and pull.get("url", "").startswith(f"{api.github.api}/"):
            bare.setdefault(pull["url"], []).append(pull)
    for url in [*bare][:_MOST_LOOKED_UP]:
        reply = await api.get(url)
        # It is gone, or the token does not cover it. After any other failure the poll is made
        # again, since a filter could wrongly drop an event that has no title.
        whole = {} if reply.status in (403, 404, 410) else api.read(reply)
        for pull in bare[url]:
            pull.update(whole)


def _actor(event: Json) -> str:
    return str((event.get("actor") or {}).get("login", ""))


def _time(event: Json) -> float:
    return datetime.fromisoformat(event["created_at"]).timestamp()


def _item(event: Json) -> Item:
    payload = event["payload"]
    parts = ("issue", "pull_request", "release", "discussion", "forkee")
    about: Json = next(filter(None, map(payload.get, parts)), {})
    said: Json = payload.get("comment") or payload.get("review") or about
    name = _NAMES.get(event["type"], event["type"].removesuffix("Event").lower())
    title = about.get("title") or about.get("name")
    ref = str(payload.get("ref") or (about.get("base") or {}).get("ref") or "")
    branch = ref.removeprefix("refs/heads/")
    commits = (f"- {commit.get('message', '')}" for commit in payload.get("commits") or ())
    fields = (
        *(("Event", name), ("Action", payload.get("action")), ("By", _actor(event))),
        *(("Repository", (event.get("repo") or {}).get("name")), ("Time", event["created_at"])),
        *(("Number", about.get("number")), ("Title", title), ("Tag", about.get("tag_name"))),
        *(("State", said.get("state")), ("Merged", about.get("merged_at"))),
        *(("Label", label.get("name")) for label in about.get("labels") or ()),
        (str(payload.get("ref_type") or "branch").capitalize(), branch),
        *(("Before", payload.get("before")), ("Head", payload.get("head"))),
        ("Link", said.get("html_url") or about.get("html_url")),
        *(("Label", None), ("Branch", None)),
    )
    text = findings.labelled(fields, said.get("body") or "\n".join(commits))
    heading = (name, payload.get("action"), f"by {_actor(event)}:", title or about.get("number"))
    brief = " ".join(str(each) for each in (*heading, branch) if each).rstrip(":")
    return Item(str(event["id"]), brief, text, _time(event), fields=fields)
