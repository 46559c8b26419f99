"""The whole loop on the real Hub, real models and a real browser."""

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

    records = sorted(server.get("/leaderboard").values(), key=lambda one: one["model_name"])
    first, _ = records
    assert [
        (one["model_repo"], one["model_num_parameters"], one["model_size"]) for one in records
    ] == [
        (REPO, 134515008, "135M"),
        (REPO.replace("135M", "360M"), 361821120, "362M"),
    ]
    for record in records:
        assert record["status"] == "deployed"
        assert server.get(f"/models/{record['submission_id']}")["formatter"] == "chat_template"
        assert (record["num_battles"], record["celo_rating"]) == (0, None)
    assert re.search(r"downloaded 27\d MB", server.log(first["submission_id"]))
    assert len(server.children()) == len(server.model_files()) == 2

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

    suggested = re.search(r"^  corral (compare .*)", server.output(), re.M)[1]
    assert "undecided" in server.corral(*suggested.split()).stdout.lower()

    server.restart(signal.SIGKILL)
    server.wait_for_output(READY)
    assert server.key not in server.output() and "CORRAL_KEY=" not in server.output()
    assert leaderboard() == before
    assert list(server.get("/models/").values()) == ["deployed", "deployed"]
    assert server.corral(
        "chat", first["submission_id"], "What is the capital of France?"
    ).stdout.strip()
