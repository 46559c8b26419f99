"""The pages of experiments."""

from playwright.sync_api import expect

from support.battles import deploy_all
from support.console import MARKUP, sign_in
from support.experiments import arms_of


def test_an_experiment_from_its_form_to_a_promotion(server, endpoint, page):
    deploy_all(server, endpoint, "ash", "elm").post("/models/ash_v1/promote")
    sign_in(page, server, then="/ui/experiments")
    page.get_by_label("Name").fill(MARKUP)
    page.get_by_role("spinbutton", name="elm_v1").fill("140")
    page.get_by_label("Primary metric").fill("paid")
    page.get_by_role("button", name="Start experiment").click()
    expect(page.locator("#problem")).to_contain_text("percentage must be a number from 0 to 100")
    page.get_by_role("spinbutton", name="elm_v1").fill("40")
    page.get_by_role("button", name="Start experiment").click()
    expect(page.locator("h1")).to_have_text(f"{MARKUP} running")
    expect(page.locator("#difference-chart")).to_contain_text("No users to compare yet.")

    payers = [user for user, arm in arms_of(server, range(120)).items() if arm == "elm_v1"]
    server.post(
        "/signals",
        [{"user_id": user, "name": name} for user in payers for name in ("paid", MARKUP)],
    )
    expect(page.locator("#conclusion")).to_contain_text("elm_v1 is better than the control on paid")
    expect(page.locator("[data-metric=paid] .badge")).to_have_text("higher")
    expect(page.locator("#difference-chart polygon")).to_have_count(1)
    expect(page.locator("#users-chart polyline")).to_have_count(2)
    page.locator("#metrics").get_by_role("link", name=MARKUP).click()
    expect(page.locator("#difference-chart h3")).to_contain_text(MARKUP)

    page.wait_for_load_state()
    page.get_by_role("spinbutton", name="elm_v1").fill("100")
    page.get_by_role("button", name="Change").click()
    expect(page.locator("#metrics")).to_contain_text("at 100.0%")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Promote elm_v1").click()
    expect(page.locator("#status")).to_have_text("stopped")
    assert server.get("/champion")["submission_id"] == "elm_v1"
