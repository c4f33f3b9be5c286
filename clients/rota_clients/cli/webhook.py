"""`rota webhook`."""

import os
import time

import click

from rota_clients.cli import names, sync, times
from rota_clients.cli.call import Call, command
from rota_clients.cli.text import bold
from rota_engine.model.errors import BadInput
from rota_engine.ops import webhooks as ops
from rota_engine.views import routines, webhooks

_SECONDS_TO_LISTEN = 10


@command(
    "webhook",
    "rota webhook Triage",
    "rota webhook Triage --signed",
    "rota webhook Triage --regenerate",
)
@names.routine_argument
@click.option("--regenerate", is_flag=True, help="Replace the address. The old one stops at once.")
@click.option(
    "--signed/--unsigned",
    default=None,
    help="Require a signature, as GitHub or Standard Webhooks makes it, or no longer.",
)
@click.option("--secret-env", metavar="VAR", help="Require one with the secret in this variable.")
@click.option("--port", type=int, metavar="N", help="The port on loopback, without a relay.")
@click.option("--off", is_flag=True, help="Remove the trigger and its address.")
def webhook(
    call: Call,
    routine: str,
    regenerate: bool,
    signed: bool | None,
    secret_env: str | None,
    port: int | None,
    off: bool,
) -> int:
    """Show the secret address that starts a routine, or make one."""
    if off and (regenerate or (signed, secret_env, port) != (None, None, None)):
        raise BadInput("--off removes the webhook, so it takes no other option.")
    if secret_env is not None and signed is False:
        raise BadInput("--secret-env requires a signature, and --unsigned does not. Choose one.")
    secret = None if secret_env is None else _secret(secret_env)
    # Another device may have made or replaced the address.
    unreachable, space = sync.try_once(call), call.space
    with space.store.transaction():
        view = routines.find(space, routine)
        if off:
            ops.turn_off(space, view.id)
        else:
            ops.turn_on(space, view.id, regenerate=regenerate)
        if signed or secret:
            ops.require_signature(space, view.id, secret)
        elif signed is False:
            ops.accept_unsigned(space, view.id)
        if port is not None:
            ops.choose_port(space, port)
    changed = bool(len(space.outbox))
    failure = unreachable or sync.try_once(call)
    if not (off or space.state.relay):
        _await_listener(call, view.id)
    _show(call, routines.get(space, view.id), pending=bool(failure and changed), echo=not secret)
    if failure and changed:
        call.warn(f"The relay does not know yet, so any old address still works. {failure}")
    return int(bool(failure and (regenerate or off)))


def _secret(variable: str) -> str:
    if not variable.isidentifier() or variable.startswith("whsec_"):
        raise BadInput("--secret-env takes the name of an environment variable, not the secret.")
    if not (value := os.environ.get(variable)):
        raise BadInput("The variable that --secret-env names is not set. Put the secret in it.")
    return value


def _await_listener(call: Call, id: str) -> None:
    """So that the next line of a script can use the address."""
    deadline = time.monotonic() + _SECONDS_TO_LISTEN
    while call.home.is_up and time.monotonic() < deadline:
        if webhooks.get(call.space, id).problem or webhooks.is_served(call.space):
            return
        time.sleep(0.05)


def _show(call: Call, view: routines.RoutineView, *, pending: bool, echo: bool) -> None:
    found = webhooks.get(call.space, view.id)
    refusals = found.refusals
    call.answer(
        {
            "routine": view.id,
            "url": found.url,
            "signing_secret": found.signing_secret if found.url else None,
            "pending": pending,
            "needs_review": view.about.needs_review,
            "problem": found.problem,
            "refused": refusals.refused,
            "last_refused": times.iso(refusals.refused_at or None),
            "refusal": refusals.reason or None,
        }
    )
    if found.url is None:
        call.say(bold(view.about.name), " has no webhook now.")
        return
    call.show([[found.url]])  # On one line, however narrow the terminal.
    if found.signing_secret and echo:
        call.show([["Signing secret: ", found.signing_secret]])
    call.hint("POST text or JSON there. Keep it secret: whoever has it can start the routine.")
    if view.about.needs_review:
        call.warn(f"{view.about.review_reason} Requests wait until you run `rota grant`.")
    elif not view.about.enabled:
        call.warn("It is paused, so requests wait until you run `rota resume`.")
    if refusals.refused:
        call.warn(f"{webhooks.refusal_words(refusals)} ({times.readable(refusals.refused_at)})")
    if found.problem:
        call.warn(found.problem)
    elif not call.space.state.relay and not call.home.is_up:
        call.hint("It answers on this computer, while `rota up` is running.")
