"""`rota export` and `rota apply`."""

import tomllib
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rota_engine.host.home import Home
from rota_engine.model.errors import RotaError
from rota_engine.ops import routines
from rota_engine.ops import transfer as transfer_ops
from rota_engine.rules import routine_file
from rota_engine.views import history, transfer

SAMPLE = """\
# Routines for Rota. `rota apply FILE` takes them in.
format = 1

[[agent]]
name = "Checker"
leader = "Editor"
zone = "UTC"
instructions = '''
You check facts.
'''

[[agent]]
name = "Editor"
zone = "Europe/Berlin"
triggers = ["after routine=Zebra on=failed"]
duties = ["Fridays at 09:00 | Draft this week's"]
instructions = '''
You edit our newsletter.
'''

[[routine]]
name = "After all"
schedule = "Every 45 minutes"
zone = "Asia/Tokyo"
interval_offset = 420
tools = []
triggers = [
    "after routine='Nightly build' on=completed",
    "webhook",
]
instructions = '''
Read C:\\notes, then:
\tsay "done" – größer.
[[routine]]
name = "not a heading"
'''

[[routine]]
name = "Nightly build"
schedule = "Once on 2021-03-04 at 09:00"
zone = "UTC"
paused = true
folder = "shop"
mode = "edit"
tools = ["commands"]
check = 'pytest -k "not slow"'
instructions = '''
Build it.
'''

[[routine]]
name = "Zebra"
agent = "Editor"
schedule = "Weekdays at 08:30"
zone = "UTC"
research = "thorough"
only_if = "board"
budget_cost = 0.25
instructions = '''
Look into stripes.
'''
"""


def applied(rota, text, *options):
    return rota.json("apply", "-", "--yes", *options, stdin=text.encode())


def feed(rota):
    with closing(Home(rota.home)) as home:
        return home.store.changed(0)[0], home.store.rows("SELECT count(*) FROM changes")


def test_a_file_whose_routines_name_each_other_comes_back_from_an_empty_home_as_it_was(rota):
    done = applied(rota, SAMPLE)
    assert [each["action"] for each in done["changes"]] == ["add"] * 5
    assert rota.ok("export") == SAMPLE
    assert all(len(rota.json("history", each["name"])) == 1 for each in done["changes"])
    assert (
        "Nightly build runs nowhere until you install it on a runner, with its folder shop."
        in done["warnings"]
    )
    assert rota.json("show", "After all")["device"]


def test_a_round_trip_writes_nothing_and_exports_nothing_local(rota, tmp_path):
    (project := tmp_path / "shop").mkdir()
    options = ("--when", "every 50 minutes", "--folder", project, "--mode", "edit")
    rota.ok("add", "Fix", "--prompt", "Fix it.", *options)
    rota.ok("add", "Gone", "--prompt", "Go.")
    rota.ok("trigger", "add", "Fix", "after", "Gone")
    rota.ok("rm", "Gone", "--yes")
    address = rota.json("webhook", "Fix")["url"]
    rota.ok("grant", "Fix", "--yes")
    before, text = feed(rota), rota.ok("export")
    assert str(tmp_path) not in text and address.rpartition("/")[2] not in text
    assert applied(rota, text, "--prune")["changes"] == []
    assert feed(rota) == before
    assert not rota.json("show", "Fix")["needs_review"]
    edited = applied(rota, text.replace("Fix it.", "Break it."))
    assert edited["warnings"] == ["Fix needs a review of its permissions."]
    applied(rota, text)
    assert rota.json("show", "Fix")["needs_review"]


def test_a_change_is_shown_first_and_needs_a_yes(rota):
    applied(rota, SAMPLE)
    before, text = (
        feed(rota),
        SAMPLE.replace("Build it.", "Ship it.").replace("paused = true\n", ""),
    )
    shown = rota.ok("apply", "-", "--dry-run", "--yes", stdin=text.encode())
    assert "- Build it." in shown and "+ Ship it." in shown and "paused: yes -> no" in shown
    refused = rota("apply", "-", stdin=text.encode())
    assert refused.status == 2 and "--yes" in refused.err
    assert feed(rota) == before
    applied(rota, text)
    assert rota.ok("export") == text


def test_only_prune_deletes_and_only_to_the_trash(rota):
    rota.ok("add", "Mine", "--prompt", "Stay.")
    assert applied(rota, SAMPLE)["unlisted"] == ["Mine"]
    assert rota("apply", "-", "--prune", "--yes", stdin=b"format = 1").status == 2
    assert [each["action"] for each in applied(rota, SAMPLE, "--prune")["changes"]] == ["delete"]
    assert rota.json("restore", "Mine")["instructions"] == "Stay."


def test_a_chain_and_a_team_can_be_turned_round(rota):
    def text(first, second):
        return (
            f'[[agent]]\nname = "{second}"\ninstructions = "x"\nleader = "{first}"\n'
            f'triggers = ["after routine={first}"]\n'
            f'[[agent]]\nname = "{first}"\ninstructions = "x"\n'
        )

    applied(rota, text("A", "B"))
    applied(rota, text("B", "A"))
    agents = tomllib.loads(rota.ok("export"))["agent"]
    assert [each.get("leader") for each in agents] == ["B", None]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("mode =", "mod =", "Line 44: There is no key 'mod'. Did you mean 'mode'?"),
        ('"edit"', '"edti"', "Line 44: 'edti' is no choice for mode."),
        (
            'schedule = "Weekd',
            'when = "Weekd',
            "Line 54: There is no key 'when'. Did you mean 'sch",
        ),
        ("Weekdays at", "Wekdays at", "Line 54: Could not understand"),
        ("Asia/Tokyo", "Asia/Tokio", "Line 24: "),
        ("0.25", '"0.25"', "Line 58: The budget of dollars must be a number"),
        ("paused = true", 'paused = "yes"', "Line 42: Write paused = true"),
        ('["commands"]', "[1]", "Line 45: Write tools as a list"),
        (
            "routine=Zebra",
            "routine=Zerba",
            "Line 15: No routine is called 'Zerba'. Did you mean 'Zebra'?",
        ),
        ("routine=Zebra", "routine='Zebra", "Line 15: A trigger has a quote that is not closed."),
        ("routine=Zebra", "routine=Editor", "Line 15: This makes a cycle"),
        ('agent = "Editor"\n', "", "Line 56: Only a routine of an agent has a board"),
        ('leader = "Editor"', 'leader = "Checker"', "Line 6: A leader cannot be a member"),
        ('name = "Zebra"', 'name = "after ALL"', "Line 52: Line 22 has this name too."),
        ('name = "Checker"\n', "", "Line 4: A routine needs a name."),
        ('"Checker"', "“Checker”", "Line 5: This is not TOML: Invalid value. Use straight quotes."),
        ("format = 1", "format =\xa01", "Replace the no-break space"),
        (SAMPLE, "", "That file is empty."),
        ("[[agent]]", "[[agents]]", "Line 4: 'agents' is not known here. Did you mean 'agent'?"),
        ("Every 45 minutes", "daily", "Line 25: This interval_offset does not fit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_told_by_its_line_and_nothing_is_applied(rota, old, new, said):
    done = rota("apply", "-", "--yes", stdin=SAMPLE.replace(old, new).encode())
    assert done.status == 2 and said in done.err
    assert rota.json("export")["names"] == []


def test_a_file_from_windows_is_the_same_file_and_a_newer_one_is_refused(rota):
    applied(rota, "\ufeff" + SAMPLE.replace("\n", "\r\n"))
    assert rota.ok("export") == SAMPLE
    newer = rota("apply", "-", "--yes", stdin=b"format = 2\n[[thing]]\n")
    assert newer.status == 1 and "newer Rota (format 2" in newer.err


def test_an_interval_typed_by_hand_does_not_shift_and_a_stale_plan_is_refused(home, monkeypatch):
    text = b'[[routine]]\nname = "A"\ninstructions = "x"\nschedule = "every 50 min"\n'
    transfer_ops.apply(home.space, transfer.plan(home.space, text, "UTC"))
    later = home.space.now() + 420
    monkeypatch.setattr(home.space, "now", lambda: later)
    assert transfer.plan(home.space, text, "Asia/Tokyo").steps == []
    plan = transfer.plan(home.space, text.replace(b'"x"', b'"y"'), "UTC")
    routines.edit(home.space, id := plan.steps[0].id, {"instructions": "z"})
    with pytest.raises(RotaError, match="changed meanwhile"):
        transfer_ops.apply(home.space, plan)
    assert len(history.versions(home.space, id)) == 2


@settings(max_examples=200, deadline=None)
@given(st.text("'\"\\\n\r\t\x1b\x7f\x85\u202e#[]a é", max_size=12))
def test_any_text_is_read_back_as_it_was_written(text):
    values = {"instructions": text, "check": text, "triggers": [text, text], "name": "last"}
    written = routine_file.written([routine_file.Entry("routine", values)])
    (entry,) = routine_file.read(written.encode())
    assert entry.values == values | {"instructions": text + "\n"}
    assert entry.line("name") == written.count("\n")
    assert not set(written) & set("\r\x1b\x7f\x85\u202e")


def test_a_trigger_is_written_as_on_the_command_line(rota):
    short = SAMPLE.replace("after routine=", "after ")
    applied(rota, short)
    assert rota.ok("export") == SAMPLE and applied(rota, short)["changes"] == []


def test_applying_says_once_what_this_computer_lacks_and_that_it_is_unsent(rota, relay):
    rota.found(relay.url, relay.token)
    entry = '[[routine]]\nname = "{}"\ninstructions = "x"\nmodel = "gone"\n'
    done = rota("apply", "-", "--yes", stdin="".join(map(entry.format, "AB")).encode())
    assert done.status == 0 and done.err.count("cannot run here yet") == 1
    assert "rota model add" in done.err and "pending" in done.err


def test_an_export_replaces_unasked_only_an_export_and_never_with_nothing(rota, device, tmp_path):
    file, other = tmp_path / "all.toml", tmp_path / "notes.txt"
    rota.ok("export", "-o", file)
    applied(rota, SAMPLE)
    other.write_text("Buy tea.")
    for _ in range(2):
        rota.ok("export", "-o", file)
    assert (
        device("mistyped")("export", "-o", file).status == rota("export", "-o", other).status == 2
    )
    assert (file.read_text("utf-8"), other.read_text()) == (SAMPLE, "Buy tea.")
    rota.ok("export", "-o", other, "--yes")
    assert other.read_text("utf-8") == SAMPLE


def test_an_export_names_what_it_leaves_out_and_where_it_cannot_write(rota, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    applied(rota, SAMPLE)
    (warning,) = rota.json("export", "Zebra")["warnings"]
    assert warning.startswith("Zebra names Editor, which is not in the file.")
    assert rota.json("export", "Zebra", "Editor")["warnings"] == []
    assert rota.ok("export", "-o", "-") == SAMPLE
    done = rota("export", "-o", tmp_path / "absent" / "all.toml")
    assert done.status == 2 and "Check its folder" in done.err
