"""MessagePack for named tuples, checked against their annotations when read.

A tuple travels as an array. Readers ignore fields added at the end and fill in missing ones that
have defaults, which is how a format grows without a new version.
"""

import zlib
from collections.abc import Callable
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, cast, get_args, get_origin

import msgpack

from rota_sync.errors import Malformed

T = TypeVar("T")

MAX_INFLATED = 16 * 2**20
# Integers stay exact in JavaScript, and times stay within what a calendar can show.
_RANGES = {int: (-(2**53), 2**53), float: (0, 2e11)}


def pack(value: object) -> bytes:
    return msgpack.packb(value)


def unpack(data: bytes) -> Any:
    try:
        return msgpack.unpackb(data)
    except (ValueError, msgpack.UnpackException):
        raise Malformed("it is not valid MessagePack") from None


def decode(kind: type[T], data: bytes) -> T:
    return read(kind, unpack(data))


def read(kind: type[T], value: object) -> T:
    return cast(T, _reader(cast(Any, kind))(value))


def deflate(data: bytes) -> bytes:
    return zlib.compress(data)


def inflate(data: bytes) -> bytes:
    inflater = zlib.decompressobj()
    try:
        plain = inflater.decompress(data, MAX_INFLATED)
    except zlib.error:
        raise Malformed("it does not decompress") from None
    if not inflater.eof:
        raise Malformed(f"it is cut short, or past the limit of {MAX_INFLATED >> 20} MiB unpacked")
    return plain


def _expect(kind: type, value: Any) -> Any:
    if type(value) is not kind:
        raise Malformed(f"it has {type(value).__name__} where {kind.__name__} belongs")
    return value


@cache
def _reader(kind: Any) -> Callable[[Any], Any]:
    origin, inner = get_origin(kind), get_args(kind)
    if origin is list:
        item = _reader(inner[0])
        return lambda value: [item(each) for each in _expect(list, value)]
    if origin is dict:
        key, item = _reader(inner[0]), _reader(inner[1])
        return lambda value: {key(k): item(v) for k, v in _expect(dict, value).items()}
    if NoneType in inner and (origin is UnionType or len(inner) == 2):
        present = _reader(inner[0])
        return lambda value: None if value is None else present(value)
    if kind in _RANGES:
        return _number_reader(kind)
    if hasattr(kind, "_fields"):
        return _tuple_reader(kind)
    return lambda value: value if type(value) is kind else _expect(kind, value)


def _number_reader(kind: type) -> Callable[[Any], Any]:
    least, most = _RANGES[kind]

    def read_number(value: Any) -> Any:
        if type(value) not in (int, kind) or not least <= value <= most:
            raise Malformed("it has a number that is out of range")
        return value

    return read_number


def _plain_types(kind: Any) -> set[type]:
    """The types whose every value is right for an annotation, and so needs no reader."""
    options = get_args(kind) if get_origin(kind) is UnionType else (kind,)
    return {str, bytes, bool, NoneType}.intersection(options)


def _tuple_reader(kind: Any) -> Callable[[Any], Any]:
    fields = [(_plain_types(each), _reader(each)) for each in kind.__annotations__.values()]
    required = len(fields) - len(kind._field_defaults)

    def read_tuple(value: Any) -> Any:
        if len(_expect(list, value)) < required:
            raise Malformed(f"its {kind.__name__.lower()} lacks a field")
        pairs = zip(fields, value, strict=False)
        return kind(
            *[each if type(each) in plain else field(each) for (plain, field), each in pairs]
        )

    return read_tuple
