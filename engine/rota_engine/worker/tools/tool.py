"""What every tool has in common: its declaration, its error and its limits."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Final

SECONDS_A_CALL: Final = 20.0

# Each power that a call needs, with the reason to give if the job lacks it.
Needs = Mapping[str, str]


@dataclass(frozen=True)
class Tool:
    """The model sees `function`'s name, parameters and docstring.

    The tool is offered to a job that has `power`, if it is `available` on this computer and in this
    folder. `needs` looks at one call's arguments, without acting.
    """

    function: Callable[..., Any]
    power: str
    needs: Callable[[Mapping[str, Any]], Needs]
    available: bool = True

    @property
    def name(self) -> str:
        return self.function.__name__


class ToolError(Exception):
    """A call that did not work. The model reads the message, and may try something else."""


def fit(text: str, size: int, advice: str) -> str:
    """Cuts a result to whole lines, and says how much is missing and how to get it."""
    if len(text) <= size:
        return text
    kept = text[:size].rpartition("\n")[0] or shorten(text, size)
    more = text.count("\n") - kept.count("\n")
    return f"{kept}\n[Cut: at least {max(more, 1):,} more lines were left out. {advice}]"


def shorten(line: str, size: int) -> str:
    """Cuts between words, since half a secret would not be recognised and masked."""
    if len(line) <= size:
        return line
    return re.sub(r"[\w+/=.-]{1,256}\Z", "", line[:size]) + "…"
