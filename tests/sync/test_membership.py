"""Pairing, removal, recovery and forks, against the real relay."""

import asyncio
import shutil

import pytest

from rota_engine.host.home import Home
from rota_engine.ops import claims, devices, routines
from rota_engine.ops import relay as relay_ops
from rota_engine.views import status
from rota_engine.views.routines import get, listing
from rota_sync import records
from rota_sync.errors import BadInput, Forked, Malformed, Refused, Removed
from tests.support.devices import founder, paired, sync
from tests.support.relay import Relay


@pytest.fixture
def founded(tmp_path, relay):
    return founder(tmp_path / "laptop", relay)


@pytest.fixture
def laptop(founded):
    return founded[0]


@pytest.fixture
def key(founded):
    return founded[1]


def add(home, name):
    return routines.create(home.space, {"name": name, "instructions": "Do it."})


def names(home):
    return [view.about.name for view in listing(home.space)]


def device_names(home):
    return sorted(device.name for device in status.devices(home.space))


def remove(home, name, heir=None, key=None):
    heir = heir and status.find_device(home.space, heir)
    return asyncio.run(devices.remove(home.space, status.find_device(home.space, name), heir, key))


async def pair(inviter, invitation, newcomer, name):
    waiting = asyncio.create_task(devices.await_newcomer(inviter.space, invitation))
    try:
        await devices.join(newcomer.space, invitation.link, name)
    finally:
        waiting.cancel()


def test_a_computer_that_joins_keeps_its_routines_and_their_claims(tmp_path, laptop):
    add(laptop, "theirs")
    own = add(Home(tmp_path / "server"), "ours")
    server = paired(laptop, tmp_path / "server")
    sync(laptop)
    assert names(laptop) == names(server) == ["ours", "theirs"]
    assert get(laptop.space, own).device.name == "server"


def test_a_name_that_both_computers_used_is_told_apart(tmp_path, laptop):
    add(laptop, "Briefing")
    add(Home(tmp_path / "server"), "Briefing")
    paired(laptop, tmp_path / "server")
    sync(laptop)
    assert names(laptop) == ["Briefing", "Briefing (server)"]


def test_a_used_invitation_is_refused_even_while_the_inviter_is_away(tmp_path, laptop):
    invitation = asyncio.run(devices.invite(laptop.space))
    asyncio.run(pair(laptop, invitation, Home(tmp_path / "first"), "first"))
    late = Home(tmp_path / "late")
    before = late.space.id
    with pytest.raises(BadInput, match="has been used"):
        asyncio.run(devices.join(late.space, invitation.link))
    assert (late.space.id, late.space.state.relay) == (before, None)


def test_the_inviter_refuses_an_expired_invitation_whatever_its_link_says(tmp_path, laptop):
    invitation = asyncio.run(devices.invite(laptop.space))
    laptop.store.rows("UPDATE invitations SET expires = expires - 601")
    with pytest.raises(BadInput, match="expired"):
        asyncio.run(pair(laptop, invitation, Home(tmp_path / "late"), "late"))
    assert device_names(laptop) == ["laptop"]


def test_a_wrong_secret_gets_nobody_in(tmp_path):
    with Relay(tmp_path / "relay", seconds_to_be_let_in=0.5) as relay:
        laptop, _ = founder(tmp_path / "laptop", relay)
        guess = asyncio.run(devices.invite(laptop.space))._replace(secret=bytes(16))
        with pytest.raises(Refused, match="did not answer"):
            asyncio.run(pair(laptop, guess, Home(tmp_path / "guesser"), "guesser"))
    assert device_names(laptop) == ["laptop"]


def test_a_browser_becomes_an_editor_and_a_taken_name_is_numbered(tmp_path, laptop):
    phone = Home(tmp_path / "phone")
    invitation = asyncio.run(devices.invite(laptop.space, "runner"))
    phone.store.platform.can_run = False
    asyncio.run(pair(laptop, invitation, phone, "laptop"))
    me = status.sync_status(phone.space).device
    assert (me.name, me.role) == ("laptop-2", "editor")


def test_a_wrong_token_changes_nothing_and_the_right_one_then_works(home, relay):
    with pytest.raises(BadInput, match="refused that token"):
        asyncio.run(relay_ops.connect(home.space, relay.url, "wrong"))
    assert home.space.state.relay is None
    assert asyncio.run(relay_ops.connect(home.space, relay.url, relay.token)).recovery_key


def test_the_recovery_key_is_shown_once_and_not_kept(laptop, key, relay):
    assert asyncio.run(relay_ops.connect(laptop.space, relay.url, None)).recovery_key is None
    secret = devices.pairing.RecoveryKey.parse(key).secret
    laptop.close()
    assert secret.hex().encode() not in (laptop.path / "rota.db").read_bytes()


def test_a_removed_device_is_told_and_cannot_read_what_follows(tmp_path, laptop):
    server = paired(laptop, tmp_path / "server")
    orphan = add(server, "orphan")
    sync(server)
    assert remove(laptop, "server", heir="laptop") == [orphan]
    view = get(laptop.space, orphan)
    assert (view.device, view.moving_to.name) == (None, "laptop")
    with pytest.raises(Removed):
        sync(server)
    crypto, roster = server.store.platform.crypto, server.space.roster
    later = records.authenticate(crypto, roster, laptop.space.seal(records.Batch([], [], [])))
    with pytest.raises(Malformed, match="does not decrypt"):
        records.unseal(crypto, roster, server.space.keyring, later)


def test_what_a_device_wrote_before_its_removal_reaches_one_that_was_away(tmp_path, laptop):
    server, phone = paired(laptop, tmp_path / "server"), paired(laptop, tmp_path / "phone")
    add(server, "in time")
    sync(server)
    remove(laptop, "server")
    sync(phone)
    assert names(phone) == names(paired(laptop, tmp_path / "new")) == ["in time"]


def test_a_removed_device_can_be_invited_back_with_its_unsent_edits(tmp_path, laptop):
    server = paired(laptop, tmp_path / "server")
    remove(laptop, "server")
    add(server, "unsent")
    with pytest.raises(Removed):
        sync(server)
    paired(laptop, server.path)
    sync(laptop)
    assert (names(laptop), device_names(laptop)) == (["unsent"], ["laptop", "server"])


def test_an_editor_removes_a_lost_runner_only_with_the_recovery_key(tmp_path, laptop, key):
    phone = paired(laptop, tmp_path / "phone", "editor")
    with pytest.raises(BadInput, match="needs the recovery key"):
        remove(phone, "laptop")
    remove(phone, "laptop", key=key)
    assert device_names(phone) == ["phone"]


def test_the_recovery_key_brings_everything_to_a_new_computer(tmp_path, relay, laptop, key):
    add(laptop, "precious")
    paired(laptop, tmp_path / "old")
    remove(laptop, "old")
    new = Home(tmp_path / "new")
    asyncio.run(devices.recover(new.space, key, relay.url, "new"))
    remove(new, "laptop")
    assert (names(new), device_names(new)) == (["precious"], ["new"])


def test_devices_refill_a_wiped_relay_by_themselves(tmp_path, relay, laptop):
    server = paired(laptop, tmp_path / "server")
    add(laptop, "acknowledged")
    sync(laptop)
    relay.wipe()
    add(server, "unsent")
    sync(server, laptop, server)
    assert names(laptop) == names(server) == ["acknowledged", "unsent"]


def test_a_replaced_relay_needs_its_token_from_one_device_only(tmp_path, relay, laptop):
    server = paired(laptop, tmp_path / "server")
    add(laptop, "kept")
    relay.kill()
    shutil.rmtree(relay.folder)
    relay.start()
    with pytest.raises(Refused, match="rota connect"):
        sync(server)
    asyncio.run(relay_ops.connect(laptop.space, relay.url, relay.token))
    sync(server)
    assert names(server) == ["kept"]


@pytest.mark.parametrize(
    ("keep", "expected"),
    [("this", ["laptop", "server", "tablet"]), ("relay", ["laptop", "phone", "server"])],
)
def test_a_fork_stops_sync_until_the_recovery_key_chooses(
    tmp_path, relay, laptop, key, keep, expected
):
    server = paired(laptop, tmp_path / "server")
    paired(laptop, tmp_path / "tablet")
    add(laptop, "on one branch")
    relay.wipe()
    paired(server, tmp_path / "phone")
    add(server, "on the other")
    sync(server)
    with pytest.raises(Forked):
        sync(laptop)
    assert status.sync_status(laptop.space).forked

    devices.resolve_fork(laptop.space, key, keep)
    sync(laptop, server, laptop)
    assert device_names(laptop) == device_names(server) == expected
    assert names(laptop) == names(server) == ["on one branch", "on the other"]
    assert not status.sync_status(laptop.space).forked


def test_a_computer_that_the_chosen_branch_lacks_comes_back_by_the_recovery_key(
    tmp_path, relay, laptop, key
):
    server = paired(laptop, tmp_path / "server")
    tablet = paired(laptop, tmp_path / "tablet")
    add(tablet, "only here")
    relay.wipe()
    paired(server, tmp_path / "phone")
    with pytest.raises(Forked):
        sync(tablet)
    devices.resolve_fork(tablet.space, key, "relay")
    sync(tablet, laptop, server)
    assert device_names(tablet) == device_names(server) == ["laptop", "phone", "server", "tablet"]
    assert names(laptop) == ["only here"]


def test_taking_a_routine_that_was_deleted_for_good_meanwhile_is_refused(tmp_path, laptop):
    id = add(laptop, "doomed")
    server = paired(laptop, tmp_path / "server")
    routines.purge(laptop.space, id)
    sync(laptop)
    with pytest.raises(BadInput, match="no longer exists"):
        asyncio.run(claims.take(server.space, id))
