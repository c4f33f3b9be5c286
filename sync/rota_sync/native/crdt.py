"""The CRDT port, on `automerge.core`. The package's high-level proxy corrupts values."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from automerge import core

from rota_sync.errors import Malformed
from rota_sync.ports import Scalar, Splice

_TYPES = {
    str: core.ScalarType.Str,
    int: core.ScalarType.Int,
    float: core.ScalarType.F64,
    bool: core.ScalarType.Boolean,
    type(None): core.ScalarType.Null,
}
# The binding has no apply_changes, so changes travel in a sync message with no heads or needs.
_SYNC_MESSAGE = b"\x42\0\0\0\1"


@contextmanager
def _guarded() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # A Rust panic is a BaseException whose class cannot be imported.
        if isinstance(error, Exception) or type(error).__name__ == "PanicException":
            raise Malformed(f"Automerge cannot use it ({error})") from None
        raise


def _uleb128(number: int) -> bytes:
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    encoded.append(number)
    return bytes(encoded)


class Document:
    def __init__(self, inner: Any) -> None:
        self._inner = inner
        self._has_actor = False

    def heads(self) -> list[bytes]:
        return sorted(self._inner.get_heads())

    def read(self, heads: Sequence[bytes] | None = None) -> dict[str, Scalar]:
        at = None if heads is None else list(heads)
        fields: dict[str, Scalar] = {}
        with _guarded():
            for key in self._inner.keys(core.ROOT, at):
                value, inside = self._inner.get(core.ROOT, key, at)
                if isinstance(value, tuple):
                    if type(value[1]) in _TYPES:
                        fields[key] = value[1]
                elif value == core.ObjType.Text:
                    fields[key] = self._inner.text(inside, at)
        return fields

    def change(
        self,
        actor: bytes,
        base: Sequence[bytes],
        scalars: Mapping[str, Scalar],
        texts: Mapping[str, Sequence[Splice]],
    ) -> bytes:
        if sorted(base) != self.heads():
            # Built from changes, since Automerge's fork_at panics on some ordinary histories.
            later = {change.hash for change in self._inner.get_changes(list(base))}
            branch = load()
            branch.apply([c.raw_bytes for c in self._inner.get_changes([]) if c.hash not in later])
            raw = branch.change(actor, branch.heads(), scalars, texts)
            self.apply([raw])
            return raw
        if not self._has_actor:
            self._inner.set_actor(actor)
            self._has_actor = True
        with self._inner.transaction() as edit:
            for key, value in scalars.items():
                edit.put(core.ROOT, key, _TYPES[type(value)], value)
            for key, splices in texts.items():
                found, text = edit.get(core.ROOT, key) or ((), None)
                if isinstance(found, tuple) or found != core.ObjType.Text:
                    text = edit.put_object(core.ROOT, key, core.ObjType.Text)
                for splice in splices:
                    edit.splice_text(text, *splice)
        return bytes(self._inner.get_last_local_change().raw_bytes)

    def apply(self, changes: Sequence[bytes]) -> None:
        joined = b"".join(changes)
        with _guarded():
            message = core.Message.decode(_SYNC_MESSAGE + _uleb128(len(joined)) + joined)
            self._inner.receive_sync_message(core.SyncState(), message)

    def changes(self) -> list[bytes]:
        with _guarded():
            return [change.raw_bytes for change in self._inner.get_changes([])]

    def save(self) -> bytes:
        with _guarded():
            return bytes(self._inner.save())


def load(saved: bytes = b"") -> Document:
    with _guarded():
        return Document(core.Document.load(saved) if saved else core.Document())
