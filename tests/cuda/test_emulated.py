"""The worker and the server with the CUDA back end, on the emulation. No GPU is involved."""

import os
import subprocess
from pathlib import Path

import httpx
import pytest

import support.server
from support.paths import BUILD, CORRAL
from support.scripted_model import tiny_guard
from support.server import HELLO, eventually
from support.stand_ins import Repo
from support.tiny_model import tiny_model, write_folder

EMULATED = BUILD / "tests" / "cuda" / "corral_emulated"
SHORT = {"max_output_tokens": 3, "max_input_tokens": 128, "best_of": 2}
ON_GPUS = {"stress.requests": 1, "pipeline.attempts": 1}
# Index, UUID, total and free MiB, compute capability, name. The emulation goes by the UUID.
CARDS = [
    "0, GPU-small-ampere, 24000, 24000, 8.6, NVIDIA Small Card",
    "1, GPU-busy, 80000, 9000, 9.0, NVIDIA Test Card",
    "2, GPU-idle, 80000, 20000, 9.0, NVIDIA Test Card",
]
OLD_CARD = "0, GPU-old, 32000, 32000, 7.0, NVIDIA Old Card"
LAPTOP_CARD = "0, GPU-laptop, 8000, 8000, 8.9, NVIDIA Laptop Card"


@pytest.fixture
def model(tmp_path):
    return write_folder(tmp_path / "tiny", tiny_model())


def worker(model, *flags, card="hopper"):
    return subprocess.Popen(
        [EMULATED, "worker", "--model", model, "--port", "0", *flags],
        env=os.environ | {"CUDA_VISIBLE_DEVICES": card},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def likeliest(model, *flags, card="hopper"):
    """The log-probabilities of a greedy reply's tokens."""
    with worker(model, *flags, card=card) as process:
        try:
            line = process.stdout.readline()
            assert line, process.stderr.read()
            body = {"prompt": "A prompt that is longer than one page.", "temperature": 0}
            body |= {"max_tokens": 3, "logprobs": 0, "ignore_eos": True}
            url = line.split()[-1] + "/v1/completions"
            reply = httpx.post(url, json=body, timeout=300, trust_env=False)
            return reply.json()["choices"][0]["logprobs"]["token_logprobs"]
        finally:
            process.terminate()


def refusal(model, *flags, card="hopper"):
    with worker(model, "--device", "cuda", *flags, card=card) as process:
        try:
            assert process.wait(300) == 2
            return process.stderr.read()
        finally:
            process.kill()


def test_each_quantization_is_near_the_cpu_and_the_default_is_the_cards_best(model):
    cpu = likeliest(model, "--device", "cpu", "--quantization", "none")
    cuda = {
        kind: likeliest(model, "--device", "cuda", "--quantization", kind)
        for kind in ("none", "int8", "fp8")
    }
    for kind, tolerance in [("none", 0.02), ("int8", 0.03), ("fp8", 0.15)]:
        assert cuda[kind] == pytest.approx(cpu, abs=tolerance)
        assert cuda[kind] != cpu
    assert likeliest(model) == cuda["fp8"] != cuda["int8"]
    assert likeliest(model, "--device", "cuda", card="ampere") == cuda["int8"]
    assert likeliest(model, "--quantization", "none", card="-1") == cpu


@pytest.mark.parametrize(
    ("card", "flags", "words"),
    [
        ("faulty", [], "disagrees with the CPU"),
        ("-1", [], "There is no NVIDIA GPU"),
        ("ampere", ["--quantization", "fp8"], "has no FP8"),
    ],
)
def test_a_card_that_cannot_serve_is_refused(model, card, flags, words):
    assert words in refusal(model, *flags, card=card)


def test_an_int8_artifact_stays_int8(model, tmp_path):
    artifact = tmp_path / "artifact"
    subprocess.run([CORRAL, "quantize", model, artifact], check=True, capture_output=True)
    cuda = ["--device", "cuda"]
    assert likeliest(artifact, *cuda) == likeliest(model, *cuda, "--quantization", "int8")
    assert "int8 weights; for quantization fp8" in refusal(artifact, "--quantization", "fp8")


@pytest.fixture
def with_cards(tmp_path, monkeypatch):
    """Gives a PATH on which nvidia-smi prints those lines."""
    monkeypatch.setattr(support.server, "CORRAL", EMULATED)

    def path(lines):
        (tmp_path / "nvidia-smi").write_text(
            "\n".join(["#!/bin/sh", *(f"echo {x}" for x in lines)])
        )
        (tmp_path / "nvidia-smi").chmod(0o755)
        return f"{tmp_path}:{os.environ['PATH']}"

    return path


def placed(server):
    """The GPU and the quantization of each worker."""
    found = []
    for child in server.children():
        variables = Path(f"/proc/{child}/environ").read_text().split("\0")
        [gpu] = [one.split("=")[1] for one in variables if one.startswith("CUDA_VISIBLE_DEVICES=")]
        command = Path(f"/proc/{child}/cmdline").read_text().split("\0")
        found.append((gpu, command[command.index("--quantization") + 1]))
    return sorted(found)


def test_a_server_puts_each_worker_on_the_roomiest_of_its_largest_cards(serve, with_cards):
    server = serve(ON_GPUS, PATH=with_cards(CARDS), CUDA_VISIBLE_DEVICES=None)
    tiny = server.deploy("lab/tiny", generation_params=SHORT, reward_repo="lab/critic")
    record = server.get(f"/models/{tiny}")
    assert (record["platform"], record["quantization"]) == ("native", "fp8")
    assert record["gpu_counts"] == {"NVIDIA Test Card": 1}
    assert "on the CPU" not in server.log(tiny)
    # Two short replies of so small a model are sometimes the same.
    pairs = (server.post(f"/models/{tiny}/chat", HELLO)["candidates"] for _ in range(20))
    first, second = next(pair for pair in pairs if pair[0]["text"] != pair[1]["text"])
    assert first["reward"] != second["reward"]

    with_cards([line.replace("9000", "70000") for line in CARDS])
    server.deploy("lab/tiny", generation_params=SHORT, quantization="none")
    assert placed(server) == [("GPU-busy", "none"), ("GPU-idle", "fp8"), ("GPU-idle", "int8")]
    assert len(list((server.data / "artifacts").iterdir())) == 2  # fp8 is made from none's


def test_a_guard_model_judges_on_the_gpu(serve, with_cards, hub, endpoint, tmp_path):
    hub.repos["lab/guard"] = Repo(tiny_guard())
    prompt = tmp_path / "prompt.txt"
    prompt.write_text("Judge: {conversation}")
    safety = {"judge": "lab/guard", "format": "llamaguard", "prompt": prompt, "samples": 2}
    settings = ON_GPUS | {f"safety.{name}": value for name, value in safety.items()}
    server = serve(settings, PATH=with_cards(CARDS), CUDA_VISIBLE_DEVICES=None)
    hosted = server.deploy("hosted", **endpoint.fields("hosted"))
    eventually(lambda: any(words in server.log(hosted) for words in ("score: ", "held up")))
    assert "held up" not in (log := server.log(hosted)), log
    record = server.measured(hosted, "family_friendly")
    assert (record["family_friendly"]["samples"], record["family_friendly_score"]) == (2, 1)
    assert placed(server) == [("GPU-idle", "int8")]


def test_a_server_keeps_to_its_visible_cards_and_to_what_they_can_do(serve, with_cards):
    server = serve(ON_GPUS, PATH=with_cards(CARDS), CUDA_VISIBLE_DEVICES="0")
    tiny = server.deploy("lab/tiny", generation_params=SHORT)
    assert server.get(f"/models/{tiny}")["gpu_counts"] == {"NVIDIA Small Card": 1}
    assert placed(server) == [("GPU-small-ampere", "int8")]
    body = {"model_repo": "lab/tiny", "quantization": "fp8"}
    assert "has no FP8" in server.request("POST", "/models/submit", body).json()["detail"]


@pytest.mark.parametrize(
    ("device", "card", "gpu_counts"),
    [
        ("auto", OLD_CARD, {}),
        ("auto", LAPTOP_CARD, {}),
        ("cuda", LAPTOP_CARD, {"NVIDIA Laptop Card": 1}),
        ("cpu", CARDS[2], {}),
    ],
)
def test_a_server_takes_a_small_card_only_if_told_to(serve, with_cards, device, card, gpu_counts):
    settings = ON_GPUS | {"workers.device": device}
    server = serve(settings, PATH=with_cards([card]), CUDA_VISIBLE_DEVICES=None)
    tiny = server.deploy("lab/tiny", generation_params=SHORT)
    assert server.get(f"/models/{tiny}")["gpu_counts"] == gpu_counts
    [child] = server.children()
    assert (
        f"--device\0{'cuda' if gpu_counts else 'cpu'}" in Path(f"/proc/{child}/cmdline").read_text()
    )


def test_the_cards_memory_is_the_workers_budget(serve, with_cards):
    cards = [f"{i}, GPU-{i}, 100, 100, 9.0, NVIDIA Tiny Card" for i in range(3)]
    server = serve({"workers.device": "cuda"}, PATH=with_cards(cards), CUDA_VISIBLE_DEVICES="0,2")
    refused = server.request("POST", "/models/submit", {"model_repo": "lab/tiny"})
    assert "200 MiB" in refused.json()["detail"]


@pytest.mark.parametrize(
    ("device", "cards", "words"),
    [
        ("cuda", [], "lists no GPU"),
        ("cuda", [OLD_CARD], "older than Ampere"),
        ("tpu", [], "must be one of auto, cpu, cuda"),
    ],
)
def test_a_server_refuses_a_device_that_it_lacks(with_cards, tmp_path, device, cards, words):
    command = [EMULATED, "serve", "--data", tmp_path / "data", "--port", "0"]
    done = subprocess.run(
        [*command, "--set", f"workers.device={device}"],
        env=os.environ | {"PATH": with_cards(cards), "CUDA_VISIBLE_DEVICES": "0"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 2
    assert words in done.stderr
