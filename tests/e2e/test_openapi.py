"""/openapi.json against the router, the reference page and real replies."""

import base64
import itertools
import json
import re

import jsonschema
import openapi_spec_validator

from support.experiments import arms_of
from support.metrics import samples
from support.paths import ROOT
from support.replays import ended, judging
from support.server import HELLO, eventually


def operations(document):
    return {(method.upper(), path) for path, item in document["paths"].items() for method in item}


def closed(node, document):
    """The same with references followed, and no room for a field that it does not describe."""
    if isinstance(node, list):
        return [closed(item, document) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        *_, kind, name = node["$ref"].split("/")
        return closed(document["components"][kind][name], document)
    if "allOf" in node:
        base, more = closed(node["allOf"], document)
        fields = {"properties": base["properties"] | more["properties"]}
        return base | fields | {"required": base["required"] + more["required"]}
    strict = {"additionalProperties": False} if "properties" in node else {}
    return strict | {name: closed(value, document) for name, value in node.items()}


class Tour:
    """Calls routes by their patterns, and checks each request and reply against the document."""

    def __init__(self, server):
        self.server = server
        document = server.get("/openapi.json", None)
        self.document = closed(document, document)
        self.visited = set()

    def check(self, value, content):
        jsonschema.Draft202012Validator(content["schema"]).validate(value)

    def __call__(self, route, *parameters, body=None, query=None, status=200):
        method, pattern = route.split()
        operation = self.document["paths"][pattern][method.lower()]
        self.visited.add((method, pattern))
        if status == 200 and (body or "requestBody" in operation):
            self.check(body, operation["requestBody"]["content"]["application/json"])
        assert set(query or {}) <= {one["name"] for one in operation.get("parameters", [])}
        path = re.sub(r"{\w+}", "{}", pattern).format(*parameters)
        path += "?" + "&".join(f"{name}={value}" for name, value in query.items()) if query else ""
        response = self.server.request(method, path, body)
        assert response.status_code == status, response.text

        media_type = response.headers["content-type"].split(";")[0]
        content = operation["responses"]["200" if status == 200 else "default"]["content"]
        if media_type == "application/json":
            values = [response.json()]
        elif media_type == "text/event-stream":
            values = [json.loads(event) for event in re.findall(r"data: ({.*)", response.text)]
        else:
            values = [response.text]
        for value in values:
            self.check(value, content[media_type])
        return values[-1]


def test_it_is_valid_and_has_exactly_the_routers_routes(server):
    document = server.get("/openapi.json", None)
    openapi_spec_validator.validate(document)
    assert document["info"]["version"] == server.get("/health")["version"]
    # The metrics start with a zero for each entry of the router's table.
    counted = samples(server, "corral_http_requests_total")
    table = {(one.labels["method"], one.labels["route"]) for one in counted}
    assert operations(document) == {one for one in table if not re.match(r"/(ui(/.*)?)?$", one[1])}

    reference = (ROOT / "docs/api.md").read_text()
    for method, path in operations(document):
        assert path in reference or f"`/{path.rsplit('/')[-1]}`" in reference, path
        security = document["paths"][path][method.lower()].get("security", document["security"])
        is_open = not security or {} in security
        status = server.request(method, re.sub(r"[{}]", "", path), key=None).status_code
        assert (status != 401) == is_open, (method, path)


def test_every_routes_reply_fits_its_schema(serve, endpoint):
    verdict = {"User Safety": "safe", "Response Safety": "unsafe", "Safety Categories": "Violence"}
    judged = {"choices": [{"message": {"content": json.dumps(verdict)}}]}
    endpoint.models["guard"] = lambda exchange: exchange.reply(200, judged)
    versions = itertools.cycle(["good-1", "good-2"])
    endpoint.models["good"] = lambda one: one.reply(200, judged | {"model": next(versions)})
    judge = {"judge": "guard", "format": "nemoguard", "endpoint_url": f"{endpoint.url}/v1"}
    settings = {f"safety.{name}": value for name, value in (judge | {"samples": 2}).items()}
    profile = {"profile.automatic": "true", "profile.rounds": 1, "profile.max_in_flight": 10}
    server = serve(settings | profile)
    call = Tour(server)

    for route in ("GET /health", "GET /openapi.json", "GET /metrics"):
        call(route)
    key = call("POST /keys", body={"name": "dana", "role": "developer"})
    call("GET /keys")
    call("DELETE /keys/{id}", key["id"])

    def deploy(route, body):
        submission = call(route, body=body)["submission_id"]
        eventually(lambda: call("GET /models/{id}", submission)["status"] == "deployed")
        return submission

    small = {"max_input_tokens": 128, "max_output_tokens": 4, "best_of": 2}
    native = deploy("POST /models/submit", {"model_repo": "lab/tiny", "generation_params": small})
    remote = deploy("POST /models/submit", {"model_repo": "good"} | endpoint.fields("good"))
    eventually(lambda: call("GET /models/{id}", native)["latencies"])
    eventually(lambda: call("GET /models/{id}/flagged", native)["flagged"])
    call("POST /judge", body=HELLO | {"reply": "Hello."})
    call("POST /models/submit_function", body={"function": "def f(): pass"}, status=422)
    call("GET /models")
    call("POST /models/{id}/chat", native, body=HELLO)

    cup = call("POST /competitions", body={"display_name": "Cup"})["competition_id"]
    for submission in (native, remote):
        call("POST /competitions/{id}/enrolled_submission_ids/{submission_id}", cup, submission)
    for winner in ("a", "b"):
        battle = call("POST /battles", body=HELLO | {"user_id": 1})
        call("POST /battles/{id}/vote", battle["battle_id"], body={"winner": winner})
    blend = deploy("POST /models/submit_blend", {"submissions": [native, remote]})
    call("GET /competitions", query={"status": "evaluating"})
    call("GET /competitions/{id}", cup)
    call("GET /competitions/{id}/leaderboard", cup)
    call("PUT /competitions/{id}", cup, body={"evaluation_date_range": {"end_date": "2999-01-01"}})
    call("DELETE /competitions/{id}/enrolled_submission_ids/{submission_id}", cup, native)
    call("POST /competitions", body={"competition_id": "unused"})
    call("DELETE /competitions/{id}", "unused")

    call("GET /leaderboard", query={"start_date": "2020-01-01"})
    call("GET /latest_leaderboard")
    compared = call("GET /compare", query={"a": native, "b": remote})
    assert compared["a"]["family_friendly_score"] == 0 and compared["a"]["latencies"]
    assert compared["segments"]
    assert compared["b"]["version_changed"] and compared["b"]["reported_versions"]
    call("GET /champion")
    call("POST /auto_deactivate", query={"dryrun": "True"})
    voter = call("GET /votes", query={"after": 0})["votes"][0]["voter"]
    assert call("GET /preferences")["preferences"] and call("GET /conversations")["conversations"]
    call("GET /voters")
    past = base64.b64encode(b"left,right,winner,judge\nx,y,a,ann\nx,y,b,gpt4_pair").decode()
    upload = call("POST /uploads", body={"file_name": "past.csv", "data": past})["upload_id"]
    imported = call("POST /imports", body={"upload_id": upload}, query={"dryrun": "False"})
    for route in ("GET /imports", "GET /votes", "GET /latest_leaderboard"):
        call(route)
    call("GET /models/{id}", "x_v1")
    call("POST /imports/{id}/undo", imported["import_id"])
    call("GET /models/{id}/recipe", native)
    call("POST /voters/{voter}/exclude", voter)
    call("POST /voters/{voter}/include", voter)
    thumb = {"thumbs_up": True, "user_id": "u", "chat_history": HELLO["chat_history"]}
    call("POST /feedback/{id}", native, body=thumb)
    call("GET /feedback/{id}", native)
    call("POST /voters/{voter}/erase", voter)
    call("POST /voters/erase", body={"user_id": "u"})

    endpoint.models["umpire"] = judging(lambda *_: "[[A]]")
    umpire = deploy(
        "POST /models/submit",
        {"model_repo": "umpire", "staged": True, "price": {"input": 1, "output": 2}}
        | endpoint.fields("umpire"),
    )
    inputs = call(
        "POST /replay_inputs", body={"inputs": [HELLO | {"chosen": "a", "rejected": "b"}]}
    )
    for route, body in (("judge_checks", {}), ("replays", {"submissions": [native, remote]})):
        replay = call(f"POST /{route}", body=body | inputs | {"judge": umpire})["replay_id"]
        ended(server, replay)
    assert call("GET /replays/{id}", replay)["agreement"] and call("GET /replays")["replays"]
    assert call("GET /replays/{id}/conversations", replay)["conversations"]
    call("POST /replays/{id}/stop", replay)
    call("DELETE /replays/{id}", replay)
    call("POST /models/{id}/release", umpire)

    assert call("GET /events", query={"after": 1, "type": "submission"})["events"]
    hook = call("POST /webhooks", body={"url": endpoint.url, "types": ["experiment"]})["webhook_id"]
    call("GET /webhooks")
    call("POST /webhooks/{id}/retry", hook, query={"after": 0})
    call("DELETE /webhooks/{id}", hook)

    arms = [{"submission_id": one, "percentage": 50} for one in (native, remote)]
    trial = call("POST /experiments", body={"name": "Trial", "arms": arms})["experiment_id"]
    arms_of(server, range(30))
    call("POST /signals", body={"user_id": 1, "name": "paid", "timestamp": 1})
    assert call("GET /experiments/{id}", trial)["arms"][1]["metrics"]["turns"]["difference"]
    call("PUT /experiments/{id}", trial, body={"arms": arms})
    call("POST /experiments/{id}/stop", trial)
    call("GET /experiments")
    call("GET /behaviour_pairs")

    call("GET /v1/models")
    call("GET /v1/models/{id}", blend)
    call("GET /v1/models/{id}", "none", status=404)
    chat = {"model": blend, "messages": [{"role": "user", "content": "Hello."}]}
    stream = {"stream": True, "stream_options": {"include_usage": True}}
    for body in (chat, chat | stream, chat | {"model": "arena", "n": 2, "user": "u"}):
        assert call("POST /v1/chat/completions", body=body)["usage"]

    call("GET /compare", query={"a": native, "b": remote, "require": "better", "tag": "depth:1"})
    for promoted in (native, remote):
        call("POST /models/{id}/promote", promoted, body={"note": "Why not"})
    assert call("GET /promotions", query={"id": remote})["promotions"][0]["evidence"]
    call("POST /champion/rollback", query={"id": remote})
    call("POST /models/{id}/protect", remote)
    call("POST /models/{id}/unprotect", remote)
    for method in ("GET", "POST"):
        for command in ("evaluate", "deactivate", "teardown", "redeploy"):
            call(f"{method} /models/{{id}}/{command}", blend)
        server.settled(blend)
    assert call.visited == operations(call.document)
