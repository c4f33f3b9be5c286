"""The crypto port, on `cryptography`."""

from functools import lru_cache

from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from rota_sync.errors import Malformed

# Expanding a signing key costs as much as a signature.
_signer = lru_cache(maxsize=16)(Ed25519PrivateKey.from_private_bytes)


def signing_key(secret: bytes) -> bytes:
    return _signer(secret).public_key().public_bytes_raw()


def sign(secret: bytes, message: bytes) -> bytes:
    return _signer(secret).sign(message)


def verify(public: bytes, message: bytes, signature: bytes) -> None:
    try:
        Ed25519PublicKey.from_public_bytes(public).verify(signature, message)
    except (InvalidSignature, ValueError):
        raise Malformed("its signature is wrong") from None


def agreement_key(secret: bytes) -> bytes:
    return X25519PrivateKey.from_private_bytes(secret).public_key().public_bytes_raw()


def agree(secret: bytes, public: bytes) -> bytes:
    try:
        theirs = X25519PublicKey.from_public_bytes(public)
        return X25519PrivateKey.from_private_bytes(secret).exchange(theirs)
    except ValueError:
        raise Malformed("its public key is not valid") from None


def encrypt(key: bytes, nonce: bytes, plain: bytes, context: bytes) -> bytes:
    return ChaCha20Poly1305(key).encrypt(nonce, plain, context)


def decrypt(key: bytes, nonce: bytes, sealed: bytes, context: bytes) -> bytes:
    try:
        return ChaCha20Poly1305(key).decrypt(nonce, sealed, context)
    except (InvalidTag, ValueError):
        raise Malformed("it does not decrypt with this space's key") from None
