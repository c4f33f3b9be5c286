"""What can be done to a chat as a whole."""

import flet as ft

from rota_clients.app.parts import access, files, kit
from rota_clients.app.parts.dialogs import Dialog
from rota_clients.app.parts.tools import Tools
from rota_clients.app.session import App
from rota_engine.ops import chats, routines
from rota_engine.views import editing
from rota_engine.views.routines import RoutineView


def menu(app: App, view: RoutineView) -> ft.Control:
    id, alone = view.id, view.standalone
    return kit.menu(
        "More",
        None
        if alone
        else (f"Open the {'agent' if view.is_agent else 'routine'}", app.link(f"/routines/{id}")),
        ("Rename", app.on(_rename, app, id)) if alone else None,
        ("Tools", app.on(_tools, app, view)) if alone else None,
        ("Files", app.on(files.show, app, id)),
        ("Saved approvals", app.on(access.show_saved, app, id)) if app.computer else None,
        ("Delete the chat", app.on(_delete, app, view)),
    )


def _rename(app: App, id: str) -> None:
    dialog = Dialog(app)
    dialog.show(
        "Rename this chat",
        dialog.text("name", "Name", editing.routine_of(app.space, id).name, autofocus=True),
        confirm="Rename",
        action=lambda: routines.edit(app.space, id, {"name": dialog["name"]}),
    )


def _tools(app: App, view: RoutineView) -> None:
    dialog, draft = Dialog(app), editing.draft(app.space, view.id)
    known = app.computer.equipment() if app.computer and view.here else None
    tools = Tools(dialog, draft.values["tools"], lambda: known, has_folder=True)
    dialog.show(
        "Tools of this chat",
        "It can always ask to use the web, run a command or change a file. It can ask for the "
        "others once they are on here.",
        tools.web(),
        *tools.others(chat=True),
        confirm="Save",
        action=lambda: routines.edit(app.space, view.id, {"tools": dialog["tools"]}, draft.heads),
    )


def _delete(app: App, view: RoutineView) -> None:
    async def delete() -> None:
        await app.go("/chats")  # First, or this screen would find its chat gone.
        chats.delete(app.space, view.id)

    goes_on = not view.standalone and app.view(view.id).deleted is None
    kept = " The routine keeps its runs, and starts a new chat." * goes_on
    Dialog(app).show(
        "Delete this chat?",
        f"Its messages and files are deleted on every device, for good.{kept}",
        confirm="Delete",
        action=delete,
        danger=True,
    )
