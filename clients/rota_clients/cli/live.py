"""A run's steps on the screen, as they happen or from its transcript."""

import asyncio
import json
import time

from rota_clients.cli import layout
from rota_clients.cli.call import Call
from rota_clients.cli.text import Part, by_status, counted, cyan, dim, red, yellow
from rota_engine.host.transcripts import joined
from rota_engine.model.event import Event, Result, Text
from rota_engine.model.facts import Run
from rota_engine.model.run import Status
from rota_engine.rules.wording import duration
from rota_engine.views.runs import RunView


class LiveView:
    """With `whole`, it prints a transcript: every step in full, on stdout.

    Otherwise steps are one line each on stderr, and a stdout that is not a terminal gets only the
    result, so that `rota run Briefing > briefing.md` does what it seems to.
    """

    def __init__(self, call: Call, *, whole: bool = False) -> None:
        self._call = call
        self._whole = whole
        self._steps = call.out if whole else call.err
        self._streams = whole or call.out.is_terminal
        self._seen: list[Event] = []
        self._doing = "Waiting"
        self._in_text = False

    async def tick(self) -> None:
        """Show that time passes while a model thinks. Runs until it is cancelled."""
        call, began = self._call, time.monotonic()
        try:
            while True:
                await asyncio.sleep(1)
                if not call.out.mid_line:
                    call.err.status(f"{self._doing}… {duration(time.monotonic() - began)}")
        finally:
            call.err.clear_status()

    def state(self, view: RunView) -> None:
        run = view.run
        if run.status == Status.RUNNING:
            self._doing = "Working"
            self._step(dim(f"Running on {run.device}."))
        elif run.status == Status.QUEUED:
            self._doing = f"Waiting for {run.device}"
            if run.reason and run.reason != f"{self._doing}.":
                self._doing = "Waiting"
                self._step(yellow(run.reason))

    def event(self, event: Event) -> None:
        self._seen.append(event)
        if event["kind"] == "text":
            self._text(event["text"])
        elif event["kind"] == "call":
            given = (
                f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in event["arguments"].items()
            )
            self._step(cyan(self._fitted(f"> {event['tool']}({', '.join(given)})")))
        elif event["kind"] == "result":
            self._result(event)
        elif event["kind"] == "note":
            self._step(dim(event["text"]))
        elif event["kind"] == "prompt" and self._whole:
            self._step(dim(event["text"]), lead=dim("Prompt: "))

    def complete(self, stored: list[Event]) -> None:
        """Show what the stored transcript has beyond the steps that were seen live."""
        seen = joined(self._seen)
        if 0 < len(seen) <= len(stored):
            last, full = seen[-1], stored[len(seen) - 1]
            if last["kind"] == "text" and full["kind"] == "text":
                self.event(Text(kind="text", text=full["text"][len(last["text"]) :]))
        for event in stored[len(seen) :]:
            self.event(event)

    def finish(self, view: RunView) -> None:
        run, result = view.run, (view.run.result or "").strip()
        texts = [event["text"].strip() for event in joined(self._seen) if event["kind"] == "text"]
        # A very long result is whole only in the transcript.
        said = bool(result and texts and texts[-1].startswith(result[:1000]))
        if not (said and self._streams):
            self._text(max(result, texts[-1], key=len) if said else result, always=True)
        self._step(by_status(run.status, run.status.capitalize()), dim(_usage(run)))
        if run.reason:
            self._step(run.reason)
        if run.quiet:
            self._step(dim(f"Kept quiet: {run.quiet}"))
        if run.files:
            self._step(f"Saved in its chat: {', '.join(run.files)}. `rota chats save` gets one.")
        # In a conversation it would follow every answer.
        if run.unavailable and (self._whole or not view.in_chat):
            self._step(yellow(f"Tools that were unavailable: {', '.join(run.unavailable)}."))

    def _text(self, text: str, *, always: bool = False) -> None:
        out = self._call.out
        text = text if self._in_text else text.lstrip()
        if text and (self._streams or always) and not self._call.json:
            out.write_result("\n" * (self._streams and not self._in_text) + text)
            self._in_text = True

    def _result(self, event: Result) -> None:
        text, ok = event["text"].strip(), event["state"] == "ok"
        if ok and not self._whole:
            first, *rest = text.splitlines() or ["(nothing)"]
            more = f" (+{counted(len(rest), 'line')})" if rest else ""
            text = self._fitted(first, len(more) + 2) + more
        calls = [each["id"] for each in self._seen if each["kind"] == "call"]
        # A model may make several calls at once, and their results follow them all.
        lead = "  " if calls[-1:] == [event["id"]] else dim(f"  {event['tool']}: ")
        self._step(dim(text) if ok else red(text), lead=lead)

    def _fitted(self, text: str, beside: int = 0) -> str:
        return text if self._whole else layout.cut(text, (self._steps.width or 200) - beside)

    def _step(self, *parts: Part, lead: Part = "") -> None:
        if self._call.json:
            return
        if self._in_text:
            self._in_text = False
            self._call.out.lines([[]] * self._streams)
        self._steps.lines(layout.hanging(lead, parts, self._steps.width))


def _usage(run: Run) -> str:
    if not (run.began and run.ended):
        return "."
    used = [run.model] if run.model else []
    if run.requests:
        used.append(counted(run.requests, "request"))
        used.append(f"{run.input_tokens:,} tokens in, {run.output_tokens:,} out")
    if run.cost:
        used.append(f"${run.cost:.4f}")
    spent = f" ({', '.join(used)})" if used else ""
    return f" after {duration(run.ended - run.started)} on {run.device}{spent}."
