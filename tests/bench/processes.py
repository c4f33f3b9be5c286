"""The benchmark's child processes: servers that print their port, and clients that obey it."""

import json
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.bench.setting import ROOT

_LONGEST_COMMAND = 400


def cpu_time(pid):
    # psutil counts in hundredths of a second, which is coarse for a hundred small changes.
    with suppress(OSError):
        threads = list(Path(f"/proc/{pid}/task").glob("*/schedstat"))
        if exact := sum(int(each.read_text().split()[0]) for each in threads):
            return exact / 1e9
    return sum(psutil.Process(pid).cpu_times()[:2])


def memory(pid):
    return psutil.Process(pid).memory_info().rss


def wait_until_quiet(pid, window=0.25):
    """Let a process finish what it has put off, such as saving."""
    for _ in range(200):
        before = cpu_time(pid)
        time.sleep(window)
        if cpu_time(pid) - before < window / 20:
            return
    raise RuntimeError(f"Process {pid} does not come to rest.")


class PeerServer:
    """Has the interface of the tests' `Relay`."""

    token = None

    def __init__(self, command):
        self._command = command

    def start(self):
        self.process = subprocess.Popen(self._command, stdout=subprocess.PIPE)
        self.url = f"ws://127.0.0.1:{int(self.process.stdout.readline())}"
        return self

    def stop(self):
        with self.process:
            self.process.kill()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class Client:
    """Each command is a line of JSON, and so is its answer."""

    def __init__(self, command):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=ROOT)

    def tell(self, command, **arguments):
        print(json.dumps([command, arguments]), file=self.process.stdin, flush=True)

    def answer(self):
        watchdog = threading.Timer(_LONGEST_COMMAND, self.process.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            line = self.process.stdout.readline()
        finally:
            watchdog.cancel()
        if not line:
            raise RuntimeError(f"{self.process.args} failed or got stuck.")
        return json.loads(line)

    def ask(self, command, **arguments):
        self.tell(command, **arguments)
        return self.answer()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()
