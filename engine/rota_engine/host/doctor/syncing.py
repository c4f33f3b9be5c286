"""The checks of the relay, and of this computer's clock against the relay's."""

import asyncio
from collections.abc import Iterator
from typing import Final

from rota_engine.host.doctor.finding import Finding, State, fault
from rota_engine.host.doctor.visit import Visit
from rota_engine.host.local import watchdog
from rota_engine.views.status import sync_status
from rota_sync.errors import SyncError
from rota_sync.link import converse
from rota_sync.protocol import FULL, Session
from rota_sync.space import Space

_NOTICEABLE: Final = 30
_HARMFUL: Final = 300
_IF_IT_LASTS: Final = (
    "If that lasts over a minute, it may lack the proxy or the certificates that this shell has. "
    "Start it again from here. `rota service install` does that."
)


def relay(visit: Visit) -> Iterator[Finding]:
    spaces = [each.space for each in visit.home.each() if each.space.state.relay]
    gaps: list[float] = []
    if not spaces:
        yield Finding("Relay", State.UNUSED, "None is set up. One computer needs none.")
    for space in spaces:
        whose = f"{space.charter.name}: " if space.shared else ""
        for found in _of_a_space(visit, space, gaps):
            yield found._replace(detail=whose + found.detail)
    if gaps:
        yield clock(max(gaps, key=abs))
    else:
        state = State.UNCHECKED if spaces else State.UNUSED
        yield Finding("Clock", state, "There is no relay's time to compare it with.")


def _of_a_space(visit: Visit, space: Space, gaps: list[float]) -> Iterator[Finding]:
    before = sync_status(space)  # The greeting may clear its problem.
    try:
        asyncio.run(_greet(space, gaps))
    except SyncError as error:
        yield fault("Relay", str(error))
    else:
        yield (found := _standing(space))
        if found.state == State.OK and before.problem and visit.home.is_up:
            detail = f"The running Rota is not connected, though. It says: {before.problem}"
            yield Finding("Relay", State.WARNING, detail, _IF_IT_LASTS)
    if problem := watchdog.problem(visit.home.in_space(space)):
        yield Finding("Relay", State.BROKEN, "The watchdog cannot alert you.", problem)


async def _greet(space: Space, gaps: list[float]) -> None:
    """Adds how far this clock is ahead, which even a relay that refuses the device gives away."""
    session, heard = Session(space), list[float]()

    def on_frame() -> None:
        if not heard:
            heard.append(space.now())
            gaps.append(heard[0] - session.relay_time)

    address = space.state.relay or ""
    async with converse(space.store.platform, address, space.id, session, on_frame) as talk:
        await talk.until(lambda: session.welcomed)


def _standing(space: Space) -> Finding:
    found = sync_status(space)
    if found.set_aside:
        message = "Some of its records could not be used. `rota status` says why, and what to do."
        return fault("Relay", message)
    # Any other problem is from a try that this one has overtaken.
    if found.problem and (found.connected or found.problem == FULL):
        return fault("Relay", found.problem)
    return Finding("Relay", State.OK, f"{found.relay} accepts this device.")


def clock(ahead: float) -> Finding:
    if abs(ahead) < _NOTICEABLE:
        return Finding("Clock", State.OK, "It agrees with the relay's.")
    message = (
        f"It is {abs(ahead):.0f} seconds {'ahead of' if ahead > 0 else 'behind'} the relay's. "
        "Turn on automatic time, here and on the relay's server: routines start by this clock."
    )
    return fault("Clock", message, in_use=abs(ahead) >= _HARMFUL)
