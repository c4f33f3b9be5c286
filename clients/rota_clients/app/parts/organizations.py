"""Creating, joining and leaving an organization, and taking a routine to another space."""

import flet as ft

from rota_clients.app import theme, words
from rota_clients.app.parts import joining, kit, options
from rota_clients.app.parts.dialogs import Dialog
from rota_clients.app.parts.lists import entry
from rota_clients.app.parts.live import live
from rota_clients.app.parts.relay import show_recovery_key
from rota_clients.app.parts.switcher import name_of, switch
from rota_clients.app.session import App
from rota_engine.ops import orgs, relay
from rota_engine.views import people
from rota_engine.views.people import Organization
from rota_sync.space import Space


def section(app: App) -> ft.Control:
    """For Devices."""

    def row(found: Organization) -> ft.Control:
        rank = found.me.rank.capitalize() if found.me else "Removed"
        size = words.people(found.people)
        icon = ft.Icon(ft.Icons.GROUPS_OUTLINED, theme.MUTED, 22)
        content = entry(icon, kit.strong(found.name, lines=1), kit.muted(f"{rank} · {size}", 13))
        space = app.space.store.space(found.id)
        return kit.pressable(content, app.on(switch, app, space, "/organization"))

    def draw(found: list[Organization]) -> ft.Control:
        detail = "To share routines with other people. Your own stay private."
        return kit.card(*map(row, found), padding=0, gap=0) if found else kit.muted(detail, 14)

    create = kit.button("Create an organization", app.on(_create, app))
    join = kit.button("Join an organization", app.on(joining.join, app, True))
    return kit.section(
        "Organizations",
        live(lambda: people.organizations(app.space.store), draw),
        kit.row(create if app.computer else None, join, wrap=True),
    )


def _create(app: App) -> None:
    dialog, personal = Dialog(app), app.device.personal
    made: list[Space] = []

    async def create() -> None:
        name, person, address = dialog["name"], dialog["person"], dialog["relay"]
        token = dialog["token"].strip() or None
        made.append(await orgs.create(personal, name, person, address, token))

    async def enter() -> None:
        await switch(app, made[0], "/organization")
        if key := relay.unshown_recovery_key(made[0]):
            show_recovery_key(app, made[0], key)

    dialog.show(
        "Create an organization",
        "You will be its admin. Its people can read all that is in it, and none of your own.",
        dialog.text("name", "Name of the organization", required=True, autofocus=True),
        dialog.text("person", "Your name", required=True),
        dialog.text("relay", "Relay address", personal.state.relay or "", required=True),
        dialog.text("token", "Token", password=True, helper="“rota relay token” prints it there."),
        confirm="Create",
        action=create,
        then=enter,
    )


def leave(app: App, *, here_only: bool = False) -> None:
    space = app.space
    found = people.organization(space)
    fate = people.on_leaving(found, here_only=here_only)

    async def go() -> None:
        await app.go("/")  # First, or this screen would find its organization gone.
        await orgs.leave(space, here_only=here_only)

    Dialog(app).show(
        f"Leave {found.name}?",
        fate,
        confirm="Leave",
        action=go,
        then=lambda: app.say(f"You have left {found.name}"),
        danger=True,
    )


def move(app: App, id: str) -> None:
    dialog, computer = Dialog(app), app.computer
    assert computer
    spaces = (None, *people.shared_spaces(app.space.store))
    targets = {each.id if each else "": each for each in spaces if each is not app.organization}

    def readers() -> str:
        target = targets[dialog["to"]]
        return f"Everyone in {name_of(target)} can read it." if target else "Only you can read it."

    async def follow() -> None:
        await switch(app, targets[dialog["to"]])
        app.say(f"It is now in {name_of(targets[dialog['to']])}")

    names = {key: name_of(each) for key, each in targets.items()}
    dialog.show(
        "Move it to another space",
        "Its runs, chat and approval stay behind.",
        kit.column(dialog.choice("to", "To", names, next(iter(names))), kit.muted(readers), gap=4),
        options.flag(dialog, "keep", "Keep the original", "Otherwise it goes to the trash."),
        confirm="Move",
        action=lambda: computer.carry(id, targets[dialog["to"]], keep=bool(dialog["keep"])),
        then=follow,
    )
