"""Approving a routine: all that it may do, on what terms, and what has changed.

What is on the screen is what gets signed, so an edit from elsewhere never replaces it unasked.
"""

import flet as ft

from rota_clients.app import theme, words
from rota_clients.app.parts import actions, kit, options, powers
from rota_clients.app.parts.differences import difference
from rota_clients.app.parts.forms import Form
from rota_clients.app.parts.live import bound, live
from rota_clients.app.session import App, Screen
from rota_engine.model.errors import BadInput
from rota_engine.ops import grants as grant_ops
from rota_engine.views import routines, status
from rota_engine.views.grants import Change, Review
from rota_engine.views.history import Difference
from rota_sync.space import Device


def build(app: App, id: str) -> Screen:
    return _Review(app, id).screen()


class _Review:
    def __init__(self, app: App, id: str) -> None:
        self._app, self._id, self._form = app, id, Form(app)
        self._view = app.cached(lambda: routines.get(app.space, id))
        self._latest = app.cached(self._read)
        self._shown = self._latest()
        self._switched: dict[str, bool] = {}  # Devices whose switch the user has set.

    def _read(self) -> Review:
        return actions.review(self._app, self._id)

    def _current(self) -> Review:
        if self._latest().token == self._shown.token:
            self._shown = self._latest()
        return self._shown

    @property
    def _answerers(self) -> set[str]:
        named = dict.fromkeys(self._current().answerers, True) | self._switched
        return {id for id, on in named.items() if on}

    def _reload(self) -> None:
        self._shown = self._latest()

    def screen(self) -> Screen:
        app, form, back = self._app, self._form, f"/routines/{self._id}"
        approve = kit.button("Approve", form.submits(self._approve), kind="main")
        revoke = kit.button("Revoke", app.on(actions.revoke, app, self._id))
        outdated = kit.notice(
            "The routine has changed since this was shown.",
            kit.button("Show it as it is now", app.on(self._reload)),
        )
        footer = kit.column(
            bound(outdated, visible=lambda: self._latest().token != self._shown.token),
            form.messages(),
            kit.row(
                bound(revoke, visible=lambda: actions.is_granted(app, self._id)),
                ft.Container(expand=True),
                bound(
                    kit.button("Close", app.link(back)),
                    content=lambda: "Not now" if self._can_approve() else "Close",
                ),
                bound(approve, visible=self._can_approve),
            ),
        )
        body = [
            live(lambda: (self._current().why, self._shown.hindrance), self._standing),
            live(self._current, self._draw),
            live(self._others, self._devices),
            live(lambda: self._current().terms, _terms),
        ]
        return Screen(
            lambda: f"Permissions of {self._view().about.name}",
            body,
            back=back,
            footer=footer,
            width=780,
            lasting=True,
        )

    def _can_approve(self) -> bool:
        review = self._current()
        wanted = review.why or self._answerers != set(review.answerers)
        return bool(wanted) and not review.hindrance and review.token == self._latest().token

    def _standing(self, state: tuple[str | None, str | None]) -> ft.Control:
        why, hindrance = state
        if why is None:
            return kit.notice("Nothing needs review.", tone="good")
        if hindrance:
            return kit.notice(words.plain(f"{why} {hindrance}"))
        return kit.notice(f"{why} Once you approve, it does all this with nobody watching.")

    def _draw(self, review: Review) -> ft.Control:
        names = [power.name for power in review.powers]
        new = [power.name for power in review.powers if power.new]
        changes = kit.card(
            kit.heading("Changed since the last approval"), *map(_diff, review.changes)
        )
        may = kit.card(kit.heading("It may"), powers.listing(names, new, review.powers), gap=16)
        return kit.column(changes if review.changes else None, may, gap=20)

    def _others(self) -> list[tuple[str, str]]:
        """The devices that could be named, or on any but the holder those that are."""
        view = self._view()

        def listed(device: Device) -> bool:
            if view.here:
                return device.id != self._app.space.device and not self._needs_no_grant()
            return device.id in self._current().answerers

        return [(each.id, each.name) for each in status.devices(self._app.space) if listed(each)]

    def _needs_no_grant(self) -> bool:
        return not (self._current().why or actions.is_granted(self._app, self._id))

    def _devices(self, devices: list[tuple[str, str]]) -> ft.Control | None:
        def row(id: str, name: str) -> ft.Control:
            if not self._view().here:
                return kit.text(name, weight=theme.MEDIUM)
            flip = self._app.on(lambda: self._switched.update({id: id not in self._answerers}))
            return options.toggle(name, "", lambda: id in self._answerers, flip)

        detail = "They can approve a refused call or a review, but never full access."
        title = kit.column(kit.heading("Devices that may answer"), kit.muted(detail, 13), gap=4)
        return kit.card(title, *(row(*each) for each in devices), gap=4) if devices else None

    async def _approve(self) -> None:
        app, id, view, token = self._app, self._id, self._view(), self._shown.token
        try:
            if app.computer:
                app.computer.give(id, token, sorted(self._answerers) if view.here else None)
            else:
                grant_ops.consent(app.space, id, token)
        except BadInput:
            self._latest = app.cached(self._read)  # This computer's own set-up may have changed.
            raise
        await app.device.saved()
        await app.go(f"/routines/{id}")
        holder = view.device.name if view.device else ""
        signed = view.here or app.space.device in (view.about.standby, view.about.owner)
        app.say("Approved" if signed else f"Approved. {holder} signs it when it hears of it.")


def _diff(change: Change) -> ft.Control:
    label, before, after = map(words.visible, change)
    return difference(Difference(label, before, after))


def _terms(terms: dict[str, str]) -> ft.Control:
    return kit.card(kit.heading("As long as these stay the same"), powers.terms(terms), gap=14)
