"""The controls that settings are made of: folds, labelled switches, and lists of names."""

from collections.abc import Callable, Mapping, Sequence

import flet as ft

from rota_clients.app import theme
from rota_clients.app.parts import kit
from rota_clients.app.parts.dialogs import Dialog
from rota_clients.app.parts.forms import Form
from rota_clients.app.parts.live import bound, live
from rota_clients.app.session import App, Handler


def fold(
    form: Form,
    title: str,
    summary: Callable[[], str],
    *content: kit.Child,
    fields: Sequence[str] = (),
    opened: bool = False,
) -> ft.Control:
    """A card that says in a line what is in it. It opens when one of its `fields` is wrong."""

    def turn(to: bool | None = None) -> None:
        nonlocal opened
        opened = not opened if to is None else to

    form.reveals |= dict.fromkeys(fields, lambda: turn(True))
    arrow = bound(
        ft.Icon(ft.Icons.EXPAND_MORE, theme.MUTED),
        icon=lambda: ft.Icons.EXPAND_LESS if opened else ft.Icons.EXPAND_MORE,
    )
    name = kit.text(title, theme.LARGE, theme.STRONG)
    words = kit.column(name, kit.muted(summary, 13, lines=2), gap=0, expand=True)
    head = kit.pressable(kit.row(words, arrow), form.app.on(turn), padding=kit.pad(20, 16))
    inside = kit.column(*content, gap=16, margin=ft.Margin(20, 4, 20, 20))
    return kit.card(
        kit.stating(head, expanded=lambda: opened),
        bound(inside, visible=lambda: opened),
        padding=0,
        gap=0,
    )


def toggle(label: str, detail: str, value: Callable[[], bool], handler: Handler) -> ft.Control:
    name = ft.Semantics(content=kit.text(label, weight=theme.MEDIUM), exclude_semantics=True)
    words = kit.column(name, kit.muted(detail) if detail else None, gap=0, expand=True)
    return kit.group(kit.row(words, kit.switch(label, value, handler)))


def flag(form: Form, name: str, label: str, detail: str = "", *, on: bool = False) -> ft.Control:
    """A switch as a value of the form, which is empty while it is off."""
    form.hold(name, "on" * on)
    flip = form.app.on(lambda: form.hold(name, "" if form[name] else "on"))
    return toggle(label, detail, lambda: bool(form[name]), flip)


def beneath(shown: Callable[[], object], *content: kit.Child) -> ft.Control:
    """The options of the switch above."""
    box = ft.Container(
        kit.column(*content),
        padding=ft.Padding.only(left=14),
        border=ft.Border.only(left=ft.BorderSide(2, theme.LINE)),
    )
    return bound(box, visible=lambda: bool(shown()))


def labelled(label: str, *content: kit.Child) -> ft.Control:
    return kit.group(kit.column(kit.text(label, weight=theme.MEDIUM), *content, gap=6))


def one_of(form: Form, name: str, options: Mapping[str, str], value: str) -> ft.Control:
    def chip(key: str) -> ft.Control:
        choose = form.app.on(form.hold, name, key)
        return kit.chip(options[key], lambda: form[name] == key, choose)

    form.hold(name, value)
    return kit.row(*map(chip, options), gap=6, wrap=True)


def names(
    app: App,
    offered: Callable[[], Sequence[str]],
    chosen: Callable[[], Sequence[str]],
    turn: Callable[[str, bool], None],
    add: kit.Child = None,
) -> ft.Control:
    """A chip for each name. One that is switched off stays, so that it can be switched back."""
    seen: dict[str, None] = {}

    def read() -> list[str]:
        seen.update(dict.fromkeys(chosen()))
        return list(dict.fromkeys([*offered(), *seen]))

    def chip(name: str) -> ft.Control:
        flip = app.on(lambda: turn(name, name not in chosen()))
        return kit.chip(name, lambda: name in chosen(), flip, tick=True)

    return live(read, lambda all: kit.row(*map(chip, all), add, gap=6, wrap=True))


def adder(
    app: App, title: str, label: str, helper: str, add: Callable[[str], None], field: str = "tools"
) -> ft.Control:
    """A button that asks for one name. `field` is the one that `add` names in its errors."""

    def ask() -> None:
        dialog = Dialog(app)
        typed = dialog.text(
            field, label, helper=helper, required=True, autofocus=True, autocorrect=False
        )
        dialog.show(title, typed, confirm="Add", action=lambda: add(dialog[field].strip()))

    return kit.button(title, app.on(ask), ft.Icons.ADD, "quiet")
