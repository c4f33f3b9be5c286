"""OpenAI, Anthropic and Google, against stand-ins that speak their streaming formats.

Each event is checked against the type that the provider's own SDK gives it.
"""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from pydantic import TypeAdapter

from rota_engine.model.run import Status
from tests.support.jobs import make_job, model_at, run_job

ARGUMENTS = {"path": "note.txt"}


def openai(text):
    from openai.types.responses import ResponseStreamEvent

    response = {"id": "resp_1", "object": "response", "created_at": 1, "model": "gpt-4o"}
    response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "output": []}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    usage["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    if text:
        step = {"type": "response.output_text.delta", "item_id": "msg_1", "delta": text}
        step |= {"content_index": 0, "logprobs": []}
    else:
        item = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "read_file"}
        item["arguments"] = json.dumps(ARGUMENTS)
        step = {"type": "response.output_item.added", "item": item}
    done = response | {"status": "completed", "usage": usage}
    events = [
        {"type": "response.created", "response": response | {"status": "in_progress"}},
        step | {"output_index": 0},
        {"type": "response.completed", "response": done},
    ]
    return ResponseStreamEvent, [e | {"sequence_number": n} for n, e in enumerate(events)]


def anthropic(text):
    from anthropic.types import RawMessageStreamEvent

    message = {"id": "msg_1", "type": "message", "role": "assistant", "content": []}
    message |= {"model": "claude-sonnet-4-5", "usage": {"input_tokens": 100, "output_tokens": 1}}
    if text:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
    else:
        block = {"type": "tool_use", "id": "toolu_1", "name": "read_file", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(ARGUMENTS)}
    stop = {"stop_reason": "end_turn" if text else "tool_use"}
    return RawMessageStreamEvent, [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 10}},
        {"type": "message_stop"},
    ]


def google(text):
    from google.genai.types import GenerateContentResponse

    part = {"text": text} if text else {"functionCall": {"name": "read_file", "args": ARGUMENTS}}
    last = {"content": {"role": "model", "parts": [{"text": ""}]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    version = {"modelVersion": "gemini-2.5-flash"}
    return GenerateContentResponse, [
        version | {"candidates": [{"content": {"role": "model", "parts": [part]}}]},
        version | {"candidates": [last], "usageMetadata": usage},
    ]


def stream(speak, text, leave_out=0):
    kind, events = speak(text)
    TypeAdapter(list[kind]).validate_python(events)
    return "".join(
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        for event in events[: len(events) - leave_out]
    )


@contextmanager
def stand_in(replies):
    """A reply is an event stream, or the status of an error."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            requests.append((self.path, self.headers, body))
            reply = replies[len(requests) - 1]
            failed = isinstance(reply, int)
            self.send_response(reply if failed else 200)
            self.send_header("Content-Type", "application/json" if failed else "text/event-stream")
            self.send_header("Retry-After", "0")
            self.end_headers()
            error = {"error": {"code": reply, "message": "Busy."}}
            self.wfile.write((json.dumps(error) if failed else reply).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    ("speak", "model_id", "path", "header", "closing_events"),
    [
        (openai, "gpt-4o", "/responses", "authorization", 1),
        (anthropic, "claude-sonnet-4-5", "/v1/messages", "authorization", 3),
        (google, "gemini-2.5-flash", "/v1beta/models/gemini-2.5-flash:", "x-goog-api-key", 1),
    ],
)
def test_a_provider_calls_a_tool_survives_faults_and_is_priced(
    tmp_path, speak, model_id, path, header, closing_events
):
    (tmp_path / "note.txt").write_text("Buy oat milk")
    cut = stream(speak, "You ne", leave_out=closing_events)
    replies = [stream(speak, None), 503, cut, stream(speak, "You need milk.")]
    with stand_in(replies) as (url, requests):
        model = model_at(url, provider=speak.__name__, id=model_id, key="key-0451")
        ran = run_job(make_job(model, tmp_path))
    assert (ran.outcome.reason, ran.outcome.result) == (None, "You need milk.")
    assert ran.outcome.status is Status.COMPLETED
    assert (len(ran.of("call")), len(ran.of("note"))) == (1, 2)
    assert ran.outcome.usage.input_tokens >= 200
    assert ran.outcome.usage.cost > 0
    last_path, headers, body = requests[-1]
    assert last_path.startswith(path)
    assert headers[header].endswith("key-0451")
    assert "Buy oat milk" in body
