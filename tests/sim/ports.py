"""A simulated device's platform: the real CRDT and ciphers, with the world's time and chance."""

from contextlib import asynccontextmanager
from functools import lru_cache

from rota_sync.native import crdt, crypto


class Crash(BaseException):
    """The process was killed here. Nothing in the product may catch it."""


class Crypto:
    """The native port, remembering the results of the slow public-key operations."""

    signing_key = staticmethod(lru_cache(1024)(crypto.signing_key))
    agreement_key = staticmethod(lru_cache(1024)(crypto.agreement_key))
    agree = staticmethod(lru_cache(1024)(crypto.agree))
    _verify = staticmethod(lru_cache(1024)(crypto.verify))

    def __init__(self, world):
        self.keys = set()  # Every cipher key that has passed through this device.
        self.misreads = 0  # How many records it will fail to decrypt.
        self._world = world
        self._signatures = world.signatures

    def sign(self, secret, message):
        signature = crypto.sign(secret, message)
        self._signatures.add((self.signing_key(secret), message, signature))
        return signature

    def verify(self, public, message, signature):
        if (public, message, signature) not in self._signatures:
            self._verify(public, message, signature)

    def encrypt(self, key, nonce, plain, context):
        self.keys.add(key)
        return crypto.encrypt(key, nonce, plain, context)

    def decrypt(self, key, nonce, sealed, context):
        if self.misreads and context:
            self.misreads -= 1
            self._world.oracle.misread(sealed)
            key = bytes(len(key))
        plain = crypto.decrypt(key, nonce, sealed, context)
        self.keys.add(key)
        return plain


class Platform:
    crdt = crdt
    can_run = True

    def __init__(self, device):
        self.device = device
        self.storage = device.disk
        self.network = self
        self.crypto = Crypto(device.world)
        self.random = device.world.entropy.randbytes
        self.skew = 0.0
        self._world = device.world

    def now(self):
        return self._world.time + self.skew

    @asynccontextmanager
    async def dial(self, url):
        yield self.device.dial(url.rpartition("/")[2])
