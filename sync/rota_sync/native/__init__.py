"""The ports on a computer. Each library is imported on first use, to keep commands quick."""

import os
import time
from functools import cached_property

from rota_sync.ports import Crdt, Crypto, Network, Storage


class Native:
    can_run = True

    def __init__(self, storage: Storage) -> None:
        self.storage = storage

    @cached_property
    def crdt(self) -> Crdt:
        from rota_sync.native import crdt

        return crdt

    @cached_property
    def crypto(self) -> Crypto:
        from rota_sync.native import crypto

        return crypto

    @cached_property
    def network(self) -> Network:
        from rota_sync.native import network

        return network

    def now(self) -> float:
        return time.time()

    def random(self, size: int) -> bytes:
        return os.urandom(size)
