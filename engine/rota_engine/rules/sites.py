"""The sites that a routine's browser may visit: HOST, meaning ports 80 and 443, or HOST:PORT."""

import ipaddress
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from typing import Final
from urllib.parse import urlsplit

from rota_engine.model.errors import BadInput
from rota_engine.model.powers import BROWSER, BROWSER_SITE, Powers, values
from rota_engine.model.routine import Routine

_USUAL_PORTS: Final = (None, 80, 443)
_LONGEST: Final = 8192
_LABEL: Final = re.compile(r"(?!-)[a-z0-9_-]{1,63}(?<!-)")
# A browser reads a name that ends so as an address in some odd notation, such as 0x7f.1.
_NUMBER: Final = re.compile(r"\d+|0x[0-9a-f]*")

_MENTION: Final = re.compile(
    r"(?<![\w@./\\-])(?:(?P<link>https?://[^\s/?#<>\"'`()|,;*]+)"
    r"|(?P<bare>(?P<host>[\w-]{1,63}(?>(?:\.[\w-]{1,63}){0,8}))"
    r"(?P<port>:\d{2,5}\b)?)(?![\w@(-]))",
    re.IGNORECASE,
)
# Without "https://" or "www.", only these endings make a site: md, py, rs and sh are also
# countries, and id, name and test also words in code.
_ENDING: Final = re.compile(
    r"com|org|net|edu|gov|info|biz|io|ai|app|dev|co|me|tv|fm|xyz|blog|news|shop|store|cloud|tech"
    r"|social|site|online|wiki|eu|uk|us|ca|au|nz|ie|de|at|ch|fr|be|nl|es|pt|it|se|no|dk|fi|cz|hu"
    r"|ro|gr|ua|ru|tr|il|jp|kr|cn|tw|hk|sg|br|mx|ar|za|рф"
)


def site(typed: str) -> str:
    """A site as people type it, or a page's address, in the one form that a power holds."""
    text = unicodedata.normalize("NFKC", typed[:_LONGEST]).strip().strip("<>\"'“”‘’\ufeff\u200b")
    shown = repr(typed if len(typed) <= 60 else f"{typed[:60]}…")
    with suppress(ValueError):
        text = f"[{ipaddress.IPv6Address(text)}]"
    try:
        parts = urlsplit(text if re.match(r"([^/?#]*:)?//", text) else f"//{text}")
        host, port = parts.hostname or "", parts.port
        if "*" in host:
            raise BadInput(f"{shown} has a wildcard. List each site, such as mail.example.com.")
        if parts.scheme not in ("", "http", "https") or port == 0 or "@" in parts.netloc:
            raise ValueError
        return at(_host(host), port)
    except ValueError:
        raise BadInput(
            f"{shown} is not a site. Give one such as example.com or localhost:8080."
        ) from None


def address(typed: str) -> str:
    """A page's address with the scheme that was left out, if it was."""
    # A colon and digits make a port, as in localhost:8080.
    if re.match(r"[a-zA-Z][a-zA-Z0-9+.-]*:(?!\d+([/?#]|$))", typed):
        return typed
    local = re.match(r"(localhost|[\d.]+|\[.*\])([:/]|$)", typed)
    return f"{'http' if local else 'https'}://{typed}"


def at(host: str, port: int | None) -> str:
    host = f"[{host}]" if ":" in host else host
    return host if port in _USUAL_PORTS else f"{host}:{port}"


def listed(wanted: str, allowed: Iterable[str]) -> str | None:
    """The allowed site that `wanted` is, give or take "www."."""
    return next((each for each in allowed if _plain(each) == _plain(wanted)), None)


def to_offer(routine: Routine) -> list[str]:
    """The sites that its instructions name and its browser may not open yet."""
    if BROWSER not in routine.switches:
        return []
    allowed = values(Powers(routine.switches), BROWSER_SITE)
    return [each for each in named_in(routine.instructions) if not listed(each, allowed)]


def named_in(instructions: str) -> list[str]:
    """The sites that a text names, each once, in its order."""
    found: dict[str, str] = {}
    for mention in _MENTION.finditer(instructions):
        if mention["link"] or _looks_like_a_site(mention["host"], bool(mention["port"])):
            with suppress(BadInput):
                each = site(re.sub(r"(?<=\w)[^\w\[]{1,9}\Z", _bracket, mention[0]))
                found.setdefault(_plain(each), each)
    return list(found.values())


def _bracket(punctuation: re.Match[str]) -> str:
    """What follows a site is the sentence's, except the bracket that ends an IPv6 address."""
    return "]" if "//[" in punctuation.string and punctuation[0].startswith("]") else ""


def _looks_like_a_site(host: str, has_port: bool) -> bool:
    name, _, ending = host.rpartition(".")
    if host == "localhost" or ending.isdigit():
        return has_port  # Without one, 1.2.3.4 is more often a version.
    # "done.It" lacks a space, and ASP.NET is no site.
    return name.lower().startswith("www.") or bool(name and _ENDING.fullmatch(ending))


def _plain(name: str) -> str:
    rest = name.removeprefix("www.")
    # www.com is not com, and www.10.0.0.1 no address.
    host = rest.partition(":")[0]
    return rest if "." in host and not _NUMBER.fullmatch(host.rpartition(".")[2]) else name


def _host(host: str) -> str:
    labels = host.replace("。", ".").removesuffix(".").split(".")
    if ":" in host or _NUMBER.fullmatch(labels[-1]):
        if "%" in host:
            raise ValueError
        return str(ipaddress.ip_address(host))
    if len(host) > 253 or not all(_LABEL.fullmatch(_ascii(label)) for label in labels):
        raise ValueError
    return ".".join(map(_ascii, labels))


def _ascii(label: str) -> str:
    """Not the "idna" codec, which makes fass.de of faß.de: to a browser, another site."""
    if label.isascii():
        return label
    if not all(each == "-" or unicodedata.category(each)[0] in "LMN" for each in label):
        raise ValueError
    return "xn--" + label.encode("punycode").decode()
