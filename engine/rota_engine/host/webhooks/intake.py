"""Turning accepted requests into a routine's events, if they are signed as it requires."""

from collections.abc import Callable, Collection, Sequence

from rota_engine.host.delivery import outbox
from rota_engine.model.occurrence import WEBHOOK_PREFIX
from rota_engine.model.webhook import ADDRESS, REFUSALS, SIGNING, Hook
from rota_engine.ops import events, hook_facts
from rota_engine.rules import signatures
from rota_engine.rules.masking import Masker
from rota_engine.views.ledger import QUEUE_WINDOW, Ledger
from rota_engine.views.webhooks import refusal_words, stated
from rota_sync import hooks
from rota_sync.space import Space

Secrets = Callable[[], Collection[str]]

_UNREADABLE = "It could not be opened with this space's keys. Have it sent again."
# A signed id comes first, since no one who replays the request can change it.
_IDS = ("webhook-id", "x-github-delivery", "idempotency-key")


def room(ledger: Ledger) -> int:
    """Waiting until half of the routine's queue has run lets requests share a commit."""
    free = events.room(ledger)
    return free if 2 * free >= QUEUE_WINDOW else 0


def take(
    space: Space, id: str, requests: Sequence[hooks.Request | None], secrets: Collection[str]
) -> None:
    """In order. None stands for one that could not be unsealed."""
    with space.store.transaction():
        ledger = Ledger(space, id)
        signing = stated(ledger, SIGNING).secret
        masker = Masker([*secrets, signing, stated(ledger, ADDRESS).secret])
        refusals = before = stated(ledger, REFUSALS)
        for request in requests:
            if reason := _add(space, id, request, signing, masker) if request else _UNREADABLE:
                at = request.at if request else space.now()
                refusals = Hook(refused=refusals.refused + 1, refused_at=at, reason=reason)
            elif refusals.refused:
                refusals = refusals._replace(mended=True)
        if refusals != before:
            hook_facts.state(space, id, REFUSALS, refusals)
        if refusals.refused > before.refused and _is_news(before, refusals):
            outbox.tell(space, id, refusal_words(refusals))


def _is_news(before: Hook, after: Hook) -> bool:
    """The first refusal after a day without any."""
    return not before.refused or after.refused_at - before.refused_at > 86_400


def _add(space: Space, id: str, request: hooks.Request, signing: str, masker: Masker) -> str | None:
    """Returns why it was refused."""
    headers = request.headers
    if signing and (fault := signatures.fault(signing, headers, request.body, request.at)):
        return fault
    try:
        text, links = hooks.content(request)
    except hooks.Rejected as error:
        return str(error)
    if (event := headers.get("x-github-event")) != "ping":
        given = next((f"{name} {headers[name]}" for name in _IDS if headers.get(name)), request.id)
        source = f"GitHub's {event[:60]} event came by webhook" if event else "A webhook request"
        masked = (masker.mask(source), masker.mask(text), tuple(map(masker.mask, links)))
        events.add(space, id, WEBHOOK_PREFIX, events.Arrival(given, *masked))
    return None
