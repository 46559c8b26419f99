"""The real program, with little memory and time. Past either cap it dies, and the test fails."""

import subprocess

from support.paths import CORRAL
from support.sanitizers import not_sanitized

needs_caps = not_sanitized("a sanitizer cannot start under a cap on address space")


def capped(*command, memory_mb=600, cpu_s=20):
    """The command, for Popen. Its children inherit the caps."""
    # Each arena of malloc takes 64 MB of addresses, and their number depends on the machine.
    caps = [f"--as={memory_mb << 20}", f"--cpu={cpu_s}", "--core=0"]
    return ["env", "MALLOC_ARENA_MAX=1", "prlimit", *caps, *map(str, command)]


def refusal(*arguments, program=CORRAL, stdin="", **caps):
    """The one short line with which the program refuses."""
    command = capped(program, *arguments, **caps)
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=300)
    assert done.returncode == 2, (done.returncode, done.stderr[-500:])
    (line,) = done.stderr.splitlines()
    assert len(line) < 400
    return line
