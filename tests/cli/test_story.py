"""The demo's story, with real processes: from the checkout, a wheel and a git URL."""

import json
import os
import shutil
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest

from tests import demo
from tests.support.cli import INSTALLED, Rota
from tests.support.repos import git, make_repo
from tests.support.scripted_model import ScriptedModel, call

CHECKOUT = Path(__file__).parents[2]


def briefs(request):
    """A model that asks for the log, and answers with what the tool really said."""
    last = request["messages"][-1]
    if last["role"] == "tool":
        return f"Today: {last['content']}"
    return call("git_log", since="last run")


def steps(run, kind):
    return [event for event in run["transcript"] if event["kind"] == kind]


def check(told):
    scheduled, moved = told.scheduled, told.moved
    facts = ("status", "trigger", "device")
    assert [scheduled[key] for key in facts] == ["completed", "schedule", "server"]
    assert datetime.fromisoformat(scheduled["due"]) == told.slot
    assert datetime.fromisoformat(scheduled["started"]) >= told.slot
    assert demo.ADDITION in steps(scheduled, "prompt")[0]["text"]
    assert "Add discount codes" in steps(scheduled, "result")[0]["text"]
    assert "discount" in scheduled["result"].lower()
    assert [moved[key] for key in facts] == ["completed", "manual", "laptop"]
    assert demo.LATEST_COMMIT in steps(moved, "result")[0]["text"]
    assert "gift" in moved["result"].lower()


def tell_with_a_scripted_model(scratch, command=INSTALLED, **environment):
    with ScriptedModel(briefs) as model:
        told = demo.story(scratch, lambda it: it.use_model(model.url), command, 6, **environment)
    check(told)
    assert demo.ADDITION in model.requests[0]["messages"][-1]["content"]
    assert len(model.requests) == 4
    for file in (scratch / "relay").iterdir():
        assert b"discount" not in file.read_bytes()


def test_an_edit_made_offline_runs_on_the_other_device_and_then_the_routine_moves(tmp_path):
    tell_with_a_scripted_model(tmp_path)


@pytest.mark.model
@pytest.mark.timeout(3600)
def test_the_story_holds_with_the_embedded_model(tmp_path):
    check(demo.story(tmp_path, demo.embedded_model("--yes")))


def test_the_demo_uses_the_default_model_of_the_users_home(rota, device, monkeypatch):
    monkeypatch.setenv("ROTA_HOME", str(rota.home))
    assert demo.own_model() is None
    assert not rota.home.exists()
    rota.environment["MY_KEY"] = "a-key-of-mine"
    rota.use_model("http://127.0.0.1:9/v1", "--key-env", "MY_KEY")
    scratch = device("scratch")
    demo.own_model()(scratch)
    assert scratch.json("model", "list")[0]["base_url"] == "http://127.0.0.1:9/v1"
    assert scratch.environment["DEMO_MODEL_KEY"] == "a-key-of-mine"


def uv(*arguments, **environment):
    own = CHECKOUT / ".tools" / ("Scripts" if os.name == "nt" else "bin")
    program = os.environ.get("UV") or shutil.which("uv", path=own) or shutil.which("uv")
    assert program, "These tests need uv, which `make test` installs."
    command = [program, "--quiet", *map(str, arguments)]
    subprocess.run(command, cwd=CHECKOUT, env=os.environ | environment, check=True)


def install(source, folder):
    """As a user would, but with the locked versions, which uv's cache already holds."""
    locked = folder / "locked.txt"
    uv("export", "--frozen", "--no-dev", "--no-emit-project", "--no-hashes", "-o", locked)
    places = {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
    uv("tool", "install", "--python", sys.executable, "--constraints", locked, source, **places)
    return [shutil.which("rota", path=folder / "bin")]


def test_the_story_holds_when_installed_from_the_wheel(tmp_path):
    uv("build", "--wheel", "--out-dir", tmp_path)
    command = install(next(tmp_path.glob("*.whl")), tmp_path)
    tell_with_a_scripted_model(tmp_path, command, PYTHONPATH="")


def test_a_briefing_runs_when_installed_from_a_git_url(tmp_path):
    source = tmp_path / "source"
    source.mkdir()
    for name in ("sync", "relay", "engine", "clients"):
        shutil.copytree(CHECKOUT / name, source / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, source)
    git(source, "init")
    git(source, "add", ".")
    git(source, "commit", "--message", "Rota")
    command = install(f"git+{source.as_uri()}", tmp_path)
    with Rota(tmp_path / "home", command, PYTHONPATH="") as rota, ScriptedModel(briefs) as model:
        rota.use_model(model.url)
        rota.ok("add", "B", "--template", "code-briefing", "--folder", make_repo(tmp_path / "shop"))
        assert "Add discount codes" in json.loads(rota.ok("run", "B", "--json"))["result"]
