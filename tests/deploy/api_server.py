"""A real Kubernetes API server on loopback. It validates and stores; with no nodes, it runs nothing."""

import json
import os
import ssl
import urllib.error
import urllib.request

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from earful_services.stack.servers import LOOPBACK, free_port
from tests.deploy.manifests import tool
from tests.servers import eventually, until_listening


class ApiServer:
    def __init__(self, children, folder):
        self._token, port = os.urandom(16).hex(), free_port()
        self._url = f"https://{LOOPBACK}:{port}"
        clients, peers = (f"http://{LOOPBACK}:{free_port()}" for _ in range(2))
        etcd = {"data-dir": folder / "etcd", "listen-client-urls": clients, "advertise-client-urls": clients}
        etcd |= {"listen-peer-urls": peers, "initial-advertise-peer-urls": peers, "initial-cluster": f"default={peers}"}
        children.start("etcd", [tool("etcd"), *_flags(etcd)])

        (folder / "tokens").write_text(f"{self._token},tester,tester,system:masters\n")
        encoding = (
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
        (folder / "key").write_bytes(ec.generate_private_key(ec.SECP256R1()).private_bytes(*encoding))
        options = {
            "etcd-servers": clients,
            "bind-address": LOOPBACK,
            "advertise-address": LOOPBACK,
            "secure-port": port,
            "endpoint-reconciler-type": "none",
            "cert-dir": folder,
            "token-auth-file": folder / "tokens",
            "service-account-issuer": "tests",
            "service-account-key-file": folder / "key",
            "service-account-signing-key-file": folder / "key",
            "service-cluster-ip-range": "10.0.0.0/24",
        }
        command = [tool("kube-apiserver", "kubernetes-server"), *_flags(options)]
        until_listening(children.start("kube-apiserver", command), port)
        self._trust = ssl.create_default_context(cafile=folder / "apiserver.crt")
        eventually(lambda: self._ask("/readyz")[0] == 200)

    def objections(self, resource, namespace):
        """Its refusal to create the resource, or else its warnings, such as those of Pod Security."""
        group, kind = resource["apiVersion"], resource["kind"].lower()
        path = "/api/v1" if group == "v1" else f"/apis/{group}"
        path += "" if kind == "namespace" else f"/namespaces/{namespace}"
        path += f"/{kind[:-1]}ies" if kind.endswith("y") else f"/{kind}s"
        status, body, warnings = self._ask(f"{path}?fieldValidation=Strict", json.dumps(resource).encode())
        return warnings if status == 201 else [body]

    def _ask(self, path, body=None):
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        try:
            answer = urllib.request.urlopen(
                urllib.request.Request(self._url + path, body, headers), context=self._trust
            )
        except urllib.error.HTTPError as refusal:
            answer = refusal
        with answer:
            return answer.status, answer.read().decode(), answer.headers.get_all("Warning", [])


def _flags(options):
    return [f"--{name}={value}" for name, value in options.items()]
