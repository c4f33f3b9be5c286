"""Settings: this computer's connectors."""

import asyncio
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import flet as ft

from rota_clients.app import theme, words
from rota_clients.app.parts import kit, options
from rota_clients.app.parts.dialogs import Dialog, copy_button
from rota_clients.app.parts.lists import entry, paged
from rota_clients.app.parts.live import bound, live
from rota_clients.app.session import App, explain
from rota_engine.host.connectors import files, setup, typed
from rota_engine.host.home import Home
from rota_engine.host.local import connectors
from rota_engine.host.local.connectors import Kept
from rota_engine.model.errors import BadInput, RotaError

if TYPE_CHECKING:
    from rota_engine.mcp.oauth import SignIn

_LINES: dict[str, Any] = {"multiline": True, "max_lines": 6}
_SCOPES = "With spaces between. Empty means those that the server suggests."


def section(app: App, home: Home) -> ft.Control:
    nothing = "A connector is an MCP server whose tools you can let a routine use."
    listed = paged(
        app,
        lambda: connectors.listing(home),
        lambda kept: _row(app, home, kept),
        ft.Container(kit.muted(nothing, 14), padding=16),
        key=lambda kept: kept.name,
    )
    add = kit.button("Add a connector", app.on(_add, app, home), ft.Icons.ADD, "quiet")
    return kit.section("Connectors", listed, action=add)


def _row(app: App, home: Home, kept: Kept) -> ft.Control:
    def remove() -> None:
        Dialog(app).show(
            f"Remove {kept.name}?",
            "Its secrets and its sign-in are forgotten, and routines that use it cannot run here.",
            confirm="Remove",
            action=lambda: setup.remove(home, kept.name),
            danger=True,
        )

    sign_in, needed = app.on(_sign_in, app, home, kept.name), kept.sign_in == "needed"
    again = "Sign in again" if kept.sign_in == "done" else "Sign in"
    icon = ft.Icons.CLOUD_OUTLINED if kept.setup.url else ft.Icons.TERMINAL
    return entry(
        ft.Icon(icon, theme.WARNING if needed else theme.MUTED, 22),
        kit.strong(kept.name, lines=1),
        kit.muted(f"{kept.summary.capitalize()} · {kept.target}", 13, lines=2),
        kit.button("Sign in", sign_in) if needed else None,
        kit.menu(
            f"More: {kept.name}",
            None if needed else ("See its tools", app.on(_tools, app, home, kept.name)),
            (again, sign_in) if kept.setup.may_sign_in and not needed else None,
            ("Remove", app.on(remove)),
        ),
    )


def _add(app: App, home: Home) -> None:
    dialog = Dialog(app)
    added: list[Kept] = []

    def is_address() -> bool:
        return "://" in dialog["target"].strip().partition(" ")[0]

    def is_command() -> bool:
        return bool(dialog["target"].strip()) and not is_address()

    def signs_in() -> bool:
        return is_address() and dialog["how"] in ("auto", "client")

    def by_hand() -> bool:
        return is_address() and dialog["how"] == "client"

    def redirect() -> str:
        if not by_hand():
            return ""
        from rota_engine.mcp.oauth import USUAL_CALLBACK_PORT

        port = dialog["port"].strip() or USUAL_CALLBACK_PORT
        return f"Register http://localhost:{port}/callback with the provider."

    async def add() -> None:
        connector = typed.target(dialog["name"], [dialog["target"]])
        if not is_address():
            env = typed.pairs("env", dialog["env"].splitlines())
            connector = replace(connector, env=env, cwd=dialog["cwd"].strip())
        elif dialog["how"] == "token":
            connector = typed.with_token(connector, dialog["token"])
        elif dialog["how"] == "headers":
            headers = typed.pairs("headers", dialog["headers"].splitlines())
            connector = replace(connector, headers=headers)
        elif by_hand():
            client = (dialog["client_id"].strip(), dialog["client_secret"].strip())
            connector = replace(connector, client_id=client[0], client_secret=client[1])
            connector = replace(connector, callback_port=typed.port(dialog["port"].strip() or "0"))
        if signs_in():
            connector = replace(connector, scopes=tuple(dialog["scopes"].split()))
        if is_address() and dialog["sse"]:
            connector = replace(connector, sse=True)
        connector = typed.checked(connector, Path.home())
        added.append(await setup.add(home, connector, replacing=bool(dialog["replace"])))

    async def then() -> None:
        if added[0].sign_in == "needed":
            await _sign_in(app, home, added[0].name)
        else:
            app.say(f"Added {added[0].name}: {added[0].summary}.")

    def paste() -> None:
        dialog.close()
        _import(app, home)

    def only(how: str, field: ft.Control) -> ft.Control:
        return bound(field, visible=lambda: is_address() and dialog["how"] == how)

    ways = {
        "auto": "Sign in if it asks",
        "token": "A token",
        "headers": "Headers",
        "client": "Sign in with my own OAuth client",
    }
    hint = "Such as https://example.com/mcp, or uvx mcp-server-git."
    dialog.show(
        "Add a connector",
        kit.row(kit.button("Import JSON instead", app.on(paste), ft.Icons.DATA_OBJECT, "quiet")),
        dialog.text("name", "Name", required=True),
        dialog.text("target", "Address or command", required=True, helper=hint, changed=is_address),
        bound(
            dialog.text("env", "Variables (optional)", helper="NAME=VALUE, one a line.", **_LINES),
            visible=is_command,
        ),
        bound(dialog.text("cwd", "Folder to start in (optional)"), visible=is_command),
        bound(ft.Container(dialog.choice("how", "Access", ways, "auto")), visible=is_address),
        only("token", dialog.text("token", "Token", required=True, password=True)),
        only(
            "headers",
            dialog.text("headers", "Headers", helper="Name: value, one a line.", **_LINES),
        ),
        only("client", dialog.text("client_id", "Client id", required=True)),
        only("client", dialog.text("client_secret", "Client secret (optional)", password=True)),
        only("client", dialog.text("port", "Redirect's port (optional)", changed=lambda: None)),
        only("client", ft.Container(kit.muted(redirect, 13))),
        bound(dialog.text("scopes", "Scopes (optional)", helper=_SCOPES), visible=signs_in),
        bound(options.flag(dialog, "sse", "It speaks only the older SSE"), visible=is_address),
        _replacing(dialog, home),
        confirm="Add",
        action=add,
        then=then,
    )


def _replacing(dialog: Dialog, home: Home) -> ft.Control | None:
    switch = options.flag(dialog, "replace", "Replace a connector of that name")
    return switch if connectors.names(home) else None


def _import(app: App, home: Home) -> None:
    dialog = Dialog(app)
    done: list[setup.Imported] = []

    async def add_all() -> None:
        found = files.read_typed(dialog["json"])
        done[:] = await setup.add_all(home, found, replacing=bool(dialog["replace"]))
        if problems := [each for each in done if each.state == "failed"]:
            # The dialog stays, so that the text can be corrected and imported again.
            lines = (f"{each.name}: {words.plain(each.detail)}" for each in problems)
            raise RotaError("\n".join([f"{tally()} These were not:", *lines]))

    def tally() -> str:
        added, off = ([e.name for e in done if e.state == state] for state in ("added", "disabled"))
        left_out = f" Left out as switched off: {', '.join(off)}." if off else ""
        return f"Added: {', '.join(added) or 'none'}.{left_out}"

    dialog.show(
        "Import connectors",
        "Paste the mcpServers JSON of Claude, Cursor or VS Code, or give the path of its file. "
        "Rota runs the commands in it, to check that they answer.",
        dialog.text("json", "JSON or path", required=True, min_lines=5, **_LINES),
        _replacing(dialog, home),
        confirm="Import",
        action=add_all,
        then=lambda: app.say(tally()),
    )


async def _tools(app: App, home: Home, name: str) -> None:
    """Shows them as last seen, while the server is asked."""
    trouble: list[str] = []

    def draw(tools: dict[str, bool]) -> ft.Control:
        groups = (("Only read", True), ("May write", False))
        return kit.column(
            *(
                kit.column(kit.strong(title), kit.well(kit.code("\n".join(members))), gap=6)
                for title, reads in groups
                if (members := [tool for tool in tools if tools[tool] == reads])
            )
        )

    asking = bound(ft.Container(kit.waiting("Asking the server…")), visible=lambda: not trouble)
    Dialog(app).show(
        f"Tools of {name}",
        "A routine with read-only access gets the tools that say that they only read.",
        live(lambda: "".join(trouble), lambda said: kit.notice(said) if said else None),
        live(lambda: connectors.known_tools(home, name), draw),
        asking,
        cancel="Close",
    )
    try:
        kept = await setup.look_again(home, name)
        trouble.append(
            "" if kept.tools and kept.sign_in != "needed" else f"{kept.summary.capitalize()}."
        )
    except RotaError as error:
        trouble.append(explain(error))


async def _sign_in(app: App, home: Home, name: str) -> None:
    dialog = Dialog(app)
    begun: list[SignIn] = []

    def show(sign_in: "SignIn") -> None:
        begun.append(sign_in)
        app.update()

    def steps(address: str | None) -> ft.Control:
        if address is None:
            return kit.waiting("Asking the server…")
        return kit.row(
            kit.button("Open the sign-in page", None, ft.Icons.OPEN_IN_NEW, "main", url=address),
            copy_button(app, "Copy its address", address),
            wrap=True,
        )

    async def finish() -> None:
        if not begun:
            raise BadInput("Open the sign-in page first.", "redirect")
        begun[0].paste(dialog["redirect"])
        await asyncio.wait([signing])

    signing = asyncio.create_task(setup.login(home, name, show))
    dialog.on_close = signing.cancel
    helper = "Only if that page does not load, as when Rota runs on another computer."
    dialog.show(
        f"Sign in to {name}",
        "This closes by itself once you have signed in.",
        live(lambda: begun[0].address if begun else None, steps),
        dialog.text("redirect", "Address of the last page", required=True, helper=helper),
        confirm="Use this address",
        action=finish,
    )
    await asyncio.wait([signing])
    dialog.close()
    if not signing.cancelled():
        app.say(f"Signed in to {name}: {signing.result().summary}.")
