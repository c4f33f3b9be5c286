"""`rota backup`."""

import asyncio
import os
from getpass import getpass

import click

from rota_clients.cli.call import Call, Group, command
from rota_clients.cli.text import bold, counted
from rota_engine.host.backup.contents import IN_THE_CLEAR
from rota_engine.model.errors import BadInput
from rota_engine.views import restored

_VARIABLE = "ROTA_PASSPHRASE"
_file_argument = click.argument("file", type=click.Path(readable=False))


@command("create", "rota backup create ~/rota.backup --encrypt")
@_file_argument
@click.option("--encrypt", is_flag=True, help=f"Under a passphrase: asked for, or {_VARIABLE}.")
@click.option("--no-secrets", is_flag=True, help="Leave out API keys, passwords and sign-ins.")
def create(call: Call, file: str, encrypt: bool, no_secrets: bool) -> None:
    """Save all that this device holds in one file, even while Rota is running."""
    from rota_engine.host.backup import creating

    # Whoever has set the variable does not expect a file in the clear.
    passphrase = _passphrase(call, twice=True) if encrypt or _VARIABLE in os.environ else None
    made = creating.create(call.home, file, passphrase, secrets=not no_secrets)
    call.answer(made._asdict() | {"file": str(made.file)})
    call.say("Backed up to ", bold(str(made.file)), f" ({max(made.size / 1e6, 0.1):,.1f} MB).")
    for each in made.left_out:
        call.warn(each)
    if made.encrypted:
        call.hint("Nobody can open it without the passphrase, so keep that safe.")
    else:
        call.warn(f"It is not encrypted. {IN_THE_CLEAR} --encrypt sets one.")


@command("restore", "rota backup restore ~/rota.backup", "rota backup restore FILE --home ~/old")
@_file_argument
def restore(call: Call, file: str) -> None:
    """Bring a backup back, into a home that is not in use yet. It runs nothing at first."""
    from rota_engine.host.backup import restoring

    restoring.require_unused(call.home)  # Before the user is asked for anything.
    passphrase = _passphrase(call, twice=False) if restoring.is_encrypted(file) else None
    back = restoring.restore(call.home, file, passphrase)
    call.answer(back._asdict() | {"home": str(call.home.path), "held": True})
    call.say("Restored ", bold(back.device), f", with {counted(back.routines, 'routine')}.")
    call.warn(restored.HELD)


@command("take-over")
@click.option("--without-relay", is_flag=True, help="Even if the relay cannot be reached.")
def take_over(call: Call, without_relay: bool) -> None:
    """Say that the original is gone, so that a restored device runs its routines."""
    from rota_engine.host.backup import succession

    if restored.is_held(call.home.store):
        call.confirm(succession.CONSEQUENCE)
    asyncio.run(succession.take_over(call.home, without_relay=without_relay))
    call.answer({"held": False})
    call.say("This device has taken the original's place.")
    if not call.home.is_up:
        call.hint("`rota doctor` checks its set-up, and `rota up` runs its routines.")


def _passphrase(call: Call, *, twice: bool) -> str:
    if _VARIABLE in os.environ:
        return os.environ[_VARIABLE]
    if not call.interactive:
        raise BadInput(f"There is no terminal to ask for the passphrase. Set {_VARIABLE}.")
    try:
        typed = getpass("Passphrase (it stays hidden): ")
        if twice and getpass("Once more: ") != typed:
            raise BadInput("The two passphrases differ. Try again.")
    except EOFError:
        raise click.Abort from None
    return typed


backup = Group("backup", [create, restore, take_over], help="Back this device up, or restore it.")
