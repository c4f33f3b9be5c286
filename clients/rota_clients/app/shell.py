"""The frame around every screen."""

import flet as ft

from rota_clients.app.context import Device
from rota_engine.views import routines


async def start(page: ft.Page, device: Device) -> None:
    """Show the app on a page. Routes are hash-style; the host serves `assets/` at its root."""
    page.title = "Rota"
    page.add(*(ft.Text(view.about.name) for view in routines.page(device.space, limit=50)))
