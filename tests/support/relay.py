"""The real relay in a process of its own, on loopback."""

import json
import subprocess
import sys

from rota_relay import admission

_SERVE = """
import json, pathlib, sys
from rota_relay.app import serve
from rota_relay.limits import Limits
folder, port, limits = pathlib.Path(sys.argv[1]), int(sys.argv[2]), json.loads(sys.argv[3])
serve(folder, "127.0.0.1", port, Limits(**limits), lambda port: print(port, flush=True))
"""


class Relay:
    """A context manager. It keeps its port across restarts. `limits` are fields of `Limits`."""

    def __init__(self, folder, **limits):
        self.folder = folder
        self.limits = limits
        self.port = 0
        self.process = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def token(self):
        return admission.token(self.folder)

    def start(self):
        command = [
            sys.executable,
            "-c",
            _SERVE,
            self.folder,
            str(self.port),
            json.dumps(self.limits),
        ]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE)
        with self.process.stdout as announcement:
            self.port = int(announcement.readline())
        return self

    def stop(self):
        """Shut down cleanly, and return the exit status."""
        self.process.terminate()
        return self.process.wait(20)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def wipe(self):
        """Lose the database and keep the token."""
        self.kill()
        for file in self.folder.glob("relay.db*"):
            file.unlink()
        self.start()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
