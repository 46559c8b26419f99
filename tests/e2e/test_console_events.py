"""The pages of events and webhooks, and of cost and health."""

import json

from playwright.sync_api import expect

from support.battles import deploy_all
from support.console import MARKUP, add_votes, sign_in
from support.server import HELLO


def test_an_admin_reads_events_and_manages_a_webhook(server, endpoint, receiver, page):
    fields = json.dumps({"summary": MARKUP, "replay_id": "r"})
    rows = [(number, 0, "replay.failed", "", fields) for number in range(1, 52)]
    server.sql(f"INSERT INTO events VALUES {', '.join(map(repr, rows))}")
    sign_in(page, server, then="/ui/events")
    listed = page.locator("#events tbody tr")
    expect(listed).to_have_count(50)
    page.get_by_role("link", name="Older").click()
    expect(listed).to_contain_text([MARKUP])
    page.get_by_role("group", name="Type").get_by_role("link", name="Submissions").click()
    expect(listed).to_have_count(0)

    page.get_by_label("Address").fill("example.invalid")
    page.get_by_role("button", name="Add webhook").click()
    expect(page.locator("#url-problem")).to_contain_text("https://")
    page.get_by_label("Address").fill(receiver.address)
    page.get_by_label("Types").fill("submission.deployed, replay")
    page.get_by_role("button", name="Add webhook").click()
    expect(page.locator("#issued-secret")).to_contain_text("whsec_")
    receiver.secret = page.locator("#issued-secret").inner_text()
    receiver.respond = lambda _: 410
    deploy_all(server, endpoint, "ash")
    hooks = page.locator("#webhook-list")
    expect(hooks).to_contain_text("disabled")
    expect(listed).to_contain_text(["ash_v1 is deployed"])
    receiver.respond = lambda _: 200
    hooks.get_by_role("button", name="Retry now").click()
    assert receiver.events(1)[0]["submission_id"] == "ash_v1"
    page.on("dialog", lambda dialog: dialog.accept())
    hooks.get_by_role("button", name="Remove").click()
    expect(hooks).to_contain_text("There are none.")
    listed.get_by_role("link").click()
    expect(page.locator("h1")).to_contain_text("ash_v1")


def test_cost_is_on_the_frontier_the_comparison_and_the_submissions_page(serve, endpoint, page):
    server = serve({"retirement.automatic": "false"})
    usage = {"prompt_tokens": 1000, "completion_tokens": 0}
    answer = {"choices": [{"message": {"content": "Hello."}}], "usage": usage}
    for name, price in {"ash": 5, "birch": 9, "cedar": 0.004}.items():
        endpoint.models[name] = lambda one: one.reply(200, answer)
        server.deploy(name, price={"input": price, "output": 1}, **endpoint.fields(name))
        server.post(f"/models/{name}_v1/chat", HELLO)
    add_votes(server, "ash_v1", "birch_v1", 10)
    add_votes(server, "birch_v1", "cedar_v1", 10)
    page.goto(f"{server.url}/ui/leaderboard?view=cost")
    expect(page.locator("main")).to_contain_text("Nothing to plot yet")

    sign_in(page, server)
    page.get_by_role("link", name="Rating and cost").click()
    expect(page.locator(".plot circle")).to_have_count(3)
    expect(page.locator("#frontier a")).to_have_text(["ash_v1", "cedar_v1"])
    expect(page.locator("#frontier tbody tr")).to_contain_text(["5.00", "0.00400"])
    page.locator("#frontier a").first.click()
    expect(page.locator("#live")).to_contain_text("5.00for 1,000 replies")
    page.goto(f"{server.url}/ui/compare?a=ash_v1&b=birch_v1")
    costs = page.get_by_role("row", name="Cost of 1,000 replies").locator("td")
    expect(costs).to_contain_text(["5.00", "9.00"])
