"""Ids and text equal those of Hugging Face's tokenizers."""

import random
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from inference.tokenizer import driver, samples
from inference.tokenizer.layouts import FAMILIES, VARIANTS, saved
from support import real_model


def assert_equivalent(folder, count):
    theirs = Tokenizer.from_file(str(folder / "tokenizer.json"))
    added = theirs.get_added_tokens_decoder()
    texts = samples.texts(count, sorted(token.content for token in added.values()))
    ids = [encoding.ids for encoding in theirs.encode_batch_fast(texts)]
    few = count // 10
    bare = theirs.encode_batch_fast(texts[:few], add_special_tokens=False)
    # Their skip_special_tokens misses a special token whose spelling the normalizer changes.
    plain = [[id for id in row if id not in added or not added[id].special] for row in ids[:few]]
    inputs = {"encode": texts, "encode_bare": texts[:few], "decode": ids, "decode_bare": ids[:few]}
    expected = {
        "encode": ids,
        "encode_bare": [encoding.ids for encoding in bare],
        "decode": theirs.decode_batch(ids, skip_special_tokens=False),
        "decode_bare": theirs.decode_batch(plain),
    }
    for operation, results in driver.run(folder, inputs).items():
        for given, ours, right in zip(inputs[operation], results, expected[operation], strict=True):
            assert ours == right, f"{operation} of {given!r}"


@pytest.mark.real_weights
def test_smollm2():
    assert_equivalent(real_model.folder(), 10_000)


@pytest.mark.parametrize(
    "repo",
    [
        "openai-community/gpt2",
        "FacebookAI/roberta-base",
        "openai/whisper-tiny",
        "HuggingFaceTB/SmolLM3-3B",
    ],
)
@pytest.mark.real_weights
def test_published(repo, tmp_path):
    (tmp_path / "tokenizer.json").symlink_to(Path(hf_hub_download(repo, "tokenizer.json")))
    assert_equivalent(tmp_path, 10_000)


@pytest.mark.parametrize("name", FAMILIES)
def test_family(name, tmp_path):
    assert_equivalent(saved(FAMILIES[name](), tmp_path), 10_000)


@pytest.mark.parametrize("name", VARIANTS)
def test_variant(name, tmp_path):
    assert_equivalent(saved(VARIANTS[name](), tmp_path), 2_000)


def test_broken_characters_decode_alike(tmp_path):
    theirs = FAMILIES["qwen"]()
    rng = random.Random(0)
    ids = [rng.choices(range(300), k=6) for _ in range(3_000)]
    expected = theirs.decode_batch(ids, skip_special_tokens=False)
    assert sum("\ufffd" in text for text in expected) > 1_000
    assert driver.each(saved(theirs, tmp_path), "decode", ids) == expected


@pytest.mark.parametrize("name", ["llama2", "nemo", "qwen", "gemma", "qwen3.5", "phi4-mini"])
def test_long_words(name, tmp_path):
    """At this length, quadratic work would pass the driver's time limit."""
    theirs = (FAMILIES | VARIANTS)[name]()
    texts = [unit * 200_000 + "x" for unit in ["a", "A", " ", "\u0301\u0323"]]
    expected = [encoding.ids for encoding in theirs.encode_batch_fast(texts)]
    same = driver.each(saved(theirs, tmp_path), "encode", texts) == expected
    assert same  # apart from the comparison, so that a failure prints no huge diff
