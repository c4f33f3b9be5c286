"""The ports in a browser, under Pyodide.

The host registers `bridge.js` as the module `rota_bridge` before it imports this package.
"""

import os
import time

from rota_sync.browser import crdt, crypto, network
from rota_sync.ports import Crdt, Crypto, Network, Storage


class Browser:
    can_run = False  # A page sleeps whenever its user looks away, so it is only ever an editor.

    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        self.crdt: Crdt = crdt
        self.crypto: Crypto = crypto
        self.network: Network = network

    def now(self) -> float:
        return time.time()

    def random(self, size: int) -> bytes:
        return os.urandom(size)
