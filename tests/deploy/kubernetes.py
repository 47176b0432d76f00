"""A real API server, controller manager and Dask operator, with a stand-in for the kubelet."""

import base64
import json
import re
import secrets
from importlib.util import find_spec
from pathlib import Path

from tests.deploy.network import kill, require
from tests.deploy.tls import certificate
from tests.nightly.jobs import until

NAMESPACE = "sddist"
CRDS = "operator/deployment/helm/dask-kubernetes-operator/crds"
CONTROLLERS = "deployment,replicaset,garbagecollector,serviceaccount,job,cronjob"


class ControlPlane:
    def __init__(self, network):
        require("etcd", "kube-apiserver", "kube-controller-manager", "kubectl", "openssl")
        self.network, folder = network, network.folder
        certificate(network)
        token = secrets.token_hex(16)
        (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
        admin = network.environment["KUBECONFIG"] = self.kubeconfig("admin", token)
        network.start(
            *("etcd", "etcd", "--data-dir=etcd", "--unsafe-no-fsync"),
            "--listen-client-urls=http://127.0.0.1:2379",
            "--advertise-client-urls=http://127.0.0.1:2379",
            "--listen-peer-urls=http://127.0.0.1:2380",
        )
        network.start(
            *("apiserver", "kube-apiserver", "--etcd-servers=http://127.0.0.1:2379"),
            *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1"),
            *("--endpoint-reconciler-type=none", "--service-cluster-ip-range=127.1.0.0/24"),
            *("--authorization-mode=RBAC", "--token-auth-file=tokens.csv"),
            *("--tls-cert-file=cert.pem", "--tls-private-key-file=key.pem"),
            *("--service-account-key-file=key.pem", "--service-account-signing-key-file=key.pem"),
            "--service-account-issuer=test",
        )
        until(lambda: not network.run("kubectl", "get", "--raw=/readyz").returncode, "the API", 1)
        self.kubectl("create", "-f", Path(find_spec("dask_kubernetes").origin).parent / CRDS)
        self.kubectl("wait", "--for=condition=Established", "crd", "--all", "--timeout=120s")
        self.kubectl("create", "namespace", NAMESPACE)
        # The API server then rejects any Pod that falls short of the strictest standard.
        self.kubectl(
            "label", "namespace", NAMESPACE, "pod-security.kubernetes.io/enforce=restricted"
        )
        network.start(
            *("controllers", "kube-controller-manager", f"--kubeconfig={admin}"),
            *("--secure-port=0", "--leader-elect=false", f"--controllers={CONTROLLERS}"),
        )
        network.start(
            *("operator", "kopf", "run", "-m", "dask_kubernetes.operator.controller"),
            *("--standalone", f"--namespace={NAMESPACE}"),
        )
        until(lambda: self.get("serviceaccounts"), "the default service account", 1)

    def kubectl(self, *words, **details):
        return self.network.output("kubectl", "--cache-dir=kubectl-cache", *words, **details)

    def get(self, kinds):
        return json.loads(self.kubectl("get", kinds, "--output=json"))["items"]

    def kubeconfig(self, user, token):
        authority = str(self.network.folder / "cert.pem")
        server = {"server": "https://127.0.0.1:6443", "certificate-authority": authority}
        context = {"cluster": "test", "user": user, "namespace": NAMESPACE}
        config = {
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": user, "user": {"token": token}}],
            "contexts": [{"name": "test", "context": context}],
            "current-context": "test",
        }
        path = self.network.folder / f"{user}.kubeconfig"
        path.write_text(json.dumps({"apiVersion": "v1", "kind": "Config", **config}))
        return str(path)


class Kubelet:
    """Runs each Pod's own command as a local process, and reports its end to the API server.

    All Pods share one network and one file system here. So a scheduler listens on its Service's
    address, which stands in for the Service's name, and a mounted ConfigMap is a scratch folder.
    """

    def __init__(self, plane):
        self._plane = plane
        self._running = {}
        self.seen = {}
        self.exit_codes = {}

    def until(self, condition, what):
        return until(lambda: self._step() or condition(), what, 1)

    def _step(self):
        objects = self._plane.get("pods,services,configmaps,secrets")
        named = {(each["kind"], each["metadata"]["name"]): each for each in objects}
        pods = {name: pod for (kind, name), pod in named.items() if kind == "Pod"}
        for name, process in list(self._running.items()):
            if name not in pods:
                kill(self._running.pop(name))
            elif (code := process.poll()) is not None:
                del self._running[name]
                self.exit_codes[name] = code
                ended = {"terminated": {"exitCode": code, "reason": "Error" if code else ""}}
                self._report(pods[name], "Failed" if code else "Succeeded", ended)
        for name in pods.keys() - self.seen.keys():
            self._start(pods[name], named)

    def _start(self, pod, named):
        name, spec = pod["metadata"]["name"], pod["spec"]
        (container,) = spec["containers"]
        places = {}
        if cluster := pod["metadata"]["labels"].get("dask.org/cluster-name"):
            if (service := named.get(("Service", f"{cluster}-scheduler"))) is None:
                return
            address = service["spec"]["clusterIP"]
            places = {f"{cluster}-scheduler": address, "0.0.0.0": address}
        mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
        for volume in (volume for volume in spec["volumes"] if "configMap" in volume):
            folder = self._plane.network.folder / name
            folder.mkdir()
            for file, text in named["ConfigMap", volume["configMap"]["name"]]["data"].items():
                (folder / file).write_text(text)
            places[mounts[volume["name"]]] = str(folder)

        def here(text):
            for there, local in places.items():
                text = text.replace(there, local)
            return text.replace("$$", "$")

        env = {"KUBECONFIG": "/dev/null"}
        if spec.get("automountServiceAccountToken", True):
            account = spec["serviceAccountName"]
            token = self._plane.kubectl("create", "token", account).strip()
            env["KUBECONFIG"] = self._plane.kubeconfig(account, token)
        for source in container.get("envFrom", ()):
            secret = named["Secret", source["secretRef"]["name"]]["data"]
            env |= {key: base64.b64decode(value).decode() for key, value in secret.items()}
        for variable in container["env"]:
            env[variable["name"]] = here(variable.get("value") or _annotation(pod, variable))
        command = [here(word) for word in container["command"]]
        self._running[name] = self._plane.network.start(name, *command, env=env)
        self.seen[name] = pod
        self._report(pod, "Running", {"running": {}})

    def _report(self, pod, phase, state):
        (container,) = pod["spec"]["containers"]
        status = {"name": container["name"], "image": container["image"], "state": state}
        patch = {"status": {"phase": phase, "containerStatuses": [status]}}
        # Not checked: the Pod may have been deleted since it was listed.
        self._plane.network.run(
            *("kubectl", "--cache-dir=kubectl-cache", "patch", "pod", pod["metadata"]["name"]),
            *("--subresource=status", "--type=merge", f"--patch={json.dumps(patch)}"),
        )


def _annotation(pod, variable):
    path = variable["valueFrom"]["fieldRef"]["fieldPath"]
    return pod["metadata"]["annotations"][re.fullmatch(r"metadata.annotations\['(.*)'\]", path)[1]]
