"""Making a backup, while other processes go on using the home."""

import io
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Final, NamedTuple

from rota_engine.host.backup import archive, contents, restoring
from rota_engine.host.backup.archive import Member
from rota_engine.host.home import Home
from rota_engine.host.local import browser, models, skills, vault
from rota_engine.model.errors import BadInput, RotaError

SHORTEST_PASSPHRASE: Final = 8


class Created(NamedTuple):
    file: Path
    size: int
    encrypted: bool
    left_out: list[str]


def create(
    home: Home, typed: str | Path, passphrase: str | None, *, secrets: bool = True
) -> Created:
    """The file appears whole or not at all. It may replace a backup, but nothing else."""
    if passphrase is not None and len(passphrase) < SHORTEST_PASSPHRASE:
        raise BadInput(
            f"A passphrase has at least {SHORTEST_PASSPHRASE} characters. Use several words.",
            "passphrase",
        )
    target, left_out = _target(home, typed), []
    names = [name for skill in skills.listing(home) for name in _files_of(home, skill.name)]
    if not secrets:
        left_out.append("Secrets and the browser's sign-ins are left out.")
    elif browser.status(home).in_use:
        left_out.append("The browser is in use, so its sign-ins are left out.")
    else:
        names += [name for name in contents.SIGN_INS if (home.path / name).is_file()]
    try:
        with contents.workbench(home.path) as bench:
            assert home.space  # A home that was never used gets its keys here.
            models.listing(home)  # Moves the keys that Rota 0.1 kept in the store to the vault.
            # One read transaction, which blocks no writer and copies no freed page.
            home.store.rows("VACUUM INTO ?", str(bench / contents.STORE))
            kept = _secrets(home, left_out) if secrets else {}
            _write(target, _members(home, bench, kept, names), passphrase)
    except EOFError:
        raise RotaError("A skill changed while it was being copied. Try again.") from None
    except OSError as error:
        raise RotaError(
            f"The backup could not be written to {target}: {error.strerror}. "
            "Check the folder, its permissions and the disk's free space."
        ) from error
    return Created(target, target.stat().st_size, passphrase is not None, left_out)


def _target(home: Home, typed: str | Path) -> Path:
    target = contents.path_of(typed).resolve()
    if target.is_relative_to(home.path.resolve()):
        raise BadInput("That is in Rota's own home. Keep a backup somewhere else.", "file")
    if target.is_dir() or not target.parent.is_dir():
        raise BadInput(f"Give a file in a folder that exists; {str(typed)!r} is not one.", "file")
    if target.exists() and not (target.is_file() and _is_replaceable(target)):
        raise BadInput(f"{target} exists and is not a backup. Choose another name.", "file")
    # A nightly job goes on after the store is lost, which is when its last backup is needed.
    if target.exists() and target.stat().st_size and restoring.is_unused(home):
        raise BadInput(
            f"The home {home.path} has no routines, chats or relay, so the backup {target} was not "
            "replaced. Check that this is the right home, or choose another name.",
            "file",
        )
    return target


def _is_replaceable(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return not path.stat().st_size or bool(archive.header(file))
    except (BadInput, OSError):
        return False


def _files_of(home: Home, skill: str) -> list[str]:
    found = (home.path / contents.SKILLS / skill).rglob("*")
    return sorted(path.relative_to(home.path).as_posix() for path in found if path.is_file())


def _secrets(home: Home, left_out: list[str]) -> dict[str, str]:
    try:
        found = {name: vault.get(home, name) for name in vault.names(home)}
    except RotaError as error:
        raise RotaError(f"{error} `--no-secrets` makes a backup without any.") from error
    left_out += [f"The secret for {name} is gone." for name in found if found[name] is None]
    return {name: value for name, value in found.items() if value is not None}


def _members(
    home: Home, bench: Path, secrets: dict[str, str], names: list[str]
) -> Iterator[tuple[Member, BinaryIO]]:
    packed = json.dumps(secrets).encode()
    yield Member(contents.SECRETS, len(packed)), io.BytesIO(packed)
    for folder, name in [(bench, contents.STORE), *((home.path, name) for name in names)]:
        with (folder / name).open("rb") as file:
            about = os.fstat(file.fileno())
            yield Member(name, about.st_size, bool(about.st_mode & 0o100)), file


def _write(
    target: Path, members: Iterator[tuple[Member, BinaryIO]], passphrase: str | None
) -> None:
    descriptor, name = tempfile.mkstemp(".partial", "rota-", target.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            archive.write(file, members, passphrase)
            file.flush()
            os.fsync(descriptor)
        Path(name).replace(target)
    finally:
        Path(name).unlink(missing_ok=True)
