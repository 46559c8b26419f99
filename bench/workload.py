"""The benchmark's requests, for any server that speaks OpenAI's completions API."""

import json
import random
import re
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import httpx

PROMPT_TOKENS = 1024
CANDIDATES = 8
REPLY_TOKENS = 64
LONE_REPLY_TOKENS = 256  # of the one candidate that a submission has by default

# Servers differ in their defaults, so every setting is spelled out.
SAMPLING = {"temperature": 1.0, "top_k": 40, "top_p": 1.0, "min_p": 0.0, "ignore_eos": True}


class Prompts:
    """Random words as token ids: of an exact length, and in no server's cache."""

    def __init__(self, model: Path) -> None:
        vocabulary = json.loads((model / "tokenizer.json").read_bytes())["model"]["vocab"]
        self._words: list[int] = [
            token for text, token in vocabulary.items() if re.fullmatch("[Ġ▁][a-z]+", text)
        ]

    def fresh(self, tokens: int = PROMPT_TOKENS) -> list[int]:
        return random.choices(self._words, k=tokens)


class Server:
    """Each method times one request, and stops the run unless all the work asked for was done."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._client = httpx.Client(base_url=url, timeout=1800, trust_env=False)
        self.model: dict[str, Any] = self._checked(self._client.get("/v1/models"))["data"][0]

    def complete_s(self, prompt: list[int], n: int = CANDIDATES, each: int = REPLY_TOKENS) -> float:
        start = time.perf_counter()
        response = self._client.post("/v1/completions", json=self._body(prompt, n, each))
        elapsed_s = time.perf_counter() - start
        reply = self._checked(response)
        self._expect("choices", len(reply["choices"]), n)
        self._expect_usage(reply["usage"], len(prompt), n * each)
        return elapsed_s

    def stream_s(self, prompt: list[int], each: int = REPLY_TOKENS) -> tuple[float, float]:
        """One candidate: the time to its first token, and from there to its end."""
        body = self._body(prompt, 1, each)
        body.update(stream=True, stream_options={"include_usage": True})
        start = time.perf_counter()
        with self._client.stream("POST", "/v1/completions", json=body) as response:
            response.raise_for_status()
            events = [
                (time.perf_counter(), line.removeprefix("data: "))
                for line in response.iter_lines()
                if line.startswith("data: {")
            ]
        (first, _), (last, summary) = events[0], events[-1]
        self._expect_usage(json.loads(summary)["usage"], len(prompt), each)
        return first - start, last - first

    def classify_s(self, sequences: list[list[int]]) -> float:
        start = time.perf_counter()
        response = self._client.post("/classify", json={"input": sequences})
        elapsed_s = time.perf_counter() - start
        self._expect("scores", len(self._checked(response)["data"]), len(sequences))
        return elapsed_s

    def _body(self, prompt: list[int], n: int, each: int) -> dict[str, Any]:
        return {"model": self.model["id"], "prompt": prompt, "n": n, "max_tokens": each, **SAMPLING}

    def _checked(self, response: httpx.Response) -> Any:
        if not response.is_success:
            raise SystemExit(f"{response.url} answered {response.status_code}: {response.text}")
        return response.json()

    def _expect_usage(self, usage: dict[str, int], prompt_tokens: int, new_tokens: int) -> None:
        self._expect("prompt tokens", usage["prompt_tokens"], prompt_tokens)
        self._expect("generated tokens", usage["completion_tokens"], new_tokens)

    def _expect(self, what: str, found: int, wanted: int) -> None:
        if found != wanted:
            raise SystemExit(f"{self.url} reported {found} {what} instead of {wanted}.")


def together_s(servers: Sequence[Server], prompts: Prompts) -> float:
    """Sends each of `servers` a whole request at once, and returns the time for each request."""
    start = time.perf_counter()
    with ThreadPoolExecutor(len(servers)) as pool:
        list(pool.map(lambda server: server.complete_s(prompts.fresh()), servers))
    return (time.perf_counter() - start) / len(servers)
