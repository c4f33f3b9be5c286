"""Nine traces, each of which breaks a simpler version of the protocol."""

import pytest

from rota_engine.ops import claims, relay, routines
from rota_engine.ops.runs import fetch_transcript
from rota_engine.views import routines as listed
from rota_engine.views import runs
from rota_sync import intake, snapshot, wire
from tests.sim import user
from tests.sim.ending import conclude
from tests.sim.passages import (
    is_sending,
    just_before_a_slot,
    want_checkpoints,
    with_a_routine,
    write_until_checkpointed,
)
from tests.sim.world import SLOT


def test_1_a_holder_that_has_not_heard_of_a_move_loses_the_slot_to_the_new_one(world):
    a, b, id = with_a_routine(world, "RR")
    just_before_a_slot(world)
    a.stall(up=False)
    b.do(claims.take(b.space, id))
    world.skip(1)
    world.deliver(a, until=is_sending(a, "Append"))
    assert is_sending(a, "Append")()
    world.deliver(world.relay)
    a.connect()
    world.wait(60)
    assert world.ran_on == [b]
    assert user.statuses(a, id) == ["completed"]
    conclude(world)


@pytest.mark.parametrize("answer", ["arrives", "is lost", "is lost with the process"])
def test_2_a_home_and_its_copy_run_a_slot_once_at_most(world, answer):
    a, b, id = with_a_routine(world, "RR")
    c = world.copy(a, "C")
    just_before_a_slot(world)
    world.skip(1)
    world.deliver(a, c)
    c.stall()
    world.deliver(world.relay)
    if answer == "is lost":
        a.cut()
    elif answer == "is lost with the process":
        a.crash()
        a.start()
    c.connect()
    world.wait(60)
    died = answer == "is lost with the process"
    assert world.ran_on == ([] if died else [a])
    assert user.statuses(b, id) == ["interrupted" if died else "completed"]
    conclude(world)


def test_2_a_copy_made_while_a_start_is_on_its_way_does_not_run_it(world):
    a, b, id = with_a_routine(world, "RR")
    just_before_a_slot(world)
    world.skip(1)
    world.deliver(a)
    c = world.copy(a, "C")
    world.deliver(world.relay)
    a.stall()
    world.run_until_quiet()
    a.connect()
    world.wait(60)
    assert c not in world.ran_on
    assert len(user.history(b, id)) == 1
    conclude(world)


def test_3_an_edit_survives_a_restore_between_its_commit_and_its_reading_back(world):
    a, b, id = with_a_routine(world, "RR")
    backup = world.relay.backup()
    b.disconnect()
    word = user.write(a, id)
    world.deliver(a)
    world.deliver(world.relay)
    assert len(world.relay.history) == len(backup.history) + 1
    a.cut()
    world.relay.restore(backup)
    b.connect()
    world.run_until_quiet()
    assert word in user.text(b, id)
    conclude(world)


@pytest.mark.parametrize("checkpoint", [True, False])
def test_4_an_edit_lost_in_a_restore_returns_though_the_log_has_grown_past_it(world, checkpoint):
    a, b, id = with_a_routine(world, "RR")
    backup = world.relay.backup()
    b.disconnect()
    word = user.write(a, id)
    world.run_until_quiet()
    a.disconnect()
    world.relay.restore(backup)
    b.connect()
    for _ in range(2):
        user.write(b, id)
        world.run_until_quiet()
    if checkpoint:
        want_checkpoints(world)
        write_until_checkpointed(world, b, id)
    a.connect()
    world.run_until_quiet()
    assert word in user.text(b, id)
    conclude(world)


def test_5_a_checkpoint_of_a_lost_history_does_not_replace_another_record(world):
    a, b, c, id = with_a_routine(world, "REE")
    backup = world.relay.backup()
    b.disconnect()
    c.disconnect()
    user.write(a, id)
    world.run_until_quiet()
    want_checkpoints(world)
    world.deliver(until=is_sending(a, "Offer"))
    parts = [wire.Part(a.space.seal(batch)) for batch in snapshot.checkpoint(a.space)]
    upload = [wire.Offer(a.session.cursor), *parts, wire.Commit(rewrite=False)]
    a.disconnect()
    world.relay.restore(backup)
    b.connect()
    word = user.write(b, id)
    world.run_until_quiet()
    b.disconnect()
    # A restore ends every connection, so the stale upload has to be slipped into a new one.
    a.connect()
    world.deliver(until=lambda: a.session and a.session.welcomed)
    a.daemon.talk.line.up.extend(map(wire.encode, upload))
    world.deliver(world.relay)
    a.disconnect()
    c.connect()
    world.run_until_quiet()
    assert word in user.text(c, id)
    conclude(world)


def test_6_a_runner_that_has_set_a_record_aside_makes_no_checkpoint(world):
    a, b, c, id = with_a_routine(world, "RRE")
    c.disconnect()
    b.platform.crypto.misreads = 1
    word = user.write(a, id)
    world.run_until_quiet()
    assert len(intake.set_aside(b.space)) == 1
    a.disconnect()
    want_checkpoints(world)
    c.connect()
    c.sleep()
    world.run_until_quiet()
    c.wake()
    world.run_until_quiet()
    assert word in user.text(c, id)
    assert world.relay.checkpoints == 0
    conclude(world)


def test_6_an_edit_that_is_unsent_when_a_checkpoint_falls_due_reaches_a_third_device(world):
    a, b, c, id = with_a_routine(world, "RRE")
    b.disconnect()
    c.disconnect()
    words = [user.write(a, id), user.write(b, id)]
    world.run_until_quiet()
    a.disconnect()
    want_checkpoints(world)
    b.connect()
    world.run_until_quiet()
    assert world.relay.checkpoints
    b.disconnect()
    c.connect()
    world.run_until_quiet()
    assert all(word in user.text(c, id) for word in words)
    conclude(world)


@pytest.mark.parametrize("lands", ["before", "after"])
def test_7_a_blob_survives_a_checkpoint_that_lands_around_its_upload(world, lands):
    a, b, id = with_a_routine(world, "RR")
    world.wait(world.to_next_slot + 1)
    a.disconnect()
    world.wait(20)
    want_checkpoints(world)
    world.deliver(until=is_sending(b, "Commit"))
    if lands == "after":
        b.stall()
    world.run_until_quiet()
    a.connect()
    world.run_until_quiet()
    b.connect()
    world.run_until_quiet()
    write_until_checkpointed(world, b, id)
    a.stop()
    assert len(world.relay.disk.rows("SELECT id FROM blobs")) == 1
    (view,) = runs.history(b.space, id)
    assert view.id in b.do(fetch_transcript(b.space, view))[0]["text"]
    conclude(world)


def test_8_a_slot_whose_start_was_pruned_does_not_run_again_when_the_clock_goes_back(world):
    world.keep_runs(2)
    a, _, id = with_a_routine(world, "RR")
    world.wait_for_slots(6)
    assert len(user.history(a, id)) == 2
    a.set_clock(-6 * SLOT)
    world.wait_for_slots(6)
    assert len(world.ran_on) == 6
    world.wait_for_slots(1)
    assert len(world.ran_on) == 7
    conclude(world)


def test_8_a_clock_that_was_once_ahead_does_not_stall_a_routine(world):
    world.keep_runs(2)
    a, _, _ = with_a_routine(world, "RR")
    a.set_clock(365 * 86400)
    world.wait_for_slots(4)
    a.set_clock(0)
    world.run_until_quiet()
    before = len(world.ran_on)
    world.wait_for_slots(2)
    assert len(world.ran_on) == before + 2
    conclude(world)


@pytest.mark.parametrize("operation", [routines.delete, routines.purge])
def test_9_a_deleted_routine_stays_so_when_an_absent_device_refills_a_wiped_relay(world, operation):
    a, b, id = with_a_routine(world, "RR")
    b.disconnect()
    user.write(b, id)
    operation(a.space, id)
    world.run_until_quiet()
    a.disconnect()
    world.relay.wipe()
    b.connect()
    world.run_until_quiet()
    a.connect()
    a.do(relay.sync(a.space))
    assert listed.listing(a.space) == listed.listing(b.space) == []
    conclude(world)
    assert world.ran_on == []
