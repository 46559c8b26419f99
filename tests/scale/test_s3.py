import http.client
import shutil
import signal
from contextlib import closing

import pytest

from support.server import HELLO, corral, eventually
from support.stand_ins import Repo, StandIn
from support.tiny_model import tiny_model

SHORT = {"max_output_tokens": 4, "best_of": 2}
NO_AWS = dict.fromkeys(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_PROFILE"])


class Relay(StandIn):
    """Passes requests on to S3, but for those that `fault` answers."""

    def __init__(self, s3):
        super().__init__()
        self.target = s3.url.removeprefix("http://")
        self.fault = lambda exchange: False

    def answer(self, exchange):
        if self.fault(exchange):
            return
        with closing(http.client.HTTPConnection(self.target)) as onward:
            headers = {k: v for k, v in exchange.headers.items() if k != "Expect"}
            onward.request(exchange.command, exchange.path, exchange.raw, headers)
            reply = onward.getresponse()
            kept = {k: v for k, v in reply.getheaders() if k != "Transfer-Encoding"}
            exchange.reply(reply.status, reply.read(), kept)

    def puts(self):
        return [one.path for one in self.requests if one.command == "PUT"]


@pytest.fixture
def relay(s3):
    with closing(Relay(s3)) as running:
        yield running


def test_workers_pull_from_the_bucket_and_teardown_deletes_only_what_is_unused(serve, s3, hub):
    settings = s3.new_settings()
    # The neighbour has the same bucket and secret, as one started on the wrong database would.
    server, neighbour = (serve(settings, CORRAL_SECRET="5e" * 32, **s3.env) for _ in range(2))
    first, second = (server.deploy("lab/tiny", generation_params=SHORT) for _ in range(2))
    stored = s3.files(settings)
    assert {"manifest.json", "model.safetensors"} <= {path.rpartition("/")[2] for path in stored}

    neighbour.restart()
    server.stop()
    shutil.rmtree(server.data / "artifacts")
    del hub.repos["lab/tiny"]
    server.start()
    server.post(f"/models/{first}/teardown")
    assert len(server.post(f"/models/{second}/chat", HELLO)["candidates"]) == 2
    assert s3.files(settings) == stored
    server.post(f"/models/{second}/teardown")
    assert s3.files(settings) == server.model_files() == []


def test_an_upload_in_parts_resumes_after_a_kill_and_ends_with_the_manifest(serve, s3, relay, hub):
    hub.repos["lab/wide"] = Repo(tiny_model(vocabulary=100_000))
    settings = s3.new_settings() | {"storage.endpoint": relay.url, "storage.part_mb": 5}
    relay.fault = lambda exchange: "partNumber=4" in exchange.path and relay.released.wait()
    server = serve(settings, **s3.env)
    wide = server.submit("lab/wide", quantization="none", generation_params=SHORT)
    eventually(lambda: sum(path.endswith(".part") for path in s3.files(settings)) == 4)
    assert not any(path.endswith("manifest.json") for path in s3.files(settings))

    server.stop(signal.SIGKILL)
    relay.requests.clear()
    busy = iter([True])
    relay.fault = lambda one: one.command == "PUT" and next(busy, False) and not one.reply(503)
    server.start()
    assert server.settled(wide)["status"] == "deployed"
    assert {path.partition("?")[2][:12] for path in relay.puts()} == {"partNumber=4", ""}
    assert relay.puts()[-1].endswith("/manifest.json")
    assert "from before" in server.log(wide).partition("Uploaded")[2]

    server.stop()
    shutil.rmtree(server.data / "artifacts")
    server.start()
    server.post(f"/models/{wide}/chat", HELLO)
    assert sum(one.headers["Range"] is not None for one in relay.requests) >= 5


def test_an_upload_that_is_torn_down_leaves_no_parts(serve, s3, relay, hub):
    hub.repos["lab/wide"] = Repo(tiny_model(vocabulary=100_000))
    settings = s3.new_settings() | {"storage.endpoint": relay.url, "storage.part_mb": 5}
    relay.fault = lambda exchange: "partNumber=4" in exchange.path and relay.released.wait()
    server = serve(settings, **s3.env)
    wide = server.submit("lab/wide", quantization="none")
    eventually(lambda: sum(path.endswith(".part") for path in s3.files(settings)) == 4)
    server.post(f"/models/{wide}/teardown")
    assert s3.files(settings) == []


@pytest.mark.parametrize("ending", [b"oops", b""])
def test_damaged_weights_in_the_bucket_are_made_again(serve, s3, ending):
    settings = s3.new_settings()
    server = serve(settings, **s3.env)
    tiny = server.deploy("lab/tiny", generation_params=SHORT)
    server.stop()
    shutil.rmtree(server.data / "artifacts")
    weights = next(path for path in s3.files(settings) if path.endswith(".safetensors"))
    sound = s3.filer.get(weights).content
    s3.filer.put(weights, content=sound[:-4] + ending)
    server.start()
    eventually(lambda: server.log(tiny).count("status is now deployed") == 2)
    assert "was damaged in the bucket" in server.output()
    assert s3.filer.get(weights).content == sound
    server.post(f"/models/{tiny}/chat", HELLO)


def test_an_arena_moves_to_s3_without_fetching_again(serve, s3, hub):
    server = serve(**s3.env)
    tiny = server.deploy("lab/tiny", generation_params=SHORT)
    settings = s3.new_settings()
    server.command += [f"--set={key}={value}" for key, value in settings.items()]
    del hub.repos["lab/tiny"]
    server.restart()
    eventually(lambda: "Uploaded" in server.log(tiny))
    assert server.settled(tiny)["status"] == "deployed"


def test_a_second_server_runs_its_own_worker_from_the_bucket(serve, s3, postgres, hub):
    settings = s3.new_settings() | {"database.url": postgres.new_database()}
    first, second = (serve(settings, CORRAL_SECRET="5e" * 32, **s3.env) for _ in range(2))
    tiny = second.deploy("lab/tiny", generation_params=SHORT | {"temperature": 0})
    answers = [server.post(f"/models/{tiny}/chat", HELLO) for server in (second, first)]
    assert answers[0]["model_output"] == answers[1]["model_output"]
    assert len(hub.downloads()) == 2  # its two shards, once
    second.post(f"/models/{tiny}/teardown")
    eventually(lambda: not (first.children() + second.children() + s3.files(settings)))


def test_credentials_come_from_a_profile_and_wrong_ones_name_the_cause(serve, s3, tmp_path):
    file = tmp_path / "credentials"
    access, secret = s3.env.values()
    file.write_text(
        f"[default]\naws_access_key_id={access}\naws_secret_access_key=wrong\n\n"
        f"[arena]\r\naws_access_key_id = {access}\r\naws_secret_access_key = {secret}\r\n"
    )
    env = NO_AWS | {"AWS_SHARED_CREDENTIALS_FILE": file}
    serve(s3.new_settings(), **env | {"AWS_PROFILE": "arena"}).deploy("lab/tiny")
    flags = [f"--set={key}={value}" for key, value in s3.new_settings().items()]
    wrong = {"AWS_SHARED_CREDENTIALS_FILE": str(file)}
    said = corral("serve", "--data", tmp_path / "data", "--port", 0, *flags, env=wrong, code=2)
    assert "403 SignatureDoesNotMatch" in said.stderr


def test_the_metadata_service_is_asked_only_when_the_operator_says_so(serve, s3, tmp_path):
    def role(exchange):
        if exchange.command == "PUT":
            return exchange.reply(200, b"pass")
        if exchange.headers["X-aws-ec2-metadata-token"] != "pass":
            return exchange.reply(401)
        access, secret = s3.env.values()
        keys = {"AccessKeyId": access, "SecretAccessKey": secret, "Token": ""}
        exchange.reply(200, keys if exchange.path.endswith("/node") else b"node")

    with closing(StandIn(role)) as metadata:
        env = {"HOME": str(tmp_path), "AWS_EC2_METADATA_SERVICE_ENDPOINT": metadata.url}
        settings = s3.new_settings()
        flags = [f"--set={key}={value}" for key, value in settings.items()]
        said = corral("serve", "--data", tmp_path / "data", "--port", 0, *flags, env=env, code=2)
        assert "no S3 credentials" in said.stderr
        assert metadata.requests == []
        server = serve(settings | {"storage.use_metadata": "true"}, **NO_AWS | env)
        server.deploy("lab/tiny")
        assert s3.files(settings)
        server.stop()
