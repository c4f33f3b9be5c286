"""Starting and ending trees of processes, and the clock that times them.

A tree is a process group on Linux and macOS, plus whatever descendants left the group. On Windows
it is the descendants alone. psutil is imported on use, so that an idle daemon does not hold it.
"""

import asyncio
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Final

if TYPE_CHECKING:
    import psutil

_GRACE: Final = 5.0


@dataclass(frozen=True)
class Process:
    """A pid with its start time, so that a later process with the same pid is not mistaken for it.

    `started` is only good for comparing: its origin differs between systems.
    """

    pid: int
    started: float


def awake_time() -> float:
    """Seconds on a clock that stands still while the computer sleeps."""
    if sys.platform == "win32":
        import ctypes

        ticks = ctypes.c_ulonglong()
        ctypes.windll.kernel32.QueryUnbiasedInterruptTime(ctypes.byref(ticks))
        return ticks.value / 1e7
    return time.monotonic()


def asleep_time() -> float:
    """Seconds on a clock that moves only while the computer sleeps."""
    if sys.platform == "win32":
        return time.monotonic() - awake_time()
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME) - awake_time()
    return time.clock_gettime(time.CLOCK_MONOTONIC) - awake_time()


async def spawn(
    command: Sequence[str], environment: Mapping[str, str], line_limit: int
) -> tuple[asyncio.subprocess.Process, Process]:
    """Starts a new tree with three pipes, out of reach of the terminal's Ctrl-C."""
    import psutil

    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    child = await asyncio.create_subprocess_exec(
        *command,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        limit=line_limit,
        start_new_session=True,
        creationflags=flags,
    )
    try:
        return child, Process(child.pid, _started(psutil.Process(child.pid)))
    except psutil.NoSuchProcess:
        return child, Process(child.pid, 0.0)


def ensure_gone(process: Process) -> bool:
    """Ends what is left of a tree, and says whether it is shown to be gone. Blocks up to 5 s."""
    import psutil

    deadline = awake_time() + _GRACE
    left: set[psutil.Process] = set()
    try:
        # Looking again after each round catches what was forked during it.
        while left := set(filter(_is_alive, left | _members(process))):
            if awake_time() > deadline:
                return False
            for member in left:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
            time.sleep(0.01)
    except psutil.AccessDenied:
        return False
    return True


def _members(process: Process) -> set["psutil.Process"]:
    import psutil

    found = set()
    with suppress(psutil.NoSuchProcess):
        leader = psutil.Process(process.pid)
        if abs(_started(leader) - process.started) > 0.005:
            # A pid is not handed out again while a group bears it, so the group is gone too.
            return set()
        found.add(leader)
    found |= {other for other in psutil.process_iter() if _was_left_by(process, other)}
    for member in list(found):
        with suppress(psutil.NoSuchProcess):
            found.update(member.children(recursive=True))
    return found


def _was_left_by(process: Process, other: "psutil.Process") -> bool:
    import psutil

    try:
        leader = other.ppid() if sys.platform == "win32" else os.getsid(other.pid)
        return leader == process.pid and _started(other) >= process.started
    except (psutil.Error, OSError):
        return False


def _is_alive(member: "psutil.Process") -> bool:
    import psutil

    try:
        return member.is_running() and member.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _started(member: "psutil.Process") -> float:
    import psutil

    # Linux derives the date from the time of boot, which shifts whenever the clock is set.
    return member.create_time() - (psutil.boot_time() if sys.platform == "linux" else 0)
