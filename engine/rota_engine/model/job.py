"""What a worker process is given: all that one run needs, and nothing else."""

import json
from dataclasses import asdict, dataclass, field
from typing import Literal

from rota_engine.model.powers import Powers
from rota_engine.model.run import Budget

Provider = Literal["openai-compatible", "openai", "anthropic", "google", "embedded"]


@dataclass(frozen=True)
class Model:
    """A model, ready to call.

    `name` is the user's name for it and `id` the provider's. `key` is the secret itself, and
    `path` is the embedded model's GGUF file.
    """

    name: str
    provider: Provider
    id: str
    base_url: str | None = None
    key: str | None = field(default=None, repr=False)
    path: str | None = None


@dataclass(frozen=True)
class Job:
    """One run's specification.

    No tool may enter a `hidden` path, even one inside `folder`. `last_run` is when the routine
    last completed. For `patience` seconds, a model that cannot be reached is tried again.
    """

    instructions: str
    model: Model
    powers: Powers
    budget: Budget
    folder: str | None
    hidden: tuple[str, ...]
    now: float
    zone: str
    last_run: float | None
    patience: float = 0


def encode(order: Job | Model) -> bytes:
    """The line that starts a worker: a job to run, or a bare model to check."""
    return json.dumps(asdict(order), default=sorted).encode() + b"\n"


def decode(line: bytes) -> Job | Model:
    fields = json.loads(line)
    if "instructions" not in fields:
        return Model(**fields)
    fields["model"] = Model(**fields["model"])
    fields["powers"] = frozenset(fields["powers"])
    fields["budget"] = Budget(**fields["budget"])
    fields["hidden"] = tuple(fields["hidden"])
    return Job(**fields)
