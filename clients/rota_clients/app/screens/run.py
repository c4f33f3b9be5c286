"""One run: how it went, and its transcript, which is live while it runs."""

import asyncio
from collections.abc import Callable

import flet as ft

from rota_clients.app import words
from rota_clients.app.parts import actions, deliveries, files, kit, marks, refusals, transcript
from rota_clients.app.parts.dialogs import copy_button
from rota_clients.app.parts.live import bound, keyed, live
from rota_clients.app.session import FOLLOW_UP, App, Screen, explain, skip_update
from rota_engine.model import occurrence as started
from rota_engine.model.errors import BadInput
from rota_engine.model.event import Event, Text
from rota_engine.ops import runs as run_ops
from rota_engine.rules.budgets import money
from rota_engine.rules.wording import duration
from rota_engine.views import routines, runs
from rota_engine.views.runs import RunView

_TRIGGERS = {
    started.SCHEDULE: "scheduled",
    started.MANUAL: "by request",
    started.DRY_RUN: "a dry run",
    started.APPROVAL: "after an approval",
    started.CHAT: "an answer in its chat",
    started.AUTOPILOT: "by autopilot",
    started.WEBHOOK: "by its webhook",
    started.EVENT: "for an event",
    started.AFTER: "after another routine",
    started.BOARD: "for its board",
}
_LOOK_EVERY = 0.25
_AT_THE_END = 80  # Pixels from it, within which the list follows new steps.


def build(app: App, routine: str, occurrence: str, run: str | None = None) -> Screen:
    return _Run(app, routine, occurrence, run).screen()


class _Run:
    def __init__(self, app: App, routine: str, occurrence: str, run: str | None) -> None:
        self._app, self._routine, self._occurrence, self._id = app, routine, occurrence, run
        self._name = routines.get(app.space, routine).about.name
        self._view = self._read()
        self._blocks: list[transcript.Block] = []
        self._waiting: str | None = None
        self._problem: str | None = None
        self._retry = asyncio.Event()
        self._at_end = True

    def _read(self) -> RunView:
        space = self._app.space
        if self._id:
            return runs.find(space, self._routine, self._id)
        if view := runs.of_occurrence(space, self._routine, self._occurrence):
            return view
        raise BadInput("This run is no longer kept.")

    def screen(self) -> Screen:
        app = self._app
        head = live(lambda: self._view, self._summary)
        foot = live(lambda: (self._waiting, self._problem), self._state)
        steps = keyed(lambda: dict(enumerate(self._blocks)), lambda b: transcript.draw(app, b))
        body = ft.ListView(spacing=6, on_scroll=self._scrolled, scroll_interval=200)
        bound(
            body,
            controls=lambda: [head, *steps(), foot],
            auto_scroll=lambda: self._view.active and self._at_end,
        )
        action = live(lambda: self._view, self._action)
        back = f"/{'chats' if self._view.in_chat else 'routines'}/{self._routine}"
        return Screen(self._name, body, [action], back, width=780, task=self._follow)

    def _scrolled(self, event: ft.OnScrollEvent) -> None:
        skip_update()
        if event.event_type == ft.ScrollType.END:
            self._at_end = event.extent_after < _AT_THE_END

    def _action(self, view: RunView) -> ft.Control | None:
        app, result = self._app, view.run.result
        if view.active:
            stop = app.writes(lambda: run_ops.stop(app.space, self._routine, chat=view.in_chat))
            return kit.button("Stop", stop, ft.Icons.STOP_ROUNDED)
        if runs.is_unfinished(view.run) and runs.can_run_again(app.space, view):
            again = app.on(actions.run_and_watch, app, self._routine, False, view)
            return kit.button("Run again", again, ft.Icons.REPLAY)
        if not result:
            return None
        ask = kit.icon_button(ft.Icons.CHAT_BUBBLE_OUTLINE, "Follow up", app.on(self._follow_up))
        return kit.row(None if view.in_chat else ask, copy_button(app, "Copy", result), gap=4)

    async def _follow_up(self) -> None:
        self._app.memory[FOLLOW_UP] = self._view
        await self._app.go(f"/chats/{self._routine}")

    def _summary(self, view: RunView) -> ft.Control:
        run, tokens = view.run, view.run.input_tokens + view.run.output_tokens
        facts = (
            self._app.moment(run.started),
            f"{_TRIGGERS.get(run.trigger, run.trigger)} on {run.device}",
            duration(run.ended - run.started) if run.ended and run.began else None,
            run.model,
            words.count(tokens, "token") if tokens else None,
            money(run.cost) if run.cost is not None else None,
            "late" if run.late else None,
            "started without the relay" if run.without_relay else None,
            "this slot ran twice" if view.twice else None,
            words.count(run.slots, "slot") if run.slots > 1 else None,
            f"unavailable: {', '.join(run.unavailable)}" if run.unavailable else None,
        )
        status = marks.labelled(marks.of_status(run.status), 15)
        reason = (
            words.plain(run.reason) if run.reason and not (view.active or run.refused) else None
        )
        written = [files.link(self._app, view.routine, name) for name in run.files or ()]
        return kit.column(
            ft.Semantics(content=status, live_region=True, container=True),
            kit.group(kit.muted(" · ".join(filter(None, facts)), 13)),
            kit.notice(reason, tone=marks.tone(run.status)) if reason else None,
            refusals.card(self._app, view, watch=True) if run.refused else None,
            marks.quiet(run.quiet),
            kit.row(*written, wrap=True) if written else None,
            deliveries.of_run(self._app, view),
            deliveries.to_a_channel(self._app, view),
            gap=6,
            margin=ft.Margin.only(bottom=12),
        )

    def _state(self, state: tuple[str | None, str | None]) -> ft.Control | None:
        waiting, problem = state
        if problem:
            return kit.notice(problem, kit.button("Try again", self._app.on(self._retry.set)))
        return ft.Container(kit.waiting(waiting), padding=kit.pad(0, 12)) if waiting else None

    async def _follow(self) -> None:
        while True:
            try:
                await self._watch()
                await self._load()
                return
            except Exception as error:
                self._waiting, self._problem = None, explain(error)
                self._app.stale.set()
            await self._retry.wait()
            self._retry.clear()
            self._problem = None

    async def _watch(self) -> None:
        app, events = self._app, list[Event]()
        more: Callable[[], list[Event]] | None = None
        while (view := self._read()).active:
            if not more and view.fact:
                more = transcript.follower(app, view)
            waiting = "Working…" if more else view.run.reason
            new = more() if more else []
            if new or (view, waiting) != (self._view, self._waiting):
                events += new
                self._view, self._waiting = view, waiting
                self._blocks = transcript.blocks(events)
                app.stale.set()
            await asyncio.sleep(_LOOK_EVERY if more else 4 * _LOOK_EVERY)
        self._view = view

    async def _load(self) -> None:
        app, view = self._app, self._view
        if view.run.result and not self._blocks:
            # The result is synced with the run, so it shows even if the transcript is out of reach.
            self._blocks = transcript.blocks([Text(kind="text", text=view.run.result)])
        self._waiting = "Fetching the transcript…"
        app.stale.set()
        try:
            if events := await run_ops.fetch_transcript(app.space, view):
                self._blocks = transcript.blocks(events)
            self._waiting = None
            app.stale.set()
        finally:
            if app.page.app_visible:
                run_ops.mark_opened(app.space, view)
        await app.device.saved()
