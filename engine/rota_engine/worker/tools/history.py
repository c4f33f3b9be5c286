"""The git tools: what changed in a folder, and when."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Final
from zoneinfo import ZoneInfo

from rota_engine.worker.tools.folder import Folder
from rota_engine.worker.tools.git import PLAIN_DIFF, Git, excluding
from rota_engine.worker.tools.tool import Needs, ToolError, fit, shorten
from rota_engine.worker.tools.workshop import Workshop

MOST_COMMITS: Final = 500
_FILES_A_COMMIT: Final = 6
_DAY: Final = 24 * 3600
_START_TO_FETCH: Final = 30
_FIRST_PERIOD: Final = "7 days"
_UNITS: Final = {
    "hour": 3600,
    "day": _DAY,
    "week": 7 * _DAY,
    "month": 30 * _DAY,
    "year": 365 * _DAY,
}
_SPAN: Final = re.compile(
    rf"(?:(?:the )?(?:last|past) )?(\d{{1,4}})? ?({'|'.join(_UNITS)})s?( ago)?"
)


@dataclass(frozen=True)
class History:
    """`upstream` is the remote's branch, if the routine fetches, and `caveat` why it is stale."""

    shop: Workshop
    git: Git
    upstream: str | None = None
    caveat: str = ""

    @property
    def folder(self) -> Folder:
        return replace(self.shop.folder, powers=self.shop.powers)

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.shop.job.zone)

    def needs(self, arguments: Mapping[str, Any]) -> Needs:
        # Git's own way to name a file in a commit is "revision:path".
        paths = (arguments.get("path") or "", (arguments.get("commit") or "").partition(":")[2])
        located = map(self.folder.locate, paths)
        return {power: why for path in located for power, why in self.folder.needs(path).items()}

    def git_log(self, since: str = "", path: str = ".", limit: int = 50) -> str:
        """List commits, newest first, with author, message and changed files.

        Args:
            since: "last run", "last tag", "7 days", a date such as 2030-01-31, or a tag or commit.
            path: Only commits that change this file or subfolder. Leave out for all.
            limit: The most commits to list.
        """
        if self.git.commit("HEAD") is None:
            return "The repository has no commits yet."
        period, selections = self._period(since.strip())
        within = self.git.within(self._name(path))
        total = sum(int(self.git.text("rev-list", "--count", *s, *within)) for s in selections)
        if not total:
            return self._result(f"No commits {period}.", "")
        limit = max(1, min(limit, MOST_COMMITS))
        layout = ("--format=%x00%h%x00%ct%x00%an%x00%s%x00%b%x00", "--name-only", "--no-renames")
        log = ("log", f"--max-count={limit}", *layout, *PLAIN_DIFF)
        fields = [f for s in selections for f in self.git.text(*log, *s, *within).split("\0")[1:]]
        entries = [self._entry(*fields[at : at + 6]) for at in range(0, len(fields) - 5, 6)]
        count = f"{total:,} commit{'s' * (total > 1)} {period}"
        heading = f"{count}; the newest {limit}:" if total > limit else f"{count}:"
        lines = [heading, *self._not_pulled(), *entries[:limit]]
        if total == 1:  # A small model pads a list of one with commits of its own making.
            lines.append(f"That is the only commit {period}.")
        return self._result("\n".join(lines), "Give a shorter period or a path.")

    def git_diff(self, base: str = "HEAD", target: str = "", path: str = ".") -> str:
        """Show changed lines. With no arguments, shows the uncommitted changes.

        Args:
            base: The older commit, tag or branch.
            target: The newer one. Leave out to compare with the files as they are now.
            path: Only this file or subfolder. Leave out for all.
        """
        if dots := re.fullmatch(r"(.+?)(\.\.\.?)(.*)", base):
            base, target = dots[1], dots[3] or "HEAD"
        ends = [self._commit(revision) for revision in (base or "HEAD", target) if revision]
        if dots and dots[2] == "...":
            ends = ["--merge-base", *ends]
        return self._result(self._patch(ends, path), "Give a path.")

    def git_show(self, commit: str = "HEAD", path: str = ".") -> str:
        """Show one commit: its message and its changed lines.

        Args:
            commit: A commit hash or tag. Write COMMIT:PATH for a whole file as it was then.
            path: Only the changes to this file or subfolder. Leave out for all.
        """
        revision, _, file = commit.partition(":")
        found = self._commit(revision or "HEAD")
        if file:
            return self._result(self._old_file(found, file), "Use git_diff to see what changed.")
        layout = "--format=commit %h%nAuthor: %an%nDate: %ci%n%n%B"
        message = self.git.text("log", "--max-count=1", "--no-patch", layout, found, "--")
        parent = self.git.commit(f"{found}^") or self._empty_tree()
        text = f"{message.strip()}\n\n{self._patch([parent, found], path)}"
        return self._result(text, "Give a path.")

    def git_status(self) -> str:
        """Show the current branch, unpushed commits, and files with uncommitted changes."""
        options = ("--short", "--branch", "--no-renames", "--ignore-submodules=all")
        output = self.git.text("status", *options, "-unormal", *self.git.within("."))
        branch, *changes = output.rstrip("\n").split("\n")
        lines = [f"Branch: {branch.removeprefix('## ')}"]
        lines += [f"{_state(line[:2])}: {line[3:]}" for line in changes]
        if not changes:
            lines.append("No uncommitted changes.")
        return self._result("\n".join(lines), "Use git_diff with a path.")

    def _result(self, text: str, advice: str) -> str:
        return fit(f"[{self.caveat}]\n{text}" if self.caveat else text, self.shop.size, advice)

    def _not_pulled(self) -> list[str]:
        if not self.upstream:
            return []
        behind = int(self.git.text("rev-list", "--count", f"HEAD..{self.upstream}", "--"))
        name = self.upstream.removeprefix("refs/remotes/")
        note = f"[The folder's files are behind {name} by {behind:,} commit{'s' * (behind > 1)}.]"
        return [note] if behind else []

    def _arrived_late(self, last_run: float, start: int) -> list[list[str]]:
        """Commits made before the last run, but fetched only after it."""
        # That run's own fetch is dated a moment after its start.
        seen_at = int(min(last_run + _START_TO_FETCH, self.shop.job.now - 1))
        seen = self.upstream and self.git.commit(f"{self.upstream}@{{{max(seen_at, 10**8)}}}")
        return [[f"--min-age={start - 1}", f"{seen}..{self.upstream}"]] if seen else []

    def _period(self, since: str) -> tuple[str, list[list[str]]]:
        """The period in words, and the arguments that select each part of it, newest first.

        Git's own reader of dates takes any nonsense for "now".
        """
        tips, last_run = ["HEAD", *filter(None, [self.upstream])], self.shop.job.last_run
        words = since.lower().replace("_", " ").removeprefix("since ").removeprefix("the ")
        if words in ("", "all"):
            return "in all", [tips]
        if words in ("last tag", "latest tag"):
            with suppress(ToolError):
                tag = self.git.text("describe", "--tags", "--abbrev=0", tips[-1]).strip()
                return f"since the tag {tag}", [[f"^{self._commit(tag)}", *tips]]
            return "in all (there is no tag yet)", [tips]
        if words in ("last run", "never") and last_run is None:
            # Given a date, a small model reports it as that of the last run.
            return f"in the last {_FIRST_PERIOD}", self._period(_FIRST_PERIOD)[1]
        if (instant := self._instant(words)) is not None:
            # Git takes a number for a time only from 1973 on.
            start = max(int(instant), 10**8)
            late = self._arrived_late(instant, start) if words == "last run" else []
            return f"since {self._written(start)}", [[f"--max-age={start}", *tips], *late]
        older, _, newer = since.partition("..")
        if start_commit := self.git.commit(older):
            ends = [self._commit(newer)] if newer else tips
            return f"since {older}", [[f"^{start_commit}", *ends]]
        raise ToolError(
            f'Cannot read "{since}". Use "last run", "last tag", "7 days", a date or a commit.'
        )

    def _instant(self, words: str) -> float | None:
        if words == "last run":
            return self.shop.job.last_run
        if span := _SPAN.fullmatch("1 day" if words == "yesterday" else words):
            return self.shop.job.now - int(span[1] or 1) * _UNITS[span[2]]
        # The model may copy a time from its prompt, weekday and all.
        if date := re.fullmatch(r"(?:[a-z]+day,? )?(\d{4}-\d\d-\d\d.*)", words):
            with suppress(ValueError, OverflowError):
                moment = datetime.fromisoformat(date[1].upper())
                return moment.replace(tzinfo=moment.tzinfo or self.zone).timestamp()
        return None

    def _entry(
        self, short: str, time: str, author: str, subject: str, body: str, files: str
    ) -> str:
        lines = [
            f"- {short}, {self._written(int(time or 0))}, by {author}: {shorten(subject, 300)}"
        ]
        if body.strip():
            lines.append(f"  {shorten(' '.join(body.split()), 300)}")
        if names := [name for name in files.split("\n") if name]:
            more = len(names) - _FILES_A_COMMIT
            rest = f" and {more:,} more" if more > 0 else ""
            lines.append(f"  files: {', '.join(names[:_FILES_A_COMMIT])}{rest}")
        return "\n".join(lines)

    def _patch(self, ends: list[str], path: str) -> str:
        within = self.git.within(self._name(path))
        diff = ("diff", *PLAIN_DIFF)
        changed = self.git.names(*diff, "--name-only", "--no-renames", "-z", *ends, *within)
        secret = [name for name in changed if not self.folder.allows_name(name)]
        # The summary comes first, so that a cut patch still names every file.
        shape = ("--stat=100", "--patch", "--find-renames")
        patch = self.git.text(*diff, *shape, *ends, *within, *map(excluding, secret)).rstrip()
        if secret:
            return f"[Left out: {len(secret):,} files that may hold secrets.]\n{patch}".rstrip()
        return patch or "No changes."

    def _old_file(self, commit: str, path: str) -> str:
        try:
            text = self.git.text("cat-file", "blob", f"{commit}:./{self._name(path)}")
        except ToolError:
            raise ToolError(f"That commit has no file {path}.") from None
        if "\0" in text:
            raise ToolError(f"{path} is a binary file, so it cannot be read as text.")
        return text or "[The file is empty.]"

    def _commit(self, revision: str) -> str:
        if found := self.git.commit(revision):
            return found
        raise ToolError(f"{revision} is not a commit, tag or branch. Call git_log to see commits.")

    def _empty_tree(self) -> str:
        return self.git.text("hash-object", "-t", "tree", "--stdin").strip()

    def _name(self, path: str) -> str:
        return self.folder.name(self.folder.locate(path))

    def _written(self, instant: int) -> str:
        try:
            return f"{datetime.fromtimestamp(instant, self.zone):%Y-%m-%d %H:%M}"
        except (ValueError, OverflowError):
            return "an impossible date"


def _state(code: str) -> str:
    if "U" in code or code in ("AA", "DD"):
        return "in conflict"
    return {"?": "untracked", "A": "added", "D": "deleted"}.get(code.strip()[:1], "modified")
