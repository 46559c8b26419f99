"""Times `corral quantize` on over 5 GB beside a plain copy. Needs 12 GB of temporary disk space."""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from checkpoints import write_large
from processes import CORRAL, folder_bytes, peak_memory_bytes
from timings import Timings


def run(command: list[str | Path], output: Path) -> tuple[float, int]:
    """The seconds until `output` is on disk, and the peak memory in bytes. Removes `output`."""
    os.sync()
    start = time.perf_counter()
    peak_bytes = 0
    # A child's ru_maxrss starts from its parent's size, so its own peak is read while it runs.
    with subprocess.Popen([*command, output], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak_bytes = max(peak_bytes, peak_memory_bytes(process.pid))
            time.sleep(0.02)
    if process.returncode != 0:
        raise SystemExit(f"{command[0]} exited with {process.returncode}.")
    os.sync()
    elapsed_s = time.perf_counter() - start
    shutil.rmtree(output)
    return elapsed_s, peak_bytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a Llama checkpoint, for its tokenizer")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    timings = Timings()
    peak_bytes = 0
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "source"), Path(folder, "output")
        write_large(args.model, source)
        print(f"checkpoint: {folder_bytes(source) / 1e9:.2f} GB")
        for _ in range(args.rounds):
            timings.add("copy", run(["cp", "-r", "--reflink=never", source], output)[0])
            seconds, used_bytes = run([CORRAL, "quantize", source], output)
            timings.add("quantize", seconds)
            peak_bytes = max(peak_bytes, used_bytes)
    print(timings.ratio("quantize", "copy"))
    print(f"peak memory: {peak_bytes / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
