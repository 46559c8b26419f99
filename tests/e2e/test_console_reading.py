"""What voters read and bring: formatted replies, character cards, and a phone's menu."""

import base64
import json
import struct
import zlib

import pytest
from playwright.sync_api import expect

from support.console import MARKUP, add_votes, sign_in

REPLY = f"""*She looks up, **slowly**.* It costs 2*3*4, said my_old_friend.
## Stock
- a `<b>` tag
2. {MARKUP} ![map](http://127.0.0.1:9/map.png)
```python
x = *y*
```
_Well_? * alone"""

CARD = {
    "name": "Zoë",
    "description": "{{char}} sells maps to {{User}}.",
    "personality": "dry",
    "scenario": "",
    "first_mes": "*<BOT> nods.*\nYes?",
}
NEWER = {"spec": "chara_card_v3", "name": "old", "data": CARD}


def png(**cards):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    texts = [
        chunk(b"tEXt", key.encode() + b"\0" + base64.b64encode(as_json(card)))
        for key, card in cards.items()
    ]
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(b"\0\0"))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + b"".join(texts) + chunk(b"IEND", b"")


def as_json(value, encoding="utf-8"):
    return json.dumps(value, ensure_ascii=False).encode(encoding)


@pytest.fixture
def models(server, endpoint):
    return [server.deploy(name, **endpoint.fields(name)) for name in ("one", "two")]


def test_a_reply_is_formatted_and_its_html_stays_text(server, endpoint, models, page):
    message = {"role": "assistant", "content": REPLY}
    endpoint.models["one"] = lambda call: call.reply(200, {"choices": [{"message": message}]})
    asked = []
    page.on("request", lambda request: asked.append(request.url))

    def check(reply):
        for selector, texts in {
            "em": ["She looks up, slowly."],
            "strong": ["slowly", "Stock"],
            "i": ["Well"],
            "code": ["<b>", "x = *y*"],
            ".item": ["• a <b> tag", f"2. {MARKUP} ![map](http://127.0.0.1:9/map.png)"],
            "img, a, b": [],
        }.items():
            expect(reply.locator(selector)).to_have_text(texts)
        expect(reply).to_contain_text("2*3*4, said my_old_friend.")
        expect(reply).to_contain_text("Well? * alone")

    page.goto(server.url)
    page.get_by_label("Your message").fill("Hello")
    page.keyboard.press("Enter")
    check(page.locator("#ballot p", has_text="Stock"))
    page.locator("#ballot .reply", has_text="Stock").get_by_role("button").click()
    check(page.locator("#chat p").last)
    sign_in(page, server, then=f"/ui/submissions/{models[0]}/battles")
    check(page.locator(".winner p"))
    assert all(url.startswith(server.url) for url in asked)


def test_a_card_fills_in_the_character(server, endpoint, models, page):
    page.goto(server.url)
    page.get_by_role("button", name="Your own").click()

    def pick(data):
        page.locator("#own-name").fill("nobody")
        file = {"name": "card", "mimeType": "application/octet-stream", "buffer": data}
        page.get_by_label("SillyTavern card").set_input_files(file)

    for data, cause in [
        (png(), "holds no character card"),
        (png(chara=CARD)[:-60], "is damaged"),
        (as_json(CARD, "utf-16"), "JSON in UTF-8"),
        (as_json([CARD]), "names no character"),
        (as_json(CARD, "cp1252"), "JSON in UTF-8"),
        (as_json(CARD | {"description": "x" * 20000}), "the limit is 16000"),
    ]:
        pick(data)
        expect(page.locator("#card-problem")).to_contain_text(cause)
        expect(page.locator("#own-name")).to_have_value("nobody")

    memory = "Zoë sells maps to User.\n\nPersonality: dry"
    both = png(chara={"name": "old"}, ccv3=NEWER)
    for data in (as_json(CARD), as_json(NEWER, "utf-8-sig"), png(chara=CARD), both):
        pick(data)
        expect(page.locator("#own-name")).to_have_value("Zoë")
        expect(page.locator("#own-memory")).to_have_value(memory)
    page.get_by_role("button", name="Start the chat").click()
    expect(page.locator("#chat em")).to_have_text("Zoë nods.")
    page.get_by_label("Your message").fill("Hello")
    page.keyboard.press("Enter")
    expect(page.locator("#ballot")).to_be_visible()
    assert memory in endpoint.requests[-1].body["messages"][0]["content"]


def test_a_blend_takes_weights_and_a_comparison_shows_what_applies(server, models, page):
    sign_in(page, server, then="/ui/blend")
    for model in models:
        page.locator(f"[value={model}]").check()
    weight = page.locator(".member", has_text=models[0]).get_by_role("spinbutton")
    weight.fill("1.5")
    page.get_by_role("button", name="Submit blend").click()
    expect(page.get_by_role("alert")).to_contain_text("whole numbers")
    weight.fill("3")
    expect(page.locator(".member", has_text=models[1]).locator("output")).to_have_text("25%")
    page.get_by_role("button", name="Submit blend").click()
    page.wait_for_url("**/ui/submissions/*")
    blend = page.url.rpartition("/")[2]
    assert sorted(server.settled(blend)["submissions"]) == [models[0]] * 3 + [models[1]]

    page.goto(f"{server.url}/ui/compare?a={blend}&b={models[1]}")
    expect(page.locator("#settings")).to_contain_text("one_v1 75%, two_v1 25%")
    page.goto(f"{server.url}/ui/compare?a={models[0]}&b={models[1]}")
    expect(page.locator(".differs", has_text="endpoint_model").locator("code")).to_have_text(
        ["one", "two"]
    )
    expect(page.locator("#settings")).not_to_contain_text("memory_template")


def test_a_phone_shows_the_whole_menu_and_a_cut_interval_is_marked(server, endpoint, models, page):
    newcomer = server.deploy("three", **endpoint.fields("three"))
    for winner, loser, count in [(*models, 300), (*models[::-1], 280), (newcomer, models[0], 1)]:
        add_votes(server, winner, loser, count)
    server.restart()
    page.set_viewport_size({"width": 360, "height": 700})
    sign_in(page, server)
    for link in page.locator(".top a").all():
        box = link.bounding_box()
        assert 0 <= box["x"] <= 360 - box["width"]
    expect(page.locator(f"[data-id={newcomer}] .cut")).to_have_count(2)
    expect(page.locator(f"[data-id={models[1]}] .cut")).to_have_count(0)
    expect(page.locator(".board .range")).to_have_count(3)
