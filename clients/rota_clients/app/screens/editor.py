"""Creating a routine or an agent, or editing one.

The form is a draft with the heads of the version that it began from. Nothing that arrives from
another device is written into it; the engine merges the two when it is saved.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Final

import flet as ft

from rota_clients.app import words
from rota_clients.app.context import Equipment
from rota_clients.app.parts import kit, limits, roles, sentence
from rota_clients.app.parts.costs import Costs
from rota_clients.app.parts.drafts import DraftKeeper, Kept
from rota_clients.app.parts.folders import suggest_places
from rota_clients.app.parts.forms import Form
from rota_clients.app.parts.live import live
from rota_clients.app.parts.location import location, runners
from rota_clients.app.parts.permissions import permissions
from rota_clients.app.parts.results import results
from rota_clients.app.parts.schedule import SchedulePicker
from rota_clients.app.parts.tools import Tools
from rota_clients.app.parts.trigger_form import TriggerCard
from rota_clients.app.session import App, Screen
from rota_engine.model.errors import BadInput
from rota_engine.model.routine import Patch
from rota_engine.ops import claims
from rota_engine.ops import routines as routine_ops
from rota_engine.views import choices, editing, history, routines
from rota_engine.views.ledger import Ledger

_NOWHERE: Final = "nowhere"
_HINTS: Final = {
    "routine": "Say what the agent should look at, and what it should report.",
    "agent": "Say what it is for, and how it should go about any task.",
}
_HEARTBEAT: Final = (
    "At these times it looks at its board, and runs only if a task is open. "
    "A member of a team, or an agent with a routine, has no heartbeat."
)


def build(app: App, id: str, source: str | None = None, key: str = "") -> Screen:
    space, values, notes = app.space, editing.blank(app.device.zone), None
    if id != "new":
        return _Editor(app, id, editing.draft(space, id)).screen()
    trigger = None
    if source == "template":
        values |= editing.from_template(key)
        trigger = editing.template_named(key).trigger
    elif source == "agent":
        values = roles.as_agent(values)
    elif source == "of":
        values |= {"agent": key, "tools": ""}  # It has its agent's.
    elif source == "copy":
        values = editing.draft(space, key).values
        values |= {"name": f"{values['name'][:80]} (copy)", "standby": ""}
    elif source == "draft":
        drafted, notes = sentence.latest(app)
        values |= drafted
    values["name"] = values["name"] and routine_ops.free_name(space, values["name"])
    original = key if source == "copy" else None
    return _Editor(app, None, editing.Draft([], values), original).screen(notes, trigger)


class _Editor:
    def __init__(
        self, app: App, id: str | None, draft: editing.Draft, original: str | None = None
    ) -> None:
        self._keeper = DraftKeeper(app)
        self._kept = kept = self._keeper.kept
        self._app, self._id, self._original = app, id, original
        # What an earlier version of Rota kept lacks the newer fields.
        self._draft = (
            kept.draft._replace(values=draft.values | kept.draft.values) if kept else draft
        )
        self._view = routines.get(app.space, id) if id else None
        self._noun = "agent" if "duties" in draft.values else "routine"
        self._form = Form(app)
        self._equipment = app.computer.equipment() if app.computer else None
        self._initial: dict[str, str] = {}

    def screen(self, notes: Sequence[str] | None = None, trigger: str | None = None) -> Screen:
        """`trigger` is a kind whose form is to open at once."""
        app, form, values = self._app, self._form, self._draft.values
        is_agent = self._noun == "agent"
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
                hint_text=_HINTS[self._noun],
                on_blur=app.on(lambda: None),  # The sites that they name are offered below.
            ),
            None if is_agent else roles.agent_field(form, values["agent"]),
            gap=16,
        )
        typed: Mapping[str, Any] = self._kept.typed if self._kept else values
        picker = SchedulePicker(form, typed["schedule"], typed["zone"], before)
        costs = Costs(form, self._id, lambda: self._here)
        when = kit.card(
            kit.heading("Heartbeat" if is_agent else "When"),
            kit.muted(_HEARTBEAT, 13) if is_agent else None,
            picker.control,
            costs.control(),
            gap=16,
        )
        triggers = TriggerCard(form, self._id, values)
        tools = Tools(form, values["tools"], self._known, has_folder=bool(values["folder"]))
        cards = [
            *(task, roles.card(form, self._id, values) if is_agent else None, when),
            *(triggers.control(opened=bool(trigger)), self._where()),
            permissions(form, values, tools, costs),
            results(form, values, self._known),
            limits.limits(form, values),
        ]
        self._initial = form.values() | (self._kept.initial if self._kept else {})
        if self._kept:
            form.restore(self._kept.typed)
            self._offer()
        save = form.submits(self._save)
        back = f"/routines/{self._id}" if self._id else "/agents" if is_agent else "/"
        footer = kit.column(
            form.messages(),
            kit.row(
                live(self._news, lambda news: kit.muted(news, lines=3), expand=True),
                kit.button("Cancel", app.link(back)),
                kit.button("Save" if self._id else "Create", save, kind="main"),
            ),
        )

        async def while_shown() -> None:
            if trigger and not form["triggers"]:
                await app.on(triggers.ask, trigger)()
            await self._keeper.follow(lambda: Kept(self._draft, self._initial, form.values()))

        return Screen(
            f"{'Edit' if self._id else 'New'} {self._noun}",
            [None if notes is None else sentence.remarks(form, notes), *cards],
            width=780,
            back=back,
            footer=footer,
            unsaved=lambda: self._form.values() != self._initial,
            keys={"Ctrl+Enter": save},
            task=while_shown,
            left=self._keeper.drop,
        )

    @property
    def _here(self) -> bool:
        """Whether this computer is to run it, so that its folder is a path here."""
        if view := self._view:
            with suppress(BadInput):
                view = self._app.view(view.id)
            return view.here or (self._app.can_run and not view.device)
        return self._app.can_run and self._form["device"] == self._app.space.device

    def _known(self) -> Equipment | None:
        return self._equipment if self._here else None

    def _where(self) -> ft.Control:
        app, form, values = self._app, self._form, self._draft.values
        if self._view:
            place = location(app, self._view)
        else:
            names = {device.id: words.device(app.space, device) for device in runners(app)}
            names[_NOWHERE] = "No computer yet"
            place = form.choice("device", "Runs on", names, next(iter(names)), self._offer)
        folder, known = values["folder"] or "", self._id or self._original
        if self._here and app.computer:
            unknown = folder not in app.computer.folders() and not self._id
            folder = (known and app.computer.folder_of(known)) or ("" if unknown else folder)
        elif not known and folder not in choices.registered_folders(app.space):
            folder = ""  # A template's stand-in, which no runner has.
        card = kit.card(
            kit.heading("Where"),
            place,
            form.text("folder", "Folder", folder, changed=lambda: None),
            form.text(
                "model",
                "Model",
                values["model"] or "",
                helper="Empty means the default.",
                changed=lambda: None,
            ),
            gap=16,
        )
        self._offer()
        return card

    def _offer(self) -> None:
        suggest_places(self._form, self._app.computer if self._here else None)

    def _news(self) -> str:
        """In the footer, where it moves nothing that the user is typing in."""
        space, id = self._app.space, self._id
        restored = "What you had typed and not saved is back." if self._kept else ""
        if id is None:
            shared = f"Everyone in {space.charter.name} can read it." if space.shared else ""
            return f"{restored} {shared}".strip()
        if (ledger := Ledger(space, id)).routine is None or ledger.deleted:
            return f"This {self._noun} has been deleted meanwhile."
        if editing.draft(space, id).values == self._draft.values:
            return restored
        device = next((version.device for version in history.versions(space, id, 1)), "a device")
        return f"Changed on {device} meanwhile. Saving merges both."

    def _patch(self) -> Patch:
        """For an edit, only what the user has changed. A folder's switches go with it."""
        typed = self._form.values()
        names = {name for name in typed if not self._id or typed[name] != self._initial[name]}
        names |= {"tools"} if "folder" in names else set()
        return limits.patch({name: typed[name] for name in typed if name in names - {"device"}})

    async def _save(self) -> None:
        app, patch = self._app, self._patch()
        computer = app.computer if self._here else None
        folder = (patch.get("folder") or "").strip()
        if folder and computer:
            del patch["folder"]
        if self._id is None:
            # A copy or a template may have values that this form does not show.
            id = self._create(self._draft.values | {"folder": ""} | patch, folder)
            app.finished.add(app.page.route)
        elif computer:
            computer.edit(id := self._id, patch, folder or None, self._draft.heads)
        else:
            routine_ops.edit(app.space, id := self._id, patch, self._draft.heads)
        # Leave even if the disk then fails: saving the same draft again would apply it twice.
        self._initial = self._form.values()
        self._keeper.drop()
        if routines.get(app.space, id).about.needs_review:
            await app.go(f"/routines/{id}/review")
            await app.writes(lambda: None)()
        else:
            await app.go(f"/routines/{id}")
            await app.writes(lambda: None, say="Saved" if self._id else "Created")()

    def _create(self, patch: Patch, folder: str) -> str:
        app, wanted = self._app, self._draft.values["folder"]
        agent = self._noun == "agent"
        if wanted and not self._original and not self._form["folder"].strip():
            raise BadInput("This routine works on a project. Choose its folder.", "folder")
        if self._here and app.computer:
            return app.computer.create(patch, folder or None, install=True, agent=agent)
        with app.space.store.transaction():
            id = routine_ops.create(app.space, patch, install=False, agent=agent)
            if target := app.space.devices().get(self._form["device"]):
                claims.send(app.space, id, target)
        return id
