"""The leaderboard, comparison and competition pages."""

import datetime
import json
import re

import pytest
from playwright.sync_api import expect

from support.battles import deploy_all, fight
from support.console import add_votes, sign_in


@pytest.fixture
def arena(serve, endpoint):
    """Ash leads on last month's votes, and birch on today's. Cedar is ineligible."""
    server = serve({"arena.required_output_tokens": 64, "retirement.automatic": "false"})
    for name, params in [
        ("ash", {"temperature": 0.5}),
        ("birch", {"temperature": 0.9}),
        ("cedar", {"max_output_tokens": 32}),
    ]:
        server.deploy(name, model_name=name, generation_params=params, **endpoint.fields(name))
    add_votes(server, "ash_v1", "birch_v1", 80, days_ago=40)
    add_votes(server, "birch_v1", "cedar_v1", 30, days_ago=39)
    add_votes(server, "cedar_v1", "birch_v1", 10, days_ago=38)
    add_votes(server, "birch_v1", "ash_v1", 20)
    return server


def test_the_leaderboard_sorts_filters_and_takes_dates(arena, page):
    page.goto(f"{arena.url}/ui/leaderboard")
    names = page.locator(".model a")
    expect(names).to_have_text(["ash", "birch", "cedar"])
    expect(page.locator(".rank")).to_have_text(["1", "2", "–"])
    expect(page.locator("tbody tr").last).to_contain_text("ineligible: max_output_tokens!=64")
    ratings = [row["celo_rating"] for row in arena.get("/latest_leaderboard")["leaderboard_rows"]]
    expect(page.locator(".rating")).to_have_text([f"{rating:.0f}" for rating in ratings])
    dots = [dot.bounding_box()["x"] for dot in page.locator(".interval circle").all()]
    assert dots[0] > dots[1] > dots[2]

    def follow(link, *expected):
        page.locator("main").get_by_role("link", name=link).click()
        expect(names).to_have_text(list(expected))

    follow("Battles", "birch", "ash", "cedar")
    follow("Battles", "cedar", "ash", "birch")
    follow("Eligible only", "ash", "birch")
    page.wait_for_load_state()
    page.keyboard.type("/BIR\n")
    expect(names).to_have_text(["birch"])
    follow("Retired")
    follow("Clear the filters", "ash", "birch", "cedar")
    follow("7 days", "birch", "ash")

    last_week = datetime.date.today() - datetime.timedelta(days=7)
    page.get_by_text("Other dates").click()
    page.get_by_label("To", exact=True).fill(str(last_week))
    page.get_by_role("button", name="Apply").click()
    expect(page.locator(".battles")).to_have_text(["80", "120", "40"])
    page.get_by_label("From").fill(str(datetime.date.today()))
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_role("alert")).to_contain_text("start_date is after end_date")


def test_the_matrix_leads_to_a_comparison_whose_settings_are_the_owners(arena, page):
    page.goto(f"{arena.url}/ui/leaderboard?view=matrix")
    cells = page.locator(".matrix td a")
    expect(cells).to_have_text(["80%100", "–0", "20%100", "75%40", "–0", "25%40"])
    cells.first.click()
    expect(page.locator("#verdict h2")).to_have_text("ash is better")
    chance = arena.get("/compare?a=ash_v1&b=birch_v1")["win_chance"]["value"]
    expect(page.locator("#verdict b")).to_have_text(f"{chance:.1%}")
    expect(page.locator(".plot polyline")).to_have_count(2)
    assert "temperature" not in page.content()

    sign_in(page, arena, then="/ui/compare?a=ash_v1&b=birch_v1")
    page.get_by_label("Only differences").check()
    differences = ["ash", "birch"] * 2 + ["0.5", "0.9"]  # endpoint_model, model_repo, temperature
    expect(page.locator("#settings code:visible")).to_have_text(differences)
    page.get_by_label("Second").fill("oak_v1")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("There is no submission oak_v1.")


def test_a_rating_is_replayed_up_to_the_leaderboards(arena, page):
    page.goto(f"{arena.url}/ui/submissions/ash_v1")
    tips = page.locator("#rating-chart circle title").all_text_contents()
    points = [[int(n) for n in re.match(r"(\d+) .* after (\d+) ", tip).groups()] for tip in tips]
    assert points[-1] == [round(arena.get("/models/ash_v1")["celo_rating"]), 100]
    assert max(points)[1] == 80  # it won until then, and lost after
    expect(page.locator("#rivals td.number")).to_have_text(["80", "0", "20"])


def test_the_frontier_holds_those_that_none_beats_on_both_counts(arena, page):
    def give_profile(name, batch_size_at_budget, safe):
        """Two rows whose midpoint is at the budget. Real ones would depend on the machine."""
        rows = [
            dict.fromkeys(("latency_mean", "latency_p50", "latency_p90"), 3.7 + step)
            | {"batch_size": batch_size_at_budget + step, "throughput": batch_size_at_budget / 3.7}
            for step in (-1, 1)
        ]
        where = f"WHERE id = '{name}'"
        evaluation = json.loads(arena.sql(f"SELECT evaluation FROM submissions {where}"))
        evaluation["profile"] |= {"state": "done", "latencies": rows, "hardware": "an abacus"}
        evaluation["safety"] |= {"state": "done", "safe": safe, "unsafe": 100 - safe}
        arena.sql(f"UPDATE submissions SET evaluation = '{json.dumps(evaluation)}' {where}")

    page.goto(f"{arena.url}/ui/leaderboard?view=plot")
    expect(page.locator("main")).to_contain_text("Nothing to plot yet")
    for profile in [("ash_v1", 37, 95), ("birch_v1", 20, 80), ("cedar_v1", 74, 50)]:
        give_profile(*profile)
    page.reload()
    expect(page.locator("#frontier a")).to_have_text(["ash", "cedar"])
    expect(page.locator(".plot circle")).to_have_class(
        ["mixed", "safe on-frontier", "unsafe on-frontier"]
    )
    birch, ash, cedar = (mark.bounding_box() for mark in page.locator(".plot circle").all())
    assert birch["x"] < ash["x"] < cedar["x"] and ash["y"] < birch["y"] < cedar["y"]

    page.locator(".plot circle.safe").click()
    expect(page.locator("#figures")).to_contain_text("10.00")
    expect(page.locator("#speed circle")).to_have_count(2)
    expect(page.locator("#speed")).to_contain_text("an abacus")


def test_a_competition_takes_entries_and_ranks_by_its_own_battles(server, endpoint, page):
    fight(deploy_all(server, endpoint, "good", "poor"), ["good"], 12)
    deploy_all(server, endpoint, "outsider")
    sign_in(page, server, then="/ui/competitions")
    expect(page.locator("main")).to_contain_text("No competition yet")
    dates = {"start_date": "2020-01-01", "end_date": "2999-01-01T12:00:00+00:00"}
    server.post("/competitions", {"display_name": "Winter Cup", "evaluation_date_range": dates})
    page.reload()
    expect(page.locator("main")).to_contain_text("2020-01-01 00:00 to 2999-01-01 12:00")
    page.get_by_role("link", name="Winter Cup").click()

    def change(action, submission):
        page.get_by_label(f"Submission to {action}").select_option(submission)
        with page.expect_navigation():
            page.get_by_role("button", name=action).click()

    for submission in ("good_v1", "poor_v1", "outsider_v1"):
        change("enroll", submission)
    change("withdraw", "outsider_v1")
    fight(server, ["poor"], 3)
    page.reload()
    expect(page.locator(".model a")).to_have_text(["poor_v1", "good_v1"])
    expect(page.locator(".battles")).to_have_text(["3", "3"])


def test_a_long_table_comes_in_pages(server, endpoint, page):
    for number in range(53):
        server.submit("m", model_name=f"m{number:02}", **endpoint.fields("m"))
    page.goto(f"{server.url}/ui/leaderboard?sort=name&order=asc")
    expect(page.locator("tbody tr")).to_have_count(50)
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".model a")).to_have_text(["m50", "m51", "m52"])
