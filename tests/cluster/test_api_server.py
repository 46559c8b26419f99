"""What needs the control plane but no node. A folder is prepared with no Job."""

import base64
import json
import sys

import pytest

from support import kserve_schema
from support.server import eventually
from support.stand_ins import Repo
from support.tiny_model import tiny_model, write_folder

NOWHERE = {"kubernetes.node_selector": "pool=absent"}
VLLM = {
    "kubernetes.vllm_image": "localhost/vllm",
    "platforms.vllm_environment": "HOME=/data,LICENCE=open $(USER)",
}
VISIBILITY = "networking.kserve.io/visibility"
ROLE = "arn:aws:iam::111122223333:role/corral"


@pytest.fixture
def folder(tmp_path):
    return write_folder(tmp_path / "tiny", tiny_model())


def test_a_pod_that_cannot_be_scheduled_fails_with_that_cause_and_leaves_nothing(arena, folder):
    server = arena.start(**NOWHERE, **{"kubernetes.schedule_timeout_s": 2})
    record = server.settled(server.submit(folder))
    assert record["status"] == "failed"
    assert "The pod cannot be scheduled: " in record["status_reason"]
    assert "nodes" in record["status_reason"]
    arena.wait_until_empty()


def test_a_native_worker_on_cuda_asks_for_one_gpu(arena, folder):
    server = arena.start(**{"workers.device": "cuda", "kubernetes.gpus": 2})
    record = server.get(f"/models/{server.submit(folder)}")
    assert (record["quantization"], record["gpu_counts"]) == ("int8", {"nvidia.com/gpu": 1})
    [deployment] = eventually(lambda: arena.objects("deployments"))
    [worker] = deployment["spec"]["template"]["spec"]["containers"]
    assert worker["resources"]["limits"]["nvidia.com/gpu"] == "1"
    assert "--device cuda --quantization int8" in " ".join(worker["args"])


def test_settings_reach_the_pod_and_tokens_travel_only_in_secrets(arena, hub, folder):
    hub.repos["lab/secret"] = Repo(tiny_model(1), token="hf_sesame")
    patch = {"nodeSelector": {"pool": "absent"}, "tolerations": [{"operator": "Exists"}]}
    settings = {"gpus": 2, "replicas": 3, "pod_patch": json.dumps(patch)}
    server = arena.start(**VLLM, **{f"kubernetes.{key}": value for key, value in settings.items()})
    server.submit("lab/secret", hf_auth_token="hf_sesame")
    assert server.get(f"/models/{server.submit(folder)}")["platform"] == "vllm"
    eventually(lambda: len(arena.objects("pods")) == 4 and arena.objects("services"))

    [deployment] = arena.objects("deployments")
    pod = deployment["spec"]["template"]["spec"]
    assert pod["tolerations"] == patch["tolerations"]
    [worker] = pod["containers"]
    assert (worker["image"], worker["resources"]["limits"]) == (
        "localhost/vllm",
        {"nvidia.com/gpu": "2"},
    )
    assert "CORRAL_JOB" not in json.dumps(worker)
    [reference] = [
        one["valueFrom"]["secretKeyRef"] for one in worker["env"] if one["name"] == "HOME"
    ]
    [own] = [
        one for one in arena.objects("secrets") if one["metadata"]["name"] == reference["name"]
    ]
    assert base64.b64decode(own["data"][reference["key"]]) == b"/data"
    notes = deployment["spec"]["template"]["metadata"]["annotations"]
    assert notes["eks.amazonaws.com/skip-containers"] == worker["name"]
    secrets = [one["data"] for one in arena.objects("secrets")]
    hidden = "".join(base64.b64decode(text).decode() for one in secrets for text in one.values())
    for token in ("hf_sesame", "open $(USER)", arena.secrets["AWS_SECRET_ACCESS_KEY"]):
        assert token in hidden
        assert token not in json.dumps(arena.objects("jobs,deployments,pods"))


def test_orphans_are_collected_and_other_arenas_objects_are_not(arena, cluster, postgres, folder):
    server = arena.start(**NOWHERE)
    server.submit(folder)
    eventually(lambda: arena.objects("services"))
    server.stop()
    labels = "app.kubernetes.io/managed-by=corral", "corral/arena=another"
    cluster.kubectl(
        "create", "-n", arena.namespace, "deployment", "theirs", "--image=x", "--replicas=0"
    )
    cluster.kubectl("label", "-n", arena.namespace, "deployment/theirs", *labels)
    postgres.query(arena.secrets["CORRAL_DATABASE_URL"], "TRUNCATE submissions CASCADE")
    server.start()
    eventually(lambda: [one["metadata"]["name"] for one in arena.objects()] == ["theirs"])


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        ({"toleration": []}, "field not declared in schema"),
        ({"hostNetwork": True}, "violates PodSecurity"),
    ],
)
@pytest.mark.parametrize("refused", ["job", "worker"])
def test_what_kubernetes_refuses_fails_once_in_its_words(arena, folder, patch, cause, refused):
    settings = {"kubernetes.pod_patch": json.dumps(patch), "kubernetes.schedule_timeout_s": 1}
    server = arena.start(**settings)
    record = server.settled(server.submit("lab/tiny" if refused == "job" else folder))
    assert cause in record["status_reason"]
    assert "Trying again" not in server.log(record["submission_id"])


def test_a_kubeconfig_may_sign_in_through_a_program(arena, cluster, folder):
    script = 'print(\'a warning\'); print(\'{"status": {"token": "admin-token"}}\')'
    user = {"exec": {"command": sys.executable, "args": ["-c", script]}}
    kubeconfig = cluster.kubeconfig("plugin", user, arena.namespace)
    arena.start(**NOWHERE, **{"kubernetes.kubeconfig": kubeconfig}).submit(folder)
    eventually(lambda: arena.objects("deployments"))


@pytest.fixture(scope="module")
def kserve(cluster):
    cluster.kubectl("apply", "--server-side", "-f-", stdin=json.dumps(kserve_schema.definition()))
    eventually(
        lambda: "items" in cluster.kubectl("get", "inferenceservices", "-ojson", check=False)
    )


@pytest.mark.parametrize("platform", ["native", "vllm"])
def test_kserves_own_schema_accepts_the_inference_service(arena, kserve, folder, platform):
    server = arena.start("kserve", **VLLM)
    tiny = server.submit(folder, platform=platform)
    [service] = eventually(lambda: arena.objects("inferenceservices"))
    predictor = service["spec"]["predictor"]
    assert predictor["containers"][0]["args"][0] == {"native": "worker", "vllm": "serve"}[platform]
    assert set(predictor["containers"][0]["resources"]["limits"]) == {"cpu", "memory"}
    assert predictor["labels"].items() <= service["metadata"]["labels"].items()
    assert service["metadata"]["labels"][VISIBILITY] == "cluster-local"
    server.post(f"/models/{tiny}/teardown")
    eventually(lambda: not arena.objects("inferenceservices"))


@pytest.mark.parametrize(
    ("patch", "cause"),
    [({"toleration": []}, "not declared in schema"), ({"priority": "high"}, "expected numeric")],
)
def test_kserves_schema_refuses_a_mistake(arena, kserve, folder, patch, cause):
    server = arena.start("kserve", **{"kubernetes.pod_patch": json.dumps(patch)})
    assert cause in server.settled(server.submit(folder))["status_reason"]


def test_an_exposed_inference_service_is_replaced_with_its_ingress(arena, cluster, kserve, folder):
    server = arena.start("kserve")
    server.submit(folder)
    [old] = eventually(lambda: arena.objects("inferenceservices"))
    server.stop()
    name, uid = old["metadata"]["name"], old["metadata"]["uid"]
    cluster.kubectl("label", "-n", arena.namespace, "inferenceservices", name, f"{VISIBILITY}-")
    # As KServe's controller makes it.
    owner = {"apiVersion": old["apiVersion"], "kind": old["kind"], "name": name, "uid": uid}
    ingress = {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "Ingress",
        "metadata": {"name": name, "ownerReferences": [owner]},
        "spec": {"defaultBackend": {"service": {"name": name, "port": {"number": 80}}}},
    }
    cluster.kubectl("create", "-n", arena.namespace, "-f-", stdin=json.dumps(ingress))
    server.start()
    eventually(lambda: not cluster.objects(arena.namespace, "ingresses"))
    [new] = eventually(
        lambda: [one for one in arena.objects("inferenceservices") if one["metadata"]["uid"] != uid]
    )
    assert new["metadata"]["labels"][VISIBILITY] == "cluster-local"


@pytest.mark.parametrize("method", [f"roleArn={ROLE}", "podIdentity=true"])
def test_the_chart_gives_servers_jobs_and_workers_the_role(arena, cluster, method):
    values = {"workerNamespace": "default", "settings.kubernetes.pod_patch": '{"priority": 7}'}
    flags = [f"--set-literal={key}={value}" for key, value in values.items()]
    chart = cluster.helm("template", *arena.chart, *flags, f"--set=eks.{method}")
    made = cluster.kubectl("create", "--dry-run=server", "-ojson", "-f-", stdin=chart)
    objects = json.loads("[" + made.replace("\n}\n{", "\n},\n{") + "]")
    accounts = [one["metadata"] for one in objects if one["kind"] == "ServiceAccount"]
    assert [(one["namespace"], one["name"]) for one in accounts] == [
        (arena.namespace, "corral"),
        ("default", "corral-models"),
    ]
    roles = {one.get("annotations", {}).get("eks.amazonaws.com/role-arn") for one in accounts}
    assert roles == {ROLE if ROLE in method else None}
    [pod] = [one["spec"]["template"]["spec"] for one in objects if one["kind"] == "Deployment"]
    patch = '{"priority":7,"serviceAccountName":"corral-models"}'
    assert f"--set=kubernetes.pod_patch={patch}" in pod["containers"][0]["args"]


def test_a_servers_pod_pauses_before_it_drains_and_has_time_for_both(arena, cluster):
    chart = cluster.helm("template", *arena.chart, "--set=settings.server.drain_s=100")
    [deployment] = [one for one in chart.split("\n---\n") if "\nkind: Deployment" in one]
    made = json.loads(
        cluster.kubectl("create", "--dry-run=server", "-ojson", "-f-", stdin=deployment)
    )
    pod = made["spec"]["template"]["spec"]
    pause_s = pod["containers"][0]["lifecycle"]["preStop"]["sleep"]["seconds"]
    assert 0 < pause_s < pod["terminationGracePeriodSeconds"] - 100
