"""The crypto port, on @noble. The browser's own WebCrypto is asynchronous and lacks ChaCha20."""

from contextlib import suppress
from typing import Any

import rota_bridge
from pyodide.ffi import JsException, to_js
from rota_bridge import chacha20poly1305, ed25519, x25519

from rota_sync.errors import Malformed


def _call(function: Any, *arguments: bytes) -> bytes:
    return bytes(function(*map(to_js, arguments)).to_bytes())


def signing_key(secret: bytes) -> bytes:
    return _call(ed25519.getPublicKey, secret)


def sign(secret: bytes, message: bytes) -> bytes:
    return _call(ed25519.sign, message, secret)


def verify(public: bytes, message: bytes, signature: bytes) -> None:
    with suppress(JsException):
        if rota_bridge.verify(to_js(public), to_js(message), to_js(signature)):
            return
    raise Malformed("its signature is wrong")


def agreement_key(secret: bytes) -> bytes:
    return _call(x25519.getPublicKey, secret)


def agree(secret: bytes, public: bytes) -> bytes:
    try:
        return _call(x25519.getSharedSecret, secret, public)
    except JsException:
        raise Malformed("its public key is not valid") from None


def encrypt(key: bytes, nonce: bytes, plain: bytes, context: bytes) -> bytes:
    return _call(chacha20poly1305(to_js(key), to_js(nonce), to_js(context)).encrypt, plain)


def decrypt(key: bytes, nonce: bytes, sealed: bytes, context: bytes) -> bytes:
    try:
        return _call(chacha20poly1305(to_js(key), to_js(nonce), to_js(context)).decrypt, sealed)
    except JsException:
        raise Malformed("it does not decrypt with this space's key") from None
