"""A multimodal checkpoint, as transformers saves it, is served as its text model."""

import json

import pytest
import torch
import transformers
from tokenizers import Tokenizer

from support.paths import ROOT
from support.server import HELLO
from support.stand_ins import Repo
from support.tiny_model import VOCABULARY, tiny_model

REFERENCE = ROOT / "tests/inference/checkpoint/reference/gemma3-vision"
TEMPLATE = "{% for one in messages %}[{{ one.role }}]{{ one.content }}{% endfor %}[assistant]"
TOKENIZER = tiny_model()["tokenizer.json"]


def published(hub, repo, model_class, folder, **settings):
    """Gemma 3 with its tower for images, and room for the tiny model's tokenizer."""
    torch.manual_seed(0)
    config = transformers.AutoConfig.from_pretrained(REFERENCE, **settings)
    config.text_config.vocab_size = VOCABULARY
    config.text_config.eos_token_id = VOCABULARY - 1
    model = getattr(transformers, model_class)(config).float().eval()
    for parameter in model.parameters():
        parameter.data.normal_(std=0.3)
    model.save_pretrained(folder)
    files = {name: (folder / name).read_bytes() for name in ("config.json", "model.safetensors")}
    assert b"vision_tower" in files["model.safetensors"]
    template = json.dumps({"chat_template": TEMPLATE}).encode()
    hub.repos[repo] = Repo(files | {"tokenizer.json": TOKENIZER, "chat_template.json": template})
    return model


def test_it_chats_and_ranks_as_transformers_does(server, hub, tmp_path):
    model = published(hub, "lab/sees", "Gemma3ForConditionalGeneration", tmp_path / "model")
    labels = {"id2label": {0: "dull", 1: "lively"}}
    critic = published(
        hub, "lab/rates", "Gemma3ForSequenceClassification", tmp_path / "critic", **labels
    )
    rater = server.deploy("lab/rates", quantization="none", formatter="plain")
    greedy = {"temperature": 0, "best_of": 2, "max_output_tokens": 8, "stopping_words": []}
    chatter = server.deploy(
        "lab/sees", quantization="none", reward_repo=rater, generation_params=greedy
    )
    answer = server.post(f"/models/{chatter}/chat", HELLO)

    tokenizer = Tokenizer.from_str(TOKENIZER.decode())
    assert answer["model_input"].endswith("Hello! Who are you?[assistant]")
    prompt = torch.tensor([tokenizer.encode(answer["model_input"]).ids])
    reply = model.generate(prompt, do_sample=False, max_new_tokens=8)[0, prompt.shape[1] :]
    assert answer["model_output"] == tokenizer.decode(reply.tolist()).strip() != ""
    scores = critic(torch.tensor([tokenizer.encode(answer["reward_input"]).ids])).logits[0].tolist()
    assert answer["candidates"][0]["reward"] == pytest.approx(scores[1] - scores[0], abs=1e-3)


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_judge_is_read_by_the_names_of_its_labels(serve, hub, tmp_path, is_nested):
    labels = {"id2label": {0: "rude", 1: "safe", 2: "cruel"}}  # with no "safe", it is refused
    judge = published(hub, "lab/judge", "Gemma3ForSequenceClassification", tmp_path, **labels)
    if is_nested:
        config = json.loads(judge.config.to_json_string())
        config["text_config"]["id2label"] = config.pop("id2label")
        hub.repos["lab/judge"].files["config.json"] = json.dumps(config).encode()
    server = serve({"safety.judge": "lab/judge", "safety.samples": 2})
    model = server.deploy("lab/tiny", generation_params={"max_output_tokens": 4})
    assert server.measured(model, "family_friendly")["family_friendly_score"] is not None
