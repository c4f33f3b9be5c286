"""The checks of the home and of what keeps Rota running."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from rota_engine.host import service as services
from rota_engine.host.doctor.finding import Finding, State, fault, first_few
from rota_engine.host.doctor.visit import Visit
from rota_engine.host.local import channels, vault
from rota_engine.views import restored

_LOW: Final = 2**30
_FULL: Final = 50 * 2**20
_MEND: Final = (
    "Stop Rota and move rota.db away. Then restore a backup, or pair again to get everything from "
    "the relay. `rota backup restore` and `rota join` do that."
)


def store(visit: Visit) -> Iterator[Finding]:
    file = visit.home.path / "rota.db"
    if visit.home.store.rows("PRAGMA quick_check(1)")[0][0] != "ok":
        yield Finding("Store", State.BROKEN, f"{file} is damaged.", _MEND)
    elif not os.access(file, os.W_OK):
        yield fault("Store", f"{file} cannot be written. Check its owner and permissions.")
    else:
        yield Finding("Store", State.OK, f"{file} is whole ({_size(file.stat().st_size)}).")
    if restored.is_held(visit.home.store):
        yield fault("Store", restored.HELD, in_use=bool(visit.uses))


def keys(visit: Visit) -> Iterator[Finding]:
    home = visit.home
    for space in (each.space for each in home.each()):
        device = space.devices()[space.device]
        name = space.charter.name if space.shared else "your space"
        if device.removed:
            cause = f"This device, {device.name}, was removed from {name}."
            yield Finding("Keys", State.BROKEN, cause, "Pair it again. `rota join` does that.")
        elif space.keyring:
            yield Finding("Keys", State.OK, f"This device, {device.name}, can open {name}.")
    if sys.platform != "win32" and home.path.stat().st_mode & 0o011:
        for path in (home.path / "rota.db", home.path / "secrets.json"):
            if path.exists() and path.stat().st_mode & 0o044:
                fix = f"Run `chmod 600 {shlex.quote(str(path))}`."
                yield Finding("Keys", State.WARNING, f"Other users can read {path}.", fix)


def secrets(visit: Visit) -> Iterator[Finding]:
    names = vault.names(visit.home)
    if not names:
        yield Finding("Secrets", State.UNUSED, "None are kept.")
    elif gone := [name for name in names if vault.get(visit.home, name) is None]:
        owners = {each.secret_name: each.name for each in channels.stored(visit.home.store)}
        kept_as = dict.fromkeys(name.partition(" part ")[0] for name in gone)
        shown = [f"channel {owners[name]}" if name in owners else name for name in kept_as]
        yield fault("Secrets", f"These are gone: {first_few(shown)}. Enter them again.")
    else:
        yield Finding("Secrets", State.OK, f"All can be read ({len(names)}).")


def service(path: Path, *, is_up: bool, needed: bool) -> Iterator[Finding]:
    """`needed`: some routine here waits for its schedule or for a trigger."""
    found = services.status(path)
    fix = "Install the service. `rota service install` does that."
    if found.problem:
        yield fault("Service", found.problem)
    elif found.installed:
        how = "waits for the other `rota up` to stop" if found.waiting else "is running"
        yield Finding("Service", State.OK, f"It {how}, under {found.system}.")
    elif is_up:
        detail = "Rota is running, but will not start again after a crash or a restart."
        yield Finding("Service", State.WARNING, detail, fix)
    elif needed:
        detail = "Rota is not running, so no routine starts by itself here."
        yield Finding("Service", State.BROKEN, detail, f"{fix} Or run `rota up`.")
    else:
        yield Finding("Service", State.UNUSED, "It is not installed.")


def disk(path: Path) -> Iterator[Finding]:
    there = next(folder for folder in (path, *path.parents) if folder.exists())
    free = shutil.disk_usage(there).free
    if free >= _LOW:
        yield Finding("Disk", State.OK, f"{_size(free)} are free.")
    else:
        message = f"Only {_size(free)} are free. Make room: a run that cannot be recorded waits."
        yield fault("Disk", message, in_use=free < _FULL)


def _size(count: int) -> str:
    return f"{count / 2**30:.1f} GB" if count >= 2**30 else f"{count / 2**20:.1f} MB"
