"""Times, amounts and the engine's messages, as the app puts them."""

import re

from rota_engine.rules.wording import relative
from rota_engine.rules.zones import offset_at, wall_clock
from rota_engine.views.people import owner_name
from rota_engine.views.routines import RoutineView
from rota_sync.space import Device, Space

_WITHOUT_YEAR = 180 * 24 * 3600
_NEAR_DAYS = {-1: "Yesterday", 0: "Today", 1: "Tomorrow"}
# The app has a control for each of these, but none for starting `rota up` or a relay.
_FOR_A_TERMINAL = re.compile(r"`rota (?!up`|relay serve`)| --[a-z]")
_AN_ASIDE = re.compile(r" \(`rota [^`]*`\)|: run `rota [^`]*`(?= there)")
_IN_SETTINGS = re.compile(
    r" with `rota (?:model|folder|connector|skill|search|github|browser|notify) [^`]*`"
    r"(?:, or in Settings)?"
)


def moment(at: float, zone: str, now: float) -> str:
    try:
        then, today = wall_clock(at, zone), wall_clock(now, zone)
    except (ValueError, OverflowError, OSError):
        return "At an unknown time"  # Another device wrote it, and its clock may say anything.
    year = f" {then.year}" if abs(at - now) > _WITHOUT_YEAR else ""
    day = _NEAR_DAYS.get((then.date() - today.date()).days)
    return f"{day or f'{then:%a} {then.day} {then:%b}{year}'}, {then:%H:%M}"


def zone_remark(view: RoutineView, zone: str) -> str:
    """A schedule's own zone, when its clock differs from the viewer's."""
    at = view.next_run
    differs = at and offset_at(at, view.about.zone) != offset_at(at, zone)
    return f" ({view.about.zone})" if differs else ""


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def few(number: int) -> str:
    return "99+" if number > 99 else str(number)


def people(number: int) -> str:
    return "1 person" if number == 1 else f"{number:,} people"


def device(space: Space, device: Device) -> str:
    """In an organization, with whose it is."""
    owner = owner_name(space, device.id)
    return f"{owner}'s {device.name}" if owner else device.name


def size(number: int) -> str:
    return count(number, "byte") if number < 1000 else f"{number / 1000:,.0f} kB"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def visible(text: str) -> str:
    """With each character that would not show, or would reorder others, as its escape."""
    if text.isprintable():
        return text
    return "".join(
        each if each.isprintable() or each in "\n\t" else each.encode("unicode_escape").decode()
        for each in text
    )


def mode(name: str) -> str:
    return "Full access" if name == "full" else name.capitalize()


def gigabytes(size: int) -> str:
    return f"{size / 1e9:.1f} GB"


def presence(device: Device, me: str, now: float) -> str:
    if device.id == me:
        return "This device"
    if device.online:
        return "Online"
    return f"Last seen {relative(min(device.seen, now), now)}" if device.seen else "Not seen yet"


def plain(message: str) -> str:
    """An engine message without what tells a terminal's user what to type."""
    message = _IN_SETTINGS.sub(" under Settings", _AN_ASIDE.sub("", message))
    sentences = re.split(r"(?<=[.?!]) +(?=[A-Z`])", message)
    kept = [sentence for sentence in sentences if not _FOR_A_TERMINAL.search(sentence)]
    return " ".join(kept or sentences).replace("`", "")


def excerpt(markdown: str) -> str:
    """The start of a result on one line, without its marks."""
    text = re.sub(r"!?\[([^\]]*)\]\([^)]*\)", r"\1", markdown[:600])
    text = re.sub(r"^[ \t]*(```.*|[-|: ]{3,})$", "", text, flags=re.MULTILINE)
    text = re.sub(r"(?m)^\| *| *\|$", "", text).replace(" | ", ", ")
    text = re.sub(r"^\s*(#+|[-*+>]|\d+\.)\s+|\*\*|`+", "", text, flags=re.MULTILINE)
    lines = (line.strip() for line in text.splitlines() if line.strip())
    joined = re.sub(r"(?<=[.:!?]) ·", "", " · ".join(lines))
    return joined if len(joined) < 240 else f"{joined[:240]}…"
