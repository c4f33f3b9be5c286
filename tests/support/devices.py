"""Devices in the test's own process, talking to a real relay."""

import asyncio

from rota_engine.host.home import Home
from rota_engine.ops import devices, relay


def founder(path, server):
    """A home that has connected the relay, and its recovery key."""
    home = Home(path)
    devices.rename(home.space, home.space.devices()[home.space.device], path.name)
    connected = asyncio.run(relay.connect(home.space, server.url, server.token))
    relay.recovery_key_shown(home.space)
    return home, connected.recovery_key


def paired(inviter, path, role="runner"):
    """The home at `path`, after joining the inviter's space under the folder's name."""
    home = Home(path)

    async def pair():
        invitation = await devices.invite(inviter.space, role)
        await asyncio.gather(
            devices.await_newcomer(inviter.space, invitation),
            devices.join(home.space, invitation.link, path.name),
        )

    asyncio.run(pair())
    return home


def sync(*homes):
    """Sync each once, in this order."""
    for home in homes:
        asyncio.run(relay.sync(home.space))
