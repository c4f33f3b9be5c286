"""Moments as the command line prints them."""

from datetime import UTC, datetime

from rota_engine.model.errors import BadInput
from rota_engine.rules.zones import wall_clock


def iso(instant: float | None, zone: str | None = None) -> str | None:
    """ISO 8601 with an offset, in `zone` or else in this computer's."""
    return None if instant is None else _wall(instant, zone).isoformat(timespec="seconds")


def readable(instant: float, zone: str | None = None) -> str:
    wall = _wall(instant, zone)
    return f"{wall:%a %Y-%m-%d %H:%M}"


def _wall(instant: float, zone: str | None) -> datetime:
    try:
        return wall_clock(instant, zone) if zone else datetime.fromtimestamp(instant).astimezone()
    except BadInput:
        # Only the device that wrote it knows this zone.
        return datetime.fromtimestamp(instant, UTC)
