"""What reaches a terminal, a pipe and a shell."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import click
import pytest

from rota_clients.cli import layout, root
from rota_clients.cli.text import split
from tests.support.cli import INSTALLED

HOSTILE = "\x1b]0;title\x07\x1b[2J\x9b31m\u202e[bold]x[/bold]\rover"

unix = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")


def on_a_terminal(rota, columns, *arguments):
    import termios

    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    rota.environment = {"TERM": "xterm", "NO_COLOR": ""} | rota.environment
    running = rota.start(*arguments, stdout=theirs, stderr=theirs)
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # This is how Linux says that the other end has closed.
        while piece := os.read(ours, 4096):
            shown += piece
    os.close(ours)
    assert running.wait().status == 0
    return shown.decode().replace("\r\n", "\n")


def test_the_common_options_work_before_and_after_any_command(rota, tmp_path):
    other = tmp_path / "other"
    added = rota("add", "A", "--json", "--prompt", "Go.", "--home", other).json
    assert rota("--home", other, "--json", "show", "A").json == added
    assert rota("model", "--json", "list", "--yes").json == []
    assert rota.json("list") == []


def test_every_command_has_help_and_is_in_the_reference(rota):
    reference = (Path(__file__).parents[2] / "docs/commands.md").read_text("utf-8")
    context, overview = click.Context(root.rota), rota.ok()
    for name in root.rota.list_commands(context):
        assert f"\n  {name} " in overview
        command = root.rota.get_command(context, name)
        for path in [[name], *([name, each] for each in getattr(command, "commands", ()))]:
            assert "--json" in rota.ok(*path, "--help")
            assert f"`rota {' '.join(path)}" in reference
    assert "..." not in overview.partition("\n")[2]
    assert rota.ok("--version").startswith("rota 0.")


def test_text_from_a_model_or_a_user_cannot_control_the_terminal(rota, scripted):
    scripted([HOSTILE], rota)
    rota.ok("add", "Odd\u202ename", "--prompt", HOSTILE)
    for command in ("run", "inbox", "log", "runs", "show", "history"):
        done = rota(command, *["odd\u202ename"] * (command != "inbox"))
        assert r"31m\u202e[bold]x[/bold]" in done.out
        assert (done.out + done.err).replace("\n", "").isprintable()
    assert rota.json("list")[0]["instructions"] == HOSTILE


def test_a_table_gives_wide_and_combining_characters_their_room():
    rows = [("日本語", "a"), ("e\u0301te\u0301", "b"), ("長い長い長い長い名前", "c")]
    lines = ["".join(split(part)[0] for part in line) for line in layout.table("nx", rows, 13)]
    assert lines == ["N           X", "日本語      a", "e\u0301te\u0301         b", "長い長い…   c"]


@unix
def test_a_list_fits_the_terminal_and_has_colour_only_where_that_is_wanted(rota):
    rota.ok("add", "とても長い名前" * 9, "--prompt", "Go.", "--when", "mon and thu at 9am and 5pm")
    coloured = on_a_terminal(rota, 60, "list")
    assert "\x1b[2m" in coloured
    assert max(map(layout.cells, click.unstyle(coloured).splitlines())) <= 60
    rota.environment["NO_COLOR"] = "1"
    assert on_a_terminal(rota, 60, "list") == click.unstyle(coloured)
    assert "とても長い名前" * 9 in rota.ok("list")


@unix
def test_an_invitation_has_a_qr_code_and_a_link_that_is_not_broken(rota, server):
    rota.up()
    shown = click.unstyle(on_a_terminal(rota, 80, "invite"))
    (link,) = [line for line in shown.splitlines() if line.startswith("http")]
    assert link.count(".") == 5 and link[-10:].isdigit()
    assert sum("█" in line for line in shown.splitlines()) > 15


def test_a_terminal_without_unicode_gets_what_it_can_show(rota):
    rota.ok("add", "Café 日報", "--prompt", "Go.")
    rota.command, rota.environment["PYTHONIOENCODING"] = INSTALLED, "ascii"
    assert "Caf? ??" in rota.ok("list")
    assert rota.json("list")[0]["name"] == "Café 日報"


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_closed_pipe_is_quiet_and_lost_output_is_an_error(rota, haiku, relay):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as closed, Path("/dev/full").open("w") as full:
        assert rota.start("list", stdout=closed).wait() == (0, "", "")
        lost = rota.start("connect", relay.url, "--token", relay.token, stdout=full).wait()
    assert lost.status == 1 and "No space left" in lost.err
    assert rota.json("connect", relay.url)["recovery_key"]


def test_list_loads_none_of_the_slow_libraries(rota):
    rota.ok("add", "Tea", "--prompt", "Brew.", "--when", "0 9 1-7 * 1")
    rota.command, rota.environment["PYTHONPROFILEIMPORTTIME"] = INSTALLED, "1"
    loaded = {line.rpartition("|")[2].strip() for line in rota("list").err.splitlines()}
    assert "sqlite3" in loaded
    assert not loaded & {"asyncio", "cryptography", "automerge", "croniter", "psutil", "flet"}


@unix
@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        (["ru"], ["run", "runs"]),
        (["run", "mor"], [r"Morning\ brief"]),
        (["run", r"Morning\ b"], [r"Morning\ brief"]),
        (["run", '"Morning b'], ["Morning brief"]),
        (["add", "x", "--template", "code"], ["code-briefing"]),
        (["edit", "x", "--model", ""], ["scripted"]),
        (["move", "x", "--to", "d"], ["desk"]),
    ],
)
def test_bash_completes_commands_and_names(rota, typed, offered):
    rota.ok("add", "Morning brief", "--prompt", "Go.")
    rota.ok("devices", "rename", rota.json("status")["device"], "desk")
    rota.use_model("http://127.0.0.1:9/v1")
    script = f"""{rota.ok("completion", "bash")}
        COMP_WORDS=(rota "$@"); COMP_CWORD=$#
        _rota_completion {INSTALLED[0]}
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    command, environment = ["bash", "-c", script, "bash", *typed], os.environ | rota.environment
    assert subprocess.check_output(command, env=environment, text=True).splitlines() == offered
