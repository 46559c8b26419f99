"""Loopback stand-ins for the Hub and for a hosted model, for causing faults."""

import hashlib
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.paths import HOST

COMMIT = "c0ffee" * 6 + "c0de"
NOT_JSON = ("application/octet-stream", "application/x-www-form-urlencoded")


class Exchange(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.stand_in.requests.append(self)
        length = int(self.headers.get("Content-Length", 0))
        self.raw = self.rfile.read(length)
        is_json = length and self.headers["Content-Type"] not in NOT_JSON
        self.body = json.loads(self.raw) if is_json else None
        self.server.stand_in.answer(self)

    do_CONNECT = do_HEAD = do_POST = do_PUT = do_DELETE = do_GET

    def reply(self, status, body=b"", headers=None, cut_at=None):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body[:cut_at])

    def log_message(self, *_):
        pass


class StandIn:
    def __init__(self, answer=None):
        self.requests = []
        self.released = threading.Event()  # what a stalled answer waits for
        if answer:
            self.answer = answer
        self.server = ThreadingHTTPServer((HOST, 0), Exchange)
        self.server.stand_in = self
        self.server.handle_error = lambda *_: None  # clients hang up on purpose
        self.url = f"http://{HOST}:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.released.set()
        self.server.shutdown()
        self.server.server_close()


def replies_with(text):
    return lambda exchange: exchange.reply(200, {"choices": [{"message": {"content": text}}]})


class Endpoint(StandIn):
    """A chat endpoint that ignores `n`, and answers as the model named in `models` does."""

    def __init__(self):
        super().__init__()
        self.models = {}

    def answer(self, exchange):
        name = exchange.body["model"]
        if fault := self.models.get(name):
            return fault(exchange)
        message = {"role": "assistant", "content": f" words of {name}\n"}
        exchange.reply(200, {"choices": [{"message": message}]})

    def fields(self, name):
        return {"platform": "remote", "endpoint_url": f"{self.url}/v1", "endpoint_model": name}


@dataclass
class Repo:
    files: dict
    token: str = ""
    gated: bool = False


class Hub(StandIn):
    """Lists files in two pages, and redirects weights to storage at another origin.

    Each download of weights first takes the next of `faults`.
    """

    def __init__(self):
        super().__init__()
        self.repos = {}
        self.faults = []
        self.storage = StandIn(self.send_weights)

    def close(self):
        super().close()
        self.storage.close()

    def downloads(self):
        """Less those that ask only for a file's header."""
        return [
            request
            for request in self.storage.requests
            if request.command == "GET" and request.headers.get("Range", "-").endswith("-")
        ]

    def answer(self, exchange):
        path, _, query = exchange.path.partition("?")
        parts = path.removeprefix("/api/models")[1:].split("/")
        owner, name, action, revision, *file = parts if len(parts) > 3 else ["", *parts]
        repo = self.repos.get(f"{owner}/{name}")
        admitted = repo and exchange.headers["Authorization"] == f"Bearer {repo.token}"
        if not repo or (repo.token and not admitted and not repo.gated):
            exchange.reply(401, {"error": "Invalid username or password."})
        elif revision not in ("main", COMMIT):
            exchange.reply(404, headers={"X-Error-Code": "RevisionNotFound"})
        elif action == "revision":
            exchange.reply(200, {"sha": COMMIT, "private": bool(repo.token) and not repo.gated})
        elif action == "tree":
            entries = [entry(*item) for item in repo.files.items()]
            link = {"Link": f'<{self.url}{path}?cursor=2>; rel="next"'}
            exchange.reply(200, *((entries[2:],) if query else (entries[:2], link)))
        elif repo.gated and not admitted and file[0].endswith(".safetensors"):
            exchange.reply(403, headers={"X-Error-Code": "GatedRepo"})
        elif file[0].endswith(".safetensors"):
            exchange.reply(
                302, headers={"Location": f"{self.storage.url}/{owner}/{name}/{file[0]}"}
            )
        else:
            exchange.reply(200, repo.files[file[0]])

    def send_weights(self, exchange):
        repo, _, file = exchange.path[1:].rpartition("/")
        data = self.repos[repo].files[file]
        first, last = exchange.headers.get("Range", "bytes=0-")[6:].split("-")
        if last:  # only a header is asked for
            span = {"Content-Range": f"bytes {first}-{last}/{len(data)}"}
            return exchange.reply(206, data[int(first) : int(last) + 1], span)
        fault = self.faults.pop(0) if self.faults else None
        start = int(first)
        if fault == "busy":
            return exchange.reply(429, headers={"RateLimit": '"resolvers";r=0;t=1'})
        if fault == "damage":
            data = data[:-1] + bytes([data[-1] ^ 1])
        if fault == "ignore range":
            start = 0
        cut_at = len(data) // 3 if fault in ("cut", "stall") else None
        span = {"Content-Range": f"bytes {start}-{len(data) - 1}/{len(data)}"}
        exchange.reply(206 if start else 200, data[start:], span if start else {}, cut_at)
        if fault == "stall":
            self.released.wait()


def entry(name, data):
    blob = hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()
    listed = {"type": "file", "path": name, "size": len(data), "oid": blob}
    if name.endswith(".safetensors"):
        listed |= {"oid": "0" * 40, "lfs": {"oid": hashlib.sha256(data).hexdigest()}}
    return listed
