"""Controls that follow the store.

Flet's declarative components freeze after a reconnect, so these are plain controls whose `data`
is a function. `refresh` calls each before an update, and it redraws only if its value has changed.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import cache
from typing import TypeVar

import flet as ft

C = TypeVar("C", bound=ft.BaseControl)
K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

_HOLDERS = ("controls", "content", "value", "title", "label", "actions", "items", "error", "helper")


def refresh(roots: Iterable[object]) -> Iterator[str]:
    """Refresh all that is in sight under `roots`, and yield the text that it shows."""
    pending = list(roots)
    while pending:
        each = pending.pop()
        if isinstance(each, str):
            yield each
        elif isinstance(each, list):
            pending += each
        elif isinstance(each, ft.BaseControl):
            if callable(each.data):
                each.data()
            if getattr(each, "visible", True):
                pending += (getattr(each, name) for name in _holders(each.__class__.__name__))


@cache
def _holders(kind: str) -> list[str]:
    return [name for name in _HOLDERS if name in getattr(ft, kind).__dataclass_fields__]


def bound(control: C, **reads: Callable[[], object]) -> C:
    """Keep properties current. The control itself stays, and so does the focus on it."""

    def update() -> None:
        for name, read in reads.items():
            if not _same(getattr(control, name), value := read()):
                if isinstance(value, list):
                    getattr(control, name)[:] = value
                else:
                    setattr(control, name, value)

    control.data = update
    return control


def _same(old: object, new: object) -> bool:
    # Two controls that look alike are equal, though their handlers and `data` differ.
    if isinstance(old, list) and isinstance(new, list):
        return list(map(id, old)) == list(map(id, new))
    return old == new


def live(
    read: Callable[[], V], draw: Callable[[V], ft.Control | None], *, expand: bool = False
) -> ft.Container:
    """What `draw` makes of `read()`. It takes no room while that is None."""
    box = ft.Container(expand=expand or None)
    shown: list[V] = []

    def update() -> None:
        if shown != (value := [read()]):
            content = draw(value[0])
            box.content = None  # Flet would keep an old control that is equal to the new.
            box.content = content
            box.visible = box.content is not None
            shown[:] = value

    box.data = update
    return box


def keyed(
    read: Callable[[], Mapping[K, V]], draw: Callable[[V], ft.Control]
) -> Callable[[], list[ft.Control]]:
    """For `bound(…, controls=…)`: a control for each value, the same one until that changes."""
    drawn: dict[K, tuple[V, ft.Control]] = {}

    def controls() -> list[ft.Control]:
        nonlocal drawn
        drawn = {
            key: drawn[key] if key in drawn and drawn[key][0] == value else (value, draw(value))
            for key, value in read().items()
        }
        return [control for _, control in drawn.values()]

    return controls
