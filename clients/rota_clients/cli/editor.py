"""A routine as a text for $EDITOR: its settings as TOML, a dividing line, and its instructions.

The instructions stay outside the TOML, where a backslash or a quote would need escaping.
"""

import io
import os
import re
import tempfile
from pathlib import Path
from typing import Any, BinaryIO, cast

import click

from rota_clients.cli.call import Call
from rota_engine.host import placement
from rota_engine.model.errors import BadInput, RotaError
from rota_engine.model.routine import MAX_INSTRUCTIONS, Patch
from rota_engine.views.editing import Draft

_HEADER = "# Save and close to apply. `rota edit --help` explains these settings.\n"
_DIVIDER = "--- instructions ---"
_LARGEST_FILE = 16 * MAX_INSTRUCTIONS


def text_of(file: BinaryIO) -> str:
    content = file.read(_LARGEST_FILE + 1)
    if len(content) > _LARGEST_FILE:
        raise BadInput(
            f"That file is far past the limit of {MAX_INSTRUCTIONS // 1024} KB for instructions. "
            "Check that it is the right one."
        )
    try:
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise BadInput("That file is not UTF-8 text. Save it as UTF-8.") from None


def edit(call: Call, id: str, draft: Draft) -> None:
    """What the user typed is never lost: after an error it is reopened, or left in its file."""
    if not (call.interactive or os.environ.get("VISUAL") or os.environ.get("EDITOR")):
        raise BadInput("There is no terminal for an editor. Give options, such as --prompt TEXT.")
    original = _written(draft.values).encode()
    descriptor, name = tempfile.mkstemp(".txt", "routine-", call.home.path)
    path, saved = Path(name), False
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(original)
        while not saved:
            saved = _attempt(call, id, draft, path)
    finally:
        if saved or not path.exists() or original.startswith(path.read_bytes()):
            path.unlink(missing_ok=True)
        else:
            call.note(f"Your text is kept in {path}")


def _attempt(call: Call, id: str, draft: Draft, path: Path) -> bool:
    try:
        click.edit(filename=str(path))
    except click.ClickException:
        raise RotaError("The editor failed, so nothing was changed. Check $EDITOR.") from None
    try:
        with path.open("rb") as file:
            patch = _parsed(text_of(file))
        # The text shows a folder's name. Anything else there is a folder being chosen.
        folder = patch.get("folder")
        chosen = str(patch.pop("folder")) if folder and folder != draft.values["folder"] else None
        placement.edit(call.home, id, patch, chosen, draft.heads)
    except BadInput as error:
        if call.interactive and call.agrees(f"{error} Edit it again?", default=True):
            return False
        raise
    return True


def _written(values: Patch) -> str:
    import tomli_w

    settings = {key: value for key, value in values.items() if key != "instructions"}
    return f"{_HEADER}{tomli_w.dumps(settings)}\n{_DIVIDER}\n{values['instructions']}\n"


def _parsed(text: str) -> Patch:
    import tomllib

    settings, *rest = re.split(rf"(?m)^[ \t]*{_DIVIDER}[ \t]*\r?$", text, maxsplit=1)
    if not rest:
        raise BadInput(f"The line {_DIVIDER!r} is gone. Put it back above the instructions.")
    try:
        values: dict[str, Any] = tomllib.loads(settings)
    except tomllib.TOMLDecodeError as error:
        raise BadInput(
            f'The settings cannot be read: {error}. Write each as key = "value".'
        ) from None
    if "instructions" in values:
        raise BadInput(f"The instructions go below the line {_DIVIDER!r}. Move them there.")
    return cast(Patch, values | {"instructions": rest[0].strip()})
