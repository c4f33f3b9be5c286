"""Creating a routine, or editing one.

The form is a draft with the heads of the version that it began from. Nothing that arrives from
another device is written into it; the engine merges the two when it is saved.
"""

from collections.abc import Mapping
from typing import Any, Final

import flet as ft

from rota_clients.app import theme
from rota_clients.app.parts import kit
from rota_clients.app.parts.drafts import DraftKeeper, Kept
from rota_clients.app.parts.folders import suggest_folders
from rota_clients.app.parts.forms import Form
from rota_clients.app.parts.live import bound, live
from rota_clients.app.parts.location import location, runners
from rota_clients.app.parts.schedule import SchedulePicker
from rota_clients.app.session import App, Screen
from rota_engine.model.errors import BadInput
from rota_engine.model.routine import Patch
from rota_engine.ops import claims
from rota_engine.ops import routines as routine_ops
from rota_engine.views import choices, editing, history, routines

_NOWHERE: Final = "nowhere"
_NUMBERS: Final = {
    "budget_tokens": ("Most tokens in a run", int),
    "budget_requests": ("Most model requests in a run", int),
    "budget_cost": ("Most US dollars for a run", float),
    "pause_after": ("Failures in a row before pausing (0: never)", int),
}
_MISSED: Final = {"run": "Run the latest one, late", "skip": "Skip them"}
_WITHOUT_RELAY: Final = {
    "auto": "Run, if running twice is harmless",
    "run": "Always run",
    "wait": "Wait for the relay",
}


def build(app: App, id: str, source: str | None = None, key: str = "") -> Screen:
    space, values = app.space, editing.blank(app.device.zone)
    if id != "new":
        return _Editor(app, id, editing.draft(space, id)).screen()
    if source == "template":
        values |= editing.from_template(key)
        values["name"] = routine_ops.free_name(space, values["name"])
    elif source == "copy":
        values = editing.draft(space, key).values
        values["name"] = routine_ops.free_name(space, f"{values['name'][:80]} (copy)")
    return _Editor(app, None, editing.Draft([], values), key if source == "copy" else None).screen()


class _Editor:
    def __init__(
        self, app: App, id: str | None, draft: editing.Draft, original: str | None = None
    ) -> None:
        self._keeper = DraftKeeper(app)
        self._kept = self._keeper.kept
        self._app, self._id, self._original = app, id, original
        self._draft = self._kept.draft if self._kept else draft
        self._view = routines.get(app.space, id) if id else None
        self._form = Form(app)
        self._form.on_error = self._reveal
        self._advanced = False
        self._initial: dict[str, str] = {}

    def screen(self) -> Screen:
        app, form, values = self._app, self._form, self._draft.values
        before = editing.routine_of(app.space, self._id) if self._id else None
        task = kit.card(
            kit.heading("What it does"),
            form.text("name", "Name", values["name"], autofocus=not values["name"]),
            form.text("description", "Description (optional)", values["description"]),
            form.text(
                "instructions",
                "Instructions",
                values["instructions"],
                multiline=True,
                min_lines=6,
                max_lines=24,
                align_label_with_hint=True,
                hint_text="Say what the agent should look at, and what it should report.",
            ),
            gap=16,
        )
        typed: Mapping[str, Any] = self._kept.typed if self._kept else values
        picker = SchedulePicker(form, typed["schedule"], typed["zone"], before)
        when = kit.card(kit.heading("When"), picker.control, gap=16)
        where, limits = self._where(), self._limits()
        self._initial = self._kept.initial if self._kept else form.values()
        if self._kept:
            form.restore(self._kept.typed)
            self._offer()
        save = form.submits(self._save)
        back = f"/routines/{self._id}" if self._id else "/"
        footer = kit.column(
            form.messages(),
            kit.row(
                live(self._news, lambda news: kit.muted(news, lines=3), expand=True),
                kit.button("Cancel", app.link(back)),
                kit.button("Save" if self._id else "Create", save, kind="main"),
            ),
        )
        return Screen(
            "Edit routine" if self._id else "New routine",
            [task, when, where, limits],
            width=780,
            back=back,
            footer=footer,
            unsaved=lambda: self._form.values() != self._initial,
            keys={"Ctrl+Enter": save},
            task=lambda: self._keeper.follow(
                lambda: Kept(self._draft, self._initial, form.values())
            ),
            left=self._keeper.drop,
        )

    @property
    def _here(self) -> bool:
        """Whether this computer is to run it, so that its folder is a path here."""
        if self._view:
            view = self._app.catalog.get(self._view.id) or self._view
            return view.here or (self._app.can_run and not view.device)
        return self._app.can_run and self._form["device"] == self._app.space.device

    def _where(self) -> ft.Control:
        app, form, values = self._app, self._form, self._draft.values
        if self._view:
            place = location(app, self._view)
        else:
            names = {device.id: device.name for device in runners(app)}
            names[_NOWHERE] = "No computer yet"
            place = form.choice("device", "Runs on", names, next(iter(names)), self._offer)
        folder, known = values["folder"] or "", self._id or self._original
        if self._here and app.computer:
            unknown = folder not in app.computer.folders() and not self._id
            folder = (known and app.computer.folder_of(known)) or ("" if unknown else folder)
        elif not known and folder not in choices.registered_folders(app.space):
            folder = ""  # A template's stand-in, which no runner has.
        modes = {mode: mode.capitalize() for mode in [*choices.modes(), values["mode"]]}
        card = kit.card(
            kit.heading("Where"),
            place,
            form.text("folder", "Folder", folder),
            form.text("model", "Model", values["model"] or "", helper="Empty means the default."),
            form.choice("mode", "Permission mode", modes, values["mode"]),
            gap=16,
        )
        self._offer()
        return card

    def _offer(self) -> None:
        app, form = self._app, self._form
        folder, views = form.fields["folder"], app.catalog.matching()
        if self._here and app.computer:
            folder.helper = "The project that it may read, on this computer."
            suggest_folders(form, app.computer)
            models = [model.name for model in app.computer.models()]
        else:
            folder.helper = "The name that a folder has in Settings on the computer that runs it."
            names = choices.registered_folders(app.space)
            form.suggest("folder", "Choose a folder", *((n, n) for n in names))
            models = choices.model_names(views)
        form.suggest("model", "Choose a model", ("The default", ""), *((n, n) for n in models))

    def _limits(self) -> ft.Control:
        form, values = self._form, dict(self._draft.values)
        fields = kit.column(
            *(
                form.text(name, label, str(values[name]), keyboard_type=ft.KeyboardType.NUMBER)
                for name, (label, _) in _NUMBERS.items()
            ),
            form.choice(
                "missed", "Runs missed while asleep or off", _MISSED, str(values["missed"])
            ),
            form.choice(
                "without_relay",
                "When the relay is out of reach",
                _WITHOUT_RELAY,
                str(values["without_relay"]),
            ),
            gap=16,
            margin=ft.Margin(20, 4, 20, 20),
        )
        arrow = bound(
            ft.Icon(ft.Icons.EXPAND_MORE, theme.MUTED),
            icon=lambda: ft.Icons.EXPAND_LESS if self._advanced else ft.Icons.EXPAND_MORE,
        )
        title = kit.row(
            kit.text("Budget and limits", theme.LARGE, theme.STRONG, expand=True), arrow
        )
        head = kit.pressable(title, self._app.on(self._fold), padding=20)
        return kit.card(
            kit.stating(head, expanded=lambda: self._advanced),
            bound(fields, visible=lambda: self._advanced),
            padding=0,
            gap=0,
        )

    def _fold(self) -> None:
        self._advanced = not self._advanced

    def _reveal(self, field: str) -> None:
        self._advanced = self._advanced or field in _NUMBERS

    def _news(self) -> str:
        """In the footer, where it moves nothing that the user is typing in."""
        space, id = self._app.space, self._id
        restored = "What you had typed and not saved is back." if self._kept else ""
        if id is None:
            return restored
        if self._app.catalog.get(id) is None:
            return "This routine has been deleted meanwhile."
        if editing.draft(space, id).values == self._draft.values:
            return restored
        device = next((version.device for version in history.versions(space, id, 1)), "a device")
        return f"Changed on {device} meanwhile. Saving merges both."

    def _patch(self) -> Patch:
        """For an edit, only what the user has changed."""
        patch: Any = {}
        for name, value in self._form.values().items():
            if name == "device" or (self._id and value == self._initial[name]):
                continue
            try:
                patch[name] = _NUMBERS[name][1](value) if name in _NUMBERS else value
            except ValueError:
                sort = "whole number" if _NUMBERS[name][1] is int else "number"
                raise BadInput(f"Type a {sort}, with no spaces or commas.", name) from None
        checked: Patch = patch
        return checked

    async def _save(self) -> None:
        app, patch = self._app, self._patch()
        computer = app.computer if self._here else None
        folder = (patch.get("folder") or "").strip()
        if folder and computer:
            del patch["folder"]
        if self._id is None:
            id = self._create(patch, folder)
        elif computer:
            computer.edit(id := self._id, patch, folder or None, self._draft.heads)
        else:
            routine_ops.edit(app.space, id := self._id, patch, self._draft.heads)
        # Leave even if the disk then fails: saving the same draft again would apply it twice.
        self._initial = self._form.values()
        self._keeper.drop()
        await app.go(f"/routines/{id}")
        await app.writes(lambda: None, say="Saved" if self._id else "Created")()

    def _create(self, patch: Patch, folder: str) -> str:
        app, wanted = self._app, self._draft.values["folder"]
        if wanted and not self._original and not self._form["folder"].strip():
            raise BadInput("This template works on a project. Choose its folder.", "folder")
        if self._here and app.computer:
            return app.computer.create(patch, folder or None, install=True)
        with app.space.store.transaction():
            id = routine_ops.create(app.space, patch, install=False)
            if target := app.space.devices().get(self._form["device"]):
                claims.send(app.space, id, target)
        return id
