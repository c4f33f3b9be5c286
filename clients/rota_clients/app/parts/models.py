"""The ways to give this computer a model: one found here, a key, a server, or the embedded one."""

import asyncio
from collections.abc import Callable

import flet as ft

from rota_clients.app import theme, words
from rota_clients.app.context import Computer, Download, ModelChoice
from rota_clients.app.parts import kit
from rota_clients.app.parts.dialogs import Dialog
from rota_clients.app.parts.lists import entry
from rota_clients.app.parts.live import bound, live
from rota_clients.app.session import App, explain

PROVIDERS = {"openai": "OpenAI", "anthropic": "Anthropic", "google": "Google"}
_SERVER = "openai-compatible"
_CHECKED = "Rota checks that the model can call a tool."


class ModelSources:
    """Run `search` while `control` is shown."""

    def __init__(self, app: App, computer: Computer) -> None:
        self._app, self._computer = app, computer
        self._found: list[ModelChoice] | None = None
        self.control = kit.card(
            live(lambda: self._found, self._draw_found),
            ft.Divider(),
            self._source(ft.Icons.KEY, "Use an API key", "OpenAI, Anthropic or Google.", self._key),
            ft.Divider(),
            self._source(
                ft.Icons.DNS_OUTLINED,
                "Connect to a server",
                "OpenRouter, llama.cpp, or any other that speaks OpenAI's API.",
                self._server,
            ),
            ft.Divider(),
            self._source(
                ft.Icons.DOWNLOAD,
                "Download the embedded model",
                "Needs no account and runs on this computer. Fit for simple jobs.",
                lambda: _Embedded(app, computer).offer(),
            ),
            padding=0,
            gap=0,
        )

    async def search(self) -> None:
        self._found = await self._computer.found_models()
        self._app.stale.set()

    def _source(
        self, icon: ft.IconData, title: str, detail: str, action: Callable[[], object]
    ) -> ft.Control:
        content = entry(ft.Icon(icon, theme.ACCENT, 22), kit.strong(title), kit.muted(detail, 13))
        arrow = ft.Icon(ft.Icons.CHEVRON_RIGHT, theme.MUTED, 20, margin=ft.Margin.only(right=12))
        content.expand = True
        return kit.pressable(kit.row(content, arrow, gap=0), self._app.on(action))

    def _draw_found(self, found: list[ModelChoice] | None) -> ft.Control:
        icon, title = ft.Icons.COMPUTER, "Use a model on this computer"
        if found:
            detail = f"Ollama is running here, with {words.count(len(found), 'model')}."
            return self._source(icon, title, detail, lambda: self._local(found))
        detail = "Ollama is not running here. Look again." if found == [] else "Looking for Ollama…"
        return self._source(icon, title, detail, self._search_again)

    async def _search_again(self) -> None:
        await self.search()
        if not self._found:
            self._app.say("Ollama was not found. Start it, then look again.")

    def _add(
        self, dialog: Dialog, title: str, *fields: ft.Control, read: Callable[[], ModelChoice]
    ) -> None:
        def add() -> object:
            return self._computer.add_model(
                read(), dialog["key"] if "key" in dialog.fields else None
            )

        dialog.show(title, _CHECKED, *fields, confirm="Check and add", action=add)

    def _local(self, found: list[ModelChoice]) -> None:
        dialog, known = Dialog(self._app), {model.id: model for model in found}
        self._add(
            dialog,
            "Use a model on this computer",
            dialog.choice("id", "Model", {id: id for id in known}, found[0].id),
            read=lambda: known[dialog["id"]]._replace(name=dialog["id"]),
        )

    def _key(self) -> None:
        dialog = Dialog(self._app)
        self._add(
            dialog,
            "Use an API key",
            dialog.choice("provider", "Provider", PROVIDERS, "openai"),
            *_model_fields(dialog, "API key", key_required=True),
            read=lambda: _typed(dialog, dialog["provider"], None),
        )

    def _server(self) -> None:
        dialog = Dialog(self._app)
        address = "Such as http://localhost:8080/v1"
        self._add(
            dialog,
            "Connect to a server",
            dialog.text("base_url", "Address", helper=address, required=True),
            *_model_fields(dialog, "API key, if it needs one", key_required=False),
            read=lambda: _typed(dialog, _SERVER, dialog["base_url"]),
        )


def _model_fields(dialog: Dialog, key_label: str, *, key_required: bool) -> list[ft.Control]:
    kept = "It stays on this computer."
    return [
        dialog.text("id", "Model id", helper="As the provider spells it.", required=True),
        dialog.text("key", key_label, password=True, helper=kept, required=key_required),
        dialog.text("name", "Name (optional)", helper="What routines call it, on any computer."),
    ]


def _typed(dialog: Dialog, provider: str, address: str | None) -> ModelChoice:
    return ModelChoice(dialog["name"].strip() or dialog["id"], provider, dialog["id"], address)


class _Embedded:
    """Its size is shown first, and closing the dialog stops the download."""

    def __init__(self, app: App, computer: Computer) -> None:
        self._app, self._computer, self._dialog = app, computer, Dialog(app)
        self._progress: Download | None = None
        self._said = "Asking how large it is…"

    async def offer(self) -> None:
        bar = ft.ProgressBar(bar_height=8, border_radius=4, semantics_label="Download")
        self._dialog.show(
            "Download the embedded model",
            "It comes from Hugging Face once, and then works with no network.",
            bound(bar, value=self._fraction),
            kit.text(lambda: self._said),
            confirm="Download",
            action=self._fetch,
        )
        try:
            size = await self._computer.embedded_size()
            said = f"{words.gigabytes(size)} to download." if size else "It is downloaded already."
        except Exception as error:
            said = explain(error)
        if self._progress is None:
            self._said = said

    def _fraction(self) -> float:
        at = self._progress
        return (at.done / at.total if at.total else 1) if at else 0

    def _report(self, progress: Download) -> None:
        amount = f": {progress.done / 1e9:.2f} of {words.gigabytes(progress.total)}"
        self._progress, self._said = progress, progress.stage + (amount if progress.total else "…")
        self._app.stale.set()

    async def _fetch(self) -> None:
        task = asyncio.create_task(self._computer.add_embedded(self._report))
        self._dialog.on_close = task.cancel
        await asyncio.wait([task])
        if not task.cancelled():
            task.result()
