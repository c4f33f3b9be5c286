"""What the dispatcher needs to know of this computer."""

import json
from contextlib import suppress

from rota_engine import offline
from rota_engine.host import transcripts
from rota_engine.host.home import Home
from rota_engine.model.routine import Routine
from rota_engine.rules import powers


class Computer:
    def __init__(self, home: Home) -> None:
        self._home = home

    def missing(self, routine: Routine) -> list[str]:
        """The preflight: what keeps a routine from running here, each with its fix."""
        from rota_engine.host import equipment
        from rota_engine.host.local import channels

        lacking = equipment.missing(self._home, routine, powers.asked(routine))
        return lacking + channels.missing(self._home, routine)

    def has_link(self) -> bool:
        return offline.has_link()

    def ensure_gone(self, process: str) -> bool:
        from rota_engine.host.system import processes

        return processes.ensure_gone(processes.Process(*json.loads(process)))

    def transcript(self, run: str) -> bytes:
        return transcripts.packed(transcripts.Reader(self._home.live_transcript(run)).read())

    def forget(self, run: str) -> None:
        with suppress(OSError):
            self._home.live_transcript(run).unlink()
