"""The editor's card for budgets and limits."""

from collections.abc import Mapping
from typing import Any, Final

import flet as ft

from rota_clients.app.parts import kit, options
from rota_clients.app.parts.forms import Form
from rota_engine.model.errors import BadInput
from rota_engine.model.routine import Patch
from rota_engine.rules import fields

_SPANS: Final = {"budget": "run", "budget_day": "day", "budget_month": "month"}
_UNITS: Final = {"cost": "US dollars", "tokens": "tokens", "requests": "model requests"}
_BUDGETS: Final = {
    f"{prefix}_{key}": f"Most {unit} in a {span}"
    for prefix, span in _SPANS.items()
    for key, unit in _UNITS.items()
}
_NUMBERS: Final = _BUDGETS | {"pause_after": "Failures in a row before pausing (0: never)"}
_MISSED: Final = {"run": "Run the latest one, late", "skip": "Skip them"}
_WITHOUT_RELAY: Final = {
    "auto": "Run, if running twice is harmless",
    "run": "Always run",
    "wait": "Wait for the relay",
}


def limits(form: Form, values: Mapping[str, Any]) -> ft.Control:
    def field(name: str) -> ft.Control:
        shown = f"{values[name]:,}".removesuffix(".0")
        kind = ft.KeyboardType.NUMBER
        return form.text(name, _NUMBERS[name], shown, changed=lambda: None, keyboard_type=kind)

    def summary() -> str:
        each = (
            f"${form[f'{prefix}_cost'].lstrip('$')} a {span}" for prefix, span in _SPANS.items()
        )
        return f"At most {', '.join(each)}"

    return options.fold(
        form,
        "Budget and limits",
        summary,
        kit.grid(*map(field, _BUDGETS), md=4),
        field("pause_after"),
        form.choice("missed", "Runs missed while asleep or off", _MISSED, values["missed"]),
        form.choice(
            "without_relay",
            "When the relay is out of reach",
            _WITHOUT_RELAY,
            values["without_relay"],
        ),
        fields=list(_NUMBERS),
    )


def patch(typed: Mapping[str, str]) -> Patch:
    """A form's values, with its numbers as numbers."""
    values: Any = dict(typed)
    for name in (name for name in typed if name in _NUMBERS):
        values[name] = _number(name, typed[name])
    checked: Patch = values
    return checked


def _number(name: str, text: str) -> float:
    try:
        return fields.budget(name, text) if name in _BUDGETS else int(text)
    except ValueError:
        raise BadInput("Type a whole number.", name) from None
