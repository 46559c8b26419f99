r"""Times running servers in turns on the same workload, and compares the others with the first.

It sends token ids, and stops if a reply has the wrong number of choices or tokens. Prefill is the
time to a stream's first token, and decode is the rest of that stream.

The figures in docs/performance.md are for OpenVINO GenAI 2026.4.1, CTranslate2 4.9.4, and the
llama.cpp in llama-cpp-python 0.3.38's source package. Build llama-server on the machine that runs
it, since some packaged builds lack AVX2. OpenVINO's export needs PyTorch 2.9, so give it an
environment of its own.

  cmake -S llama.cpp -B llama-build && cmake --build llama-build --target llama-server
  python llama.cpp/convert_hf_to_gguf.py MODEL --outtype q8_0 --outfile model.gguf
  pip install openvino-genai 'optimum-intel[openvino]' nncf accelerate 'torch==2.9.*' ctranslate2
  pip uninstall openvino-telemetry
  optimum-cli export openvino -m MODEL --task text-generation-with-past --weight-format int8 ov
  ct2-transformers-converter --model MODEL --quantization int8 --output_dir ct2

  build/corral worker --model MODEL --threads 2 --port 8000 &
  llama-build/bin/llama-server -m model.gguf -t 2 --port 8001 \
    -np 8 -c 12288 -no-kvu -fa on -cram 0 -lv 4 --log-file llama.log &
  MALLOC_ARENA_MAX=1 MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=8000000000 \
    python bench/ctranslate2_server.py ct2 --threads 2 --port 8002 &
  python bench/openvino_server.py ov --threads 2 --port 8003 &

  python bench/compare.py MODEL --threads 2 --llama-log llama.log \
    corral=http://127.0.0.1:8000 llama-server=http://127.0.0.1:8001 \
    ctranslate2=http://127.0.0.1:8002 openvino=http://127.0.0.1:8003

For 3 in flight, llama-server needs -np 24 -c 30720. On Zen 1, an 8-bit cache and batches of 128
tokens made it slower. A unified float32 cache made it a fifth faster, but it then answered "Invalid
input batch" within a few requests. OpenVINO and CTranslate2 both compute the prompt once for all
candidates. The MALLOC settings spare CTranslate2 page faults, and its MKL back end was slower.
"""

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
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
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
