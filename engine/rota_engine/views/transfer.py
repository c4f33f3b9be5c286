"""A space's routines and agents as a file, and what applying a file would change."""

from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Final, NamedTuple

from rota_engine.model import agent, trigger
from rota_engine.model.errors import BadInput, RotaError
from rota_engine.model.routine import KIND, Routine
from rota_engine.model.schedule import Interval, Schedule
from rota_engine.rules import portable, routine_file, triggers
from rota_engine.rules.fields import folded
from rota_engine.rules.portable import Values
from rota_engine.rules.routine_file import Entry, Problems
from rota_engine.rules.wording import describe, duration
from rota_engine.views.history import Difference
from rota_engine.views.routines import IS_CHAT
from rota_sync.space import Space

ADD: Final = "add"
CHANGE: Final = "change"
DELETE: Final = "delete"


class Export(NamedTuple):
    text: str
    names: list[str]
    warnings: list[str]


class Step(NamedTuple):
    """`values` are those to write, which name others by id. `entry` is None for a deletion."""

    action: str
    id: str
    name: str
    differences: list[Difference]
    values: Values
    entry: Entry | None


class Plan(NamedTuple):
    """`basis` is what the space held when this was worked out."""

    steps: list[Step]
    unchanged: int
    unlisted: list[str]  # The names of what the space has and the file does not.
    basis: dict[str, Routine]


def present(space: Space) -> dict[str, Routine]:
    """The routines and agents that are not in the trash, by name."""
    query = f"SELECT id FROM routines WHERE space = ? AND deleted IS NULL AND NOT {IS_CHAT}"
    ids = (id for (id,) in space.store.rows(f"{query} ORDER BY folded, id", space.id))
    found = ((id, space.documents.get(id)) for id in ids)
    return {id: Routine.from_fields(id, document.fields) for id, document in found if document}


def _by_name(routines: Iterable[Routine]) -> dict[str, Routine]:
    named: dict[str, Routine] = {}
    for routine in routines:
        if named.setdefault(folded(routine.name), routine) is not routine:
            raise RotaError(
                f"Two routines are called {routine.name!r}, and a file tells them apart by name. "
                "Rename one first."
            )
    return named


def _named(values: Values, names: Mapping[str, str]) -> Values:
    return portable.relinked(values, lambda _, id: names.get(id, ""))


def export(space: Space, ids: Sequence[str] = ()) -> Export:
    """Those routines and agents, or all. The same routines always give the same text."""
    everything = present(space)
    names = {id: routine.name for id, routine in everything.items()}
    picked = set(ids) or everything.keys()
    chosen = _by_name(routine for id, routine in everything.items() if id in picked).values()
    entries, warnings = [], []
    for routine in sorted(chosen, key=lambda routine: not routine.is_agent):
        if routine.problem:
            raise RotaError(f"{routine.name} cannot be exported. {routine.problem}")
        values = _named(portable.values_of(routine), names)
        entries.append(portable.entry_of(portable.kind_of(routine), values))
        if any("?" in each.settings.get("url", "") for each in routine.started_by):
            warnings.append(f"{routine.name} watches an address whose query may hold a key.")
        linked = {routine.agent, routine.leader, *triggers.leaders(routine.started_by)}
        warnings += [
            f"{routine.name} names {names[id]}, which is not in the file. Export that too, unless "
            "it is there already where the file is applied."
            for id in sorted(linked & (names.keys() - picked))
        ]
    return Export(routine_file.written(entries), [e.values["name"] for e in entries], warnings)


def plan(space: Space, content: bytes, zone: str, *, prune: bool = False) -> Plan:
    """Writes nothing. `zone` is for a new routine that names none; `prune` deletes the unlisted."""
    entries, basis, problems = routine_file.read(content), present(space), Problems()
    if prune and not entries:
        raise BadInput("That file has no routines, so all would be deleted. Check the file.")
    existing, now = _by_name(basis.values()), space.now()
    names = {id: routine.name for id, routine in basis.items()}
    current = {id: _named(portable.values_of(each), names) for id, each in basis.items()}
    ids = {} if prune else {name: routine.id for name, routine in existing.items()}
    listed: dict[str, tuple[Entry, Values]] = {}
    for entry in entries:
        name = folded(str(entry.values.get("name", "")))
        old = existing.get(name)
        if old and portable.kind_of(old) != entry.kind:
            other = "an agent" if old.is_agent else "a routine"
            problems.add(entry.line("name"), f"{old.name} is {other}. Choose another name.")
            continue
        values = portable.wanted(entry, current[old.id] if old else None, zone, now, problems)
        fresh = ("" if entry.kind == KIND else agent.PREFIX) + space.store.platform.random(8).hex()
        id = ids.setdefault(name, old.id if old else fresh)
        if id in listed and name:
            first = listed[id][0].line("name")
            problems.add(entry.line("name"), f"Line {first} has this name too. Choose another.")
        listed[id] = entry, values
    # Names on both sides are the new ones, so that a change of spelling changes only its owner.
    spelled = names | {id: values.get("name", "") for id, (_, values) in listed.items()}
    linked = {id: _linked(*each, ids, spelled, problems) for id, each in listed.items()}
    unlisted = [routine for id, routine in basis.items() if id not in listed]
    _find_cycle(linked, listed, [] if prune else unlisted, problems)
    problems.check()
    steps = []
    for id, values in linked.items():
        entry, after = listed[id][0], _named(values, spelled)
        before = _named(portable.values_of(basis[id]), spelled) if id in basis else {}
        if keys := [key for key in after if key not in before or before[key] != after[key]]:
            shown = keys if before else [*portable.entry_of(entry.kind, after).values]
            differences = [
                Difference(key, _shown(before.get(key, "")), _shown(after[key]))
                for key in shown
                if key in after
            ]
            action, written = CHANGE if before else ADD, {key: values[key] for key in keys}
            steps.append(Step(action, id, values["name"], differences, written, entry))
    unchanged = len(listed) - len(steps)
    if prune:
        steps += [Step(DELETE, each.id, each.name, [], {}, None) for each in unlisted]
    return Plan(steps, unchanged, [routine.name for routine in unlisted], basis)


def _linked(
    entry: Entry,
    values: Values,
    ids: Mapping[str, str],
    names: Mapping[str, str],
    problems: Problems,
) -> Values:
    def id_of(key: str, name: str) -> str:
        id = ids.get(folded(name), "")
        if id and (key == "triggers" or id.startswith(agent.PREFIX)):
            return id
        what = "routine" if key == "triggers" else "agent"
        known = (names.get(each, "") for each in ids.values())
        close = None if id else routine_file.guess(name, known)
        advice = close or "Add it to the file."
        problems.add(entry.line(key), f"No {what} is called {name!r}. {advice}")
        return ""

    return portable.relinked(values, id_of)


def _find_cycle(
    linked: Mapping[str, Values],
    listed: Mapping[str, tuple[Entry, Values]],
    staying: list[Routine],
    problems: Problems,
) -> None:
    follows = {routine.id: triggers.leaders(routine.started_by) for routine in staying}
    follows |= {id: triggers.leaders(trigger.read(each["triggers"])) for id, each in linked.items()}
    try:
        TopologicalSorter(follows).prepare()
    except CycleError as error:
        for id in [id for id in error.args[1] if id in listed][:1]:
            cycle = "This makes a cycle, which never ends. Remove one of its links."
            problems.add(listed[id][0].line("triggers"), cycle)


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, Schedule):
        return str(value)
    rule = value.rule
    offset = rule.anchor % rule.seconds if isinstance(rule, Interval) else 0
    return f"{describe(value)} ({value.zone}{f', offset {duration(offset)}' if offset else ''})"
