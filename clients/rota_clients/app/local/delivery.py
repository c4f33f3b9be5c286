"""Settings: the channels that this computer delivers to."""

from collections.abc import Callable
from typing import Final

import flet as ft

from rota_clients.app import theme
from rota_clients.app.parts import kit, marks, options
from rota_clients.app.parts.dialogs import Dialog
from rota_clients.app.parts.lists import entry, paged
from rota_clients.app.session import App
from rota_engine.host.delivery import setup
from rota_engine.host.home import Home
from rota_engine.host.local import channels
from rota_engine.model.channel import Channel
from rota_engine.model.delivery import APPRISE, DESKTOP, MAIL, TEXT, State
from rota_engine.model.errors import RotaError
from rota_engine.rules.deliveries import TEXTS_A_DAY

_ICONS: Final = {
    DESKTOP: ft.Icons.DESKTOP_WINDOWS_OUTLINED,
    MAIL: ft.Icons.MAIL_OUTLINE,
    TEXT: ft.Icons.SMS_OUTLINED,
}
_SECURITIES: Final = {"": "By the port", "starttls": "STARTTLS", "tls": "TLS from the start"}
_KEPT: Final = "It stays on this computer."


def section(app: App, home: Home) -> ft.Control:
    nothing = kit.muted("No channel yet, so results stay in Rota.", 14)
    listed = paged(
        app,
        lambda: channels.listing(home),
        lambda channel: _channel(app, home, channel),
        ft.Container(nothing, padding=16),
        key=lambda channel: channel.name,
    )
    add = kit.menu(
        "Add a channel",
        ("Mail", app.on(_mail, app, home)),
        ("Text message", app.on(_text, app, home)),
        ("ntfy, Slack, Telegram or another", app.on(_service, app, home)),
        ("Desktop notification", app.on(_desktop, app, home)),
    )
    face = kit.row(
        ft.Icon(ft.Icons.ADD, theme.ACCENT, 18),
        kit.text("Add a channel", weight=theme.MEDIUM, color=theme.ACCENT),
        tight=True,
    )
    add.icon, add.content = None, ft.Container(face, padding=kit.pad(10, 8))
    about = kit.muted("What is sent to a channel leaves end-to-end encryption.")
    return kit.section("Delivery", listed, about, action=kit.group(add))


def _channel(app: App, home: Home, channel: Channel) -> ft.Control:
    name = channel.name

    async def test() -> None:
        app.say(f"Sending a test to {name}…")
        heard = await setup.test(home, name)
        if heard.state != State.SENT:
            raise RotaError(heard.detail)
        app.say(f"The test was sent to {name}.")

    def remove() -> None:
        Dialog(app).show(
            f"Remove {name}?",
            "Its secret is forgotten, and routines that ask for it by name cannot run here.",
            confirm="Remove",
            action=lambda: channels.remove(home, name),
            danger=True,
        )

    badge = "Not verified" if not channel.verified else "Default" if channel.default else None
    title = kit.strong(name, lines=1, expand=True, expand_loose=True)
    return entry(
        ft.Icon(_ICONS.get(channel.kind, ft.Icons.NOTIFICATIONS_NONE), theme.MUTED, 22),
        kit.row(title, marks.badge(badge) if badge else None),
        kit.muted(channel.where, 13, lines=2),
        kit.menu(
            f"More: {name}",
            ("Send a test", app.on(test))
            if channel.verified
            else ("Enter its code", app.on(_verify, app, home, name)),
            (
                "Use only where it is named" if channel.default else "Use it by default",
                app.writes(channels.set_default, home, name, not channel.default),
            ),
            ("Remove", app.on(remove)),
        ),
    )


def _add(
    dialog: Dialog,
    home: Home,
    kind: str,
    title: str,
    *fields: ft.Control,
    read: Callable[[], setup.Prepared],
) -> None:
    added: list[Channel] = []

    async def add() -> None:
        usual, over = bool(dialog["default"]), bool(dialog["replace"])
        added.append(await setup.add(home, read(), default=usual, over=over))

    replace = options.flag(dialog, "replace", "Replace a channel of that name")

    dialog.show(
        title,
        channels.warning(kind),
        *fields,
        dialog.text("name", "Name (optional)", helper="What routines call it."),
        options.flag(
            dialog, "default", "Use it by default", "Else only where it is named.", on=True
        ),
        replace if channels.names(home) else None,
        confirm={MAIL: "Check and add", TEXT: "Send a code"}.get(kind, "Add"),
        action=add,
        then=lambda: None if added[0].verified else _verify(dialog.app, home, added[0].name),
    )


def _desktop(app: App, home: Home) -> None:
    dialog = Dialog(app)
    title = "Add desktop notifications"
    _add(dialog, home, DESKTOP, title, read=lambda: setup.desktop(dialog["name"].strip()))


def _mail(app: App, home: Home) -> None:
    dialog = Dialog(app)
    password = f"Many providers want an app password here. {_KEPT}"
    _add(
        dialog,
        home,
        MAIL,
        "Add mail",
        dialog.text("to", "Your address", required=True),
        dialog.text("server", "SMTP server", helper="Such as smtp.example.org:587", required=True),
        dialog.text("password", "Password", password=True, helper=password),
        dialog.text("user", "User name (optional)", helper="Empty means the sender's address."),
        dialog.text("sender", "Sender (optional)", helper="Empty means your own address."),
        dialog.choice("security", "Security", _SECURITIES, ""),
        read=lambda: setup.mail(
            security=dialog["security"], **{name: dialog[name] for name in dialog.fields}
        ),
    )


def _text(app: App, home: Home) -> None:
    dialog = Dialog(app)
    number = f"With its country's code. It gets at most {TEXTS_A_DAY} short summaries a day."
    provider = f"Such as twilio://SID:TOKEN@FROM. {_KEPT}"
    _add(
        dialog,
        home,
        TEXT,
        "Add text messages",
        dialog.text("to", "Your phone number", helper=number, required=True),
        dialog.text("provider", "Provider's Apprise address", helper=provider, required=True),
        read=lambda: setup.text(dialog["to"], dialog["provider"], name=dialog["name"].strip()),
    )


def _service(app: App, home: Home) -> None:
    dialog = Dialog(app)
    example = f"Such as ntfys://ntfy.sh/TOPIC; appriseit.com has each service's form. {_KEPT}"
    _add(
        dialog,
        home,
        APPRISE,
        "Add a service",
        dialog.text("address", "Apprise address", helper=example, required=True),
        read=lambda: setup.service(dialog["address"], name=dialog["name"]),
    )


def _verify(app: App, home: Home, name: str) -> None:
    dialog = Dialog(app)
    again = app.writes(setup.new_code, home, name, say="A new code is on its way.")
    dialog.show(
        "Enter the code",
        f"It was sent to {channels.find(home, name).to}.",
        dialog.text("code", "Code", required=True),
        confirm="Verify",
        action=lambda: setup.verify(home, name, dialog["code"]),
        cancel="Later",
        extra=kit.button("New code", again),
    )
