"""Waking at a time on the wall clock. asyncio's timers stand still while a computer sleeps."""

import asyncio
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress

_NEVER = 2**31 - 1

if sys.platform == "linux":
    import ctypes

    _ABSOLUTE_AND_CANCELLED_BY_CLOCK_CHANGES = 3

    class Alarm:
        """Rings at its time, also on waking past it, and whenever the clock is set."""

        def __init__(self, ring: Callable[[], None]) -> None:
            self._libc = ctypes.CDLL(None, use_errno=True)
            self._timer = self._libc.timerfd_create(
                time.CLOCK_REALTIME, os.O_NONBLOCK | os.O_CLOEXEC
            )
            if self._timer < 0:
                raise OSError(ctypes.get_errno(), "cannot create a timer")
            self._ring = ring
            asyncio.get_running_loop().add_reader(self._timer, self._rung)

        def _rung(self) -> None:
            with suppress(OSError):
                os.read(self._timer, 8)
            self._ring()

        def set(self, when: float | None) -> None:
            seconds, fraction = divmod(_NEVER if when is None else min(when + 0.001, _NEVER), 1)
            spec = (ctypes.c_long * 4)(0, 0, int(seconds), int(fraction * 1e9))
            flags = _ABSOLUTE_AND_CANCELLED_BY_CLOCK_CHANGES
            if self._libc.timerfd_settime(self._timer, flags, spec, None) < 0:
                # The clock was set since the last read. The timer is armed all the same.
                self._ring()

        def close(self) -> None:
            asyncio.get_running_loop().remove_reader(self._timer)
            os.close(self._timer)

else:
    _LONGEST_SLEEP = 20

    class Alarm:
        """Has no such timer to lean on, so it looks at the clock again while a slot is ahead."""

        def __init__(self, ring: Callable[[], None]) -> None:
            self._ring = ring
            self._handle: asyncio.TimerHandle | None = None

        def set(self, when: float | None) -> None:
            self.close()
            if when is not None:
                delay = min(when - time.time() + 0.02, _LONGEST_SLEEP)
                self._handle = asyncio.get_running_loop().call_later(delay, self._ring)

        def close(self) -> None:
            if self._handle:
                self._handle.cancel()
