"""Faults that users of other schedulers and sync tools have met."""

import pytest

from rota_engine.ops import routines
from rota_engine.views import routines as listed
from rota_sync import intake, membership
from tests.sim import user
from tests.sim.ending import conclude
from tests.sim.passages import just_before_a_slot, with_a_routine


def test_a_slot_that_passes_while_rota_is_down_for_two_minutes_runs_once_and_late(world):
    a = world.device("A")
    id = user.create(a, schedule="daily at 8:30")
    world.wait(28 * 60)
    a.stop()
    world.wait(120)
    a.start()
    world.wait(3600)
    assert [(run.status, run.late) for run in user.history(a, id)] == [("completed", True)]


@pytest.mark.parametrize("relay_took_it", [True, False])
def test_a_computer_that_sleeps_between_deciding_and_starting_runs_on_waking(world, relay_took_it):
    a, b, id = with_a_routine(world, "RR")
    just_before_a_slot(world)
    world.skip(1)
    world.deliver(a)
    if relay_took_it:
        world.deliver(world.relay)
    a.sleep()
    a.cut()
    world.wait(120)
    assert world.ran_on == []
    assert "completed" not in user.statuses(b, id)
    a.wake()
    world.wait(30)
    assert [(run.status, run.late) for run in user.history(b, id)] == [("completed", True)]
    conclude(world)


def test_a_restart_after_todays_run_fires_nothing_though_another_routine_is_paused(world):
    a = world.device("A")
    done, paused = (user.create(a, schedule="daily at 8:30") for _ in range(2))
    routines.pause(a.space, paused)
    world.wait(3600)
    a.crash()
    a.start()
    world.wait(3600)
    assert (user.statuses(a, done), user.statuses(a, paused)) == (["completed"], [])


def test_two_runners_run_a_slot_once(world):
    a, b, id = with_a_routine(world, "RR")
    world.wait_for_slots()
    assert world.ran_on == [a]
    assert user.statuses(b, id) == ["completed"]


def test_a_run_that_is_killed_is_interrupted_and_the_next_slot_fires(world):
    a, b, id = with_a_routine(world, "RR")
    world.wait(world.to_next_slot + 5)
    a.crash()
    a.start()
    world.wait_for_slots()
    assert user.statuses(b, id) == ["interrupted", "completed"]
    assert world.ran_on == [a, a]
    conclude(world)


@pytest.mark.parametrize("schedule", [None, '{"kind":"lunar","zone":"UTC"}'])
def test_a_routine_with_an_unreadable_schedule_is_flagged_and_the_others_run(world, schedule):
    a, b, sound = with_a_routine(world, "RR")
    odd = user.create(a)
    world.run_until_quiet()
    b.space.documents.edit(odd, {"schedule": schedule})
    world.wait_for_slots()
    assert "schedule" in listed.get(a.space, odd).about.problem
    assert (user.statuses(a, sound), user.statuses(a, odd)) == (["completed"], [])


def test_a_deleted_routine_stays_deleted_when_a_stale_copy_syncs(world):
    a, b, id = with_a_routine(world, "RR")
    stale = world.copy(b, "C")
    stale.disconnect()
    routines.delete(a.space, id)
    world.run_until_quiet()
    user.write(stale, id)
    stale.space.heal_next_time()
    stale.connect()
    world.wait_for_slots()
    assert [listed.listing(device.space) for device in (a, b, stale)] == [[], [], []]
    assert world.ran_on == []


@pytest.mark.parametrize("how", ["before", "after", "error"])
def test_a_device_resends_when_the_relay_fails_at_its_commit(world, how):
    a, b, id = with_a_routine(world, "RR")
    world.relay.fail_at_next_commit(how)
    word = user.write(a, id)
    world.run_until_quiet()
    assert user.text(b, id).count(word) == 1
    assert len(a.space.outbox) == 0


def test_devices_refill_a_wiped_relay_with_one_record_each_at_most(world):
    *devices, id = with_a_routine(world, "RRE")
    words = [user.write(device, id) for device in devices]
    world.wait_for_slots()
    world.relay.wipe()
    world.run_until_quiet()
    assert len(world.relay.history) <= len(devices)
    newcomer = world.pair(devices[1], world.device("D"))
    assert all(word in user.text(newcomer, id) for word in words)
    conclude(world)


def test_records_under_a_wrong_key_are_set_aside_and_the_others_go_on(world, monkeypatch):
    a, b, c, id = with_a_routine(world, "RRE")
    keyring, wrong = membership.keyring, c.id

    def one_is_wrong(crypto, roster, identity):
        return {0: bytes(32)} if identity.id == wrong else keyring(crypto, roster, identity)

    monkeypatch.setattr(membership, "keyring", one_is_wrong)
    c.stop()
    c.start()
    unreadable, readable = user.write(c, id), user.write(a, id)
    world.wait_for_slots()
    assert [record.author for record in intake.set_aside(b.space)] == [c.id]
    assert readable in user.text(b, id)
    assert unreadable not in user.text(b, id)
    assert user.statuses(b, id) == ["completed"]
