import json
import signal
import sys
from contextlib import ExitStack, closing

import pytest

from tests.support import devices
from tests.support.cli import Rota
from tests.support.relay import Relay
from tests.support.scripted_model import ScriptedModel

# A shell's background job ignores Ctrl-C, and so would the commands that these tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def device(tmp_path):
    """Makes a device of that name. None of them sees the user's models or the real Ollama."""
    with ExitStack() as stack, ScriptedModel([]) as no_ollama:
        alone = {"ROTA_MODELS": str(tmp_path / "models"), "OLLAMA_HOST": no_ollama.url[:-3]}
        yield lambda name: stack.enter_context(Rota(tmp_path / name, **alone))


@pytest.fixture
def rota(device):
    return device("laptop")


@pytest.fixture
def haiku(rota):
    """A manual routine, on `rota`."""
    return rota.json("add", "Haiku", "--prompt", "Write a haiku.")


@pytest.fixture(scope="module")
def relay(tmp_path_factory):
    with Relay(tmp_path_factory.mktemp("relay")) as server:
        yield server


@pytest.fixture
def server(rota, device, relay):
    """A second runner, paired with `rota`, which gets the `recovery_key`."""
    second = device("server")
    home, rota.recovery_key = devices.founder(rota.home, relay)
    with closing(home):
        devices.paired(home, second.home).close()
    return second


@pytest.fixture
def scripted():
    """Gives devices a model that follows a script."""
    with ExitStack() as stack:

        def start(script, *users):
            model = stack.enter_context(ScriptedModel(script))
            for user in users:
                user.use_model(model.url)
            return model

        yield start


@pytest.fixture
def editor(rota, tmp_path):
    """Sets an $EDITOR that runs the next line of Python on `text` each time that it is opened."""

    def use(*steps):
        script, queue = tmp_path / "editor.py", tmp_path / "steps.json"
        queue.write_text(json.dumps(steps))
        script.write_text(
            "import json, pathlib, subprocess, sys\n"
            "queue, file = map(pathlib.Path, sys.argv[1:])\n"
            "step, *rest = json.loads(queue.read_text())\n"
            "queue.write_text(json.dumps(rest))\n"
            "text = file.read_text('utf-8')\n"
            "exec(step)\n"
            "file.write_bytes(text.encode())\n"
        )
        rota.environment["VISUAL"] = f'"{sys.executable}" "{script}" "{queue}"'

    return use
