from playwright.sync_api import expect

from support.server import eventually

MARKUP = "<img src=x onerror=alert(1)>"


def test_an_empty_arena_says_what_to_do(server, page):
    for path in ("/", "/ui/leaderboard"):
        page.goto(server.url + path)
        expect(page.locator("main")).to_contain_text("corral submit")
    assert page.goto(f"{server.url}/ui/submissions/none").status == 404
    expect(page.locator("h1")).to_have_text("There is no submission none.")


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

    hub.faults = ["stall"]
    first_stall, hub.released = hub.released, type(hub.released)()
    first_stall.set()
    expect(page.locator("#log")).to_contain_text("Trying again")
    expect(page.locator("#status")).to_have_text("pending")
    hub.released.set()
    expect(page.locator("#status")).to_have_text("deployed")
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
