"""Serves a CTranslate2 model with as much of OpenAI's completions API as compare.py uses."""

import argparse
import json
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import ctranslate2


class Model:
    def __init__(self, folder: Path, threads: int, replicas: int) -> None:
        self.vocabulary: list[str] = json.loads((folder / "vocabulary.json").read_bytes())
        self.generator = ctranslate2.Generator(
            str(folder),
            compute_type="int8",
            inter_threads=replicas,
            intra_threads=threads // replicas,
        )

    def generate(self, body: dict[str, Any], on_token: Any = None) -> list[list[str]]:
        *prompt, last = (self.vocabulary[token] for token in body["prompt"])
        results = self.generator.generate_batch(
            [[last]] * body["n"],
            # Computed once and copied to the candidates, where start tokens would be for each.
            static_prompt=prompt,
            cache_static_prompt=False,
            include_prompt_in_result=False,
            min_length=body["max_tokens"],
            max_length=body["max_tokens"],
            sampling_topk=body["top_k"],
            sampling_temperature=body["temperature"],
            callback=on_token,
        )
        return [result.sequences[0] for result in results]


class Handler(BaseHTTPRequestHandler):
    """A reply's text is its tokens' spellings, which nothing reads."""

    model: Model

    def do_GET(self) -> None:
        self.reply({"data": [{"id": "model", "owned_by": "ctranslate2"}]})

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if body.get("stream"):
            self.begin("text/event-stream")
            replies = self.model.generate(
                body, lambda step: self.event({"choices": [{"text": step.token}]})
            )
            self.event({"choices": [], "usage": usage(body, replies)})
        else:
            replies = self.model.generate(body)
            choices = [{"text": "".join(reply)} for reply in replies]
            self.reply({"choices": choices, "usage": usage(body, replies)})

    def begin(self, content_type: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def reply(self, value: object) -> None:
        self.begin("application/json")
        self.wfile.write(json.dumps(value).encode())

    def event(self, value: object) -> None:
        self.wfile.write(f"data: {json.dumps(value)}\n\n".encode())


def usage(body: dict[str, Any], replies: list[list[str]]) -> dict[str, int]:
    return {"prompt_tokens": len(body["prompt"]), "completion_tokens": sum(map(len, replies))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a folder from ct2-transformers-converter")
    parser.add_argument("--port", type=int, default=8002)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--replicas", type=int, default=1, help="that share out the threads")
    args = parser.parse_args()
    Handler.model = Model(args.model, args.threads, args.replicas)
    ThreadingHTTPServer(("127.0.0.1", args.port), Handler).serve_forever()


if __name__ == "__main__":
    main()
