"""Checking a connector as a user typed or imported it."""

import os
import re
import shlex
import shutil
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Final
from urllib.parse import urlsplit

from rota_engine.model.connector import Connector
from rota_engine.model.errors import BadInput

LONGEST_NAME: Final = 40
_LONGEST_SETUP: Final = 100_000
_HEADER_NAME: Final = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_PAIRS: Final = {"env": ("=", "NAME=VALUE"), "headers": (":", "Name: value")}


def name_for(typed: str) -> str:
    """A name goes into switches such as `connector-tool:NAME/TOOL`, and onto command lines."""
    lower = unicodedata.normalize("NFKC", typed).lower()
    name = re.sub(r"[^\w.]+", "-", lower).strip("-._")
    if not name:
        raise BadInput("A connector needs a name with a letter or digit in it.", "name")
    if len(name) > LONGEST_NAME:
        raise BadInput(f"The name is past the limit of {LONGEST_NAME} characters.", "name")
    return name


def pairs(field: str, lines: Iterable[str]) -> dict[str, str]:
    """Of `env` or `headers`. A variable's name alone takes its value from this environment."""
    sign, form = _PAIRS[field]
    found = {}
    for line in filter(str.strip, lines):
        name, signed, value = (part.strip() for part in line.partition(sign))
        if not signed and (field != "env" or name not in os.environ):
            # The line itself may be a secret.
            also = ", or the name of a variable that is set" * (field == "env")
            raise BadInput(f"Give each as {form}{also}.", field)
        quoted = len(value) > 1 and value[0] == value[-1] in "\"'"
        found[name] = value[1:-1] if quoted else value if signed else os.environ[name]
    return found


def target(name: str, words: Sequence[str]) -> Connector:
    """An address, or a command with its arguments. One word may hold a whole command line."""
    first, *rest = words or [""]
    first = first.strip()
    if re.match(r"\w+://", first):
        if rest:
            raise BadInput("An address takes no arguments. Give the address alone.", "target")
        return Connector(name, url=first, sse=first.partition("?")[0].rstrip("/").endswith("/sse"))
    if not rest and not os.path.lexists(first):
        try:
            split = shlex.split(first, posix=sys.platform != "win32")
        except ValueError:
            raise BadInput("The command has an unclosed quote. Close it.", "target") from None
        first, *rest = [re.sub('^"(.*)"$', r"\1", word) for word in split] or [""]
    return Connector(name, first, tuple(rest))


def with_token(connector: Connector, token: str) -> Connector:
    if not (token := re.sub(r"(?i)^bearer +", "", token.strip())):
        return connector
    return replace(connector, headers=connector.headers | {"Authorization": f"Bearer {token}"})


def checked(connector: Connector, base: Path) -> Connector:
    """`base` is the folder that its relative paths start from."""
    texts = [connector.command, connector.cwd, connector.url, *connector.args, *connector.scopes]
    texts += [connector.client_id, connector.client_secret]
    texts += [text for pair in (connector.env | connector.headers).items() for text in pair]
    if sum(map(len, texts)) > _LONGEST_SETUP:
        raise BadInput(f"The set-up is past the limit of {_LONGEST_SETUP:,} characters.")
    if any(re.search("[\0\ud800-\udfff]", text) for text in texts):
        raise BadInput("The set-up has a NUL or a broken character in it. Type it again.")
    connector = replace(connector, name=name_for(connector.name))
    return _address(connector) if connector.url else _program(connector, base)


def program_of(connector: Connector) -> str | None:
    usual = os.pathsep.join(filter(None, (connector.found_in, os.environ.get("PATH"))))
    return shutil.which(connector.command, path=connector.env.get("PATH", usual))


def _address(connector: Connector) -> Connector:
    url = connector.url.strip()
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or re.search(r"\s", url):
        raise BadInput("That is no web address. Give it like https://example.com/mcp.", "target")
    if connector.env:
        raise BadInput("Variables are for a command. Give an address headers instead.", "env")
    headers = {name.strip(): " ".join(value.split()) for name, value in connector.headers.items()}
    for name, value in headers.items():
        if not (_HEADER_NAME.fullmatch(name) and value.isascii() and value.isprintable()):
            raise BadInput(
                "A header or token has a character that cannot be sent. Copy it again.",
                "headers",
            )
    if connector.client_secret and not connector.client_id:
        raise BadInput("A client secret needs its client id. Give that too.", "client_id")
    return replace(connector, url=url, headers=headers)


def _program(connector: Connector, base: Path) -> Connector:
    if not connector.command:
        raise BadInput("Give the server's address, or the command that starts it.", "target")
    if connector.headers or connector.client_id or connector.scopes or connector.sse:
        raise BadInput(
            "Tokens, headers and sign-in are for an address. Give a command variables instead.",
            "headers",
        )
    if not all(re.fullmatch(r"[^=\s]+", name) for name in connector.env):
        raise BadInput("A variable's name is empty, or has a space or = in it. Correct it.", "env")
    args = tuple(_at_home(word) for word in connector.args)
    cwd = base / _at_home(connector.cwd)
    if connector.cwd and not os.path.isdir(cwd):  # noqa: PTH112 (Path's raises on a long name)
        raise BadInput(f"There is no folder {cwd}. Correct its cwd.", "target")
    command = _at_home(connector.command)
    if Path(command).name != command:
        command = str(cwd / command)
    program = program_of(replace(connector, command=command))
    if program is None:
        raise BadInput(
            f"There is no program {command!r} on this computer. Install it, or give its full path. "
            "An address starts with https://.",
            "target",
        )
    relative = any(
        re.search(r"[./\\]", word) and not Path(word).is_absolute() and os.path.lexists(cwd / word)
        for word in args
    )
    return replace(
        connector,
        command=command,
        args=args,
        cwd=str(cwd) if connector.cwd or relative else "",
        found_in=str(Path(program).absolute().parent),
    )


def _at_home(word: str) -> str:
    """No shell stands between a file or a form and the program."""
    return str(Path.home()) + word[1:] if re.match(r"~($|[/\\])", word) else word


def port(text: str) -> int:
    """That of a sign-in's redirect. 0 stands for the usual one."""
    if not (re.fullmatch(r"[0-9]{1,5}", text := text.strip()) and int(text) < 2**16):
        raise BadInput("The callback port is no port number. Give the one you registered.", "port")
    return int(text)
