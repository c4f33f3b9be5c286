"""The steps of a run, as a transcript keeps them and a live view shows them."""

from typing import Any, Literal, TypedDict


class Prompt(TypedDict):
    """What the model was asked."""

    kind: Literal["prompt"]
    text: str


class Text(TypedDict):
    """A piece of the model's answer. Consecutive pieces belong together."""

    kind: Literal["text"]
    text: str


class Call(TypedDict):
    kind: Literal["call"]
    id: str
    tool: str
    arguments: dict[str, Any]


class Result(TypedDict):
    kind: Literal["result"]
    id: str
    tool: str
    state: Literal["ok", "failed", "refused"]
    text: str


class Note(TypedDict):
    """Something that Rota did, such as loading a model or waiting to retry."""

    kind: Literal["note"]
    text: str


Event = Prompt | Text | Call | Result | Note
