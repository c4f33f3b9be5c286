"""What a message is shown of its chat, and a chat's mode and files."""

import pytest

from rota_engine.host.dispatch import journal
from rota_engine.model import facts as kinds
from rota_engine.model.facts import Run
from rota_engine.model.run import Outcome, Status
from rota_engine.ops import chat_access, chats, files, routines, runs
from rota_engine.views import chats as chat_views
from rota_engine.views import files as file_views
from rota_engine.views.chat_access import held
from rota_engine.views.ledger import Ledger
from tests.delivery.desk import Desk


@pytest.fixture
def desk(home):
    return Desk(home)


def answer(desk, id, occurrence, outcome):
    space, number = desk.space, Ledger(desk.space, id).last_number + 1
    run, key = Run("chat", "laptop", Status.RUNNING, desk.now), f"{number:016x}"
    start = space.facts.make(kinds.START, id, run, number=number, key=f"{occurrence} {key}")
    journal.record(space, start, run, outcome, b"")
    return key


def seen_by(desk, id, text, run=None):
    """The message's occurrence, and the turns that its answer is given."""
    occurrence = chats.say(desk.space, id, text, run)
    ledger = Ledger(desk.space, id)
    about = ledger.message(occurrence).body(kinds.Message).about
    return occurrence, [(t.message, t.answer) for t in chat_views.earlier(ledger, 24_000, about)]


@pytest.mark.parametrize("chat", ["same", "new"])
def test_a_message_sees_what_failed_and_a_run_does_not(desk, chat):
    id = desk.routine(chat=chat)
    desk.end(id, None, Status.FAILED, reason="No key.")
    why, seen = seen_by(desk, id, "Why?")
    assert seen == [(None, "[Failed. No key.]")]
    answer(desk, id, why, Outcome(Status.FAILED, "It is down."))
    assert seen_by(desk, id, "Try again.")[1][1:] == [("Why?", "[Failed. It is down.]")]
    assert chat_views.earlier(Ledger(desk.space, id), 6_000) == ()


def test_a_message_follows_up_the_last_run_and_not_one_that_is_queued(desk):
    id = desk.routine(chat="new")
    desk.end(id, "Old pond.")
    runs.request(desk.space, id)
    assert seen_by(desk, id, "Who jumps?")[1] == [(None, "Old pond.")]


def test_following_up_an_answer_stays_with_its_run_in_order_though_the_clock_went_back(desk):
    id = desk.routine(chat="new")
    desk.end(id, "Old pond.")
    desk.now -= 3600
    asked, _ = seen_by(desk, id, "Who jumps?")
    frog = answer(desk, id, asked, Outcome(Status.COMPLETED, result="A frog."))
    desk.end(id, "New pond.")
    assert seen_by(desk, id, "Why?", frog)[1] == [(None, "Old pond."), ("Who jumps?", "A frog.")]


def test_going_into_plan_mode_stops_the_answer_that_could_still_write(desk):
    id = desk.routine()
    asked = chats.say(desk.space, id, "Rewrite it all.")
    chat_access.set_mode(desk.space, id, "plan")
    planning = chats.say(desk.space, id, "How would you?")
    chat_access.set_mode(desk.space, id, "plan")
    assert [*map(Ledger(desk.space, id).stop_asked, (asked, planning))] == [True, False]


def test_a_saved_approval_keeps_no_tool_that_was_switched_off(desk):
    space, saved = (
        desk.space,
        {"folder-write", "commands", "connector:notes", "connector-tool:notes/add"},
    )
    id = chats.create(space, {"tools": "commands, connector-all:notes"})
    chat_access.save(Ledger(space, id), saved)
    assert saved <= held(Ledger(space, id), space.device)
    routines.edit(space, id, {"tools": ""})
    assert saved & held(Ledger(space, id), space.device) == {"folder-write"}


def test_a_persons_file_does_not_make_way_after_a_run_has_rewritten_it(desk, monkeypatch):
    monkeypatch.setattr(files, "MOST_WRITTEN", 1)
    id = desk.routine()
    files.add(desk.space, id, "Plan.txt", b"Mine")
    for name in ("plan.txt", "a.txt", "b.txt"):
        files.add(desk.space, id, name, b"A run's", by_run=True)
    assert [each.name for each in file_views.listing(desk.space, id)] == ["b.txt", "plan.txt"]


def test_a_file_is_found_as_macos_spells_it_and_names_no_device(desk):
    id = desk.routine()
    files.add(desk.space, id, "Cafe\u0301.txt", b"Menu")
    assert file_views.find(desk.space, id, "cafe\u0301.txt").name == "Caf\u00e9.txt"
    assert [*map(files.plain_name, ("NUL.txt", "com1", "nullable"))] == [
        *("_NUL.txt", "_com1", "nullable")
    ]
