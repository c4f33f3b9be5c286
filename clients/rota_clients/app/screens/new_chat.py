"""A chat of its own, which comes to be with its first message or file."""

import flet as ft

from rota_clients.app import words
from rota_clients.app.context import Equipment
from rota_clients.app.parts import access, files, kit, options
from rota_clients.app.parts.composer import Composer
from rota_clients.app.parts.folders import suggest_places
from rota_clients.app.parts.forms import Form
from rota_clients.app.parts.location import runners
from rota_clients.app.parts.tools import Tools, summary
from rota_clients.app.session import App, Screen
from rota_engine.model.errors import BadInput
from rota_engine.model.routine import Patch
from rota_engine.ops import chat_access, chats
from rota_engine.ops import files as file_ops
from rota_engine.rules.fields import usual_tools
from rota_engine.views.chat_access import FULL_ACCESS, STANDARD, starts_in_full_access


def build(app: App) -> Screen:
    return _NewChat(app).screen()


class _NewChat:
    def __init__(self, app: App) -> None:
        self._app, self._form, self._id = app, Form(app), ""
        by_use = sorted(runners(app), key=lambda d: (d.id != app.space.device, not d.online))
        self._runners = {device.id: device for device in by_use}
        if not self._runners:
            raise BadInput("A chat needs a computer to answer it. Pair one first.")
        self._chosen_mode: str | None = None
        self._equipment = app.computer.equipment() if app.computer else None
        self._composer = Composer(self._form, "new", self._say, self._open)

    def screen(self) -> Screen:
        app, form = self._app, self._form
        names = {id: words.device(app.space, device) for id, device in self._runners.items()}

        def place() -> str:
            folder, model = form["folder"].strip(), form["model"].strip()
            return f"{names[form['device']]} · {folder or 'no folder'} · {model or 'default model'}"

        where = options.fold(
            form,
            "Where",
            place,
            form.choice("device", "Answered on", names, next(iter(names)), self._offer),
            form.text("folder", "Folder (optional)", changed=lambda: None),
            form.text("model", "Model", helper="Empty means the default.", changed=lambda: None),
            fields=["folder", "model"],
        )
        self._offer()
        tools = options.fold(
            form,
            "Tools",
            lambda: " · ".join(summary(form["tools"], web=False)) or "Connectors, browser and more",
            *Tools(form, "", self._known, has_folder=True).others(chat=True),
        )
        mode = access.menu(self._mode, lambda mode: app.on(setattr, self, "_chosen_mode", mode))
        detail = "Ask about a project or the web. Say “do this every weekday at 8” for a routine."
        attach = files.attach_button(form, self._add)
        return Screen(
            "New chat",
            [
                kit.empty(ft.Icons.CHAT_BUBBLE_OUTLINE, "What would you like to know?", detail),
                where,
                tools,
            ],
            back="/chats",
            footer=kit.column(
                form.messages(), self._composer.row(attach), kit.row(mode, height=40), gap=4
            ),
            width=780,
            lasting=True,
            task=self._composer.follow,
            left=self._composer.keep,
        )

    @property
    def _here(self) -> bool:
        return self._form["device"] == self._app.space.device

    def _known(self) -> Equipment | None:
        return self._equipment if self._here else None

    def _offer(self) -> None:
        suggest_places(self._form, self._app.computer if self._here else None)

    def _mode(self) -> tuple[str, bool]:
        """Full access is on offer only where the user has said that new chats start in it."""
        full = self._here and starts_in_full_access(self._app.space)
        if self._chosen_mode and self._chosen_mode != FULL_ACCESS:
            return self._chosen_mode, full
        return FULL_ACCESS if full else STANDARD, full

    def _create(self) -> str:
        app, form = self._app, self._form
        runner, folder = self._runners[form["device"]], form["folder"].strip() or None
        tools = usual_tools(form["tools"], folder)
        values = Patch(zone=app.device.zone, model=form["model"], tools=tools)
        if app.computer:
            id = app.computer.create_chat(values, folder, runner)
        else:
            id = chats.create(app.space, values | {"folder": folder}, runner)
        if self._chosen_mode and self._chosen_mode != FULL_ACCESS:
            chat_access.set_mode(app.space, id, self._chosen_mode)
        return id

    def _say(self, text: str) -> None:
        # A chat whose first message is refused is not left behind.
        with self._app.space.store.transaction():
            self._id = self._create()
            chats.say(self._app.space, self._id, text)

    async def _add(self, name: str, content: bytes) -> None:
        with self._app.space.store.transaction():
            self._id = self._create()
            file_ops.add(self._app.space, self._id, name, content)
        await self._app.device.saved()
        await self._open()

    async def _open(self) -> None:
        self._composer.hand_over(self._id)
        await self._app.go(f"/chats/{self._id}")
