"""A model on loopback that plays one script, in the two APIs that Claude Code and Codex speak."""

import json
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

INPUT_TOKENS = 1000
OUTPUT_TOKENS = 100


@dataclass
class Call:
    tool: str  # One of ours, or else one of the agent's own.
    arguments: dict[str, Any] = field(default_factory=dict)


OUR_TOOLS = ("task", "history", "submit", "profile", "probe")

# From the prompt and the results of the calls so far: the next call, or the last words.
Script = Callable[[str, list[str]], Call | str]
Event = tuple[str, dict[str, Any]]


def text_of(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part.get("text", "") for part in content)


def anthropic_events(request: dict[str, Any], script: Script) -> Iterator[Event]:
    contents = [message["content"] for message in request["messages"]]
    blocks = [block for content in contents if isinstance(content, list) for block in content]
    results = [text_of(block["content"]) for block in blocks if block["type"] == "tool_result"]
    move = script("\n".join(map(text_of, contents)), results) if request.get("tools") else "Title"
    if isinstance(move, Call):
        name = f"mcp__kbench__{move.tool}" if move.tool in OUR_TOOLS else move.tool
        block = {"type": "tool_use", "id": f"toolu_{len(results)}", "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(move.arguments)}
    else:
        block = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": move}
    message = {
        "id": f"msg_{len(results)}",
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": [],
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": 1},
    }
    ending = {"stop_reason": "tool_use" if isinstance(move, Call) else "end_turn"}
    yield "message_start", {"message": message}
    yield "content_block_start", {"index": 0, "content_block": block}
    yield "content_block_delta", {"index": 0, "delta": delta}
    yield "content_block_stop", {"index": 0}
    yield "message_delta", {"delta": ending, "usage": {"output_tokens": OUTPUT_TOKENS}}
    yield "message_stop", {}


def openai_events(request: dict[str, Any], script: Script) -> Iterator[Event]:
    items = request["input"]
    prompt = "\n".join(text_of(item["content"]) for item in items if item.get("role") == "user")
    results = [text_of(item["output"]) for item in items if "output" in item]
    move = script(prompt, results)
    if isinstance(move, Call):
        item = {
            "type": "function_call",
            "call_id": f"call_{len(results)}",
            "name": move.tool,
            "arguments": json.dumps(move.arguments),
        } | ({"namespace": "mcp__kbench"} if move.tool in OUR_TOOLS else {})
    else:
        content = [{"type": "output_text", "text": move}]
        item = {"type": "message", "id": "msg", "role": "assistant", "content": content}
    usage = {
        "input_tokens": INPUT_TOKENS,
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    yield "response.created", {"response": {"id": "resp"}}
    yield "response.output_item.done", {"item": item}
    yield "response.completed", {"response": {"id": "resp", "usage": usage}}


class MockServices(ThreadingHTTPServer):
    def __init__(self, script: Script) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.script = script
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    server: MockServices

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        apis = {"/v1/messages": anthropic_events, "/v1/responses": openai_events}
        events = apis.get(self.path.split("?")[0])
        if not events:
            self.send_error(404)
            return
        body = "".join(
            f"event: {kind}\ndata: {json.dumps({'type': kind} | fields)}\n\n"
            for kind, fields in events(request, self.server.script)
        )
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_: Any) -> None:
        pass
