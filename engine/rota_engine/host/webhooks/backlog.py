"""Requests that came on loopback. They wait in the home until their routine's queue has room."""

import base64
from collections.abc import Mapping

from rota_engine.host.webhooks import intake
from rota_engine.model.webhook import BACKLOG, IN_BACKLOG
from rota_engine.views.ledger import Ledger
from rota_sync import addresses, hooks
from rota_sync.encoding import decode, pack
from rota_sync.space import Space


class Backlog:
    """Only the holder of the home's dispatch lock may have one."""

    def __init__(self, space: Space, secrets: intake.Secrets) -> None:
        self.space = space
        self._store = space.store
        self._secrets = secrets
        self._door = hooks.Door(hooks.Allowance())
        self._last = 0
        self._sizes: dict[str, list[int]] = {}
        query = "SELECT key, length(value) FROM settings WHERE key > ?1 AND key < ?1 || '~'"
        for key, size in self._store.rows(query, BACKLOG):
            id, number, *_ = key.removeprefix(BACKLOG).split()
            if key == self._key(id, int(number)):  # Or it is of another space of this home.
                self._sizes.setdefault(id, []).append(size)
                self._last = max(self._last, int(number))

    def _key(self, id: str, number: int) -> str:
        return self.space.own(f"{BACKLOG}{id} {number:016} of {id}")

    def routine_at(self, space: str, secret: str) -> str:
        id = addresses.table(self.space).get(hooks.address_hash(secret))
        if id is None or space != self.space.id:
            raise hooks.unknown()
        return id

    def accept(self, id: str, headers: Mapping[str, str], body: bytes) -> None:
        now, sizes = self.space.now(), self._sizes.get(id, [])
        self._door.admit(id, len(sizes), sum(sizes), now)
        request = hooks.accepted(headers, body, now, self._store.platform.random(16))
        value = f'"{base64.b64encode(pack(request)).decode()}"'
        self._last += 1
        with self._store.transaction():
            # Not by `set_setting`, since it is no change to this computer's set-up.
            self._store.rows("INSERT INTO settings VALUES (?, ?)", self._key(id, self._last), value)
        self._sizes.setdefault(id, []).append(len(value))

    def step(self) -> None:
        for id in list(self._sizes):
            while id in self._sizes and (room := intake.room(Ledger(self.space, id))):
                self._take(id, room)

    def _take(self, id: str, most: int) -> None:
        secrets, ending = self._secrets(), self.space.own(f" of {id}")
        query = f"SELECT key, value {IN_BACKLOG} ORDER BY key LIMIT ?3"
        with self._store.transaction():
            rows = self._store.rows(query, f"{BACKLOG}{id} ", ending, most)
            requests = [decode(hooks.Request, base64.b64decode(value)) for _, value in rows]
            intake.take(self.space, id, requests, secrets)
            self._store.many("DELETE FROM settings WHERE key = ?", [(key,) for key, _ in rows])
        del self._sizes[id][: len(rows)]
        if len(rows) < most or not self._sizes[id]:  # The user may have emptied it.
            del self._sizes[id]
