"""Project folders. A routine syncs only a folder's name; each runner says which path that is."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rota_engine.host.home import Home
from rota_engine.model import facts as kinds
from rota_engine.model.errors import BadInput, RotaError
from rota_engine.model.routine import Routine
from rota_engine.rules import fields
from rota_engine.views import folders as view


def checked(home: Home, typed: str | Path) -> Path:
    try:
        path = Path(os.path.expanduser(typed)).absolute()  # noqa: PTH111 (never raises)
        str(path).encode()
        usable = bool(str(typed).strip()) and path.is_dir() and os.access(path, os.R_OK | os.X_OK)
    except (OSError, ValueError):
        usable = False
    if not usable:
        raise BadInput(
            f"{str(typed)!r} is not a folder that can be read. Check the path.", "folder"
        )
    if path.resolve().is_relative_to(home.path.resolve()):
        raise BadInput("That folder is in Rota's own home. Choose a project's folder.", "folder")
    # A link stays a link, so that it can be pointed elsewhere later.
    return path.resolve() if ".." in path.parts else path


def chosen(home: Home, typed: str | Path) -> tuple[str, Path]:
    """The name and path of a folder given by its path, or by the name it is registered under."""
    known = registered(home)
    name = str(typed)
    if name in known and not Path(name).is_dir():
        return name, checked(home, known[name])
    path = checked(home, typed)
    name = next((name for name, other in known.items() if other == path), path.name or "root")
    return fields.folder_name(name.replace("\\", "-")), path


def registered(home: Home) -> dict[str, Path]:
    return {name: Path(path) for name, path in view.registered(home.space).items()}


def register(home: Home, typed: str | Path, name: str | None = None) -> tuple[str, Path]:
    """Let any routine on this runner use a folder, by asking for its name."""
    path = checked(home, typed)
    name = fields.folder_name(name or path.name or "root")
    with home.store.transaction():
        home.store.set_setting(
            home.space.own(view.REGISTERED), view.registered(home.space) | {name: str(path)}
        )
        announce(home)
    return name, path


def unregister(home: Home, name: str) -> None:
    with home.store.transaction():
        known = view.registered(home.space)
        if known.pop(name, None) is None:
            raise BadInput(f"No folder is registered as {name!r}. `rota folder list` shows them.")
        home.store.set_setting(home.space.own(view.REGISTERED), known)
        announce(home)


def announce(home: Home) -> None:
    """Let the other devices choose among the names, and only the names, of these folders."""
    space, names = home.space, sorted(registered(home))
    with home.store.transaction():
        last = space.facts.top(space.device, kinds.FOLDERS)
        said = last.body(kinds.Folders).names if last else []
        if names != said and space.devices()[space.device].can_run:
            body, number = kinds.Folders(names), last.number + 1 if last else 1
            space.facts.add(space.facts.make(kinds.FOLDERS, space.device, body, number=number))


def bind(home: Home, routine: str, name: str, path: Path) -> None:
    """Give one routine a path, for whenever it asks for that name."""
    with home.store.transaction():
        bound = home.store.setting(home.space.own(view.BOUND + routine), {})
        home.store.set_setting(home.space.own(view.BOUND + routine), bound | {name: str(path)})


@contextmanager
def binding(home: Home, routine: str, name: str, path: Path | None) -> Iterator[None]:
    """Bind before the block, so that a run that follows has its folder; undo if it fails."""
    before = home.store.setting(home.space.own(view.BOUND + routine))
    if path:
        bind(home, routine, name, path)
    try:
        yield
    except RotaError:
        home.store.set_setting(home.space.own(view.BOUND + routine), before)
        raise


def path_for(home: Home, routine: str, name: str | None) -> Path | None:
    path = view.path_for(home.space, routine, name or "")
    return Path(path) if path else None


def missing(home: Home, routine: Routine) -> str | None:
    path = path_for(home, routine.id, routine.folder)
    if not routine.folder or (path and os.access(path, os.R_OK) and path.is_dir()):
        return None
    if path:
        # This is synced with the run's outcome, and paths stay on their computer.
        return (
            f"Its folder {routine.folder!r} is gone or cannot be read. Put it back, or choose "
            "another with `rota install ROUTINE --folder DIR`."
        )
    return (
        f"It needs its folder {routine.folder!r}. Register one under that name with `rota folder "
        "add DIR --name NAME`. Or choose one with `rota install ROUTINE --folder DIR`."
    )
