"""One routine as add, edit, show and their like print it, with what stands in its way."""

from collections.abc import Sequence

from rota_clients.cli import layout, shapes, sync, times
from rota_clients.cli.call import Call
from rota_clients.cli.schedules import coming
from rota_clients.cli.text import Part, bold, by_status, counted, cyan, dim, yellow
from rota_engine.host import placement
from rota_engine.host.local import models
from rota_engine.model.powers import BROWSER_SITE, named
from rota_engine.model.routine import DEFAULTS, Routine
from rota_engine.rules import sites
from rota_engine.rules.fields import typed
from rota_engine.rules.schedule import upcoming
from rota_engine.rules.wording import relative
from rota_engine.views import agents, inbox, routines, webhooks
from rota_engine.views.editing import routine_of
from rota_engine.views.ledger import Ledger
from rota_engine.views.routines import RoutineView
from rota_engine.views.triggers import described

Row = tuple[str, layout.Line]
_MOST_OFFERED = 10
_FURTHER = (
    *(
        "missed",
        "without_relay",
        "pause_after",
        "check",
        "research",
        "chat",
        "deliver",
        "notify_if",
        "only_if",
    ),
    *(key for key in DEFAULTS if key.startswith("budget_")),
)


def report(
    call: Call,
    id: str,
    verb: str | None = None,
    more: shapes.Shape | None = None,
    more_rows: Sequence[Row] = (),
) -> None:
    """After a change, `verb` says what was done. Without one, everything about it is shown."""
    space = call.space
    view, routine, now = routines.get(space, id), routine_of(space, id), space.now()
    active = view.about.enabled and not view.deleted
    steps_aside = agents.steps_aside(Ledger(space, id))
    slots = upcoming(routine.schedule, now, 5) if active and not steps_aside else []
    missing = placement.missing_here(call.home, id) if view.here and not view.deleted else []
    path = placement.path_of(call.home, id)
    standby = space.devices().get(routine.standby)
    call.answer(
        shapes.routine(view)
        | {
            "next_runs": [times.iso(slot, view.about.zone) for slot in slots],
            "path": path and str(path),
            "missing": missing or (view.about.missing if view.moving_to else []),
        }
        | {"standby": standby and standby.name}
        | (more or {})
        | {key: getattr(routine, key) for key in _FURTHER}
    )
    call.say(f"{verb} " if verb else "", bold(routine.name), dim(f"  {view.short_id}"))
    when = [] if steps_aside else _when(view, slots, now)
    rows = [*more_rows, *_state(view, now), *when, *_triggers(call, view, slots)]
    rows.append(("Runs on", _device(view, now)))
    if routine.agent:
        rows.append(("Agent", [agents.name_of(space, routine.agent)]))
    if standby:
        rows.append(
            ("Standby", [standby.name, dim(" (it has taken over)" if view.about.owner else "")])
        )
    if routine.folder:
        rows.append(("Folder", [routine.folder, dim(f"  {path}" if path else "")]))
    if routine.tools:
        rows.append(("Tools", [routine.tools]))
    if verb and routine.research:
        from rota_engine.host.local import prices
        from rota_engine.views import estimate

        rows.append(
            (
                "Estimate",
                [estimate.words(space, typed(routine), id, prices.price(call.home, routine.model))],
            )
        )
    call.pairs(rows if verb else [*rows, *_settings(call, view, routine, now)])
    if verb and webhooks.ever_had_one(space, id):
        # Its address should die, or come back, without waiting for `rota up`.
        sync.send_now(call, "That")
    if view.deleted:
        return
    for text in [*missing, *(item.text for item in inbox.attention(view, now))]:
        call.warn(text)
    if offered := sites.to_offer(routine)[:_MOST_OFFERED]:
        options = " ".join(f"--allow {named(BROWSER_SITE, each)}" for each in offered)
        call.hint(f"The browser opens only sites that you allow. To add those named: {options}")
    if (slots or (active and routine.triggers)) and view.here and not call.home.is_up:
        call.hint("`rota up` is not running here, so nothing runs by itself until it is.")
    if verb:
        mention_pending(call)


def mention_pending(call: Call) -> None:
    space = call.space
    if space.state.relay and len(space.outbox) and not space.state.connected:
        if space.devices()[space.device].removed:
            call.warn("Saved here only: this device was removed from its space. See `rota status`.")
            return
        then = "the relay is back" if call.home.is_up else "`rota sync` or `rota up`"
        call.hint(f"Saved here. For your other devices it is pending until {then}.")


def _state(view: RoutineView, now: float) -> list[Row]:
    activity = view.activity or ("queued" if view.about.queued else None)
    states: list[Part] = [cyan(activity)] if activity else []
    if view.deleted:
        states.append(yellow(f"in the trash, deleted {relative(view.deleted, now)}"))
    elif not view.about.enabled:
        states.append(yellow("paused"))
    return [("" if n else "State", [state]) for n, state in enumerate(states)]


def _when(view: RoutineView, slots: list[int], now: float) -> list[Row]:
    lines = coming(slots, view.about.zone, now)
    return [
        ("Schedule", [f"{view.about.schedule} ({view.about.zone})"]),
        *(("" if n else "Next runs", line) for n, line in enumerate(lines)),
    ]


def _triggers(call: Call, view: RoutineView, slots: list[int]) -> list[Row]:
    found = described(call.space, view.about.triggers)
    rows: list[Row] = [("" if n else "Also runs", [words]) for n, (_, words) in enumerate(found)]
    if view.next_run and view.next_run not in slots:
        rows.append(("Next run", [times.readable(view.next_run)]))
    return rows


def _device(view: RoutineView, now: float) -> layout.Line:
    moving = yellow(f", until {view.moving_to.name} takes it" if view.moving_to else "")
    if (device := view.device) is None:
        return [yellow("not installed"), moving]
    heard = f"last heard from {relative(device.seen, now)}" if device.seen else "not heard from yet"
    state = "this device" if view.here else "online" if device.online else heard
    return [device.name, dim(f" ({state})"), moving]


def _settings(call: Call, view: RoutineView, routine: Routine, now: float) -> list[Row]:
    default = models.default_name(call.home) if view.here else None
    optional = {
        "Check": routine.check,
        "Only if": routine.only_if,
        "Research": routine.research,
        "Notify if": routine.notify_if,
    }
    limits = (
        f"{counted(routine.budget_tokens, 'token')}, "
        f"{counted(routine.budget_requests, 'request')} and ${routine.budget_cost:g} a run"
    )
    pauses = f"after {counted(routine.pause_after, 'failed run')} in a row"
    rows: list[Row] = [
        ("Model", [routine.model_used or f"the default{f' ({default})' if default else ''}"]),
        ("Mode", [routine.mode]),
        *((label, [text]) for label, text in optional.items() if text),
        ("Chat", ["a run sees earlier ones" if routine.sees_earlier else "each run starts clean"]),
        ("Delivery", [routine.deliver or "the usual channels"]),
        ("Budget", [limits, dim("; `rota budget` has the day's and the month's")]),
        ("Missed slots", [routine.missed]),
        (
            "Without relay",
            ["wait, as it has a standby" if routine.standby else routine.without_relay],
        ),
        ("Pauses", [pauses if routine.pause_after else "never by itself"]),
    ]
    if view.about.recent:
        last = relative(view.about.last_run or now, now)
        rows.append(("Last run", [by_status(view.about.recent[0]), f" {last}"]))
    if routine.description:
        rows.append(("Description", [routine.description]))
    return [*rows, ("Instructions", [routine.instructions])]
