"""Servers, and what they stand on."""

import os
import shutil
from contextlib import ExitStack, closing

import pytest

from support.server import Server
from support.services import S3, Postgres
from support.stand_ins import Endpoint, Hub, Repo
from support.tiny_model import tiny_model
from support.webhooks import Receiver

pytest_plugins = ["support.logs", "support.markers"]

# The tests expect the CPU's results, whatever the machine has.
os.environ["CUDA_VISIBLE_DEVICES"] = ""


@pytest.fixture(scope="session")
def postgres():
    with closing(Postgres()) as running:
        yield running


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with closing(S3(tmp_path_factory.mktemp("s3"))) as running:
        yield running


@pytest.fixture
def hub():
    with closing(Hub()) as stand_in:
        stand_in.repos["lab/tiny"] = Repo(tiny_model())
        stand_in.repos["lab/critic"] = Repo(tiny_model(7, labels=["reward"]))
        yield stand_in


@pytest.fixture
def endpoint():
    with closing(Endpoint()) as stand_in:
        yield stand_in


@pytest.fixture
def receiver():
    with closing(Receiver()) as stand_in:
        yield stand_in


@pytest.fixture
def launch(tmp_path_factory, request):
    """What `start` and `serve` share. With CORRAL_TEST_POSTGRES set, no server uses SQLite."""
    with ExitStack() as stack:

        def start_server(settings=None, **options):
            if os.environ.get("CORRAL_TEST_POSTGRES"):
                url = request.getfixturevalue("postgres").new_database()
                settings = {"database.url": url, "database.lease_s": 3} | (settings or {})
            folder = tmp_path_factory.mktemp("server")
            stack.callback(shutil.rmtree, folder / "data", ignore_errors=True)
            server = Server(folder, settings, **options)
            stack.callback(server.stop)
            return server

        yield start_server


@pytest.fixture
def start(launch):
    """Starts servers that use the real Hub."""
    return launch


@pytest.fixture
def serve(launch, hub, tmp_path):
    """Starts servers that use the stand-in Hub."""
    env = {
        "HF_ENDPOINT": hub.url,
        "HF_HOME": tmp_path / "hf",
        "HF_HUB_CACHE": None,
        "HF_TOKEN": None,
    }
    return lambda settings=None, **more: launch(settings, env=env | more)


@pytest.fixture
def server(serve):
    return serve()
