"""Counting how many of the latest runs have something in common."""

from collections.abc import Callable, Iterable
from itertools import takewhile

from rota_engine.model.facts import Run
from rota_engine.model.occurrence import CHAT, DRY_RUN, QUEUING
from rota_engine.model.run import OFFLINE, Status
from rota_engine.model.schedule import HOUR, MINUTE
from rota_engine.rules.admission import NOTHING_NEW


def streak(newest_first: Iterable[Run], counts: Callable[[Run], bool | None]) -> int:
    """`counts` says True to count a run, False to end the streak, None to pass over it."""
    length = 0
    for run in newest_first:
        verdict = counts(run)
        if verdict is False:
            break
        length += bool(verdict)
    return length


def failures(newest_first: Iterable[Run]) -> int:
    """An only-if command that has worked since is not held to its earlier failures."""
    mended = False

    def counts(run: Run) -> bool | None:
        nonlocal mended
        mended = mended or run.reason == NOTHING_NEW
        return None if mended and not run.began else failed(run)

    return streak(newest_first, counts)


def offline_until(newest_first: Iterable[Run]) -> float | None:
    """If its last runs found no network, when to try another: after a minute, up to an hour."""
    ran = (run for run in newest_first if run.began)
    offline = list(takewhile(lambda run: (run.reason or "").startswith(OFFLINE), ran))
    if not offline:
        return None
    tries = sum(run.trigger in QUEUING for run in offline)
    return (offline[0].ended or 0) + min(MINUTE * 2.0 ** max(tries - 1, 0), HOUR)


def failed(run: Run) -> bool | None:
    """Sleep, a missing network, a skip, a stop and a trial say nothing about the routine itself."""
    if run.trigger in (CHAT, DRY_RUN):
        return None
    if run.status == Status.COMPLETED:
        return False
    return True if run.status == Status.FAILED and not run.excused else None
