"""What can be done to a routine from more than one screen."""

from urllib.parse import quote

from rota_clients.app.session import App
from rota_engine.ops import routines, runs
from rota_engine.views import routines as routine_views
from rota_engine.views.runs import RunView


def route_of_run(view: RunView) -> str:
    """By its occurrence, which a run keeps from the queue to its end."""
    route = _route_of_occurrence(view.routine, view.occurrence)
    return f"{route}/{quote(view.id, safe='')}" if view.twice else route


def _route_of_occurrence(routine: str, occurrence: str) -> str:
    return f"/routines/{routine}/runs/{quote(occurrence, safe='')}"


async def run_and_watch(app: App, id: str) -> None:
    occurrence = runs.request(app.space, id)
    await app.device.saved()
    await app.go(_route_of_occurrence(id, occurrence))


def toggle(app: App, id: str) -> None:
    enabled = routine_views.get(app.space, id).about.enabled
    (routines.pause if enabled else routines.resume)(app.space, id)


async def delete(app: App, id: str) -> None:
    routines.delete(app.space, id)
    await app.device.saved()
    await app.go("/")
    app.say("Moved to the trash", undo=app.writes(routines.undelete, app.space, id))
