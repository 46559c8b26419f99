"""Starting Corral, and reading its memory and time from Linux's /proc."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from workload import Server

CORRAL = Path(os.environ.get("CORRAL_BUILD_DIR", Path(__file__).parents[1] / "build"), "corral")


def peak_memory_bytes(pid: int) -> int:
    """The most that was ever resident, mapped files included; 0 once the process has ended."""
    found = re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return 1024 * int(found[1]) if found else 0


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def folder_bytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.glob("*.safetensors"))


@contextmanager
def worker(model: Path, *flags: str) -> Iterator[tuple[Server, int]]:
    """A running worker and its process id."""
    command = [str(CORRAL), "worker", "--model", str(model), "--port", "0"]
    command += ["--device", "cpu", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            line = process.stdout.readline()
            if not line:
                raise SystemExit("The worker did not start.")
            yield Server(line.split()[-1]), process.pid
        finally:
            process.terminate()
