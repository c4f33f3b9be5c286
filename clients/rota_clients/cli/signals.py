"""Ending in good order when asked to, for commands that may have runs to record."""

import asyncio
import signal
import sys
from collections.abc import Callable


def on_stop(stop: Callable[[], None]) -> None:
    """Call `stop` on Ctrl-C, SIGTERM or a closed terminal, until the running loop ends."""
    loop = asyncio.get_running_loop()
    if sys.platform == "win32":
        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop))
    else:
        loop.add_signal_handler(signal.SIGINT, stop)
        loop.add_signal_handler(signal.SIGTERM, stop)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As `nohup` leaves it.
            loop.add_signal_handler(signal.SIGHUP, stop)
