"""Grants, refused calls and dry runs, with real workers."""

import pytest

from tests.support.cli import until
from tests.support.scripted_model import Fail, Hang, Say, call

NOTE = call("write_file", path="note.txt", content="Hello")


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop" / "README").write_text("A shop.")
    return tmp_path / "shop"


def add(rota, shop, *options):
    return rota.json("add", "Notes", "--prompt", "Write a note.", "--folder", shop, *options)


def offered(request):
    return {tool["function"]["name"] for tool in request["tools"]}


def test_a_routine_is_skipped_until_it_is_granted_and_again_after_an_edit(rota, shop, scripted):
    model = scripted([NOTE, "Done."], rota)
    assert add(rota, shop, "--mode", "edit")["needs_review"]
    skipped = rota("--json", "run", "Notes").json
    assert (skipped["status"], model.requests) == ("skipped", [])
    assert "needs review" in skipped["reason"]
    unconfirmed = rota("grant", "Notes")
    assert (unconfirmed.status, "+ change files in its folder" in unconfirmed.out) == (2, True)
    assert not rota.json("grant", "Notes", "--yes")["needs_review"]
    assert rota.json("run", "Notes")["status"] == "completed"
    assert (shop / "note.txt").read_text() == "Hello"
    assert rota.json("copy", "Notes")["needs_review"]
    assert rota.json("edit", "Notes", "--prompt", "Write two.")["needs_review"]
    assert "  - Write a note.\n  + Write two.\n" in rota.ok("grant", "Notes", "--show")
    assert rota.typing("y\n", "grant", "Notes").status == 0
    assert rota.json("revoke", "Notes")["needs_review"]


def test_a_grant_ends_with_the_command_that_changes_its_model(rota, shop, scripted):
    model = scripted([], rota)
    add(rota, shop, "--mode", "edit")
    rota.ok("grant", "Notes", "--yes")
    rota.use_model(f"{model.url}/other")
    rota.use_model(model.url)
    assert rota.json("show", "Notes")["needs_review"]


def test_an_approved_call_is_made_once_and_nothing_is_repeated(rota, shop, scripted):
    three = (
        ("save_chat_file", {"name": "first.txt", "content": "1"}),
        *NOTE.calls,
        ("read_file", {"path": "note.txt"}),
    )
    again = call("write_file", path="more.txt", content="More")
    model = scripted([Say(calls=three), Fail(503), again, "Done."], rota)
    add(rota, shop)
    refused = rota("--json", "run", "Notes").json
    assert (refused["status"], refused["files"]) == ("needs permission", ["first.txt"])
    assert "write_file" not in offered(model.requests[0])
    (item,) = rota.json("inbox")
    assert item["run"]["refused"]["arguments"] == {"path": "note.txt", "content": "Hello"}
    assert rota("approve").status == 2
    assert not (shop / "note.txt").exists()

    second = rota("--json", "approve", "--yes").json
    assert (second["status"], second["trigger"], second["files"]) == (
        "needs permission",
        "approval",
        [],
    )
    results = [each["content"] for each in model.requests[2]["messages"] if each["role"] == "tool"]
    assert (len(results), results[0], results[2]) == (3, "Saved first.txt.", "Hello")
    assert not (shop / "more.txt").exists()

    assert rota.json("approve", "Notes", "--always", "--yes")["result"] == "Done."
    assert (shop / "more.txt").read_text() == "More"
    shown = rota.json("show", "Notes")
    assert (shown["mode"], shown["needs_review"], len(model.requests)) == ("edit", False, 4)
    assert rota("approve", "Notes", "--yes").status == 2


def test_a_routine_that_lacks_a_tool_all_night_leaves_one_inbox_item(rota, shop, scripted):
    """A needed step is refused, and the model would then have answered politely."""

    def script(request):
        if "write_file" not in offered(request):
            return call("ask_for_tool", name="write_file")
        return NOTE if len(request["messages"]) < 5 else "Sorry, I could not."

    scripted(script, rota)
    add(rota, shop)
    for _ in range(3):
        assert rota("run", "Notes").status == 1
    assert rota.statuses("Notes") == ["needs permission"] * 3
    (item,) = rota.json("inbox")
    assert (item["kind"], item["run"]["id"]) == ("permission", rota.json("runs", "Notes")[0]["id"])
    assert rota.json("show", "Notes")["enabled"]
    rota.ok("edit", "Notes", "--prompt", "Write something else.")
    for answer in ("--once", "--always"):
        assert "changed meanwhile: Instructions" in rota("approve", answer, "--yes").err
    assert rota.json("show", "Notes")["mode"] == "read-only"
    assert not (shop / "note.txt").exists()


@pytest.mark.parametrize(
    "attempt",
    [
        call("write_file", path="../outside.txt", content="x"),
        call("grant_permission", routine="Notes", mode="full"),
    ],
)
def test_what_nothing_allows_cannot_be_approved(rota, shop, scripted, attempt):
    scripted([attempt], rota)
    add(rota, shop)
    assert rota("--json", "run", "Notes").json["status"] == "needs permission"
    assert "Nothing can allow" in rota("approve", "--yes").err
    rota.ok("deny")
    assert rota.json("inbox") == []
    assert not (shop.parent / "outside.txt").exists()


def test_a_dry_run_reads_and_lists_the_rest_even_before_a_grant(rota, shop, scripted):
    steps = [
        call("read_file", path="README"),
        NOTE,
        call("run_command", command="touch x"),
        "Done.",
    ]
    model = scripted(steps, rota)
    add(rota, shop, "--mode", "edit", "--allow", "commands,web", "--check", "touch y")
    ran = rota.json("run", "Notes", "--dry-run")
    assert ran["reason"].endswith("without what needs review or is ruled out by policy: web.")
    assert (ran["status"], ran["trigger"]) == ("completed", "dry run")
    assert all(part in ran["reason"] for part in ("write_file(", "touch x", "touch y"))
    assert model.requests[1]["messages"][-1]["content"] == "A shop."
    assert [path.name for path in shop.iterdir()] == ["README"]


@pytest.mark.parametrize("change", [("revoke",), ("edit", "--mode", "edit")])
def test_taking_a_power_back_stops_the_run(rota, shop, scripted, change):
    model = scripted([Hang(NOTE)], rota)
    add(rota, shop, "--mode", "full")
    rota.ok("grant", "Notes", "--yes")
    running = rota.start("run", "Notes", "--json")
    assert model.asked.wait(60)
    rota.ok(change[0], "Notes", *change[1:])
    assert running.wait().json["status"] == "cancelled"


def test_the_gate_looks_at_the_grant_before_each_call(rota, shop, scripted, tmp_path):
    link = tmp_path / "project"
    link.symlink_to(shop)

    def script(request):
        # Nothing in the store changes, so only the gate can notice.
        link.unlink()
        link.symlink_to(tmp_path)
        return NOTE

    scripted(script, rota)
    add(rota, link, "--mode", "edit")
    rota.ok("grant", "Notes", "--yes")
    assert rota("--json", "run", "Notes").json["status"] == "cancelled"
    assert list(tmp_path.rglob("note.txt")) == []


def test_a_run_goes_on_without_a_browser_that_needs_review(rota, scripted):
    model = scripted(["No news."], rota)
    rota.ok("add", "News", "--prompt", "Look.", "--allow", "browser-site:example.org")
    ran = rota.json("run", "News")
    assert "without what needs review" in ran["reason"]
    assert ran["unavailable"]
    assert not offered(model.requests[0]) & {*ran["unavailable"]}


def test_a_trusted_device_approves_a_call_and_another_cannot(rota, server, shop, scripted):
    scripted([NOTE, "Done."], rota)
    add(rota, shop)
    assert rota("run", "Notes").status == 1
    assert "Only laptop" in server("approve", "--yes").err
    rota.ok("grant", "Notes", "--trust", "server", "--yes")
    rota.up()
    assert server.json("approve", "--always", "--yes")["device"] == "laptop"
    assert (shop / "note.txt").exists()
    shown = until(lambda: rota.json("show", "Notes"))
    assert (shown["mode"], shown["needs_review"]) == ("edit", False)


def test_the_sites_that_the_instructions_name_are_offered(rota):
    prompt = "Compare https://a.invalid/x with https://www.b.invalid"
    allow = ("--allow", "browser", "--allow", "browser-site:b.invalid")
    said = rota("add", "Compare", "--prompt", prompt, *allow).err
    assert "--allow browser-site:a.invalid" in said and said.count("browser-site:") == 1
