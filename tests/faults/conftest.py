import pytest

from support.battles import deploy_all
from support.integrity import TINY, Voters, assert_tidy
from support.server import HELLO


class Arena:
    """A server with two endpoints and one native model, and people voting in it."""

    def __init__(self, server, endpoint):
        self.server = deploy_all(server, endpoint, "ash", "elm")
        self.model = server.deploy("lab/tiny", generation_params=TINY)
        self.voters = Voters(server)

    def chat(self):
        return self.server.request("POST", f"/models/{self.model}/chat", HELLO)

    def check(self, models=1):
        self.voters.check()
        assert self.voters.acknowledged
        assert_tidy(self.server, artifacts=models, workers=models)


@pytest.fixture
def arena_with(serve, endpoint):
    return lambda settings: Arena(serve({"retirement.automatic": "false"} | settings), endpoint)


@pytest.fixture
def arena(arena_with):
    return arena_with({})
