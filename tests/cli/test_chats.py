"""Chats, with real workers and a real relay."""

import json
import signal

import pytest

from tests.support.cli import until
from tests.support.scripted_model import Hang, Trickle, call

NOTE = call("write_file", path="note.txt", content="Hello")


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "shop").mkdir()
    return tmp_path / "shop"


def writes_then_answers(request):
    return "Done." if request["messages"][-1]["role"] == "tool" else NOTE


def test_a_message_follows_up_a_run_and_the_next_run_sees_both(rota, scripted):
    model = scripted(["Old pond.", "A frog.", "New pond."], rota)
    rota.ok("add", "Haiku", "--prompt", "Write a haiku.", "--when", "daily at 8")
    rota.ok("run", "Haiku")
    assert rota.json("chats")[0]["unread"] == 1
    assert rota.ok("chat", "Haiku", "Who jumps?") == "A frog.\n"
    roles = [each["role"] for each in model.requests[1]["messages"]]
    assert roles == ["system", "user", "assistant", "user"]
    rota.ok("run", "Haiku")
    first, _, third = (each["messages"] for each in model.requests)
    assert all(text in third[-1]["content"] for text in ("Old pond.", "Who jumps?", "A frog."))
    assert (first[0], model.requests[0]["tools"]) == (third[0], model.requests[2]["tools"])
    assert third[-1]["content"].startswith("Write a haiku.")
    entries = [(each["message"], each["result"]) for each in rota.json("chat", "Haiku")]
    assert entries == [(None, "Old pond."), ("Who jumps?", "A frog."), (None, "New pond.")]
    assert (rota.json("chats")[0]["unread"], len(rota.json("runs", "Haiku"))) == (0, 2)

    rota.ok("chats", "rm", "Haiku", "--yes")
    assert (rota.json("chat", "Haiku"), len(rota.json("runs", "Haiku"))) == ([], 2)


def test_a_chat_of_its_own_holds_files_and_is_no_routine(rota, scripted, tmp_path):
    steps = [
        call("read_chat_file", name="plan.txt"),
        call("save_chat_file", name="../b.txt", content="B"),
    ]
    model = scripted([*steps, "Saved."], rota)
    (tmp_path / "Plan.txt").write_bytes(b"\xef\xbb\xbfStep one\r\n")
    rota.ok("chat", "--new", "Read my plan", "--file", tmp_path / "Plan.txt")
    assert model.requests[1]["messages"][-1]["content"] == "Step one"
    assert (rota.json("list"), [each["name"] for each in rota.json("chats")]) == (
        [],
        ["Read my plan"],
    )
    rota.ok("chats", "save", "Read my plan", "b.txt", tmp_path)
    assert (tmp_path / "b.txt").read_text() == "B"
    rota.ok("chats", "rm", "Read my plan", "--file", "b.txt", "--yes")
    assert [each["name"] for each in rota.json("chats", "files", "Read my plan")] == ["Plan.txt"]
    rota.ok("chats", "rm", "Read my plan", "--yes")
    assert rota("chat", "--new", " ").status == 2
    assert rota.json("chats") == []


def test_standard_asks_and_a_saved_approval_lasts_until_it_is_revoked(rota, shop, scripted):
    scripted(writes_then_answers, rota)
    asked = rota.typing("a\n", "chat", "--new", "Note", "--folder", shop)
    assert (asked.status, "asks to call write_file" in asked.out) == (0, True)
    assert [each["power"] for each in rota.json("chats", "approvals")] == ["folder-write"]
    assert rota.json("chat", "Note", "Again")["status"] == "completed"
    assert rota.json("chats", "revoke", "--all") == {"revoked": 1}
    assert rota("--json", "chat", "Note", "Again").json["status"] == "needs permission"


def test_a_grant_does_not_stop_a_chat_of_its_own_from_asking(rota, shop, scripted):
    (shop / ".env").write_text("KEY=hidden")
    scripted([call("read_file", path=".env")], rota)
    rota.ok("chat", "--new", "--folder", shop, "--allow", "secret-files")
    rota.ok("grant", "New chat", "--yes")
    assert rota("--json", "chat", "New chat", "Read it.").json["status"] == "needs permission"
    assert "Revoked the grant" in rota.ok("revoke", "Read it.")


def test_a_tool_that_is_switched_off_leaves_a_chat_in_full_access(rota, shop, scripted):
    (shop / ".env").write_text("KEY=hidden")
    scripted([call("read_file", path=".env"), "Read.", call("read_file", path=".env")], rota)
    options = ("--folder", shop, "--allow", "secret-files", "--mode", "full", "--yes")
    assert rota.json("chat", "--new", "Env", *options)["status"] == "completed"
    again = rota("--json", "chat", "Env", "Again", "--deny", "secret-files")
    assert again.json["status"] == "needs permission"


def test_a_plan_only_looks(rota, shop, scripted):
    model = scripted(writes_then_answers, rota)
    rota("chat", "--new", "Note", "--folder", shop, "--mode", "plan")
    assert "plan mode" in model.requests[1]["messages"][-1]["content"]
    assert "write_file" not in json.dumps(model.requests[0]["tools"])
    assert not list(shop.iterdir())


def test_neither_a_grant_nor_full_access_reaches_a_message_from_elsewhere(
    rota, server, shop, scripted
):
    scripted(writes_then_answers, rota)
    rota.ok("add", "Notes", "--prompt", "Write a note.", "--folder", shop, "--mode", "edit")
    rota.ok("grant", "Notes", "--yes")
    assert rota("chat", "Notes", "--mode", "full").status == 2
    rota.ok("chat", "Notes", "--mode", "full", "--yes")
    rota.up()
    assert server("chat", "Notes", "--mode", "full", "--yes").status == 2
    assert server("--json", "chat", "Notes", "Write it.").json["status"] == "needs permission"
    assert "only once" in rota("approve", "Notes", "--always", "--yes").err
    assert not list(shop.iterdir())
    assert rota.json("chat", "Notes", "Write it.")["status"] == "completed"
    rota.ok("edit", "Notes", "--mode", "read-only")
    assert rota("--json", "run", "Notes").json["status"] == "needs permission"


def test_another_device_starts_a_chat_on_a_runner_and_watches_the_answer(rota, server, scripted):
    scripted([Trickle()], rota)
    rota.up()
    server.up()
    asking = server.start("chat", "--new", "Hum", "--on", "laptop")
    until(lambda: [each for each in server.json("chats") if each["device"] == "laptop"])
    run = until(lambda: [e["id"] for e in server.json("chat", "Hum") if e["status"] == "running"])
    watching = server.start("log", "Hum", run[0], stdout=(server.home / "seen").open("w"))
    until(lambda: "aaaa" in (server.home / "seen").read_text())
    server.ok("stop", "Hum")
    assert (asking.wait().status, watching.wait().status) == (1, 0)


def test_a_chat_says_what_its_runner_lacks(rota, server, scripted):
    scripted([], rota)
    rota.up()
    server.up()
    with (said := server.home / "said").open("w") as file:
        server.start("chat", "--new", "Hum", "--on", "laptop", "--model", "gone", stderr=file)
    (item,) = until(lambda: server.json("inbox"))
    assert item["text"].startswith("It cannot move to laptop yet.") and "gone" in item["text"]
    until(lambda: "It cannot move to laptop yet." in said.read_text())


def test_messages_and_runs_queue_behind_an_answer_and_none_is_dropped(rota, haiku, scripted):
    model = scripted([Hang("One."), "Two.", "A haiku."], rota)
    rota.up()
    waiting = [rota.start("chat", "Haiku", "First")]
    assert model.asked.wait(60)
    waiting.append(rota.start("chat", "Haiku", "Second"))
    until(lambda: len(rota.json("chat", "Haiku")) == 2)
    waiting.append(rota.start("run", "Haiku"))
    until(lambda: rota.statuses("Haiku") == ["queued"])
    model.release()
    assert [each.wait().out for each in waiting] == ["One.\n", "Two.\n", "A haiku.\n"]


def test_a_model_that_is_down_shows_in_the_chat_and_pauses_nothing(rota, haiku, scripted):
    scripted([], rota)
    for _ in range(2):
        assert rota("chat", "Haiku", "Hello?").status == 1
    assert [each["status"] for each in rota.json("chat", "Haiku")] == ["failed"] * 2
    assert rota.json("show", "Haiku")["enabled"]


def test_full_access_does_not_follow_a_chat_into_another_folder_of_that_name(rota, shop, tmp_path):
    rota.ok("chats", "new-mode", "full", "--yes")
    rota.ok("chat", "--new", "--folder", shop)
    rota.ok("add", "Notes", "--prompt", "Write a note.", "--folder", shop)
    rota.ok("chat", "Notes", "--mode", "full", "--yes")
    (tmp_path / "other/shop").mkdir(parents=True)
    rota.ok("edit", "Notes", "--folder", tmp_path / "other/shop")
    modes = [rota.json("chats", "rename", name, name)["mode"] for name in ("New chat", "Notes")]
    assert modes == ["full", "standard"]


def test_ctrl_c_on_a_waiting_message_leaves_the_run_alone(rota, haiku, scripted):
    model = scripted([Hang("A haiku.")], rota)
    running = rota.start("run", "Haiku")
    assert model.asked.wait(60)
    asking = rota.start("chat", "Haiku", "Hello?")
    until(lambda: "Waiting" in "".join(asking.err))
    asking.stop(signal.SIGINT)
    model.release()
    assert running.wait().out == "A haiku.\n"


def test_an_editor_that_joins_brings_no_message_to_be_answered_again(
    rota, server, device, scripted
):
    tablet = device("tablet")
    scripted(["One."], tablet)
    tablet.ok("chat", "--new", "Hello")
    rota.admit(tablet, "editor")
    assert tablet.json("chat", "Hello") == []
