"""When a holder runs a routine, and what it records when it does not."""

import sys

import pytest

from rota_engine.model.errors import RotaError
from rota_engine.model.run import Outcome, Status
from rota_engine.ops import chats, routines, runs
from rota_engine.rules import admission
from rota_engine.views import chats as chat_views
from rota_engine.views import inbox
from rota_engine.views import routines as listed
from rota_engine.views.ledger import Ledger
from tests.sim import user
from tests.sim.passages import just_before_a_slot, with_a_routine
from tests.sim.world import SLOT, World

DAY = 86400


@pytest.fixture
def a(world):
    return world.device("A")


def entries(device, id):
    return [(run.status, run.reason, run.slots) for run in user.history(device, id)]


def test_a_space_with_one_device_runs_its_slots_without_ever_dialling(world, a):
    id = user.create(a, without_relay="wait")
    world.wait_for_slots(2)
    assert user.statuses(a, id) == ["completed"] * 2
    assert a.dials == 0


def test_the_latest_missed_slot_runs_late_and_the_older_ones_are_one_entry(world, a):
    id = user.create(a)
    a.sleep()
    world.wait_for_slots(5)
    a.wake()
    world.wait(20)
    assert entries(a, id) == [("skipped", admission.MISSED, 4), ("completed", None, 1)]
    assert user.history(a, id)[-1].late


def test_missed_skip_runs_none_of_the_missed_slots(world, a):
    id = user.create(a, missed="skip")
    a.sleep()
    world.wait_for_slots(5)
    a.wake()
    world.wait_for_slots()
    assert entries(a, id) == [("skipped", admission.MISSED, 5), ("completed", None, 1)]


@pytest.mark.parametrize("change", ["resuming", "a new schedule"])
def test_slots_from_before_a_change_were_not_missed(world, a, change):
    id = user.create(a, schedule="*/10 * * * *")
    a.stop()
    if change == "resuming":
        routines.pause(a.space, id)
    world.wait(3600)
    if change == "resuming":
        routines.resume(a.space, id)
    else:
        routines.edit(a.space, id, {"schedule": user.EVERY_SLOT})
    a.start()
    world.wait(60)
    assert user.history(a, id) == []


def test_slots_during_a_run_are_skipped_and_consecutive_skips_are_one_entry(world, a):
    id = user.create(a)
    a.machine.run_takes = 3 * SLOT + 100
    world.wait_for_slots(4)
    world.wait(60)
    assert entries(a, id) == [("completed", None, 1), ("skipped", admission.OVERLAP, 3)]


def test_skips_for_different_reasons_stay_apart(world, a):
    id = user.create(a, missed="skip")
    a.machine.run_takes = SLOT + 100
    world.wait_for_slots(2)
    a.sleep()
    world.wait_for_slots(2)
    a.wake()
    world.wait(1)
    assert entries(a, id)[1:] == [
        ("skipped", admission.OVERLAP, 1),
        ("skipped", admission.MISSED, 2),
    ]


def test_four_run_at_once_and_the_rest_queue_even_with_missed_skip(world, a):
    ids = [user.create(a, missed="skip") for _ in range(6)]
    a.machine.run_takes = 100
    world.wait_for_slots()
    assert sorted(user.statuses(a, id) for id in ids) == [["queued"]] * 2 + [["running"]] * 4
    world.wait(200)
    assert [user.statuses(a, id) for id in ids] == [["completed"]] * 6


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (routines.pause, admission.PAUSED),
        (routines.delete, admission.DELETED),
        (lambda space, id: routines.edit(space, id, {"schedule": "manual"}), admission.CHANGED),
    ],
)
def test_a_queued_slot_that_no_longer_counts_leaves_an_entry(world, a, change, reason):
    ids = [user.create(a) for _ in range(5)]
    a.machine.run_takes = 100
    world.wait_for_slots()
    (id,) = (id for id in ids if user.statuses(a, id) == ["queued"])
    change(a.space, id)
    world.wait_for_slots(2)
    assert entries(a, id) == [("skipped", reason, 1)]


def test_a_start_that_was_accepted_before_an_outage_does_not_become_a_fifth_run(world):
    a, _, accepted = with_a_routine(world, "RR", without_relay="wait", schedule="daily at 8:05")
    for _ in range(4):
        user.create(a, without_relay="run", schedule="daily at 8:06")
    a.machine.run_takes = 200
    just_before_a_slot(world)
    world.skip(1)
    world.deliver(a)
    world.deliver(world.relay)
    a.disconnect()
    world.wait(120)
    a.connect()
    world.wait(10)
    assert len(a.jobs) == len(world.ran_on) == 4
    world.wait(400)
    assert user.statuses(a, accepted) == ["completed"]


def _work_to_run_all(count):
    """Python calls and SQLite instructions: unlike seconds, they do not depend on the machine."""
    work = {"calls": 0, "sql": 0}

    def count_call(frame, event, argument):
        work["calls"] += "rota_engine" in frame.f_code.co_filename

    def count_sql():
        work["sql"] += 1

    with World() as world:
        a = world.device("A")
        a.machine.run_takes = 0
        with a.store.transaction():
            for _ in range(count):
                user.create(a)
        world.run_until_quiet()
        world.skip(world.to_next_slot)
        # The oracle's own reading would be counted too.
        world.oracle.began = lambda device, begin: world.oracle.runs.append(begin.routine.id)
        world.oracle.queues.ending = lambda *_: {}
        a.disk.database.set_progress_handler(count_sql, 100)
        sys.setprofile(count_call)
        try:
            world.run_until_quiet()
        finally:
            sys.setprofile(None)
            a.disk.database.set_progress_handler(None, 0)
        assert len(set(world.oracle.runs)) == len(world.oracle.runs) == count
    return work


def test_a_thousand_routines_that_are_due_at_once_all_run_in_linear_time():
    small, large = _work_to_run_all(100), _work_to_run_all(1000)
    assert large["calls"] < 11 * small["calls"]
    assert large["sql"] < 11 * small["sql"]


def test_run_now_from_an_editor_is_carried_out_once_even_when_paused(world):
    a, phone, id = with_a_routine(world, "RE")
    routines.pause(phone.space, id)
    runs.request(phone.space, id)
    world.wait(60)
    world.relay.wipe()
    world.wait_for_slots()
    assert world.ran_on == [a]
    assert [(run.trigger, run.status) for run in user.history(phone, id)] == [
        ("manual", "completed")
    ]


@pytest.mark.parametrize(("minutes", "status"), [(59, "completed"), (61, "skipped")])
def test_a_request_expires_after_an_hour(world, minutes, status):
    a, phone, id = with_a_routine(world, "RE", schedule="manual")
    a.sleep()
    runs.request(phone.space, id)
    world.wait(minutes * 60)
    a.wake()
    world.wait(30)
    assert entries(phone, id) == [(status, admission.EXPIRED if minutes > 60 else None, 1)]


@pytest.mark.parametrize(
    ("operation", "reason", "goes_on"),
    [
        (runs.stop, admission.STOPPED, True),
        (routines.pause, admission.PAUSED, False),
        (routines.delete, admission.DELETED, False),
    ],
)
def test_another_device_can_end_the_current_run(world, operation, reason, goes_on):
    a, phone, id = with_a_routine(world, "RE")
    a.machine.run_takes = 200
    world.wait_for_slots()
    operation(phone.space, id)
    world.wait_for_slots()
    assert entries(phone, id)[0] == ("cancelled", reason, 1)
    assert len(world.ran_on) == 1 + goes_on


def test_two_failures_in_a_row_pause_a_routine_and_tell_the_user(world, a):
    id = user.create(a)
    a.machine.outcome = Outcome(Status.FAILED, "The model is gone.")
    world.wait_for_slots(4)
    assert user.statuses(a, id) == ["failed"] * 2
    assert "The model is gone." in listed.get(a.space, id).about.paused_reason
    assert [told.routine for told in a.told] == [id]


def test_resuming_forgives_earlier_failures(world, a):
    id = user.create(a)
    a.machine.outcome = Outcome(Status.FAILED, "The model is gone.")
    world.wait_for_slots(2)
    routines.resume(a.space, id)
    world.wait_for_slots()
    assert listed.get(a.space, id).about.enabled


@pytest.mark.parametrize(("excused", "pause_after"), [(True, 2), (False, 0)])
def test_excused_failures_and_pause_after_0_never_pause(world, a, excused, pause_after):
    id = user.create(a, pause_after=pause_after)
    a.machine.outcome = Outcome(Status.FAILED, "There is no network.", excused=excused)
    world.wait_for_slots(4)
    assert user.statuses(a, id) == ["failed"] * 4


def test_processes_that_cannot_be_shown_gone_block_new_runs_and_deleting(world, a):
    id = user.create(a)
    a.machine.unkillable = True
    world.wait_for_slots(2)
    a.crash()
    a.start()
    world.wait_for_slots()
    assert entries(a, id) == [("completed", None, 1), ("skipped", admission.OVERLAP, 2)]
    with pytest.raises(RotaError, match="cannot be deleted yet"):
        routines.delete(a.space, id)
    a.machine.unkillable = False
    world.wait_for_slots()
    assert user.statuses(a, id)[-1] == "completed"
    routines.delete(a.space, id)


def test_the_last_200_runs_are_kept_and_older_ones_go_with_their_transcripts(world, a):
    id = user.create(a)
    a.machine.run_takes = 0
    world.wait_for_slots(245)
    history = user.history(a, id)
    assert len(history) == 200
    assert history[-1].started > world.time - SLOT
    assert 200 <= a.disk.rows("SELECT count(*) FROM blobs")[0][0] <= 220


def test_the_trash_is_emptied_after_30_days(world):
    a, b, id = with_a_routine(world, "RR")
    user.create(a, schedule="daily at 9")
    routines.delete(b.space, id)
    world.wait(29 * DAY)
    assert [view.id for view in listed.listing(b.space, deleted=True)] == [id]
    world.wait(2 * DAY + 3600)
    assert listed.listing(b.space, deleted=True) == []


def test_the_trash_is_emptied_though_nothing_else_ever_happens(world, a):
    routines.delete(a.space, user.create(a))
    world.wait(31 * DAY)
    assert listed.listing(a.space, deleted=True) == []


def test_a_deleted_routines_chat_outlasts_the_trash_until_it_is_deleted_too(world):
    a, _, id = with_a_routine(world, "RR")
    world.wait_for_slots()
    routines.delete(a.space, id)
    user.create(a, schedule="daily at 9")
    world.wait(32 * DAY)
    assert listed.listing(a.space, deleted=True) == []
    assert id in [view.id for view in listed.chats(a.space)]
    assert [each.answer.run.status for each in chat_views.entries(a.space, id)] == ["completed"]
    chats.delete(a.space, id)
    world.wait(DAY)
    assert Ledger(a.space, id).routine is None


def test_a_clock_that_is_ahead_of_the_relays_does_not_empty_the_trash(world):
    a, _, id = with_a_routine(world, "RR")
    routines.delete(a.space, id)
    a.set_clock(40 * DAY)
    world.wait(120)
    assert [view.id for view in listed.listing(a.space, deleted=True)] == [id]


def test_a_single_time_that_passes_during_a_pause_is_in_the_inbox_until_it_runs(world, a):
    id = user.create(a, schedule="in 10 minutes")
    routines.pause(a.space, id)
    world.wait(3600)
    routines.resume(a.space, id)
    assert ["it did not run" in item.text for item in inbox.items(a.space)] == [True]
    runs.request(a.space, id)
    world.wait(600)
    assert [item.kind for item in inbox.items(a.space)] == ["result"]


def test_a_slot_that_was_skipped_by_a_clock_ahead_can_wait_its_turn(world):
    a, _, id = with_a_routine(world, "RR", without_relay="wait")
    a.set_clock(3600)
    world.wait(20)
    a.set_clock(0)
    a.machine.run_takes = 1000
    runs.request(a.space, id)
    world.run_until_quiet()
    world.relay.stop()
    world.wait_for_slots()
    assert listed.get(a.space, id).waiting == admission.NO_RELAY


def test_a_single_time_that_is_still_to_run_late_is_not_said_to_have_passed(world):
    a, b, id = with_a_routine(world, "RE", schedule="in 10 minutes")
    a.sleep()
    world.wait(660)
    assert inbox.items(b.space) == []
    a.wake()
    world.wait(60)
    assert user.statuses(b, id) == ["completed"]
