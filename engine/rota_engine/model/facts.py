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
# number: among its author's for this routine. Only the holder's counts.
GRANT: Final = "grant"
# key and number: the author and the number of the grant that it ends or narrows.
REVOCATION: Final = "revocation"
# number: the grant that names the author. The author has approved what the routine asks for now.
CONSENT: Final = "consent"
# key: the occurrence that continues a refused run.
APPROVAL: Final = "approval"
# number: a refused run that is not to go on.
DENIAL: Final = "denial"
# key: the occurrence that answers it.
MESSAGE: Final = "message"
# number: how often the chat has been deleted. at: its messages and files until then are dropped.
CLEARED: Final = "cleared"
# key: "file:" and its name in lower case. number: the highest wins. No blob means removed.
FILE: Final = "file"
# number: the start's. Dropped when the run has ended.
LIVE: Final = "live"
# key: the occurrence. What a webhook, a poll or another routine brought.
EVENT: Final = "event"
# number: the highest wins. What the routine's standby lacks in order to run it.
READINESS: Final = "readiness"
# subject: the agent whose board it is on. key: "task:" and its id. number: the highest wins.
TASK: Final = "task"
# subject: an agent. at: when a person last wrote to it, gave it a task or pressed Run now.
CONTACT: Final = "contact"
# subject: a device's id.
NAME: Final = "name"
# subject: a runner's id. The names of its registered folders.
FOLDERS: Final = "folders"


class Empty(NamedTuple):
    """The envelope says it all."""


class Claim(NamedTuple):
    """Empty for an installation. One that passes between its runner and the standby names it."""

    installation: bytes = b""  # The id of that first claim.
    owner: str = ""  # Its author.
    taken: float = 0


class Event(NamedTuple):
    source: str
    text: str
    links: list[str]
    chain: list[str]  # The routines that led to it.


class Task(NamedTuple):
    title: str
    details: str
    state: str
    result: str
    by: str  # The agent that put it on the board; "" for a person, or "duty".
    given: float  # When it was last made a thing to do.
    gathered: bool = False  # The leader that delegated it has seen how it ended.


class Request(NamedTuple):
    target: str
    expires: float


class Answered(NamedTuple):
    """`hash` is of the call or the review that the user was shown."""

    target: str
    expires: float
    hash: str


class Grant(NamedTuple):
    installation: bytes
    powers: list[str]
    terms: dict[str, str]
    local: str  # A salted digest of the terms that stay on the holder.
    answerers: list[str]


class Revocation(NamedTuple):
    """With a `reason` it ends the grant; without, it narrows it to the powers in `kept`."""

    kept: list[str]
    reason: str
    final: bool  # The devices that the grant names may no longer answer.
    starts: dict[str, str] | None = None  # The terms about what starts it, once they are narrower.


class Message(NamedTuple):
    expires: float
    text: str
    about: str  # A run's id, or "".
    planning: bool


class Cleared(NamedTuple):
    through: int  # The number of the deleted chat's last run.


class File(NamedTuple):
    name: str
    size: int
    by_run: bool


class Live(NamedTuple):
    run: str
    place: int
    events: str  # A JSON list.


class Refused(NamedTuple):
    tool: str
    arguments: str  # JSON, cut if it is very long.
    powers: list[str]
    hash: str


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
    refused: Refused | None = None
    quiet: str | None = None  # Why its result is below the bar of the notification filter.
    files: list[str] | None = None  # Those of its chat that it wrote.
    next_at: float | None = None  # On autopilot.
    picked: bool = False  # The run itself chose that time.
    seen: str | None = None  # A hash of what its only-if command showed.


def run_key(occurrence: str, run: str) -> str:
    return f"{occurrence} {run}"


def occurrence_of(key: str) -> str:
    return key.rpartition(" ")[0]


def run_of(key: str) -> str:
    return key.rpartition(" ")[2]
