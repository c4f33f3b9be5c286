"""What each check is given."""

from dataclasses import dataclass

from rota_engine.host.home import Home
from rota_engine.model.powers import Powers
from rota_engine.model.routine import Routine
from rota_engine.rules import powers
from rota_engine.views import routines
from rota_engine.views.editing import routine_of
from rota_sync.space import Space


@dataclass(frozen=True)
class Use:
    """An active routine or agent that this computer holds or stands by for."""

    space: str
    routine: Routine
    powers: Powers


@dataclass(frozen=True)
class Visit:
    """With `live`, checks may spend tokens, start connectors and sign in to mail servers."""

    home: Home
    uses: list[Use]
    live: bool


def routines_and_agents(space: Space) -> list[routines.RoutineView]:
    return routines.listing(space) + [view for view in routines.others(space) if view.is_agent]


def uses_in(home: Home) -> list[Use]:
    found = []
    for space in (each.space for each in home.each()):
        for view in routines_and_agents(space):
            if view.about.enabled and (view.here or view.about.standby == space.device):
                routine = routine_of(space, view.id)
                found.append(Use(space.id, routine, powers.asked(routine)))
    return found
