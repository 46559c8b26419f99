import base64
import json
import signal
from contextlib import closing

import pytest

from support.battles import deploy_all
from support.server import corral, eventually
from support.webhooks import Receiver

DEPLOYED = ["submission.deployed"]


def test_events_arrive_in_order_and_only_the_right_secret_verifies_them(server, endpoint, receiver):
    deploy_all(server, endpoint, "earlier")
    server.get("/champion")
    before = len(server.get("/events")["events"])
    receiver.secret = server.corral("webhooks", "add", receiver.address).stdout.strip()
    endpoint.models["broken"] = lambda one: one.reply(401, {"error": "clé refusée 鍵"})
    server.settled(server.submit("broken", **endpoint.fields("broken")))
    server.post("/models/earlier_v1/promote")

    assert receiver.events(2) == server.get(f"/events?after={before}")["events"]
    first = receiver.taken[0]
    assert "鍵" in first.body["reason"] and receiver.address.endswith(first.path)
    receiver.secret = "whsec_" + base64.b64encode(bytes(32)).decode()
    with pytest.raises(receiver.library.WebhookVerificationError):
        receiver.verify(first)


def test_a_refused_event_is_sent_again_after_a_kill_and_holds_up_no_other(
    server, endpoint, receiver
):
    receiver.add_to(server, types=DEPLOYED)
    receiver.respond = lambda event: 500 if event["submission_id"] == "first_v1" else 200
    deploy_all(server, endpoint, "first", "second")
    assert receiver.events(1)[0]["submission_id"] == "second_v1"
    eventually(lambda: receiver.state(server)["pending"] == 1)
    assert receiver.state(server)["last_failure"] == "It answered 500."
    server.stop(signal.SIGKILL)
    receiver.respond = lambda _: 200
    server.start()

    assert [one["submission_id"] for one in receiver.events(2)] == ["second_v1", "first_v1"]
    attempts = [one for one in receiver.tried if receiver.verify(one)["sequence"] == 1]
    assert len(attempts) > 1 and len({one.headers["webhook-id"] for one in attempts}) == 1
    eventually(lambda: receiver.state(server)["pending"] == 0)
    assert receiver.state(server)["status"] == "active"


def test_a_receiver_that_hangs_delays_no_command_no_other_receiver_and_no_stop(
    server, endpoint, receiver
):
    with closing(Receiver()) as slow:
        slow.respond = lambda _: slow.released.wait() and 200
        for one in (slow, receiver):
            one.add_to(server, types=DEPLOYED)
        deploy_all(server, endpoint, "first", "second", "third")
        assert len(receiver.events(3)) == 3 and not slow.taken
        assert slow.state(server)["pending"] == 3
        server.restart()
        slow.released.set()
        assert len({one["submission_id"] for one in slow.events(3)}) == 3


@pytest.mark.parametrize(
    ("answer", "status"), [(410, "disabled"), ((429, {"Retry-After": 3600}), "failing")]
)
def test_a_receiver_that_asks_to_be_left_alone_is_until_an_admin_retries(
    server, endpoint, receiver, answer, status
):
    receiver.add_to(server, types=DEPLOYED).respond = lambda _: answer
    with closing(Receiver()) as witness:
        witness.add_to(server, types=DEPLOYED)
        deploy_all(server, endpoint, "first")
        eventually(lambda: receiver.state(server)["status"] == status)
        for count, name in enumerate(["second", "third"], 2):
            deploy_all(server, endpoint, name)
            witness.events(count)
    assert len(receiver.tried) == 1 and status in server.corral("webhooks").stdout
    receiver.respond = lambda _: 200
    assert "3" in server.corral("webhooks", "retry", receiver.id).stdout
    assert len(receiver.events(3)) == 3


def test_a_redirect_is_not_followed(server, endpoint, receiver):
    with closing(Receiver()) as elsewhere:
        receiver.add_to(server).respond = lambda _: (307, {"Location": elsewhere.address})
        deploy_all(server, endpoint, "first")
        assert "redirect" in eventually(lambda: receiver.state(server)["last_failure"])
        assert not elsewhere.tried


def test_past_events_can_be_asked_for_and_a_removed_webhook_is_owed_nothing(
    server, endpoint, receiver
):
    deploy_all(server, endpoint, "first", "second")
    own = "whsec_" + base64.b64encode(bytes(range(64))).decode()
    env = server.client_env() | {"CORRAL_WEBHOOK_SECRET": own}
    added = corral("webhooks", "add", receiver.address, "--type", "submission", env=env)
    assert own not in added.stdout + added.stderr
    receiver.secret = own
    [listed] = json.loads(server.corral("webhooks", "--json").stdout)
    server.corral("webhooks", "retry", listed["webhook_id"], "--after", 1)
    assert [one["submission_id"] for one in receiver.events(1)] == ["second_v1"]
    receiver.respond = lambda _: 500
    deploy_all(server, endpoint, "third")
    server.corral("webhooks", "remove", listed["webhook_id"])
    assert server.get("/webhooks")["webhooks"] == []
    assert server.sql("SELECT COUNT(*) FROM deliveries") == "0"


def test_neither_the_secret_nor_the_address_is_shown_or_stored_in_the_clear(
    server, endpoint, receiver
):
    receiver.add_to(server).respond = lambda _: 400  # its answer quotes the path
    deploy_all(server, endpoint, "first")
    eventually(lambda: receiver.state(server)["last_failure"])
    receiver.close()
    eventually(lambda: "No answer" in receiver.state(server)["last_failure"])
    shown = [server.request("GET", path).text for path in ("/webhooks", "/ui/events", "/metrics")]
    for body, field in [
        ({"url": f"ftp://example.invalid/{Receiver.TOKEN}"}, "url"),
        ({"url": [receiver.address]}, "url"),
        ({"url": receiver.address, "secret": receiver.secret + "!"}, "secret"),
        ({"url": receiver.address, "types": "champion"}, "types"),
        ({"url": receiver.address, "types": ["champions"]}, "champions"),
        ({"url": receiver.address, "type": "champion"}, "type"),
    ]:
        refusal = server.request("POST", "/webhooks", body)
        assert refusal.status_code == 422 and field in refusal.text
        shown.append(refusal.text)
    shown += [server.output(), server.sql("SELECT origin || sealed || failure FROM webhooks")]
    assert "did not take event 1" in server.output()
    assert not [text for text in shown if Receiver.TOKEN in text or receiver.secret[6:] in text]
