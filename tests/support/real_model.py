"""The real model that the tests use. As a script, downloads it and prints its folder."""

import os
from pathlib import Path

REPO = "HuggingFaceTB/SmolLM2-135M-Instruct"


def folder():
    if known := os.environ.get("CORRAL_TEST_MODEL"):
        return Path(known)
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(REPO, allow_patterns=["*.json", "model.safetensors"]))


if __name__ == "__main__":
    print(folder())
