"""Powers as an approval lists them, each with its risk."""

from collections.abc import Collection, Iterable, Mapping

import flet as ft

from rota_clients.app import theme, words
from rota_clients.app.parts import kit, marks, transcript
from rota_engine.model.powers import COMMANDS_UNSANDBOXED
from rota_engine.rules import switches
from rota_engine.views.grants import Power


def listing(
    powers: Iterable[str], new: Collection[str] = (), reviewed: Iterable[Power] = ()
) -> ft.Control:
    """A review's words for a risk also say whether a policy rules the power out."""
    ordered, risks = switches.in_order(powers), {each.name: each.risk for each in reviewed}
    plain = (each for each in ordered if each != COMMANDS_UNSANDBOXED)
    rows = (_power(each, each in new, risks.get(each)) for each in plain)
    return kit.column(*rows, _unsandboxed() if COMMANDS_UNSANDBOXED in ordered else None)


def terms(terms: Mapping[str, str]) -> ft.Control:
    """What a grant covers besides its powers, each whole."""

    def pair(label: str, text: str) -> ft.Control:
        value = transcript.whole(words.visible(text), lambda piece: kit.text(piece, 13))
        return kit.group(kit.column(kit.muted(label), value, gap=2))

    return kit.column(*(pair(*each) for each in terms.items()), gap=14)


def _power(power: str, new: bool, risk: str | None) -> ft.Control:
    said, usual, _ = switches.meaning(power)
    risk = risk or usual
    icon = ft.Icons.WARNING_AMBER_ROUNDED if risk else ft.Icons.CHECK
    about = kit.column(
        kit.text(words.visible(words.sentence(said)), weight=theme.MEDIUM),
        kit.muted(risk, 13) if risk else None,
        gap=0,
        expand=True,
    )
    mark = ft.Icon(icon, theme.WARNING if risk else theme.MUTED, 20)
    return kit.group(kit.row(mark, about, marks.badge("New") if new else None, gap=12, top=True))


def _unsandboxed() -> ft.Control:
    said, risk, _ = switches.meaning(COMMANDS_UNSANDBOXED)
    return kit.notice(f"It may {said}.\n{risk}", tone="danger")
