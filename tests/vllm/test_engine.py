"""Corral on a vLLM that can generate text, whose program CORRAL_TEST_VLLM_ENGINE names."""

import ast
import json
import os

import pytest
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM

from support import real_model
from support.pages import REAL_PAGES, WRITTEN_PAGE, header
from support.server import HELLO, eventually

PROGRAM = os.environ.get("CORRAL_TEST_VLLM_ENGINE")
pytestmark = [
    pytest.mark.skipif(not PROGRAM, reason="set CORRAL_TEST_VLLM_ENGINE to a vllm that can serve"),
    pytest.mark.real_weights,
]


@pytest.fixture
def server(serve):
    settings = {
        "platforms.vllm": PROGRAM,
        "platforms.vllm_arguments": "--dtype=float32,--enforce-eager",
        "workers.device": "cpu",
        "workers.cache_mb": 1024,
        "stress.requests": 1,
        "arena.reply_timeout_s": 500,  # on a CPU, it compiles its sampler as requests need it
        "pipeline.attempts": 1,
    }
    return serve(settings, CUDA_VISIBLE_DEVICES=None)


def deploy(server, platform="vllm", **params):
    fields = {"platform": platform, "quantization": "none", "generation_params": params}
    return server.deploy(real_model.folder(), **fields)


def candidates(server, model):
    def answer():
        response = server.request("POST", f"/models/{model}/chat", HELLO)
        # One page asks for a single token, which is often white space.
        assert response.is_success or "reply is empty" in response.text, response.text
        return response.is_success and response.json()["candidates"]

    return eventually(answer)


def check_pages(server):
    for page in [WRITTEN_PAGE, *REAL_PAGES]:
        flags = ["--model-repo", real_model.folder(), "--platform", "vllm", "--wait"]
        model = server.corral("submit", page, *flags).stdout.strip()
        params = ast.literal_eval(header(page)["generation_params"])
        texts = [one["text"] for one in candidates(server, model)]
        assert len(texts) == params["best_of"]
        assert any(texts)
        assert not any(word in text for word in params["stopping_words"] for text in texts)


def check_against_the_native_engine(server):
    words = [f"word {number}" for number in range(31)]
    penalties = {"presence_penalty": 1, "frequency_penalty": 1, "repetition_penalty": 1.3}
    ours, theirs = [], []
    for params in ({}, {"stopping_words": [*words, "ndly gu"]}, penalties):
        params = {"temperature": 0, "best_of": 1, "max_output_tokens": 24} | params
        greedy = deploy(server, **params)
        theirs += candidates(server, greedy)
        ours += candidates(server, deploy(server, "native", **params))

    body = {"model": greedy, "messages": [{"role": "user", "content": "Hi"}]}
    whole = server.post("/v1/chat/completions", body)["choices"][0]["message"]["content"]
    events = server.request("POST", "/v1/chat/completions", body | {"stream": True}).text
    chunks = [json.loads(line[5:]) for line in events.splitlines() if line.startswith("data: {")]
    assert "".join(one["choices"][0]["delta"].get("content") or "" for one in chunks) == whole != ""
    assert len({one["text"] for one in ours}) == 3
    for their, our in zip(theirs, ours, strict=True):
        assert their["text"] == our["text"]
        assert their["reward"] == pytest.approx(our["reward"], abs=0.02)


def test_it_runs_every_page_and_means_the_same_as_the_native_engine(server):
    """One test, since vLLM takes minutes to start."""
    check_pages(server)
    check_against_the_native_engine(server)


def test_adapters_share_one_worker_and_answer_as_on_the_native_engine(server, tmp_path):
    def replies(platform):
        params = {"temperature": 0, "best_of": 1, "max_output_tokens": 12}
        fields = {"platform": platform, "quantization": "none", "generation_params": params}
        models = [server.deploy(folder, **fields) for folder in folders]
        assert "Reusing the running worker" in server.log(models[1])
        answers = [candidates(server, model)[0] for model in models]
        server.post(f"/models/{models[0]}/teardown")
        assert candidates(server, models[1])[0]["text"] == answers[1]["text"]
        return answers

    torch.manual_seed(0)
    folders = [tmp_path / "first", tmp_path / "second"]
    for folder in folders:
        base = AutoModelForCausalLM.from_pretrained(real_model.folder())
        config = LoraConfig(r=8, target_modules="all-linear", init_lora_weights=False)
        get_peft_model(base, config).save_pretrained(folder)
    theirs, ours = replies("vllm"), replies("native")
    assert ours[0]["reward"] != pytest.approx(ours[1]["reward"], abs=0.02)
    for their, our in zip(theirs, ours, strict=True):
        assert their["text"] == our["text"]
        assert their["reward"] == pytest.approx(our["reward"], abs=0.01)
