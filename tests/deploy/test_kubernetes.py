"""k8s/, as Kustomize builds it."""

import copy
import re

import pytest
from cloudcoil.models.keda import v1alpha1 as keda
from cloudcoil.models.prometheus_operator import v1 as prometheus_operator

from earful.topics import Topics
from earful_services.cli.serve import SERVICES
from earful_services.stack.children import Children
from earful_services.stack.servers import LOOPBACK
from tests.deploy.api_server import ApiServer
from tests.deploy.manifests import Containers, image_settings, kustomized, of_kind
from tests.servers import running_postgres
from tests.streaming.test_security import secure  # noqa: F401

COMPONENT = "app.kubernetes.io/component"
CUSTOM = {
    "ScaledObject": keda.ScaledObject,
    "TriggerAuthentication": keda.TriggerAuthentication,
    "PodMonitor": prometheus_operator.PodMonitor,
}

every_folder = pytest.mark.parametrize("folder", ["base", "production"])


def pods(folder):
    templates = [workload["spec"]["template"] for workload in of_kind(folder, "Deployment", "Job")]
    return {template["metadata"]["labels"][COMPONENT]: template for template in templates}


def container(pod):
    (only,) = pod["spec"]["containers"]
    return only


def config_map(folder, name):
    return next(found["data"] for found in of_kind(folder, "ConfigMap") if found["metadata"]["name"] == name)


def variables(folder, pod, secret):
    """What the kubelet would set."""
    settings = dict(config_map(folder, container(pod)["envFrom"][0]["configMapRef"]["name"]))
    for variable in container(pod)["env"]:
        match variable:
            case {"value": value}:
                settings[variable["name"]] = value
            case {"valueFrom": {"secretKeyRef": {"name": "earful", "key": key}}}:
                settings[variable["name"]] = secret[key]
            case {"valueFrom": {"fieldRef": {"fieldPath": path}}}:
                settings[variable["name"]] = pod["metadata"]["labels"][path.split("'")[1]]
    return settings


def mounted(folder, pod, settings, secret_files, disk):
    """Makes the pod's volumes in a folder, and gives the path that stands in for each mount."""
    volumes, places = {volume["name"]: volume for volume in pod["spec"]["volumes"]}, {}
    for mount in container(pod)["volumeMounts"]:
        match volumes[mount["name"]]:
            case {"configMap": {"name": name}}:
                files = config_map(folder, name)
            case {"secret": {"secretName": name}}:
                files = secret_files[name]
            case _:
                files = {}
        (disk / mount["name"]).mkdir(parents=True)
        for name, content in files.items():
            (disk / mount["name"] / name).write_text(content)
        part = re.sub(r"\$\((\w+)\)", lambda found: settings[found[1]], mount.get("subPathExpr", ""))
        places[mount["mountPath"]] = disk / mount["name"] / part
    del places["/tmp"]
    return places


def selects(selector, pod):
    labels = pod["metadata"]["labels"]
    listed = all(labels[term["key"]] in term["values"] for term in selector.get("matchExpressions", []))
    return listed and selector["matchLabels"].items() <= labels.items()


def open_ports(folder, pod, direction):
    policies = [it["spec"] for it in of_kind(folder, "NetworkPolicy") if selects(it["spec"]["podSelector"], pod)]
    assert any(direction.title() in policy["policyTypes"] for policy in policies), "every port is open"
    return {port["port"] for policy in policies for rule in policy.get(direction, []) for port in rule["ports"]}


@pytest.fixture(scope="module")
def api_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubernetes")
    with Children(folder) as children:
        yield ApiServer(children, folder)


@every_folder
def test_a_real_api_server_takes_every_resource_under_the_restricted_pod_security_standard(api_server, folder):
    (namespace,) = copy.deepcopy(of_kind("production", "Namespace"))
    name = namespace["metadata"]["name"] = "earful" if folder == "production" else folder
    assert api_server.objections(namespace, name) == []
    for resource in kustomized(folder):
        if resource["kind"] not in (*CUSTOM, "Namespace"):
            assert api_server.objections(resource, name) == [], resource["metadata"]["name"]

    (careless,) = copy.deepcopy(of_kind(folder, "Job"))
    careless["metadata"]["name"] = "careless"
    del careless["spec"]["template"]["spec"]["securityContext"]
    assert "PodSecurity" in api_server.objections(careless, name)[0]


def test_custom_resources_fit_their_operators_schemas_with_no_field_unknown():
    resources = of_kind("production", *CUSTOM)
    assert {resource["kind"] for resource in resources} == CUSTOM.keys()
    for resource in resources:
        parsed = CUSTOM[resource["kind"]].model_validate(resource)
        assert parsed.model_dump(mode="json", by_alias=True, exclude_unset=True)["spec"] == resource["spec"]


@every_folder
def test_every_service_has_probes_resources_and_one_disruption_budget(folder):
    assert pods(folder).keys() == {*SERVICES, "migrate"}
    for name in SERVICES:
        pod = pods(folder)[name]
        its = container(pod)
        paths = [its[probe]["httpGet"]["path"] for probe in ("startupProbe", "livenessProbe", "readinessProbe")]
        assert paths == ["/livez", "/livez", "/readyz"]
        for port in its["ports"]:
            assert str(port["containerPort"]) == image_settings()[f"EARFUL_{port['name'].upper()}_PORT"]
        assert its["resources"]["requests"].keys() == {"cpu", "memory"} and its["resources"]["limits"]["memory"]
        assert sum(selects(budget["spec"]["selector"], pod) for budget in of_kind(folder, "PodDisruptionBudget")) == 1


@every_folder
def test_a_pod_can_reach_only_the_servers_that_it_has_settings_for(folder):
    for name, pod in pods(folder).items():
        given = {variable["name"] for variable in container(pod)["env"]}
        needed = {53, *[6379] * ("EARFUL_REDIS" in given), *[5432] * ("EARFUL_DATABASE" in given)}
        needed |= {9092, 9093} if name in SERVICES else set()
        assert open_ports(folder, pod, "egress") == needed | ({993} if name == "adapter" else set()), name
        served = {port["containerPort"] for port in container(pod).get("ports", [])}
        assert open_ports(folder, pod, "ingress") == served | {9400}, name


def test_keda_scales_on_each_consumers_own_lag_up_to_the_partition_count():
    topics, pod = Topics("earful"), pods("production")["scorer"]
    settings = config_map("production", container(pod)["envFrom"][0]["configMapRef"]["name"])
    deployments = {it["metadata"]["name"]: it["spec"] for it in of_kind("production", "Deployment")}
    watched = {}
    for scaled in (it["spec"] for it in of_kind("production", "ScaledObject")):
        deployment, (trigger,) = deployments[scaled["scaleTargetRef"]["name"]], scaled["triggers"]
        name = deployment["template"]["metadata"]["labels"][COMPONENT]
        assert "replicas" not in deployment, "each `kubectl apply` would undo KEDA's work"
        assert scaled["maxReplicaCount"] == int(settings["EARFUL_PARTITIONS"])
        assert trigger["metadata"]["bootstrapServers"] == settings["EARFUL_KAFKA"]
        assert trigger["metadata"]["consumerGroup"] == topics.group(name)
        watched[name] = trigger["metadata"].get("topic")
    assert watched == {
        "featurizer": topics.comments,
        "scorer": topics.signatures,
        "archiver": None,
        "recommender": None,
    }


def start_pods(folder, containers, disk, secret, secret_files=None, **extra):
    """Nothing orders a Job before a Deployment, so the services start first and must wait for their schema."""
    for name in (*SERVICES, "migrate"):
        pod = pods(folder)[name]
        settings = variables(folder, pod, secret) | extra
        places = mounted(folder, pod, settings, secret_files, disk / name)
        if name in SERVICES:
            containers.start(name, container(pod)["args"], settings, places)
        else:
            containers.served["scorer"].until_ready()
            assert containers.served["archiver"].status("/readyz") != 200
            containers.finish(container(pod)["args"], settings, places)
    containers.until_ready()


def test_the_bases_pods_route_and_correct_a_comment(children, secrets, redis_url, kafka, topics, tmp_path):
    containers = Containers(children, {"kafka:9092": kafka.address})
    with running_postgres(fsync="off") as postgres:
        secret = secrets | {"EARFUL_REDIS": redis_url, "EARFUL_DATABASE": postgres.url}
        start_pods("base", containers, tmp_path, secret, EARFUL_PREFIX=topics.prefix)

        kafka.produce(topics.comments, [{"id": "c-1", "text": "My bag was lost."}])
        kafka.produce(topics.feedback, [{"id": "c-1", "complaint": True, "department": "lost-property"}])

        assert kafka.events(topics.routed("default", "lost-property"), 1)[0]["id"] == "c-1"
        assert containers.stop() == dict.fromkeys(SERVICES, 0)


def test_the_overlays_pods_sign_in_to_servers_that_insist_on_tls(children, secrets, secure, tmp_path):  # noqa: F811
    containers = Containers(children, {"kafka.example.com:9093": secure.addresses["SCRAM"]})
    secret = secrets | {
        "EARFUL_REDIS": f"rediss://:redis-secret@{LOOPBACK}:{secure.redis_port}/0",
        "EARFUL_DATABASE": secure.database.replace(str(secure.ca), "/etc/earful-tls/ca.crt"),
    }
    passwords = {name: f"{name}-secret" for name in SERVICES}
    files = {"earful-authority": {"ca.crt": secure.ca.read_text()}, "earful-kafka": passwords}

    start_pods("production", containers, tmp_path, secret, files)

    assert containers.served["scorer"].metric("earful_registry_up") == 1
    assert containers.stop() == dict.fromkeys(SERVICES, 0)
