import base64
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rota_engine.rules.masking import MASK, Masker, printable

ODD = "pä\"ss/wörd\\ '+&=\n秘密 🔑?"


@pytest.mark.parametrize(
    "written",
    [
        ODD,
        json.dumps(ODD)[1:-1],
        json.dumps(ODD, ensure_ascii=False)[1:-1],
        json.dumps(json.dumps(ODD)[1:-1])[1:-1],
        repr(ODD)[1:-1],
        quote(ODD),
        quote_plus(ODD),
        ODD.encode().hex(),
        base64.b64encode(ODD.encode()).decode(),
        base64.urlsafe_b64encode(ODD.encode()).decode(),
    ],
)
def test_a_secret_is_masked_however_it_is_written(written):
    assert Masker([ODD]).mask(f"before {written} after") == f"before {MASK} after"


@pytest.mark.parametrize("user", ["a:", "ab:", "abc:"])
def test_a_secret_is_masked_inside_longer_base64(user):
    encoded = base64.b64encode(f"{user}correct-horse-battery and more".encode()).decode()
    head, tail = Masker(["correct-horse-battery"]).mask(encoded).split(MASK)
    assert len(head) <= 6
    assert len(tail) <= 16


def test_each_line_of_a_long_secret_is_masked_in_a_diff():
    masked = Masker(["first-line-of-key\nsecond-line-of-key\n"]).mask(
        "+first-line-of-key\n+second-line-of-key"
    )
    assert masked == f"+{MASK}\n+{MASK}"


def test_overlapping_secrets_leave_no_part_of_either():
    assert Masker(["abcdef", "defghi"]).mask("<abcdefghi>") == f"<{MASK}>"


def test_empty_and_placeholder_secrets_mask_nothing():
    assert Masker(["", " ", "x"]).mask("a box") == "a box"


def test_keys_and_numbers_in_a_document_are_masked():
    masked = Masker(["123456"]).mask_json({"123456": [123456, 7, None, {"a": "x123456"}]})
    assert masked == {MASK: [MASK, 7, None, {"a": f"x{MASK}"}]}


@given(st.text(min_size=4).filter(lambda s: len(s.strip()) >= 4), st.integers(1, 9))
def test_a_stream_is_masked_as_its_whole_text_would_be(secret, step):
    text, masker = f"one {secret} two {secret}{secret} \N{SNOWMAN}\N{COMET}", Masker([secret])
    pieces = [masker.feed(text[at : at + step]) for at in range(0, len(text), step)]
    assert "".join(pieces) + masker.flush() == masker.mask(text)
    assert masker.mask(text).count(MASK) >= 2


def test_a_stream_holds_back_only_what_may_become_a_secret():
    masker = Masker(["sk-12345678"])
    assert [masker.feed("go to sk-"), masker.feed("ool!")] == ["go to ", "sk-ool!"]


def test_a_stream_that_breaks_off_inside_a_secret_hides_that_part():
    masker = Masker(["sk-1234567890"])
    assert masker.feed("key sk-12345678") + masker.flush() == f"key {MASK}"


def test_surrogates_and_terminal_controls_are_replaced():
    assert printable("a\ud800b\0c\x1b[2J\té\n") == "a\ufffdb\ufffdc\ufffd[2J\té\n"
