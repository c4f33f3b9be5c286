"""What a routine's runs add up to."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rota_engine.views.runs import RunView


class Point(NamedTuple):
    """One run that began and ended."""

    at: float
    status: str
    seconds: float
    tokens: int
    cost: float | None


class Statistics(NamedTuple):
    outcomes: list[tuple[str, int]]  # Each status with its count, the commonest first.
    points: list[Point]  # Oldest first.

    @property
    def typical_seconds(self) -> float:
        """The median."""
        ordered = sorted(point.seconds for point in self.points) or [0]
        return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2

    @property
    def tokens(self) -> int:
        return sum(point.tokens for point in self.points)

    @property
    def cost(self) -> float | None:
        """None if no run's model had a known price."""
        known = [point.cost for point in self.points if point.cost is not None]
        return sum(known) if known else None


def summarise(history: Sequence[RunView]) -> Statistics:
    """Of the runs that have ended in a history, which is newest first."""
    ended = [view.run for view in reversed(history) if not view.active]
    points = [
        Point(
            *(run.started, run.status, max(0, run.ended - run.started)),
            *(run.input_tokens + run.output_tokens, run.cost),
        )
        for run in ended
        if run.began and run.ended is not None
    ]
    return Statistics(Counter(run.status for run in ended).most_common(), points)
