"""The checks of what runs need. Each asks that part's own preflight."""

import asyncio
import socket
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from typing import Final
from urllib import request
from urllib.parse import urlsplit

from rota_engine.host import equipment
from rota_engine.host.doctor.finding import Finding, State, fault, first_few
from rota_engine.host.doctor.visit import Visit, routines_and_agents
from rota_engine.host.local import browser as browsers
from rota_engine.host.local import channels, commands, models, vault
from rota_engine.host.local import connectors as kept
from rota_engine.host.system import chromium
from rota_engine.model import powers
from rota_engine.model.channel import Channel
from rota_engine.model.delivery import APPRISE, MAIL, TEXT
from rota_engine.model.errors import RotaError
from rota_engine.rules import sandbox as trial
from rota_engine.views import deliveries, inbox

_SECONDS_TO_CONNECT: Final = 3
_MOST_CAUSES: Final = 10
# The kinds of the Inbox's items that keep a routine from running, and that no other check finds.
_STANDSTILLS: Final = {
    "review": "Waiting for your review",
    "paused": "Paused by Rota",
    "trigger": "With a trigger that fails",
}


def model(visit: Visit) -> Iterator[Finding]:
    home = visit.home
    default = models.default_name(home) or ""
    used = {(use.routine.model_used or default).casefold() for use in visit.uses}
    if not (setups := models.listing(home)):
        try:
            models.find(home, None)
        except RotaError as error:
            yield fault("Model", str(error), in_use=bool(used))
    for setup in setups:
        try:
            yield Finding("Model", State.OK, f"{setup.name} {_try(setup, live=visit.live)}.")
        except RotaError as error:
            yield fault("Model", str(error), in_use=setup.name.casefold() in used)


def _try(setup: models.Setup, *, live: bool) -> str:
    ready = models.ready(setup)
    if live and setup.provider != "embedded":
        from rota_engine.host.supervisor import check_model

        try:
            asyncio.run(check_model(ready))
        except RotaError as error:
            raise RotaError(f"{setup.name}: {error}") from error
        return "answers, and can call tools"
    address = urlsplit(setup.shown_url or "")
    host = address.hostname
    if not host or (request.getproxies().keys() - {"no"} and not request.proxy_bypass(host)):
        return "is set up; it was not asked anything"
    port = address.port or (443 if address.scheme == "https" else 80)
    try:
        socket.create_connection((host, port), _SECONDS_TO_CONNECT).close()
    except (OSError, UnicodeError) as error:
        raise RotaError(
            f"The server of the model {setup.name} cannot be reached at {address.netloc}. "
            "Start it, or add the model again with its new address."
        ) from error
    return "has a server that listens; it was not asked anything"


def sandbox(visit: Visit) -> Iterator[Finding]:
    if lack := trial.lack(subprocess.run):
        kinds = {use.powers for use in visit.uses}
        yield fault("Sandbox", lack, in_use=any(commands.missing(visit.home, it) for it in kinds))
    else:
        yield Finding("Sandbox", State.OK, "Commands can run in one.")


def browser(visit: Visit) -> Iterator[Finding]:
    used = any(powers.BROWSER in use.powers for use in visit.uses)
    found = browsers.status(visit.home)
    if found.program and chromium.is_one(found.program):
        yield Finding("Browser", State.OK, found.program)
    elif program := found.program or found.chosen:
        message = f"{program} does not start. Choose another. `rota browser use` does that."
        yield fault("Browser", message, in_use=used)
    else:
        state = State.BROKEN if used else State.UNUSED
        yield Finding("Browser", state, "None was found.", "Install Chromium, Chrome or Edge.")


def connectors(visit: Visit) -> Iterator[Finding]:
    home = visit.home
    used = {name for use in visit.uses for name in powers.connectors(use.powers)}
    if not (names := sorted(used.union(kept.names(home)))):
        yield Finding("Connectors", State.UNUSED, "None are set up.")
    for name in names:
        try:
            if visit.live:
                from rota_engine.host.connectors import setup

                asyncio.run(setup.look_again(home, name))
            lacks = kept.missing(home, frozenset({f"{powers.CONNECTOR}:{name}"}))
        except RotaError as error:
            lacks = [str(error)]
        if lacks:
            yield fault("Connectors", lacks[0], in_use=name in used)
        else:
            when = "" if visit.live else ", when last asked"
            yield Finding("Connectors", State.OK, f"{name}: {kept.find(home, name).summary}{when}.")


def delivery(visit: Visit) -> Iterator[Finding]:
    home, known = visit.home, channels.listing(visit.home)
    used = {
        name: it for use in visit.uses for name, it in channels.wanted(known, use.routine).items()
    }
    found = [
        fault("Delivery", lack, in_use=name in used)
        for name, channel in ({each.name: each for each in known} | used).items()
        if (lack := channels.unusable(name, channel) or (channel and _flaw(visit, channel)))
    ]
    names = {use.routine.id: use.routine.name for use in visit.uses}
    troubled = [
        Finding("Delivery", State.WARNING, f"{names[id]}: {why}", "The Inbox can send it again.")
        for each in home.each()
        for id, _, why in deliveries.troubles(each.space)
        if id in names
    ]
    if found or troubled:
        yield from found + troubled[:_MOST_CAUSES]
    elif known:
        listed = first_few([each.name for each in known])
        yield Finding("Delivery", State.OK, f"{listed}: set up; nothing was sent.")
    else:
        yield Finding("Delivery", State.UNUSED, "There is no channel. Results stay in Rota.")


def _flaw(visit: Visit, channel: Channel) -> str | None:
    secret = vault.get(visit.home, channel.secret_name) or ""
    if not secret and (channel.user or channel.kind in (APPRISE, TEXT)):
        return (
            f"The {'password' if channel.user else 'address'} of the channel {channel.name} is "
            "gone. Add the channel again. `rota notify add` with --replace does that."
        )
    if visit.live and channel.kind == MAIL:
        from rota_engine.host.delivery import sending
        from rota_engine.host.delivery.letter import READY, Letter

        heard = asyncio.run(sending.send(channel, secret, Letter("", ""), lambda: False))
        if heard.state != READY:
            return f"{channel.name}: {heard.detail}"
    return None


def routines(visit: Visit) -> Iterator[Finding]:
    """Who is held up by what the other checks found, or by a folder, a skill or a standstill."""
    homes = {each.space.id: each for each in visit.home.each()}
    held_up: dict[str, list[str]] = defaultdict(list)
    for use in visit.uses:
        for lack in equipment.missing(homes[use.space], use.routine, use.powers):
            held_up[lack].append(use.routine.name)
    for lack, names in [*held_up.items()][:_MOST_CAUSES]:
        yield fault("Routines", f"{first_few(names)} cannot run: {lack}")
    standing = _at_a_standstill(visit)
    for why, names in standing.items():
        fix = "See the Inbox for the cause and the next step. `rota inbox` shows it."
        yield Finding("Routines", State.WARNING, f"{why}: {first_few(names)}.", fix)
    if held_up or standing:
        return
    if visit.uses:
        yield Finding("Routines", State.OK, f"All have what they need here ({len(visit.uses)}).")
    else:
        yield Finding("Routines", State.UNUSED, "None is active on this computer.")


def _at_a_standstill(visit: Visit) -> dict[str, list[str]]:
    found: dict[str, list[str]] = defaultdict(list)
    for space in (each.space for each in visit.home.each()):
        for view in routines_and_agents(space):
            if view.here and view.about.paused_reason != inbox.PAUSED_BY_USER:
                kinds = {item.kind for item in inbox.attention(view, space.now())}
                for kind in sorted(kinds & _STANDSTILLS.keys()):
                    found[_STANDSTILLS[kind]].append(view.about.name)
    return found
