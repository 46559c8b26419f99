"""Times a worker against itself, to show what sharing and caching save, and finds its memory."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from checkpoints import write_classifier
from processes import CORRAL, folder_bytes, peak_memory_bytes, worker
from timings import Timings
from workload import CANDIDATES, PROMPT_TOKENS, REPLY_TOKENS, Prompts, together_s

CACHE_MIB = 256


def time_generation(model: Path, prompts: Prompts, rounds: int) -> None:
    timings = Timings()
    with worker(model) as (server, _), worker(model) as (neighbour, _):
        for _ in range(rounds):
            timings.add("1 candidate", server.complete_s(prompts.fresh(), n=1))
            timings.add("8 candidates", server.complete_s(prompts.fresh()))
            timings.add("a request of two busy workers", together_s([server, neighbour], prompts))

            history = prompts.fresh(900)
            timings.add("cold turn", server.complete_s(history + prompts.fresh(64), n=1, each=1))
            timings.add("cached turn", server.complete_s(history + prompts.fresh(64), n=1, each=1))
    print(timings.ratio("8 candidates", "1 candidate"))
    print(timings.ratio("8 candidates", "a request of two busy workers"))
    print(timings.ratio("cold turn", "cached turn"))


def time_scoring(classifier: Path, prompts: Prompts, rounds: int) -> None:
    timings = Timings()
    with worker(classifier) as (server, _):
        for _ in range(rounds):
            for count in (1, CANDIDATES):
                context = prompts.fresh(512)
                sequences = [context + prompts.fresh(REPLY_TOKENS) for _ in range(count)]
                timings.add(f"scoring {count}", server.classify_s(sequences))
    print(timings.ratio("scoring 8", "scoring 1"))


def measure_memory(artifact: Path, prompts: Prompts) -> None:
    config = json.loads((artifact / "config.json").read_bytes())
    head_dim = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
    token_bytes = 4 * config["num_hidden_layers"] * config["num_key_value_heads"] * head_dim
    cache_bytes = CACHE_MIB << 20
    with worker(artifact, "--cache-mb", str(CACHE_MIB)) as (server, pid):
        for _ in range(cache_bytes // (token_bytes * PROMPT_TOKENS)):
            server.complete_s(prompts.fresh(), n=1, each=1)
        together_s([server] * 3, prompts)  # these overflow the cache
        peak_bytes = peak_memory_bytes(pid)
    weight_bytes = folder_bytes(artifact)
    print(
        f"peak memory: {peak_bytes / 1e6:.0f} MB = weights {weight_bytes / 1e6:.0f}"
        f" + cache {cache_bytes / 1e6:.0f} + {(peak_bytes - weight_bytes - cache_bytes) / 1e6:.0f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a Llama checkpoint in one safetensors file")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    prompts = Prompts(args.model)
    with tempfile.TemporaryDirectory() as folder:
        artifact, classifier = Path(folder, "artifact"), Path(folder, "classifier")
        subprocess.run([CORRAL, "quantize", args.model, artifact], check=True)
        write_classifier(args.model, classifier)
        time_generation(artifact, prompts, args.rounds)
        time_scoring(classifier, prompts, args.rounds)
        measure_memory(artifact, prompts)


if __name__ == "__main__":
    main()
