"""The first run on a computer: a model, a template, and a first result."""

import flet as ft

from rota_clients.app import theme
from rota_clients.app.context import Computer
from rota_clients.app.frame import brand
from rota_clients.app.parts import actions, joining, kit
from rota_clients.app.parts.dialogs import Dialog
from rota_clients.app.parts.folders import suggest_folders
from rota_clients.app.parts.live import live
from rota_clients.app.parts.models import ModelSources
from rota_clients.app.parts.templates import gallery
from rota_clients.app.session import WELCOMED_SETTING, App, Screen
from rota_engine.model.errors import BadInput
from rota_engine.model.template import Template
from rota_engine.ops import routines
from rota_engine.rules import triggers
from rota_engine.views import editing


def build(app: App) -> Screen:
    computer = app.computer
    if computer is None:
        raise BadInput("Models are set up on a computer.")
    sources = ModelSources(app, computer)

    def step(has_model: bool) -> ft.Control:
        if has_model:
            return _step(
                2,
                "Pick your first routine",
                "None of these changes anything. It runs once now, so you can see a result.",
                gallery(app, lambda template: app.on(_try, app, computer, template)),
            )
        return _step(
            1,
            "First, pick a model",
            "Rota runs your saved prompts on a schedule, with a model of your choice.",
            sources.control,
            kit.column(
                kit.muted("Already use Rota elsewhere?", 13),
                kit.row(*joining.buttons(app), wrap=True),
                gap=8,
            ),
        )

    async def skip() -> None:
        app.space.store.set_setting(WELCOMED_SETTING, True)
        await app.go("/")

    top = kit.row(
        brand(),
        kit.button("Skip for now", app.on(skip), kind="quiet"),
        alignment=ft.MainAxisAlignment.SPACE_BETWEEN,
        margin=ft.Margin.only(top=8, bottom=0 if app.narrow else 32),
    )
    body = [top, live(lambda: bool(computer.models()), step)]
    return Screen("Welcome", body, width=680, bare=True, task=sources.search)


def _step(number: int, title: str, detail: str, *content: ft.Control) -> ft.Control:
    words = kit.column(
        kit.text(f"Step {number} of 2", 13, theme.STRONG, theme.ACCENT),
        kit.heading(title, 28, 1),
        kit.muted(detail, 15),
        gap=6,
    )
    return kit.column(words, *content, gap=24)


def _try(app: App, computer: Computer, template: Template) -> None:
    dialog, id = Dialog(app), ""
    folder = dialog.text("folder", "Project folder", required=True, autofocus=True)
    folder.visible = template.needs_folder
    suggest_folders(dialog, computer)
    address = dialog.text("triggers", "Page address", required=True, autofocus=True)
    address.visible = bool(template.trigger)

    def create() -> None:
        nonlocal id
        values = editing.from_template(template.key)
        if template.trigger:
            values["triggers"] = triggers.typed(template.trigger, [dialog["triggers"]]).line
        values["name"] = routines.free_name(app.space, values["name"])
        id = computer.create(values, dialog["folder"].strip() or None, install=True)
        app.space.store.set_setting(WELCOMED_SETTING, True)

    when = editing.preview(template.schedule, app.device.zone, app.now()).words
    dialog.show(
        template.name,
        f"{template.description} Schedule: {when}. You can change all of it later.",
        folder,
        address,
        confirm="Create and run",
        action=create,
        then=lambda: actions.run_and_watch(app, id),
    )
