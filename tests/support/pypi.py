"""Packages that conda-forge lacks, or that must not be in the tests' own environment."""

import fcntl
import subprocess
import sys


def install(folder, packages):
    """Installs just these, unless they are there. Returns the folder to put on Python's path."""
    marker = folder / "installed.txt"
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # another process of the tests may be installing
        if not marker.exists() or marker.read_text().split() != packages:
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
            subprocess.run([*pip, "--upgrade", "--target", folder, *packages], check=True)
            marker.write_text("\n".join(packages))
    return folder
