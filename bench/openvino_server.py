"""Serves an OpenVINO model to compare.py, with OpenVINO GenAI's continuous batching."""

import argparse
import itertools
import os
import queue
import threading
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import openvino
import openvino_genai

from peer_server import serve


class Model:
    """One thread steps the pipeline, and tells each request of its tokens."""

    def __init__(self, folder: Path, threads: int, cache_gb: int) -> None:
        scheduler = openvino_genai.SchedulerConfig()
        scheduler.cache_size = cache_gb
        self.pipeline = openvino_genai.ContinuousBatchingPipeline(
            str(folder), scheduler, "CPU", {"INFERENCE_NUM_THREADS": threads}
        )
        self.arrivals: queue.Queue[tuple[dict[str, Any], queue.Queue[Any]]] = queue.Queue()
        threading.Thread(target=self.run, daemon=True).start()

    def add(self, number: int, body: dict[str, Any]) -> Any:
        config = openvino_genai.GenerationConfig(
            do_sample=True,
            num_return_sequences=body["n"],
            max_new_tokens=body["max_tokens"],
            ignore_eos=True,
            top_k=body["top_k"],
            temperature=body["temperature"],
        )
        prompt = openvino.Tensor(np.array([body["prompt"]], np.int64))
        return self.pipeline.add_request(number, prompt, config)

    def run(self) -> None:
        numbers = itertools.count()
        running: list[tuple[Any, queue.Queue[Any]]] = []
        while True:
            while not running or not self.arrivals.empty():
                body, news = self.arrivals.get()
                running.append((self.add(next(numbers), body), news))
            self.pipeline.step()
            for handle, news in list(running):
                while handle.can_read():
                    news.put({key: len(one.generated_ids) for key, one in handle.read().items()})
                if handle.get_status() != openvino_genai.GenerationStatus.RUNNING:
                    running.remove((handle, news))
                    news.put(None)

    def generate(self, body: dict[str, Any], on_token: Callable[[], None] | None) -> list[int]:
        news: queue.Queue[Any] = queue.Queue()
        self.arrivals.put((body, news))
        lengths: Counter[int] = Counter()
        for added in iter(news.get, None):
            lengths.update(added)
            if on_token and any(added.values()):
                on_token()
        return list(lengths.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a folder from optimum-cli")
    parser.add_argument("--port", type=int, default=8003)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--cache-gb", type=int, default=2)
    args = parser.parse_args()
    serve(Model(args.model, args.threads, args.cache_gb).generate, "openvino", args.port)


if __name__ == "__main__":
    main()
