import hashlib
import hmac
import http.client
import os
import re
import shutil
import signal
import uuid
from contextlib import closing
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl

import pytest

from support.server import HELLO, corral, eventually
from support.services import S3
from support.stand_ins import Repo, StandIn
from support.tiny_model import tiny_model

SHORT = {"max_output_tokens": 4, "best_of": 2}
TOKEN_HEADER = "x-amz-security-token"
NO_AWS = dict.fromkeys(name for name in os.environ if name.startswith("AWS_"))


def authorization(exchange, *unsigned):
    """The request's Authorization header by signature version 4, had it lacked those headers."""
    headers = exchange.headers
    start, scope, signed = re.match(
        r"(.*?)/(.*), ?SignedHeaders=(.*),", headers["Authorization"]
    ).groups()
    names = [name for name in signed.split(";") if name not in unsigned]
    path, _, query = exchange.path.partition("?")
    lines = [exchange.command, path, query, *(f"{name}:{headers[name]}" for name in names), ""]
    request = "\n".join([*lines, ";".join(names), headers["x-amz-content-sha256"]])
    digest = hashlib.sha256(request.encode()).hexdigest()
    key = f"AWS4{S3.env['AWS_SECRET_ACCESS_KEY']}".encode()
    for part in (
        *scope.split("/"),
        f"AWS4-HMAC-SHA256\n{headers['x-amz-date']}\n{scope}\n{digest}",
    ):
        key = hmac.digest(key, part.encode(), "sha256")
    return f"{start}/{scope}, SignedHeaders={';'.join(names)}, Signature={key.hex()}"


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
            # SeaweedFS refuses a session token that it did not issue, so that is checked here.
            if headers.pop(TOKEN_HEADER, None):
                if headers["Authorization"] != authorization(exchange):
                    return exchange.reply(403)
                headers["Authorization"] = authorization(exchange, TOKEN_HEADER)
            onward.request(exchange.command, exchange.path, exchange.raw, headers)
            reply = onward.getresponse()
            kept = {k: v for k, v in reply.getheaders() if k != "Transfer-Encoding"}
            exchange.reply(reply.status, reply.read(), kept)

    def puts(self):
        return [one.path for one in self.requests if one.command == "PUT"]


@pytest.fixture(autouse=True)
def nothing_goes_to_amazon(monkeypatch):
    """Amazon's own addresses are all https, so a request for one would end at this proxy."""
    with closing(StandIn(lambda exchange: exchange.reply(403))) as proxy:
        monkeypatch.setenv("https_proxy", proxy.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.setenv(name, "127.0.0.1")
        yield
        assert [exchange.path for exchange in proxy.requests] == []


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
    assert server.request("POST", f"/models/{second}/teardown").status_code == 409
    server.post(f"/models/{second}/teardown?force=true")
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


def refused_start(settings, folder, env):
    flags = [f"--set={key}={value}" for key, value in settings.items()]
    env = {name: str(value) for name, value in (env | {"HOME": folder}).items()}
    env["https_proxy"] = os.environ["https_proxy"]
    return corral("serve", "--data", folder / "data", "--port", 0, *flags, env=env, code=2).stderr


def test_credentials_come_from_a_profile_and_wrong_ones_name_the_cause(serve, s3, tmp_path):
    file = tmp_path / "credentials"
    access, secret = s3.env.values()
    file.write_text(
        f"[default]\naws_access_key_id={access}\naws_secret_access_key=wrong\n\n"
        f"[arena]\r\naws_access_key_id = {access}\r\naws_secret_access_key = {secret}\r\n"
    )
    env = {"AWS_SHARED_CREDENTIALS_FILE": file}
    serve(s3.new_settings(), **NO_AWS | env | {"AWS_PROFILE": "arena"}).deploy("lab/tiny")
    assert "403 SignatureDoesNotMatch" in refused_start(s3.new_settings(), tmp_path, env)


def test_the_config_file_gives_what_the_credentials_file_lacks(serve, s3, relay, tmp_path):
    access, secret = s3.env.values()
    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws/credentials").write_text(f"[arena]\naws_secret_access_key = {secret}\n")
    (tmp_path / ".aws/config").write_text(
        f"[profile arena]\naws_access_key_id = {access}\naws_secret_access_key = wrong\n"
        f"region = eu-north-1\nendpoint_url = {relay.url}\n"
    )
    settings = {"storage.url": s3.new_settings()["storage.url"]}
    serve(settings, **NO_AWS | {"HOME": tmp_path, "AWS_PROFILE": "arena"})
    assert "/eu-north-1/s3/" in relay.requests[0].headers["Authorization"]


class Role:
    """Issues temporary credentials, each time with a new session token."""

    def __init__(self, s3, lifetime_s=3600):
        self.keys, self.lifetime_s, self.issued = s3.env.values(), lifetime_s, []

    def issue(self, token_field="Token"):
        self.issued.append(token := f"session-{uuid.uuid4()}")
        end = datetime.now(UTC) + timedelta(seconds=self.lifetime_s)
        keys = dict(zip(("AccessKeyId", "SecretAccessKey"), self.keys, strict=True))
        return keys | {token_field: token, "Expiration": f"{end:%Y-%m-%dT%H:%M:%SZ}"}

    def deploy(self, serve, s3, relay, env, settings=None):
        """Returns the session tokens with which the job uploaded."""
        settings = s3.new_settings() | {"storage.endpoint": relay.url} | (settings or {})
        server = serve(settings, **NO_AWS | env)
        server.deploy("lab/tiny")
        server.stop()
        assert s3.files(settings)
        assert {one.headers[TOKEN_HEADER] for one in relay.requests} <= set(self.issued)
        return [one.headers[TOKEN_HEADER] for one in relay.requests if one.command == "PUT"]


def test_the_metadata_service_is_asked_only_when_the_operator_says_so(serve, s3, relay, tmp_path):
    role = Role(s3)

    def answer(exchange):
        if exchange.command == "PUT":
            return exchange.reply(200, b"pass")
        if exchange.headers["X-aws-ec2-metadata-token"] != "pass":
            return exchange.reply(401)
        exchange.reply(200, role.issue() if exchange.path.endswith("/node") else b"node")

    with closing(StandIn(answer)) as metadata, closing(StandIn()) as proxy:
        env = {"HOME": tmp_path, "AWS_EC2_METADATA_SERVICE_ENDPOINT": metadata.url}
        assert "no S3 credentials" in refused_start(s3.new_settings(), tmp_path, env)
        assert metadata.requests == []
        env |= {"http_proxy": proxy.url, "no_proxy": None, "NO_PROXY": None}
        tokens = role.deploy(serve, s3, relay, env, {"storage.use_metadata": "true"})
        assert len(tokens) > len(set(tokens)) and proxy.requests == []


@pytest.fixture
def pod_identity(s3, tmp_path):
    """The agent's role, and the variables that EKS gives a pod."""
    role = Role(s3, lifetime_s=60)

    def answer(exchange):
        is_known = (exchange.path, exchange.headers["Authorization"]) == ("/v1/credentials", "pod")
        exchange.reply(*(200, role.issue()) if is_known else (403,))

    (tmp_path / "token").write_text("pod")
    with closing(StandIn(answer)) as agent:
        env = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{agent.url}/v1/credentials"}
        env["AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"] = tmp_path / "token"
        yield role, env | {"HOME": tmp_path}


def test_a_job_renews_pod_identity_credentials_that_will_soon_expire(
    serve, s3, relay, pod_identity
):
    role, env = pod_identity
    assert len(set(role.deploy(serve, s3, relay, env))) > 2


def test_a_refused_or_missing_token_is_logged_with_its_cause(serve, s3, pod_identity, tmp_path):
    (tmp_path / "token").write_text("another pod")
    server = serve(s3.new_settings(), **NO_AWS | pod_identity[1])
    assert "warning: Could not get temporary S3 credentials" in server.output()
    (tmp_path / "token").unlink()
    server.restart()
    assert "token file" in server.output()


@pytest.fixture
def web_identity(s3, tmp_path):
    """The role, and the variables that EKS gives a pod, with a stand-in for STS."""
    role, arn, token = Role(s3), "arn:aws:iam::111122223333:role/a+b", "signed.by+cluster"

    def answer(exchange):
        form = dict(parse_qsl(exchange.raw.decode()))
        assert (form["Action"], form["Version"]) == ("AssumeRoleWithWebIdentity", "2011-06-15")
        assert re.fullmatch(r"[\w+=,.@-]{2,64}", form["RoleSessionName"])
        if (form["RoleArn"], form["WebIdentityToken"]) == (arn, token):
            status, fields = 200, role.issue("SessionToken")
            around = ("Credentials", f"{form['Action']}Result", f"{form['Action']}Response")
        else:
            status, fields = 403, {"Message": f"Not authorized with {form['WebIdentityToken']}"}
            around = ("Error", "ErrorResponse")
        xml = "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())
        for name in around:
            xml = f'<{name} xmlns="https://sts.amazonaws.com/doc/2011-06-15/">{xml}</{name}>'
        exchange.reply(status, xml.encode())

    (tmp_path / "token").write_text(f"{token}\n")
    with closing(StandIn(answer)) as sts:
        env = {"AWS_ROLE_ARN": arn, "AWS_WEB_IDENTITY_TOKEN_FILE": tmp_path / "token"}
        yield role, env | {"AWS_ENDPOINT_URL_STS": sts.url, "HOME": tmp_path}


def test_the_server_and_its_job_each_exchange_the_token_at_sts(serve, s3, relay, web_identity):
    role, env = web_identity
    uploaded_with = role.deploy(serve, s3, relay, env)
    assert uploaded_with and role.issued[0] not in uploaded_with


def test_a_refusal_by_sts_is_logged_with_its_reason(serve, s3, web_identity, tmp_path):
    (tmp_path / "token").write_text("another.cluster")
    server = serve(s3.new_settings(), **NO_AWS | web_identity[1])
    assert "403 for the role arn:aws:iam::111122223333:role/a+b" in server.output()
    assert "Not authorized with [token]" in server.output()
    (tmp_path / "token").unlink()
    server.restart()
    assert str(tmp_path / "token") in server.output()
