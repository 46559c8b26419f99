"""What Corral sends to vLLM, judged by the code in vLLM's wheel, which cannot serve on a CPU."""

import ast
import json
import os
import subprocess
from pathlib import Path

import pytest

from support import real_model
from support.pages import REAL_PAGES, WRITTEN_PAGE, header
from support.paths import SERVICES, SHARED
from support.server import HELLO
from support.tiny_model import adapter, tiny_model, write_folder

pytestmark = pytest.mark.skipif(
    "CORRAL_TEST_VLLM" not in os.environ, reason="these need vLLM: ./run test long vllm"
)
PROGRAMS = SERVICES.parents[1] / "vllm/bin"
FRONT_END = [PROGRAMS / "python", Path(__file__).with_name("front_end.py")]
OFFLINE = {"HF_HUB_OFFLINE": "1", "VLLM_NO_USAGE_STATS": "1", "VLLM_HOST_IP": "127.0.0.1"}
SETTINGS = {"stress.requests": 1, "pipeline.attempts": 1, "workers.cache_mb": 1}
CONFIGS = sorted((SHARED / "data/model-configs").glob("*.json"))
# Corral's names for parameters, and vLLM's.
NAMES = {"stopping_words": "stop", "best_of": "n", "max_output_tokens": "max_tokens"}
# The ends of every range that Corral accepts.
EXTREMES = [
    {"temperature": 2, "top_p": 1e-300, "min_p": 1, "top_k": 2**31 - 1, "best_of": 16},
    {"temperature": 0.01, "top_p": 1, "min_p": 0, "top_k": 0, "max_output_tokens": 1},
    {"presence_penalty": -2, "frequency_penalty": 2, "repetition_penalty": 0.01},
    {"presence_penalty": 2, "frequency_penalty": -2, "repetition_penalty": 100},
    {"stopping_words": []},
    {"stopping_words": ["\0", " ", "é" * 100, "<|im_start|>", '"\\']},
    {"max_output_tokens": 4096, "max_input_tokens": 32768},
]


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def arena(serve, tmp_path):
    """A server whose vLLM is the front end, and what that made of the last request."""
    program = script(tmp_path / "vllm", f'exec {FRONT_END[0]} {FRONT_END[1]} "$@"')
    file = tmp_path / "requests"
    settings = {"platforms.vllm": program, "platforms.vllm_environment": f"REQUESTS_FILE={file}"}
    return serve(SETTINGS | settings), lambda: json.loads(file.read_text().splitlines()[-1])


def assert_understood(params, understood):
    for name in params.keys() - {"max_input_tokens"}:
        assert understood[NAMES.get(name, name)] == params[name], name


def test_vllm_loads_and_unloads_adapters_and_is_asked_for_each_by_name(arena, tmp_path):
    server, understood = arena
    base = write_folder(tmp_path / "base", tiny_model())
    models = []
    for alpha in (8, 16):
        folder = write_folder(
            tmp_path / f"lora-{alpha}",
            adapter(base, lora_alpha=alpha, target_modules=["down_proj"]),
        )
        models.append(server.deploy(folder, platform="vllm"))

    def asked(model):
        server.post(f"/models/{model}/chat", HELLO)
        return understood()

    first, second = map(asked, models)
    assert sorted([first["model"], second["model"]]) == second["adapters"]
    server.post(f"/models/{models[0]}/teardown")
    assert asked(models[1])["adapters"] == [second["model"]]


@pytest.mark.real_weights
def test_vllm_takes_every_page_and_parameter_as_it_is_meant(arena, tmp_path):
    server, understood = arena
    files = tiny_model(vocabulary=49152, max_position_embeddings=8192)
    files["tokenizer.json"] = (real_model.folder() / "tokenizer.json").read_bytes()
    files["special_tokens_map.json"] = b'{"eos_token": "<|im_end|>"}'
    files["chat_template.jinja"] = b"{% for one in messages %}{{ one.content }}<end>{% endfor %}"
    folder = write_folder(tmp_path / "model", files)

    def chat(params, formatter="pygmalion"):
        model = server.deploy(
            folder, platform="vllm", generation_params=params, formatter=formatter
        )
        return model, server.post(f"/models/{model}/chat", HELLO)

    for page in [WRITTEN_PAGE, *REAL_PAGES]:
        flags = ["--model-repo", folder, "--platform", "vllm", "--wait"]
        model = server.corral("submit", page, *flags).stdout.strip()
        assert server.post(f"/models/{model}/chat", HELLO)["model_output"] == "Hello there."
        assert_understood(ast.literal_eval(header(page)["generation_params"]), understood())

    for params in EXTREMES:
        model, _ = chat(params)
        assert_understood(params, understood())

    long_chat = HELLO | {"chat_history": [{"sender": "Sam", "message": "word " * 100}] * 100}
    server.post(f"/models/{model}/chat", long_chat)
    assert 8000 < understood()["prompt_tokens"] + understood()["max_tokens"] <= 8192

    # The template's end of turn is no token of the model's, so it is one more stopping word.
    words = [f"word {number}" for number in range(32)]
    chat({"stopping_words": words}, "chat_template")
    assert (understood()["stop"], understood()["stop_token_ids"]) == (["<end>", *words], [2])

    for temperature in (0, 1e-9):
        model, answer = chat({"temperature": temperature, "best_of": 4})
        assert (understood()["temperature"], len(answer["candidates"])) == (0, 4)

    model, _ = chat({"best_of": 1})
    body = {"model": model, "messages": [{"role": "user", "content": "Hi"}], "stream": True}
    for seed in (-1, -(2**63), 2**63 - 1):
        events = server.request("POST", "/v1/chat/completions", body | {"seed": seed}).text
        assert "Hello there." in events
        assert 0 <= understood()["seed"] < 2**63 - 16
    refused = server.request("POST", "/v1/chat/completions", body | {"temperature": 2.5})
    assert "at most 2 on the platform vllm" in refused.text


class Recorder:
    """Collects the command lines that servers give vLLM, and has vLLM read them all at once."""

    def __init__(self, serve, folder):
        self.serve, self.folder, self.commands = serve, folder, []
        cards = "for i in 0 1 2 3; do echo $i, GPU-$i, 80000, 80000, 9.0, Card; done"
        script(folder / "nvidia-smi", cards)
        script(folder / "vllm", f"printf '%s\\n' \"$@\" > {folder}/words")

    def start(self, arguments=""):
        settings = SETTINGS | {"workers.device": "cpu"}
        settings["platforms.vllm_arguments"] = json.dumps(arguments.split())
        path = f"{self.folder}:{os.environ['PATH']}"
        return self.serve(settings, PATH=path, CUDA_VISIBLE_DEVICES=None)

    def submit(self, server, files, **fields):
        model = write_folder(self.folder / f"model{len(self.commands)}", files)
        record = server.settled(server.submit(model, platform="vllm", **fields))
        command, _, *options = (self.folder / "words").read_text().splitlines()
        (self.folder / "words").unlink()
        self.commands.append([command, str(model), *options])
        return record

    def understood(self):
        file = self.folder / "commands.json"
        file.write_text(json.dumps(self.commands))
        subprocess.run([*FRONT_END, "parse", file], env=os.environ | OFFLINE, check=True)
        return json.loads(file.read_text())


@pytest.fixture
def recorder(serve, tmp_path):
    return Recorder(serve, tmp_path)


def test_vllm_reads_the_command_line_as_corral_does(recorder):
    files = tiny_model() | {"generation_config.json": b'{"temperature": 0.3, "top_k": 5}'}
    cases = [
        ("", {}),
        ("-tp 2 --pipeline_parallel_size=2", {"gpus": 4}),
        ("-dp=3 --max-model-len 1K", {"gpus": 3, "context": 1024}),
        ("--tensor-parallel 2 --gpu-memory-utilization 0.45", {"gpus": 2, "gpu_share": 0.45}),
        ("--device-memory-utilization=0.3", {"gpu_share": 0.3}),
    ]
    usual = {"gpus": 1, "gpu_share": None, "context": 2048, "quantization": "fp8_per_tensor"}
    usual |= {"repo_defaults": {}, "remote_code": False}
    for arguments, expected in cases:
        record = recorder.submit(recorder.start(arguments), files, quantization="fp8")
        assert record["gpu_counts"] == {"Card": (usual | expected)["gpus"]}
    assert recorder.understood() == [usual | expected for _, expected in cases]


@pytest.mark.skipif(not CONFIGS, reason="../shared/data/model-configs is absent")
def test_vllm_accepts_the_command_line_for_real_models(recorder):
    server = recorder.start()
    chat_models = [one for one in CONFIGS if "ForSequenceClassification" not in one.read_text()]
    for config in chat_models:
        recorder.submit(server, tiny_model() | {"config.json": config.read_bytes()})
    understood = zip(chat_models, recorder.understood(), strict=True)
    errors = {config.stem: one["error"] for config, one in understood if "error" in one}
    # Corral never lets it run a repo's code, which this one's model type needs.
    assert "contains custom code" in errors.pop("Phi-4-mini-reasoning")
    assert errors == {}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "RuntimeError: Failed to infer device type"),
        ({"arguments": "--no-such-option"}, "unrecognized arguments: --no-such-option"),
        ({"arguments": "--max-model-len=4096"}, "is greater than the derived max_model_len"),
        # The wheel has no kernels for a CPU, so a process below the engine's dies.
        ({"arguments": "--enforce-eager"}, "no attribute 'init_cpu_memory_env'"),
    ],
    ids=["device", "option", "config", "engine"],
)
def test_a_failed_start_of_the_real_program_names_its_cause(serve, settings, cause):
    settings = settings and settings | {"environment": "VLLM_TARGET_DEVICE=cpu"}
    settings = {f"platforms.vllm_{key}": value for key, value in settings.items()}
    server = serve(SETTINGS | settings | {"platforms.vllm": PROGRAMS / "vllm"})
    assert cause in server.settled(server.submit("lab/tiny", platform="vllm"))["status_reason"]
