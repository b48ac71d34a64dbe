"""k8s/, as Kustomize builds it."""

import copy

import pytest
from cloudcoil.models.keda import v1alpha1 as keda
from cloudcoil.models.prometheus_operator import v1 as prometheus_operator

from earful.topics import Topics
from earful_services.cli.serve import SERVICES
from earful_services.stack.children import Children
from tests.deploy.api_server import ApiServer
from tests.deploy.manifests import Containers, image_settings, kustomized, of_kind
from tests.servers import running_postgres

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
        if reference := variable["valueFrom"].get("secretKeyRef"):
            assert reference["name"] == "earful"
            settings[variable["name"]] = secret[reference["key"]]
    return settings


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


def test_each_pods_arguments_and_variables_start_its_service(children, secrets, environment, kafka, topics, tmp_path):
    folder = "base"
    for name, content in config_map(folder, "earful-organisations").items():
        (tmp_path / name).write_text(content)
    places = {"kafka:9092": kafka.address, "/etc/earful": tmp_path, "/var/lib/earful": tmp_path / "state"}
    containers = Containers(children, places)
    with running_postgres(fsync="off") as postgres:
        secret = secrets | {"EARFUL_REDIS": environment["EARFUL_REDIS"], "EARFUL_DATABASE": postgres.url}
        settings = {
            name: variables(folder, pod, secret) | {"EARFUL_PREFIX": topics.prefix}
            for name, pod in pods(folder).items()
        }
        for name in SERVICES:
            containers.start(name, container(pods(folder)[name])["args"], settings[name])
        # Nothing orders a Job before a Deployment, so the services must wait for their schema.
        containers.served["scorer"].until_ready()
        assert containers.served["archiver"].status("/readyz") != 200
        containers.finish(container(pods(folder)["migrate"])["args"], settings["migrate"])
        containers.until_ready()

        kafka.produce(topics.comments, [{"id": "c-1", "text": "My bag was lost."}])
        kafka.produce(topics.feedback, [{"id": "c-1", "complaint": True, "department": "lost-property"}])
        assert kafka.events(topics.routed("default", "lost-property"), 1)[0]["id"] == "c-1"
        assert containers.stop() == dict.fromkeys(SERVICES, 0)
