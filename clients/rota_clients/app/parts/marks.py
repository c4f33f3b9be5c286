"""How states look: always an icon and a word, never a colour alone."""

from collections import Counter
from collections.abc import Sequence
from typing import Final, NamedTuple

import flet as ft

from rota_clients.app import theme
from rota_clients.app.parts import kit
from rota_clients.app.words import few
from rota_engine.model.agent import ACTIVE
from rota_engine.model.run import Status
from rota_engine.rules.wording import relative
from rota_engine.views.agents import AgentView
from rota_engine.views.routines import RoutineView

_STRIP_LENGTH: Final = 7


class Mark(NamedTuple):
    icon: ft.IconData
    colour: str
    word: str


REVIEW: Final = Mark(ft.Icons.GPP_MAYBE_OUTLINED, theme.WARNING, "Needs review")
_STATUSES: Final[dict[str, tuple[ft.IconData, str]]] = {
    Status.QUEUED: (ft.Icons.HOURGLASS_TOP_ROUNDED, theme.BUSY),
    Status.RUNNING: (ft.Icons.TIMELAPSE, theme.BUSY),
    Status.COMPLETED: (ft.Icons.CHECK_CIRCLE, theme.ACCENT),
    Status.FAILED: (ft.Icons.CANCEL, theme.DANGER),
    Status.NEEDS_PERMISSION: (ft.Icons.LOCK, theme.WARNING),
    Status.CANCELLED: (ft.Icons.STOP_CIRCLE_OUTLINED, theme.MUTED),
    Status.INTERRUPTED: (ft.Icons.WARNING_ROUNDED, theme.WARNING),
    Status.SKIPPED: (ft.Icons.REDO, theme.MUTED),
}


def of_status(status: str) -> Mark:
    return Mark(*_STATUSES.get(status, (ft.Icons.HELP_OUTLINE, theme.MUTED)), status.capitalize())


def tone(status: str) -> kit.Tone:
    """For the notice that gives a run's reason."""
    if status in (Status.COMPLETED, Status.CANCELLED):
        return "note"
    return "danger" if status == Status.FAILED else "warning"


def is_active(view: RoutineView) -> bool:
    """Whether there is a run for Stop to end. What triggers have queued is cancelled apart."""
    return view.activity == Status.RUNNING or bool(view.activity and not view.about.queued)


def of_routine(view: RoutineView, now: float) -> Mark:
    """What a routine is doing, or when it next will."""
    if view.deleted is not None:
        return Mark(ft.Icons.DELETE_OUTLINE, theme.MUTED, "Deleted")
    if is_active(view):
        return of_status(view.activity or "")
    if view.about.problem:
        return Mark(ft.Icons.ERROR_OUTLINE, theme.DANGER, "Cannot run")
    if view.about.needs_review:
        return REVIEW
    if view.about.refused:
        return of_status(Status.NEEDS_PERMISSION)
    if not view.about.enabled:
        return Mark(ft.Icons.PAUSE_CIRCLE_OUTLINE, theme.MUTED, "Paused")
    if not view.device:
        word = "On its way" if view.moving_to else "Not installed"
        return Mark(ft.Icons.WARNING_AMBER_ROUNDED, theme.WARNING, word)
    if view.overdue:
        return Mark(ft.Icons.WARNING_AMBER_ROUNDED, theme.WARNING, "Overdue")
    if view.about.queued:
        return of_status(Status.QUEUED)._replace(word=f"{view.about.queued:,} queued")
    if view.about.troubles:
        return Mark(ft.Icons.WARNING_AMBER_ROUNDED, theme.WARNING, "Check its trigger")
    if view.next_run:
        return Mark(ft.Icons.SCHEDULE, theme.MUTED, relative(view.next_run, now).capitalize())
    if view.about.triggers:
        return Mark(ft.Icons.BOLT, theme.MUTED, "On a trigger")
    return Mark(ft.Icons.TOUCH_APP_OUTLINED, theme.MUTED, "On request")


def of_agent(agent: AgentView, now: float) -> Mark:
    """As for a routine while there is news, and otherwise whether it would work."""
    view, mark = agent.view, of_routine(agent.view, now)
    if mark.colour != theme.MUTED or view.deleted is not None or not view.about.enabled:
        return mark
    if agent.resting:
        word = "Resting" if agent.state == ACTIVE else agent.state.capitalize()
        return Mark(ft.Icons.BEDTIME_OUTLINED, theme.MUTED, word)
    return Mark(ft.Icons.CHECK_CIRCLE_OUTLINE, theme.ACCENT, "Active")


def labelled(mark: Mark, size: float = 13) -> ft.Control:
    word = kit.text(mark.word, size, theme.MEDIUM, mark.colour, lines=1)
    return kit.row(ft.Icon(mark.icon, mark.colour, size + 3), word, gap=6, tight=True)


def quiet(why: str | None) -> ft.Control | None:
    """Why a result came with no badge and no message."""
    icon = ft.Icon(ft.Icons.NOTIFICATIONS_OFF_OUTLINED, theme.MUTED, 16)
    return kit.row(icon, kit.muted(f"Kept quiet: {why}", 13, expand=True)) if why else None


def strip(recent: Sequence[str]) -> ft.Control:
    """The latest outcomes, oldest first. Success is a dot, so that trouble stands out by shape."""
    shown = recent[:_STRIP_LENGTH]
    icons = [ft.Icon(ft.Icons.CIRCLE, theme.LINE, 8, width=14) for _ in range(_STRIP_LENGTH)]
    for icon, status in zip(reversed(icons), shown, strict=False):
        mark = of_status(status)
        icon.color = mark.colour
        if status != Status.COMPLETED:
            icon.icon, icon.size = mark.icon, 13
    summary = ", ".join(f"{number} {status}" for status, number in Counter(shown).items())
    label = f"Recent runs: {summary or 'none'}"
    return ft.Semantics(
        content=kit.row(*icons, gap=0, tight=True), label=label, exclude_semantics=True
    )


def badge(words: str) -> ft.Control:
    label = kit.text(words, 11, theme.STRONG, ft.Colors.ON_PRIMARY)
    return ft.Container(label, bgcolor=theme.ACCENT, padding=kit.pad(7, 1), border_radius=10)


def counter(number: int) -> ft.Control | None:
    return badge(few(number)) if number else None
