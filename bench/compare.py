"""Times running servers in turns on the same workload, and compares the others with the first."""

import argparse
import json
import os
import re
from pathlib import Path

from arithmetic import decoding_bytes, memory_bytes_per_s, multiply_adds, multiply_adds_per_s
from timings import Timings
from workload import CANDIDATES, LONE_REPLY_TOKENS, Prompts, Server, together_s


def check_llama_server(log: Path | None, threads: int) -> None:
    """A build without AVX2 is several times slower, and would flatter every ratio."""
    found = log and re.search(r"system_info: n_threads = (\d+).*", log.read_text(errors="replace"))
    if not found:
        raise SystemExit("Start llama-server with `-lv 4 --log-file FILE`; pass --llama-log FILE.")
    print(found[0])
    if not re.search(r"\b(AVX2|NEON) = 1", found[0]):
        raise SystemExit("This llama-server was built without AVX2; rebuild it on this machine.")
    if int(found[1]) != threads:
        raise SystemExit(f"llama-server has {found[1]} threads instead of {threads}.")


def measure(
    servers: dict[str, Server], prompts: Prompts, in_flight: list[int], rounds: int
) -> Timings:
    timings = Timings()
    for server in servers.values():
        server.complete_s(prompts.fresh(64), each=4)  # brings the weights into memory
    for _ in range(rounds):
        for count in in_flight:
            for name, server in servers.items():
                timings.add(f"{name}, {count} in flight", together_s([server] * count, prompts))
        for name, server in servers.items():
            prefill_s, decode_s = server.stream_s(prompts.fresh(), LONE_REPLY_TOKENS)
            timings.add(f"{name}, prefill", prefill_s)
            timings.add(f"{name}, decode", decode_s)
            timings.add(f"{name}, one candidate", prefill_s + decode_s)
    return timings


def report_ratios(names: list[str], timings: Timings, in_flight: list[int]) -> None:
    for row in [
        *(f"{count} in flight" for count in in_flight),
        "prefill",
        "decode",
        "one candidate",
    ]:
        for name in names[1:]:
            print(timings.ratio(f"{name}, {row}", f"{names[0]}, {row}"))


def report_rates(
    names: list[str], timings: Timings, in_flight: list[int], model: Path, peak_per_s: float
) -> None:
    work = {f"{count} in flight": multiply_adds(model, CANDIDATES) for count in in_flight}
    work["prefill"] = multiply_adds(model, 0)
    print(f"This machine: {peak_per_s / 1e9:.1f} billion float32 multiply-adds a second")
    for row, needed in work.items():
        print(f"\n{row}: {needed / 1e9:.1f} billion multiply-adds a request")
        for name in names:
            seconds = timings.median_s(f"{name}, {row}")
            share = needed / seconds / peak_per_s
            print(f"  {name}: {seconds:.2f} s, {1 / seconds:.3f} a second, {share:.0%} of the rate")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the checkpoint that every server runs")
    parser.add_argument("servers", nargs="+", metavar="NAME=URL", help="URLs without /v1")
    parser.add_argument("--threads", type=int, default=os.cpu_count(), help="that each was given")
    parser.add_argument("--in-flight", type=int, nargs="+", default=[1, 3])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--llama-log", type=Path, help="llama-server's log, for its system_info")
    args = parser.parse_args()
    if not all("=" in entry for entry in args.servers):
        parser.error("give each server as NAME=URL")

    servers = {name: Server(url) for name, url in (entry.split("=", 1) for entry in args.servers)}
    if any(server.model.get("owned_by") == "llamacpp" for server in servers.values()):
        check_llama_server(args.llama_log, args.threads)
    timings = measure(servers, Prompts(args.model), args.in_flight, args.rounds)
    report_ratios(list(servers), timings, args.in_flight)
    if json.loads((args.model / "config.json").read_bytes())["model_type"] == "llama":
        peak_per_s = multiply_adds_per_s(args.threads)
        report_rates(list(servers), timings, args.in_flight, args.model, peak_per_s)
        read_per_s = decoding_bytes(args.model) / timings.median_s(f"{next(iter(servers))}, decode")
        most_per_s = memory_bytes_per_s(args.threads)
        print(
            f"\nThe first server's decoding reads {read_per_s / 1e9:.1f} GB a second:"
            f" {read_per_s / most_per_s:.0%} of this machine's {most_per_s / 1e9:.1f}"
        )


if __name__ == "__main__":
    main()
