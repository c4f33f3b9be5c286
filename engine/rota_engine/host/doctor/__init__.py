"""Finding out what is wrong on this computer. No check repairs anything or sends a message."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Final

from rota_engine.host.doctor import computer, equipment, syncing
from rota_engine.host.doctor.finding import Finding, State, fault
from rota_engine.host.doctor.visit import Use, Visit, uses_in
from rota_engine.host.home import Home
from rota_engine.model.errors import RotaError

Check = Callable[[], Iterator[Finding]]

_WITH_THE_STORE: Final[dict[str, Callable[[Visit], Iterator[Finding]]]] = {
    "Store": computer.store,
    "Keys": computer.keys,
    "Secrets": computer.secrets,
    "Relay": syncing.relay,
    "Model": equipment.model,
    "Sandbox": equipment.sandbox,
    "Browser": equipment.browser,
    "Connectors": equipment.connectors,
    "Delivery": equipment.delivery,
    "Routines": equipment.routines,
}


def examine(path: Path, *, live: bool = False) -> list[Finding]:
    """Blocks, and opens the store for itself, so any thread may call it."""
    uses: list[Use] = []
    is_up = False

    def look() -> Iterator[Finding]:
        nonlocal is_up
        with closing(Home(path)) as home:
            is_up = home.is_up
            uses.extend(uses_in(home))
        yield from ()

    def visit(check: Callable[[Visit], Iterator[Finding]]) -> Iterator[Finding]:
        with closing(Home(path)) as home:
            yield from check(Visit(home, uses, live))

    checks: dict[str, Check]
    if found := _outcome("Store", look):
        rest = "Its keys, relay, models and the rest are known only to the store."
        found.append(Finding("Set-up", State.UNCHECKED, rest))
        checks = {}
    else:
        checks = {part: partial(visit, check) for part, check in _WITH_THE_STORE.items()}
    needed = any(use.routine.scheduled or use.routine.triggers for use in uses)
    checks["Service"] = partial(computer.service, path, is_up=is_up, needed=needed)
    checks["Disk"] = partial(computer.disk, path)
    with ThreadPoolExecutor(len(checks)) as threads:
        outcomes = threads.map(_outcome, checks, checks.values())
        return found + [finding for outcome in outcomes for finding in outcome]


def is_broken(findings: list[Finding]) -> bool:
    return any(each.state == State.BROKEN for each in findings)


def _outcome(part: str, check: Check) -> list[Finding]:
    """A check that fails hides no other. In a damaged store, anything can be raised."""
    found: list[Finding] = []
    try:
        found.extend(check())
    except RotaError as error:
        found.append(fault(part, str(error)))
    except ModuleNotFoundError as error:
        found.append(fault(part, f"The check needs a library ({error}). Install Rota again."))
    except Exception as error:
        cause = f"The check failed ({type(error).__name__}: {error})."
        fix = (
            "If the store is damaged, restore a backup. Otherwise this is a bug: please report it."
        )
        found.append(Finding(part, State.BROKEN, cause, fix))
    return found
