"""`rota model`."""

import asyncio
from dataclasses import replace

import click

from rota_clients.cli import download, names, shapes
from rota_clients.cli.call import Call, Group, command
from rota_clients.cli.text import bold, green
from rota_engine.host.local import models
from rota_engine.host.local.models import Setup
from rota_engine.model.errors import BadInput

_name = click.argument("name", shell_complete=names.models)


@command(
    "add",
    "rota model add",
    "rota model add local",
    "rota model add ollama --base-url http://localhost:11434/v1 --id qwen3:8b",
    "rota model add claude --provider anthropic --id MODEL --key-env ANTHROPIC_API_KEY",
)
@click.argument("name", required=False)
@click.option("--base-url", metavar="URL", help="The address of an OpenAI-compatible server.")
@click.option("--id", metavar="MODEL", help="What the provider calls the model.")
@click.option("--provider", metavar="P", help=f"One of: {', '.join(models.PROVIDERS)}.")
@click.option("--key-env", metavar="VAR", help="The environment variable that holds its key.")
@click.option("--default", is_flag=True, help="Use it for routines that name no model.")
@click.option("--no-check", is_flag=True, help="Do not try whether it can call a tool.")
def add(call: Call, name: str | None, default: bool, no_check: bool, **server: str | None) -> None:
    """Set up a model on this computer.

    The name `local` gets the embedded model, which needs no account. With no name, Rota looks for
    Ollama and then offers the embedded model. Keys never leave this computer.
    """
    described = any(value is not None for value in server.values())
    if name is None and not described and (call.interactive or call.yes):
        setup = _from_ollama(call) or download.embedded_model(call, unasked=True)
    elif name is None:
        raise BadInput(
            "Name the model: `rota model add local` for the embedded one, "
            "or `rota model add NAME --base-url URL --id MODEL`."
        )
    elif name.lower() == models.EMBEDDED and not described:
        setup = download.embedded_model(call)
    else:
        setup = _with_key(call, models.prepare(name, **server))
    _keep(call, setup, default=default, check=not no_check)
    call.answer(_shape(call, setup))
    role = " It is the default." if models.default_name(call.home) == setup.name else ""
    call.say("Added the model ", bold(setup.name), f" ({setup.id}).{role}")


def offer_one(call: Call) -> None:
    """For a user at a terminal who is about to need a model, and has none."""
    call.note("No model is set up yet.")
    _keep(call, _from_ollama(call) or download.embedded_model(call, unasked=True))


def _keep(call: Call, setup: Setup, *, default: bool = False, check: bool = True) -> None:
    with call.err.waiting(f"Checking that {setup.id} can call a tool…"):
        asyncio.run(models.add(call.home, setup, default=default, check=check))


def _from_ollama(call: Call) -> Setup | None:
    found = models.found_on_this_computer()
    if call.yes or not found:
        return next(iter(found), None)
    call.note("Ollama is running on this computer, with:")
    choices = {str(number): setup for number, setup in enumerate(found, 1)}
    for number, setup in choices.items():
        call.note(f"  {number}. {setup.id}")
    while True:
        typed = call.ask("Use which? A number, or n for none of them. [1]").lower() or "1"
        if typed in (*choices, "n", "no", "none"):
            return choices.get(typed)


def _with_key(call: Call, setup: Setup) -> Setup:
    if setup.key_env and not setup.key and call.interactive:
        from getpass import getpass

        if key := getpass(f"{setup.key_env} is not set. Paste the key (it stays hidden): ").strip():
            return replace(setup, key=key, key_env=None)
    return setup


@command("list")
def list_models(call: Call) -> None:
    """List this computer's models."""
    setups, default = models.listing(call.home), models.default_name(call.home)
    call.answer([_shape(call, setup) for setup in setups])
    if not setups:
        call.say(
            "No model is set up. `rota model add` finds one, or gets one that needs no account."
        )
        return
    call.table(
        ("name", "model", "from", ""),
        [
            (
                *(each.name, each.id, each.shown_url or each.provider),
                green("default") if each.name == default else "",
            )
            for each in setups
        ],
    )


@command("remove")
@_name
def remove(call: Call, name: str) -> None:
    """Forget a model and its key."""
    setup = models.find(call.home, name)
    models.remove(call.home, name)
    call.answer(_shape(call, setup))
    default = models.default_name(call.home)
    now = f"The default is {default}." if default else "No model is left."
    call.say("Removed the model ", bold(setup.name), f". {now}")
    if setup.provider == "embedded":
        call.hint(download.where_it_is())


@command("default")
@_name
def make_default(call: Call, name: str) -> None:
    """Choose the model for routines that name none."""
    models.make_default(call.home, name)
    setup = models.find(call.home, name)
    call.answer(_shape(call, setup))
    call.say("The default model is ", bold(setup.name), ".")


def _shape(call: Call, setup: Setup) -> shapes.Shape:
    return {
        "name": setup.name,
        "provider": setup.provider,
        "id": setup.id,
        "base_url": setup.shown_url,
        "key_env": setup.key_env,
        "default": setup.name == models.default_name(call.home),
    }


model = Group(
    "model", [add, list_models, remove, make_default], help="Set up the models that routines use."
)
