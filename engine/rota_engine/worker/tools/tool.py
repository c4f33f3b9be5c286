"""What every tool has in common: its declaration, its errors and its limits."""

import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Final, NamedTuple

SECONDS_A_CALL: Final = 20.0
NOT_GIVEN: Final = "this run was not given that tool"

# Each power that a call needs, with the reason to give if the job lacks it.
Needs = Mapping[str, str]


class Definition(NamedTuple):
    """For a tool that another program describes. `parameters` is a JSON schema."""

    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Tool:
    """The model sees `function`'s name, parameters and docstring, or else the `definition`.

    `function` returns text, and may be a coroutine function. The tool is offered to a job that has
    `power`, if it is `available` on this computer and in this folder. `needs` looks at one call's
    arguments, without acting. A dry run only lists the calls of a tool that `acts`. A model may ask
    to see a tool that is `on_request` although the job lacks its power. Every job has the power "".
    """

    function: Callable[..., str | Awaitable[str]]
    power: str
    needs: Callable[[Mapping[str, Any]], Needs | Awaitable[Needs]] = lambda _: {}
    available: bool = True
    acts: bool = False
    on_request: bool = False
    definition: Definition | None = None

    @property
    def name(self) -> str:
        return self.definition.name if self.definition else self.function.__name__


class Lacks(Exception):
    """A call has found that it needs more, at a redirect say, and has changed nothing so far.

    It is refused, and made again from its start if the user approves.
    """

    def __init__(self, needs: Needs) -> None:
        super().__init__(needs)
        self.needs = needs


class ToolError(Exception):
    """A call that did not work. The model reads the message, and may try something else."""


def fit(text: str, size: int, advice: str) -> str:
    """Cuts a result to whole lines, and says how much is missing and how to get it."""
    if len(text) <= size:
        return text
    kept = text[:size].rpartition("\n")[0] or shorten(text, size)
    more = text.count("\n") - kept.count("\n")
    return f"{kept}\n[Cut: at least {max(more, 1):,} more lines were left out. {advice}]"


def from_line(text: str, start_line: int, size: int) -> str:
    """As much of a text as fits, from that line on, with the number of the line to go on from."""
    first = max(start_line, 1)
    rest = "\n".join(text.split("\n")[first - 1 :])
    following = first + max(rest.count("\n", 0, size), 1)
    return fit(rest, size, f"Go on with start_line={following}.")


def shorten(line: str, size: int) -> str:
    """Cuts between words, since half a secret would not be recognised and masked."""
    if len(line) <= size:
        return line
    return re.sub(r"[\w+/=.-]{1,256}\Z", "", line[:size]) + "…"
