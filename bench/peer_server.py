"""As much of OpenAI's completions API as compare.py uses, for an engine that has no server."""

import json
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

# Takes a request and what to call as tokens come, and returns the length of each reply.
Generate = Callable[[dict[str, Any], Callable[[], None] | None], list[int]]


def serve(generate: Generate, owner: str, port: int) -> None:
    """Replies have no text, since nothing reads it."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.reply({"data": [{"id": "model", "owned_by": owner}]})

        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if body.get("stream"):
                self.begin("text/event-stream")
                lengths = generate(body, lambda: self.event({"choices": [{"text": ""}]}))
                self.event({"choices": [], "usage": usage(body, lengths)})
            else:
                lengths = generate(body, None)
                self.reply(
                    {"choices": [{"text": ""}] * len(lengths), "usage": usage(body, lengths)}
                )

        def begin(self, content_type: str) -> None:
            self.send_response(200)
            self.send_header("Content-Type", content_type)
            self.end_headers()

        def reply(self, value: object) -> None:
            self.begin("application/json")
            self.wfile.write(json.dumps(value).encode())

        def event(self, value: object) -> None:
            self.wfile.write(f"data: {json.dumps(value)}\n\n".encode())

    ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()


def usage(body: dict[str, Any], lengths: list[int]) -> dict[str, int]:
    return {"prompt_tokens": len(body["prompt"]), "completion_tokens": sum(lengths)}
