import json
import os
import shutil
import signal
from pathlib import Path

import pytest
from safetensors.numpy import load_file

import support.server
from support import real_model
from support.gguf_model import write_gguf
from support.paths import BUILD, CORRAL, SERVICES
from support.server import HELLO, eventually, is_alive
from support.stand_ins import Repo
from support.tiny_model import DOWN, TARGET, UP, adapter, tiny_model, write_folder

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
    card = "$i, GPU-card$i, 80000, 80000, 9.0, NVIDIA Test Card"
    scripts = {
        "nvidia-smi": f"for i in 0 1; do echo {card}; done",
        "vllm": f'echo "$@" > {tmp_path}/arguments; for port; do :; done\n'
        f"sleep 600 & echo $! > {tmp_path}/engine\n"  # vLLM's engine is a child of its own
        'case "$*" in *--enable-lora*) adapters="--adapters $(dirname "$2")" ;; esac\n'
        f'CORRAL_WORKER_KEY=$VLLM_API_KEY exec {CORRAL} worker --model "$2" --port "$port"'
        " $adapters",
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


def variables_of(process_id):
    text = Path(f"/proc/{process_id}/environ").read_text()
    return dict(line.split("=", 1) for line in text.split("\0") if line)


def test_each_vllm_worker_gets_a_card_and_its_variables_and_a_third_waits(serve, hub, gpu_machine):
    for seed, name in enumerate(("lab/second", "lab/third"), 1):
        hub.repos[name] = Repo(tiny_model(seed))
    settings = {"workers.device": "cpu", "platforms.vllm_environment": '["NCCL_DEBUG=a,b $HOME"]'}
    server = serve(settings, PATH=gpu_machine, CUDA_VISIBLE_DEVICES=None, SERVERS_OWN="1")
    short = {"generation_params": {"max_output_tokens": 4}}
    first = server.deploy("lab/tiny", **short)
    server.deploy("lab/second", **short)
    assert "84 GB on GPUs" in server.log(first)

    def cards():
        workers = [variables_of(child) for child in server.children()]
        assert all(one["NCCL_DEBUG"] == "a,b $HOME" for one in workers)
        assert not any("SERVERS_OWN" in one for one in workers)
        return sorted(one["CUDA_VISIBLE_DEVICES"] for one in workers)

    assert cards() == ["GPU-card0", "GPU-card1"]
    third = server.submit("lab/third", **short)
    eventually(lambda: server.get(f"/models/{third}").get("queue_position") == 1)
    server.post(f"/models/{first}/teardown")
    assert server.settled(third)["status"] == "deployed"
    assert cards() == ["GPU-card0", "GPU-card1"]


def test_a_native_worker_moves_to_give_vllm_a_card_and_fails_no_reply(
    serve, hub, gpu_machine, tmp_path, monkeypatch
):
    monkeypatch.setattr(support.server, "CORRAL", BUILD / "tests/cuda/corral_emulated")
    hub.repos["lab/second"] = Repo(tiny_model(1))
    server = serve({"stress.requests": 1}, PATH=gpu_machine, CUDA_VISIBLE_DEVICES=None)
    short = {"generation_params": {"max_output_tokens": 8, "best_of": 2, "stopping_words": []}}
    moved = server.deploy("lab/tiny", **short)
    driver = tmp_path / "nvidia-smi"
    driver.write_text(driver.read_text().replace("80000, 9.0", "7${i}000, 9.0"))
    server.deploy("lab/second", **short)

    def cards():
        workers = [variables_of(child) for child in server.children()]
        return sorted((one["CUDA_VISIBLE_DEVICES"], "VLLM_API_KEY" in one) for one in workers)

    assert cards() == [("GPU-card0", False), ("GPU-card1", False)]
    driver.write_text(driver.read_text().replace("7${i}000", "70000"))
    on_vllm = server.submit("lab/tiny", platform="vllm", **short)
    while server.get(f"/models/{on_vllm}")["status"] == "pending":
        server.post(f"/models/{moved}/chat", HELLO)
    server.post(f"/models/{on_vllm}/chat", HELLO)
    server.post(f"/models/{moved}/chat", HELLO)
    assert cards() == [("GPU-card0", True), ("GPU-card1", False), ("GPU-card1", False)]
    assert "left its GPU" in server.log(moved)


def test_gpus_that_are_hidden_from_the_server_are_hidden_from_vllm(serve, gpu_machine):
    server = serve(PATH=gpu_machine, CUDA_VISIBLE_DEVICES="")
    server.deploy("lab/tiny", platform="vllm", generation_params={"max_output_tokens": 4})
    assert variables_of(*server.children())["CUDA_VISIBLE_DEVICES"] == ""


def test_an_adapter_on_vllm_is_exported_merged_with_its_base(serve, gpu_machine, tmp_path):
    server = serve({"workers.device": "cpu"}, PATH=gpu_machine, CUDA_VISIBLE_DEVICES=None)
    base = write_folder(tmp_path / "base", tiny_model())
    lora = write_folder(tmp_path / "lora", adapter(base))
    tuned = server.deploy(lora, platform="vllm", generation_params={"max_output_tokens": 4})
    server.corral("export", "submission", tuned, "--vllm", tmp_path / "out")
    name = f"{TARGET}.weight"
    before = load_file(base / "model-00002-of-00002.safetensors")[name]
    after = load_file(tmp_path / "out/model.safetensors")[name]
    assert after == pytest.approx(before + 2 * UP.T @ DOWN, abs=1e-5)


def test_vllm_may_be_a_script_that_sends_its_output_elsewhere(serve, gpu_machine, tmp_path):
    program = tmp_path / "vllm"
    program.write_text(program.read_text().replace("\n", f"\nexec > {tmp_path}/log 2>&1\n", 1))
    server = serve({"workers.device": "cpu"}, PATH=gpu_machine, CUDA_VISIBLE_DEVICES=None)
    tiny = server.deploy("lab/tiny", generation_params={"max_output_tokens": 4})
    server.post(f"/models/{tiny}/chat", HELLO)
    assert "listening on" in (tmp_path / "log").read_text()


def test_the_operator_sees_why_a_vllm_that_was_serving_ended(serve, gpu_machine):
    server = serve({"workers.device": "cpu"}, PATH=gpu_machine, CUDA_VISIBLE_DEVICES=None)
    tiny = server.deploy("lab/tiny", generation_params={"max_output_tokens": 4})
    [worker] = server.children()
    last_words = "ValueError: no room\nEngineDeadError: See above for the root cause.\n"
    Path(f"/proc/{worker}/fd/1").write_text(last_words)
    server.post(f"/models/{tiny}/chat", HELLO)
    os.kill(worker, signal.SIGKILL)
    eventually(lambda: "restarting it" in server.log(tiny))
    assert "had reported: ValueError: no room" in server.output()
    assert "no room" not in server.log(tiny)


def test_a_temperature_that_vllm_would_refuse_is_refused_at_submission(serve, gpu_machine):
    server = serve({"workers.device": "cpu"}, PATH=gpu_machine, CUDA_VISIBLE_DEVICES=None)
    hot = {"generation_params": {"temperature": 2.5}}
    assert "at most 2 on the platform vllm" in refusal(server, "lab/tiny", **hot)
    assert server.model_files() == []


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
