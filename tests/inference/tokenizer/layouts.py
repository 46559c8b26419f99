"""Small tokenizers, trained on the spot, in the layouts of the model families that Corral runs."""

import json
from functools import cache

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, processors
from tokenizers import pre_tokenizers as pre
from tokenizers.trainers import BpeTrainer

from inference.tokenizer.samples import texts

CONTRACTIONS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|"
TAIL = r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
CASED = rf"[^\r\n\p{{L}}\p{{N}}]?{UPPER}*{LOWER}+|[^\r\n\p{{L}}\p{{N}}]?{UPPER}+{LOWER}*|"
SLASHED_TAIL = TAIL.replace(r"+[\r\n]*", r"+[\r\n/]*")
CL100K = CONTRACTIONS + r"\p{N}{1,3}" + TAIL
O200K = CASED.replace("|", "(?i:'s|'t|'re|'ve|'m|'ll|'d)?|") + r"\p{N}{1,3}" + SLASHED_TAIL


@cache
def trained(byte_level):
    """The vocabulary and merges. "<s>" is in the text, so merges can build that token too."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre.ByteLevel(False, use_regex=False)
    options = {"initial_alphabet": pre.ByteLevel.alphabet(), "special_tokens": ["<s>", "</s>"]}
    if not byte_level:
        tokenizer.pre_tokenizer = pre.Metaspace(split=False)
        raw_bytes = [f"<0x{byte:02X}>" for byte in range(256)]
        options = {"limit_alphabet": 200, "special_tokens": ["<unk>", "<s>", "</s>", *raw_bytes]}
    trainer = BpeTrainer(vocab_size=2000, max_token_length=12, show_progress=False, **options)
    tokenizer.train_from_iterator(texts(2000, seed=1) + [f"{n}<s>" for n in range(999)], trainer)
    model = json.loads(tokenizer.to_str())["model"]
    return model["vocab"], [tuple(merge) for merge in model["merges"]]


def adds_beginning(tokenizer):
    beginning = [("<s>", tokenizer.token_to_id("<s>"))]
    return processors.TemplateProcessing(single="<s> $A", special_tokens=beginning)


def with_markers(tokenizer, normalized=False):
    specials = ["<s>", "</s>", "<|im_start|>", "<|im_end|>"]
    tokenizer.add_special_tokens([AddedToken(text, normalized=normalized) for text in specials])
    tokenizer.add_tokens([AddedToken(text, normalized=False) for text in ["<think>", "[INST]"]])
    return tokenizer


def byte_level(*splits, **options):
    tokenizer = Tokenizer(models.BPE(*trained(True), **options))
    tokenizer.pre_tokenizer = pre.Sequence([*splits, pre.ByteLevel(False, use_regex=False)])
    tokenizer.decoder = decoders.ByteLevel()
    return with_markers(tokenizer)


def sentencepiece(byte_fallback=True, fuse_unk=True):
    model = models.BPE(
        *trained(False), unk_token="<unk>", fuse_unk=fuse_unk, byte_fallback=byte_fallback
    )
    tokenizer = Tokenizer(model)
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    tokenizer.decoder = decoders.Sequence([*steps, decoders.Strip(" ", 1, 0)])
    tokenizer.post_processor = adds_beginning(tokenizer)
    return tokenizer


def llama2(normalized=False):
    tokenizer = sentencepiece()
    steps = [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    tokenizer.normalizer = normalizers.Sequence(steps)
    return with_markers(tokenizer, normalized)


def mistral():
    tokenizer = sentencepiece()
    tokenizer.pre_tokenizer = pre.Metaspace(prepend_scheme="first", split=False)
    return with_markers(tokenizer)


def metaspace(scheme, fuse_unk):
    tokenizer = sentencepiece(byte_fallback=False, fuse_unk=fuse_unk)
    steps = [normalizers.NFKC(), normalizers.Replace(Regex(" {2,}"), " ")]
    tokenizer.normalizer = normalizers.Sequence(steps)
    tokenizer.pre_tokenizer = pre.Metaspace(prepend_scheme=scheme)
    tokenizer.decoder = decoders.Metaspace(prepend_scheme=scheme)
    return with_markers(tokenizer, normalized=True)


def llama3(words=CL100K):
    tokenizer = byte_level(pre.Split(Regex(words), "isolated"), ignore_merges=True)
    steps = [processors.ByteLevel(), adds_beginning(tokenizer)]
    tokenizer.post_processor = processors.Sequence(steps)
    return tokenizer


def qwen(normalizer=normalizers.NFC):
    tokenizer = byte_level(pre.Split(Regex(CONTRACTIONS + r"\p{N}" + TAIL), "isolated"))
    tokenizer.normalizer = normalizer()
    return tokenizer


def built_by_transformers(class_name, byte_level, **options):
    import transformers  # slow, and most layouts do not need it

    vocab, merges = trained(byte_level)
    built = getattr(transformers, class_name)(vocab=vocab, merges=merges, **options)
    return with_markers(built.backend_tokenizer)


def gemma():
    """Its text is one long word, and runs of white space are added tokens."""
    tokenizer = built_by_transformers("GemmaTokenizer", False, add_bos_token=True)
    runs = [unit * count for unit in "\n\t▁" for count in range(1, 32) if unit * count != "▁"]
    tokenizer.add_tokens([AddedToken(text, normalized=False) for text in [*runs, "<b>", "</b>"]])
    return tokenizer


def granite3():
    tokenizer = byte_level()
    tokenizer.pre_tokenizer = pre.Sequence([pre.Digits(True), pre.ByteLevel(False)])
    return tokenizer


def from_tiktoken(words):
    return byte_level(pre.Split(Regex(words), "removed", invert=True))


def flagged():
    tokenizer = byte_level()
    tokenizer.pre_tokenizer = pre.Sequence([pre.Digits(), pre.ByteLevel(add_prefix_space=True)])
    tokenizer.normalizer = normalizers.NFD()
    tokenizer.add_tokens(
        [
            AddedToken("<left>", lstrip=True),
            AddedToken("<right>", rstrip=True, normalized=False),
            AddedToken("<left><right>", lstrip=True, rstrip=True, normalized=False),
            AddedToken("the", single_word=True),
            AddedToken("café"),
            AddedToken("~~"),
            AddedToken("~~~~"),
        ]
    )
    return tokenizer


FAMILIES = {
    "llama2": llama2,
    "llama2-normalized-markers": lambda: llama2(normalized=True),
    "mistral": mistral,
    "llama3": llama3,  # GLM and SmolLM3 split alike
    "nemo": lambda: llama3(CASED + r"\p{N}" + SLASHED_TAIL),
    "qwen": qwen,
}

VARIANTS = {
    "gemma": gemma,
    "qwen3.5": lambda: built_by_transformers("Qwen3_5Tokenizer", True),
    "phi4-olmo3-granite4": lambda: from_tiktoken(CL100K),
    "phi4-mini": lambda: from_tiktoken(O200K),
    "granite3": granite3,
    "flagged": flagged,
    "nfkd": lambda: qwen(normalizers.NFKD),
    "metaspace-always": lambda: metaspace("always", fuse_unk=True),
    "metaspace-never": lambda: metaspace("never", fuse_unk=False),
    "empty-matches": lambda: byte_level(pre.Split(Regex(r"\d*"), "merged_with_next")),
    "inverted": lambda: byte_level(pre.Split(Regex(r"\w+"), "removed", invert=True)),
    "contiguous": lambda: byte_level(pre.Split(" ", "contiguous")),
    "merged-with-previous": lambda: byte_level(pre.Split(".", "merged_with_previous")),
}


def saved(tokenizer, folder):
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder
