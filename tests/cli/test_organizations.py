"""Organizations, with a real relay, real daemons and real workers."""

import asyncio
import json
import sys
import threading
import time
from contextlib import closing

import pytest

from rota_engine.host import consent
from rota_engine.host.home import Home
from rota_engine.model import facts as kinds
from rota_engine.model.policy import Policy
from rota_engine.views import folders, people, policy
from rota_sync import wire
from rota_sync.encoding import pack
from rota_sync.errors import Refused
from rota_sync.link import online
from tests.support.cli import SOON, until
from tests.support.post import WebService
from tests.support.proxy import Proxy
from tests.support.relay import Relay
from tests.support.scripted_model import Hang

ACME = ("--org", "Acme")
# The command `rota`, for which a confirmation lasts seconds.
FORGETFUL = (
    *(sys.executable, "-c"),
    "from rota_engine.views import policy; policy.CONFIRMED_FOR = 6\n"
    "from rota_engine.host import policy; policy.PATIENCE = 4\n"
    "from rota_clients.cli import main; main()",
)


def admit(inviter, newcomer, *who, through=None):
    inviting = inviter.start("org", "invite", *who, "--json")
    link = json.loads(inviting.line())["link"]
    link = through + link[link.index("/join") :] if through else link
    joined = newcomer.json("join", link, "--name", newcomer.home.name)
    assert (joined["organization"], inviting.wait().status) == ("Acme", 0)
    return newcomer


@pytest.fixture
def ada(device, relay):
    ada = device("desk")
    where = ("--relay", relay.url, "--token", relay.token)
    ada.recovery_key = ada.json("org", "create", "Acme", "--as", "Ada", *where)["recovery_key"]
    return ada


@pytest.fixture
def bob(ada, device):
    return admit(ada, device("laptop"), "Bob")


def names(rota, *where):
    return [each["name"] for each in rota.json("list", *where)]


def stored(rota):
    return b"".join(path.read_bytes() for path in rota.home.glob("rota.db*"))


def last_run(rota, routine, status, *where):
    def look():
        runs = rota.json("runs", routine, *where)
        return runs[0] if runs and runs[0]["status"] == status else None

    return until(look)


def full_access(rota, name, *where):
    rota.ok("add", name, "--prompt", "Tidy up.", "--mode", "full", *where)
    rota.ok("grant", name, "--yes", *where)


def test_two_people_share_routines_and_keep_their_private_ones(ada, device, relay, tmp_path):
    bob = device("laptop")
    (tmp_path / "job-hunt").mkdir()
    bob.ok("folder", "add", tmp_path / "job-hunt")
    bob.ok("add", "Bob's diary", "--prompt", "A secret of Bob's.")
    bob.found(relay.url, relay.token)
    bob.admit(device("bobs-server"))
    ada.ok("add", "Ada's diary", "--prompt", "A secret of Ada's.")
    admit(ada, bob, "Bob")
    daemons = [ada.up(), bob.up()]
    ada.ok("add", "Standup", "--prompt", "Sum up.", *ACME)
    bob.ok("org", "switch", "acme")
    bob.ok("add", "Release", "--prompt", "Draft the notes.")
    until(lambda: names(ada, *ACME) == names(bob) == ["Release", "Standup"])
    assert (names(ada), names(bob, "--org", "personal")) == (["Ada's diary"], ["Bob's diary"])
    assert bob.json("folder", "list") == []
    assert [each.stop().status for each in daemons] == [0, 0]
    assert b"Draft the notes" in stored(ada)
    assert not any(text in stored(ada) for text in (b"Bob's diary", b"of Bob's", b"job-hunt"))
    assert not any(text in stored(bob) for text in (b"Ada's diary", b"of Ada's"))

    assert ada("org", "move", "Ada's diary", "Acme").status == 2
    ada.ok("org", "move", "Ada's diary", "Acme", "--yes")
    bob.ok("sync")
    assert (names(ada), names(bob)) == ([], ["Ada's diary", "Release", "Standup"])


def test_a_member_cannot_change_the_policy_or_remove_anyone(ada, bob):
    desk = ada.json("status", *ACME)["device"]
    for attempt in (
        ("org", "policy", "--browser", "off"),
        ("org", "turn-off-full-access"),
        ("org", "invite", "Eve"),
        ("org", "role", "Bob", "admin"),
        ("org", "remove", "Ada"),
        ("devices", "remove", desk, *ACME),
        ("devices", "rename", desk, "mine", *ACME),
    ):
        done = bob(*attempt, "--yes")
        assert (done.status, "Only an admin" in done.err) == (1, True), done

    async def unchecked(space):
        """The entry that a client without those checks would send."""
        entry = space.roster.entries[-1]._replace(
            previous=space.roster.head, signer=space.device, added=None, ranks=None, sealed={}
        )
        signed = space.identity.sign("roster", "", pack(entry._replace(policy=b"mine")))
        async with online(space) as talk:
            await talk.reply(talk.exchange.ask(wire.Amend(pack(signed))))

    with closing(Home(bob.home)) as home, pytest.raises(Refused, match="without an admin"):
        asyncio.run(unchecked(*people.shared_spaces(home.store)))
    assert ada.json("org", "policy")["version"] == 0


def test_a_removed_person_reads_nothing_new_and_is_bound_no_longer(ada, bob, device):
    tablet = admit(bob, device("tablet"), "--role", "editor")
    bob.ok("add", "Release", "--prompt", "Draft the notes.", *ACME)
    bob.ok("sync", *ACME)
    ada.ok("org", "policy", "--routines", "off")
    (orphan,) = ada.json("org", "remove", "bob", "--yes")["routines"]
    assert (orphan["name"], orphan["device"]) == ("Release", None)
    ada.ok("add", "Merger", "--prompt", "After Bob's time.", *ACME)
    ada.ok("sync", *ACME)
    for gone in (bob, tablet):
        assert "removed" in gone("sync", *ACME).err
        assert b"Merger" not in stored(gone)
        with closing(Home(gone.home)) as home:
            (space,) = people.shared_spaces(home.store)
            assert space.roster.epochs[-1] not in space.keyring
            assert policy.enrolments(home.store) == []
    bob.ok("org", "leave", "--yes")
    assert (bob.json("org", "list"), bob("list", *ACME).status) == ([], 2)


def test_admins_change_hands_and_a_stale_edit_is_refused(ada, bob, device, relay):
    assert "without an admin" in ada("org", "role", "Ada", "member").err
    assert "without an admin" in ada("org", "leave", "--yes").err
    ada.ok("org", "role", "Bob", "admin")
    bob.ok("org", "policy", "--full-access", "off", "--except", "ada")
    stale = ada("org", "policy", "--browser", "off")
    assert (stale.status, "Another admin" in stale.err) == (1, True)
    now = ada.json("org", "policy", "--browser", "off")
    assert (now["version"], now["browser"], now["exceptions"]) == (2, False, ["Ada"])
    assert "1 person will lose" in bob("org", "turn-off-full-access").err
    assert bob.json("org", "turn-off-full-access", "--yes") == {"affected": ["Ada"]}
    ada.ok("org", "leave", "--yes")
    assert [f"{each['who']} {each['text']}" for each in bob.json("org", "activity")] == [
        "Ada left",
        "Bob set the policy: full access off for everyone",
        "Ada set the policy: browser off",
        "Bob set the policy: full access off, except for Ada",
        "Ada made Bob an admin",
        "Ada added Bob as a member",
        "Ada created Acme",
    ]
    with closing(Home(bob.home)) as home:
        (space,) = people.shared_spaces(home.store)
        assert space.roster.key_is_exposed
        bob.up()
        until(lambda: not space.roster.key_is_exposed)
    spare = device("spare")
    spare.ok("add", "Diary", "--prompt", "Private.")
    spare.ok("recover", ada.recovery_key, "--relay", relay.url)
    assert (spare.json("org", "list")[0]["role"], names(spare, *ACME)) == ("admin", [])


def test_a_wrong_token_or_an_altered_link_leaves_nothing_behind(ada, rota, haiku, relay):
    assert rota("org", "create", "Acme", "--relay", relay.url, "--token", "wrong").status == 2
    link = json.loads(ada.start("org", "invite", "Bob", "--json").line())["link"]
    assert "altered" in rota("join", link.replace("#org.", "#")).err
    assert (rota.json("org", "list"), names(rota)) == ([], ["Haiku"])
    with closing(Home(rota.home)) as home:
        assert len(home.store.rows("SELECT id FROM spaces")) == 1


def test_a_device_can_get_out_when_the_relay_is_gone(rota, tmp_path):
    with Relay(tmp_path) as relay:
        rota.ok("org", "create", "Acme", "--relay", relay.url, "--token", relay.token)
    rota.ok("org", "switch", "Acme")
    assert "--here-only" in rota("org", "leave", "--yes").err
    rota.ok("org", "leave", "--here-only", "--yes")
    assert (rota.json("org", "list"), rota.json("status")["organization"]) == ([], None)


def test_the_policy_governs_private_routines(ada, bob, scripted):
    model = scripted(["Done."], bob)
    bob.ok("add", "Haiku", "--prompt", "Write a haiku.", "--allow", "commands")
    bob.ok("grant", "Haiku", "--yes")

    def run_under(*changes):
        ada.ok("org", "policy", *changes)
        bob.ok("sync", *ACME)
        return bob("--json", "run", "Haiku").json

    assert run_under("--routines", "off")["reason"] == "The policy of Acme turns routines off."
    assert "the model test" in run_under("--routines", "on", "--models", "claude-*")["reason"]
    assert run_under("--models", "claude-*, TE*", "--commands", "off")["status"] == "completed"
    (request,) = model.requests
    assert "run_command" not in {tool["function"]["name"] for tool in request["tools"]}


def test_answers_in_a_shared_chat_heed_the_budget_that_its_runner_approved(ada, scripted):
    scripted(lambda _: "Done.", ada)
    ada.ok("add", "Standup", "--prompt", "Sum up.", "--budget-day-requests", "1", *ACME)
    ada.ok("chat", "Standup", "Who is in?", *ACME)
    assert "budget" in ada("chat", "Standup", "And now?", *ACME).err


def test_what_an_organization_says_of_an_id_leaves_the_same_id_elsewhere_alone(ada, tmp_path):
    id = ada.json("add", "Diary", "--prompt", "Tidy.", "--folder", tmp_path, "--mode", "edit")["id"]
    ada.ok("grant", "Diary", "--yes")
    with closing(Home(ada.home)) as home:
        (acme,) = people.shared_spaces(home.store)
        assert folders.path_for(acme, id, tmp_path.name) is None
        acme.facts.add(acme.facts.make(kinds.PURGE, id, kinds.Empty()))
        assert folders.path_for(home.space, id, tmp_path.name) == str(tmp_path)
        assert consent.rechecked(home, id).revoked is None


def test_a_running_daemon_follows_joining_leaving_and_joining_again(ada, rota, scripted):
    scripted(lambda _: "Done.", rota)
    ada.ok("add", "Standup", "--prompt", "Sum up.", "--no-install", *ACME)
    daemon = rota.up()
    admit(ada, rota, "Bob")
    daemon.line("Acme: Connected")
    rota.ok("org", "leave", "--yes")
    admit(ada, rota, "Bob")
    with WebService() as service:
        rota.ok("notify", "add", f"json://{service.host}", "--name", "hook")
        rota.ok("install", "Standup", "--yes", *ACME)
        assert rota.json("run", "Standup", *ACME)["status"] == "completed"
        daemon.line("Acme: Standup: Completed")
        until(lambda: service.received)
        done = daemon.stop()
    assert (done.status, done.err, len(service.received)) == (0, "", 1)
    ada.ok("sync", *ACME)
    assert last_run(ada, "Standup", "completed", *ACME)["device"] == "laptop"


def test_a_shared_routine_runs_on_its_schedule_beside_a_private_one(ada, scripted):
    scripted(lambda _: "Done.", ada)
    full_access(ada, "Shared", *ACME)
    ada.ok("add", "Private", "--prompt", "Write a haiku.")
    ada.ok("edit", "Shared", "--when", SOON, *ACME)
    ada.ok("grant", "Shared", "--yes", *ACME)
    ada.ok("edit", "Private", "--when", SOON)
    ada.up()
    assert last_run(ada, "Shared", "completed", *ACME)["trigger"] == "schedule"
    assert last_run(ada, "Private", "completed")["trigger"] == "schedule"


def test_turning_full_access_off_stops_a_live_run_and_restoring_it_needs_a_review(
    ada, bob, scripted
):
    model = scripted([Hang(), "Done."], bob)
    full_access(bob, "Tidy")
    running = bob.start("run", "Tidy", "--json")
    assert model.asked.wait(60)
    assert ada.json("org", "turn-off-full-access", "--yes") == {"affected": ["Ada", "Bob"]}
    assert running.wait().json["status"] == "cancelled"
    ada.ok("org", "policy", "--full-access", "on")
    bob.ok("sync", *ACME)
    assert "needs review" in bob("--json", "run", "Tidy").json["reason"]
    bob.ok("grant", "Tidy", "--yes")
    assert bob.json("run", "Tidy")["status"] == "completed"


def test_a_device_whose_connection_hangs_pauses_full_access(ada, device, relay, scripted):
    flowing = threading.Event()
    flowing.set()
    with Proxy(relay) as proxy:
        proxy.rewrite = lambda frame: flowing.wait() and frame
        try:
            bob = admit(ada, device("laptop"), "Bob", through=proxy.url)
            model = scripted([Hang(), Hang(), "Done."], bob)
            full_access(bob, "Tidy")
            bob.command = FORGETFUL
            daemon = bob.up()
            bob.command = None
            daemon.line("Connected")
            bob.start("run", "Tidy")
            chatting = bob.start("chat", "--new", "--mode", "full", "Hello", "--yes")
            until(lambda: len(model.requests) == 2)
            # While the relay answers, they outlive a confirmation.
            time.sleep(7)
            assert bob.statuses("Tidy") == ["running"]

            flowing.clear()
            ada.ok("org", "turn-off-full-access", "--yes")
            assert "could not be confirmed" in last_run(bob, "Tidy", "cancelled")["reason"]
            assert chatting.wait().status == 1
            assert "could not be confirmed" in bob("--json", "run", "Tidy").json["reason"]
            ada.ok("org", "policy", "--full-access", "on")
        finally:
            flowing.set()
        until(lambda: bob.json("show", "Tidy")["needs_review"])
        with closing(Home(bob.home)) as home:
            assert policy.current(*people.shared_spaces(home.store)) == (2, Policy())
        daemon.stop()


def test_a_chat_that_was_paused_needs_resume(device, relay, scripted):
    flowing = threading.Event()
    flowing.set()
    ada = device("desk")
    scripted(["Hello.", "Again."], ada)
    with Proxy(relay) as proxy:
        proxy.rewrite = lambda frame: flowing.wait() and frame
        ada.ok("org", "create", "Acme", "--relay", proxy.url, "--token", relay.token)
        ada.ok("add", "Haiku", "--prompt", "Write a haiku.")
        flowing.clear()
        try:
            ada.command = FORGETFUL
            assert "Resume" in ada("chat", "Haiku", "--mode", "full", "Hi", "--yes").err
        finally:
            ada.command = None
            flowing.set()
        assert "Resume" in ada("chat", "Haiku", "Hi").err
        assert "resume" in [item["kind"] for item in ada.json("inbox")]
        assert ada.json("org", "resume", "Haiku")["resumed"]
        assert ada.ok("chat", "Haiku", "Hi") == "Hello.\n"
