"""Segments, the gate, the report and promotions, in the browser."""

import pytest
from playwright.sync_api import expect

from support.battles import better_except_in_spanish, deploy_all, fight_tagged
from support.console import MARKUP, sign_in

COMPARE = "/ui/compare?a=new_v1&b=old_v1"


@pytest.fixture
def arena(serve, endpoint):
    return deploy_all(serve({"retirement.automatic": "false"}), endpoint, "old", "new")


def test_a_worse_segment_is_beside_the_verdict_and_fails_the_gate(arena, page, tmp_path):
    better_except_in_spanish(arena)
    fight_tagged(arena, {"note": MARKUP}, 2, 2, memory=MARKUP)
    page.goto(arena.url + COMPARE)
    expect(page.locator("main")).to_contain_text("sees those segments")
    sign_in(page, arena, then=COMPARE)
    headline = "new_v1 is better overall, but worse in language:es"
    expect(page.locator("#verdict h2")).to_have_text(headline)
    expect(page.locator("#segments")).to_contain_text(MARKUP)

    page.get_by_text("Release gate").click()
    page.get_by_role("button", name="Check").click()
    expect(page.locator("#gate")).to_contain_text("The gate fails")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the report").click()
    download.value.save_as(tmp_path / "report.html")
    page.get_by_label("Allow worse segments").check()
    page.get_by_role("button", name="Check").click()
    expect(page.locator("#gate")).to_contain_text("The gate passes")
    page.get_by_role("link", name="language:es").click()
    expect(page.locator("#verdict h2")).to_have_text("old_v1 is better")
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#verdict h2")).to_have_text(headline)
    expect(page.locator("#gate")).to_contain_text("The gate fails")
    expect(page.get_by_text(MARKUP).last).to_be_visible()
    expect(page.locator("#verdict")).to_have_css("border-top-style", "solid")
    assert asked == [page.url] and page.locator("img").count() == 0


def test_the_leaderboard_keeps_its_tags_through_other_filters(arena, page):
    fight_tagged(arena, {"language": "en", "plan": "a&b"}, 20, 0)
    fight_tagged(arena, {"language": "es", "plan": "a&b"}, 0, 3)
    fight_tagged(arena, {"language": "es"}, 7, 0)
    sign_in(page, arena)
    leader = page.locator(".board tbody tr").first
    for tag in ("language:es", "plan:a&b"):
        expect(leader).to_contain_text("new_v1")
        page.get_by_label("Filter by tag").fill(tag)
        page.keyboard.press("Enter")
        expect(page.locator("#tag-filter")).to_contain_text(tag)
    page.get_by_role("link", name="7 days").click()
    page.get_by_label("Search").fill("v1")
    page.keyboard.press("Enter")
    page.wait_for_url("**q=v1*")
    expect(leader).to_contain_text("old_v1")
    page.get_by_role("link", name="Clear").click()
    expect(leader).to_contain_text("new_v1")
    page.goto(f"{arena.url}/ui/submissions/new_v1/battles?tag=language:es&outcome=lost")
    expect(page.locator(".exchange")).to_have_count(3)


def test_promoting_a_worse_model_asks_again_and_keeps_the_note(arena, page):
    fight_tagged(arena, {"language": "es"}, 1, 40)
    sign_in(page, arena, then="/ui/submissions/new_v1")
    insists = [False, True]

    def answer(dialog):
        if dialog.type == "prompt" or insists.pop(0):
            dialog.accept(MARKUP)
        else:
            dialog.dismiss()

    page.on("dialog", answer)
    page.get_by_role("button", name="Promote").click()
    expect(page.locator("#problem")).to_contain_text("proved worse than the champion")
    assert arena.get("/champion")["submission_id"] == "old_v1"
    page.get_by_role("button", name="Promote").click()
    for words in ("forced", MARKUP, "worse in language:es"):
        expect(page.locator("#promotions")).to_contain_text(words)
    assert arena.get("/champion")["submission_id"] == "new_v1"
