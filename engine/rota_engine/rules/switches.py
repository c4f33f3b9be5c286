"""Each power in words, and reading the switches that a user types."""

import re
from collections.abc import Iterable
from typing import Final, NamedTuple

from rota_engine.model import powers as p
from rota_engine.model.errors import BadInput
from rota_engine.model.powers import Powers, kind_of, named
from rota_engine.model.routine import listed

MOST_SWITCHES: Final = 200


class Meaning(NamedTuple):
    """`words` completes "It may". `value` names what follows the colon, if anything does."""

    words: str
    risk: str = ""
    value: str = ""


_LEAK: Final = "Text that it reads can steer it into sending out what it knows."
_ACCOUNT: Final = "It acts in your name, and that may not be possible to undo."
SWITCHES: Final = {
    p.WEB: Meaning("search the web and read public pages", _LEAK),
    p.WEB_PRIVATE: Meaning(
        "reach the private address {}", "Such services often trust whoever calls them.", "HOST"
    ),
    p.GIT_FETCH: Meaning("fetch its repository's remote before each run"),
    p.READ_SECRET_FILES: Meaning(
        "read .env and key files in its folder", "What it reads goes to the model's provider."
    ),
    p.COMMANDS: Meaning(
        "run commands in a sandbox", "A command can do all that its other powers allow, at once."
    ),
    p.COMMANDS_NETWORK: Meaning(
        "use the network from commands",
        "A command can send out what it reads, and reach services on this computer and network.",
    ),
    p.COMMANDS_WRITE: Meaning(
        "write in the folder {} from commands", "It can change or delete what is there.", "FOLDER"
    ),
    p.COMMANDS_UNSANDBOXED: Meaning(
        "run commands without a sandbox, where there is none",
        "UNSANDBOXED: a command can do all that you can, including reading your keys and "
        "changing Rota's own permissions.",
    ),
    p.CONNECTOR: Meaning(
        "use the read-only tools of the connector {}", "What it reads goes to the model.", "NAME"
    ),
    p.CONNECTOR_ALL: Meaning(
        "use all tools of the connector {}; those that write, only with full access", "", "NAME"
    ),
    p.CONNECTOR_TOOL: Meaning(
        "use the connector tool {}, even if it writes", _ACCOUNT, "NAME/TOOL"
    ),
    p.SCRIPTS: Meaning(
        "run the scripts of the skill {} in a sandbox", "They are as safe as their author.", "SKILL"
    ),
    p.BROWSER: Meaning("use Rota's browser, with your sign-ins, on the sites that are listed"),
    p.BROWSER_SITE: Meaning("open {} in the browser", "It sees what you would see there.", "HOST"),
    p.BROWSER_INTERACT: Meaning("click, type and submit in the browser", _ACCOUNT),
    p.BROWSER_DOWNLOAD: Meaning("download files in the browser, into its chat"),
}
_OTHERS: Final = {
    p.CHAT_FILES: Meaning("read and write its chat's files"),
    p.READ_FOLDER: Meaning("read its folder and git history"),
    p.WRITE_FOLDER: Meaning(
        "change files in its folder",
        "It can overwrite work that is not committed, and change code that you later run.",
    ),
    p.FULL: Meaning(
        "use every tool that is switched on, to its full extent (full access)",
        "Nobody is asked before it acts.",
    ),
    p.CHECK: Meaning("run its check and only-if commands in a sandbox"),
    p.CONNECTOR_WRITE: Meaning("use the tools of the connector {} that write", _ACCOUNT),
    p.GITHUB: Meaning(
        "watch {} on GitHub, with this computer's token if it has one",
        "What happens in a private repository goes to the model.",
    ),
    p.CHANGE_ROUTINE: Meaning("do this to a routine, which the chat may not do by itself"),
}
_UNKNOWN: Final = "A newer version of Rota asked for this. Upgrade to see what it means."


def meaning(power: str) -> Meaning:
    kind, _, value = power.partition(":")
    known = SWITCHES.get(kind) or _OTHERS.get(kind)
    if known is None:
        return Meaning(f"do “{power}”", _UNKNOWN)
    return known._replace(words=known.words.format(value))


def is_known(power: str) -> bool:
    return kind_of(power) in SWITCHES or kind_of(power) in _OTHERS


def in_order(powers: Iterable[str]) -> list[str]:
    rank = {kind: place for place, kind in enumerate([*_OTHERS, *SWITCHES])}
    return sorted(powers, key=lambda power: (rank.get(kind_of(power), -1), power))


def usage(kind: str) -> str:
    value = SWITCHES[kind].value
    return named(kind, value) if value else kind


def written(switches: Iterable[str]) -> str:
    """The form in which a routine stores them."""
    return ", ".join(in_order(set(switches)))


def parse(typed: str) -> Powers:
    """Switches separated by commas or lines. One for the browser turns the browser on."""
    found = {_switch(each) for each in listed(typed)}
    if len(found) > MOST_SWITCHES:
        raise BadInput(f"That is past the limit of {MOST_SWITCHES} switches. Use fewer.", "tools")
    if p.BROWSER_DOWNLOAD in found and p.BROWSER_INTERACT not in found:
        raise BadInput(f"{p.BROWSER_DOWNLOAD} needs {p.BROWSER_INTERACT}. Allow both.", "tools")
    return Powers(found | {p.BROWSER for each in found if is_for_browser(each)})


def altered(stored: str, allow: Iterable[str] = (), deny: Iterable[str] = ()) -> str:
    """Switch some on and some off. One that goes off takes along those that depend on it."""
    gone = {_switch(each) for typed in deny for each in listed(typed)}
    return written(parse(",".join([*without(listed(stored), gone), *allow])))


def without(powers: Iterable[str], gone: set[str]) -> Powers:
    """Less those switches, and whatever depends on them."""
    return Powers(each for each in powers if not _depends_on(each) & gone)


def is_one(power: str) -> bool:
    """Whether a routine can store it. A connector may put a comma in a tool's name, say."""
    try:
        return listed(power) == [power] and bool(_switch(power))
    except BadInput:
        return False


def is_for_browser(power: str) -> bool:
    return power.startswith(p.BROWSER)


def _depends_on(switch: str) -> set[str]:
    kind, _, value = switch.partition(":")
    needed = {switch, p.BROWSER} if is_for_browser(switch) else {switch}
    if kind in (p.CONNECTOR_ALL, p.CONNECTOR_TOOL, p.CONNECTOR_WRITE):
        needed.add(named(p.CONNECTOR, value.partition("/")[0]))
    return needed | {p.BROWSER_INTERACT} if kind == p.BROWSER_DOWNLOAD else needed


def _switch(typed: str) -> str:
    head, _, value = (part.strip() for part in re.sub("[:=]", ":", typed, count=1).partition(":"))
    kind = re.sub(r"[\s_.]+", "-", head.lower())
    if kind not in SWITCHES:
        choices = ", ".join(map(usage, SWITCHES))
        raise BadInput(f"{typed[:80]!r} is no switch. Choose from: {choices}.", "tools")
    fits = bool(value) == bool(SWITCHES[kind].value) and value.isprintable() and len(value) < 300
    if not fits or (kind == p.CONNECTOR_TOOL and not re.fullmatch("[^/]+/.+", value)):
        raise BadInput(f"Write {typed[:80]!r} as {usage(kind)}.", "tools")
    return named(kind, _value(kind, value)) if value else kind


def _value(kind: str, typed: str) -> str:
    if kind in (p.WEB_PRIVATE, p.BROWSER_SITE):
        from rota_engine.rules.sites import site

        try:
            return site(typed)
        except BadInput as error:
            raise BadInput(str(error), "tools") from error
    if kind == p.COMMANDS_WRITE:
        if "/" in typed or "\\" in typed:
            raise BadInput(
                "Paths stay on their computer. Give the folder a name with `rota folder add DIR "
                f"--name NAME` on the runner, then allow {kind}:NAME.",
                "tools",
            )
        return typed
    name, slash, tool = typed.partition("/")
    return f"{name.lower()}{slash}{tool}"
