"""Single steps that tests have one set of ports take. This module also loads in a browser."""

from typing import NamedTuple

from rota_sync import changes
from rota_sync.text import splices


class State(NamedTuple):
    heads: list[bytes]
    fields: dict
    changes: set[bytes]


def _open(platform, history, snapshot):
    document = platform.crdt.load(snapshot)
    if history:
        document.apply(history)
    return document


def edit(platform, history, actor, text, scalars=None, snapshot=b""):
    """The change that makes the text `text`."""
    document = _open(platform, history, snapshot)
    edits = splices(document.read().get("text", ""), text)
    return document.change(bytes([actor]) * 16, document.heads(), scalars or {}, {"text": edits})


def state(platform, history, snapshot=b""):
    document = _open(platform, history, snapshot)
    return State(document.heads(), document.read(), set(document.changes()))


def save(platform, history, snapshot=b""):
    return _open(platform, history, snapshot).save()


def absorb(platform, history):
    """Take changes in with the store's own checks."""
    replica = changes.Replica(platform.crdt)
    replica.absorb((b"", changes.parse(raw)) for raw in history)
    return replica.document.read()


def crypto(platform, function, *arguments):
    return getattr(platform.crypto, function)(*arguments)
