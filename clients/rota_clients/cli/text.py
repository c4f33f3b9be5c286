"""Text and its colour, kept apart, so that nothing in a text is ever read as a command."""

from typing import Final, NamedTuple


class Styled(NamedTuple):
    text: str
    code: str  # Of the terminal's "select graphic rendition".


Part = str | Styled

_CONTROLS: Final = (*range(0x20), *range(0x7F, 0xA0))
# These reorder or break the text around them.
_DIRECTIONS: Final = (*range(0x2028, 0x202F), *range(0x2066, 0x206A))
_VISIBLE: Final = {
    **{code: f"\\x{code:02x}" for code in _CONTROLS},
    **{code: f"\\u{code:04x}" for code in _DIRECTIONS},
    ord("\n"): "\n",
    ord("\t"): "    ",
    ord("\r"): "",
}


def visible(text: str) -> str:
    """With each control character but the line feed spelt out.

    It goes by single characters, so a sequence that arrives in pieces is as harmless.
    """
    return text if text.isprintable() else text.translate(_VISIBLE)


def split(part: Part) -> tuple[str, str]:
    """Its text, made visible, and its colour."""
    return (visible(part), "") if isinstance(part, str) else (visible(part.text), part.code)


def bold(text: str) -> Styled:
    return Styled(text, "1")


def dim(text: str) -> Styled:
    return Styled(text, "2")


def red(text: str) -> Styled:
    return Styled(text, "31")


def green(text: str) -> Styled:
    return Styled(text, "32")


def yellow(text: str) -> Styled:
    return Styled(text, "33")


def cyan(text: str) -> Styled:
    return Styled(text, "36")


def by_status(status: str, text: str | None = None) -> Styled:
    """In the colour of a run's status."""
    colours = {"completed": green, "failed": red, "running": cyan, "queued": cyan}
    quiet = status in ("skipped", "cancelled")
    return colours.get(status, dim if quiet else yellow)(text or status)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
