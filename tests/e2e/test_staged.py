"""Submissions that meet no voter until they are released."""

from support.battles import deploy_all, open_battle
from support.server import HELLO


def test_a_staged_submission_chats_but_meets_no_voter_until_it_is_released(serve, endpoint):
    server = serve({"access.allowed_endpoints": endpoint.url})
    dana = server.new_key("dana", "developer")
    new = server.deploy("new", dana, staged=True, **endpoint.fields("new"))
    assert server.post(f"/models/{new}/chat", HELLO, dana)["model_output"] == "words of new"
    assert server.request("GET", "/champion").status_code == 404
    assert "release it first" in server.request("POST", f"/models/{new}/promote").text
    deploy_all(server, endpoint, "ash", "birch")

    def fighters():
        return {text for _ in range(40) for text in open_battle(server)["replies"].values()}

    assert fighters() == {"words of ash", "words of birch"}
    members = {"submissions": [new, "ash_v1"]}
    assert "new_v1 is staged" in server.request("POST", "/models/submit_blend", members).text
    blend = server.post("/models/submit_blend", members | {"staged": True})["submission_id"]
    assert "new_v1 is staged" in server.request("POST", f"/models/{blend}/release").text

    server.restart()
    assert server.get(f"/models/{new}")["staged"]
    assert server.corral("release", new, key=dana).stdout == "new_v1 is released, and deployed\n"
    assert "words of new" in fighters()
