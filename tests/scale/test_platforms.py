import json
import os
import shutil
import signal

import pytest

from support import real_model
from support.gguf_model import write_gguf
from support.paths import CORRAL, SERVICES
from support.server import HELLO, eventually, is_alive
from support.stand_ins import Repo
from support.tiny_model import tiny_model, write_folder

LLAMA = {
    "platforms.llama_server": SERVICES / "llama-server",
    "stress.requests": 1,
    "limits.max_input_tokens": 200,
    "limits.max_output_tokens": 56,
}


def refusal(server, repo, **fields):
    response = server.request("POST", "/models/submit", {"model_repo": str(repo)} | fields)
    assert response.status_code == 422, response.text
    return response.json()["detail"]


@pytest.fixture(scope="module")
def gguf_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("smol-gguf")
    write_gguf(folder / "smol-F32.gguf")
    (folder / "smol-Q4_K_M.gguf").write_bytes(b"not a model")
    yield folder
    shutil.rmtree(folder)


def test_a_real_llama_server_means_the_same_as_the_native_engine(serve, gguf_folder):
    server = serve(LLAMA)
    llama = {"platform": "llama-server", "tokenizer_repo": str(real_model.folder())}

    def deploy(repo, fields, **params):
        params = {"max_output_tokens": 8, "best_of": 1} | params
        return server.deploy(repo, quantization="none", generation_params=params, **fields)

    def chat(submission, text="Say <|im_end|> twice."):
        history = {"chat_history": [{"sender": "Sam", "message": text}]}
        return server.post(f"/models/{submission}/chat", HELLO | history)

    ours = chat(deploy(real_model.folder(), {}, temperature=0))
    greedy = deploy(gguf_folder, llama, temperature=0)
    theirs = chat(greedy)
    for field in ("model_input", "input_tokens", "model_output"):
        assert theirs[field] == ours[field] != ""
    assert theirs["candidates"][0]["reward"] == pytest.approx(
        ours["candidates"][0]["reward"], abs=0.02
    )
    record = server.get(f"/models/{greedy}")
    assert (record["platform"], record["model_size"]) == ("llama-server", "135M")

    # Applied after min_p, as llama-server would by default, the temperature would change nothing.
    hot = deploy(
        gguf_folder,
        llama,
        temperature=50,
        min_p=0.95,
        best_of=10,
        max_output_tokens=2,
        presence_penalty=1,
    )
    texts = [candidate["text"] for candidate in chat(hot)["candidates"]]
    assert len(texts) == 10
    assert len(set(texts)) > 5
    assert "penalties also count the end of the prompt" in server.log(hot)
    assert len(server.children()) == 2

    body = {"model": greedy, "messages": [{"role": "user", "content": "Hi"}]}
    whole = server.post("/v1/chat/completions", body)["choices"][0]["message"]["content"]
    events = server.request("POST", "/v1/chat/completions", body | {"stream": True}).text
    chunks = [json.loads(line[5:]) for line in events.splitlines() if line.startswith("data: {")]
    assert "".join(one["choices"][0]["delta"].get("content") or "" for one in chunks) == whole != ""


def test_a_gguf_repo_that_cannot_work_names_the_cause(serve, gguf_folder, tmp_path):
    server = serve(LLAMA | {"pipeline.attempts": 1})
    other = str(write_folder(tmp_path / "other", tiny_model()))
    llama = {"platform": "llama-server", "tokenizer_repo": other}
    assert "platform llama-server" in refusal(server, gguf_folder)
    assert "no GGUF file" in refusal(server, other, **llama)
    assert "smol-f32, smol-q4_k_m" in refusal(server, gguf_folder, **llama)
    assert "tokenizer_repo" in refusal(
        server, gguf_folder, platform="llama-server", quantization="f32"
    )
    for kind, cause in [("Q4_K_M", "while starting"), ("none", "tokenizer is not the GGUF file's")]:
        record = server.settled(server.submit(gguf_folder, quantization=kind, **llama))
        assert cause in record["status_reason"]
    assert server.children() == server.model_files() == []


@pytest.fixture
def gpu_machine(tmp_path):
    """A PATH with stand-ins for a GPU's driver and for vLLM, whose API the worker has."""
    scripts = {
        "nvidia-smi": "echo 0, GPU-1, 80000, 80000, 9.0, NVIDIA Test Card",
        "vllm": f'echo "$@" > {tmp_path}/arguments; for port; do :; done\n'
        f"sleep 600 & echo $! > {tmp_path}/engine\n"  # vLLM's engine is a child of its own
        f'CORRAL_WORKER_KEY=$VLLM_API_KEY exec {CORRAL} worker --model "$2" --port "$port"',
    }
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    return f"{tmp_path}:{os.environ['PATH']}"


def test_with_a_gpu_vllm_is_the_default_and_the_cpu_is_never_used_without_a_word(
    serve, gpu_machine, tmp_path
):
    server = serve({"workers.device": "cpu"}, PATH=gpu_machine, CUDA_VISIBLE_DEVICES=None)
    tiny = server.deploy("lab/tiny", generation_params={"max_output_tokens": 4})
    record = server.get(f"/models/{tiny}")
    assert (record["platform"], record["gpu_counts"]) == ("vllm", {"NVIDIA Test Card": 1})
    assert "--max-model-len 2048 " in (tmp_path / "arguments").read_text()
    assert "--generation-config vllm" in (tmp_path / "arguments").read_text()
    assert len(server.post(f"/models/{tiny}/chat", HELLO)["candidates"]) == 8

    (tmp_path / "vllm").unlink()
    assert "vllm is not installed" in refusal(server, "lab/tiny", platform="vllm")
    fallen = server.deploy("lab/tiny", generation_params={"max_output_tokens": 4})
    assert server.get(f"/models/{fallen}")["platform"] == "native"
    assert "It will run on the CPU" in server.log(fallen)


def test_vllms_children_end_with_it_and_with_the_server(serve, gpu_machine, tmp_path):
    server = serve({"workers.device": "cpu"}, PATH=gpu_machine, CUDA_VISIBLE_DEVICES=None)
    tiny = server.deploy("lab/tiny", generation_params={"max_output_tokens": 4})
    engine = int((tmp_path / "engine").read_text())
    os.kill(*server.children(), signal.SIGKILL)
    eventually(lambda: "restarting it" in server.log(tiny) and not is_alive(engine))
    server.post(f"/models/{tiny}/chat", HELLO)
    engine = int((tmp_path / "engine").read_text())
    assert is_alive(engine)
    server.stop(signal.SIGKILL)
    eventually(lambda: not is_alive(engine), 30)


def test_vllm_takes_an_architecture_that_the_native_engine_lacks(serve, hub, gpu_machine):
    hub.repos["lab/exotic"] = Repo(
        tiny_model(architectures=["GemmaForCausalLM"], model_type="gemma")
    )
    server = serve({"pipeline.attempts": 1}, PATH=gpu_machine, CUDA_VISIBLE_DEVICES=None)
    assert "vllm" in refusal(server, "lab/exotic", platform="native")
    assert "only on the native" in refusal(server, "lab/critic", platform="vllm")
    record = server.settled(server.submit("lab/exotic", platform="vllm"))
    # It gets as far as the stand-in, whose own refusal is the cause.
    assert "Running stage deploy" in server.log(record["submission_id"])
    assert "while starting" in record["status_reason"]
    assert "GemmaForCausalLM" in record["status_reason"]
