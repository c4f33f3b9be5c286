"""Keeping an unsaved form on this device, so that closing the page loses nothing."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from rota_clients.app.session import App
from rota_engine.model.errors import RotaError
from rota_engine.views.editing import Draft

_KEEP_EVERY = 1.0


class Kept(NamedTuple):
    draft: Draft  # The version that the form began from.
    initial: dict[str, str]
    typed: dict[str, str]


class DraftKeeper:
    """For the form at the page's current address."""

    def __init__(self, app: App) -> None:
        self._store = app.space.store
        self._key = f"app draft {app.space.id} {app.page.route}"
        self.kept: Kept | None = None
        if stored := self._store.setting(self._key):
            heads, values, initial, typed = stored
            self.kept = Kept(Draft([*map(bytes.fromhex, heads)], values), initial, typed)

    async def follow(self, read: Callable[[], Kept]) -> None:
        while True:
            await asyncio.sleep(_KEEP_EVERY)
            now = read()
            self._keep(now if now.typed != now.initial else None)

    def drop(self) -> None:
        self._keep(None)

    def _keep(self, kept: Kept | None) -> None:
        if kept == self.kept:
            return
        # A full disk is reported when the user saves.
        with suppress(RotaError):
            heads = [head.hex() for head in kept.draft.heads] if kept else []
            self._store.set_setting(self._key, kept and [heads, kept.draft.values, *kept[1:]])
            self.kept = kept
