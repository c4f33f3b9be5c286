"""`rota add`, `edit` and `copy`, which share their options."""

from collections.abc import Callable
from typing import Any, BinaryIO, TypeVar, cast

import click

from rota_clients.cli import details, editor, names
from rota_clients.cli.call import Call, command
from rota_engine.host import placement
from rota_engine.model import routine as model
from rota_engine.model.errors import BadInput
from rota_engine.model.routine import Patch
from rota_engine.ops.routines import free_name
from rota_engine.rules import switches
from rota_engine.rules.fields import budget, usual_tools
from rota_engine.views.editing import applied, draft, from_template, template_named
from rota_engine.views.routines import find

F = TypeVar("F", bound=Callable[..., Any])


def _budget(name: str, help: str) -> Callable[[F], F]:
    def read(_ctx: click.Context, option: click.Parameter, typed: str | None) -> float | None:
        return None if typed is None else budget(option.name or "", typed)

    unit = "USD" if name.endswith("cost") else "N"
    return click.option(f"--budget-{name}", metavar=unit, help=help, callback=read)


def _choice(flag: str, choices: tuple[str, ...], help: str) -> Callable[[F], F]:
    """The engine checks the value, and is more forgiving of its spelling than `click.Choice`."""
    return click.option(
        flag,
        metavar="|".join(choices),
        help=help,
        shell_complete=lambda _ctx, _option, typed: [c for c in choices if c.startswith(typed)],
    )


# Each is named after the field of `Patch` that it sets.
_OPTIONS: list[Callable[[Any], Any]] = [
    click.option("--prompt", "instructions", metavar="TEXT", help="What the agent should do."),
    click.option(
        "--prompt-file",
        type=click.File("rb"),
        metavar="FILE",
        help="Read the prompt from a UTF-8 file, or - for stdin.",
    ),
    click.option(
        "--template", metavar="T", shell_complete=names.templates, help="See `rota templates`."
    ),
    click.option(
        "--when", "schedule", metavar="SCHEDULE", help='In English or cron, or "manual" for none.'
    ),
    click.option(
        "--tz", "zone", metavar="ZONE", help="An IANA time zone, at first this computer's."
    ),
    click.option(
        "--model", metavar="M", shell_complete=names.models, help='By name; "" for the default.'
    ),
    names.folder_option,
    _choice("--mode", model.MODES, "What it may do. More than read-only needs `rota grant`."),
    names.allow_option,
    click.option("--deny", multiple=True, metavar="SWITCH", help="Switch a tool off."),
    click.option("--check", metavar="COMMAND", help="A command that decides if a run succeeded."),
    click.option(
        "--only-if",
        metavar="COMMAND",
        help="Skip a slot unless this prints something new; or: board.",
    ),
    _choice("--research", ("off", *model.RESEARCH[1:]), "Make each run a cited PDF report."),
    _choice("--chat", model.CHATS, "Whether a run sees earlier ones; auto does if scheduled."),
    click.option(
        "--deliver", metavar="CHANNELS", help='From `rota notify list`; "" for the usual, or none.'
    ),
    click.option("--notify-if", metavar="TEXT", help="Tell you only of a result where this holds."),
    click.option("--description", metavar="TEXT", help="A line about it, for people."),
    _choice("--missed", model.MISSED, "Run the latest missed slot late, or skip it."),
    _choice("--without-relay", model.WITHOUT_RELAY, "What to do when the relay is out of reach."),
    click.option(
        "--pause-after", type=int, metavar="N", help="Pause after N failures in a row; 0 for never."
    ),
    _budget("tokens", "The most tokens for one run."),
    _budget("requests", "The most model calls for one run."),
    _budget("cost", "The most money for one run."),
    *(
        _budget(f"{span}-{key}", f"The same for a {span}.")
        for span in ("day", "month")
        for key in ("tokens", "requests", "cost")
    ),
]
_agent = click.option(
    "--agent",
    metavar="AGENT",
    shell_complete=names.agents,
    help='Make it that agent\'s; "" for none.',
)
no_install_option = click.option(
    "--no-install", is_flag=True, help="Do not run it on this computer."
)


def routine_options(function: F) -> F:
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


def patch_of(
    tools: str,
    prompt_file: BinaryIO | None,
    template: str | None,
    allow: tuple[str, ...],
    deny: tuple[str, ...],
    **options: Any,
) -> Patch:
    """What the options ask for, but for the template and a folder's path.

    `tools` are the switches that are on otherwise.
    """
    if allow or deny:
        options["tools"] = switches.altered(tools, allow, deny)
    if sum(each is not None for each in (options["instructions"], prompt_file, template)) > 1:
        raise BadInput("Give only one of --prompt, --prompt-file and --template.")
    if prompt_file:
        options["instructions"] = editor.text_of(prompt_file)
    if options["folder"]:
        del options["folder"]
    return cast(Patch, {key: value for key, value in options.items() if value is not None})


@command(
    "add",
    "rota add Briefing --template code-briefing --folder ~/code/shop",
    'rota add Haiku --prompt "Write a haiku about today." --when "daily at 8"',
    'rota add Review --prompt-file review.md --when "0 9 * * 1" --tz Asia/Tokyo',
    'rota add Fix --prompt "Fix the tests." --folder . --mode edit --allow commands --check pytest',
)
@click.argument("name")
@routine_options
@_agent
@no_install_option
def add(call: Call, no_install: bool, **options: Any) -> None:
    """Create a routine."""
    values = Patch() if options["template"] is None else from_template(options["template"])
    folder = options["folder"] or values.get("folder")
    values["tools"] = "" if options["agent"] else usual_tools("", folder)
    values |= patch_of(values["tools"], **options)
    if "instructions" not in values:
        raise BadInput(
            "Say what it should do, with --prompt TEXT, --prompt-file FILE or --template T."
        )
    id = placement.create(call.home, values, options["folder"] or None, install=not no_install)
    details.report(call, id, "Added")
    if options["template"] and (kind := template_named(options["template"]).trigger):
        step = f"rota trigger add {id[:8]} {kind} URL"
        call.warn(f"It watches nothing yet. Give it an address with `{step}`.")


@command("edit", 'rota edit Briefing --when "weekdays at 8:30"', "rota edit Briefing")
@names.routine_argument
@click.option("--name", metavar="NAME", help="Rename it.")
@routine_options
@_agent
def edit(call: Call, routine: str, **options: Any) -> None:
    """Change a routine; with no options, in your $EDITOR."""
    id = find(call.space, routine).id
    before = draft(call.space, id)
    if all(value in (None, ()) for value in options.values()):
        editor.edit(call, id, before)
    else:
        patch = applied(options["template"], before.values) | patch_of(
            before.values["tools"], **options
        )
        placement.edit(call.home, id, patch, options["folder"] or None)
    changed = draft(call.space, id).heads != before.heads or options["folder"]
    details.report(call, id, "Saved" if changed else "No change to")


@command("copy", 'rota copy Briefing "Evening briefing" --when "weekdays at 17:00"')
@names.routine_argument
@click.argument("name", required=False)
@routine_options
@no_install_option
def copy(call: Call, routine: str, no_install: bool, **options: Any) -> None:
    """Create a routine from another."""
    view = find(call.space, routine)
    id, values = view.id, draft(call.space, view.id).values
    values["standby"] = ""
    values["name"] = free_name(call.space, f"{values['name'][:90]} copy")
    if options["folder"] and not values["folder"]:
        values["tools"] = usual_tools(values["tools"], options["folder"])
    values |= applied(options["template"], values) | patch_of(values["tools"], **options)
    folder = placement.path_of(call.home, id) if options["folder"] is None else options["folder"]
    made = placement.create(
        call.home, values, folder or None, install=not no_install, agent=view.is_agent
    )
    details.report(call, made, "Added")
