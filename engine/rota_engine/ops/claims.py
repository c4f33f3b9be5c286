"""Where a routine runs."""

from rota_engine.model import facts as kinds
from rota_engine.model.errors import BadInput, RotaError
from rota_engine.views.editing import routine_of
from rota_engine.views.ledger import Ledger
from rota_engine.views.people import same_person
from rota_engine.views.status import only_runner
from rota_sync import wire
from rota_sync.errors import REMOVED, Unreachable
from rota_sync.facts import Fact
from rota_sync.protocol import FULL
from rota_sync.space import Device, Space

MOVE_LIFETIME = 30 * 24 * 3600


def require_runner(space: Space) -> None:
    me = space.devices()[space.device]
    if me.removed:
        raise RotaError(REMOVED)
    if not me.can_run:
        raise BadInput("This device is an editor, so it runs nothing. Do that on a runner.")


def next_claim(space: Space, id: str) -> Fact | None:
    """The claim that makes this device the holder; None if it is, and no move is pending."""
    routine_of(space, id)
    ledger = Ledger(space, id)
    if ledger.holder == ledger.owner == space.device and ledger.move is None:
        return None
    return space.facts.make(kinds.CLAIM, id, kinds.Empty(), number=ledger.next_claim)


async def take(space: Space, id: str) -> None:
    """Become the holder, through the relay, so that the claim is truly the next one."""
    from rota_sync.link import online

    require_runner(space)
    if space.state.relay is None:
        _take_alone(space, id)
        return
    try:
        async with online(space) as talk:
            session = talk.exchange
            await talk.until(lambda: session.idle)
            while claim := next_claim(space, id):
                if (await talk.reply(session.propose(claim))).code == wire.Code.FULL:
                    raise RotaError(FULL)
                await talk.until(lambda: session.idle)
    except Unreachable as error:
        if not only_runner(space):
            raise Unreachable(f"A move needs the relay. {error}") from error
        _take_alone(space, id)


def _take_alone(space: Space, id: str) -> None:
    with space.store.transaction():
        if claim := next_claim(space, id):
            space.facts.add(claim)


def send(space: Space, id: str, target: Device) -> None:
    """Ask a runner to take the routine. It stays where it is until that runner has all it needs."""
    if not target.can_run:
        raise BadInput(
            f"{target.name} is an editor, so it runs nothing. Choose a runner.", "device"
        )
    if not same_person(space, space.device, target.id):
        raise BadInput(
            f"{target.name} is another person's computer. Ask them to install it there.", "device"
        )
    with space.store.transaction():
        routine_of(space, id)
        ledger, now = Ledger(space, id), space.now()
        if ledger.holder == ledger.owner == target.id and ledger.move is None:
            return
        # Later than the wish that it replaces, whatever the two clocks say.
        at = max(now, ledger.move.at + 1) if ledger.move else now
        body = kinds.Request(target.id, now + MOVE_LIFETIME)
        space.facts.add(space.facts.make(kinds.MOVE, id, body, number=ledger.next_claim, at=at))
