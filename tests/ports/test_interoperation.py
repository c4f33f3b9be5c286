"""What one set of ports makes, the other must read in the same way."""

import random
import zlib

import pytest

from rota_sync.errors import Malformed
from tests.ports import steps
from tests.ports.contract import FAMILY, SCALARS, rechecksummed, typed

_PIECES = ["a", "word ", "\n", "é", "e\u0301", "漢", "🙂", "🇺🇦", "\ufffc", FAMILY]


@pytest.fixture(params=["from native", "from the browser"])
def pair(request, native, in_browser):
    return (native, in_browser) if request.param == "from native" else (in_browser, native)


def agreed(pair, history, snapshot=b""):
    first, second = (side.call(steps.state, history, snapshot) for side in pair)
    assert first == second
    return first


def uleb128(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + uleb128(number >> 7)


def compressed(raw):
    """The form in which Automerge's own sync sends a large change."""
    start = next(at for at in range(9, 19) if raw[at] < 128) + 1
    body = zlib.compress(raw[start:], wbits=-15)
    return raw[:8] + b"\2" + uleb128(len(body)) + body


def test_scalars_arrive_with_their_types(pair):
    writer, reader = pair
    change = writer.call(steps.edit, [], 1, "", SCALARS | {"text": "replaced"})
    assert typed(reader.call(steps.absorb, [change])) == typed(SCALARS | {"text": ""})


def test_edits_after_emoji_merge(pair):
    one, other = pair
    base = one.call(steps.edit, [], 1, f"🙂{FAMILY} Sum up the commits. 🎉 Be brief.")
    ours = one.call(steps.edit, [base], 2, f"🚀🙂{FAMILY} Sum up the new commits. 🎉 Be brief.")
    theirs = other.call(steps.edit, [base], 3, f"🙂{FAMILY} Sum up the commits. 🎉 Be kind 💚.")
    merged = f"🚀🙂{FAMILY} Sum up the new commits. 🎉 Be kind 💚."
    assert agreed(pair, [base, ours, theirs]).fields == {"text": merged}


def test_one_side_edits_inside_a_grapheme_that_the_other_wrote(pair):
    one, other = pair
    base = one.call(steps.edit, [], 1, f"{FAMILY}e\u0301!")
    change = other.call(steps.edit, [base], 2, "👩‍👧e!")
    assert agreed(pair, [base, change]).fields == {"text": "👩‍👧e!"}


def test_both_pick_the_same_winner_of_a_conflict(pair):
    changes = [
        side.call(steps.edit, [], n, f"text {n}", {"n": n}) for n, side in enumerate(pair, 1)
    ]
    assert agreed(pair, changes).fields == {"text": "text 2", "n": 2}


def test_a_large_change_arrives_raw_or_compressed(pair):
    writer, reader = pair
    text = "A long line 🙂 of instructions.\n" * 2000
    change = writer.call(steps.edit, [], 1, text)
    assert reader.call(steps.absorb, [change]) == {"text": text}
    assert len(compressed(change)) < len(change) / 10
    assert agreed(pair, [compressed(change)]).changes == {change}


def test_a_snapshot_gives_back_the_same_changes_and_can_be_edited(pair):
    writer, reader = pair
    history = [writer.call(steps.edit, [], 1, "🙂 start " * 300, SCALARS | {"text": ""})]
    history += [side.call(steps.edit, history[:1], n, f"🙂 {n}") for n, side in enumerate(pair, 2)]
    snapshot = writer.call(steps.save, history)
    assert agreed(pair, [], snapshot).changes == set(history)
    change = reader.call(steps.edit, [], 4, "🙂 the end", None, snapshot)
    assert agreed(pair, [*history, change]).fields["text"] == "🙂 the end"


def test_a_corrupt_change_is_refused(pair):
    writer, reader = pair
    change = writer.call(steps.edit, [], 1, "Some text.")
    garbled = rechecksummed(change[:30] + b"\xff" * (len(change) - 30))
    for corrupt in (change[:-1], change[:-1] + b"\xff", garbled):
        with pytest.raises(Malformed):
            reader.call(steps.absorb, [corrupt])


def test_random_concurrent_edits_converge(pair):
    chance, history, text = random.Random(5), [], ""
    for turn in range(15):
        made = []
        for number, side in enumerate(pair if history else pair[:1]):
            start = chance.randint(0, len(text))
            added = "".join(chance.choices(_PIECES, k=chance.randint(1, 6)))
            wanted = text[:start] + added + text[start + chance.randint(0, 4) :]
            made.append(side.call(steps.edit, history, 2 * turn + number, wanted, {"turn": turn}))
            assert agreed(pair, history + made[-1:]).fields["text"] == wanted
        history += made
        text = agreed(pair, history).fields["text"]


def test_signatures_keys_and_ciphertexts_cross(pair):
    one, other = pair
    chance = random.Random(7)
    ours, theirs, nonce, message = map(chance.randbytes, (32, 32, 12, 100_000))
    public = one.call(steps.crypto, "signing_key", ours)
    other.call(
        steps.crypto, "verify", public, message, one.call(steps.crypto, "sign", ours, message)
    )
    key = one.call(steps.crypto, "agree", ours, other.call(steps.crypto, "agreement_key", theirs))
    same = other.call(steps.crypto, "agree", theirs, one.call(steps.crypto, "agreement_key", ours))
    sealed = one.call(steps.crypto, "encrypt", key, nonce, message, b"context")
    assert other.call(steps.crypto, "decrypt", same, nonce, sealed, b"context") == message
