"""The whole loop on the real Hub, the real model and a real browser."""

import re
import signal

from playwright.sync_api import expect

from support.real_model import REPO

READY = r"(http://\S+/ui/battle)"


def test_a_vote_in_the_demo_changes_the_leaderboard_and_survives_a_restart(start, page, tmp_path):
    empty_cache = {"HF_HOME": tmp_path, "HF_HUB_CACHE": None}
    server = start(command="demo", env=empty_cache | {"CORRAL_ADMIN_KEY": None})
    battle_url = server.wait_for_output(READY, 900)[1]
    server.key = re.search(r"CORRAL_KEY=(\S+)", server.output())[1]

    first, second = server.get("/leaderboard").values()
    for record in (first, second):
        assert (record["status"], record["model_repo"]) == ("deployed", REPO)
        assert (record["model_num_parameters"], record["model_size"]) == (134515008, "135M")
        assert (record["num_battles"], record["celo_rating"]) == (0, None)
    assert re.search(r"downloaded 27\d MB", server.log(first["submission_id"]))
    assert "Reusing the running worker" in server.log(second["submission_id"])
    assert len(server.children()) == len(server.model_files()) == 1

    page.goto(battle_url)
    page.get_by_label("Your message").fill("I am looking for a bed and a hot meal.")
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_role("button", name="B is better")).to_be_visible()
    chosen = page.locator("#reply-b").text_content()
    assert chosen != "(no reply)"
    assert "smol-" not in page.content()
    page.get_by_role("button", name="B is better").click()
    expect(page.locator("#chat li").last).to_contain_text(chosen)
    loser, winner = page.locator(".reveal a").all_text_contents()

    def leaderboard():
        page.goto(f"{server.url}/ui/leaderboard")
        return [
            page.locator(cells).all_text_contents() for cells in (".model a", ".rating", ".battles")
        ]

    names, ratings, battles = before = leaderboard()
    assert (names, battles) == ([winner, loser], ["1", "1"])
    assert int(ratings[0]) > 1000 > int(ratings[1])

    server.restart(signal.SIGKILL)
    server.wait_for_output(READY)
    assert "CORRAL_KEY" not in server.output()
    assert leaderboard() == before
    assert list(server.get("/models/").values()) == ["deployed", "deployed"]
    assert server.corral(
        "chat", first["submission_id"], "What is the capital of France?"
    ).stdout.strip()
