"""Serves a CTranslate2 model to compare.py."""

import argparse
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ctranslate2

from peer_server import serve


class Model:
    def __init__(self, folder: Path, threads: int, replicas: int) -> None:
        self.vocabulary: list[str] = json.loads((folder / "vocabulary.json").read_bytes())
        self.generator = ctranslate2.Generator(
            str(folder),
            compute_type="int8",
            inter_threads=replicas,
            intra_threads=threads // replicas,
        )

    def generate(self, body: dict[str, Any], on_token: Callable[[], None] | None) -> list[int]:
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
            callback=(lambda _: on_token()) if on_token else None,
        )
        return [len(result.sequences[0]) for result in results]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a folder from ct2-transformers-converter")
    parser.add_argument("--port", type=int, default=8002)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--replicas", type=int, default=1, help="that share out the threads")
    args = parser.parse_args()
    serve(Model(args.model, args.threads, args.replicas).generate, "ctranslate2", args.port)


if __name__ == "__main__":
    main()
