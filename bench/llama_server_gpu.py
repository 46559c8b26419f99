"""Measures llama-server as gpu/benchmark.cpp measures the engine: the same shapes and table.

It needs a CUDA build of llama-server, the packages gguf and httpx, and 13 GB of disk for 12b or
25 GB for 24b, whose weights are random, in Q8_0.

Flags after `--` go to llama-server, and replace those that this program chooses.
"""

import argparse
import random
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import numpy as np

from random_gguf import SHAPES, cached_random_gguf
from workload import CANDIDATES, PROMPT_TOKENS, REPLY_TOKENS, Server

LOADS = (1, 3, 5, 6, 8, 10, 15, 22, 33, 49, 73)
ROUNDS_PER_LOAD = 2
# Each candidate takes a slot, of which llama-server allows 256. Further requests wait in its queue.
REQUESTS_IN_SLOTS = 22


@dataclass(frozen=True)
class Workload:
    prompt_tokens: int = PROMPT_TOKENS
    candidates: int = CANDIDATES
    reply_tokens: int = REPLY_TOKENS
    budget_s: float = 3.7


def server_flags(workload: Workload) -> list[str]:
    request_tokens = workload.prompt_tokens + workload.candidates * workload.reply_tokens
    return [
        *("-ngl", "all", "-fit", "off", "-fa", "on"),
        # In a unified cache candidates share their prompt's cells, and any slots make one batch.
        *("-kvu", "-np", str(REQUESTS_IN_SLOTS * workload.candidates)),
        # With room to spare, since a full cache can end in "Invalid input batch".
        *("-c", str((REQUESTS_IN_SLOTS + 2) * request_tokens)),
        # A physical batch attends over the cells of all its sequences, so a wider one wastes more.
        *("-b", "8192", "-ub", "1024"),
        # No prompt fits 1 MiB, so none is copied to the host. With 0, finished prompts would never
        # be cleared from the GPU's cache.
        *("-cram", "1", "--no-cache-prompt"),
        *("--samplers", "top_k;temperature", "-lv", "2"),
    ]


def is_ready(url: str) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/health", trust_env=False).is_success
    return False


@contextmanager
def llama_server(command: list[str]) -> Iterator[Server]:
    """A running server. The end of its log is shown if anything fails."""
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    command = [*command, "--host", "127.0.0.1", "--port", str(port)]
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(command, stdout=log, stderr=log) as process,
    ):
        try:
            while not is_ready(url):
                if process.poll() is not None:
                    raise SystemExit("llama-server did not start.")
                time.sleep(0.2)
            yield Server(url)
        except BaseException:
            print(Path(log.name).read_text(errors="replace")[-3000:], file=sys.stderr)
            raise
        finally:
            process.kill()


def sweep(users: Executor, request_s: Callable[[], float], budget_s: float) -> list[float]:
    """Prints a row for each of LOADS until the mean passes the budget, and returns the means."""
    request_s()  # CUDA loads a kernel when it is first used
    print("batch_size  throughput  latency_mean  latency_p50  latency_p90", flush=True)
    means_s: list[float] = []
    for in_flight in LOADS:
        start = time.perf_counter()
        rounds = users.map(
            lambda _: [request_s() for _ in range(ROUNDS_PER_LOAD)], range(in_flight)
        )
        seconds = np.array(list(rounds))
        throughput = seconds.size / (time.perf_counter() - start)
        mean_s = seconds.mean()
        p50_s, p90_s = np.quantile(seconds, [0.5, 0.9])
        print(
            f"{in_flight:10}  {throughput:10.2f}  {mean_s:12.3f}  {p50_s:11.3f}  {p90_s:11.3f}",
            flush=True,
        )
        means_s.append(mean_s)
        if mean_s >= budget_s:
            break
    return means_s


def report(means_s: list[float], budget_s: float) -> None:
    """The throughput is the load that would just meet the budget, over the budget."""
    found = "outside the measured range"
    if means_s[0] < budget_s <= means_s[-1]:
        load = np.interp(budget_s, means_s[-2:], LOADS[: len(means_s)][-2:])
        found = f"{load / budget_s:.2f} requests a second"
    print(f"Throughput at {budget_s:g} s: {found}")
    print(f"One request alone: {means_s[0]:.3f} s")


def measure(program: Path, shape_key: str, folder: Path, extra_flags: list[str]) -> None:
    shape = SHAPES[shape_key]
    is_toy = shape_key == "toy"
    workload = Workload(40, 2, 3, 0.05) if is_toy else Workload()
    # Unless a device is named, a server that finds no GPU runs on the CPU.
    flags = [*([] if is_toy else ["-dev", "CUDA0"]), *server_flags(workload), *extra_flags]
    print(f"llama-server {shlex.join(flags)}")
    print(f"Random weights in the shape of {shape.name}, quantization Q8_0")
    print(
        f"Fresh prompts of {workload.prompt_tokens} tokens,"
        f" {workload.candidates} candidates of {workload.reply_tokens}",
        flush=True,
    )
    command = [str(program), "-m", str(cached_random_gguf(shape_key, folder)), *flags]
    # The server ends first, which frees any user that still waits for it.
    with ThreadPoolExecutor(LOADS[-1]) as users, llama_server(command) as server:

        def request_s() -> float:
            prompt = random.choices(range(shape.vocab), k=workload.prompt_tokens)
            return server.complete_s(prompt, workload.candidates, workload.reply_tokens)

        report(sweep(users, request_s, workload.budget_s), workload.budget_s)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the path of llama-server")
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep and reuse the GGUF here")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    args = parser.parse_args(sys.argv[1:split])
    if not args.program.is_file():
        parser.error(f"{args.program} is not a file")

    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped."))
    with tempfile.TemporaryDirectory() as temporary:
        folder = args.keep or Path(temporary)
        measure(args.program.absolute(), args.shape, folder, sys.argv[split + 1 :])


if __name__ == "__main__":
    main()
