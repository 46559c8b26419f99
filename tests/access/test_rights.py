"""Every route and page, for every kind of caller."""

import pytest

from support.metrics import samples
from support.server import HELLO
from support.stand_ins import Repo
from support.tiny_model import tiny_model

CALLERS = ("nobody", "app", "other", "owner", "admin")
# The status that each of them gets. `other` and `owner` are developers.
EVERYONE = (200, 200, 200, 200, 200)
KEYS = (401, 200, 200, 200, 200)
APPS = (401, 200, 403, 403, 200)
DEVELOPERS = (401, 403, 200, 200, 200)
OWNER = (401, 403, 403, 200, 200)
OWNER_AND_APPS = (401, 200, 403, 200, 200)
ADMIN = (401, 403, 403, 403, 200)


def but(status, rights):
    """For a request that those who may make it get this answer to."""
    return tuple(status if one == 200 else one for one in rights)


TURN = HELLO | {"user_id": "u"}
CHAT = {"model": "ID", "messages": [{"role": "user", "content": "Hello."}]}
ENROLLMENT = "/competitions/{id}/enrolled_submission_ids/{submission_id}"
VOTER = "0" * 24

# The route as the router has it, the rights, then if need be the path to try and the body. ID is
# the submission, and fills {id} where there is no path. What changes it comes last.
RIGHTS = [
    ("GET /health", EVERYONE),
    ("GET /openapi.json", EVERYONE),
    ("GET /ui/static/{name}", EVERYONE, "/ui/static/base.css"),
    ("POST /ui/session", EVERYONE),
    ("GET /metrics", ADMIN),
    ("GET /keys", ADMIN),
    ("POST /keys", ADMIN, None, {"name": "x", "role": "app"}),
    ("DELETE /keys/{id}", but(404, ADMIN), "/keys/none"),
    ("GET /events", DEVELOPERS),
    ("GET /ui/events", DEVELOPERS),
    ("GET /ui/overview", ADMIN),
    ("GET /webhooks", ADMIN),
    ("POST /webhooks", but(422, ADMIN), None, {}),
    ("POST /webhooks/{id}/retry", but(404, ADMIN), "/webhooks/none/retry"),
    ("DELETE /webhooks/{id}", but(404, ADMIN), "/webhooks/none"),
    # Ratings, votes and what people wrote
    ("GET /leaderboard", EVERYONE),
    ("GET /latest_leaderboard", EVERYONE),
    ("GET /champion", EVERYONE),
    ("GET /compare", EVERYONE, "/compare?a=ID&b=spare_v1"),
    ("POST /auto_deactivate", ADMIN),
    ("POST /battles", APPS, None, TURN),
    ("POST /battles/{id}/vote", but(404, APPS), "/battles/none/vote", {"winner": "a"}),
    ("GET /votes", ADMIN),
    ("GET /preferences", ADMIN),
    ("GET /conversations", ADMIN),
    ("POST /uploads", ADMIN, None, {"data": ""}),
    ("POST /imports", but(404, ADMIN), None, {"upload_id": "none"}),
    ("GET /imports", ADMIN),
    ("POST /imports/{id}/undo", but(404, ADMIN), "/imports/1/undo"),
    ("GET /ui/imports", ADMIN),
    ("GET /voters", ADMIN),
    ("POST /voters/{voter}/exclude", but(404, ADMIN), f"/voters/{VOTER}/exclude"),
    ("POST /voters/{voter}/include", but(404, ADMIN), f"/voters/{VOTER}/include"),
    ("POST /voters/{voter}/erase", ADMIN, f"/voters/{VOTER}/erase"),
    ("POST /voters/erase", APPS, None, {"user_id": "u"}),
    ("GET /feedback/{id}", EVERYONE),
    ("POST /feedback/{id}", APPS, None, {"user_id": "u", "thumbs_up": True}),
    ("POST /judge", but(409, ADMIN), None, HELLO | {"reply": "Hello."}),
    # OpenAI's
    ("GET /v1/models", KEYS),
    ("GET /v1/models/{id}", (401, 200, 404, 200, 200)),
    ("POST /v1/chat/completions", (401, 200, 404, 200, 200), None, CHAT),
    ("POST /v1/chat/completions", APPS, None, CHAT | {"model": "arena", "n": 2, "user": "u"}),
    # Competitions
    ("POST /competitions", ADMIN, None, {"competition_id": "cup"}),
    ("GET /competitions", EVERYONE),
    ("GET /competitions/{id}", EVERYONE, "/competitions/cup"),
    ("GET /competitions/{id}/leaderboard", EVERYONE, "/competitions/cup/leaderboard"),
    (f"POST {ENROLLMENT}", OWNER, "/competitions/cup/enrolled_submission_ids/ID"),
    ("GET /ui/competitions", EVERYONE),
    ("GET /ui/competitions/{id}", EVERYONE, "/ui/competitions/cup"),
    (f"DELETE {ENROLLMENT}", OWNER, "/competitions/cup/enrolled_submission_ids/ID"),
    ("PUT /competitions/{id}", ADMIN, "/competitions/cup", {}),
    ("DELETE /competitions/{id}", ADMIN, "/competitions/cup"),
    # Replays; tests/e2e/test_replays.py has who may read one
    (
        "POST /replays",
        OWNER,
        "/replays?dryrun=True",
        {"submissions": ["ID", "spare_v1"], "judge": "spare_v1", "conversations": [HELLO]},
    ),
    (
        "POST /judge_checks",
        OWNER,
        "/judge_checks?dryrun=True",
        {"judge": "ID", "pairs": [HELLO | {"chosen": "a", "rejected": "b"}]},
    ),
    ("POST /replay_inputs", DEVELOPERS, None, {"inputs": [HELLO]}),
    ("GET /replays", DEVELOPERS),
    ("GET /replays/{id}", but(404, DEVELOPERS), "/replays/none"),
    ("GET /replays/{id}/conversations", but(404, DEVELOPERS), "/replays/none/conversations"),
    ("POST /replays/{id}/stop", but(404, DEVELOPERS), "/replays/none/stop"),
    ("DELETE /replays/{id}", but(404, DEVELOPERS), "/replays/none"),
    ("GET /ui/replays", DEVELOPERS),
    ("GET /ui/replays/new", DEVELOPERS),
    ("GET /ui/replays/{id}", but(404, DEVELOPERS), "/ui/replays/none"),
    # Experiments
    ("POST /experiments", but(422, ADMIN), None, {}),
    ("GET /experiments", ADMIN),
    ("GET /experiments/{id}", but(404, ADMIN), "/experiments/none"),
    ("PUT /experiments/{id}", but(404, ADMIN), "/experiments/none", {}),
    ("POST /experiments/{id}/stop", but(404, ADMIN), "/experiments/none/stop"),
    ("POST /signals", APPS, None, {"user_id": "u", "name": "paid"}),
    ("GET /behaviour_pairs", ADMIN),
    ("GET /ui/experiments", ADMIN),
    ("GET /ui/experiments/{id}", but(404, ADMIN), "/ui/experiments/none"),
    # The other pages
    ("GET /", EVERYONE),
    ("GET /ui", EVERYONE),
    ("GET /ui/battle", EVERYONE),
    ("GET /ui/leaderboard", EVERYONE),
    ("GET /ui/compare", EVERYONE, "/ui/compare?a=ID&b=spare_v1"),
    ("GET /ui/compare/report.html", EVERYONE, "/ui/compare/report.html?a=ID&b=spare_v1"),
    ("GET /ui/compare/report.json", EVERYONE, "/ui/compare/report.json?a=ID&b=spare_v1"),
    ("GET /ui/sign-in", EVERYONE),
    ("GET /ui/{unknown}", but(404, EVERYONE), "/ui/nowhere"),
    ("GET /ui/keys", KEYS),
    ("GET /ui/submissions", DEVELOPERS),
    ("GET /ui/submit", DEVELOPERS, "/ui/submit?from=ID"),
    ("GET /ui/blend", DEVELOPERS, "/ui/blend?from=ID"),
    ("POST /ui/preview", DEVELOPERS, None, {"conversation": HELLO}),
    ("GET /ui/submissions/{id}", EVERYONE),
    ("GET /ui/submissions/{id}/battles", OWNER),
    ("GET /ui/submissions/{id}/log", (403, 403, 403, 200, 200)),
    # Submissions
    ("POST /models/submit", DEVELOPERS, "/models/submit?dryrun=True", {"model_repo": "lab/tiny"}),
    ("POST /models/submit_function", but(422, DEVELOPERS), None, {}),
    ("GET /models", KEYS),
    ("GET /models/{id}", OWNER),
    ("GET /models/{id}/flagged", OWNER),
    ("GET /models/{id}/recipe", OWNER),
    ("POST /models/{id}/chat", OWNER_AND_APPS, None, HELLO),
    (
        "POST /models/submit_blend",
        (401, 403, 422, 200, 200),
        None,
        {"submissions": ["ID", "spare_v1"]},
    ),
    ("POST /models/{id}/release", OWNER),
    ("POST /models/{id}/promote", ADMIN),
    ("GET /promotions", ADMIN),
    ("POST /champion/rollback", ADMIN),
    ("POST /models/{id}/protect", ADMIN),
    ("POST /models/{id}/unprotect", ADMIN),
    *(
        (f"{method} /models/{{id}}/{command}", OWNER)
        for command in ("evaluate", "redeploy", "deactivate", "teardown")
        for method in ("GET", "POST")
    ),
]
# These do not look at a key, and stay open in a closed arena. So does signing out.
KEYLESS = {"GET /health", "GET /openapi.json", "GET /ui/static/{name}"}
# Here a voter's cookie stands for an app's key.
FOR_VOTERS = {"POST /battles", "POST /battles/{id}/vote", "POST /voters/erase"}


def expected_statuses(route, rights, is_public):
    statuses = dict(zip(CALLERS, rights, strict=True))
    statuses["wrong key"] = statuses["revoked key"] = 200 if route in KEYLESS else 401
    statuses["voter"] = statuses["app" if route in FOR_VOTERS else "nobody"]
    if not is_public and route not in KEYLESS | {"POST /ui/session"}:
        statuses["nobody"] = statuses["voter"] = 401
    return statuses


def with_id(value, submission):
    if isinstance(value, dict):
        return {name: with_id(item, submission) for name, item in value.items()}
    if isinstance(value, list):
        return [with_id(item, submission) for item in value]
    return value.replace("ID", submission) if isinstance(value, str) else value


def headers_by_caller(server):
    roles = {"app": "app", "other": "developer", "owner": "developer", "admin": "admin"}
    keys = {name: server.new_key(name, role) for name, role in roles.items()}
    revoked = server.post("/keys", {"name": "admin", "role": "admin"})
    server.get("/keys", revoked["key"])
    server.call("DELETE", f"/keys/{revoked['id']}")
    keys |= {"wrong key": "corral_" + "0" * 48, "revoked key": revoked["key"]}
    cookie = server.request("GET", "/").headers["Set-Cookie"].split(";")[0]
    headers = {name: {"Authorization": f"Bearer {key}"} for name, key in keys.items()}
    return keys["owner"], headers | {"nobody": {}, "voter": {"Cookie": cookie}}


def test_the_table_has_every_route(server):
    # The metrics start with a zero for each entry of the router's table.
    counted = samples(server, "corral_http_requests_total")
    routes = {f"{one.labels['method']} {one.labels['route']}" for one in counted}
    assert routes == {row[0] for row in RIGHTS}


@pytest.mark.parametrize("is_public", [True, False], ids=["open", "closed"])
@pytest.mark.parametrize("repo", ["lab/tiny", "lab/moonshot"])
def test_each_caller_has_their_rights_and_no_more(serve, hub, endpoint, is_public, repo):
    hub.repos["lab/moonshot"] = Repo(tiny_model(1), token="hf_owner")
    server = serve(
        {
            "access.public_pages": str(is_public).lower(),
            "access.allowed_endpoints": endpoint.url,
            "rates.wrong_keys_per_minute": 0,
            "profile.rounds": 1,
        }
    )
    owner, headers = headers_by_caller(server)
    server.deploy("spare", owner, **endpoint.fields("spare"))
    short = {"best_of": 1, "max_output_tokens": 2, "max_input_tokens": 128}
    submission = server.deploy(repo, owner, hf_auth_token="hf_owner", generation_params=short)

    def ask(caller, subject, route, path=None, body=None):
        method, pattern = route.split()
        server.http.cookies.clear()
        path = with_id(path or pattern.replace("{id}", "ID"), subject)
        return server.request(method, path, with_id(body, subject), None, headers[caller])

    for route, rights, *request in RIGHTS:
        for caller, status in expected_statuses(route, rights, is_public).items():
            reply = ask(caller, submission, route, *request)
            is_stranger = repo == "lab/moonshot" and caller not in ("app", "owner", "admin")
            is_about_it = "ID" in str(request) or ("{id}" in route and not any(request[:1]))
            if is_stranger and is_about_it:
                # To them it is exactly as if there were no such submission.
                absent = ask(caller, "lab-sunshots_v1", route, *request)
                assert reply.status_code == absent.status_code, (route, caller)
                assert reply.text.replace("moonshot", "sunshots") == absent.text, (route, caller)
            else:
                assert reply.status_code == status, (route, caller, reply.text)
                assert not (is_stranger and "moonshot" in reply.text), (route, caller)
            assert reply.headers["X-Content-Type-Options"] == "nosniff"
            if "text/html" in reply.headers["Content-Type"]:
                assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
                assert reply.headers["Cache-Control"] == "no-store"
