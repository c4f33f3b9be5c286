"""What a grant covers, who can give one, and what ends it."""

import asyncio
import sys
from contextlib import closing

import pytest

from rota_engine.host import consent, placement
from rota_engine.host.home import Home
from rota_engine.host.local import connectors, folders, models, skills
from rota_engine.model import facts as kinds
from rota_engine.model.errors import BadInput, RotaError
from rota_engine.ops import chats, claims, grants, routines
from rota_engine.rules import powers, switches
from rota_engine.views import restored
from rota_engine.views import routines as views
from rota_engine.views.grants import review, standing
from rota_engine.views.ledger import Ledger
from tests.connectors import using
from tests.support import devices
from tests.support.sandbox import make_skill

FIX = {"name": "Fix", "instructions": "Fix it.", "mode": "edit", "tools": "commands, web"}


def add_model(home, name="main", id="small", **options):
    setup = models.prepare(name, id, base_url="http://model.invalid/v1")
    asyncio.run(models.add(home, setup, check=False, **options))


def approve(home, id, answerers=None):
    consent.give(home, id, consent.review(home, id).token, answerers)


def granted(home, folder, answerers=None, **changes):
    add_model(home)
    folder.mkdir(exist_ok=True)
    id = placement.create(home, FIX | changes, folder)
    assert needs_review(home, id)
    approve(home, id, answerers)
    assert not needs_review(home, id)
    return id


def needs_review(home, id):
    if Ledger(home.space, id).holder == home.space.device:
        consent.rechecked(home, id)
    return views.get(home.space, id).about.needs_review


@pytest.fixture
def trio(tmp_path, relay):
    """Two runners and a phone."""
    laptop, _ = devices.founder(tmp_path / "laptop", relay)
    server = devices.paired(laptop, tmp_path / "server")
    phone = devices.paired(laptop, tmp_path / "phone", "editor")
    with closing(laptop), closing(server), closing(phone):
        yield laptop, server, phone


@pytest.mark.parametrize(
    ("values", "folder", "free"),
    [
        ({}, True, True),
        ({}, False, True),
        ({"tools": "git-fetch"}, True, True),
        ({"tools": "web"}, True, False),
        ({"research": "quick"}, True, False),
        ({"mode": "edit"}, True, False),
        ({"mode": "full"}, False, False),
        ({"check": "true"}, True, False),
        *(({"tools": each}, False, False) for each in ("commands", "connector:a", "scripts:a")),
        *(
            ({"tools": each}, False, False)
            for each in ("browser", "web-private:nas", "secret-files")
        ),
    ],
)
def test_what_needs_a_grant(home, tmp_path, values, folder, free):
    (tmp_path / "shop").mkdir()
    values = {"name": "A", "instructions": "Go.", **values}
    id = placement.create(home, values, tmp_path / "shop" if folder else None)
    assert needs_review(home, id) != free


def test_the_web_is_on_without_a_folder_and_goes_off_when_one_is_given(home, tmp_path):
    id = placement.create(home, {"name": "A", "instructions": "Go."})
    assert views.get(home.space, id).about.tools == "web"
    (tmp_path / "shop").mkdir()
    placement.edit(home, id, {}, tmp_path / "shop")
    assert views.get(home.space, id).about.tools == ""
    assert not needs_review(home, id)


@pytest.mark.parametrize(
    ("mode", "edit", "undo"),
    [
        ("edit", {"instructions": "Delete it."}, {"instructions": "Fix it."}),
        ("edit", {"model": "other"}, {"model": ""}),
        ("edit", {"folder": "other"}, {"folder": "shop"}),
        ("edit", {"tools": "commands, web, browser"}, {"tools": "commands, web"}),
        ("edit", {"mode": "full"}, {"mode": "edit"}),
        ("edit", {"schedule": "daily at 8"}, {"schedule": "manual"}),
        ("edit", {"check": "make"}, {"check": ""}),
        ("edit", {"only_if": "make"}, {"only_if": ""}),
        ("edit", {"research": "quick"}, {"research": ""}),
        ("full", {"deliver": "none"}, {"deliver": ""}),
        ("full", {"zone": "Pacific/Kiritimati"}, {"zone": "UTC"}),
    ],
)
def test_a_grant_dies_on_an_edit_and_undoing_it_revives_nothing(home, tmp_path, mode, edit, undo):
    id = granted(home, tmp_path / "shop", mode=mode)
    routines.edit(home.space, id, edit)
    assert needs_review(home, id)
    routines.edit(home.space, id, undo)
    assert needs_review(home, id)
    assert standing(Ledger(home.space, id)).held == {"chat-files", "folder-read"}
    approve(home, id)
    assert not needs_review(home, id)


@pytest.mark.parametrize(("mode", "dies"), [("edit", False), ("full", True)])
def test_only_full_access_covers_the_schedule_and_the_chat(home, tmp_path, mode, dies):
    id = granted(home, tmp_path / "shop", mode=mode, schedule="daily at 8")
    routines.edit(home.space, id, {"schedule": "daily at 9"})
    assert needs_review(home, id) == dies
    approve(home, id)
    chats.delete(home.space, id)
    assert needs_review(home, id) == dies


def test_a_grant_outlives_a_rename_a_pause_and_a_restart(tmp_path):
    with closing(Home(tmp_path / "home")) as home:
        id = granted(home, tmp_path / "shop")
        routines.edit(home.space, id, {"name": "Mend", "description": "x", "pause_after": 5})
        routines.pause(home.space, id)
        routines.resume(home.space, id)
    with closing(Home(tmp_path / "home")) as home:
        assert not needs_review(home, id)


def test_a_grant_dies_when_the_model_behind_its_name_changes(home, tmp_path):
    id = granted(home, tmp_path / "shop")
    add_model(home, id="large")
    consent.Keeper(home).turn()
    add_model(home, id="small")
    assert "Default model" in consent.review(home, id).why


def test_a_grant_dies_when_its_folder_leads_elsewhere_and_shows_where(home, tmp_path):
    for name in ("one", "two"):
        (tmp_path / name).mkdir()
    link = tmp_path / "shop"
    link.symlink_to(tmp_path / "one")
    id = granted(home, link)
    link.unlink()
    link.symlink_to(tmp_path / "two")
    (change,) = consent.review(home, id).changes
    assert (change.before, change.after) == (str(tmp_path / "one"), str(tmp_path / "two"))
    assert needs_review(home, id)
    (fact,) = Ledger(home.space, id).select(kinds.GRANT)
    assert str(tmp_path).encode() not in fact.raw


def test_a_restored_copy_neither_ends_nor_gives_a_grant(home, tmp_path):
    id = granted(home, tmp_path / "shop")
    home.store.set_setting(restored.SETTING, {})
    add_model(home, id="large")
    assert not needs_review(home, id)
    with pytest.raises(RotaError, match="restored from a backup"):
        approve(home, id)
    home.store.set_setting(restored.SETTING, None)
    assert needs_review(home, id)


def test_a_grant_outlives_a_disk_that_is_unplugged_for_a_while(home, tmp_path):
    disk = tmp_path / "disk"
    (disk / "shop-2").mkdir(parents=True)
    (disk / "shop").symlink_to("shop-2")
    id = granted(home, disk / "shop")
    disk.rename(tmp_path / "away")
    assert not needs_review(home, id)
    (tmp_path / "away").rename(disk)
    assert not needs_review(home, id)


@pytest.mark.parametrize(
    ("target", "more"),
    [
        ("other", {"env": {"API_KEY": "first-key"}}),
        ("serve", {"env": {"API_KEY": "second-key"}}),
        ("serve", {"env": {"API_KEY": "first-key", "DEBUG": "1"}}),
    ],
)
def test_a_grant_dies_on_a_connectors_set_up_and_not_on_its_use(home, tmp_path, target, more):
    def set_up(word="serve", **values):
        values = values or {"env": {"API_KEY": "first-key"}}
        using.add(home, "notes", sys.executable, word, replacing=True, **values)

    set_up()
    id = granted(home, tmp_path / "shop", tools="connector:notes")
    set_up()
    connectors.note(home, "notes", {"search": True})
    connectors.signed_in(home, "notes", "http://issuer.invalid")
    assert not needs_review(home, id)
    set_up(target, **more)
    assert needs_review(home, id)
    assert "-key" not in str(consent.review(home, id))
    set_up()
    assert "Connector notes" in consent.review(home, id).why


def test_a_grant_dies_on_any_file_of_a_skill_and_not_on_another_skill(home, tmp_path):
    skill = make_skill(tmp_path)
    skills.add(home, skill)
    id = granted(home, tmp_path / "shop", tools="scripts:word-count")
    skills.add(home, skill)
    skills.add(home, make_skill(tmp_path, "other"))
    assert not needs_review(home, id)
    for unit in ("lines", "words"):
        (skill / "unit.txt").write_text(unit)
        skills.add(home, skill)
        assert needs_review(home, id)


def test_a_grant_dies_when_a_further_folder_is_registered_anew(home, tmp_path):
    for name in ("one", "two"):
        (tmp_path / name).mkdir()
    folders.register(home, tmp_path / "one", "cache")
    id = granted(home, tmp_path / "shop", tools="commands, commands-write:cache")
    folders.register(home, tmp_path / "two", "cache")
    assert needs_review(home, id)


@pytest.mark.parametrize(
    ("wide", "narrow"),
    [
        ({"tools": "commands, web"}, {"tools": "web"}),
        ({"mode": "full"}, {"mode": "edit"}),
        ({"mode": "edit"}, {"mode": "read-only"}),
        ({"tools": "connector-all:git"}, {"tools": "connector-tool:git/git_commit"}),
        *(
            ({"mode": mode, **wide}, narrow)
            for mode in ("edit", "full")
            for wide, narrow in (
                ({"schedule": "daily at 8"}, {"schedule": "manual"}),
                ({"triggers": "webhook"}, {"triggers": ""}),
                ({"triggers": "webhook\nautopilot"}, {"triggers": "webhook"}),
            )
        ),
    ],
)
def test_narrowing_needs_no_review_but_widening_again_does(home, tmp_path, wide, narrow):
    id = granted(home, tmp_path / "shop", **{"mode": "full", **wide})
    routines.edit(home.space, id, narrow)
    assert not needs_review(home, id)
    routines.edit(home.space, id, wide)
    assert needs_review(home, id)


def test_only_what_was_shown_is_signed(home, tmp_path):
    (tmp_path / "shop").mkdir()
    id = placement.create(home, FIX, tmp_path / "shop")
    shown = consent.review(home, id)
    routines.edit(home.space, id, {"instructions": "Delete it."})
    with pytest.raises(BadInput, match="changed while you were reading"):
        consent.give(home, id, shown.token)
    assert needs_review(home, id)


def test_a_move_ends_a_grant_and_moving_back_does_not_revive_it(trio, tmp_path):
    laptop, server, _ = trio
    id = granted(laptop, tmp_path / "shop")
    devices.sync(laptop, server)
    assert not needs_review(server, id)
    asyncio.run(claims.take(server.space, id))
    assert needs_review(server, id)
    asyncio.run(claims.take(laptop.space, id))
    assert needs_review(laptop, id)


def test_a_grant_that_another_runner_signs_is_ignored(trio, tmp_path):
    laptop, server, _ = trio
    id = granted(laptop, tmp_path / "shop")
    devices.sync(laptop, server)
    routines.edit(server.space, id, {"mode": "full"})
    for _ in range(3):
        grants.sign(
            Ledger(server.space, id), Ledger(laptop.space, id).grant.body(kinds.Grant).local, []
        )
    devices.sync(server, laptop)
    assert len(Ledger(laptop.space, id).select(kinds.GRANT)) == 2
    assert needs_review(laptop, id)
    assert needs_review(server, id)


def test_an_edit_that_a_phone_undoes_while_offline_has_still_ended_the_grant(trio, tmp_path):
    laptop, _, phone = trio
    id = granted(laptop, tmp_path / "shop")
    devices.sync(laptop, phone)
    routines.edit(phone.space, id, {"instructions": "Delete it."})
    routines.edit(phone.space, id, {"instructions": "Fix it."})
    devices.sync(phone, laptop)
    assert needs_review(laptop, id)


def test_the_holder_ends_a_grant_that_the_editing_device_had_not_heard_of(trio, tmp_path):
    laptop, _, phone = trio
    (tmp_path / "shop").mkdir()
    id = placement.create(laptop, FIX, tmp_path / "shop")
    devices.sync(laptop, phone)
    routines.edit(phone.space, id, {"check": "make"})
    approve(laptop, id)
    devices.sync(phone, laptop)
    assert Ledger(laptop.space, id).revoked


def test_any_device_revokes_and_named_devices_then_answer_no_more(trio, tmp_path):
    laptop, server, phone = trio
    id = granted(laptop, tmp_path / "shop", [phone.space.device])
    devices.sync(laptop, server)
    assert grants.revoke(server.space, id)
    devices.sync(server, laptop, phone)
    assert "revoked on server" in views.get(laptop.space, id).about.review_reason
    with pytest.raises(RotaError, match="Only laptop"):
        approve(phone, id)


def consent_anyway(home, id):
    """What an altered client would send."""
    ledger = Ledger(home.space, id)
    body = kinds.Answered(ledger.holder, home.space.now() + 60, review(ledger).token)
    home.space.facts.add(home.space.facts.make(kinds.CONSENT, id, body, number=ledger.grant.number))


def test_a_named_device_answers_a_review_and_no_other_can(trio, tmp_path):
    laptop, server, phone = trio
    id = granted(laptop, tmp_path / "shop", [phone.space.device])
    routines.edit(laptop.space, id, {"instructions": "Fix it well."})
    devices.sync(laptop, server, phone)
    assert review(Ledger(phone.space, id)).changes == [("Instructions", "Fix it.", "Fix it well.")]
    consent_anyway(server, id)
    devices.sync(server, laptop)
    consent.Keeper(laptop).turn()
    assert needs_review(laptop, id)
    approve(phone, id)
    devices.sync(phone, laptop)
    consent.Keeper(laptop).turn()
    assert not needs_review(laptop, id)
    assert Ledger(laptop.space, id).answerers == [phone.space.device]


@pytest.mark.parametrize("later", [{"mode": "full"}, {"instructions": "Delete it."}])
def test_a_named_device_gives_no_full_access_and_nothing_that_it_did_not_see(trio, tmp_path, later):
    laptop, _, phone = trio
    id = granted(laptop, tmp_path / "shop", [phone.space.device])
    devices.sync(laptop, phone)
    routines.edit(phone.space, id, later if "mode" in later else {"instructions": "Fix it well."})
    consent_anyway(phone, id)
    routines.edit(phone.space, id, later)
    devices.sync(phone, laptop)
    consent.Keeper(laptop).turn()
    assert needs_review(laptop, id)


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        (" Web ,COMMANDS,\n", "web, commands"),
        ("commands_network", "commands-network"),
        ("connector=GitHub", "connector:github"),
        ("connector-tool: Git/createIssue", "connector-tool:git/createIssue"),
        ("browser-site:https://Example.com/a", "browser, browser-site:example.com"),
    ],
)
def test_switches_are_read_as_people_type_them(typed, stored):
    assert switches.written(switches.parse(typed)) == stored


@pytest.mark.parametrize(
    "typed",
    [
        "full",
        "folder-write",
        "never",
        "web:x",
        "connector",
        "connector-tool:git",
        "browser-download",
    ],
)
def test_what_is_no_switch_is_refused(typed):
    with pytest.raises(BadInput):
        switches.parse(typed)


def test_a_tools_name_cannot_carry_further_switches_into_always():
    assert powers.can_be_kept("connector-tool:notes/add")
    assert not powers.can_be_kept("connector-tool:notes/add,commands")


def test_switching_a_tool_off_takes_its_options_along():
    on = "web, connector-all:a, connector-tool:b/x, browser, browser-site:a.org, browser-interact"
    assert switches.altered(on, deny=["browser", "connector:a, connector:b"]) == "web"
