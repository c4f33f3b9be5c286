"""`rota grant`, `revoke` and `switches`."""

from difflib import unified_diff

import click

from rota_clients.cli import details, layout, names, shapes, sync
from rota_clients.cli.call import Call, command
from rota_clients.cli.text import Part, bold, dim, green, red, yellow
from rota_clients.cli.waiting import catch_up
from rota_engine.host import consent, placement
from rota_engine.model.errors import RotaError
from rota_engine.ops import grants
from rota_engine.rules import switches
from rota_engine.views import routines
from rota_engine.views.grants import Change, Review
from rota_engine.views.status import find_device


@command("grant", "rota grant Fix", "rota grant Fix --trust phone", "rota grant Fix --show")
@names.routine_argument
@click.option("--trust", multiple=True, metavar="DEVICE", help="Let it answer calls and reviews.")
@click.option("--distrust", multiple=True, metavar="DEVICE", help="No longer let it.")
@click.option("--show", is_flag=True, help="Only show what would be approved.")
def grant(
    call: Call, routine: str, trust: tuple[str, ...], distrust: tuple[str, ...], show: bool
) -> None:
    """Review what a routine may do, and approve it.

    Do this on the computer that runs it, or on a device that was trusted there.
    """
    space = call.space
    if not routines.find(space, routine, chats=True).here:
        catch_up(call)
    view = routines.find(space, routine, chats=True)
    review = consent.review(call.home, view.id)
    trusted = {find_device(space, name).id for name in trust} - {space.device}
    answerers = {*review.answerers, *trusted}
    answerers -= {find_device(space, name).id for name in distrust}
    named = sorted(space.devices()[id].name for id in answerers)
    call.say(bold(view.about.name), dim(f"  {review.why or 'Nothing needs review.'}"))
    _show(call, review, named)
    if show:
        call.answer(shapes.routine(view) | _shape(review, named))
        return
    if review.hindrance:
        raise RotaError(review.hindrance)
    # A routine that needs no grant may have one all the same, for the devices that it names.
    renews = view.here and answerers and review.changes
    if review.why or renews or answerers != set(review.answerers):
        call.confirm(f"{view.about.name} will be able to do all this with nobody watching.")
        consent.give(call.home, view.id, review.token, sorted(answerers))
        sync.send_now(call, "The approval")
        holder = view.device.name if view.device else ""
        signed = consent.review(call.home, view.id).why is None
        call.say("Approved." if signed else f"Approved. {holder} signs it when it hears of it.")
    call.answer(shapes.routine(routines.get(space, view.id)) | _shape(review, named))
    for text in placement.missing_here(call.home, view.id) if view.here else ():
        call.warn(text)


def _shape(review: Review, named: list[str]) -> shapes.Shape:
    return {
        "powers": [power._asdict() for power in review.powers],
        "terms": review.terms,
        "changes": [change._asdict() for change in review.changes],
        "trusted": named,
    }


def _show(call: Call, review: Review, named: list[str]) -> None:
    call.show([[], [bold("It may")]])
    for power in review.powers:
        _item(call, "+ " if power.new else "- ", green(power.words) if power.new else power.words)
        if power.risk:
            _item(call, "  ", yellow(power.risk))
    show_terms(call, review)
    for change in review.changes:
        call.show([[], [bold(f"Changed since the last approval: {change.label}")]])
        for line in _diff(change):
            _item(call, f"{line[0]} ", {"+": green, "-": red}.get(line[0], dim)(line[1:]))
    if named:
        call.show([[]])
        call.say(f"It also takes approvals from {', '.join(named)}, but never for full access.")
    call.show([[]])


def show_terms(call: Call, review: Review) -> None:
    call.show([[], [bold("As long as these stay the same")]])
    call.pairs([(label, [text]) for label, text in review.terms.items()])


def _diff(change: Change) -> list[str]:
    lines = unified_diff(change.before.splitlines(), change.after.splitlines(), n=1, lineterm="")
    return [line for line in list(lines)[2:] if not line.startswith("@@")]


def _item(call: Call, mark: str, text: Part) -> None:
    call.show(layout.hanging(f"  {mark}", [text], call.out.width))


@command()
@names.routine_argument
def revoke(call: Call, routine: str) -> None:
    """Take back a routine's grant, from any device.

    Its run stops, and it needs review before it runs again. To take back only some powers, use
    `rota edit` with --mode or --deny.
    """
    catch_up(call)
    id = routines.find(call.space, routine, deleted=None, chats=True).id
    revoked = grants.revoke(call.space, id)
    sync.send_now(call, "The revocation")
    details.report(call, id, "Revoked the grant of" if revoked else "There is no grant for")


@command("switches")
def list_switches(call: Call) -> None:
    """List the tools that --allow and --deny switch."""
    rows = [
        (switches.usage(kind), meaning.words.format(meaning.value))
        for kind, meaning in switches.SWITCHES.items()
    ]
    call.answer([{"switch": switch, "may": words} for switch, words in rows])
    call.pairs([(switch, [words]) for switch, words in rows])
    call.hint("All need `rota grant`, except git-fetch, and web for a routine with no folder.")
