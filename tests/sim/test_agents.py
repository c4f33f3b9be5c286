"""Agents under the real dispatcher: when they run, and when they rest."""

from collections import defaultdict
from functools import partial

import pytest

from rota_engine.host.boards import for_job
from rota_engine.host.dispatch.launches import Launches
from rota_engine.model.errors import BadInput
from rota_engine.model.run import Outcome, Status, Usage
from rota_engine.ops import boards, routines, runs
from rota_engine.ops.agents import note_contact
from rota_engine.views import agents
from rota_engine.views import boards as board_views
from rota_engine.views import routines as listed
from rota_engine.views.ledger import Ledger
from tests.sim import user

HOUR, DAY = 3600, 86400


@pytest.fixture
def a(world, monkeypatch):
    """One runner. The checker of promises knows only routines that run on every slot."""
    monkeypatch.setattr(world.oracle, "waited", lambda began: None)
    monkeypatch.setattr(world.oracle, "began", lambda device, begin: None)
    return world.device("A")


def agent(device, name="Editor", **values):
    values = {"name": name, "instructions": "You edit.", "zone": "UTC", **values}
    return routines.create(device.space, values, agent=True)


def story(device, id):
    return [run.reason or run.trigger for run in user.history(device, id)]


def states(device, id):
    cards = board_views.cards(Ledger(device.space, id), device.space.now())
    return [card.task.state for card in cards]


def test_an_agent_rests_until_it_is_met_and_whenever_its_board_is_empty(world, a):
    id = agent(a)
    world.wait(3 * HOUR)
    card = boards.add(a.space, id, "Draft it.")
    world.wait(HOUR)
    boards.move(a.space, id, card.id, "done", by_a_person=False)
    world.wait(3 * HOUR)
    assert story(a, id) == [agents.NOT_MET, "board", "schedule", agents.NOTHING_TO_DO]
    assert user.history(a, id)[0].slots == 3


def test_a_heartbeat_that_returns_has_missed_nothing(world, a):
    id = agent(a)
    own = user.create(a, schedule="manual", agent="Editor")
    world.wait(5 * HOUR)
    routines.delete(a.space, own)
    world.wait(1)
    assert story(a, id) == []
    world.wait(HOUR)
    assert story(a, id) == [agents.NOT_MET]


def test_a_suspended_agent_takes_up_its_task_when_it_is_active_again(world, a):
    leader = agent(a)
    id = agent(a, "Member", leader="Editor", state="suspended")
    boards.add(a.space, id, "Draft it.")
    world.wait(5 * HOUR)
    assert story(a, id) == ["The agent is not active: its state is suspended."]
    routines.edit(a.space, id, {"state": "active"})
    world.wait(30)
    assert story(a, id)[1:] == ["board"]
    assert story(a, leader) == [agents.NOT_MET]


def test_an_agent_stops_after_a_week_alone_on_a_still_board_and_resumes(world, a):
    id = agent(a, schedule="daily at 7")
    boards.add(a.space, id, "Never finished.")
    world.wait(10 * DAY)
    assert story(a, id) == ["board", *["schedule"] * 7, agents.FORGOTTEN]
    runs.request(a.space, id)
    world.wait(DAY)
    assert story(a, id)[-2:] == ["manual", "schedule"]


def test_a_duty_puts_one_task_at_a_time_on_the_board_and_wakes_the_agent(world, a):
    id = agent(a, schedule="manual", duties="daily at 9 | Triage")
    runs.request(a.space, id)
    world.wait(3 * DAY)
    assert story(a, id) == ["manual", "board", "board", "board"]
    assert states(a, id) == ["to do"]


@pytest.mark.parametrize(
    ("change", "left"),
    [
        (routines.resume, ["to do"]),
        (partial(routines.edit, patch={"state": "active"}), ["to do"]),
        (partial(routines.edit, patch={"duties": "daily at 9 | Triage\nweekly | Sum"}), ["to do"]),
        (partial(routines.edit, patch={"duties": "daily at 9 | Sum"}), []),
    ],
)
def test_a_dutys_open_task_lasts_for_as_long_as_the_duty(world, a, change, left):
    id = agent(a, schedule="manual", duties="daily at 9 | Triage", state="training")
    routines.pause(a.space, id)
    world.wait(DAY)
    change(a.space, id)
    assert states(a, id) == left


def test_a_duty_that_outlasted_an_edit_still_has_one_task_and_stays_done(world, a):
    id = agent(a, schedule="manual", duties="every 5 hours | Triage", state="training")
    for _ in range(3):
        routines.pause(a.space, id)
        world.wait(DAY)
        routines.resume(a.space, id)
        (card,) = board_views.cards(Ledger(a.space, id), a.space.now())
    boards.move(a.space, id, card.id, "done")
    routines.edit(a.space, id, {"state": "active"})
    assert states(a, id) == ["done"]


def test_the_heartbeat_steps_aside_for_a_routine_which_asks_the_board(world, a):
    id = agent(a)
    own = user.create(a, agent="Editor", only_if="board", schedule="hourly")
    world.wait(2 * HOUR)
    runs.request(a.space, own)
    world.wait(2 * HOUR)
    assert story(a, own) == [agents.NOT_MET, "manual", agents.NOTHING_TO_DO]
    assert story(a, id) == []
    routines.delete(a.space, id)
    world.wait(HOUR)
    assert story(a, own)[-1] == agents.GONE
    routines.undelete(a.space, id)
    routines.delete(a.space, own)
    assert listed.get(a.space, id).next_run


def test_an_agents_budget_covers_its_routines_and_comes_back(world, a):
    agent(a, budget_day_requests=2)
    a.machine.outcome = Outcome(Status.COMPLETED, result="Done.", usage=Usage(10, 10, 1))
    own = user.create(a, agent="Editor", schedule="hourly")
    runs.request(a.space, own)
    world.wait(17 * HOUR - 600)
    first, second, skipped, third = story(a, own)
    assert (first, second, third) == ("manual", "schedule", "schedule")
    assert skipped.startswith("Its agent's budget for the day")


def test_a_leader_is_woken_once_when_all_that_it_delegated_has_ended(world, a):
    leader = agent(a, schedule="manual")
    members = [agent(a, name, leader="Editor") for name in ("One", "Two")]
    runs.request(a.space, leader)
    world.wait(30)
    a.machine.outcome = Outcome(Status.FAILED, "No model.")
    for member in members:
        boards.add(a.space, member, "Check it.", by=leader)
    world.wait(DAY)
    assert [states(a, member) for member in members] == [["failed"], ["failed"]]
    assert [run.trigger for run in user.history(a, leader)] == ["manual", "board"]


def test_delegation_is_bounded(a):
    leader, other = agent(a), agent(a, "Other")
    member = agent(a, "Member", leader="Editor")
    with pytest.raises(BadInput, match="cannot be a member"):
        agent(a, "Third", leader="Member")
    with pytest.raises(BadInput, match="cannot be a member"):
        routines.edit(a.space, leader, {"leader": "Other"})
    with pytest.raises(BadInput, match="Only its leader"):
        boards.add(a.space, member, "Go.", by=other)
    for _ in range(boards.MOST_DELEGATED_A_DAY):
        boards.add(a.space, member, "Go.", by=leader)
    with pytest.raises(BadInput, match="tasks a day"):
        boards.add(a.space, member, "Go.", by=leader)


def test_an_agent_has_at_most_fifty_routines(a):
    agent(a)
    for _ in range(50):
        user.create(a, agent="Editor")
    with pytest.raises(BadInput, match="50 routines, the limit"):
        user.create(a, agent="Editor")


class Model:
    """Stands in for the runs of a device's agents: each sees its board, acts, and completes."""

    def __init__(self, device, monkeypatch):
        self.seen = defaultdict(list)
        self.acts = {}
        self._device, self._shown = device, {}
        begin, after = Launches._begin, boards.after_run
        monkeypatch.setattr(Launches, "_begin", lambda *each: self._begin(begin, *each))
        monkeypatch.setattr(
            boards, "after_run", lambda ledger, run, _: after(ledger, run, self._shown[ledger.id])
        )

    def _begin(self, begin, launches, launch):
        begin(launches, launch)
        id = launch.start.subject
        board = for_job(Ledger(self._device.space, id))
        self._shown[id] = board.shown
        self.seen[id].append(board.text)
        self.acts.get(id, lambda: None)()


@pytest.fixture
def model(a, monkeypatch):
    return Model(a, monkeypatch)


@pytest.fixture
def team(world, a, model):
    """A leader without a heartbeat that has been met, and two members."""
    ids = [agent(a, schedule="manual"), *(agent(a, n, leader="Editor") for n in ("One", "Two"))]
    note_contact(Ledger(a.space, ids[0]))
    return ids


def test_skips_of_a_heartbeat_and_of_a_waiting_task_do_not_pile_up(world, a):
    id = agent(a, state="suspended")
    boards.add(a.space, id, "Draft it.")
    world.wait(DAY)
    assert len(story(a, id)) == 2
    routines.edit(a.space, id, {"state": "active"})
    world.wait(30)
    assert story(a, id)[2:] == ["board"]


def test_tasks_that_did_not_fit_in_one_run_get_another(world, a, model, team):
    leader, one, _ = team
    for letter in "xyz":
        boards.add(a.space, one, "Read.\n" + letter * 7900, by=leader)
    world.wait(HOUR)
    assert (states(a, one), len(model.seen[one])) == (["done"] * 3, 2)
    assert "z" * 7900 in model.seen[leader][-1]


def test_blocked_tasks_do_not_crowd_out_a_new_one(world, a, model, team):
    one = team[1]
    for _ in range(3):
        boards.move(a.space, one, boards.add(a.space, one, "Old.\n" + "x" * 7900).id, "blocked")
    boards.add(a.space, one, "New.")
    world.wait(HOUR)
    assert "New." in model.seen[one][0]


@pytest.mark.parametrize("change", [{"state": "suspended"}, {"mode": "full"}])
def test_a_leader_waits_a_day_for_a_silent_member_and_hears_of_a_late_result(
    world, a, model, team, change
):
    leader, one, _ = team
    routines.edit(a.space, one, change)
    boards.add(a.space, one, "Check it.", by=leader)
    world.wait(DAY - HOUR)
    assert model.seen[leader] == []
    world.wait(2 * DAY)
    assert ["not answered" in board for board in model.seen[leader]] == [True]
    routines.edit(a.space, one, {"state": "active", "mode": "read-only"})
    world.wait(2 * HOUR)
    assert ["One, done" in board for board in model.seen[leader]] == [False, True]


@pytest.mark.parametrize(
    "go", [routines.delete, lambda space, id: routines.edit(space, id, {"leader": ""})]
)
def test_a_leader_does_not_wait_for_a_member_that_has_gone(world, a, model, team, go):
    leader, one, _ = team
    routines.pause(a.space, one)
    boards.add(a.space, one, "Check it.", by=leader)
    world.wait(HOUR)
    go(a.space, one)
    world.wait(30)
    assert ["not answered" in board for board in model.seen[leader]] == [True]
    world.wait(3 * DAY)
    assert len(model.seen[leader]) == 1


def test_a_run_in_between_takes_no_result_from_the_one_that_reports(world, a, model, team):
    leader, one, two = team
    routines.pause(a.space, two)
    boards.add(a.space, one, "First.", by=leader)
    late = boards.add(a.space, two, "Second.", by=leader)
    world.wait(HOUR)
    model.acts[leader] = lambda: boards.move(a.space, two, late.id, "done", "Late.")
    runs.request(a.space, leader)
    world.wait(HOUR)
    assert len(model.seen[leader]) == 2
    assert "First." in model.seen[leader][1] and "Result: Late." in model.seen[leader][1]


def test_a_task_from_a_clock_that_is_ahead_hides_nothing_newer(world, a, model, team, monkeypatch):
    leader, one, _ = team
    with monkeypatch.context() as patch:
        patch.setattr(a.space, "now", lambda: world.time + 400 * DAY)
        boards.add(a.space, leader, "Find out.")
    world.wait(30)
    boards.add(a.space, one, "Check it.", by=leader)
    world.wait(DAY)
    assert ["One, done" in board for board in model.seen[leader]] == [False, True]


def test_a_task_that_arrives_during_a_run_does_not_get_its_result(world, a, model, team):
    leader, one, _ = team
    model.acts[one] = lambda: model.acts.clear() or boards.add(a.space, one, "New.", by=leader)
    runs.request(a.space, one)
    world.wait(HOUR)
    assert ["New." in board for board in model.seen[one]] == [False, True]


def test_an_agents_own_task_wakes_it_only_when_a_person_moves_it_back(world, a, model, team):
    one = team[1]
    card = boards.add(a.space, one, "Later.", by=one)
    world.wait(DAY)
    assert story(a, one) == []
    boards.move(a.space, one, card.id, "todo")
    world.wait(DAY)
    assert story(a, one) == ["board"]


def test_a_duty_that_is_done_stays_done_on_a_busy_board(world, a, monkeypatch):
    monkeypatch.setattr(boards, "ENDED_KEPT", 2)
    id = agent(a, schedule="manual", duties="daily at 9 | Triage")
    world.wait(2 * HOUR)
    (duty,) = board_views.cards(Ledger(a.space, id), a.space.now())
    boards.move(a.space, id, duty.id, "done")
    for _ in range(4):
        world.wait(1)
        boards.move(a.space, id, boards.add(a.space, id, "More.").id, "done")
    assert states(a, id) == ["done"] * 3


def test_a_task_behind_a_long_run_is_not_overdue_on_another_device(world, monkeypatch):
    monkeypatch.setattr(world.oracle, "waited", lambda began: None)
    monkeypatch.setattr(world.oracle, "began", lambda device, begin: None)
    runner, phone = world.paired("RE")
    runner.machine.run_takes = 20 * 60
    id = agent(runner, schedule="manual")
    for text in ("First.", "Second."):
        world.wait(30)
        boards.add(phone.space, id, text)
    world.wait(15 * 60)
    view = listed.get(phone.space, id)
    assert (view.activity, view.overdue) == ("running", None)
    world.wait(HOUR)
    assert story(phone, id) == ["board", "board"]


def test_two_agents_that_came_to_lead_each_other_do_not_delegate(world):
    one, two = world.paired("RE")
    first, second = agent(one, "First"), agent(one, "Second")
    world.wait(30)
    routines.edit(one.space, first, {"leader": "Second"})
    routines.edit(two.space, second, {"leader": "First"})
    world.wait(30)
    assert agents.get(one.space, second).leader == first
    with pytest.raises(BadInput, match="cannot delegate"):
        boards.add(one.space, second, "Go.", by=first)
