import ast
import json
import re

import pytest

from support.paths import SHARED
from support.real_model import REPO
from support.server import HELLO

PAGES = sorted((SHARED / "chaiverse-pages").glob("*.txt"))


def header(page):
    text = page.read_text().partition("Resubmit model")[0]
    return dict(re.findall(r"^(\w+): (.*)$", text, re.MULTILINE))


@pytest.mark.skipif(not PAGES, reason="../shared/chaiverse-pages is absent")
def test_each_page_goes_in_intact_and_answers_a_chat(start):
    server = start({"stress.requests": 1, "arena.required_output_tokens": 64})
    assert len(PAGES) == 5
    answered = 0
    for page in PAGES:
        fields = header(page)
        submitted = server.corral("submit", page, "--model-repo", REPO, "--wait").stdout.strip()
        record = json.loads(server.corral("show", submitted, "--json").stdout)
        params = ast.literal_eval(fields["generation_params"])
        formatter = ast.literal_eval(fields["formatter"])
        assert record["status"] == "deployed"
        assert record["generation_params"] == params
        assert record["formatter"] == formatter
        assert set(fields) <= set(record)
        assert record.get("ineligible_reason") == fields.get("ineligible_reason")

        answer = server.post(f"/models/{submitted}/chat", HELLO)
        turn = formatter["user_template"] + formatter["response_template"]
        assert answer["model_input"].endswith(turn.format(**HELLO, **HELLO["chat_history"][0]))
        assert len(answer["candidates"]) == params["best_of"]
        spoken = [candidate for candidate in answer["candidates"] if candidate["text"]]
        answered += bool(spoken)
        if spoken:
            assert answer["model_output"] == max(spoken, key=lambda one: one["reward"])["text"]
        assert not any(word in one["text"] for word in params["stopping_words"] for one in spoken)
    assert answered >= 3  # one page allows a single token, and sampling can end a reply at once
    assert len(server.children()) == len(server.model_files()) == 1
