"""A webhook's receiver, which checks signatures with the specification's own library."""

import importlib
import sys

from support import pypi
from support.paths import BUILD
from support.server import eventually
from support.stand_ins import StandIn


def standardwebhooks():
    folder = str(pypi.install(BUILD / "standard-webhooks", ["standardwebhooks==1.4.2"]))
    if folder not in sys.path:
        sys.path.append(folder)
    return importlib.import_module("standardwebhooks.webhooks")


class Receiver(StandIn):
    """`respond` gives an event's status, or its status and headers."""

    TOKEN = "token-in-the-path"

    def __init__(self):
        super().__init__()
        self.library = standardwebhooks()
        self.respond = lambda _: 204
        self.tried = []
        self.taken = []
        self.address = f"{self.url}/hooks/{self.TOKEN}?key={self.TOKEN}"

    def add_to(self, server, **fields):
        added = server.post("/webhooks", {"url": self.address} | fields)
        self.id, self.secret = added["webhook_id"], added["secret"]
        return self

    def answer(self, exchange):
        self.tried.append(exchange)
        answer = self.respond(exchange.body)
        status, headers = answer if isinstance(answer, tuple) else (answer, {})
        if status < 300:
            self.taken.append(exchange)
        exchange.reply(status, b"" if status == 204 else exchange.path.encode(), headers)

    def verify(self, exchange):
        return self.library.Webhook(self.secret).verify(exchange.raw, dict(exchange.headers))

    def events(self, count):
        """Waits until it has taken so many different ones. Returns all that it took, verified."""
        eventually(lambda: len({one.headers["webhook-id"] for one in self.taken}) >= count)
        return [self.verify(one) for one in self.taken]

    def state(self, server):
        return next(
            one for one in server.get("/webhooks")["webhooks"] if one["webhook_id"] == self.id
        )
