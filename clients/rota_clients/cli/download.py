"""Getting the embedded model: asking first, and showing progress."""

import time

from rota_clients.cli.call import Call
from rota_engine.host import embedded
from rota_engine.host.local import models
from rota_engine.model.errors import RotaError
from rota_engine.rules.wording import duration

_ABOUT = f"The embedded model, {embedded.NAME}, needs no account and is fit for simple jobs."
_BAR = 20


def embedded_model(call: Call, *, unasked: bool = False) -> models.Setup:
    """Download it if need be. `unasked` says that it is Rota's suggestion, not the user's wish."""
    with call.err.waiting("Looking up the download's size…"):
        offer = embedded.offer()
    if not embedded.is_ready():
        room = f", which needs {_size(offer.disk_bytes)} of disk for a while" * offer.converts
        call.confirm(f"{_ABOUT} It is a download of {_size(offer.download_bytes)}{room}.")
        try:
            embedded.fetch(offer, _Progress(call).show)
        except KeyboardInterrupt:
            raise RotaError("Stopped. `rota model add local` goes on from here.") from None
        finally:
            call.err.clear_status()
    elif unasked:
        call.confirm(f"{_ABOUT} It is already downloaded.")
    return models.embedded_setup()


def where_it_is() -> str:
    return f"Its file stays, for other homes. To free the space, delete {embedded.model_file()}"


def _size(count: float) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


class _Progress:
    """A bar on a terminal; elsewhere a line for each tenth."""

    def __init__(self, call: Call) -> None:
        self._screen = call.err
        self._stage = ""
        self._began = (0.0, 0)
        self._shown: object = None

    def show(self, stage: str, done: int, total: int) -> None:
        now, share, screen = time.monotonic(), done / max(total, 1), self._screen
        if stage != self._stage:
            # What an earlier try fetched says nothing about the speed.
            self._stage, self._began = stage, (now, done)
        step = (stage, int(now * 10) if screen.redraws else int(share * 10))
        if step == self._shown:
            return
        self._shown = step
        amount = f"{share:4.0%}  {_size(done)} of {_size(total)}"
        if not screen.redraws:
            screen.lines([[f"{stage} {amount}"]])
            return
        seconds, gained = now - self._began[0], done - self._began[1]
        left = (
            f", {duration((total - done) * seconds / gained)} left"
            if gained and seconds > 2
            else ""
        )
        full, empty = "█░" if screen.unicode else "#-"
        screen.status(f"{stage} {(full * int(share * _BAR)).ljust(_BAR, empty)} {amount}{left}")
