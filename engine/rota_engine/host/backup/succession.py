"""A restored device takes the original's place, without repeating what that may have done."""

from typing import Final

from rota_engine.host import consent
from rota_engine.host.delivery import outbox
from rota_engine.host.dispatch import journal, planning
from rota_engine.host.home import Home
from rota_engine.model import facts as kinds
from rota_engine.model import watch
from rota_engine.model.delivery import State
from rota_engine.model.errors import BadInput, RotaError
from rota_engine.model.occurrence import Occurrence
from rota_engine.model.run import Outcome, Status
from rota_engine.ops import relay
from rota_engine.rules.admission import Skip
from rota_engine.views import restored
from rota_engine.views.ledger import Ledger
from rota_sync.errors import Removed, SyncError
from rota_sync.space import Space

CONSEQUENCE: Final = (
    "This device will run the original's routines and deliver their results. If the original ever "
    "runs again, they can run twice."
)
_MAY_HAVE_RUN: Final = Skip("It was due before a backup took over; the original may have run it.")
_CUT_OFF: Final = Outcome(
    Status.INTERRUPTED,
    "This device was restored from a backup, and has no record of how this run ended.",
    excused=True,
)
_MAY_BE_SENT: Final = (
    "This device was restored from a backup, so the original may have sent this. Resend it if it "
    "did not arrive."
)


class Unsynced(RotaError):
    """A relay could not say what has happened since the backup."""


async def take_over(home: Home, *, without_relay: bool = False) -> None:
    """For when the user has said that the original is gone."""
    if not restored.is_held(home.store):
        raise BadInput("This device is not waiting after a restore, so it runs its routines.")
    synced = {each.space.id: await _synced(each.space, without_relay) for each in home.each()}
    with home.store.transaction():
        home.store.set_setting(restored.SETTING, None)
        for each in home.each():
            _end_what_was_under_way(each.space)
            query = "SELECT id FROM routines WHERE space = ? AND holder = ?"
            for (id,) in home.store.rows(query, each.space.id, each.space.device):
                each.space.touch(id)
                if not synced[each.space.id]:
                    _pass_over(each.space, id)
            consent.recheck_all(each)


async def _synced(space: Space, without_relay: bool) -> bool:
    if not space.state.relay:
        return False
    try:
        await relay.sync(space)
    except SyncError as error:
        if isinstance(error, Removed) and not space.shared:
            raise
        if without_relay or isinstance(error, Removed):
            return False
        raise Unsynced(
            f"{error} Until it has synced, this device knows of no run, deletion or revoked grant "
            "since the backup. `--without-relay` takes over regardless."
        ) from error
    return True


def _end_what_was_under_way(space: Space) -> None:
    for entry in outbox.entries(space.store, outbox.organization(space)):
        if outbox.is_overtaken(space, entry):
            outbox.discard(space.store, entry)
        else:
            outbox.end(space, entry, State.UNKNOWN, _MAY_BE_SENT)
    for start in space.facts.select("kind = ? AND author = ?", kinds.START, space.device):
        journal.record(space, start, start.body(kinds.Run), _CUT_OFF, b"")


def _pass_over(space: Space, id: str) -> None:
    """With no relay to ask, all that has come due since the backup may have been done."""
    name, passed = space.devices()[space.device].name, set[str]()
    # A watch begins afresh, from what its source holds at the next poll.
    space.facts.drop("subject = ? AND kind = ?", id, watch.CURSOR)
    while True:  # Events come a window at a time.
        space.store.settle()
        query = "SELECT armed FROM routines WHERE space = ? AND id = ?"
        ledger, (armed,) = Ledger(space, id), space.store.rows(query, space.id, id)[0]
        missed, occurrences, _ = planning.gather(ledger, armed, space.now())
        fresh = [each for each in occurrences if each.key not in passed]
        entries = journal.Entries(ledger, name)
        if missed:
            entries.skip(
                Occurrence.slot(id, missed.first), _MAY_HAVE_RUN, missed.last, missed.slots
            )
        for occurrence in fresh:
            entries.skip(occurrence, _MAY_HAVE_RUN, slots=occurrence.excess or 1)
            passed.add(occurrence.key)
        space.facts.add(*entries.facts)
        if not fresh:
            return
