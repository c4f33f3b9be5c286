from random import Random

import pytest
from automerge import core
from hypothesis import given
from hypothesis import strategies as st

from rota_engine.host.home import Home
from rota_sync import changes
from rota_sync.errors import BadInput, Malformed
from rota_sync.native import crdt
from rota_sync.ports import Splice
from rota_sync.text import splices

texts = st.text("ab \n😀é日", max_size=40)


@pytest.fixture
def other(tmp_path):
    return Home(tmp_path / "other").space


def write(space, text, base=None):
    space.documents.edit("note", {"text": text}, ["text"], base)


def read(space):
    return space.documents.get("note").fields["text"]


def bundles(space):
    return [changes.bundle_of("note", [pair]) for pair in space.documents.history("note")]


def merge(space, received):
    with space.store.transaction():
        space.documents.merge(received)


@given(texts, texts)
def test_splices_turn_the_old_text_into_the_new(old, new):
    for start, deleted, inserted in splices(old, new):
        old = old[:start] + inserted + old[start + deleted :]
    assert old == new


def test_an_edit_at_each_end_leaves_the_middle_to_a_concurrent_edit(home, other):
    write(home.space, "😀 one two three four five")
    merge(other, bundles(home.space))
    write(home.space, "😀 ONE two three four FIVE")
    write(other, "😀 one two 3 four five")
    merge(other, bundles(home.space))
    merge(home.space, bundles(other))
    assert read(other) == read(home.space) == "😀 ONE two 3 four FIVE"


def test_a_stale_form_keeps_the_text_that_was_saved_meanwhile(home):
    write(home.space, "first\nsecond\n")
    base = home.space.documents.get("note").heads
    write(home.space, "first, newer\nsecond\n")
    write(home.space, "first\nsecond\nthird\n", base)
    assert read(home.space) == "first, newer\nsecond\nthird\n"


def test_an_unknown_base_is_refused(home):
    write(home.space, "text")
    with pytest.raises(BadInput, match="not on this device"):
        write(home.space, "other", [bytes(32)])


def test_a_change_waits_for_the_one_before_it_across_a_restart_and_a_compaction(home, other):
    for text in ("a", "a b", "a b c"):
        write(home.space, text)
    first, second, third = bundles(home.space)
    merge(other, [first, third])
    other.documents.compacted("note")
    other.documents.forget()
    assert read(other) == "a"
    merge(other, [second])
    assert read(other) == "a b c"


def test_a_snapshot_merges_into_a_document_that_has_edits_of_its_own(home, other):
    write(home.space, "shared")
    merge(other, bundles(home.space))
    write(home.space, "shared, theirs")
    write(other, "ours, shared")
    merge(other, home.space.documents.compacted("note"))
    assert read(other) == "ours, shared, theirs"
    assert len(other.documents.versions("note")) == 3


def test_a_corrupt_change_is_noticed_and_changes_nothing(home, other):
    write(home.space, "a")
    write(home.space, "a b")
    first, second = bundles(home.space)
    merge(other, [first])
    with pytest.raises(Malformed):
        merge(other, [second._replace(changes=[second.changes[0][:-1] + b"?"])])
    assert read(other) == "a"


def test_two_processes_edit_one_document_in_turn(home):
    second = Home(home.path).space
    write(home.space, "1")
    write(second, "1 2")
    write(home.space, "1 2 3")
    assert read(second) == "1 2 3"
    assert len(second.documents.get("note").heads) == 1


def test_a_value_of_a_type_that_rota_does_not_use_harms_nothing(home, other):
    write(home.space, "text")
    foreign = core.Document.load(home.space.documents.compacted("note")[0].snapshot)
    with foreign.transaction() as edit:
        edit.put_object(core.ROOT, "list", core.ObjType.List)
        edit.put(core.ROOT, "bytes", core.ScalarType.Bytes, b"\0")
    change = changes.parse(foreign.get_last_local_change().raw_bytes)
    stamp = changes.Stamp(change.id, other.device, 0).packed()
    merge(home.space, [changes.Bundle("note", stamp, [change.raw])])
    write(home.space, "text, edited")
    assert home.space.documents.get("note").fields == {"text": "text, edited"}


@pytest.mark.parametrize("seed", range(20))
def test_a_stale_form_is_saved_on_a_history_where_automerge_cannot_fork(seed):
    actor, insert = Random(seed).randbytes, {"text": [Splice(1, 0, "ab")]}
    ours, theirs = crdt.load(), crdt.load()
    theirs.apply([ours.change(actor(16), [], {}, {"text": [Splice(0, 0, "hi")]})])
    ours.apply([theirs.change(actor(16), theirs.heads(), {}, insert)])
    merged = ours.heads()
    ours.change(actor(16), merged, {}, insert)
    edited = ours.heads()
    ours.change(actor(16), edited, {"colour": "teal"}, {})
    ours.change(actor(16), merged, {}, insert)
    ours.change(actor(16), edited, {}, insert)
    assert ours.read() == {"text": "hababababi", "colour": "teal"}
