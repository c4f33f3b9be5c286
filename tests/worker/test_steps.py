from contextlib import nullcontext

import pytest

from rota_engine.model.job import Model, Turn
from rota_engine.model.powers import CHAT_FILES
from rota_engine.model.run import Status
from rota_engine.model.template import TEMPLATES
from rota_engine.worker import embedded
from rota_engine.worker.jobs import carry_out
from rota_engine.worker.steps import spelt_out
from tests.support.jobs import host_for, make_job, model_at
from tests.support.repos import make_repo
from tests.support.scripted_model import ScriptedModel


@pytest.fixture
def run_as_embedded(tmp_path, monkeypatch):
    """Runs instructions with a scripted server in the embedded model's place."""
    with ScriptedModel(["Done."]) as server:
        monkeypatch.setattr(embedded, "serve", lambda _: nullcontext(model_at(server.url)))

        def run(instructions, desk=None, **more):
            model, sent = Model("local", "embedded", "small"), []
            job = make_job(model, make_repo(tmp_path), instructions=instructions, **more)
            carry_out(job, host_for(job, sent, {}, desk))
            return sent, server.requests

        yield run


@pytest.mark.parametrize(
    ("key", "fact"),
    [
        ("code-briefing", "Sample Reviewer"),
        ("repository-health", "let codes expire"),
        ("dependency-check", "flask==3.0.0"),
        ("release-notes", "3 commits since the tag v1.0"),
        ("documentation-check", "A tiny shop"),
    ],
)
def test_a_templates_calls_are_made_before_the_embedded_model_is_asked(run_as_embedded, key, fact):
    sent, [request] = run_as_embedded(TEMPLATES[key].instructions)
    assert sent[-1]["status"] is Status.COMPLETED
    assert {message["state"] for message in sent if message["kind"] == "result"} == {"ok"}
    assert [m["role"] for m in request["messages"][:4]] == ["system", "user", "assistant", "tool"]
    assert fact in request["messages"][-1]["content"]


def test_a_spelt_out_call_passes_the_gate(run_as_embedded):
    sent, requests = run_as_embedded('- read_file(path=".env")')
    assert (sent[-1]["status"], requests) == (Status.NEEDS_PERMISSION, [])


def test_only_a_list_item_that_is_wholly_a_literal_call_counts():
    instructions = """Never use git_log(since="x").
    1. `git_log(since="7 days", limit=3)`
    2. git_log(since=whenever)
    3. git_log("7 days")
    4. git_log(since="x) and then (more)
    5. write_file(path="a")
    """
    calls = spelt_out(instructions, ["git_log"])
    assert [(c.tool_name, c.args) for c in calls] == [("git_log", {"since": "7 days", "limit": 3})]


WORD, AGAIN = "Give me a word in Italian.", "Do this every weekday at 8"


@pytest.mark.parametrize(
    ("messages", "instructions"),
    [
        ([f"{WORD} {AGAIN}."], WORD),
        ([WORD, f"Great, please {AGAIN.lower()}!"], WORD),
        ([WORD, "Add its plural", AGAIN], f"{WORD}\n\nAdd its plural"),
        (["Write a haiku.", "Do that daily", WORD, AGAIN], WORD),
        ([AGAIN], None),
        ([WORD, f"Don't {AGAIN.lower()}"], None),
        ([WORD, "Should I do this every weekday at 8?"], None),
        ([WORD, "Do this every other weekday at 8"], None),
        ([WORD, "Do it in German"], None),
    ],
)
def test_do_this_again_is_saved_for_the_embedded_model(run_as_embedded, messages, instructions):
    asked = []

    def desk(_what, arguments):
        asked.append((arguments["action"], arguments["values"]))
        return {"result": arguments["values"] | {"notes": ["Start it."]}}

    earlier = tuple(Turn(0, each, "Ciao.") for each in messages[:-1])
    chat = {"message": messages[-1], "earlier": earlier, "powers": frozenset({CHAT_FILES})}
    sent, _ = run_as_embedded("", desk, **chat)
    values = {
        "name": "Word in Italian",
        "instructions": instructions,
        "schedule": "every weekday at 8",
    }
    assert asked == ([("create_routine", values)] if instructions else [])
    saved = "Saved the routine Word in Italian: every weekday at 8. Start it."
    assert sent[-1]["result"] == (saved if instructions else "Done.")
