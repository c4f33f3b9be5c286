"""Takes one poll after another from its parent, which ends it when there are no more."""

import asyncio
import json
from dataclasses import asdict
from importlib import import_module

from pydantic import TypeAdapter

from rota_engine.model.errors import RotaError
from rota_engine.model.watch import Found, Poll
from rota_engine.offline import is_offline
from rota_engine.worker import line
from rota_engine.worker.host import Host
from rota_engine.worker.polls.findings import Busy
from rota_engine.worker.tools.tool import Lacks, ToolError


async def look(poll: Poll, host: Host) -> Found:
    try:
        found: Found = await import_module(f"{__package__}.{poll.kind}").look(poll, host)
    except Lacks as lack:
        ((power, why),) = lack.needs.items()
        step = f"Allow {power} among the routine's tools (`rota edit --allow`), then approve that."
        return Found(failure=f"{why}. {step}")
    except Busy as busy:
        return Found(failure=str(busy), hold=busy.hold, passing=True)
    except (ToolError, RotaError) as error:
        return Found(failure=str(error), offline=is_offline(error))
    except Exception as error:
        # A source can send anything, and the polls that come after must not suffer for it.
        return Found(failure=f"Its answer could not be read ({type(error).__name__}).")
    return found


async def _serve(first: bytes, host: Host) -> None:
    order, reader = json.loads(first)["value"], TypeAdapter(Poll)
    while True:
        order = await host.ask("next", **asdict(await look(reader.validate_python(order), host)))


if __name__ == "__main__":
    asyncio.run(_serve(*line.connect()))
