"""The one way in which an agent, in a chat or through `rota mcp`, works on routines.

It is on the host because two folders are the same only if their paths are.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Final, cast

from rota_engine.host import placement
from rota_engine.host.home import Home
from rota_engine.host.local import folders
from rota_engine.host.system.places import local_zone
from rota_engine.model import actions
from rota_engine.model.errors import BadInput, RotaError
from rota_engine.model.powers import CHAT_FILES, READ_FOLDER, WEB, Powers
from rota_engine.model.routine import DEFAULTS, Patch, Routine, listed
from rota_engine.ops import routines, runs
from rota_engine.rules import actors as rules
from rota_engine.rules import fields, powers, switches
from rota_engine.rules.actors import Reach
from rota_engine.rules.drafting import without_schedule
from rota_engine.views import actors as shown
from rota_engine.views import chat_access, inbox
from rota_engine.views import routines as views
from rota_engine.views.editing import routine_of
from rota_engine.views.ledger import Ledger

_MOST_LISTED: Final = 100


@dataclass(frozen=True)
class Actor:
    """What it creates has its `folder`, `zone` and `model`. `own` is the id of its chat.

    `approved` says that the user has allowed this very call.
    """

    powers: Powers
    folder: Path | None
    zone: str
    model: str = ""
    own: str = ""
    approved: bool = False

    @property
    def reach(self) -> Reach:
        return Reach(self.powers, str(self.folder.resolve()) if self.folder else None)


class Overreach(RotaError):
    """Nothing was changed. Unless it is `final`, the user may approve the call."""

    def __init__(self, why: str, *, final: bool = False) -> None:
        super().__init__(why)
        self.final = final


def outsider(home: Home, folder: str | None) -> Actor:
    """Another program's agent. It has what a new routine with that folder has, without a grant."""
    path = folders.chosen(home, folder)[1] if folder else None
    return Actor(Powers({CHAT_FILES, READ_FOLDER if path else WEB}), path, local_zone())


def act(home: Home, actor: Actor, action: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Carry out one of `model.actions`, with arguments as a model wrote them."""
    if action not in actions.ACTIONS:
        raise BadInput(f"There is no tool {action!r}. Choose from: {', '.join(actions.ACTIONS)}.")
    space = home.space
    given = {key: value for key, value in arguments.items() if value is not None}
    if action == actions.LIST:
        return _listing(home, actor, fields.line("search", given.get("search", "")))
    # One transaction, so that what is judged is what is changed.
    with home.store.transaction():
        if action == actions.CREATE:
            id = _create(home, actor, given)
        else:
            id = views.find(space, fields.line("routine", given.pop("routine", ""))).id
            wider = _wider(home, actor, routine_of(space, id))
            if action == actions.SHOW:
                # A wider routine's result holds what the actor could not have read itself.
                return shown.whole(space, id, with_result=not wider)
            _alter(home, actor, action, id, given, wider)
    return shown.brief(space, id) | {"notes": _notes(home, id, action)}


def _listing(home: Home, actor: Actor, search: str) -> dict[str, Any]:
    found = views.page(home.space, search, limit=_MOST_LISTED + 1)
    lines = [shown.line(v) | ({"this_chat": True} if v.id == actor.own else {}) for v in found]
    more = {"notes": ["There are more. Search by name."]} if len(lines) > _MOST_LISTED else {}
    return {**more, "routines": lines[:_MOST_LISTED]}


def _alter(
    home: Home, actor: Actor, action: str, id: str, given: dict[str, Any], wider: str | None
) -> None:
    if action == actions.CHANGE:
        _change(home, actor, routine_of(home.space, id), given, wider)
    elif action == actions.PAUSE:
        routines.pause(home.space, id)
    elif action == actions.RUN:
        _require_approval(actor, wider)
        runs.request(home.space, id, by_a_person=False)
    else:
        _require_approval(actor, wider)
        routines.resume(home.space, id)


def _create(home: Home, actor: Actor, given: dict[str, Any]) -> str:
    path = _folder(home, actor, given.pop("folder")) if "folder" in given else actor.folder
    name = folders.chosen(home, path)[0] if path else ""
    usual = switches.written(actor.powers & set(listed(fields.usual_tools("", name))))
    start = Patch(name="", instructions="", schedule="manual", zone=actor.zone, tools=usual)
    values = start | Patch(model=actor.model, folder=name) | _patch(given)
    now = home.space.now()
    stored = fields.stored(values, None, now)
    made = Routine.from_fields("", {**DEFAULTS, **stored})
    if routines.free_name(home.space, made.name) != made.name:
        raise BadInput(f"There is already a routine called {made.name!r}. Choose another name.")
    _require_approval(actor, _gain(actor, made, path), rules.guarded(DEFAULTS, stored, actor.model))
    # What the user has approved is saved word for word.
    if not actor.approved and made.instructions.lower().startswith(("every ", "each ")):
        values["instructions"] = without_schedule(made.instructions, made.schedule, now)
    return placement.create(home, values, path)


def _change(
    home: Home, actor: Actor, before: Routine, given: dict[str, Any], wider: str | None
) -> None:
    if not given:
        raise BadInput("Give the fields to change.")
    path = current = _path(home, before)
    if "folder" in given:
        typed = given.pop("folder")
        if typed != before.folder:
            path = _folder(home, actor, typed)
            if path is None or path != current:
                given["folder"] = folders.chosen(home, path)[0] if path else ""
    patch = fields.changed(_patch(given), before)
    old, stored = rules.fields_of(before), fields.stored(patch, before, home.space.now())
    after = replace(Routine.from_fields(before.id, old | stored), of_agent=before.of_agent)
    moved = path != current
    if not moved and all(old.get(key) == value for key, value in stored.items()):
        return
    # A routine has its agent's tools, and shares its budget.
    own = (actor.own, routine_of(home.space, actor.own).agent) if actor.own else ()
    if before.id in own and (why := rules.self_widening(before, after, moved=moved)):
        raise Overreach(why, final=True)
    guarded = rules.guarded(old, stored, actor.model)
    _require_approval(actor, wider, _gain(actor, after, path), guarded)
    elsewhere = Ledger(home.space, before.id).holder not in (None, home.space.device)
    placement.edit(home, before.id, patch, path if moved and not elsewhere else None)


def _patch(given: Mapping[str, Any]) -> Patch:
    """Models write a list of switches or channels as a list, whatever they were told."""
    lists = {
        key: ", ".join(map(str, given[key]))
        for key in ("tools", "deliver")
        if isinstance(given.get(key), list)
    }
    return cast(Patch, {**given, **lists})


def _folder(home: Home, actor: Actor, typed: object) -> Path | None:
    """Only the actor's own, or a registered one. Any other path is never looked at."""
    if typed == "":
        return None
    known = folders.registered(home)
    if actor.folder:
        own = Ledger(home.space, actor.own).routine if actor.own else None
        known |= {own.folder if own else folders.chosen(home, actor.folder)[0]: actor.folder}
    for name, path in known.items():
        if typed in (name, str(path)):
            return path
    if typed == "." and actor.folder:
        return actor.folder
    raise BadInput(
        f"{str(typed)[:200]!r} is not a registered folder. The choices are: "
        f"{', '.join(known) or 'none'}. The user can register one with `rota folder add DIR`."
    )


def _path(home: Home, routine: Routine) -> Path | None:
    """None too if another runner holds it: the same name may be any folder there."""
    if not routine.folder or Ledger(home.space, routine.id).holder not in (None, home.space.device):
        return None
    return folders.path_for(home, routine.id, routine.folder)


def _reach(routine: Routine, path: Path | None, further: Powers = frozenset()) -> Reach:
    # A standby runner has a folder of its own under that name.
    folder = str(path.resolve()) if path and not routine.standby else routine.folder and "?"
    return Reach(powers.asked(routine) | further, folder or None)


def _wider(home: Home, actor: Actor, routine: Routine) -> str | None:
    if routine.problem:
        return f"this version of Rota cannot tell what {routine.name} may do"
    if routine.board:
        return f"{routine.name} works a task board, through which it can start other routines"
    # Its instructions are also read in its chat, which may have been allowed more.
    access = chat_access.access(Ledger(home.space, routine.id))
    reach = _reach(routine, _path(home, routine), access.saved | access.full)
    more = rules.excess(reach, actor.reach)
    return more and f"{routine.name} has more powers than this agent; it may {more}"


def _gain(actor: Actor, routine: Routine, path: Path | None) -> str | None:
    more = rules.excess(_reach(routine, path), actor.reach)
    return more and f"{routine.name} would have more powers than this agent; it could {more}"


def _require_approval(actor: Actor, *reasons: str | None) -> None:
    if not actor.approved and (why := next(filter(None, reasons), None)):
        raise Overreach(why)


def _notes(home: Home, id: str, action: str) -> list[str]:
    """What the user must do before it runs."""
    view = views.get(home.space, id)
    notes = [item.text for item in inbox.attention(view, home.space.now())]
    if action == actions.RUN:
        notes.append(f"The run is queued, for at most an hour. {actions.SHOW} tells how it went.")
    if view.here and action != actions.PAUSE:
        notes += placement.missing_here(home, id)
        if not home.is_up and (view.next_run or action == actions.RUN):
            notes.append("`rota up` is not running on this computer, and has to be started.")
    return notes
