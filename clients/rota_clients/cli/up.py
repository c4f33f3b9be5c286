"""`rota up`: the scheduler, sync and the app, in one process."""

import asyncio
import os
import sys
import time
from contextlib import AbstractAsyncContextManager, nullcontext

import click

from rota_clients.cli import layout, signals
from rota_clients.cli.call import Call, command
from rota_clients.cli.text import bold, counted, dim, red, yellow
from rota_engine.host import logs
from rota_engine.host.daemon import Daemon, Notice, serve
from rota_engine.model.errors import BadInput, RotaError
from rota_engine.views import routines

_WAITING = "Waiting for `rota run` to finish. It keeps the schedule until then."


@command("up", "rota up", "rota up --no-ui")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="The app's, on loopback.")
@click.option("--no-ui", is_flag=True, help="Only run routines and sync, as on a server.")
@click.option("--no-open", is_flag=True, help="Print the app's link without opening a browser.")
@click.option("--window", is_flag=True, help="Show the app in a window of its own.")
def up(call: Call, port: int | None, no_ui: bool, no_open: bool, window: bool) -> None:
    """Run routines on schedule, keep in sync, and serve the app.

    It goes on until Ctrl-C or SIGTERM.
    """
    if no_ui and window:
        raise BadInput("--window shows the app, which --no-ui leaves out. Choose one.")

    class Announcing(Daemon):
        # `serve` calls this once it holds the home's locks, so a second `rota up` binds no port.
        async def run(self) -> None:
            async with nullcontext() if no_ui else _app(call, self, port, window) as link:

                def ready() -> None:
                    self.watchers.remove(ready)
                    log.begin(link)
                    if link and not (no_open or window):
                        open_browser(link)

                self.watchers.append(ready)
                await super().run()

    def report(notice: Notice) -> None:
        kept.notice(notice)
        log.write(notice)

    async def main() -> None:
        daemon = Announcing(call.home, report)
        signals.on_stop(daemon.stop)
        await serve(call.home, daemon, lambda: call.note(_WAITING))

    kept = call.resources.enter_context(logs.kept(call.home_path))
    log = _Log(call)
    asyncio.run(main())
    log.write(Notice("ended", None, "Rota has stopped."))


def _app(
    call: Call, daemon: Daemon, port: int | None, window: bool
) -> AbstractAsyncContextManager[str]:
    from rota_clients.app.server import serving

    home = call.home if call.named_org else call.home.switching()
    return serving(home, daemon, port=port, window=window)


def open_browser(link: str) -> None:
    import threading
    import webbrowser

    # With no display, Python would start a text browser in this very terminal.
    if sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}:
        threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()


class _Log:
    """The first line says that Rota is ready, so what happens before that is held back."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._screen = call.err if call.json else call.out
        self._early: list[Notice] | None = []

    def begin(self, link: str | None) -> None:
        call, space = self._call, self._call.space
        device = space.devices()[space.device].name
        held = sum(view.here for home in call.home.each() for view in routines.listing(home.space))
        call.answer({"device": device, "home": str(call.home.path), "link": link})
        call.say("Rota is up on ", bold(device), f", which holds {counted(held, 'routine')}.")
        if link:
            call.say("The app: ", bold(link))
        if call.interactive:
            call.hint("Ctrl-C stops it.")
        early, self._early = self._early or [], None
        for notice in early:
            self.write(notice)

    def write(self, notice: Notice) -> None:
        if self._early is not None:
            self._early.append(notice)
            return
        colour = {"error": red, "tell": yellow}.get(notice.kind, str)
        about = bold("".join(f"{name}: " for name in self._names(notice)))
        stamp = dim(time.strftime("%Y-%m-%d %H:%M:%S  "))
        self._screen.lines(layout.hanging(stamp, [about, colour(notice.text)], self._screen.width))

    def _names(self, notice: Notice) -> list[str]:
        """Of its organization and its routine, as far as it has them."""
        if notice.space is None:
            return []
        space = self._call.home.store.space(notice.space)
        try:
            names = [space.charter.name] if space.shared else []
            if notice.routine:
                names.append(routines.get(space, notice.routine).about.name)
        except RotaError:
            return [(notice.routine or notice.space)[:8]]
        return names
