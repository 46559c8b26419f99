import re

from playwright.sync_api import expect

from support.battles import deploy_all, fight
from support.console import MARKUP, sign_in
from support.server import eventually


def test_an_empty_arena_says_what_to_do(server, page):
    for path in ("/", "/ui/leaderboard"):
        page.goto(server.url + path)
        expect(page.locator("main")).to_contain_text("corral submit")
    assert page.goto(f"{server.url}/ui/submissions/none").status == 404
    expect(page.locator("h1")).to_have_text("There is no submission none.")
    assert page.goto(f"{server.url}/ui/nowhere").status == 404
    expect(page.get_by_role("link", name="Go to the leaderboard")).to_be_visible()


def test_the_log_is_live_for_whoever_signs_in(server, hub, page):
    hub.faults = ["stall"]
    key = server.new_key("dana", "developer")
    submission = server.submit("lab/tiny", key, model_name=MARKUP)
    eventually(hub.downloads)
    page.goto(f"{server.url}/ui/submissions/{submission}")
    expect(page.locator("h1")).to_contain_text(MARKUP)
    expect(page.locator("#log")).to_have_count(0)

    page.locator("main").get_by_role("link", name="Sign in").click()
    for typed in ("wrong", key):
        page.get_by_label("Key").fill(typed)
        page.get_by_role("button", name="Sign in").click()
        if typed != key:
            expect(page.get_by_role("alert")).to_have_text("That key is not valid.")
    expect(page.locator("#progress")).to_contain_text("fetch")
    expect(page.locator("#timeline .running b")).to_have_text("fetch")
    expect(page.locator("#timeline .waiting")).to_have_count(5)

    hub.faults = ["stall"]
    first_stall, hub.released = hub.released, type(hub.released)()
    first_stall.set()
    expect(page.locator("#log")).to_contain_text("Trying again")
    expect(page.locator("#status")).to_have_text("pending")
    hub.released.set()
    expect(page.locator("#status")).to_have_text("deployed")
    expect(page.locator("#timeline .done b")).to_have_text(
        ["fetch", "quantize", "store", "render", "deploy", "stress check"]
    )
    expect(page.get_by_label("Your message")).to_be_visible()
    expect(page.locator("#log li")).to_have_count(len(server.log(submission).splitlines()))

    page.get_by_role("button", name="Sign out dana").click()
    expect(page.locator("#log")).to_have_count(0)


def test_a_chat_goes_on_from_the_winner_and_survives_a_failure(server, endpoint, page):
    for name in ("one", MARKUP):
        server.deploy("m", model_name=name, **endpoint.fields(name))
    page.goto(server.url)
    message = page.get_by_label("Your message")

    endpoint.models["one"] = lambda exchange: exchange.reply(500)
    message.fill("Hello")
    message.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("try again")
    expect(message).to_have_value("Hello")
    endpoint.models.clear()
    message.press("Enter")
    expect(page.locator("#ballot")).to_be_visible()
    chosen = page.locator("#reply-b").text_content()
    page.keyboard.press("2")
    expect(page.locator(".reveal")).to_contain_text(MARKUP)

    message.fill("Go on")
    message.press("Enter")
    expect(page.locator("#ballot")).to_be_visible()
    sent = [turn["content"] for turn in endpoint.requests[-1].body["messages"]]
    assert sent[-3:] == ["Hello", chosen, "Go on"]
    expect(page.locator("main img")).to_have_count(0)


def test_a_written_character_is_played_and_the_chat_outlives_a_reload(server, endpoint, page):
    for name in ("one", "two"):
        server.deploy("m", model_name=f"secret {name}", **endpoint.fields(name))
    page.goto(server.url)
    page.get_by_role("button", name="Your own").click()
    page.get_by_label("Name").fill("Ember")
    page.get_by_label("Who they are").fill("A dragon who sells books.")
    page.get_by_label("Their first words").fill("Touch nothing.")
    page.get_by_label("Name").press("Enter")
    expect(page.get_by_label("Your message")).to_be_focused()
    page.keyboard.type("Any atlases?\n")
    expect(page.locator("#ballot")).to_be_visible()
    sent = [turn["content"] for turn in endpoint.requests[-1].body["messages"]]
    assert sent == ["A dragon who sells books.", "Touch nothing.", "Any atlases?"]

    page.reload()
    expect(page.locator("#ballot")).to_be_focused()
    assert "secret" not in page.content()
    page.keyboard.press("3")
    expect(page.locator(".reveal a")).to_have_count(2)
    assert sorted(page.locator(".reveal a").all_text_contents()) == ["secret one", "secret two"]
    assert [vote["winner"] for vote in server.get("/votes")["votes"]] == ["tie"]

    page.get_by_role("button", name="Juno").click()
    page.get_by_role("button", name="Never. Is it safe?").click()
    expect(page.locator("#chat b")).to_have_text(["Juno", "You"])
    expect(page.locator("#ballot")).to_be_visible()


def test_the_operator_can_require_an_account_to_vote(serve, endpoint, page):
    server = deploy_all(serve({"access.anonymous_votes": "false"}), endpoint, "one", "two")
    assert page.goto(server.url).status == 401
    page.get_by_label("Key").fill(server.new_key("vera", "developer"))
    page.keyboard.press("Enter")
    for turn in (1, 2):
        page.get_by_label("Your message").fill("Hello")
        page.keyboard.press("Enter")
        page.get_by_role("button", name="A is better").click()
        expect(page.locator(".reveal")).to_have_count(turn)
        page.context.clear_cookies(name="corral_voter")
        page.reload()
    assert [voter["votes"] for voter in server.get("/voters")["voters"]] == [2]
    assert page.request.post(f"{server.url}/voters/erase").status == 401  # it has no CSRF token

    page.context.clear_cookies(name="corral_key")
    page.get_by_label("Your message").fill("Hello")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("Sign in to vote.")


def test_an_admin_makes_and_revokes_a_key(server, page):
    sign_in(page, server, then="/ui/keys")
    page.get_by_role("button", name="Make key").click()
    expect(page.get_by_label("Name")).to_have_accessible_description(re.compile("one line of text"))
    page.get_by_label("Name").fill(MARKUP)
    page.get_by_role("button", name="Make key").click()
    expect(page.locator("#keys tbody tr")).to_contain_text(MARKUP)
    key = page.locator("#issued-key").text_content()
    own_view = server.request("GET", "/ui/keys", key=key).text
    assert "Only an admin" in own_view and "Revoke" not in own_view

    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Revoke").click()
    expect(page.locator("#keys")).to_contain_text("No key is stored")
    assert server.request("GET", "/models", key=key).status_code == 401


def test_an_admin_redeploys_a_failure_then_evaluates_and_promotes_it(serve, endpoint, page):
    server = serve({"profile.rounds": 1, "profile.max_in_flight": 10})
    server.deploy("first", **endpoint.fields("first"))
    endpoint.models["late"] = lambda exchange: exchange.reply(401)
    submission = server.submit("late", **endpoint.fields("late"))
    assert server.settled(submission)["status"] == "failed"
    endpoint.models.clear()
    sign_in(page, server, then=f"/ui/submissions/{submission}")
    page.on("dialog", lambda dialog: dialog.accept())

    page.get_by_role("button", name="Redeploy").click()
    expect(page.get_by_label("Your message")).to_be_visible()
    expect(page.locator("#speed")).to_contain_text("Not measured")
    page.get_by_role("button", name="Evaluate").click()
    expect(page.locator("#speed")).to_contain_text("In flight")
    page.get_by_role("button", name="Promote").click()
    expect(page.locator("#status")).to_have_text("protected")
    assert server.get("/champion") == {"submission_id": submission}


def test_every_page_fits_a_phone_and_loads_nothing_from_elsewhere(server, endpoint, page):
    for name in ("one", "two"):
        server.deploy(name, model_name=name * 30, **endpoint.fields(name))
    fight(server, ["one", "two"], 2)
    cup = {"competition_id": "cup", "enrolled_submission_ids": ["one_v1"]}
    server.post("/competitions", cup)
    page.set_viewport_size({"width": 360, "height": 740})
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    sign_in(page, server)
    views = [f"leaderboard?view={view}" for view in ("table", "plot", "matrix")]
    views += ["competitions", "competitions/cup"]
    own = ["submissions", "submissions/one_v1", "submissions/one_v1/battles", "keys", "blend"]
    for path in ["battle", "compare?a=one_v1&b=two_v1", "submit?from=one_v1", *views, *own]:
        assert page.goto(f"{server.url}/ui/{path}").status == 200, path
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
    assert all(url.startswith(server.url) for url in asked)

    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    light = background()
    page.emulate_media(color_scheme="dark")
    assert background() != light
