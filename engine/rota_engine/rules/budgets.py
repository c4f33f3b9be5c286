"""Budgets for a day and a month: when one is used up, and what it leaves for a run."""

from collections.abc import Iterable
from datetime import date
from typing import Final, NamedTuple

from rota_engine.model.errors import BadInput
from rota_engine.model.routine import Routine
from rota_engine.model.run import Budget
from rota_engine.model.spend import Amount, Limits
from rota_engine.rules.zones import wall_clock

_OF_SPACE: Final = "The budget of all routines together for the "
_OF_ROUTINE: Final = "The routine's budget for the "
_OF_AGENT: Final = "Its agent's budget for the "
_RANGES: Final = {"tokens": (1, 10**12), "requests": (1, 10**9), "cost": (0.0001, 10**7)}


class Account(NamedTuple):
    """One budget, with what has been spent of it. `period` is "day" or "month"."""

    shared: bool
    period: str
    spent: Amount
    limit: Amount
    of_agent: bool = False

    @property
    def left(self) -> Amount:
        spent, limit = self.spent, self.limit
        return Amount(
            limit.tokens - spent.tokens, limit.requests - spent.requests, limit.cost - spent.cost
        )

    def share(self, name: str) -> str:
        """One field of an `Amount`, as "3 of 1,000 requests"."""
        spent = figure(name, getattr(self.spent, name)).partition(" ")[0]
        return f"{spent} of {figure(name, getattr(self.limit, name))}"

    @property
    def used_up(self) -> str | None:
        """It names the limit and not what was spent, so it stays the same while it holds."""
        for name, left in self.left._asdict().items():
            if left <= 0:
                whose = _OF_SPACE if self.shared else _OF_AGENT if self.of_agent else _OF_ROUTINE
                when = "tomorrow" if self.period == "day" else "next month"
                return (
                    f"{whose}{self.period}, {figure(name, getattr(self.limit, name))}, is used up. "
                    f"Runs start again {when}, or when you raise it."
                )
        return None


def is_used_up(reason: str) -> bool:
    return reason.startswith((_OF_SPACE, _OF_ROUTINE, _OF_AGENT))


def is_shared(reason: str) -> bool:
    return reason.startswith(_OF_SPACE)


def limits_of(routine: Routine) -> Limits:
    return Limits(
        Amount(routine.budget_day_tokens, routine.budget_day_requests, routine.budget_day_cost),
        Amount(
            routine.budget_month_tokens, routine.budget_month_requests, routine.budget_month_cost
        ),
    )


def day_of(at: float, zone: str) -> date:
    try:
        return wall_clock(at, zone).date()
    except BadInput:
        return wall_clock(at, "UTC").date()  # Only another device knows that zone.


def capped(budget: Budget, accounts: Iterable[Account], beside: list[Budget]) -> Budget:
    """`beside` holds the budgets of the other runs under way, which draw on the shared accounts.

    A run gets what those cannot spend, or an equal share if that is more.
    """
    most = [budget.tokens, budget.requests, budget.cost]
    for account in accounts:
        others = beside if account.shared else []
        for place, (name, left) in enumerate(account.left._asdict().items()):
            promised = sum(getattr(each, name) for each in others)
            most[place] = min(most[place], max(left - promised, left / (len(others) + 1)))
    return Budget(max(1, int(most[0])), max(1, int(most[1])), max(0.0001, round(most[2], 4)))


def checked(period: str, name: str, typed: str, bounds: tuple[float, float] | None = None) -> float:
    """A limit as people type one: "2,000,000", "2M", "500k" or "$5"."""
    lowest, highest = bounds or _RANGES[name]
    text = typed.strip().lower().removeprefix("$" if name == "cost" else "")
    scale = {"k": 10**3, "m": 10**6}.get(text[-1:], 1)
    first, *groups = (text[:-1] if scale > 1 else text).replace(" ", "").split(",")
    try:
        # In "2,50" the comma does not separate thousands, and must not make it 250.
        if all(len(group.partition(".")[0]) == 3 for group in groups):
            value = round(float("".join([first, *groups])) * scale, 6)
            if lowest <= value <= highest and (name == "cost" or value.is_integer()):
                return value if name == "cost" else int(value)
    except ValueError:
        pass
    sort = "an amount in dollars, such as 2.50," if name == "cost" else "a whole number"
    raise BadInput(
        f"The {period}'s limit on {name} must be {sort} from {lowest:g} to {highest:,}.",
        f"{period}_{name}",
    )


def money(dollars: float) -> str:
    return f"${dollars:,.2f}" if dollars >= 0.1 or not dollars else f"${dollars:.4f}"


def figure(name: str, value: float) -> str:
    """One field of an `Amount`, with its unit."""
    if name == "cost":
        return money(value)
    return f"{value:,.0f} {name.removesuffix('s') if value == 1 else name}"
