"""What a check found."""

import re
from enum import StrEnum
from typing import NamedTuple


class State(StrEnum):
    """Only what is in use can be broken. A warning is for what is not, or not yet."""

    OK = "ok"
    WARNING = "warning"
    BROKEN = "broken"
    UNUSED = "unused"
    UNCHECKED = "unchecked"


class Finding(NamedTuple):
    part: str
    state: State
    detail: str
    fix: str = ""


def fault(part: str, message: str, *, in_use: bool = True) -> Finding:
    """Of one of Rota's messages, which name the cause and then the next step."""
    message = message.removesuffix(" Nothing was changed.")
    detail, *fix = re.split(r"(?<=\.) (?=[A-Z`])", message, maxsplit=1)
    return Finding(part, State.BROKEN if in_use else State.WARNING, detail, "".join(fix))


def first_few(names: list[str]) -> str:
    rest = f" and {len(names) - 3} more" if len(names) > 3 else ""
    return ", ".join(names[:3]) + rest
