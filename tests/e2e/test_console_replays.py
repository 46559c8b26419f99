"""The pages of replays, and of a staged submission."""

from playwright.sync_api import expect

from support.battles import fight
from support.console import MARKUP, sign_in
from support.replays import by_quality, chats, chats_file, deploy_judge, deploy_models, judging
from support.stand_ins import replies_with


def start(page, estimate):
    page.get_by_role("button", name="Show the cost").click()
    expect(page.locator("#estimate")).to_contain_text(estimate)
    page.get_by_role("button", name="Start").click()


def test_a_replay_from_a_file_to_a_release(server, endpoint, page, tmp_path):
    deploy_models(server, endpoint, 1, 2)
    deploy_models(server, endpoint, 3, staged=True)
    deploy_judge(server, endpoint, lambda a, b: f"{MARKUP} {by_quality(a, b)}")
    endpoint.models["q2"] = replies_with(f"quality 2 {MARKUP}")
    sign_in(page, server, then="/ui/replays")
    page.get_by_role("link", name="New replay").click()
    for name in ("q1_v1", "q2_v1"):
        page.get_by_role("checkbox", name=name).check()
    page.get_by_label("Judge", exact=True).select_option("judge_v1")
    page.get_by_label("File", exact=True).set_input_files(
        {"name": "bad.csv", "mimeType": "text/csv", "buffer": b"a,b\n1,2\n"}
    )
    page.get_by_role("button", name="Show the cost").click()
    expect(page.locator("#problem")).to_contain_text("bad.csv")
    page.get_by_label("File", exact=True).set_input_files(chats_file(tmp_path, 60))
    start(page, "at most 240 requests")
    expect(page.locator("#conclusion")).to_contain_text("By this judge, q2_v1 is the best")

    page.get_by_role("link", name="Next").click()
    pair = page.locator(".exchange").first
    pair.get_by_text("Question 50?").first.click()
    expect(pair.locator(".winner p")).to_have_text(f"quality 2 {MARKUP}")
    expect(pair.locator(".reasons").last).to_contain_text(f"{MARKUP} It is 2 against 1. [[A]]")

    page.get_by_role("link", name="Add a model").click()
    page.get_by_role("checkbox", name="q3_v1").check()
    start(page, "reuses 120 replies and the verdicts on 60 pairs")
    expect(page.locator("#ranking .model")).to_have_text(["q3_v1", "q2_v1", "q1_v1"])

    fight(server, ["quality 2"], 3)
    page.get_by_role("link", name="Check this judge").click()
    page.get_by_label("Take them from").select_option("sample")
    start(page, "at most 6 requests")
    expect(page.locator("#conclusion")).to_contain_text("the arena's votes on 100%")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.locator("tbody .model a")).to_have_count(2)

    page.goto(f"{server.url}/ui/submissions/q3_v1")
    expect(page.get_by_text("provisional")).to_be_visible()
    expect(page.locator("#replays")).to_contain_text("1 of 3")
    page.get_by_role("button", name="Release").click()
    expect(page.locator("#staged")).to_have_count(0)


def test_a_running_replay_shows_progress_and_can_be_stopped(server, endpoint, page):
    models = deploy_models(server, endpoint, 1, 2)
    judge = deploy_judge(server, endpoint)
    endpoint.models["judge"] = judging(lambda *_: endpoint.released.wait())
    inputs = server.post("/replay_inputs", {"inputs": chats(9)})
    made = server.post("/replays", {"submissions": models, "judge": judge} | inputs)
    sign_in(page, server, then=f"/ui/replays/{made['replay_id']}")
    expect(page.get_by_role("status")).to_have_text("Judging with judge_v1.")
    expect(page.get_by_label("Progress")).to_have_attribute("value", "18")
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#failure")).to_contain_text("admin stopped it.")
