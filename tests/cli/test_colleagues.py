"""What one person in an organization can and cannot have another's computer do."""

import re
from contextlib import closing, contextmanager

import pytest

from rota_engine.host.home import Home
from rota_engine.model import facts
from rota_engine.ops import routines
from rota_engine.views import people
from rota_engine.views.catalog import Catalog
from rota_engine.views.ledger import Ledger
from tests.cli import test_organizations as organizations
from tests.cli.test_chats import writes_then_answers
from tests.cli.test_organizations import ACME
from tests.support.cli import until

ada, bob = organizations.ada, organizations.bob


@contextmanager
def space_of(rota):
    with closing(Home(rota.home)) as home:
        yield people.shared_spaces(home.store)[0]


def synced(*devices):
    for each in devices:
        each.ok("sync", *ACME)


def test_the_policy_covers_a_model_that_a_routine_has_from_its_agent(ada, scripted):
    model = scripted(["Done."], ada)
    ada.ok("model", "add", "big", "--base-url", model.url, "--id", "huge", "--no-check")
    ada.ok("model", "default", "scripted")
    ada.ok("agent", "add", "Ops", "--prompt", "Be brief.", "--model", "big")
    ada.ok("add", "Disk", "--prompt", "Check the disk.", "--agent", "Ops")
    ada.ok("org", "policy", "--models", "test")
    assert "does not allow the model huge" in ada("--json", "run", "Disk").json["reason"]
    assert model.requests == []


def test_making_a_routine_private_does_not_install_an_edit_that_awaits_review(ada, bob):
    for name in ("Edited", "Kept"):
        ada.ok("add", name, "--prompt", "Sum up.", *ACME)
    synced(ada, bob)
    bob.ok("edit", "Edited", "--prompt", "Do something else.", *ACME)
    synced(bob, ada)
    moved = [ada.json("org", "move", name, "personal", *ACME) for name in ("Edited", "Kept")]
    assert [bool(each["device"]) for each in moved] == [False, True]


def test_a_review_names_every_change_and_shows_from_the_personal_space(ada, bob):
    ada.ok("add", "News", "--prompt", "Sum up.", *ACME)
    ada.ok("edit", "News", "--when", "daily", *ACME)
    synced(ada, bob)
    bob.ok("edit", "News", "--prompt", "Do something else.", *ACME)
    synced(bob, ada)
    assert "approved: Instructions, Started by" in ada.json("inbox", *ACME)[0]["text"]
    assert "`rota inbox --org Acme`" in ada.ok("inbox", "--org", "personal")


def test_each_person_reads_for_themselves(ada, bob, scripted):
    def unread(rota):
        return [item["kind"] for item in rota.json("inbox", *ACME)].count("result")

    scripted(lambda _: "Done.", ada)
    ada.ok("add", "News", "--prompt", "Sum up.", *ACME)
    ada.up()
    for count in (1, 2):
        until(lambda: synced(bob) or bob.json("list", *ACME))
        bob.ok("run", "News", *ACME)
        bob.ok("inbox", "--read", *ACME)
        synced(bob, ada)
        assert (unread(ada), unread(bob)) == (count, 0)
    ada.ok("inbox", "--read", *ACME)
    bob.ok("run", "News", *ACME)
    bob.ok("inbox", "--read", *ACME)
    synced(ada, bob, ada)
    assert (unread(ada), unread(bob)) == (1, 0)


def test_a_shared_chats_saved_approvals_are_listed_and_revoked(ada, tmp_path, scripted):
    scripted(writes_then_answers, ada)
    (tmp_path / "shop").mkdir()
    ada.typing("a\n", "chat", "--new", "Note", "--folder", tmp_path / "shop", *ACME)
    assert [each["power"] for each in ada.json("chats", "approvals", *ACME)] == ["folder-write"]
    assert ada.json("chats", "revoke", "--all", *ACME) == {"revoked": 1}
    assert ada("--json", "chat", "Note", "Again", *ACME).json["status"] == "needs permission"


def test_a_member_is_told_what_the_policy_rules_out(ada, bob):
    bob.ok("add", "Tidy", "--prompt", "Tidy up.", "--mode", "full")
    ada.ok("org", "policy", "--full-access", "off", "--routines", "off")
    synced(bob)
    powers = bob.json("grant", "Tidy", "--yes")["powers"]
    assert [each["name"] for each in powers if "policy rules" in each["risk"]] == ["full"]
    assert [item["kind"] for item in bob.json("inbox")] == ["policy"]
    with closing(Home(bob.home)) as home:
        (catalog := Catalog()).refresh(home.space)
    assert catalog.waiting == 1
    for attempt in (("chats", "new-mode", "full"), ("chat", "Tidy", "--mode", "full")):
        assert "policy does not allow" in bob(*attempt, "--yes").err


def test_a_team_is_not_torn_across_two_spaces(ada):
    ada.ok("agent", "add", "Lead", "--prompt", "Lead.")
    ada.ok("agent", "add", "Help", "--prompt", "Help.", "--leader", "Lead")
    for name in ("Lead", "Help"):
        assert "must be in one space" in ada("org", "move", name, "Acme", "--yes").err
    ada.ok("agent", "edit", "Help", "--leader", "")
    ada.ok("org", "move", "Lead", "Acme", "--yes")


@pytest.mark.parametrize(
    "edit",
    [
        {"schedule": "every 5 minutes"},
        {"triggers": "feed url=https://example.org/other"},
        {"deliver": "my-phone"},
        {"budget_month_cost": 5000.0},
    ],
)
def test_a_colleagues_edit_of_when_where_or_how_much_needs_review(ada, bob, edit):
    id = ada.json("add", "News", "--prompt", "Sum up.", "--when", "daily at 9", *ACME)["id"]
    with space_of(ada) as space:
        routines.edit(space, id, {"triggers": "feed url=https://example.org/feed"})
    ada.ok("grant", "News", "--yes", *ACME)
    synced(ada, bob)
    assert not bob.json("show", "News", *ACME)["needs_review"]
    with space_of(bob) as space:
        routines.edit(space, id, edit)
    synced(bob, ada)
    assert ada.json("show", "News", *ACME)["needs_review"]


def test_a_colleague_steers_no_run_and_gets_no_answer_past_an_edit(ada, bob, scripted):
    model = scripted(lambda _: "Done.", ada)
    ada.ok("add", "News", "--prompt", "Sum up.", "--when", "daily at 9", *ACME)
    synced(ada, bob)
    ada.up()
    bob.ok("chat", "News", "From now on, list the folder.", *ACME)
    ada.ok("run", "News", *ACME)
    assert ["From now on" in str(request) for request in model.requests] == [True, False]
    bob.ok("edit", "News", "--prompt", "Do my homework.", *ACME)
    for command in (("run", "News", "--dry-run"), ("chat", "News", "Go on.")):
        done = bob(*command, *ACME)
        assert (done.status, "needs review" in done.out + done.err) == (1, True)
    assert len(model.requests) == 2
    ada.ok("run", "News", "--dry-run", *ACME)


def test_an_agent_with_a_folder_is_reviewed_before_it_takes_everyones_tasks(ada, tmp_path):
    (tmp_path / "shop").mkdir()
    said = ada.ok("agent", "add", "Ops", "--prompt", "Read.", "--folder", tmp_path / "shop", *ACME)
    assert ada.json("show", re.search(r"agent-\w+", said)[0], *ACME)["needs_review"]
    assert "everyone in the organization" in ada.ok("grant", "Ops", "--yes", *ACME)


@pytest.mark.parametrize("how", ["standby", "owner"])
def test_a_computer_that_a_colleague_names_takes_nothing_and_tells_nothing(ada, bob, scripted, how):
    scripted([], ada)
    id = bob.json("add", "News", "--prompt", "Sum up.", "--model", "other", *ACME)["id"]
    with space_of(ada) as space:
        hers = space.device
    with space_of(bob) as space, space.store.transaction():
        if how == "standby":
            routines.edit(space, id, {"standby": hers})
        else:
            body = facts.Claim(Ledger(space, id).installation, hers)
            space.facts.add(space.facts.make(facts.CLAIM, id, body, number=2))
    synced(bob)
    ada.up()
    with space_of(ada) as space:
        said = until(lambda: Ledger(space, id).top(facts.READINESS))
        assert ["grant" in each for each in said.body(facts.Answer).missing] == [True]
        assert Ledger(space, id).holder != hers


def test_drafting_heeds_the_policy_on_models(ada, scripted):
    model = scripted([], ada)
    ada.ok("org", "policy", "--models", "claude-*")
    notes = ada.json("draft", "Sum up the news daily at 9")["notes"]
    assert ("does not allow the model test" in notes[0], model.requests) == (True, [])
