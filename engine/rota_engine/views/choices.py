"""What an editor can offer to choose from."""

from collections.abc import Sequence
from contextlib import suppress

from rota_engine.model import facts as kinds
from rota_engine.model.errors import BadInput
from rota_engine.model.routine import MODES
from rota_engine.rules import fields
from rota_engine.views.routines import RoutineView
from rota_sync.space import Space


def modes() -> list[str]:
    """The permission modes that a routine can be saved with."""
    allowed = []
    for mode in MODES:
        with suppress(BadInput):
            allowed.append(fields.stored({"mode": mode}, None, 0)["mode"])
    return allowed


def registered_folders(space: Space) -> list[str]:
    """The names under which runners have registered folders."""
    runners = (device for device in space.devices().values() if device.can_run)
    lists = (space.facts.top(device.id, kinds.FOLDERS) for device in runners)
    return sorted({name for fact in lists if fact for name in fact.body(kinds.Folders).names})


def model_names(views: Sequence[RoutineView]) -> list[str]:
    """Runners keep their models to themselves, so the names in use are all there is."""
    return sorted({view.about.model for view in views if view.about.model})
