"""One chat: a routine's results and what was said about them, or a conversation of its own."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Final

import flet as ft

from rota_clients.app import theme, words
from rota_clients.app.parts import access, chat_menu, exchanges, files, kit, transcript
from rota_clients.app.parts.composer import Composer
from rota_clients.app.parts.exchanges import Foot, Head, Row
from rota_clients.app.parts.forms import Form
from rota_clients.app.parts.live import bound, keyed, live
from rota_clients.app.session import FOLLOW_UP, App, Screen
from rota_engine.model.errors import RotaError
from rota_engine.model.event import Event
from rota_engine.ops import chats as chat_ops
from rota_engine.ops import files as file_ops
from rota_engine.ops import policy as policy_ops
from rota_engine.ops import runs as run_ops
from rota_engine.views import chats, routines
from rota_engine.views import files as file_views
from rota_engine.views.chat_access import needs_resume
from rota_engine.views.chats import Entry
from rota_engine.views.ledger import Ledger
from rota_engine.views.runs import RunView

_AT_A_TIME: Final = 10
_LOOK_EVERY: Final = 0.25


def build(app: App, id: str) -> Screen:
    return _Chat(app, id).screen()


class _Chat:
    def __init__(self, app: App, id: str) -> None:
        self._app, self._id, self._form = app, id, Form(app)
        self._view = app.cached(lambda: routines.get(app.space, id))
        self._entries = app.cached(lambda: chats.entries(app.space, id))
        self._shown = _AT_A_TIME
        self._about: RunView | None = app.memory.pop(FOLLOW_UP, None)
        self._composer = Composer(self._form, id, self._say)
        self._steps: dict[str, list[transcript.Block]] = {}
        self._known: tuple[object, dict[object, Row]] = (None, {})

    def screen(self) -> Screen:
        app, id = self._app, self._id
        replies = exchanges.Replies(self._follow_up, self._again)
        rows = keyed(self._rows, lambda row: exchanges.draw(app, row, replies))
        top = live(lambda: (bool(self._entries()), len(self._entries()) > self._shown), self._top)
        # Reversed, it opens at the latest entry and stays there while an answer grows.
        body = bound(ft.ListView(spacing=6, reverse=True), controls=lambda: [*rows()[::-1], top])
        count = app.cached(lambda: len(file_views.listing(app.space, id)))
        attached = bound(
            kit.button("Files", app.on(files.show, app, id), kind="quiet"),
            content=lambda: words.count(count(), "file"),
            visible=lambda: count() > 0,
        )
        return Screen(
            lambda: self._view().about.name,
            body,
            [attached, chat_menu.menu(app, self._view())],
            back=f"/routines/{id}" if self._view().is_agent else "/chats",
            footer=self._footer(),
            width=780,
            lasting=True,
            keys={"Ctrl+Enter": self._composer.submit} if app.narrow else {},
            task=self._follow,
            left=self._composer.keep,
        )

    def _rows(self) -> dict[object, Row]:
        state = (self._entries(), self._shown, dict(self._steps), self._writable())
        if state != self._known[0]:
            entries, rows = self._entries(), dict[object, Row]()
            started = {each.answer.id: each.answer.run.started for each in entries}
            for entry in entries[-self._shown :]:
                # Being read must not draw it again, which would lose a press on its buttons.
                view = entry.answer._replace(unread=False)
                last, shown = entry is entries[-1], entry._replace(answer=view)
                key = (view.occurrence, view.id if view.twice else "")
                blocks = exchanges.answer(entry, self._steps.get(view.id))
                rows[key, "head"] = Head(shown, started.get(entry.about))
                rows |= {(key, place): block for place, block in enumerate(blocks)}
                rows[key, "foot"] = Foot(shown, last, self._writable())
            self._known = state, rows
        return self._known[1]

    def _writable(self) -> bool:
        return self._view().deleted is None

    def _top(self, state: tuple[bool, bool]) -> ft.Control | None:
        some, more = state
        if more:
            earlier = kit.button("Show earlier", self._app.on(self._show_earlier), kind="quiet")
            return kit.row(earlier, alignment=ft.MainAxisAlignment.CENTER)
        detail = "Results arrive here, and you can ask about them from any device."
        detail = "Ask for anything." if self._view().standalone else detail
        return None if some else kit.empty(ft.Icons.CHAT_BUBBLE_OUTLINE, "Nothing here yet", detail)

    def _show_earlier(self) -> None:
        self._shown += 2 * _AT_A_TIME

    def _footer(self) -> ft.Control:
        app, id = self._app, self._id
        stop = bound(
            kit.button("Stop", app.writes(self._stop), ft.Icons.STOP_ROUNDED),
            visible=lambda: any(each.answer.active for each in self._entries()),
        )
        where = kit.muted(self._answered_by, 12, lines=1, expand=True, text_align=ft.TextAlign.END)
        resume = app.writes(
            policy_ops.resume, app.space, id, say="Resumed. Send your message anew."
        )
        paused = kit.notice(
            "Full access is paused, because a policy could not be confirmed.",
            kit.button("Resume", resume),
        )
        writing = kit.column(
            bound(paused, visible=self._paused),
            self._form.messages(),
            live(lambda: self._about, self._draw_about),
            self._composer.row(files.attach_button(self._form, self._attach)),
            kit.group(kit.row(access.mode_menu(app, id), where, stop, height=40)),
            gap=4,
        )
        noun = "agent" if self._view().is_agent else "routine"
        deleted = kit.muted(f"Its {noun} was deleted. Restore that to write here.", 13)
        return kit.column(
            bound(writing, visible=self._writable),
            bound(deleted, visible=lambda: not self._writable()),
        )

    def _paused(self) -> bool:
        space, id = self._app.space, self._id
        return needs_resume(Ledger(space, id))

    def _answered_by(self) -> str:
        view, space = self._view(), self._app.space
        if view.device is None and view.moving_to:
            lacking = " ".join(map(words.plain, view.about.missing))
            return lacking or f"Waiting for {view.moving_to.name} to take it"
        if view.device is None:
            return "No computer answers it"
        if view.here:
            return "On this computer"
        seen = words.presence(space.devices()[view.device.id], space.device, space.now())
        return f"On {words.device(space, view.device)} · {seen}"

    def _draw_about(self, view: RunView | None) -> ft.Control | None:
        if view is None:
            return None
        said = kit.muted(f"About the run of {self._app.moment(view.run.started)}", expand=True)
        drop = self._app.on(setattr, self, "_about", None)
        icon = ft.Icon(ft.Icons.REPLY, theme.MUTED, 18, margin=ft.Margin.only(left=10))
        close = kit.icon_button(ft.Icons.CLOSE, "Not about this run", drop)
        return kit.group(kit.row(icon, said, close))

    async def _follow_up(self, entry: Entry) -> None:
        self._about = entry.answer
        self._app.update()
        await self._composer.focus()

    def _say(self, text: str) -> None:
        chat_ops.say(self._app.space, self._id, text, self._about.id if self._about else None)

    def _again(self, entry: Entry) -> None:
        chat_ops.say(self._app.space, self._id, entry.message or "", entry.about or None)

    def _stop(self) -> None:
        """An answer first: the routine's own run goes on until Stop is pressed for it."""
        space, id = self._app.space, self._id
        if not run_ops.stop(space, id, chat=True):
            run_ops.stop(space, id)

    async def _attach(self, name: str, content: bytes) -> None:
        file_ops.add(self._app.space, self._id, name, content)
        await self._app.device.saved()

    async def _follow(self) -> None:
        await asyncio.gather(self._composer.follow(), self._watch())

    async def _watch(self) -> None:
        app = self._app
        followed: dict[str, tuple[Callable[[], list[Event]], list[Event]]] = {}
        while True:
            running = []
            with suppress(RotaError):  # Drawing the screen meets the same, and says so.
                answers = (each.answer for each in self._entries())
                running = [view for view in answers if view.active and view.fact]
                if self._view().about.unread and app.page.app_visible and app.attached:
                    run_ops.mark_read(app.space, self._id)
            followed = {
                view.id: followed.get(view.id) or (transcript.follower(app, view), [])
                for view in running
            }
            self._steps = {id: steps for id, steps in self._steps.items() if id in followed}
            for id, (more, events) in followed.items():
                if new := more():
                    events += new
                    self._steps[id] = transcript.blocks(events)
                    app.stale.set()
            await asyncio.sleep(_LOOK_EVERY if running else 2 * _LOOK_EVERY)
