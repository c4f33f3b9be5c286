"""The first step of a new routine: a template, or a blank page."""

from rota_clients.app.parts import kit
from rota_clients.app.parts.templates import gallery
from rota_clients.app.session import App, Screen


def build(app: App) -> Screen:
    about = kit.muted(
        "You can change everything next. Nothing is scheduled until you create it.", 14
    )
    return Screen("New routine", [about, gallery(app)], back="/")
