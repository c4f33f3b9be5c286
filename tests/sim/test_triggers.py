"""Chains, polled events, autopilot, only-if, grants and chats, each through the one dispatcher."""

from dataclasses import replace

import pytest

from rota_engine.model.facts import Event
from rota_engine.model.occurrence import EVENT_PREFIX
from rota_engine.model.run import OFFLINE, Outcome, Status
from rota_engine.ops import chats, claims, events, grants, routines, runs
from rota_engine.rules import admission, autopilot
from rota_engine.views import routines as listed
from rota_engine.views.ledger import Ledger
from rota_engine.views.runs import of_occurrence
from tests.sim import user
from tests.sim.ending import conclude
from tests.sim.passages import just_before_a_slot, with_a_routine
from tests.sim.witness import SECRET, ever_held

HOUR, DAY = 3600, 86400


@pytest.fixture
def a(world):
    return world.device("A")


def ran(world, id):
    return [run.key.partition(" ")[0] for run in world.oracle.runs if run.routine == id]


def arrivals(count):
    return [events.Arrival(f"item {n}", "A feed", SECRET) for n in range(count)]


@pytest.mark.parametrize("for_good", [False, True])
def test_a_follower_says_when_its_leader_is_deleted(world, for_good):
    a, b, leader = with_a_routine(world, "RR")
    follower = user.create(b, schedule="manual", triggers=f"after routine={leader} on=completed")
    world.run_until_quiet()
    (routines.purge if for_good else routines.delete)(a.space, leader)
    world.run_until_quiet()
    assert "was deleted" in listed.get(b.space, follower).about.troubles[0]
    if not for_good:
        routines.undelete(a.space, leader)
        world.run_until_quiet()
        assert not listed.get(b.space, follower).about.troubles


def test_each_outcome_starts_a_follower_on_a_device_that_was_asleep_once_and_in_order(world):
    a, b, leader = with_a_routine(world, "RR")
    follower = user.create(b, schedule="manual", triggers=f"after routine={leader} on=completed")
    world.run_until_quiet()
    b.sleep()
    world.wait_for_slots(3)
    b.wake()
    world.wait(60)
    queued = sorted((f.at, f.key) for f in ever_held(a, follower) if f.kind == "event")
    assert ran(world, follower) == [key for _, key in queued]
    assert world.ran_on == [a] * 3 + [b] * 3
    conclude(world)


def test_an_entry_that_waits_for_an_absent_runner_is_overdue(world):
    a, b, leader = with_a_routine(world, "RR")
    follower = user.create(b, schedule="manual", triggers=f"after routine={leader} on=completed")
    world.run_until_quiet()
    b.disconnect()
    b.sleep()
    world.wait_for_slots()
    assert listed.get(a.space, follower).overdue is None
    world.wait(600)
    assert listed.get(a.space, follower).overdue == Ledger(a.space, follower).events[0].due
    b.connect()
    b.wake()
    world.wait(60)
    assert listed.get(a.space, follower).overdue is None


def test_a_follower_of_failures_starts_after_a_crash_and_not_after_a_success(world, a):
    leader = user.create(a)
    follower = user.create(a, schedule="manual", triggers=f"after routine={leader} on=failed")
    world.wait_for_slots()
    assert ran(world, follower) == []
    world.wait(world.to_next_slot + 1)
    a.crash()
    a.start()
    world.wait(20)
    assert user.statuses(a, follower) == ["completed"]


def test_a_cycle_that_two_devices_make_at_once_goes_round_only_once(world):
    a, b, first = with_a_routine(world, "RR", schedule="manual")
    second = user.create(b, schedule="manual")
    world.run_until_quiet()
    routines.edit(a.space, first, {"triggers": f"after routine={second}"})
    routines.edit(b.space, second, {"triggers": f"after routine={first}"})
    world.run_until_quiet()
    runs.request(a.space, first)
    world.wait(HOUR)
    assert [run.routine for run in world.oracle.runs] == [first, second]


def test_the_61st_event_in_an_hour_is_skipped_and_counted(world, a):
    id = user.create(a, schedule="manual")
    events.add_polled(a.space, id, arrivals(61))
    world.wait(1000)
    assert len(ran(world, id)) == 60
    last = user.history(a, id)[-1]
    assert (last.status, last.reason, last.slots) == ("skipped", admission.EXCESS, 1)
    world.wait(HOUR)
    events.add_polled(a.space, id, [events.Arrival("a later one", "A feed", SECRET)])
    world.wait(20)
    assert len(ran(world, id)) == 61


def test_the_floor_never_passes_a_queued_event(world):
    a = world.device("A")
    world.keep_runs(1)
    id = user.create(a, mode="edit")
    events.add(a.space, id, EVENT_PREFIX, *arrivals(1))
    for _ in range(4):
        world.wait_for_slots()
        runs.request(a.space, id)
    world.wait(20)
    assert ran(world, id) == []
    user.sign(a, id)
    world.wait(20)
    assert [key.partition(":")[0] for key in ran(world, id)] == ["event"]


def test_a_queue_does_not_drain_into_an_outage(world, a):
    id = user.create(a, schedule="manual")
    works, a.machine.linked = a.machine.outcome, False
    a.machine.outcome = Outcome(Status.FAILED, f"{OFFLINE}.", excused=True)
    events.add_polled(a.space, id, arrivals(9))
    world.wait(HOUR)
    assert (len(ran(world, id)), listed.get(a.space, id).waiting) == (1, admission.NO_NETWORK)
    a.machine.linked = True  # To a network that leads nowhere.
    world.wait(600)
    assert len(ran(world, id)) == 4
    a.machine.outcome = works
    world.wait(HOUR)
    assert user.statuses(a, id) == ["failed"] * 4 + ["completed"] * 5


@pytest.mark.parametrize("run_takes", [10, 100])
def test_a_start_that_the_relay_confirms_too_late_is_no_failure(world, run_takes):
    a, leader = with_a_routine(world, "R", schedule="daily at 8:05")
    failed, either = (
        user.create(a, schedule="manual", triggers=f"after routine={leader} on={on}")
        for on in ("failed", "either")
    )
    a.machine.run_takes = run_takes
    just_before_a_slot(world)
    world.skip(1)
    world.deliver(a)
    world.deliver(world.relay)
    a.disconnect()
    world.wait(50)
    a.connect()
    world.wait(300)
    assert sorted(user.statuses(a, leader)) == ["completed", "skipped"]
    assert listed.get(a.space, leader).about.recent == ["completed"]
    assert of_occurrence(a.space, leader, ran(world, leader)[0]).run.status == Status.COMPLETED
    assert ran(world, failed) == []
    assert "completed" in Ledger(a.space, either).last_event.body(Event).source
    conclude(world)


def test_a_queue_moves_with_its_routine(world):
    a, b, id = with_a_routine(world, "RR", schedule="manual")
    events.add_polled(a.space, id, arrivals(3))
    world.wait(15)
    b.do(claims.take(b.space, id))
    world.wait(30)
    assert world.ran_on == [a, a, b]
    assert len(set(ran(world, id))) == 3


def test_autopilot_runs_at_the_time_that_the_last_run_picked(world, a):
    a.machine.picks_in = 2 * HOUR
    id = user.create(a, schedule="manual", triggers="autopilot")
    world.wait(2 * HOUR - 10)
    assert len(ran(world, id)) == 1
    world.wait(20)
    assert len(ran(world, id)) == 2


def test_three_runs_with_no_pick_pause_autopilot(world, a):
    id = user.create(a, schedule="manual", triggers="autopilot")
    world.wait(5 * DAY)
    first, second, third = user.history(a, id)
    assert [
        round((b.started - a.started) / DAY) for a, b in [(first, second), (second, third)]
    ] == [1, 1]
    assert listed.get(a.space, id).about.paused_reason == autopilot.PAUSED
    assert [told.message for told in a.told] == [autopilot.PAUSED]


def test_a_pick_by_a_clock_that_was_far_ahead_is_not_waited_for(world, a):
    id = user.create(a, schedule="manual", triggers="autopilot")
    a.machine.picks_in = HOUR
    a.set_clock(40 * DAY)
    world.wait(20)
    a.set_clock(0)
    world.wait(HOUR / 2)
    assert len(ran(world, id)) == 2


def test_the_pick_of_a_slot_that_fell_due_together_with_autopilot_counts(world, a):
    a.machine.picks_in = 600
    id = user.create(a, schedule="daily at 9:00", triggers="autopilot")
    a.sleep()
    world.wait(HOUR)
    a.wake()
    world.wait(620)
    assert [key.partition(":")[0] for key in ran(world, id)] == ["slot", "auto"]


def test_an_only_if_command_pauses_its_routine_when_it_fails_twice_in_a_row(world):
    a, _, id = with_a_routine(world, "RR", only_if="git status")
    user.sign(a, id)
    broken, a.machine.shows = Outcome(Status.FAILED, "It broke."), ""
    offline = replace(broken, excused=True)
    for a.machine.probe_fails in (broken, None, broken, offline, offline):
        world.wait_for_slots()
        assert not Ledger(a.space, id).routine.paused
    a.machine.probe_fails = broken
    world.wait_for_slots(2)
    assert "after 2 failed runs in a row: It broke." in Ledger(a.space, id).routine.paused
    assert [run.status for run in user.history(a, id)].count("failed") == 5
    assert len(a.told) == 1


def test_only_if_skips_a_slot_that_shows_nothing_new_even_after_a_move(world):
    a, b, id = with_a_routine(world, "RR", only_if="git status")
    user.sign(a, id)
    world.wait_for_slots(2)
    b.do(claims.take(b.space, id))
    user.sign(b, id)
    world.wait_for_slots()
    b.machine.shows = "something else"
    world.wait_for_slots()
    assert [(run.reason, run.slots) for run in user.history(a, id)] == [
        (None, 1),
        (admission.NOTHING_NEW, 2),
        (None, 1),
    ]


@pytest.mark.parametrize("change", [user.write, lambda phone, id: grants.revoke(phone.space, id)])
def test_an_edit_or_a_revocation_on_a_phone_stops_a_granted_run(world, change):
    a, phone, id = with_a_routine(world, "RE", mode="edit")
    user.sign(a, id)
    a.machine.run_takes = 100
    world.wait_for_slots()
    change(phone, id)
    world.wait_for_slots()
    assert [(run.status, run.reason) for run in user.history(phone, id)] == [
        ("cancelled", admission.NEEDS_REVIEW),
        ("skipped", admission.NEEDS_REVIEW),
    ]


def test_a_grant_does_not_return_with_a_routine_that_moved_away_and_back(world):
    a, b, id = with_a_routine(world, "RR", mode="edit")
    user.sign(a, id)
    for device in (b, a):
        device.do(claims.take(device.space, id))
        world.wait_for_slots()
    assert world.ran_on == []


def test_a_message_whose_answer_a_crash_cut_short_is_not_answered_again(world):
    a, phone, id = with_a_routine(world, "RE", schedule="manual")
    keys = [chats.say(phone.space, id, SECRET) for _ in range(2)]
    world.wait(1)
    a.crash()
    a.start()
    world.wait(60)
    assert ran(world, id) == keys
    conclude(world)


def test_a_start_that_the_relay_refuses_is_made_again_though_a_message_waits_behind_it(world):
    a, phone, id = with_a_routine(world, "RE")
    other = user.create(phone)
    a.machine.run_takes = 290
    world.wait_for_slots()
    chats.say(phone.space, id, SECRET)
    world.wait(1)
    world.skip(world.to_next_slot)
    user.write(phone, other)
    world.deliver(phone)
    world.deliver(world.relay)
    a.daemon.turn()
    world.wait(1)
    assert [key.partition(":")[0] for key in ran(world, id)] == ["slot", "slot"]
