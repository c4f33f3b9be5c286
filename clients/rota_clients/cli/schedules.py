"""`rota next`, and the table of coming runs that other commands show too."""

from collections.abc import Sequence
from datetime import datetime

import click

from rota_clients.cli import layout, times
from rota_clients.cli.call import Call, command
from rota_clients.cli.text import bold, dim
from rota_engine.host.system.places import local_zone
from rota_engine.model.errors import BadInput
from rota_engine.rules.wording import relative
from rota_engine.rules.zones import instant_of
from rota_engine.views.editing import preview


@command(
    "next",
    'rota next "weekdays at 8:30"',
    'rota next "0 9 * * 1" --tz Europe/Paris --after 2030-03-01T00:00 -n 10',
)
@click.argument("schedule", nargs=-1, required=True)
@click.option("--tz", metavar="ZONE", help="An IANA time zone. Default: this computer's.")
@click.option("--after", metavar="TIME", help="ISO 8601; without an offset, in ZONE. Default: now.")
@click.option(
    "-n", "count", type=click.IntRange(1, 10_000), default=5, help="How many. Default: 5."
)
def next_runs(
    call: Call, schedule: Sequence[str], tz: str | None, after: str | None, count: int
) -> None:
    """Show when a schedule would run, without saving anything."""
    zone, now = local_zone() if tz is None else tz, datetime.now().astimezone().timestamp()
    start = now if after is None else _instant(after, zone)
    found = preview(" ".join(schedule), zone, start, count)
    call.answer([times.iso(time, found.zone) for time in found.times])
    call.say(bold(found.words), f" ({found.zone})")
    for line in coming(found.times, found.zone, now):
        call.say("  ", *line)
    if not found.times:
        call.say("It has no scheduled runs; it runs when you ask.")


def _instant(typed: str, zone: str) -> float:
    try:
        moment = datetime.fromisoformat(typed.strip())
    except ValueError:
        moment = None
    if moment is None or not 1971 <= moment.year < 9000:
        raise BadInput(f"{typed!r} is not a time for --after. Give it like 2030-03-01T09:00+01:00.")
    return moment.timestamp() if moment.tzinfo else instant_of(moment, zone)


def coming(slots: Sequence[int], zone: str, now: float) -> list[layout.Line]:
    """A line for each run, with the time on this computer's clock too if that differs."""
    differs = any(times.readable(slot, zone) != times.readable(slot) for slot in slots)
    return [
        [
            times.readable(slot, zone),
            f"  ({times.readable(slot)} here)" if differs else "",
            dim(f"  {relative(slot, now)}"),
        ]
        for slot in slots
    ]
