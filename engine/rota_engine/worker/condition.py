"""The only-if command: whether a slot has anything to work on. No model is involved."""

from typing import Final

from rota_engine.model.job import Job
from rota_engine.model.run import Status
from rota_engine.offline import has_link
from rota_engine.rules.masking import printable
from rota_engine.worker.ending import Ending
from rota_engine.worker.host import Host
from rota_engine.worker.tools.commands import sandbox_of
from rota_engine.worker.tools.tool import ToolError, shorten
from rota_engine.worker.tools.workshop import Workshop

# As grep and test say "no".
_NOTHING: Final = 1


async def probe(job: Job, host: Host) -> Ending:
    """The result is what the command printed, or None if it found nothing."""
    from rota_engine.worker.sandbox.running import shell

    shop = Workshop(job, host)
    async with shop.closing:
        try:
            finished = await sandbox_of(shop).run(shell(job.only_if))
        except (ToolError, OSError) as error:
            return Ending(f"Its only-if command could not run. {getattr(error, 'strerror', error)}")
    output = printable(finished.output.strip())
    if finished.status not in (0, _NOTHING):
        last = shorten(output.rpartition("\n")[2], 250)
        reason = f"Its only-if command {finished.ending}. {last}".strip()
        return Ending(reason, offline=not has_link())
    return Ending(None, Status.COMPLETED, result=output if finished.status == 0 else None)
