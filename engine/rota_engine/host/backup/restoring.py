"""Restoring a backup into a home that is not in use yet.

The whole file is unpacked and checked aside. One transaction then copies its rows into the home's
own tables, so an open app sees what it sees after joining a space.
"""

import filecmp
import json
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import BinaryIO, Final, NamedTuple

from rota_engine.host.backup import archive, contents
from rota_engine.host.backup.archive import DAMAGED
from rota_engine.host.home import Home
from rota_engine.host.local import channels, vault
from rota_engine.model.delivery import DESKTOP
from rota_engine.model.errors import BadInput, RotaError
from rota_engine.views import restored, routines
from rota_sync.store import FORMAT, Store

_MOST_FILES: Final = 200_000
_LARGEST_SECRETS: Final = 16 << 20
# What only the original can finish: its processes, its waits and its open invitations.
_TABLES_LEFT: Final = ("settings", "feed", "launches", "waiting", "invitations", "sqlite_sequence")
# The first says where the original's keyring entries are, which must never be touched.
_SETTINGS_LEFT: Final = ("secrets", "app cookie", "app port", "place of the outbox", "rows")
# Requests that came on loopback and found their queue full. No relay could say if they have run.
_BACKLOG: Final = "webhook request *"
_ACTIVE_SCHEMA: Final = (
    "SELECT sql FROM sqlite_master WHERE type IN ('view', 'trigger') OR rootpage = 0"
)
_ELSEWHERE: Final = (
    "Restore into an empty folder, or move this home's folder away first. Nothing was changed. "
    "`rota backup restore FILE --home DIR` does the first, and `rota export` and `rota apply` "
    "bring routines over from there."
)


class Restored(NamedTuple):
    device: str
    routines: int
    spaces: int
    secrets: int


def is_encrypted(typed: str | Path) -> bool:
    with _opened(typed) as file:
        return archive.header(file).salt is not None


def is_unused(home: Home) -> bool:
    query = "SELECT 1 FROM documents UNION ALL SELECT 1 FROM spaces WHERE relay NOT NULL LIMIT 1"
    return home.store.row(query) is None


def restore(home: Home, typed: str | Path, passphrase: str | None) -> Restored:
    """The device comes back held: see `views.restored`."""
    require_unused(home)
    with _opened(typed) as file, contents.workbench(home.path) as bench:
        try:
            secrets, names = _unpack(file, passphrase, bench)
            summary = _examine(home.store, bench)._replace(secrets=len(secrets))
            home.store.rows("ATTACH ? AS backup", str(bench / contents.STORE))
            try:
                _adopt(home, bench, secrets, names)
            finally:
                home.store.rows("DETACH backup")
        except OSError as error:
            raise RotaError(
                f"The backup could not be unpacked: {error.strerror}. "
                "Check the disk's free space. Nothing was changed."
            ) from error
    return summary


@contextmanager
def _opened(typed: str | Path) -> Iterator[BinaryIO]:
    try:
        file = contents.path_of(typed).open("rb")
    except OSError as error:
        cause = f"{str(typed)!r} cannot be read: {error.strerror}."
        raise BadInput(f"{cause} Check the path.", "file") from error
    with file:
        yield file


def require_unused(home: Home) -> None:
    if not is_unused(home):
        raise RotaError(f"This home has routines, chats or a relay of its own. {_ELSEWHERE}")


def _unpack(
    file: BinaryIO, passphrase: str | None, bench: Path
) -> tuple[dict[str, str], list[str]]:
    """Returns the secrets, which never touch the disk here, and the names of the other files."""
    secrets, names = None, list[str]()
    for member, pieces in archive.read(file, passphrase):
        name = member.name
        if name == contents.SECRETS and member.size <= _LARGEST_SECRETS:
            secrets = _secrets(b"".join(pieces))
            continue
        if not (name == contents.STORE or contents.is_file_of_a_home(name)):
            raise BadInput(DAMAGED, "file")
        # The store is on the disk three times before the end: unpacked, in the log, and in place.
        if 3 * member.size > shutil.disk_usage(bench).free or len(names) > _MOST_FILES:
            raise RotaError("That backup does not fit this disk. Free some space, then try again.")
        try:
            (bench / name).parent.mkdir(0o700, parents=True, exist_ok=True)
            (bench / name).touch(0o700 if member.executable else 0o600, exist_ok=False)
        except (FileExistsError, NotADirectoryError, UnicodeError):
            raise BadInput(DAMAGED, "file") from None
        with (bench / name).open("wb") as copy:
            copy.writelines(pieces)
        names.append(name)
    if secrets is None or contents.STORE not in names:
        raise BadInput(DAMAGED, "file")
    return secrets, [name for name in names if name != contents.STORE]


def _secrets(packed: bytes) -> dict[str, str]:
    try:
        found = json.loads(packed)
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict) or not all(isinstance(each, str) for each in found.values()):
        raise BadInput(DAMAGED, "file")
    return found


def _examine(own: Store, bench: Path) -> Restored:
    """Check the unpacked store, and bring it up to this version's format."""
    try:
        with closing(sqlite3.connect(bench / contents.STORE)) as raw:
            (found,) = raw.execute("PRAGMA user_version").fetchone()
            # A view or a trigger is a program, which could keep a query going for ever.
            sound = 0 < found <= FORMAT and {*raw.execute(_ACTIVE_SCHEMA)} <= {
                *own.rows(_ACTIVE_SCHEMA)
            }
            sound = sound and raw.execute("PRAGMA quick_check(1)").fetchone() == ("ok",)
            sound = sound and raw.execute("SELECT 1 FROM spaces").fetchone()
        if sound:
            with closing(Home(bench)) as unpacked:
                spaces = [each.space for each in unpacked.each()]
                name = spaces[0].devices()[spaces[0].device].name
                count = sum(len(routines.listing(each)) for each in spaces if each.keyring)
                return Restored(name, count, len(spaces), 0)
    except Exception as error:  # Rows that anyone may have written can fail in any way.
        raise BadInput(DAMAGED, "file") from error
    if found > FORMAT:
        raise RotaError(
            f"The store in that backup was written by a newer Rota (format {found}; this one "
            f"reads {FORMAT}). Upgrade Rota. Nothing was changed."
        )
    raise BadInput(DAMAGED, "file")


def _adopt(home: Home, bench: Path, secrets: dict[str, str], names: list[str]) -> None:
    store = home.store
    with ExitStack() as undo:
        with store.transaction(), ExitStack() as undo_secrets:
            require_unused(home)
            if clash := _clashes(home, bench, secrets, names):
                raise RotaError(f"This home is set up otherwise already ({clash}). {_ELSEWHERE}")
            _copy_rows(store)
            for name in names:
                if not (place := home.path / name).exists():
                    place.parent.mkdir(0o700, parents=True, exist_ok=True)
                    (bench / name).rename(place)
                    undo.callback(place.unlink)
            # Each gets a keyring entry of its own, as the index of the original's was left out.
            for name in secrets.keys() - vault.names(home):
                vault.put(home, name, secrets[name])
                undo_secrets.callback(vault.delete, home, name)
            store.set_setting(restored.SETTING, store.platform.now())
            undo_secrets.pop_all()
        undo.pop_all()


def _clashes(home: Home, bench: Path, secrets: dict[str, str], names: list[str]) -> str:
    """What restoring would replace, other than what a home makes for itself."""
    replaceable = ["space", *_SETTINGS_LEFT]
    if all(each.kind == DESKTOP for each in channels.stored(home.store)):
        replaceable.append("channels")
    query = (
        "SELECT key FROM main.settings own JOIN backup.settings new USING (key) "
        "WHERE own.value != new.value AND key NOT GLOB 'app *'"
    )
    found = [key for (key,) in home.store.rows(query) if key not in replaceable]
    found += [name for name in secrets if vault.get(home, name) not in (None, secrets[name])]
    # Left behind by a store that was moved away.
    if not vault.names(home) and vault.values(home) - {*secrets.values()}:
        found.append("secrets.json")
    there = (name for name in names if (home.path / name).exists())
    found += [name for name in there if not filecmp.cmp(home.path / name, bench / name, False)]
    return ", ".join(found[:5])


def _copy_rows(store: Store) -> None:
    for (id,) in store.rows("SELECT id FROM main.spaces"):
        store.drop_space(id)
    for (table,) in store.rows("SELECT name FROM main.sqlite_master WHERE type = 'table'"):
        if table not in _TABLES_LEFT:
            known = store.rows("SELECT name FROM pragma_table_info(?, 'main')", table)
            columns = ", ".join(f"[{name}]" for (name,) in known)
            store.rows(f"INSERT INTO main.{table} ({columns}) SELECT {columns} FROM backup.{table}")
    store.rows(
        "REPLACE INTO main.settings SELECT key, value FROM backup.settings "
        "WHERE key NOT IN (SELECT value FROM json_each(?)) AND key NOT GLOB ?",
        json.dumps(_SETTINGS_LEFT),
        _BACKLOG,
    )
    store.rows("UPDATE main.spaces SET connected = 0")
    store.rows("UPDATE main.devices SET online = 0")
    store.rows("REPLACE INTO main.feed (space, subject) SELECT space, subject FROM backup.feed")
