"""The kinds of fact about a routine, and their bodies. These are synced: only add, at the end."""

from typing import Final, NamedTuple

# number: the claim's. The author is the holder.
CLAIM: Final = "claim"
# number: odd while deleted, even once restored.
TOMBSTONE: Final = "tombstone"
# The routine is gone for good.
PURGE: Final = "purge"
# key: the occurrence that it asks for.
REQUEST: Final = "request"
# key: the occurrence to stop.
STOP: Final = "stop"
# number: the claim that the target is asked to write.
MOVE: Final = "move"
# number: as the move's. What the target still lacks.
ANSWER: Final = "answer"
# number: the run's place in the history. key: "OCCURRENCE RUN". at: when it was due.
START: Final = "start"
OUTCOME: Final = "outcome"
# Runs at or below both its number and its time are dropped, and nothing due by then starts.
FLOOR: Final = "floor"
# number: the user has seen every run up to this one.
READ: Final = "read"
# number: one run that the user has opened.
OPENED: Final = "opened"
# Only a runner may sign one, whichever version defines its body.
GRANT: Final = "grant"
# subject: a device's id.
NAME: Final = "name"
# subject: a runner's id. The names of its registered folders.
FOLDERS: Final = "folders"


class Empty(NamedTuple):
    """The envelope says it all."""


class Request(NamedTuple):
    target: str
    expires: float


class Answer(NamedTuple):
    missing: list[str]


class Name(NamedTuple):
    name: str


class Folders(NamedTuple):
    names: list[str]


class Run(NamedTuple):
    """The body of a start, and of the outcome that replaces it."""

    trigger: str
    device: str
    status: str
    started: float
    late: bool = False
    without_relay: bool = False
    began: bool = True  # False if no process was ever started.
    ended: float | None = None
    reason: str | None = None
    result: str | None = None
    model: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    requests: int = 0
    cost: float | None = None
    unavailable: list[str] | None = None
    excused: bool = False
    slots: int = 1  # A skip can stand for several; its key names the first and `at` the last.


def run_key(occurrence: str, run: str) -> str:
    return f"{occurrence} {run}"


def occurrence_of(key: str) -> str:
    return key.rpartition(" ")[0]


def run_of(key: str) -> str:
    return key.rpartition(" ")[2]
