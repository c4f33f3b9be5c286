"""Records: a batch of changes and facts, compressed, encrypted and signed for the relay's log."""

from typing import NamedTuple

from rota_sync import keys, wire
from rota_sync.changes import Bundle
from rota_sync.encoding import decode, deflate, inflate, pack
from rota_sync.errors import Malformed, SyncError
from rota_sync.membership import Keyring
from rota_sync.ports import Crypto, Platform
from rota_sync.roster import EDITOR, RUNNER, Roster

# What a batch is filled to. One item may be larger, up to what a frame holds.
BATCH_SIZE = 2**19


class Batch(NamedTuple):
    bundles: list[Bundle]
    facts: list[bytes]
    blobs: list[bytes]  # The ids that its facts name. They travel in the header.


class _Content(NamedTuple):
    bundles: list[Bundle]
    facts: list[bytes]


class Authentic(NamedTuple):
    """A record that a device of the space did sign."""

    header: wire.Header
    record: wire.Record


def seal(
    platform: Platform, roster: Roster, ring: Keyring, author: keys.Identity, batch: Batch
) -> bytes:
    key = ring.get(roster.epochs[-1])
    if key is None:
        raise SyncError(
            "This device was not given the space's current key. "
            "Remove it from another device, then pair it again."
        )
    header = pack(wire.Header(wire.VERSION, author.id, len(roster), roster.head, batch.blobs))
    sealed = keys.encrypt(
        platform, key, deflate(pack(_Content(batch.bundles, batch.facts))), header
    )
    signature = author.sign("record", roster.space, header + sealed).signature
    return pack(wire.Record(header, sealed, signature))


def authenticate(crypto: Crypto, roster: Roster, raw: bytes) -> Authentic:
    record = decode(wire.Record, raw)
    header = decode(wire.Header, record.header)
    author = roster.members.get(header.author)
    if author is None or author.role not in (RUNNER, EDITOR):
        raise Malformed("its author is not a device of this space")
    signed = keys.Signed(record.header + record.sealed, record.signature)
    keys.verify(crypto, author.signing_key, "record", roster.space, signed)
    if not header.roster_length or not roster.has(header.roster_length, header.roster_head):
        raise Malformed("it names a roster that this device does not know")
    if roster.removed.get(header.author, len(roster)) < header.roster_length:
        raise Malformed("its author had been removed")
    return Authentic(header, record)


def unseal(crypto: Crypto, roster: Roster, ring: Keyring, authentic: Authentic) -> Batch:
    header, record = authentic
    if header.version != wire.VERSION:
        raise Malformed("a newer version of Rota wrote it")
    key = ring.get(roster.epochs[header.roster_length - 1], b"")
    content = decode(_Content, inflate(keys.decrypt(crypto, key, record.sealed, record.header)))
    return Batch(content.bundles, content.facts, header.blobs)
