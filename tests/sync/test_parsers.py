"""Whatever bytes arrive, our parsers give a value or `Malformed`, and nothing else."""

import os
import zlib
from contextlib import suppress
from typing import NamedTuple, get_args

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rota_engine.ops import routines, runs
from rota_engine.views import routines as listed
from rota_sync import changes, encoding, intake, keys, pairing, records, snapshot, wire
from rota_sync.encoding import decode, pack
from rota_sync.errors import BadInput, Malformed, SyncError
from rota_sync.protocol import Session
from rota_sync.roster import Roster

settings.register_profile(
    "fuzz",
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", "200")),
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
fuzz = settings(settings.get_profile("fuzz"))

FRAMES = get_args(wire.Frame)
scalars = (
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**64 - 1)
    | st.floats()
    | st.binary(max_size=40)
    | st.text(max_size=10)
)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=12,
)


def well_formed(kind):
    if kind is int:
        return st.integers(-(2**53), 2**53) | st.integers(-1, 3)
    if kind is float:
        return st.floats(0, 2e11)
    if hasattr(kind, "_fields"):
        return st.builds(kind, *map(well_formed, kind.__annotations__.values()))
    if type(None) in get_args(kind):
        return st.none() | well_formed(get_args(kind)[0])
    if getattr(kind, "__origin__", None) is dict:
        return st.dictionaries(*map(well_formed, get_args(kind)), max_size=3)
    return st.from_type(kind)


frames = st.one_of(*map(well_formed, FRAMES))


@st.composite
def damaged(draw, data):
    data = bytearray(data)
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(data)))
        data[at : at + draw(st.integers(0, 3))] = draw(st.binary(max_size=3))
    return bytes(data)


@pytest.fixture
def space(home):
    id = routines.create(home.space, {"name": "one", "instructions": "Say 😀 twice."})
    routines.edit(home.space, id, {"instructions": "Say 😀 once."})
    runs.request(home.space, id)
    return home.space


@fuzz
@given(frames)
def test_every_frame_survives_the_wire(frame):
    parsed = wire.parse(wire.encode(frame))
    assert (type(parsed), parsed) == (type(frame), frame)


@fuzz
@given(
    st.binary()
    | frames.map(wire.encode).flatmap(damaged)
    | st.builds(
        lambda k, rest: pack([k.__name__, *rest]), st.sampled_from(FRAMES), st.lists(values)
    )
)
def test_any_bytes_are_a_frame_or_malformed(data):
    with suppress(Malformed):
        frame = wire.parse(data)
        assert wire.parse(wire.encode(frame)) == frame


@fuzz
@given(st.lists(frames, max_size=6))
def test_no_sequence_of_frames_crashes_a_session_or_changes_a_routine(space, sequence):
    before, session = listed.listing(space), Session(space)
    with suppress(SyncError):
        for frame in [wire.Challenge(1, b"n", 0), wire.Welcome(b""), wire.Restart(), *sequence]:
            session.receive(wire.encode(frame))
            session.outgoing()
    assert listed.listing(space) == before


@fuzz
@given(st.data())
def test_a_damaged_record_is_never_taken_as_authentic(space, data):
    raw = space.seal(next(snapshot.checkpoint(space)))
    broken = data.draw(damaged(raw))
    with suppress(Malformed):
        found = records.authenticate(space.store.platform.crypto, space.roster, broken)
        assert found.record == decode(wire.Record, raw)


@fuzz
@given(st.data())
def test_a_member_s_damaged_content_is_merged_or_set_aside_and_the_list_still_works(space, data):
    (id,) = space.documents.ids()[:1]
    stamp, change = data.draw(st.sampled_from(space.documents.history(id)))
    body = data.draw(damaged(change.raw[11:]))
    body = b"\x01" + bytes([len(body) & 0x7F | 0x80, len(body) >> 7]) + body
    checksummed = change.raw[:4] + keys.digest(body)[:4] + body
    stamp = keys.digest(body)[:12] + stamp[12:]
    fact = data.draw(st.sampled_from(space.facts.select("1")))
    batch = data.draw(
        st.sampled_from(
            [
                records.Batch([changes.Bundle(id, stamp, [checksummed])], [], []),
                records.Batch([], [data.draw(damaged(fact.raw))], []),
                records.Batch([changes.Bundle(id, stamp, [], data.draw(st.binary()))], [], []),
            ]
        )
    )
    with pytest.raises(InterruptedError), space.store.transaction():
        intake.merge(space, [space.seal(batch)], [], None)
        space.store.settle()
        assert len(listed.listing(space)) <= 1
        space.documents.edit(id, {"description": "still editable"})
        raise InterruptedError


@fuzz
@given(st.data())
def test_a_damaged_roster_entry_is_refused(space, data):
    (raw,) = space.roster.raw
    broken = data.draw(damaged(raw))
    with suppress(Malformed):
        found = Roster().following(space.store.platform.crypto, 0, [broken])
        assert found.entries == space.roster.entries


@fuzz
@given(st.text())
def test_any_text_is_a_link_or_a_key_or_bad_input(text):
    for parse in (pairing.Invitation.parse, pairing.RecoveryKey.parse):
        with pytest.raises(BadInput):
            parse(text)


def test_a_record_that_inflates_past_the_limit_is_refused():
    with pytest.raises(Malformed, match="16 MiB"):
        encoding.inflate(zlib.compress(bytes(encoding.MAX_INFLATED + 1)))


def test_a_reader_ignores_added_fields_and_fills_in_missing_ones():
    class Old(NamedTuple):
        name: str
        size: int = 7

    assert decode(Old, pack(["a", 1, "added later"])) == ("a", 1)
    assert decode(Old, pack(["a"])) == ("a", 7)


@pytest.mark.parametrize(
    "form",
    [str, " {}\n".format, "<{}>".format, "'{}'".format, lambda s: f"{s[:40]}\r\n{s[40:]}"],
)
def test_a_link_is_read_however_it_was_pasted(form):
    invitation = pairing.Invitation("https://example.org/rota", "ab" * 16, bytes(16), 1_800_000_000)
    assert pairing.Invitation.parse(form(invitation.link)) == invitation


def test_a_recovery_key_is_read_however_it_was_copied_and_a_typo_is_caught():
    key = pairing.RecoveryKey("ab" * 16, bytes(range(16)))
    assert pairing.RecoveryKey.parse(key.text.lower().replace("-", " ").replace("o", "0")) == key
    with pytest.raises(BadInput, match="typing mistake"):
        pairing.RecoveryKey.parse("A" + key.text[1:])
