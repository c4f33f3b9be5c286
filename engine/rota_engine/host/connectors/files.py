"""Reading the `mcpServers` JSON that other programs keep."""

import json
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Final

from rota_engine.host.connectors import typed
from rota_engine.model.connector import Connector
from rota_engine.model.errors import BadInput

SIZE_LIMIT: Final = 20_000_000
MOST_SERVERS: Final = 200

_LISTS: Final = ("mcpServers", "servers", "mcp")
_ADDRESSES: Final = ("url", "serverUrl", "httpUrl")
_STRING: Final = r'"(?>(?:[^"\\\n]|\\.)*)"?'
# Not a JSON5 library, which would read "C:\Users" as "C:Users" without a word.
_COMMENT: Final = re.compile(rf"({_STRING})|//.*|/\*[\s\S]*?(?:\*/|\Z)|```\w*|[^\S\n ]|\ufeff")
_LAST_COMMA: Final = re.compile(rf"({_STRING})|,(?=\s*+(?:[\]}}]|\Z))")
_VARIABLE: Final = re.compile(r"\$\{(env:|input:)?([\w./-]+)(?::-([^{}]*))?\}")
_EXAMPLE: Final = '{"mcpServers": {"NAME": {"command": "…"}}}'

Ask = Callable[[str], str]


@dataclass(frozen=True)
class Found:
    """One server of a file: a `connector`, a `problem`, or neither if it is switched off there."""

    name: str
    connector: Connector | None = None
    problem: str = ""


def read(content: bytes | str, path: Path | None = None, ask: Ask | None = None) -> list[Found]:
    """`path` is where it came from, and `ask` gets the value of a variable that is not set."""
    if len(content) > SIZE_LIMIT:
        raise BadInput(f"That is past the limit of {SIZE_LIMIT // 10**6} MB.", "json")
    servers = list(_servers(_parsed(content)))
    if not servers:
        raise BadInput(f"It names no MCP server. It should look like {_EXAMPLE}.", "json")
    if len(servers) > MOST_SERVERS:
        raise BadInput(f"It is past the limit of {MOST_SERVERS} servers. Split it.", "json")
    project = path and path.absolute().parent
    if project and project.name in (".vscode", ".cursor"):
        project = project.parent
    found: list[Found] = []
    for name, entry in servers:
        try:
            name = typed.name_for(name)
            each = Found(name, _connector(name, entry, project, ask))
        except BadInput as error:
            each = Found(name, problem=str(error))
        if each in found:
            continue
        if each.connector and any(other.connector for other in found if other.name == name):
            each = Found(name, problem="An earlier server has this name too. Rename one of them.")
        found.append(each)
    return found


def read_typed(text: str) -> list[Found]:
    """The JSON itself, or the path of a file that holds it."""
    if "{" in text:
        return read(text)
    try:
        path = Path(text.strip().strip("\"'")).expanduser()
        if path.is_file():
            with path.open("rb") as file:
                return read(file.read(SIZE_LIMIT + 1), path)
    except (OSError, ValueError, RuntimeError):
        pass
    raise BadInput("That is neither JSON nor a file that can be read. Check it.", "json")


class _Object(dict[str, Any]):
    """Keeps every pair, since a server that was pasted in twice must not vanish."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def _parsed(content: bytes | str) -> Any:
    def blank(found: re.Match[str]) -> str:
        return found[1] or re.sub(".", " ", found[0])

    try:
        if isinstance(content, bytes):
            content = content.decode(json.detect_encoding(content))
        text = _LAST_COMMA.sub(blank, _COMMENT.sub(blank, re.sub("\r\n?", "\n", content)))
        fragment = text.lstrip().startswith('"')
        if not text.strip():
            return None
        return json.loads(f"{{{text}}}" if fragment else text, object_pairs_hook=_Object)
    except UnicodeDecodeError:
        raise BadInput("It is not UTF-8 or UTF-16 text. Save it as UTF-8.", "json") from None
    except json.JSONDecodeError as error:
        step = "Correct that line."
        if "escape" in error.msg:
            step = "Double each backslash."
        elif error.doc[error.pos : error.pos + 1] in tuple("“”„‘’'"):
            step = 'Use straight double quotes (").'
        cause = error.msg.removesuffix(" at")
        raise BadInput(f"Line {error.lineno} is not valid JSON: {cause}. {step}", "json") from None
    except (RecursionError, ValueError):
        raise BadInput("It is nested too deeply, or holds a huge number.", "json") from None


def _is_server(value: Any) -> bool:
    return isinstance(value, dict) and any(
        isinstance(value.get(key), str | list) for key in ("command", *_ADDRESSES)
    )


def _servers(document: Any) -> Iterator[tuple[str, Any]]:
    if not isinstance(document, _Object):
        return
    if _is_server(document):
        raise BadInput(f"The server has no name. Give it one, as in {_EXAMPLE}.", "json")
    for key, value in document.pairs:
        if _is_server(value):
            yield key, value
        elif key == "mcp":  # VS Code's settings.
            yield from _servers(value)
        elif key in _LISTS and isinstance(value, _Object):
            yield from value.pairs
        elif key == "projects" and isinstance(value, dict):  # Claude Code's own file.
            for project in value.values():
                if isinstance(project, dict):
                    yield from _servers(_Object([("servers", project.get("mcpServers"))]))


def _connector(name: str, entry: Any, project: Path | None, ask: Ask | None) -> Connector | None:
    if not isinstance(entry, dict):
        raise BadInput('It should be an object with a "command" or a "url".')
    if "true" in str(entry.get("disabled")).lower() or "false" in str(entry.get("enabled")).lower():
        return None
    for key, instead in (("envFile", "env"), ("headersHelper", "headers")):
        if entry.get(key):
            raise BadInput(f'Rota does not use "{key}". Put the values in "{instead}".')

    def text(key: str, value: Any) -> str:
        if isinstance(value, dict | list):
            raise BadInput(f'"{key}" has a list or an object where text should be. Correct it.')
        if not isinstance(value, str):
            return "" if value is None else json.dumps(value)
        return _VARIABLE.sub(lambda found: _variable(found, project, ask), value)

    def part(key: str, kind: type[Any]) -> Any:
        if not isinstance(value := entry.get(key) or kind(), kind):
            raise BadInput(f'"{key}" should be {"a list" if kind is list else "an object"}.')
        return value

    def table(key: str) -> dict[str, str]:
        return {n: text(key, value) for n, value in part(key, dict).items() if value is not None}

    kind = str(entry.get("type") or entry.get("transport") or "").lower()
    url = next((text(key, entry[key]) for key in _ADDRESSES if entry.get(key)), "")
    if url and kind != "stdio":
        signing = {
            key.lower().replace("_", ""): value
            for key, value in (part("auth", dict) | part("oauth", dict)).items()
        }
        scopes = signing.get("scopes") or []
        port = text("callbackPort", signing.get("callbackport") or 0).removesuffix(".0")
        connector = Connector(
            name,
            url=url,
            sse=kind == "sse" if kind else typed.target(name, [url]).sse,
            headers=table("headers"),
            scopes=tuple(map(str, scopes if isinstance(scopes, list) else str(scopes).split())),
            client_id=text("clientId", signing.get("clientid")),
            client_secret=text("clientSecret", signing.get("clientsecret")),
            callback_port=typed.port(port),
        )
    elif command := text("command", entry.get("command")):
        connector = typed.target(name, [command, *(text("args", a) for a in part("args", list))])
        connector = replace(connector, env=table("env"), cwd=text("cwd", entry.get("cwd")))
    else:
        raise BadInput('It has neither a "command" nor a "url". Give it one.')
    return typed.checked(connector, project or Path.home())


def _variable(found: re.Match[str], project: Path | None, ask: Ask | None) -> str:
    source, name, default = found.groups()
    own = {"userHome": str(Path.home()), "pathSeparator": os.sep, "/": os.sep}
    if project:
        own |= {"workspaceFolder": str(project), "workspaceFolderBasename": project.name}
    variable = re.sub(r"\W", "_", name).upper() if source == "input:" else name
    value = own.get(name) or os.environ.get(variable) or default
    if value is None and not (value := ask and ask(name)):
        raise BadInput(
            f"{found[0]} has no value. Put the value in its place, or set the variable {variable}."
        )
    return value
