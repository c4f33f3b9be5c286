"""A runner that lives through years of scheduled runs, as fast as they can be recorded."""

import asyncio
import time

from rota_engine.host import transcripts
from rota_engine.host.dispatch import journal
from rota_engine.model.facts import Run
from rota_engine.model.occurrence import Occurrence
from rota_engine.model.run import Outcome, Status, Usage
from rota_engine.ops import relay, routines
from rota_engine.ops.store import open_store, personal_space
from rota_engine.views.ledger import Ledger
from rota_sync.native import Native
from rota_sync.native.storage import File
from tests.bench.workload import Author

YEAR = 365 * 24 * 3600
_WEEK = 7 * 24 * 3600
# Of ten routines, one runs daily, one on weekdays, four weekly and four monthly.
_DAYS = ("* * *", "* * 1-5", *["* * 1"] * 2, *["* * 5"] * 2, *["1 * *"] * 2, *["15 * *"] * 2)


class _Backdated(Native):
    clock = 0.0

    def now(self):
        return self.clock


class Runner:
    """It begins `years` ago, so that the relay's real clock is never behind it."""

    def __init__(self, folder, server, count, years):
        self.runs = 0
        self.author = Author(count)
        self._platform = _Backdated(File(folder / "rota.db"))
        self._platform.clock = time.time() - years * YEAR - _WEEK
        self.store = open_store(self._platform)
        self.space = personal_space(self.store, lambda: "runner")
        key = asyncio.run(relay.connect(self.space, server.url, server.token)).recovery_key
        with self.store.transaction():
            self._ids = [routines.create(self.space, self._routine(n)) for n in range(count)]
        self._indexes = {id: index for index, id in enumerate(self._ids)}
        self.access = {"key": key, "ids": self._ids}

    def _routine(self, number):
        hour = self.author.random.randrange(24)
        return self.author.routine() | {"schedule": f"0 {hour} {_DAYS[number % len(_DAYS)]}"}

    def live(self, seconds):
        """Run every slot and edit 2% of the routines a week. Each week is committed and synced."""
        for _ in range(round(seconds / _WEEK)):
            end = self._platform.clock + _WEEK
            with self.store.transaction():
                for edit in self.author.edits(len(self._ids) // 50):
                    id = self._ids[edit["index"]]
                    routines.edit(self.space, id, {"instructions": edit["text"]})
                while slot := self._next_slot(end):
                    self._run(*slot)
                    self.store.settle()
                self._platform.clock = end
            asyncio.run(relay.sync(self.space))

    def _next_slot(self, end):
        query = (
            "SELECT id, due FROM routines WHERE space = ? AND holder = ? AND due <= ? "
            "ORDER BY due LIMIT 1"
        )
        return self.store.row(query, self.space.id, self.space.device, end)

    def _run(self, id, due):
        self._platform.clock = max(self._platform.clock, due)
        entries = journal.Entries(Ledger(self.space, id), "runner")
        entries.start(Occurrence.slot(id, int(due)), without_relay=False)
        # The start is not stored: the outcome would replace it before the week's sync.
        (start,) = entries.facts
        result, events = self.author.run(self._indexes[id])
        transcript = transcripts.packed(events)
        usage = Usage(len(transcript) // 2, len(result) // 4, len(events) // 2)
        outcome = Outcome(Status.COMPLETED, result=result, model="local", usage=usage)
        journal.record(self.space, start, start.body(Run), outcome, transcript)
        self.runs += 1
