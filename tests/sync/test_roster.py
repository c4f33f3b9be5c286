import os

import pytest

from rota_sync import keys, membership
from rota_sync.encoding import decode, pack
from rota_sync.errors import Malformed
from rota_sync.membership import Newcomer
from rota_sync.native import Native
from rota_sync.roster import EDITOR, RECOVERY, RUNNER, Entry, Roster

platform = Native(storage=None)
crypto = platform.crypto
laptop, server, phone, paper, stranger = (keys.Identity(crypto, os.urandom(32)) for _ in range(5))


def add(roster, signer, identity, role=RUNNER, **more):
    newcomer = Newcomer.of(identity, f"name of {identity.id}")
    return membership.amend(platform, roster, signer, add=newcomer, role=role, **more)


def remove(roster, signer, identity):
    return membership.amend(platform, roster, signer, remove=[identity.id])


def last_entry(roster):
    return decode(Entry, decode(keys.Signed, roster.raw[-1]).content)


@pytest.fixture
def roster():
    chain = add(membership.found(platform, laptop, "laptop"), laptop, paper, RECOVERY)
    return add(add(chain, laptop, server), server, phone, EDITOR)


def test_anyone_verifies_a_chain_from_its_first_entry(roster):
    verified = Roster().following(crypto, 0, roster.raw)
    assert verified.space == keys.digest(roster.raw[0])[:16].hex()
    assert [verified.role(each.id) for each in (laptop, phone, stranger)] == [RUNNER, EDITOR, None]


def test_a_removal_gives_a_new_key_to_all_but_the_removed(roster):
    after = remove(roster, laptop, server)
    rings = [membership.keyring(crypto, after, each) for each in (laptop, phone, paper)]
    assert rings[0] == rings[1] == rings[2]
    assert sorted(rings[0]) == [0, 4]
    assert sorted(membership.keyring(crypto, after, server)) == [0]


def test_a_new_device_gets_every_older_key_and_name(roster):
    after = add(remove(remove(roster, laptop, server), paper, phone), laptop, stranger)
    ring = membership.keyring(crypto, after, stranger)
    assert ring == membership.keyring(crypto, after, laptop)
    assert len(ring) == 3
    assert membership.names(crypto, after, ring)[laptop.id] == "laptop"


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda r: add(r, phone, stranger), "signed by an editor"),
        (lambda r: remove(r, phone, server), "signed by an editor"),
        (lambda r: remove(r, laptop, paper), "cannot be removed"),
        (lambda r: remove(r, laptop, laptop), "its own signer"),
        (lambda r: add(r, laptop, stranger, RECOVERY), "may not add"),
        (lambda r: add(r, paper, stranger, EDITOR), "may not add"),
        (lambda r: add(remove(r, laptop, server), laptop, server), "adds a device again"),
        (lambda r: remove(remove(r, laptop, server), server, laptop), "not in the space"),
        (lambda r: membership.amend(platform, r, laptop, overrule=[b"x"]), "recovery key"),
    ],
)
def test_the_roster_refuses_what_a_signer_may_not_do(roster, attempt, cause):
    with pytest.raises(Malformed, match=cause):
        attempt(roster)


def test_an_invitation_works_once(roster):
    used = add(roster, laptop, stranger, invitation=b"once")
    with pytest.raises(Malformed, match="uses an invitation again"):
        add(used, laptop, keys.Identity(crypto, os.urandom(32)), invitation=b"once")


def test_an_entry_signed_with_another_key_is_refused(roster):
    entry = last_entry(add(roster, laptop, stranger))
    with pytest.raises(Malformed, match="signature"):
        roster.extended(crypto, pack(stranger.sign("roster", "", pack(entry))))


def test_a_removal_that_leaves_out_the_recovery_key_is_refused(roster):
    entry = last_entry(remove(roster, laptop, server))
    del entry.sealed[paper.id]
    with pytest.raises(Malformed, match="wrong devices"):
        roster.extended(crypto, pack(laptop.sign("roster", "", pack(entry))))


def test_a_device_never_goes_back_to_a_shorter_roster(roster):
    longer = remove(roster, laptop, server)
    assert longer.reconciled(roster) is longer
    assert roster.reconciled(longer) is longer


def test_only_the_recovery_key_ends_a_fork_however_long_a_branch_is(roster):
    ours = remove(roster, laptop, server)
    theirs = add(remove(roster, server, laptop), server, stranger)
    assert ours.reconciled(theirs) is None
    ruled = membership.overrule(platform, ours, theirs, paper)
    assert theirs.reconciled(ruled) is ruled
    assert ruled.reconciled(theirs) is ruled
    assert ruled.role(laptop.id) == RUNNER
    assert ruled.reconciled(remove(theirs, server, phone)) is None


def test_a_removal_on_the_overruled_branch_still_holds(roster):
    kept, dropped = add(roster, server, stranger), remove(roster, laptop, phone)
    assert membership.overrule(platform, kept, dropped, paper).role(phone.id) is None
