import signal

import httpx
import pytest

from support import real_model
from support.battles import vote
from support.gguf_model import write_gguf
from support.paths import SERVICES
from support.server import ADMIN_KEY, HELLO, eventually
from support.stand_ins import Repo
from support.tiny_model import tiny_model, write_folder

pytestmark = pytest.mark.usefixtures("node")
SHORT = {"max_output_tokens": 8, "best_of": 2}


@pytest.mark.real_weights
def test_a_real_model_goes_all_the_way_and_no_fault_loses_anything(arena, cluster, postgres, hub):
    # This network reaches no Hub, so the stand-in hands out the real files.
    hub.repos["lab/smol"] = Repo({f.name: f.read_bytes() for f in real_model.folder().iterdir()})
    first, second = (arena.start(**{"stress.requests": 2}) for _ in range(2))

    def send_when_released(exchange):
        if exchange.command == "GET":
            hub.released.wait()
        hub.send_weights(exchange)

    hub.storage.answer = send_when_released
    smol = second.submit("lab/smol", generation_params=SHORT)
    eventually(hub.downloads)
    first.stop(signal.SIGKILL)
    eventually(lambda: second.log(smol).count("Following the Kubernetes Job") == 2)
    hub.released.set()
    assert second.settled(smol)["status"] == "deployed", second.log(smol)
    assert "Wrote 134515008 parameters" in second.log(smol)
    assert len(hub.downloads()) == 1
    first.start()
    first.deploy("lab/smol", formatter="pygmalion", generation_params=SHORT)
    assert first.children() == second.children() == []

    def fight(opener, taker):
        battle = eventually(lambda: try_battle(opener))
        assert vote(taker, battle, "a").status_code == 200
        return "".join(battle["replies"].values())

    def try_battle(server):
        response = server.request("POST", "/battles", HELLO | {"user_id": "u"})
        assert response.status_code in (200, 503)
        # One model under two formats may write the same few words, and that vote is not rated.
        replies = response.json()["replies"].values() if response.is_success else []
        return len({reply.strip() for reply in replies}) == 2 and response.json()

    assert fight(first, second) + fight(second, first)
    [pod] = [one for one in arena.objects("pods") if one["status"]["phase"] == "Running"]
    direct = f"http://{pod['status']['podIP']}:8000/v1/models"
    assert httpx.get(direct, trust_env=False).status_code == 401
    cluster.kubectl("delete", "pod", "-n", arena.namespace, pod["metadata"]["name"])
    eventually(lambda: "The worker lost its pod" in first.log(smol))
    fight(first, second)

    battle = eventually(lambda: try_battle(second))
    postgres.crash()
    postgres.start()
    assert vote(first, battle, "b").status_code == 200
    for server in (first, second):
        # A refit that the crash made slow lets the figures lag for a moment.
        eventually(lambda server=server: server.get(f"/models/{smol}")["num_battles"] == 4)
        assert server.get(f"/models/{smol}")["status"] == "deployed"

    for submission in first.get("/models/"):
        first.post(f"/models/{submission}/teardown")
    arena.wait_until_empty()


@pytest.mark.real_weights
def test_a_real_llama_server_runs_as_a_pod(arena, cluster, tmp_path):
    cluster.add_image("localhost/llama:test", SERVICES / "llama-server")
    write_gguf(tmp_path / "smol-f32.gguf")
    settings = {"kubernetes.llama_server_image": "localhost/llama:test", "stress.requests": 1}
    # For larger batches this build loads a BLAS library by name, which the image does not hold.
    settings["platforms.llama_server_arguments"] = "--ubatch-size,16"
    server = arena.start(**settings, **{"limits.max_input_tokens": 192, "pipeline.attempts": 1})
    params = {"temperature": 0, "max_output_tokens": 8}
    fields = {"platform": "llama-server", "tokenizer_repo": str(real_model.folder())}
    smol = server.deploy(tmp_path, generation_params=params, **fields)
    question = {"chat_history": [{"sender": "Sam", "message": "What is the capital of France?"}]}
    assert "Paris" in server.post(f"/models/{smol}/chat", HELLO | question)["model_output"]
    server.post(f"/models/{smol}/teardown")
    arena.wait_until_empty()


def test_an_image_that_cannot_be_pulled_fails_with_that_cause(arena):
    server = arena.start(**{"kubernetes.image": "localhost:1/absent:1", "pipeline.attempts": 1})
    record = server.settled(server.submit("lab/tiny"))
    assert "The image localhost:1/absent:1 cannot be pulled" in record["status_reason"]
    arena.wait_until_empty()


def test_a_job_or_a_worker_that_dies_fails_with_its_last_words(arena, hub, tmp_path):
    files = tiny_model()
    shard = "model-00002-of-00002.safetensors"
    hub.repos["lab/broken"] = Repo(files | {shard: files[shard][:-100]})
    wrong_image = {"kubernetes.llama_server_image": "localhost/corral:test"}
    server = arena.start(**wrong_image, **{"pipeline.attempts": 1})
    folder = write_folder(tmp_path / "gguf", files | {"model.gguf": b"GGUF"})
    broken, crashing = server.submit("lab/broken"), server.submit(folder, platform="llama-server")
    assert shard in server.settled(broken)["status_reason"]
    assert "The pod's container exited with code 2." in server.settled(crashing)["status_reason"]
    arena.wait_until_empty()


def test_the_cause_of_an_exit_is_found_far_up_in_the_log(arena, cluster, tmp_path):
    # Kubernetes keeps only the last 80 lines in the pod's status.
    filler = "i=0; while [ $((i += 1)) -lt 200 ]; do echo stopping; done"
    script = f"echo ValueError: no room; {filler}; echo RuntimeError: See root cause above.; exit 1"
    cluster.add_image("localhost/failing:test", "/bin/sh", "-c", script)
    image = {"kubernetes.llama_server_image": "localhost/failing:test"}
    server = arena.start(**image, **{"pipeline.attempts": 1})
    folder = write_folder(tmp_path / "gguf", tiny_model() | {"model.gguf": b"GGUF"})
    record = server.settled(server.submit(folder, platform="llama-server"))
    assert "exited with code 1. ValueError: no room" in record["status_reason"]


def test_the_chart_runs_an_arena_inside_the_cluster(arena, cluster, hub):
    values = arena.secrets | {"CORRAL_ADMIN_KEY": ADMIN_KEY, "HF_ENDPOINT": hub.url}
    literals = [f"--from-literal={name}={value}" for name, value in values.items()]
    cluster.kubectl("create", "secret", "generic", "corral", "-n", arena.namespace, *literals)
    settings = {
        "kubernetes.cpu": "100m",
        "kubernetes.replicas": 2,
        "workers.threads": 1,
        "workers.memory_mb": 5000,
        "profile.rounds": 1,
        "profile.max_in_flight": 3,
    }
    flags = [f"--set=settings.{key}={value}" for key, value in settings.items()]
    cluster.helm(
        "install",
        *arena.chart,
        *flags,
        "--set=resources=null",
        "--set=imagePullSecrets={registry}",
        "--wait",
    )
    pods = cluster.objects(arena.namespace, "pods", "-l", "app.kubernetes.io/name=corral")
    first, second = (
        httpx.Client(
            base_url=f"http://{pod['status']['podIP']}:8700",
            headers={"Authorization": f"Bearer {ADMIN_KEY}"},
            trust_env=False,
            timeout=300,
        )
        for pod in pods
    )
    body = {"model_repo": "lab/tiny", "generation_params": SHORT}
    path = "/models/" + first.post("/models/submit", json=body).json()["submission_id"]

    def profile():
        record = second.get(path).json()
        assert record["status"] != "failed", record["logs"]
        return record["profile"]

    assert eventually(profile, 300)["worker"] == "own"
    eventually(lambda: len(arena.objects("deployments")) == 1 and len(arena.objects("pods")) == 2)
    [pod, _] = arena.objects("pods")
    assert pod["spec"]["imagePullSecrets"] == [{"name": "registry"}]
    # No request fails while one of the two replicas dies.
    cluster.kubectl("delete", "pod", "-n", arena.namespace, pod["metadata"]["name"], "--wait=false")
    for server in (first, second) * 20:
        assert len(server.post(f"{path}/chat", json=HELLO).json()["candidates"]) == 2
    second.post(f"{path}/teardown")
    arena.wait_until_empty()
