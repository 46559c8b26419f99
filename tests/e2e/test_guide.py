"""The guide's commands, as they stand there, with models whose quality is known."""

import re
import subprocess
import sys

from playwright.sync_api import expect

from support.battles import fight
from support.console import sign_in
from support.paths import CORRAL, ROOT
from support.replays import by_quality, chats_file, judging
from support.scripted_model import CHATML, scripted_model
from support.server import HELLO, eventually
from support.tiny_model import write_folder

# The example app's users stay longer when they are asked a question.
REPLIES = {
    "current": "quality 2",
    "ckpt-1": "quality 1",
    "ckpt-2": "quality 4?",
    "ckpt-3": "quality 3",
}


def test_the_guide_leads_to_a_promotion_and_the_overview_follows(server, endpoint, page, tmp_path):
    for name, reply in REPLIES.items():
        write_folder(tmp_path / name, scripted_model([reply], template=CHATML))
    chats_file(tmp_path, 12)
    endpoint.models["strong"] = judging(by_quality)
    env = server.client_env() | {"JUDGE_URL": f"{endpoint.url}/v1", "JUDGE_MODEL": "strong"}
    env["PATH"] = f"{CORRAL.parent}:{env['PATH']}"
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/guide.md").read_text(), re.S)
    serve, replay, release, compare, gate, experiment, show, ship = blocks

    def run(block, code=0):
        command = ["sh", "-ec", block]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        return done.stdout

    def overview(part):
        page.goto(f"{server.url}/ui/overview")
        return expect(page.locator(part))

    sign_in(page, server)
    overview("main").to_contain_text("No model serves yet")
    app_key = re.search(r"corral_\w+", run(serve))[0]
    assert re.search(r"^1 +ckpt-2_v1", run(replay), re.M)
    overview("#decisions").to_contain_text("ckpt-2_v1 is staged")
    overview("#decisions").not_to_contain_text("judge_v1")

    run(release)
    run(gate, code=3)
    overview("#challengers tbody").to_contain_text("undecided")
    fight(server, ["quality 4"], 40)
    assert "better" in run(compare).lower()
    run(gate)
    assert "ckpt-2_v1" in (tmp_path / "report.html").read_text()
    overview("#decisions").to_contain_text("ckpt-2_v1 is better than the champion")
    page.get_by_role("link", name="Check the gate").click()
    expect(page.locator("#gate")).to_be_visible()

    run(experiment)
    app = [sys.executable, ROOT / "examples/experiment_app.py", "300"]
    subprocess.check_output(app, env=server.client_env(app_key), timeout=600)
    finding = "ckpt-2_v1 is better than the control on turns"
    eventually(lambda: finding in run(show))
    overview("#decisions").to_contain_text(finding)
    overview("#serving").to_contain_text("50.0% to ckpt-2_v1")

    run(ship)
    assert server.post("/models/champion/chat", HELLO)["model_output"] == REPLIES["ckpt-2"]
    overview("#serving b").to_have_text("ckpt-2_v1")
    overview("#challengers tbody").to_contain_text("worse")
    server.submit("broken", **endpoint.fields("broken") | {"endpoint_url": f"{server.url}/none"})
    eventually(lambda: server.get("/models")["broken_v1"] == "failed")
    overview("#decisions").to_contain_text("broken_v1 failed")
