"""The definition of an InferenceService, made from the types in KServe's own SDK.

No package holds KServe's definition, but its SDK is generated from the same types. As a script,
this installs the SDK, which the Kubernetes tests cannot do from inside their network.
"""

import ast
import re
from functools import cache

from support import pypi
from support.paths import BUILD

PACKAGES = ["kserve==0.21.0", "kubernetes==34.1.0"]
SCALARS = {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}
# Neither package has a class for these.
UNTYPED = {"object", "datetime", "ResourceQuantity", "IntstrIntOrString"}
UNTYPED |= {"V1beta1MetricQuantity", "V1PodSchedulingGroup"}
ANYTHING = {"x-kubernetes-preserve-unknown-fields": True}


@cache
def model_files():
    """By the names of their classes, in lower case. KServe's come last, and so count."""
    folder = pypi.install(BUILD / "kserve-sdk", PACKAGES)
    files = [*folder.glob("kubernetes/client/models/*.py"), *folder.glob("kserve/models/*.py")]
    return {file.stem.replace("_", ""): file for file in files}


@cache
def schema_of(kind):
    if kind in SCALARS:
        return {"type": SCALARS[kind]}
    if kind in UNTYPED:
        return ANYTHING
    if item := re.fullmatch(r"list\[(.*)\]", kind):
        return {"type": "array", "items": schema_of(item[1])}
    if value := re.fullmatch(r"dict\(str, (.*)\)", kind):
        return {"type": "object", "additionalProperties": schema_of(value[1])}
    # Importing the SDK would need all that its model server needs.
    name = re.sub(r"^K8sIoApi[A-Z][a-z]+(?=V\d)", "", kind)  # some of Kubernetes' have their path
    source = model_files()[name.lower()].read_text()
    types, names = (
        ast.literal_eval(re.search(rf"{table} = (\{{.*?\}})", source, re.DOTALL)[1])
        for table in ("openapi_types", "attribute_map")
    )
    fields = {names[field]: schema_of(its_kind) for field, its_kind in types.items()}
    return {"type": "object", "properties": fields}


def definition():
    fields = {"spec": schema_of("V1beta1InferenceServiceSpec")}
    schema = {"openAPIV3Schema": {"type": "object", "properties": fields}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "inferenceservices.serving.kserve.io"},
        "spec": {
            "group": "serving.kserve.io",
            "names": {"kind": "InferenceService", "plural": "inferenceservices"},
            "scope": "Namespaced",
            "versions": [{"name": "v1beta1", "served": True, "storage": True, "schema": schema}],
        },
    }


if __name__ == "__main__":
    model_files()
