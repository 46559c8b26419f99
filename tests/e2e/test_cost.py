"""Each submission's live requests, failures, latency, tokens and cost."""

import json
import re

import pytest

from support.battles import open_battle, vote
from support.metrics import samples, total
from support.replays import deploy_judge, replay
from support.server import HELLO
from support.stand_ins import Repo
from support.tiny_model import tiny_model

PRICE = {"input": 2, "output": 10}


def billing(text, tokens_in=1000, tokens_out=100):
    usage = {"prompt_tokens": tokens_in, "completion_tokens": tokens_out}
    return lambda one: one.reply(200, {"choices": [{"message": {"content": text}}], "usage": usage})


def deploy_priced(server, endpoint, name, key=..., price=PRICE, **usage):
    endpoint.models[name] = billing(f"Words {len(endpoint.models)}.", **usage)
    return server.deploy(name, key, price=price, **endpoint.fields(name))


def chat(server, model, times=1):
    return [server.request("POST", f"/models/{model}/chat", HELLO) for _ in range(times)]


def live(server, model):
    return server.get(f"/models/{model}")["live"]


def test_chats_are_counted_and_priced_everywhere_and_outlast_a_restart(server, endpoint):
    ash, elm = (deploy_priced(server, endpoint, name) for name in ("ash", "elm"))
    assert live(server, ash)["requests"] == 0 and live(server, ash)["cost_per_1000_replies"] is None
    chat(server, ash, 2)
    messages = [{"role": "user", "content": "Hello."}]
    server.post("/v1/chat/completions", {"model": ash, "messages": messages, "n": 2})
    for fault in (billing("<think>Hmm."), lambda one: one.reply(500)):
        endpoint.models["ash"] = fault
        assert chat(server, ash)[0].status_code == 503
    assert server.request("POST", f"/models/{ash}/chat", {}).status_code == 422
    server.restart()

    found = live(server, ash)
    counted = {"requests": 6, "failures": 2, "input_tokens": 5000, "output_tokens": 500}
    assert counted.items() <= found.items() and found["failure_rate"] == pytest.approx(1 / 3)
    assert 0 < found["latency_p50"] <= found["latency_p90"] <= found["latency_p99"]
    # Five answers at 0.003 each were paid for, and four of them were replies.
    assert (found["cost_per_1000_replies"], found["cost_basis"]) == (pytest.approx(3.75), "price")
    assert server.get(f"/compare?a={ash}&b={elm}")["a"]["live"] == found
    assert re.search(r"Cost of 1,000 replies +3.75 ", server.corral("compare", ash, elm).stdout)
    assert re.search(r"live.requests +6", server.corral("show", ash).stdout)

    for name, value in counted.items():
        assert total(server, f"corral_model_{name}_total", submission_id=ash) == value
    assert total(server, "corral_model_cost_per_1000_replies") == pytest.approx(3.75)
    assert total(server, "corral_model_reply_duration_seconds_bucket", le="+Inf") == 4
    server.post(f"/models/{ash}/deactivate")
    listed = samples(server, "corral_model_requests_total")
    assert [one.labels["submission_id"] for one in listed] == [elm]


def test_a_battle_changes_no_figure_until_its_vote_even_after_a_restart(server, endpoint):
    models = [deploy_priced(server, endpoint, name) for name in ("ash", "elm", "oak")]

    def figures():
        return [live(server, one) for one in models], samples(server, "corral_model_requests_total")

    before = figures()
    battle = open_battle(server)
    assert figures() == before
    server.restart()
    assert figures() == before
    fought = vote(server, battle, "a").json()["models"].values()
    vote(server, battle, "a")
    for model in models:
        found = live(server, model)
        expected = (1, pytest.approx(3)) if model in fought else (0, None)
        assert (found["requests"], found["cost_per_1000_replies"]) == expected


def test_a_failure_in_a_battle_is_counted_but_is_not_in_the_rate(server, endpoint):
    ash, elm = (deploy_priced(server, endpoint, name) for name in ("ash", "elm"))
    chat(server, ash)
    endpoint.models["ash"] = lambda one: one.reply(500)
    assert server.request("POST", "/battles", HELLO | {"user_id": "u"}).status_code == 503
    assert [live(server, ash)[name] for name in ("requests", "failures", "failure_rate")] == [
        2,
        1,
        0,
    ]
    assert live(server, elm)["requests"] == 0


def test_measurements_and_replays_are_not_traffic_and_hardware_has_a_cost(serve, endpoint):
    verdict = json.dumps({"User Safety": "safe", "Response Safety": "safe"})
    endpoint.models["guard"] = billing(verdict)
    judge = {"judge": "guard", "format": "nemoguard", "endpoint_url": f"{endpoint.url}/v1"}
    server = serve(
        {f"safety.{name}": value for name, value in (judge | {"samples": 2}).items()}
        | {"profile.automatic": "true", "profile.rounds": 1, "profile.max_in_flight": 2}
        | {"cost.hardware_per_hour": 3.6, "profile.budget_s": 86400}
    )
    small = {"max_input_tokens": 128, "max_output_tokens": 4, "best_of": 2}
    models = [server.deploy("lab/tiny", generation_params=small)]
    models.append(server.deploy("hosted", **endpoint.fields("hosted")))
    record = server.measured(models[0], "profile")
    for model in models:
        server.measured(model, "family_friendly")
    umpire = deploy_judge(server, endpoint, lambda *_: "[[A]]")
    assert replay(server, models, umpire)["status"] == "done"

    assert [live(server, one)["requests"] for one in (*models, umpire)] == [0, 0, 0]
    fastest = max(row["throughput"] for row in record["latencies"])
    assert record["live"]["cost_per_1000_replies"] == pytest.approx(1 / fastest)
    assert (
        record["live"]["cost_basis"] == "hardware" and "always busy" in record["live"]["cost_note"]
    )
    assert live(server, models[1])["cost_note"] == "it was submitted with no price"


def test_a_blend_pays_each_members_own_price(server, endpoint):
    dear = deploy_priced(server, endpoint, "dear")
    cheap = deploy_priced(server, endpoint, "cheap", price={"input": 1, "output": 0}, tokens_in=10)
    blend = server.post("/models/submit_blend", {"submissions": [dear, cheap]})["submission_id"]
    server.settled(blend)
    costs = [3 if one.json()["input_tokens"] == 1000 else 0.01 for one in chat(server, blend, 20)]
    assert live(server, blend)["cost_per_1000_replies"] == pytest.approx(sum(costs) / 20)
    assert live(server, dear)["requests"] == 0


@pytest.mark.parametrize("is_public", [False, True])
def test_traffic_is_as_private_as_the_log_and_cost_always_is(serve, hub, endpoint, is_public):
    server = serve(
        {"access.allowed_endpoints": endpoint.url, "access.public_metrics": "true"}
        | {"access.public_logs": json.dumps(is_public)}
    )
    dana, eli = (server.new_key(name, "developer") for name in ("dana", "eli"))
    ash, elm = deploy_priced(server, endpoint, "ash", dana), deploy_priced(server, endpoint, "elm")
    hub.repos["lab/secret"] = Repo(tiny_model(), token="hf_own")
    server.deploy("lab/secret", dana, hf_auth_token="hf_own")
    chat(server, ash)
    path = f"/compare?a={ash}&b={elm}"
    assert server.get(path, dana)["a"]["live"]["cost_per_1000_replies"] == pytest.approx(3)
    for key in (None, eli):
        seen = server.get(path, key)["a"]["live"]
        assert (
            (seen["requests"], seen["cost_per_1000_replies"]) == (1, None)
            if is_public
            else not seen
        )
    metrics = server.request("GET", "/metrics", key=None).text
    assert "private-" in metrics and "secret" not in metrics and "cost" not in metrics
