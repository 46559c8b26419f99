"""The page that imports votes."""

import json

from playwright.sync_api import expect

from support.battles import deploy_all, past_votes
from support.console import MARKUP, sign_in


def dry_run(page, name, text):
    page.get_by_label("File", exact=True).set_input_files(
        {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
    )
    page.get_by_role("button", name="Dry run").click()


def test_an_admin_tries_a_file_corrects_a_match_imports_it_and_undoes_it(server, endpoint, page):
    deploy_all(server, endpoint, "ash")
    sign_in(page, server, then="/ui/submissions")
    page.get_by_role("link", name="Import votes").click()
    dry_run(page, "bad.csv", "left,right,winner\nx,y,won\n")
    expect(page.locator("#problem")).to_contain_text("bad.csv, line 2")

    # It takes several parts to send.
    dry_run(page, "battles.json", json.dumps(past_votes(MARKUP, "tuned", 6000, language="English")))
    expect(page.locator("#counts")).to_have_text("Votes to add: 6,000. Already here: 0.")
    expect(page.locator("#models .model")).to_have_text([MARKUP, "tuned"])
    assert server.get("/votes")["votes"] == []
    page.get_by_label("Submission for tuned").fill("ash_v1")
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator("#imports tbody")).to_contain_text("battles.json")
    assert server.get("/models/ash_v1")["num_battles"] == 6000

    page.goto(f"{server.url}/ui/leaderboard")
    expect(page.locator("tbody tr").first.locator(".badge")).to_have_text("imported")
    page.get_by_role("link", name=MARKUP).click()
    expect(page.locator("#imported")).to_contain_text("cannot be deployed")
    expect(page.locator("#redeploy")).to_have_count(0)

    page.goto(f"{server.url}/ui/imports")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Undo import 1").click()
    expect(page.locator("#imports .badge")).to_have_text("undone")
    assert list(server.get("/leaderboard")) == ["ash_v1"]


def test_the_page_asks_about_rows_that_look_alike_and_shows_a_judges_ratings(server, page):
    sign_in(page, server, then="/ui/imports")
    header = "left,right,winner,judge\n"
    dry_run(page, "first.csv", header + "x,y,a,\nx,y,b,gpt4_pair\n")
    page.get_by_role("button", name="Import", exact=True).click()
    page.get_by_text("The judge's ratings").click()
    expect(page.locator("details tbody td").first).to_have_text("y")

    dry_run(page, "second.csv", header + "x,y,b,\nx,y,a,\n")
    expect(page.locator("#problem")).to_contain_text("look like ones that were imported")
    page.get_by_label("Rows that look like earlier ones").select_option("skip")
    page.get_by_role("button", name="Dry run").click()
    expect(page.locator("#counts")).to_have_text("Votes to add: 1. Already here: 1.")
