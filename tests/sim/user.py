"""What a user does without the network, through the product's operations."""

from rota_engine.model import facts as kinds
from rota_engine.ops import devices, grants, routines
from rota_engine.views import editing, runs
from rota_engine.views.ledger import Ledger
from rota_sync import wire
from rota_sync.errors import Removed, SyncError
from rota_sync.records import Batch
from tests.sim.witness import SECRET, Broken, documents, require

EVERY_SLOT = "*/5 * * * *"


def locally(device, operation, *arguments, **options):
    dials = device.dials
    device.world.checked("a local operation needs no network")
    try:
        result = operation(device.space, *arguments, **options)
    except Removed:
        require(device.space.roster.role(device.id) is None, "local first", "it is not removed")
        raise
    except SyncError as error:
        raise Broken("local first", f"{operation.__name__} needed the relay: {error}") from error
    require(device.dials == dials, "local first", f"{operation.__name__} called the relay")
    return result


def create(device, *, install=True, **values):
    oracle = device.world.oracle
    name = f"{SECRET} {device.world.entropy.randbytes(4).hex()}"
    values = {"name": name, "instructions": SECRET, "schedule": EVERY_SLOT, "zone": "UTC"} | values
    id = locally(device, routines.create, values, install=install)
    device.world.note(f"{device.name} creates {id[:4]}: {values}")
    oracle.attempted.setdefault(id, set())
    oracle.saved.append((device, id, SECRET))
    return id


def write(device, id, draft=None):
    """Add a new word to the instructions as `draft` had them, and return the word."""
    world = device.world
    word = f"w{world.entropy.randbytes(4).hex()}"
    world.note(f"{device.name} writes {word} in {id[:4]}")
    heads, values = draft or locally(device, editing.draft, id)
    world.oracle.attempted.setdefault(id, set()).add(word)
    locally(device, routines.edit, id, {"instructions": f"{values['instructions']} {word}"}, heads)
    require(word in text(device, id), "local first", "an edit cannot be read where it was made")
    world.oracle.saved.append((device, id, word))
    return word


def sign(device, id):
    """Approve a routine as it is here, if this is its holder, its runner or its standby."""
    space = device.space
    ledger = Ledger(space, id, space.device)
    if ledger.routine and space.device in ledger.runners and space.devices()[space.device].can_run:
        device.world.note(f"{device} approves {id[:4]}")
        device.world.counts["action: approve"] += 1
        device.world.oracle.consent.signing(device, id)
        with space.store.transaction():
            grants.sign(ledger, "", [])


def overstep(editor, kind, id):
    """A connected editor signs what only a runner may."""
    space = editor.space
    editor.world.fault("an editor signs a claim or a grant", editor)
    editor.world.oracle.bad_records = True
    fact = space.facts.make(kind, id, kinds.Empty(), number=99)
    editor.session.ask(wire.Append(space.seal(Batch([], [fact.raw], [])), [], None))
    editor.daemon.woken = True


def fork_ending(device, keep):
    """The operation, for `Device.do` or `begin`."""
    device.world.fault("the recovery key ends a fork", f"{device} keeps {keep}")
    device.world.oracle.given_recovery_key.add(device)
    return devices.end_fork(device.space, device.world.recovery_key, keep)


def removal(device, target, heir=None):
    """The operation, for `Device.do` or `begin`. `target` and `heir` are ids."""
    world, space = device.world, device.space
    world.note(f"{target[:4]} is to be removed")
    world.oracle.removals.add(target)
    key = world.recovery_key if space.roster.role(space.device) == "editor" else None
    if key:
        world.oracle.given_recovery_key.add(device)
    return devices.remove(space, space.devices()[target], space.devices().get(heir), key)


def text(device, id):
    return documents(device)[id][1]["instructions"]


def history(device, id):
    """A routine's runs, oldest first."""
    return [view.run for view in reversed(runs.history(device.space, id))]


def statuses(device, id):
    return [run.status for run in history(device, id)]
