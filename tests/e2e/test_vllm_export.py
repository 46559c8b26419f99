"""`corral export submission --vllm`, read back by transformers, on which vLLM builds."""

import json
import shutil
import subprocess

import pytest
import torch
from playwright.sync_api import expect
from tokenizers import Tokenizer, processors
from transformers import AutoModelForCausalLM, AutoTokenizer, GenerationConfig

from support import real_model
from support.console import sign_in
from support.paths import ROOT
from support.server import HELLO, corral
from support.stand_ins import Repo
from support.tiny_model import adapter, tiny_model, write_folder

SAMPLING = {"temperature": 0, "best_of": 1, "max_output_tokens": 12}
GREEDY = {"quantization": "none", "generation_params": SAMPLING}
HISTORY = [("Ada", "Welcome."), ("Sam", "It's 1024 {{ km }} \\n away?\n")]
CHAT = HELLO | {
    "prompt": "Ada: Hi.",
    "chat_history": [{"sender": name, "message": text} for name, text in HISTORY],
}
MESSAGES = [{"role": "system", "content": CHAT["memory"]}] + [
    {"role": "assistant" if name == "Ada" else "user", "content": text} for name, text in HISTORY
]
NAMES = {"bot_name": "Ada", "user_name": "Sam", "example_prompt": CHAT["prompt"]}


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def exported(server, submission, folder, *flags, **options):
    return server.corral("export", "submission", submission, "--vllm", folder, *flags, **options)


def prompt_in(folder):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    text = tokenizer.apply_chat_template(
        MESSAGES, tokenize=False, add_generation_prompt=True, **NAMES
    )
    return tokenizer, text, tokenizer(text, add_special_tokens=False, return_tensors="pt").input_ids


def check_it_answers_as_corral_does(server, submission, folder, beginning=""):
    exported(server, submission, folder)
    answer = server.post(f"/models/{submission}/chat", CHAT)
    tokenizer, text, ids = prompt_in(folder)
    assert text == beginning + answer["model_input"]
    model, loading = AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, output_loading_info=True
    )
    assert not any(loading.values())
    output = model.generate(ids, output_logits=True, return_dict_in_generate=True)
    written = output.sequences[0, ids.shape[1] :]
    assert (
        tokenizer.decode(written, skip_special_tokens=True).strip()
        == answer["model_output"].strip()
    )
    # With no reward model, the reward is the mean log-probability.
    chosen = torch.cat(output.logits).log_softmax(-1)[range(len(written)), written]
    assert chosen.mean().item() == pytest.approx(answer["candidates"][0]["reward"], abs=1e-3)


def test_an_adapter_with_five_templates_answers_as_it_was_rated(server, hub, tmp_path):
    files = tiny_model(vocabulary=258, tie_word_embeddings=True)
    tokenizer = Tokenizer.from_str(files["tokenizer.json"].decode())
    tokenizer.add_special_tokens(["<s>"])
    tokenizer.post_processor = processors.TemplateProcessing(
        "<s> $A", special_tokens=[("<s>", 257)]
    )
    hub.repos["lab/base"] = Repo(
        files
        | {
            "tokenizer.json": tokenizer.to_str().encode(),
            "generation_config.json": b'{"no_repeat_ngram_size": 1}',
        }
    )
    hub.repos["lab/lora"] = Repo(adapter("lab/base"))
    formatter = {
        "memory_template": ' {{% raw "{bot_name}\'s" \\ é #}} {memory}\r\n',
        "response_template": "\n{bot_name}: ",
    }
    lora = server.deploy(
        "lab/lora",
        formatter=formatter,
        quantization="none",
        generation_params=SAMPLING | {"stopping_words": []},
    )
    check_it_answers_as_corral_does(server, lora, tmp_path / "out", "<s>")


def test_gpt2s_weights_are_written_the_way_round_that_transformers_has_them(server, tmp_path):
    reference = ROOT / "tests/inference/checkpoint/reference/gpt2"
    source = shutil.copytree(reference, tmp_path / "gpt2")
    original = AutoModelForCausalLM.from_pretrained(source)
    original.resize_token_embeddings(257)
    original.save_pretrained(source)
    (source / "tokenizer.json").write_bytes(tiny_model()["tokenizer.json"])
    params = {"max_input_tokens": 24, "max_output_tokens": 4, "best_of": 1, "stopping_words": []}
    exported(
        server, server.deploy(source, formatter="plain", generation_params=params), tmp_path / "out"
    )
    written = AutoModelForCausalLM.from_pretrained(tmp_path / "out").state_dict()
    torch.testing.assert_close(written, original.state_dict(), rtol=0, atol=0)


@pytest.mark.real_weights
def test_smollm2_answers_as_it_was_rated(start, tmp_path):
    server = start()
    check_it_answers_as_corral_does(
        server, server.deploy(real_model.folder(), **GREEDY), tmp_path / "out"
    )


def test_the_folder_has_the_settings_and_says_what_vllm_cannot_do(server, tmp_path):
    params = {"temperature": 0.7, "top_k": 50, "best_of": 4, "stopping_words": ["</s>", *"abcde"]}
    tiny = server.deploy("lab/tiny", reward_repo="lab/critic", generation_params=params)
    folder = tmp_path / "a folder"
    printed = exported(server, tiny, folder).stdout
    for words in ("best of 4 by a reward model", "int8", '["a","b","c","d","e"]'):
        assert words in printed and words in (folder / "README.md").read_text()
    defaults = GenerationConfig.from_pretrained(folder).to_diff_dict()
    assert [
        defaults[name] for name in ("temperature", "top_k", "eos_token_id", "max_new_tokens")
    ] == [0.7, 50, [256], 64]
    assert json.loads((folder / "request.json").read_text())["stop"] == [*"abcde"]

    stand_in = write_folder(
        tmp_path / "bin", {"vllm": b'#!/bin/sh\necho "$PWD" $VLLM_MAX_STOP_STRINGS "$@"'}
    )
    (stand_in / "vllm").chmod(0o755)
    called = subprocess.check_output(
        [folder / "serve.sh", "--port", "1"], env={"PATH": f"{stand_in}:/usr/bin:/bin"}, text=True
    )
    assert called.startswith(f"{folder} 5 serve . --served-model-name={tiny}") and called.endswith(
        "--port 1\n"
    )
    assert "not an empty" in exported(server, tiny, folder, code=2).stderr


def test_only_the_very_files_that_were_rated_are_exported(server, tmp_path):
    source = write_folder(tmp_path / "checkpoint", tiny_model())
    submission = server.deploy(source)
    copy = shutil.copytree(source, tmp_path / "copy")
    (copy / "model.safetensors").write_bytes(b"a later save, which transformers would read first")
    shutil.rmtree(source)
    write_folder(source, tiny_model(1))
    assert "has changed" in exported(server, submission, tmp_path / "out", code=2).stderr
    assert not list(tmp_path.glob("out*"))
    exported(server, submission, tmp_path / "out", "--from", copy)
    assert AutoModelForCausalLM.from_pretrained(tmp_path / "out")


def test_a_private_model_takes_its_owners_key_and_the_callers_own_token(
    server, hub, endpoint, tmp_path
):
    hub.repos["lab/secret"] = Repo(tiny_model(3), token="hf_dana")
    dana, eve = (server.new_key(name, "developer") for name in ("dana", "eve"))
    secret = server.deploy("lab/secret", dana, hf_auth_token="hf_dana")
    command = ["export", "submission", secret, "--vllm", tmp_path / "out"]
    for key, token in (eve, "hf_dana"), (server.key, ""):
        corral(*command, env=server.client_env(key) | {"HF_TOKEN": token}, code=2)
    corral(*command, env=server.client_env(dana) | {"HF_TOKEN": "hf_dana"})
    assert (tmp_path / "out").stat().st_mode & 0o077 == 0
    hosted = server.deploy("good", **endpoint.fields("good"))
    assert "no weights" in exported(server, hosted, tmp_path / "hosted", code=2).stderr


def test_the_page_shows_its_owner_the_command(server, page):
    tiny = server.deploy("lab/tiny")
    page.goto(f"{server.url}/ui/submissions/{tiny}")
    expect(page.locator("#export-command")).to_have_count(0)
    sign_in(page, server, then=f"/ui/submissions/{tiny}")
    expect(page.locator("#export-command code")).to_have_text(
        f"corral export submission {tiny} --vllm ./{tiny}"
    )
