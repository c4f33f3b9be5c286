"""What the app does to text before showing it."""

import pkgutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rota_clients.app import screens, words
from rota_clients.app.parts import limits
from rota_clients.app.parts.passages import Passage, may_open, passages, tables_apart
from rota_clients.app.parts.transcript import Block, blocks
from rota_engine.model.errors import BadInput


@given(
    st.lists(st.sampled_from(["!", "[", "]", "(u)", "`", "```", "\n", "\\", " ", "$", "![a](u)"]))
)
def test_no_image_can_begin_in_what_reaches_the_markdown_parser(parts):
    assert not any("![" in each.text for each in passages("".join(parts)) if not each.code)


def test_an_image_becomes_a_link_and_code_is_left_alone():
    assert passages("![map](http://x/y)\n  ```rust\n  vec![$a]\n  ```\n$1 and `$HOME`") == [
        Passage("[Image: map](http://x/y)"),
        Passage("vec![$a]", code=True),
        Passage("&#36;1 and `$HOME`"),
    ]


def test_brackets_are_not_taken_for_a_formula():
    (passage,) = passages("- [x] f( a ) and [ b ], [a link](u)")
    assert passage.text == "- &#91;x] f&#40; a ) and &#91; b ], [a link](u)"


@pytest.mark.parametrize("opening", ["", "```\n"])
def test_a_long_answer_is_cut_into_short_passages_and_loses_nothing(opening):
    lines = [f"- line {number}" for number in range(5000)]
    found = passages(opening + "\n".join(lines))
    assert max(each.text.count("\n") for each in found) < 60
    assert "\n".join(each.text for each in found).splitlines() == lines


def test_a_table_that_is_cut_repeats_its_heading():
    found = passages("| a | b |\n| --- | --- |\n" + "| 1 | 2 |\n" * 100)
    assert len(found) == 2
    assert all(each.text.startswith("| a | b |\n| --- | --- |\n| 1") for each in found)


def test_a_table_is_set_apart_with_what_decides_its_width():
    table = "| a | Recommendation |\n| --- | :-: |\n| [b](https://example.org/a/long/path) | 2 |"
    found = list(tables_apart(f"Before.\n\n{table}\n\nAfter | this."))
    assert found == [("Before.\n", 0, 0), (table, 2, 14), ("\nAfter | this.", 0, 0)]


def test_a_table_in_a_list_or_without_outer_bars_is_set_apart_too():
    found = list(tables_apart("1. One\n\n    a | b\n    --|--\n    1 | 2\n\n    More."))
    assert found == [("1. One\n", 0, 0), ("a | b\n--|--\n1 | 2", 2, 1), ("\nMore.", 0, 0)]


def test_a_budget_is_read_as_the_command_line_reads_it_and_refused_beside_its_field():
    typed = {"budget_day_tokens": "2M", "budget_tokens": "200,000", "budget_cost": "$2.50"}
    assert list(limits.patch(typed).values()) == [2_000_000, 200_000, 2.5]
    with pytest.raises(BadInput) as refused:
        limits.patch({"budget_day_cost": "2,50"})
    assert refused.value.field == "budget_day_cost"


def test_a_character_that_would_hide_or_reorder_text_is_shown_as_its_escape():
    assert words.visible("é\u202eb\r\n\tc\u200b") == "é\\u202eb\\r\n\tc\\u200b"


def test_only_web_and_mail_addresses_open():
    assert all(map(may_open, ["https://example.org", "HTTP://example.org", "mailto:a@example.org"]))
    refused = ["javascript:alert(1)", "file:///etc/hosts", "/#/trash", "http://[", "ht\ntp://a"]
    assert not any(map(may_open, refused))


def test_a_call_is_one_block_with_its_result_and_streamed_text_is_joined():
    events = [
        {"kind": "call", "id": "1", "tool": "read_file", "arguments": {"path": "a"}},
        {"kind": "result", "id": "1", "tool": "read_file", "state": "refused", "text": "No."},
        {"kind": "from a newer Rota"},
        {"kind": "text", "text": "**Bo"},
        {"kind": "text", "text": "ld**"},
    ]
    title = 'read_file(path="a")'
    assert blocks(events) == [
        Block("call", f"{title}\n\nNo.", title, "refused"),
        Block("prose", "**Bold**"),
    ]


def test_messages_lose_their_advice_for_a_terminal():
    assert (
        words.plain("It is in the trash. `rota restore` brings it back.") == "It is in the trash."
    )
    assert (
        words.plain("Late. Check that `rota up` is running.")
        == "Late. Check that rota up is running."
    )


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("No such model. Add it with `rota model add`.", "No such model. Add it under Settings."),
        ("Sign in with `rota connector login a`, or in Settings.", "Sign in under Settings."),
        ("Refused. Allow it (`rota edit --allow`) first.", "Refused. Allow it first."),
        ("Not yet. It needs a grant: run `rota grant` there.", "Not yet. It needs a grant there."),
    ],
)
def test_a_next_step_that_names_a_command_stays_without_it(message, shown):
    assert words.plain(message) == shown


def test_no_screen_loads_anything_that_a_browser_lacks():
    names = [f"{screens.__name__}.{each.name}" for each in pkgutil.iter_modules(screens.__path__)]
    program = f"import sys, rota_clients.app.shell, {', '.join(names)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    native = {"rota_engine.host", "rota_sync.native", "pydantic", "automerge", "segno", "flet_web"}
    assert native.isdisjoint(loaded)


def test_an_excerpt_has_no_table_rules_or_fences():
    result = "# Report\n\n| File | Change |\n|---|---|\n| a.py | new |\n\n```py\nx = 1\n```"
    assert words.excerpt(result) == "Report · File, Change · a.py, new · x = 1"
