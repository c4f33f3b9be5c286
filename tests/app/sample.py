"""A home with a few weeks of made-up but plausible history, for screenshots and tests."""

import random
import time

from rota_engine.host import transcripts
from rota_engine.host.dispatch import journal
from rota_engine.model.facts import Run
from rota_engine.model.occurrence import Occurrence
from rota_engine.model.run import Outcome, Status, Usage
from rota_engine.ops import devices, routines, runs
from rota_engine.ops.store import open_store, personal_space
from rota_engine.views import editing
from rota_engine.views.ledger import Ledger
from rota_sync.native import Native
from rota_sync.native.storage import File

BRIEFING = """## Three commits since yesterday

- **Add CSV export of orders** adds `shop/export.py`. It has no tests yet.
- **Fix rounding of cart totals** rounds to cents in `shop/cart.py`.
- **Add discount codes** adds `shop/discount.py`. A note there says that codes never expire.

### Worth a look

The export joins orders without quoting them, so a comma in an address breaks the file:

```python
def to_csv(orders):
    return "\\n".join(map(str, orders))
```

The standard library's [csv module](https://docs.python.org/3/library/csv.html) handles that."""

_RESULTS = {
    "code-briefing": (
        "Two commits: a fix for empty carts, and clearer checkout errors.",
        "There are no commits since the last briefing.",
        "One commit moves the tax rates into a table of their own.",
    ),
    "repository-health": ("On main, with nothing unpushed. Two files are uncommitted.",),
    "dependency-check": (
        "flask is pinned at 3.0.0. requests has no version, and nothing is locked.",
    ),
    "documentation-check": ("The README does not yet describe discount codes or the export.",),
    "release-notes": (),
}
_OWN = (
    ("Migration review", "every mon and thu at 16:00", "No new migration locks a table."),
    ("Translation gaps", "daily at 18:30", "Four new strings have no German translation."),
)
_DAYS = 24


class _Backdated(Native):
    clock = 0.0

    def now(self):
        return self.clock


class Past:
    """Writes runs into a home that is not up, at whatever time `platform.clock` says."""

    def __init__(self, home, name, days):
        self.platform = _Backdated(File(home / "rota.db"))
        self.platform.clock = time.time() - days * 24 * 3600
        self.store = open_store(self.platform)
        self.space = personal_space(self.store, lambda: name)
        self._name = name

    def run(self, id, due, outcome, events, seconds=10):
        self.platform.clock = due
        entries = journal.Entries(Ledger(self.space, id), self._name)
        entries.start(Occurrence.slot(id, int(due)), without_relay=False)
        self.platform.clock += seconds
        (start,) = entries.facts
        journal.record(self.space, start, start.body(Run), outcome, transcripts.packed(events))

    def slots(self, id):
        query = "SELECT due FROM routines WHERE id = ? AND due < ?"
        while row := self.store.row(query, id, time.time() - 60):
            yield row[0]


def fill(home, name, zone):
    """Returns the routines' ids by name. Each asks for a folder called "shop"."""
    past, chance, ids = Past(home, name, _DAYS), random.Random(4), {}
    began = past.platform.clock
    devices.rename(past.space, past.space.devices()[past.space.device], name)
    plans = [(editing.from_template(key), results) for key, results in _RESULTS.items()]
    for title, when, result in _OWN:
        instructions = "Read what changed since the last run, and report what needs attention."
        plans.append(({"name": title, "schedule": when, "instructions": instructions}, (result,)))
    for values, results in plans:
        past.platform.clock = began
        id = routines.create(past.space, values | {"zone": zone, "folder": "shop"})
        ids[values["name"]] = id
        for due in past.slots(id):
            runs.mark_read(past.space, id)
            latest = editing.preview(values["schedule"], zone, due, 1).times[0] > time.time()
            briefing = latest and values["name"] == "Code briefing"
            result = BRIEFING if briefing else chance.choice(results)
            tokens = chance.randrange(2500, 7000)
            usage = Usage(tokens, tokens // 9, 2, tokens * 4e-6)
            outcome = Outcome(Status.COMPLETED, result=result, model="work", usage=usage)
            if not latest and chance.random() < 0.09:
                outcome = Outcome(Status.FAILED, "The model's server did not answer.", excused=True)
            past.run(id, due, outcome, _steps(values["instructions"], result), tokens / 250)
        if values["name"] not in ("Code briefing", "Dependency check"):
            runs.mark_read(past.space, id)
    routines.pause(past.space, ids["Documentation check"])
    past.store.close()
    return ids


def _steps(instructions, result):
    log = "9f2c1ab Add CSV export of orders\n51d07e3 Fix rounding of cart totals"
    source = "def to_csv(orders):\n    return '\\n'.join(map(str, orders))"
    return [
        {"kind": "prompt", "text": instructions},
        {"kind": "call", "id": "1", "tool": "git_log", "arguments": {"since": "last run"}},
        {"kind": "result", "id": "1", "tool": "git_log", "state": "ok", "text": log},
        {"kind": "call", "id": "2", "tool": "read_file", "arguments": {"path": "shop/export.py"}},
        {"kind": "result", "id": "2", "tool": "read_file", "state": "ok", "text": source},
        {"kind": "text", "text": result},
    ]
