"""A model that follows a script, served in the streaming format of each vendor's API."""

import json
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Call:
    tool: str
    args: Json
    namespace: str | None = None


Turn = str | Call


@dataclass
class Model:
    """Follows the script that the last `@@name` in a prompt names, or else `main`."""

    scripts: dict[str, list[Turn]]
    requests: list[str] = field(default_factory=list)

    def was_told(self, text: str) -> bool:
        return any(text in request for request in self.requests)

    def answer(self, path: str, body: Json) -> tuple[str, str]:
        """The content type and the body."""
        self.requests.append(json.dumps(body))
        if re.search("count_?tokens", path, re.IGNORECASE):
            return "application/json", json.dumps({"input_tokens": 10, "totalTokens": 10})
        route = next(route for route in FORMATS if route.lower() in path.lower())
        events = FORMATS[route](self.next_turn(body), f"id{len(self.requests)}")
        if route == "generateContent" and "stream" not in path:
            return "application/json", json.dumps(events[0])
        lines = [
            (f"event: {event['type']}\n" if "type" in event else "")
            + f"data: {json.dumps(event)}\n\n"
            for event in events
        ]
        end = "data: [DONE]\n\n" if route == "/chat/completions" else ""
        return "text/event-stream", "".join(lines) + end

    def next_turn(self, body: Json) -> Turn:
        messages = body.get("messages") or body.get("contents") or body.get("input") or []
        # A request with no tools asks for a title or a summary. Codex lists its tools elsewhere.
        if not body.get("tools") and "input" not in body:
            return "A session."
        prompts = [
            it for it in messages if it.get("role") == "user" or it.get("type") == "agent_message"
        ]
        names = re.findall(r"@@(\w+)", json.dumps(prompts))
        script = self.scripts[names[-1] if names else "main"]
        return script.pop(0) if script else "Done."


def anthropic(turn: Turn, name: str) -> Sequence[Json]:
    block: Json
    if isinstance(turn, str):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": turn}
    else:
        block = {"type": "tool_use", "id": f"toolu_{name}", "name": turn.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(turn.args)}
    usage = {"input_tokens": 10, "output_tokens": 1}
    message = {"id": name, "type": "message", "role": "assistant", "model": "scripted"}
    reason = "end_turn" if isinstance(turn, str) else "tool_use"
    return [
        {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def gemini(turn: Turn, _name: str) -> Sequence[Json]:
    part: Json
    if isinstance(turn, str):
        part = {"text": turn}
    else:
        part = {"functionCall": {"name": turn.tool, "args": turn.args}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 10, "totalTokenCount": 20}
    return [{"candidates": [candidate], "usageMetadata": usage}]


def responses(turn: Turn, name: str) -> Sequence[Json]:
    item: Json
    if isinstance(turn, str):
        content = [{"type": "output_text", "text": turn}]
        item = {"type": "message", "role": "assistant", "id": name, "content": content}
    else:
        arguments = json.dumps(turn.args)
        item = {"type": "function_call", "call_id": name, "name": turn.tool, "arguments": arguments}
        item |= {"namespace": turn.namespace} if turn.namespace else {}
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    return [
        {"type": "response.created", "response": {"id": name}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": name, "usage": usage}},
    ]


def chat_completions(turn: Turn, name: str) -> Sequence[Json]:
    delta: Json
    if isinstance(turn, str):
        delta, reason = {"content": turn}, "stop"
    else:
        function = {"name": turn.tool, "arguments": json.dumps(turn.args)}
        call = {"index": 0, "id": name, "type": "function", "function": function}
        delta, reason = {"tool_calls": [call]}, "tool_calls"
    chunk = {"id": name, "object": "chat.completion.chunk", "created": 0, "model": "scripted"}
    return [
        {**chunk, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]},
        {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}]},
    ]


FORMATS: Mapping[str, Callable[[Turn, str], Sequence[Json]]] = {
    "/messages": anthropic,
    "generateContent": gemini,
    "/responses": responses,
    "/chat/completions": chat_completions,
}


@contextmanager
def serving(model: Model) -> Iterator[str]:
    """Gives the server's URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            content_type, answer = model.answer(self.path, body)
            self.send_response(200)
            self.send_header("content-type", content_type)
            self.end_headers()
            self.wfile.write(answer.encode())

        def do_GET(self) -> None:
            self.send_error(404)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
