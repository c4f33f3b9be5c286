"""One run: the agent's loop between its tools and its model, and the verdict on its answer."""

from dataclasses import dataclass
from functools import partial
from typing import Final

from pydantic_ai import Agent, DeferredToolRequests, ModelRequest, models

from rota_engine.model.job import Job
from rota_engine.model.powers import CHECK, Powers
from rota_engine.model.run import Status
from rota_engine.rules import powers as rules
from rota_engine.worker import attachments, check, judge, prompts, research
from rota_engine.worker.answers import Answers
from rota_engine.worker.ending import Ending
from rota_engine.worker.gate import Gate
from rota_engine.worker.host import Host
from rota_engine.worker.meter import Meter
from rota_engine.worker.narrator import Narrator
from rota_engine.worker.refusal import Refusal, resumed, written
from rota_engine.worker.retries import Retries
from rota_engine.worker.steps import Steps, first_calls
from rota_engine.worker.tools import autopilot
from rota_engine.worker.tools.families import tools_for
from rota_engine.worker.tools.workshop import Workshop

_SLIPS_ALLOWED: Final = 3


@dataclass(frozen=True)
class Asker:
    """Puts a question to the model with no tools, and outside the transcript."""

    client: models.Model
    host: Host
    meter: Meter

    async def __call__(self, system: str, text: str) -> str:
        retries = Retries(self.host.send)
        agent = Agent[None, str](
            self.client,
            deps_type=type(None),
            name="question",
            instructions=system,
            capabilities=[Answers(), retries, self.meter],
        )
        return (await retries.run(agent, [ModelRequest.user_text_prompt(text)])).output


async def run(job: Job, client: models.Model, host: Host) -> Ending:
    shop = Workshop(job, host)
    async with shop.closing:
        gate = Gate(shop, await tools_for(shop))
        meter = Meter(job.budget, gate.unavailable, host.send, partial(host.ask, "spent"))
        try:
            answer = await _converse(shop, gate, client, meter)
            return await _verdict(shop, gate, answer, Asker(client, host, meter))
        except Exception as error:
            # An error that passed through a connector's task group would come out wrapped.
            failure = error
    raise failure


async def _converse(shop: Workshop, gate: Gate, client: models.Model, meter: Meter) -> str:
    job, send = shop.job, shop.host.send
    narrator, retries = Narrator(send), Retries(send, job.patience)
    reading = [tool.name for tool in gate.tools if tool.name in gate.offered and not tool.acts]
    steps = Steps(first_calls(job, gate.offered, reading))
    agent = Agent[None, str | DeferredToolRequests](
        client,
        deps_type=type(None),
        output_type=[str, DeferredToolRequests],
        name="routine",
        instructions=prompts.system(job),
        retries=_SLIPS_ALLOWED,
        # An answer passes these from last to first, so it is counted before it is judged.
        capabilities=[narrator, steps, gate, Answers(), retries, meter],
    )
    briefs = [research.brief(shop) if job.research else "", autopilot.BRIEF * job.autopilot]
    attached = await attachments.fetch(shop) if job.links and not job.resume else ""
    start = (
        resumed(job.resume)
        if job.resume
        else (prompts.opening(job, briefs, attached, gate.unavailable),)
    )
    messages = None
    try:
        result = await retries.run(agent, *start)
        if isinstance(result.output, str):
            return result.output.strip()
        messages = result.all_messages() if job.pretend is None else None
        assert gate.refusal
        raise gate.refusal
    except Refusal as refusal:
        narrator.refused(refusal)
        refusal.extras["stopped"] = refusal.stopped(messages)
        raise


async def _verdict(shop: Workshop, gate: Gate, answer: str, ask: Asker) -> Ending:
    job = shop.job
    if gate.missed:
        return Ending(
            f"The model called {gate.missed}, which this run does not have, and found no other "
            "way. Check the routine's folder and tools, or change its instructions.",
            result=answer,
        )
    if job.research:
        answer = await research.finish(shop, answer)
    if job.pretend is not None:
        left_out = [*map(written, gate.listed), *([f"the check: {job.check}"] if job.check else [])]
        listing = f"Not done: {'; '.join(left_out)}." if left_out else "It would change nothing."
        without = _without(rules.reading(job.pretend - job.powers))
        return Ending(f"A dry run. {listing} {without}".strip(), Status.COMPLETED, result=answer)
    if job.check:
        await gate.confirm()
        if CHECK in shop.powers and (failure := await check.failure(shop, answer)):
            return Ending(failure, result=answer)
    end = Ending(_without(job.withheld) or None, Status.COMPLETED, result=answer)
    end.extras["quiet"] = await judge.quiet(shop, ask, answer) if job.notify_if else None
    return end


def _without(powers: Powers) -> str:
    lacking = ", ".join(sorted(powers))
    return lacking and f"It went on without what needs review or is ruled out by policy: {lacking}."
