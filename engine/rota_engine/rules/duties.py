"""An agent's duties, one to a line, as in `Weekdays at 09:00 | Triage new issues`."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from typing import Any, Final, NamedTuple

from rota_engine.model.errors import BadInput
from rota_engine.model.routine import Routine
from rota_engine.model.schedule import END_OF_TIME, Manual, Once, Schedule
from rota_engine.rules.phrases import parse_schedule
from rota_engine.rules.wording import describe

MOST: Final = 20
_LONGEST: Final = 200


class Duty(NamedTuple):
    schedule: Schedule
    title: str

    @property
    def line(self) -> str:
        return f"{describe(self.schedule)} | {self.title}"

    @property
    def id(self) -> str:
        return sha256(self.line.encode()).hexdigest()[:6]


@lru_cache(maxsize=256)
def read(text: str, zone: str, since: float) -> tuple[Duty, ...]:
    """An interval counts from `since`. Raises `BadInput`."""
    lines = [line for line in text.splitlines() if line.strip()]
    if len(lines) > MOST:
        raise BadInput(f"That is past the limit of {MOST} duties. Remove one.", "duties")
    return tuple(_duty(line, zone, since) for line in lines)


def of(agent: Routine) -> list[tuple[Duty, float]]:
    """Each, with the time from which it counts. Empty if this version cannot read them."""
    zone, found = agent.schedule.zone, []
    with suppress(BadInput, ValueError):
        earlier = dict(map(str.split, agent.duties_since.splitlines()))
        for duty in read(agent.duties, zone, agent.since):
            since = float(earlier.get(duty.id, agent.since))
            since = since if 0 <= since < END_OF_TIME else agent.since
            found.append((read(duty.line, zone, since)[0], since))
    return found


def carried(before: Routine, stored: Mapping[str, Any]) -> dict[str, str]:
    """The field to write beside these, so that a new `since` takes no duty's task off the board."""
    if not (before.duties or before.duties_since) or "since" not in stored:
        return {}
    zone = before.schedule.zone
    rezoned = "schedule" in stored and Schedule.from_json(stored["schedule"]).zone != zone
    kept = () if rezoned else of(before)
    return {"duties_since": "\n".join(f"{duty.id} {since}" for duty, since in kept)}


def _duty(line: str, zone: str, since: float) -> Duty:
    when, _, title = (" ".join(part.split()) for part in line.partition("|"))
    if not 0 < len(title) <= _LONGEST or not title.isprintable():
        raise BadInput(
            f"Write a duty as WHEN | WHAT, in at most {_LONGEST} characters, "
            'such as "weekdays at 9 | Triage new issues".',
            "duties",
        )
    try:
        schedule = parse_schedule(when, zone, since)
    except BadInput as error:
        raise BadInput(str(error), "duties") from error
    if isinstance(schedule.rule, Manual | Once):
        raise BadInput("A duty recurs. For something to do once, add a task.", "duties")
    return Duty(schedule, title)
