"""The CRDT port, on the WebAssembly core of npm's Automerge."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from pyodide.ffi import JsException, jsnull, to_js
from rota_bridge import automerge

from rota_sync.errors import Malformed
from rota_sync.ports import Scalar, Splice

_ROOT = "_root"
_TYPES = {str: "str", int: "int", float: "f64", bool: "boolean", type(None): "null"}
# JavaScript has one kind of number, so the stored type says which one Python gets.
_READERS = {"str": str, "int": int, "uint": int, "f64": float, "boolean": bool}


@contextmanager
def _guarded() -> Iterator[None]:
    try:
        yield
    except JsException as error:
        raise Malformed(f"Automerge cannot use it ({error})") from None


def _hashes(heads: Sequence[bytes]) -> Any:
    return to_js([head.hex() for head in heads])


def _units(text: str) -> int:
    """The length in UTF-16, which is what this Automerge counts."""
    return len(text.encode("utf-16-le")) // 2


class Document:
    def __init__(self, inner: Any) -> None:
        self._inner = inner
        self._has_actor = False

    def heads(self) -> list[bytes]:
        with _guarded():
            return sorted(map(bytes.fromhex, self._inner.getHeads()))

    def read(self, heads: Sequence[bytes] | None = None) -> dict[str, Scalar]:
        at = None if heads is None else _hashes(heads)
        fields: dict[str, Scalar] = {}
        with _guarded():
            for key in self._inner.keys(_ROOT, at):
                kind, value = self._inner.getWithType(_ROOT, key, at) or (None, None)
                if kind == "text":
                    fields[key] = self._inner.text(value, at)
                elif kind == "null":
                    fields[key] = None
                elif kind in _READERS:
                    fields[key] = _READERS[kind](value)
        return fields

    def change(
        self,
        actor: bytes,
        base: Sequence[bytes],
        scalars: Mapping[str, Scalar],
        texts: Mapping[str, Sequence[Splice]],
    ) -> bytes:
        if sorted(base) != self.heads():
            branch = self._inner.fork(actor.hex(), _hashes(base))
            try:
                raw = _edit(branch, scalars, texts)
            finally:
                branch.free()
            self.apply([raw])
            return raw
        if not self._has_actor:
            # The binding takes an actor only when it makes a document.
            loaded, self._inner = self._inner, self._inner.fork(actor.hex())
            loaded.free()
            self._has_actor = True
        return _edit(self._inner, scalars, texts)

    def apply(self, changes: Sequence[bytes]) -> None:
        with _guarded():
            self._inner.applyChanges(to_js(list(changes)))

    def changes(self) -> list[bytes]:
        with _guarded():
            return [change.to_bytes() for change in self._inner.getChanges(_hashes([]))]

    def save(self) -> bytes:
        with _guarded():
            return bytes(self._inner.save().to_bytes())


def _edit(
    inner: Any, scalars: Mapping[str, Scalar], texts: Mapping[str, Sequence[Splice]]
) -> bytes:
    try:
        for key, value in scalars.items():
            inner.put(_ROOT, key, jsnull if value is None else value, _TYPES[type(value)])
        for key, splices in texts.items():
            kind, target = inner.getWithType(_ROOT, key) or (None, None)
            if kind != "text":
                target = inner.putObject(_ROOT, key, "")
            text = inner.text(target)
            for start, deleted, inserted in splices:
                before, gone = text[:start], text[start : start + deleted]
                inner.splice(target, _units(before), _units(gone), inserted)
                text = before + inserted + text[start + deleted :]
    except BaseException:
        inner.rollback()
        raise
    inner.commit(None, 0)
    return bytes(inner.getLastLocalChange().to_bytes())


def load(saved: bytes = b"") -> Document:
    with _guarded():
        return Document(automerge.load(to_js(saved)) if saved else automerge.create())
