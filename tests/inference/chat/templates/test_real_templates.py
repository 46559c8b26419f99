"""Prompts in real models' chat templates are those of transformers, and lose no text."""

import itertools
import json
import re

import pytest
from jinja2 import TemplateError
from transformers import PreTrainedTokenizerFast

from inference.chat.templates.driver import prompts
from inference.tokenizer.layouts import FAMILIES, saved
from support import real_model
from support.paths import SHARED

FOLDER = SHARED / "data/chat-templates"
ABSENT = pytest.mark.skip(reason="../shared/data/chat-templates is absent")
TEMPLATES = sorted(FOLDER.glob("*.jinja")) or [pytest.param(None, marks=ABSENT)]
MARKER = r"<[|｜][^<>\s'\"]+>|<[a-z_]+\|>|</?(?:think|start_of_turn|end_of_turn)>|\[/?[A-Z_]{4,}\]"
ROLES = {"s": "system", "u": "user", "a": "assistant"}
TEXTS = ["Hello!", " Two\nlines, 'quoted' ", "Café 語 🐎", '{{ x }} "y" \\n', "1. a\n\n2. b\n"]
ENDS_OF_TURN = {
    "GLM": "<|user|>",
    "gemma-2": "<end_of_turn>",
    "gemma-4": "<turn|>",
    "granite": "<|end_of_text|>",
    "deepseek": "<｜end▁of▁sentence｜>",
    "llama": "<|eot_id|>",
    "Phi": "<|end|>",
    "stral": "</s>",
    "gpt-oss": "<|return|>",
    "": "<|im_end|>",
}


def chat(letters):
    return [
        {"role": ROLES[letter], "content": f"{TEXTS[i % len(TEXTS)]}#{i}#{TEXTS[i * 2 % 5]}"}
        for i, letter in enumerate(letters)
    ]


ALTERNATING = [chat(start + "ua" * n + "u") for start in ("", "s") for n in (0, 1, 2, 5, 30)]


@pytest.fixture(params=TEMPLATES, ids=lambda path: path and path.stem)
def model(request, tmp_path):
    """The template, on a tokenizer that has its markers and adds a beginning-of-text token."""
    source = request.param.read_text()
    tokenizer = FAMILIES["llama3"]()
    tokenizer.add_special_tokens(sorted(set(re.findall(MARKER, source))))
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", "bos_token": "<s>"}
    settings |= {"eos_token": "</s>", "chat_template": source}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(settings))
    folder = saved(tokenizer, tmp_path)
    return request.param.stem, folder, PreTrainedTokenizerFast.from_pretrained(folder)


def theirs(tokenizer, messages, **options):
    options = {"add_generation_prompt": True, "enable_thinking": False} | options
    return tokenizer.apply_chat_template(messages, tokenize=False, **options)


def check_against_transformers(folder, tokenizer, chats, **arguments):
    """Returns how many of the chats transformers takes."""
    extra = {"chat_template_kwargs": arguments} if arguments else {}
    taken = 0
    for messages, ours in zip(
        chats, prompts(folder, [{"messages": one} | extra for one in chats]), strict=True
    ):
        try:
            text = theirs(tokenizer, messages, **arguments)
        except TemplateError:
            continue
        taken += 1
        assert ours["text"] == text
        assert ours["ids"] == tokenizer.encode(text, add_special_tokens=False)
    return taken


def test_text_and_ids_are_those_of_transformers(model):
    name, folder, tokenizer = model
    expected = len(ALTERNATING) // (2 if "gemma-2" in name else 1)  # it refuses a system turn
    assert check_against_transformers(folder, tokenizer, ALTERNATING) == expected
    thinking = {"enable_thinking": True, "thinking": True}
    assert check_against_transformers(folder, tokenizer, ALTERNATING, **thinking) == expected
    check_against_transformers(folder, tokenizer, [chat("au"), chat("sauau"), chat("suuaau")])


def test_any_order_of_roles_keeps_all_text_in_its_place(model):
    _, folder, _ = model
    shapes = ["".join(roles) for n in range(1, 6) for roles in itertools.product("sua", repeat=n)]
    requests = [
        {"messages": chat(shape)} | more for shape in shapes for more in ({}, {"reply": "#R#"})
    ]
    for request, ours in zip(requests, prompts(folder, requests), strict=True):
        roles = [message["role"] for message in request["messages"]]
        expected = [*map(str, range(len(roles))), *(["R"] if "reply" in request else [])]
        found = re.findall(r"#(\d|R)#", ours["text"])
        assert sorted(found) == expected, roles
        # Mistral Nemo's own place for the memory is the last user turn.
        memory = len(list(itertools.takewhile("system".__eq__, roles)))
        assert [one for one in found if one not in expected[:memory]] == expected[memory:], roles


def test_the_exported_template_gives_transformers_the_same_prompt_for_any_order_of_roles(model):
    _, folder, tokenizer = model
    shapes = ["".join(roles) for n in range(1, 5) for roles in itertools.product("sua", repeat=n)]
    blanks = [
        [*chat("suau")[:i], {"role": role, "content": ""}, *chat("u")]
        for i in range(3)
        for role in ROLES.values()
    ]
    for chats, arguments in (
        ([*map(chat, shapes), *blanks], None),
        (ALTERNATING[:2], {"thinking": True}),
    ):
        requests = [{"messages": one, "chat_template_kwargs": arguments} for one in chats]
        [first] = prompts(folder, [requests[0] | {"export": True}])
        for messages, ours in zip(chats, prompts(folder, requests), strict=True):
            options = {"chat_template": first["exported"], "add_generation_prompt": True}
            assert (
                tokenizer.apply_chat_template(messages, tokenize=False, **options) == ours["text"]
            ), messages


def test_what_a_user_types_makes_no_special_token(model):
    _, folder, tokenizer = model
    special = {i for i, token in tokenizer.added_tokens_decoder.items() if token.special}
    typed = " ".join(tokenizer.convert_ids_to_tokens(sorted(special))).replace("think>", "")
    typed = typed.replace("<channel|>", "").replace("<|channel>", "")  # templates drop thoughts
    plain, marked = (
        {"messages": [{"role": ROLES[letter], "content": text} for letter in "suau"]}
        for text in ("x", typed)
    )
    first, second = (
        [i for i in one["ids"] if i in special] for one in prompts(folder, [plain, marked])
    )
    assert first == second != []


def test_a_reply_ends_at_the_templates_own_marker(model):
    name, folder, _ = model
    expected = next(marker for part, marker in ENDS_OF_TURN.items() if part in name)
    assert prompts(folder, [{"messages": chat("u")}])[0]["end_of_turn"] == expected


def test_a_long_chat_loses_only_its_oldest_messages(model):
    _, folder, _ = model
    messages = chat("s" + "au" * 200)
    [ours] = prompts(folder, [{"messages": messages, "max_tokens": 1000}])
    assert 850 < len(ours["ids"]) <= 1000
    kept = sorted(map(int, re.findall(r"#(\d+)#", ours["text"])))
    assert kept == [0, *range(1 + ours["truncated"]["messages"], len(messages))]


@pytest.mark.real_weights
def test_smollm2_gets_the_ids_that_transformers_gives_it():
    folder = real_model.folder()
    # AutoTokenizer in transformers 5 leaves out the split at digits that tokenizer.json has.
    tokenizer = PreTrainedTokenizerFast.from_pretrained(folder)
    chats = [*ALTERNATING, chat("sau"), chat("suasu")]
    assert check_against_transformers(folder, tokenizer, chats) == len(chats)
