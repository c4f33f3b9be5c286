"""A routine's triggers, in words: in the list, and on its screen with their queue."""

from typing import Final, NamedTuple

import flet as ft

from rota_clients.app import theme, words
from rota_clients.app.parts import kit
from rota_clients.app.parts.dialogs import Dialog
from rota_clients.app.parts.live import live
from rota_clients.app.session import App, explain
from rota_engine.model import trigger as model
from rota_engine.model.schedule import Manual, Schedule
from rota_engine.model.trigger import Trigger
from rota_engine.ops import queues, runs
from rota_engine.views.routines import RoutineView
from rota_engine.views.triggers import described


class Kind(NamedTuple):
    icon: ft.IconData
    name: str
    detail: str


KINDS: Final = {
    model.PAGE: Kind(
        ft.Icons.DIFFERENCE_OUTLINED,
        "A page changes",
        "The run gets what has changed. An unchanged page costs nothing.",
    ),
    model.FEED: Kind(ft.Icons.RSS_FEED, "A feed has a new entry", "Each new entry makes one run."),
    model.GITHUB: Kind(ft.Icons.CODE, "An event on GitHub", "Each new event makes one run."),
    model.CONNECTOR: Kind(
        ft.Icons.EXTENSION_OUTLINED, "A connector lists something new", "Each item makes one run."
    ),
    model.WEBHOOK: Kind(
        ft.Icons.WEBHOOK,
        "A webhook is called",
        "Each request to a secret address makes one run. You get the address after saving.",
    ),
    model.AFTER: Kind(
        ft.Icons.SUBDIRECTORY_ARROW_RIGHT,
        "Another routine ends",
        "The run gets that routine's result, from whichever device ran it.",
    ),
    model.AUTOPILOT: Kind(
        ft.Icons.EXPLORE_OUTLINED,
        "Autopilot",
        "The first run starts at once, and each run picks the time of the next.",
    ),
}


def is_manual(view: RoutineView) -> bool:
    return isinstance(Schedule.from_json(view.about.stored_schedule).rule, Manual)


def when(app: App, view: RoutineView) -> str:
    """Its schedule, or without one its first trigger; and how many more there are."""
    schedule = view.about.schedule + words.zone_remark(view, app.device.zone)
    others = [said for _, said in described(app.space, view.about.triggers)]
    if others and is_manual(view):
        first = words.sentence(others[0].partition(" (checked")[0])
        return f"{first}, and {len(others) - 1} more" if others[1:] else first
    return f"{schedule}, and {words.count(len(others), 'trigger')}" if others else schedule


def line(trigger: Trigger, said: str, *trailing: kit.Child) -> ft.Control:
    icon = ft.Icon(KINDS[trigger.kind].icon, theme.MUTED, 20)
    text = kit.text(words.sentence(said), 13, expand=True)
    return kit.group(kit.row(icon, text, *trailing, gap=12))


def can_try(app: App, trigger: Trigger) -> bool:
    return app.can_run and trigger.kind in model.WATCHES


async def try_out(app: App, id: str, trigger: Trigger) -> None:
    assert app.computer
    seen: list[ft.Control] = []
    shown = live(lambda: len(seen), lambda _: seen[0] if seen else kit.waiting("Looking…"))
    Dialog(app).show("What it sees now", "This starts no run.", shown, cancel="Close")
    try:
        text = await app.computer.try_trigger(id, trigger)
        seen.append(kit.well(ft.SelectionArea(kit.text(words.visible(text), 13))))
    except Exception as error:
        seen.append(kit.notice(explain(error), tone="danger"))


def of_routine(app: App, id: str) -> ft.Control:
    def read() -> tuple[list[tuple[Trigger, str]], int]:
        about = app.view(id).about
        return described(app.space, about.triggers), about.queued

    def row(trigger: Trigger, said: str) -> ft.Control:
        attempt = kit.button("Try", app.on(try_out, app, id, trigger), kind="quiet")
        return line(trigger, said, attempt if can_try(app, trigger) else None)

    def draw(state: tuple[list[tuple[Trigger, str]], int]) -> ft.Control | None:
        found, queued = state
        if not (found or queued):
            return None
        queue = kit.row(
            ft.Icon(ft.Icons.HOURGLASS_TOP_ROUNDED, theme.BUSY, 20),
            kit.text(f"{queued:,} in its queue", 13, theme.MEDIUM, expand=True),
            kit.button("Cancel…", app.on(_cancel_queue, app, id), kind="quiet"),
            gap=12,
        )
        rows = (row(*each) for each in found)
        return kit.column(ft.Divider(), *rows, kit.group(queue) if queued else None, gap=14)

    return live(app.cached(read), draw)


def _cancel_queue(app: App, id: str) -> None:
    async def cancel() -> None:
        count, left = await queues.empty(app.space, id)
        runs.stop(app.space, id, chat=False)
        app.say(f"Cancelled {count:,}. {words.plain(left or '')}".strip(), error=bool(left))

    Dialog(app).show(
        "Cancel what is queued?",
        "A run that is going stops, and nothing in the queue makes a run.",
        confirm="Cancel them",
        action=cancel,
        cancel="Keep them",
        danger=True,
    )
