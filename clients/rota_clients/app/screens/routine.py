"""One routine: how it is set up, where it runs, and its runs."""

import flet as ft

from rota_clients.app import theme, words
from rota_clients.app.parts import (
    actions,
    kit,
    marks,
    organizations,
    refusals,
    results,
    spend,
    switcher,
    tools,
    transfer,
    triggers,
    webhook,
)
from rota_clients.app.parts.charts import charts
from rota_clients.app.parts.lists import entry, paged
from rota_clients.app.parts.live import bound, live
from rota_clients.app.parts.location import before_running, location
from rota_clients.app.parts.standby import standby
from rota_clients.app.session import App, Handler, Screen
from rota_engine.ops import routines as routine_ops
from rota_engine.ops import runs as run_ops
from rota_engine.rules.wording import duration
from rota_engine.views import agents, editing, inbox, runs
from rota_engine.views.ledger import Ledger
from rota_engine.views.refusals import pending
from rota_engine.views.routines import RoutineView
from rota_engine.views.runs import RunView
from rota_engine.views.statistics import summarise


def build(app: App, id: str) -> Screen:
    if app.view(id).is_agent:
        from rota_clients.app.screens import agent

        return agent.build(app, id)
    page = RoutinePage(app, id)
    chat = kit.icon_button(ft.Icons.CHAT_BUBBLE_OUTLINE, "Chat", app.link(f"/chats/{id}"))
    body, header, buttons = page.notices(), [page.menu(), chat], page.buttons(dry=True)
    if app.narrow:
        body += [kit.row(*buttons[::-1]), page.facts(), page.history(), page.figures()]
        body += [page.setup(), page.spending()]
    else:
        left = kit.group(kit.column(page.history(), page.spending(), gap=20), expand=True)
        details = kit.section("Details", kit.column(page.facts(), page.setup()))
        right = kit.group(ft.Container(details, width=312))
        body += [page.figures(), kit.row(left, right, gap=20, top=True)]
        header += buttons
    return Screen(lambda: app.view(id).about.name, body, header, back="/")


class RoutinePage:
    """The pieces of the screen. An agent's is made of them too."""

    def __init__(self, app: App, id: str) -> None:
        self._app, self._id = app, id
        self._routine = app.cached(lambda: editing.routine_of(app.space, id))
        self._runs = app.cached(lambda: runs.history(app.space, id))

    @property
    def _view(self) -> RoutineView:
        return self._app.view(self._id)

    def notices(self) -> list[kit.Child]:
        return [
            live(lambda: self._view.about.description, lambda d: kit.muted(d, 14) if d else None),
            live(self._warnings, lambda all: kit.column(*map(kit.notice, all)) if all else None),
            live(self._review_reason, self._review),
            live(self._app.cached(self._refused), self._refusal),
        ]

    def history(self) -> ft.Control:
        nothing = kit.empty(
            ft.Icons.HISTORY, "No runs yet", "Each run will be here, with its result."
        )
        rows = paged(
            self._app, self._runs, self._run, nothing, key=lambda r: (r.occurrence, r.id), size=8
        )
        return kit.section("Runs", rows)

    def figures(self) -> ft.Control:
        return live(lambda: summarise(self._runs()), lambda numbers: charts(self._app, numbers))

    def spending(self) -> ft.Control:
        app, id = self._app, self._id
        # An agent's budget also covers the runs of its routines.
        return live(
            lambda: self._view.is_agent or bool(self._runs()),
            lambda shown: spend.of_routine(app, id) if shown else None,
        )

    def facts(self) -> ft.Control:
        app, id = self._app, self._id
        return kit.card(
            self._schedule(),
            triggers.of_routine(app, id),
            ft.Divider(),
            location(app, self._view),
            standby(app, id),
            live(lambda: self._view.about.agent, self._agent),
            padding=16,
            gap=14,
        )

    def setup(self) -> ft.Control:
        card = kit.card(live(self._setup, _draw_setup), padding=16)
        return kit.column(webhook.of_routine(self._app, self._id), card)

    def buttons(self, *, dry: bool) -> list[ft.Control]:
        """The main one is last."""
        app, id = self._app, self._id
        main = live(
            lambda: (marks.is_active(self._view), self._view.deleted),
            self._main_action,
            expand=app.narrow,
        )
        pencil = None if app.narrow else ft.Icons.EDIT_OUTLINED
        edit = kit.button("Edit", app.link(f"/routines/{id}/edit"), pencil)
        rehearse = bound(
            kit.button("Dry run", self._run_now(dry=True)),
            visible=lambda: not marks.is_active(self._view) and self._view.deleted is None,
        )
        return [edit, rehearse, main] if dry else [edit, main]

    def menu(self) -> ft.Control:
        app, id = self._app, self._id
        move = ("Move to another space", app.on(organizations.move, app, id))
        return kit.menu(
            "More",
            ("Dry run", self._run_now(dry=True)) if self._view.is_agent else None,
            ("Permissions", app.link(f"/routines/{id}/review")),
            ("Version history", app.link(f"/routines/{id}/versions")),
            ("Make a copy", app.link(f"/new/copy/{id}")),
            ("Export", app.on(transfer.export, app, id)),
            move if app.computer and switcher.is_offered(app) else None,
            ("Delete", app.on(actions.delete, app, id)),
        )

    def _agent(self, id: str | None) -> ft.Control | None:
        if not id:
            return None
        name = f"A routine of {agents.name_of(self._app.space, id)}"
        link = self._app.link(f"/routines/{id}")
        return kit.row(kit.button(name, link, ft.Icons.SMART_TOY_OUTLINED, "quiet"), wrap=True)

    def _main_action(self, state: tuple[bool, float | None]) -> ft.Control:
        (active, deleted), app, id = state, self._app, self._id
        if deleted is not None:
            restore = app.writes(routine_ops.undelete, app.space, id, say="Restored")
            return kit.button("Restore", restore, ft.Icons.RESTORE_FROM_TRASH_OUTLINED, "main")
        if active:
            return kit.button(
                "Stop", app.writes(run_ops.stop, app.space, id), ft.Icons.STOP_ROUNDED
            )
        return kit.button("Run now", self._run_now(), ft.Icons.PLAY_ARROW_ROUNDED, "main")

    def _run_now(self, *, dry: bool = False) -> Handler:
        app, id = self._app, self._id
        return app.on(before_running, app, id, app.on(actions.run_and_watch, app, id, dry))

    def _warnings(self) -> list[str]:
        app, view = self._app, self._view
        if view.deleted is not None:
            noun = "agent" if view.is_agent else "routine"
            return [f"This {noun} was deleted, and does not run."]
        items = inbox.attention(view, app.now())
        found = [item.text for item in items if item.kind not in ("move", "review")]
        if view.here and app.computer:
            found += app.computer.missing(view.id)
        return [words.plain(each) for each in found]

    def _review_reason(self) -> str | None:
        return self._view.about.review_reason if self._view.deleted is None else None

    def _review(self, why: str | None) -> ft.Control | None:
        review = kit.button("Review", self._app.link(f"/routines/{self._id}/review"))
        return kit.notice(f"It needs review. {why}", review) if why else None

    def _refused(self) -> RunView | None:
        waiting = pending(Ledger(self._app.space, self._id)) if self._view.about.refused else []
        return next((each.run for each in waiting if not each.run.in_chat), None)

    def _refusal(self, view: RunView | None) -> ft.Control | None:
        return refusals.card(self._app, view, watch=True) if view else None

    def _schedule(self) -> ft.Control:
        app = self._app

        def detail() -> str:
            view = self._view
            state = marks.of_routine(view, app.now()).word
            return f"{state} · {app.moment(view.next_run)}" if view.next_run else state

        def schedule() -> str:
            view = self._view
            if agents.steps_aside(Ledger(app.space, view.id)):
                return "No heartbeat"
            if view.about.triggers and triggers.is_manual(view):
                return "By its triggers"
            said = view.about.schedule + words.zone_remark(view, app.device.zone)
            return f"Heartbeat: {said}" if view.is_agent else said

        when = kit.text(app.cached(schedule), weight=theme.MEDIUM)
        return kit.row(
            ft.Icon(ft.Icons.SCHEDULE, theme.MUTED, 20),
            kit.column(when, kit.muted(detail), gap=0, expand=True, margin=ft.Margin.only(left=12)),
            kit.switch(
                "Enabled",
                lambda: self._view.about.enabled,
                app.writes(actions.toggle, app, self._id),
            ),
            gap=0,
        )

    def _setup(self) -> dict[str, str]:
        view, computer = self._view, self._app.computer
        about, path = view.about, computer and view.here and computer.folder_of(view.id)
        routine = self._routine()
        shown = {
            "Instructions": about.instructions[:2000],
            "Duties": routine.duties,
            "Only if": routine.only_if,
            "Folder": path or about.folder or "None",
            "Model": about.model or "The default",
            "Permission mode": words.mode(about.mode),
            "Tools": " · ".join(tools.summary(about.tools)),
            "Deep research": routine.research.capitalize(),
            "Check command": routine.check,
            "Sent to": routine.deliver and results.destination(routine.deliver),
            "Tells you only if": routine.notify_if,
        }
        return {name: value for name, value in shown.items() if value}

    def _run(self, view: RunView) -> ft.Control:
        run, mark = view.run, marks.of_status(view.run.status)
        said = words.plain(run.reason) if run.reason else words.excerpt(run.result or "")
        took = duration(run.ended - run.started) if run.ended and run.began else None
        remarks = (
            words.count(run.slots, "slot") if run.slots > 1 else took,
            "dry run" if view.dry else None,
            "kept quiet" if run.quiet else None,
            "late" if run.late else None,
            "ran twice" if view.twice else None,
        )
        facts = " · ".join(filter(None, (self._app.moment(run.started), *remarks)))
        title = kit.row(
            kit.text(mark.word, weight=theme.MEDIUM),
            marks.badge("New") if view.unread else None,
            kit.muted(facts, lines=1, expand=True, text_align=ft.TextAlign.END),
        )
        detail = kit.muted(said or f"On {run.device}", 13, lines=2 if run.reason else 1)
        content = entry(ft.Icon(mark.icon, mark.colour, 20), title, detail)
        return kit.pressable(content, self._app.link(actions.route_of_run(view)))


def _draw_setup(setup: dict[str, str]) -> ft.Control:
    pairs = (
        kit.column(kit.muted(name), kit.text(value, 13, lines=12), gap=2)
        for name, value in setup.items()
    )
    return kit.column(*pairs, gap=14)
