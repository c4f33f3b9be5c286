"""The one request that a relay ever makes: an alert, to an address that its operator allows."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import unquote

from rota_relay.watchdog import Watchdog
from rota_sync.errors import BadInput, StoreError

if TYPE_CHECKING:
    from httpx2 import URL

_SECONDS = 7  # A device waits ten for the result of a test.
_PULSE = 1
_STALL = 2  # A relay whose pulse comes this much too late was frozen, or its machine was.
_LONGEST_SLEEP = 60  # The clock may be set, or the machine suspended.
# With these, ntfy shows the text in place of the JSON. Other services pass them over.
_HEADERS = {"X-Template": "yes", "X-Message": "{{.text}}", "User-Agent": "Rota"}


class Caller:
    """Each of `allowed` is a scheme, a host and a port, and optionally how the path begins."""

    def __init__(self, allowed: Sequence[str]) -> None:
        self._allowed = []
        for typed in allowed:
            if (url := _parse(typed.strip())) is None or url.query:
                raise BadInput(
                    f"{typed!r} is not the beginning of a web address. "
                    "Give --alert-to one like https://ntfy.sh."
                )
            self._allowed.append(_parts(url))

    def allows(self, address: str) -> bool:
        parts = _parts(url) if self._allowed and (url := _parse(address)) else []
        return any(parts[: len(each)] == each for each in self._allowed)

    async def send(self, address: str, text: str) -> str:
        import httpx2

        body = {"text": text, "content": text}  # As Slack and Discord name it.
        try:
            async with (
                asyncio.timeout(_SECONDS),
                httpx2.AsyncClient(follow_redirects=False, timeout=None) as client,
                client.stream("POST", address, json=body, headers=_HEADERS) as response,
            ):
                status = response.status_code
        except (TimeoutError, httpx2.HTTPError, httpx2.InvalidURL, ImportError, ValueError):
            return "The relay could not reach the watchdog's address. Check it."
        if status // 100 == 2:
            return ""
        advice = (
            "The relay follows no redirect, so give the final one" if status < 400 else "Check it"
        )
        return f"The watchdog's address answered HTTP {status}. {advice}."


def _parse(address: str) -> "URL | None":
    import httpx2

    with suppress(httpx2.InvalidURL, ValueError):
        url = httpx2.URL(address)
        # A server might resolve these to a path that is not allowed.
        climbs = ".." in unquote(url.path) or "\\" in url.path
        if url.scheme in ("http", "https") and url.host and not climbs:
            return url
    return None


def _parts(url: "URL") -> list[object]:
    return [url.scheme, url.raw_host, url.port, *url.path.rstrip("/").split("/")[1:]]


async def keep_watch(watchdog: Watchdog, now: Callable[[], float]) -> None:
    """The pulse has its own task, so that a freeze shows wherever it catches the alerting."""
    changed, last = asyncio.Event(), now()
    watchdog.on_change = changed.set

    def pulse() -> None:
        nonlocal last
        before, last = last, now()
        if last > before + _PULSE + _STALL:
            watchdog.resume()

    async def beat() -> None:
        while True:
            await asyncio.sleep(_PULSE)
            pulse()

    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(beat())
        while True:
            changed.clear()
            pulse()
            try:
                await watchdog.sound()
                at = await watchdog.wake_at()
            except StoreError as error:
                logging.getLogger(__name__).error("%s", error)
                at = now() + _LONGEST_SLEEP
                changed.clear()
            sleep = None if at is None else max(0, min(at - now(), _LONGEST_SLEEP))
            with suppress(TimeoutError):
                async with asyncio.timeout(sleep):
                    await changed.wait()
