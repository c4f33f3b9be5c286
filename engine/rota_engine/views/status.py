"""How this device stands with its space."""

from typing import NamedTuple

from rota_engine.model.errors import BadInput
from rota_sync import intake
from rota_sync.space import Device, Space


class SyncStatus(NamedTuple):
    space: str
    device: Device
    relay: str | None
    connected: bool  # Whether a resident link, such as that of `rota up`, is at the log's head.
    pending: int  # Saved here, and not yet read back from the relay.
    last_synced: float | None
    problem: str | None
    forked: bool
    set_aside: list[intake.SetAside]


def sync_status(space: Space) -> SyncStatus:
    state = space.state
    return SyncStatus(
        space=space.id,
        device=space.devices()[state.device],
        relay=state.relay,
        connected=bool(state.connected),
        pending=len(space.outbox),
        last_synced=state.relay_time,
        problem=state.problem,
        forked=space.rival is not None,
        set_aside=intake.set_aside(space),
    )


def devices(space: Space, *, removed: bool = False) -> list[Device]:
    """This device first."""
    me = space.device
    found = [device for device in space.devices().values() if removed or not device.removed]
    return sorted(found, key=lambda device: (device.id != me, device.removed))


def find_device(space: Space, typed: str) -> Device:
    from rota_engine.rules.fields import folded

    wanted, known = folded(typed), devices(space)
    found = [device for device in known if folded(device.name) == wanted]
    found = found or [
        device for device in known if len(wanted) > 3 and device.id.startswith(wanted)
    ]
    if len(found) == 1:
        return found[0]
    choices = ", ".join(f"{device.name} ({device.id[:8]})" for device in found or known)
    cause = "Several devices are" if found else "No device is"
    raise BadInput(f"{cause} called {typed!r}. Choose from: {choices}.", "device")


def only_runner(space: Space) -> bool:
    me = space.device
    return all(device.id == me for device in space.devices().values() if device.can_run)
