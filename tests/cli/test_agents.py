"""Agents and teams, with real processes."""

import re

from tests.cli.test_triggers import ended
from tests.support.cli import SOON, until
from tests.support.scripted_model import Say, call


def test_a_leader_delegates_to_members_on_another_runner_and_reports(rota, server, scripted):
    def script(request):
        prompt, first = request["messages"][1]["content"], len(request["messages"]) == 2
        if not prompt.startswith("You lead."):
            assert "delegate" not in str(request["tools"])
            return f"Answer to {re.search(r'Question (.)', prompt)[1]}."
        task = re.search(r"- (\w+) \((to do|doing)\)", prompt)[1]
        answers = re.findall(r"Result: (.*)", prompt)
        if not first:
            return " ".join(sorted(answers)) or "Delegated."
        if answers:
            return call("update_task", id=task, state="done")
        asks = [("delegate", {"member": name, "task": f"Question {name}"}) for name in "ab"]
        return Say(calls=(*asks, ("update_task", {"id": task, "state": "doing"})))

    model = scripted(script, rota, server)
    rota.ok("agent", "add", "Lead", "--prompt", "You lead.", "--when", "daily at 3")
    rota.up()
    server.up()
    until(lambda: server.json("agent", "list"))
    for name in "AB":
        server.ok("agent", "add", name, "--prompt", "You answer.", "--leader", "Lead")
    until(lambda: len(rota.json("agent", "show", "Lead")["members"]) == 2)
    rota.ok("task", "add", "Lead", "Find out.")
    assert [run["result"] for run in ended(rota, "Lead", 2)] == [
        "Answer to a. Answer to b.",
        "Delegated.",
    ]
    assert [run["device"] for name in "AB" for run in rota.json("runs", name)] == ["server"] * 2
    assert [task["state"] for task in rota.json("task", "list", "Lead")] == ["done"]

    asked = len(model.requests)
    rota.ok("agent", "edit", "Lead", "--when", SOON)
    assert ended(rota, "Lead", 3)[0]["reason"] == "The board has nothing to act on."
    assert (len(model.requests), rota.json("list")) == (asked, [])


def test_a_routine_adds_to_its_agents_instructions_which_its_grant_covers(rota, scripted):
    model = scripted(["Done."], rota)
    rota.ok("agent", "add", "Ops", "--prompt", "Be brief.", "--allow", "commands")
    assert rota.json("add", "Disk", "--prompt", "Check the disk.", "--agent", "Ops")["needs_review"]
    rota.ok("grant", "Disk", "--yes")
    rota.ok("run", "Disk")
    assert model.requests[0]["messages"][1]["content"].startswith("Be brief.\n\nCheck the disk.")
    assert "run_command" in [tool["function"]["name"] for tool in model.requests[0]["tools"]]
    for prompt in ("Be bold.", "Be brief."):
        rota.ok("agent", "edit", "Ops", "--prompt", prompt)
        assert rota.json("show", "Disk")["needs_review"]


def test_a_member_has_none_of_its_leaders_powers(rota, tmp_path, scripted):
    steps = [call("delegate", member="Help", task="Write a note."), "Delegated."]
    scripted([*steps, call("write_file", path="note", content="x")], rota)
    (tmp_path / "shop").mkdir()
    rota.ok(
        "agent", "add", "Lead", "--prompt", "Lead.", "--folder", tmp_path / "shop", "--mode", "full"
    )
    rota.ok(
        "agent",
        "add",
        "Help",
        "--prompt",
        "Help.",
        "--folder",
        tmp_path / "shop",
        "--leader",
        "Lead",
    )
    rota.ok("grant", "Lead", "--yes")
    rota.ok("run", "Lead")
    rota.up()
    assert ended(rota, "Help")[0]["status"] == "needs permission"
    assert not list((tmp_path / "shop").iterdir())
