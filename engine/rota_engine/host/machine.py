"""What the dispatcher needs to know of this computer."""

import json
from contextlib import suppress

from rota_engine.host import transcripts
from rota_engine.host.home import Home
from rota_engine.host.local import folders, models
from rota_engine.host.system import processes
from rota_engine.model.errors import RotaError
from rota_engine.model.routine import Routine


class Computer:
    def __init__(self, home: Home) -> None:
        self._home = home

    def missing(self, routine: Routine) -> list[str]:
        """The preflight: what keeps a routine from running here, each with its fix."""
        lacking = [folders.missing(self._home, routine)]
        try:
            models.ready(models.find(self._home, routine.model))
        except RotaError as error:
            lacking.append(str(error))
        return [each for each in lacking if each]

    def ensure_gone(self, process: str) -> bool:
        return processes.ensure_gone(processes.Process(*json.loads(process)))

    def transcript(self, run: str) -> bytes:
        return transcripts.packed(transcripts.Reader(self._home.live_transcript(run)).read())

    def forget(self, run: str) -> None:
        with suppress(OSError):
            self._home.live_transcript(run).unlink()
