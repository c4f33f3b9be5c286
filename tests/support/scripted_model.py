"""A model server on loopback that says what a test tells it to, in OpenAI's chat format.

    with ScriptedModel([call("git_log"), "Two commits landed."]) as server:
        ...  # use server.url, then look at server.requests

A script is a list of replies, or a function from the request's JSON body to a reply. A list that
has run out answers with an error.
"""

import json
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

PROBE_TOOL = "report_ready"


@dataclass(frozen=True)
class Say:
    """An answer. A tuple of strings is streamed as those pieces; a plain string is a reply too."""

    text: str | tuple[str, ...] = ""
    calls: tuple[tuple[str, dict[str, Any] | str], ...] = ()
    finish: str | None = None
    usage: tuple[int, int] | None = (100, 10)
    cut: bool = False  # The stream ends before the answer does.


@dataclass(frozen=True)
class Fail:
    status: int
    message: str = "scripted failure"
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Hang:
    """Says nothing until `ScriptedModel.release()`, and then `then`."""

    then: "Reply" = "Released."


@dataclass(frozen=True)
class Trickle:
    """One more letter every `every` seconds, for ever."""

    every: float = 0.1


Reply = str | Say | Fail | Hang | Trickle
Request = dict[str, Any]


def call(tool: str, /, **arguments: Any) -> Say:
    return Say(calls=((tool, arguments),))


class ScriptedModel:
    """`requests` holds the JSON bodies and `headers` their headers, without the model check's."""

    def __init__(
        self, script: Sequence[Reply] | Callable[[Request], Reply], *, answer_probe: bool = True
    ) -> None:
        self.requests: list[Request] = []
        self.headers: list[dict[str, str]] = []
        self.asked = threading.Event()
        self._script = script
        self._answer_probe = answer_probe
        self._lock = threading.Lock()
        self._released = threading.Event()
        self._closed = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self.release()
        self._server.shutdown()
        self._server.server_close()

    def release(self) -> None:
        self._released.set()

    def _reply_to(self, request: Request, headers: dict[str, str]) -> Reply:
        tools = [tool["function"]["name"] for tool in request.get("tools", ())]
        if self._answer_probe and tools == [PROBE_TOOL]:
            return call(PROBE_TOOL)
        with self._lock:
            turn = len(self.requests)
            self.requests.append(request)
            self.headers.append(headers)
        self.asked.set()
        if callable(self._script):
            return self._script(request)
        return self._script[turn] if turn < len(self._script) else Fail(400, "the script ran out")


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_: Any) -> None:
        """Keeps test output clean."""

    def do_POST(self) -> None:
        model = self.server.model
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = model._reply_to(request, {k.lower(): v for k, v in self.headers.items()})
        while isinstance(reply, Hang):
            model._released.wait()
            reply = reply.then
        if isinstance(reply, str):
            reply = Say(reply)
        # Tests kill the client in mid-answer on purpose.
        with suppress(ConnectionError):
            if isinstance(reply, Fail):
                self._begin(reply.status, "application/json", reply.headers)
                self.wfile.write(json.dumps({"error": {"message": reply.message}}).encode())
            elif isinstance(reply, Trickle):
                self._begin(200, "text/event-stream")
                while not model._closed.wait(reply.every):
                    self._event(request, _choice({"content": "a"}))
            elif request.get("stream"):
                self._begin(200, "text/event-stream")
                for chunk in _chunks(reply, len(model.requests)):
                    self._event(request, chunk)
                if not reply.cut:
                    self.wfile.write(b"data: [DONE]\n\n")
            else:
                self._begin(200, "application/json")
                body = _envelope(request, "chat.completion") | _whole(reply, len(model.requests))
                self.wfile.write(json.dumps(body).encode())

    def _begin(self, status: int, kind: str, headers: dict[str, str] | None = None) -> None:
        self.send_response(status)
        for name, value in {"Content-Type": kind, **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()

    def _event(self, request: Request, chunk: dict[str, Any]) -> None:
        body = _envelope(request, "chat.completion.chunk") | chunk
        self.wfile.write(f"data: {json.dumps(body)}\n\n".encode())


def _envelope(request: Request, kind: str) -> dict[str, Any]:
    return {"id": "chatcmpl-1", "object": kind, "created": 1, "model": request["model"]}


def _choice(delta: dict[str, Any], finish: str | None = None) -> dict[str, Any]:
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def _chunks(say: Say, turn: int) -> Iterator[dict[str, Any]]:
    yield _choice({"role": "assistant", "content": ""})
    for piece in (say.text,) if isinstance(say.text, str) else say.text:
        yield _choice({"content": piece})
    for index, tool_call in enumerate(_tool_calls(say, turn)):
        yield _choice({"tool_calls": [{"index": index, **tool_call}]})
    if not say.cut:
        yield _choice({}, _finish(say))
        if say.usage:
            yield {"choices": [], **_usage(say)}


def _whole(say: Say, turn: int) -> dict[str, Any]:
    message: dict[str, Any] = {"role": "assistant", "content": "".join(say.text)}
    if say.calls:
        message["tool_calls"] = _tool_calls(say, turn)
    choice = {"index": 0, "message": message, "finish_reason": _finish(say)}
    return {"choices": [choice], **_usage(say)}


def _tool_calls(say: Say, turn: int) -> list[dict[str, Any]]:
    return [
        {
            "id": f"call_{turn}_{index}",
            "type": "function",
            "function": {
                "name": name,
                "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
            },
        }
        for index, (name, arguments) in enumerate(say.calls)
    ]


def _finish(say: Say) -> str:
    return say.finish or ("tool_calls" if say.calls else "stop")


def _usage(say: Say) -> dict[str, Any]:
    if not say.usage:
        return {}
    read, written = say.usage
    counts = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    return {"usage": counts}
