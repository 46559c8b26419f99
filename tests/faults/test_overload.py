"""More work, connections or bytes than there is room for, and clients that are slow or gone."""

import json
import os
import re
import select
import signal
import socket
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx

from support.battles import deploy_all
from support.integrity import TINY
from support.sanitizers import SANITIZER
from support.server import HELLO, eventually

MOST_HELD_MB = 128  # of bodies, in all


@contextmanager
def growing_at_most(server, most_mb):
    """Checks the peak of the server's resident memory."""

    def size_mb(field):
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        return int(re.search(rf"{field}:\s*(\d+)", status)[1]) >> 10

    before_mb = size_mb("VmRSS")
    yield
    grown_mb = size_mb("VmHWM") - before_mb
    print(f"The server grew by {grown_mb} MiB")
    # A sanitizer keeps what is freed, and shadows the rest.
    assert SANITIZER or grown_mb <= most_mb


def connect(server, stack, data=b""):
    client = stack.enter_context(socket.create_connection(("127.0.0.1", server.port), timeout=120))
    client.sendall(data)
    return client


def status_lines(clients):
    """Of those that have been answered so far."""
    answered = select.select(clients, [], [], 0)[0]
    return {one.recv(len("HTTP/1.1 200"), socket.MSG_PEEK) for one in answered}


def post_bytes(server, path, body, length=None):
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {server.key}\r\n"
    return f"{head}Content-Length: {length or len(body)}\r\n\r\n{body}".encode()


def test_a_worker_takes_only_so_many_replies_and_the_rest_are_told_to_come_back(serve, endpoint):
    server = deploy_all(serve({"workers.max_replies": 3}), endpoint, "ash")
    chat = f"/models/{server.deploy('lab/tiny', generation_params=TINY)}/chat"
    (worker,) = server.children()
    os.kill(worker, signal.SIGSTOP)
    with ThreadPoolExecutor(10) as pool:
        answers = as_completed(
            [pool.submit(server.request, "POST", chat, HELLO) for _ in range(10)]
        )
        try:
            refused = [next(answers).result() for _ in range(7)]
            refused.append(server.request("POST", "/battles", HELLO | {"user_id": "u"}))
        finally:
            os.kill(worker, signal.SIGCONT)
        assert [one.result().status_code for one in answers] == [200] * 3
    for answer in refused:
        assert (answer.status_code, "busy" in answer.text) == (503, True)
        assert int(answer.headers["Retry-After"]) > 0
    assert "tiny" not in refused[-1].text
    server.post("/battles", HELLO | {"user_id": "u"})


def test_past_its_connections_the_server_refuses_but_stays_healthy(serve, endpoint):
    server = deploy_all(serve({"server.max_connections": 4}), endpoint, "ash")
    waiting = []
    endpoint.models["ash"] = lambda exchange: (waiting.append(1), exchange.rfile.read(1))
    with ExitStack() as stack:
        for _ in range(4):
            connect(server, stack, post_bytes(server, "/models/ash_v1/chat", json.dumps(HELLO)))
        eventually(lambda: len(waiting) == 4)
        with httpx.Client(base_url=server.url, trust_env=False, timeout=120) as other:
            refused = other.get("/leaderboard")
            assert (refused.status_code, "Retry-After" in refused.headers) == (503, True)
            assert other.get("/health").status_code == 200
    eventually(lambda: httpx.get(server.url + "/leaderboard", trust_env=False).is_success)


def test_a_slow_request_gets_408_and_an_idle_connection_is_closed(serve):
    server = serve({"server.client_timeout_s": 0.5})
    with ExitStack() as stack:
        idle = connect(server, stack)
        half_head = connect(server, stack, b"GET /health HTTP/1.1\r\nHo")
        half_body = connect(server, stack, post_bytes(server, "/battles", "{", 100))
        assert idle.recv(1000) == b""
        for client in (half_head, half_body):
            assert client.recv(1000).startswith(b"HTTP/1.1 408")


def test_a_crowd_of_slow_clients_is_cut_off_early(serve):
    server = serve({"server.max_connections": 5, "server.client_timeout_s": 3600})
    starts = [b"GET /hea", post_bytes(server, "/battles", "{", 4_000_000)]
    with growing_at_most(server, 30), ExitStack() as stack:
        slow = [connect(server, stack, start) for start in starts * 200]
        assert server.request("GET", "/leaderboard").status_code == 200
        assert all(one.recv(1000).startswith(b"HTTP/1.1 408") for one in slow[:2])


def test_unfinished_bodies_are_cut_off_before_they_take_all_the_memory(serve):
    server = serve({"server.client_timeout_s": 3600})
    nearly_whole = post_bytes(server, "/battles", " " * 4_000_000, 4_000_001)
    with growing_at_most(server, MOST_HELD_MB + 50), ExitStack() as stack:
        clients = []
        for _ in range(100):
            # A slow server cuts some off while they still send.
            with suppress(BrokenPipeError, ConnectionResetError):
                clients.append(connect(server, stack, nearly_whole))
        # Those that the server was still reading when the room ran out get 503 instead.
        eventually(lambda: b"HTTP/1.1 408" in status_lines(clients))
        assert status_lines(clients) <= {b"HTTP/1.1 408", b"HTTP/1.1 503"}
        assert server.request("GET", "/leaderboard").status_code == 200


def test_bodies_in_hand_are_bounded_and_small_requests_still_pass(server, endpoint):
    deploy_all(server, endpoint, "ash")
    waiting = []
    endpoint.models["ash"] = lambda exchange: (waiting.append(1), exchange.rfile.read(1))
    large = post_bytes(server, "/models/ash_v1/chat", json.dumps(HELLO).ljust(4_000_000))
    with growing_at_most(server, MOST_HELD_MB + 50), ExitStack() as stack:
        for count in range(1, 1 + (MOST_HELD_MB << 20) // 4_000_000):
            connect(server, stack, large)
            eventually(lambda count=count: len(waiting) == count)
        assert b"Retry-After" in connect(server, stack, large).recv(1000)
        assert server.request("GET", "/leaderboard").status_code == 200


def test_a_client_that_goes_away_frees_the_worker(serve):
    server = serve({"workers.max_replies": 1})
    chat = f"/models/{server.deploy('lab/tiny', generation_params=TINY)}/chat"
    (worker,) = server.children()
    os.kill(worker, signal.SIGSTOP)
    try:
        with ExitStack() as stack:
            for _ in range(2):
                connect(server, stack, post_bytes(server, chat, json.dumps(HELLO)))
            eventually(lambda: 'status="503"' in server.request("GET", "/metrics").text)
        eventually(lambda: 'status="499"' in server.request("GET", "/metrics").text)
    finally:
        os.kill(worker, signal.SIGCONT)
    server.post(chat, HELLO)
