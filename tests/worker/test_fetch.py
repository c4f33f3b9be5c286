"""`git fetch` before a run, from repositories on this computer."""

import os
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest

from rota_engine.model.job import Resume
from rota_engine.model.powers import GIT_FETCH, READ_FOLDER
from rota_engine.model.run import Status
from rota_engine.worker.tools import fetch
from tests.support.jobs import run_script
from tests.support.repos import HOUR, commit, git, make_repo
from tests.support.scripted_model import call
from tests.support.toolbox import Toolbox

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs a shell")
POWERS = frozenset({READ_FOLDER, GIT_FETCH})


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    """The user's own configuration."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return lambda *setting: git(tmp_path, "config", "--file", ".gitconfig", *setting)


@pytest.fixture
def origin(tmp_path):
    return make_repo(tmp_path / "origin")


def cloned(origin, *options):
    """A clone that is one commit behind."""
    git(origin.parent, "clone", *options, origin.as_uri(), "clone")
    commit(origin, "Add refunds", {"shop/refund.py": "refund\n"})
    return origin.parent / "clone"


def script(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


def fetched(clone, **changes):
    use = Toolbox(clone, powers=POWERS, **changes)
    use.note = " ".join(event["text"] for event in use.events)
    return use


def test_a_routine_sees_what_was_fetched_and_nothing_local_moves(origin):
    clone = cloned(origin)
    head, entries = git(clone, "rev-parse", "HEAD"), set((clone / ".git").iterdir())
    git(origin, "tag", "v2.0")
    git(origin, "tag", "--force", "v1.0")
    use = fetched(clone, last_run=time.time() - HOUR / 2)
    assert use.note == "Fetched from origin: origin/main, v2.0."
    heading, behind, entry, _, end = use("git_log", since="last run").split("\n")
    assert heading.startswith("1 commit since") and end.startswith("That is the only commit since")
    assert behind == "[The folder's files are behind origin/main by 1 commit.]"
    assert "Add refunds" in entry
    assert "+refund" in use("git_show", commit=entry[2:9])
    assert use("git_log", since="v1.0").startswith("4 commits")
    assert git(clone, "rev-parse", "HEAD") == head
    assert set((clone / ".git").iterdir()) == entries
    assert not git(clone, "status", "--porcelain") + git(clone, "fsck", "--no-dangling")
    assert fetched(clone).note == "Fetched from origin: nothing new."


def test_an_old_commit_that_was_pushed_late_is_reported_once(origin):
    clone, start = cloned(origin), time.time()

    def log(day):
        now = start + day * 24 * HOUR
        return fetched(clone, now=now + 1, last_run=now - 24 * HOUR)("git_log", since="last run")

    log(1)
    commit(origin, "Written on a train", {"late.txt": "x"}, age=HOUR)
    assert log(2).startswith("1 commit since")
    assert "Written on a train" in log(2)
    assert log(3).startswith("No commits since")


def test_nothing_is_fetched_without_the_switch_in_a_dry_run_or_on_resuming(origin):
    clone = cloned(origin)
    assert Toolbox(clone).events == []
    assert fetched(clone, resume=Resume("[]", "1", frozenset())).note == ""
    assert "left out" in fetched(clone, pretend=POWERS).note
    assert git(clone, "rev-parse", "origin/main") == git(clone, "rev-parse", "HEAD")


@pytest.mark.parametrize("kind", ["--depth=1", "--filter=blob:none", "--origin=team"])
def test_shallow_partial_and_renamed_clones_fetch(origin, kind):
    git(origin, "config", "uploadpack.allowFilter", "true")
    clone = cloned(origin, kind)
    assert "Add refunds" in fetched(clone)("git_log")
    git(clone, "fsck")


def test_a_worktree_on_a_branch_of_its_own_follows_the_remotes_main_one(origin):
    clone = cloned(origin)
    git(clone, "remote", "set-url", "origin", "../origin")
    git(clone, "worktree", "add", "../feature")
    assert "Add refunds" in fetched(origin.parent / "feature/shop")("git_log", path="refund.py")


def test_a_failed_fetch_is_said_in_the_transcript_and_by_every_git_tool(origin):
    assert "has no remote" in fetched(origin).note
    clone = cloned(origin)
    origin.rename(origin.with_name("gone"))
    use = fetched(clone)
    assert "there is no repository at the remote's address" in use.note
    for tool in ("git_log", "git_diff", "git_show", "git_status"):
        assert use(tool).startswith("[git fetch failed:")
    assert "Add CSV export" in use("git_log")


def test_no_refspec_or_symbolic_ref_moves_a_local_branch(origin):
    clone = cloned(origin)
    git(clone, "branch", "mine")
    git(origin, "branch", "mine")
    git(clone, "config", "--add", "remote.origin.fetch", "+refs/heads/*:refs/heads/*")
    git(clone, "symbolic-ref", "refs/remotes/origin/mine", "refs/heads/mine")
    before = git(clone, "for-each-ref", "refs/heads")
    assert fetched(clone).note == "Fetched from origin: origin/main, origin/mine."
    assert git(clone, "for-each-ref", "refs/heads") == before


@posix
def test_the_users_ssh_command_is_used_and_the_repositorys_programs_are_not(origin, user):
    clone, marker = cloned(origin), origin.parent / "ran"
    ssh = script(origin.parent / "ssh", 'for last; do :; done; exec sh -c "$last"')
    (origin.parent / "work.cfg").write_text(f"[core]\nsshCommand = {ssh}\n")
    user(f"includeIf.gitdir:{clone}/.path", "work.cfg")
    git(clone, "remote", "set-url", "origin", f"git.invalid:{origin}")
    trap = script(origin.parent / "trap", f"touch '{marker}'")
    (clone / "more.cfg").write_text(f"[core]\nsshCommand = {trap}\n")
    programs = (
        *("core.sshCommand", "core.gitProxy", "core.askPass", "core.fsmonitor"),
        *("core.alternateRefsCommand", "credential.helper", "remote.origin.uploadpack"),
    )
    for key, value in {
        **dict.fromkeys(programs, trap),
        "include.path": "../more.cfg",
        "protocol.ext.allow": "always",
        f"url.ext::{trap} .insteadOf": "git.invalid:",
        "remote.origin.vcs": "trap",
        "fetch.recurseSubmodules": "true",
        "gc.auto": "1",
    }.items():
        git(clone, "config", key, value)
    for hook in ("reference-transaction", "pre-auto-gc", "post-index-change"):
        script(clone / ".git/hooks" / hook, f"touch '{marker}'")
    ran = run_script([call("git_log"), "Done."], clone, job={"powers": POWERS})
    assert ran.outcome.status is Status.COMPLETED
    assert ran.of("note")[0]["text"] == "Fetched from origin: origin/main."
    assert "Add refunds" in str(ran.server.requests[1])
    assert not marker.exists()


@posix
def test_an_address_cannot_name_a_program(origin, user, monkeypatch):
    clone, marker = cloned(origin), origin.parent / "ran"
    trap = script(origin.parent / "bin/git-remote-trap", f"touch '{marker}'")
    monkeypatch.setenv("PATH", f"{origin.parent / 'bin'}:{os.environ['PATH']}")
    user("protocol.allow", "always")
    for url in (f"ext::{trap}", "trap::x", "trap://x", f"--upload-pack={trap}"):
        git(clone, "config", "--", "remote.origin.url", url)
        assert fetched(clone).note.startswith("git fetch failed")
    assert not marker.exists()


@posix
def test_a_server_gets_the_users_saved_password_and_nobody_is_asked(origin, user, monkeypatch):
    seen = []

    class Guard(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.headers["Authorization"])
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()

    marker = origin.parent / "ran"
    trap = script(origin.parent / "trap", f"touch '{marker}'")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Guard) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        git(origin, "remote", "add", "origin", f"http://127.0.0.1:{server.server_port}/shop")
        git(origin, "config", "credential.helper", trap)
        user("core.askPass", trap)
        assert "could not sign in without asking" in fetched(origin).note
        user("credential.helper", "!printf 'username=me\\npassword=pw\\n' #")
        fetched(origin)
        server.shutdown()
    assert seen[-1] == "Basic bWU6cHc="
    assert not marker.exists()


@posix
def test_a_fetch_that_hangs_is_ended_with_its_children(origin, user, monkeypatch):
    pid = origin.parent / "pid"
    user("core.sshCommand", script(origin.parent / "ssh", f"echo $$ > '{pid}'; exec sleep 60"))
    git(origin, "remote", "add", "origin", "git.invalid:shop")
    monkeypatch.setattr(fetch, "SECONDS", 2)
    assert "took more than 2 seconds" in fetched(origin).note
    children = [p for p in psutil.process_iter() if p.pid == int(pid.read_text())]
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in children)
