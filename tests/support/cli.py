"""Driving the command `rota` as a user would.

    with Rota(tmp_path / "laptop") as laptop:
        laptop.json("add", "Haiku", "--prompt", "Write a haiku.")
        daemon = laptop.up()

Short commands run in the test's own process, which is quicker, unless a `command` is given.
`start`, `up` and `relay` always give real processes, which end with the `with` block.
"""

import io
import json
import os
import queue
import signal
import subprocess
import sys
import sysconfig
import threading
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest import mock

INSTALLED = (str(Path(sysconfig.get_path("scripts")) / "rota"),)
PATIENCE = 60
SOON = "in 1 second"  # Unlike a time of day, this cannot pass while a command starts.


class Done(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def until(look, patience=PATIENCE):
    """The first true value that `look` returns."""
    deadline = time.monotonic() + patience
    while not (found := look()):
        assert time.monotonic() < deadline, f"still not so after {patience} s"
        time.sleep(0.1)
    return found


class Running:
    """A process whose output is collected while it goes on."""

    def __init__(self, command, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.process = subprocess.Popen(
            command, encoding="utf-8", errors="replace", **(pipes | options)
        )
        self.out, self.err = [], []
        self._unread = queue.Queue()
        streams = ((self.process.stdout, self.out), (self.process.stderr, self.err))
        self._readers = [
            threading.Thread(target=self._read, args=each, daemon=True)
            for each in streams
            if each[0]
        ]
        for reader in self._readers:
            reader.start()

    def _read(self, stream, lines):
        with stream:
            for line in stream:
                lines.append(line)
                if lines is self.out:
                    self._unread.put(line)
        if lines is self.out:
            self._unread.put(None)

    def line(self, having="", patience=PATIENCE):
        """The next line of stdout that has this text in it."""
        while (line := self._unread.get(timeout=patience)) is not None:
            if having in line:
                return line
        raise AssertionError(f"it ended without saying {having!r}: {self.wait()}")

    def wait(self, patience=PATIENCE):
        status = self.process.wait(patience)
        for reader in self._readers:
            reader.join(patience)
        done = Done(status, "".join(self.out), "".join(self.err))
        assert "Traceback" not in done.err, done.err
        return done

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.wait()

    def kill(self):
        self.process.kill()
        self.process.wait()


class _Keyboard(io.BytesIO):
    def isatty(self):
        return True


class Rota:
    """One device. `environment` is added to this process's own."""

    def __init__(self, home, command=None, **environment):
        self.home = Path(home)
        self.command = command
        self.environment = {
            "ROTA_HOME": str(home),
            "ROTA_DEBUG": "1",  # An unexpected error shows as a traceback, and fails the test.
            # As a user has them: with bytecode kept, and output that needs flushing.
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONUNBUFFERED": "",
            **environment,
        }
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for running in reversed(self._started):
            try:
                running.process.terminate()
                running.process.wait(15)
            except subprocess.TimeoutExpired:
                running.kill()

    def __call__(self, *arguments, stdin=b"", patience=PATIENCE):
        if self.command is None:
            return self._in_process([*map(str, arguments)], io.BytesIO(stdin))
        running = self.start(*arguments, stdin=subprocess.PIPE)
        with running.process.stdin as pipe:
            pipe.buffer.write(stdin)
        return running.wait(patience)

    def typing(self, keys, *arguments):
        """Run a command for a user at a keyboard, who answers its questions with `keys`."""
        return self._in_process([*map(str, arguments)], _Keyboard(keys.encode()))

    def _in_process(self, arguments, stdin):
        from rota_clients.cli.root import invoke

        with (
            mock.patch.dict(os.environ, self.environment),
            mock.patch.object(sys, "stdin", io.TextIOWrapper(stdin)),
            redirect_stdout(io.StringIO()) as out,
            redirect_stderr(io.StringIO()) as err,
        ):
            return Done(invoke(arguments), out.getvalue(), err.getvalue())

    def ok(self, *arguments, **options):
        """What a command that must succeed printed."""
        done = self(*arguments, **options)
        assert done.status == 0, done
        return done.out

    def json(self, *arguments, **options):
        return json.loads(self.ok("--json", *arguments, **options))

    def start(self, *arguments, **options):
        command = [*(self.command or INSTALLED), *map(str, arguments)]
        options.setdefault("cwd", self.home.parent)
        running = Running(command, env=os.environ | self.environment, **options)
        self._started.append(running)
        return running

    def up(self):
        """`rota up` without the app, once it is ready."""
        running = self.start("up", "--no-ui")
        running.line("Rota is up")
        return running

    def relay(self, data, port=0):
        """`rota relay serve`, once it listens. It has a `url` and a `port`."""
        running = self.start("relay", "serve", "--data", data, "--port", port, "--json")
        announced = json.loads(running.line())
        running.url, running.port = announced["url"], announced["port"]
        return running

    def statuses(self, routine):
        """Of its runs, newest first."""
        return [run["status"] for run in self.json("runs", routine)]

    def use_model(self, url, *options):
        self.ok(
            "model", "add", "scripted", "--base-url", url, "--id", "test", "--no-check", *options
        )

    def found(self, url, token):
        """Take the home folder's name and connect a relay. Returns the recovery key."""
        self.ok("devices", "rename", self.json("status")["device"], self.home.name)
        return self.json("connect", url, "--token", token)["recovery_key"]

    def admit(self, newcomer, role="runner"):
        """Pair another device, which is named after its home folder. Returns the used link."""
        inviting = self.start("invite", "--role", role, "--json")
        link = json.loads(inviting.line())["link"]
        newcomer.ok("join", link, "--name", newcomer.home.name)
        assert inviting.wait().status == 0
        return link
