"""The DaskCluster and DaskJob objects that the Dask operator turns into Pods."""

import math
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from sddist.clusters.workers import DRIVER_BYTES, ENVIRONMENT, requested
from sddist.errors import InputError
from sddist.spec.placement import Placement
from sddist.spec.sections import Kubernetes

Manifest = dict[str, Any]

API_VERSION = "kubernetes.dask.org/v1"
INSTANCE = "app.kubernetes.io/instance"
PORT = 8786
SCHEDULER_BYTES = 2_000_000_000
USER = 10001  # as in the Dockerfile
# The operator adds up to 26 characters to a name, and the result must fit in 63.
LONGEST_NAME = 37


def dask_cluster(spec: Placement, settings: Kubernetes) -> Manifest:
    manifest = _named("DaskCluster", "sddist", settings)
    return manifest | {"spec": _cluster(manifest["metadata"]["name"], spec, settings)}


def dask_job(job: str, arguments: Sequence[str], spec: Placement, settings: Kubernetes) -> Manifest:
    manifest = _named("DaskJob", job, settings)
    name = manifest["metadata"]["name"]
    workers, worker_bytes = requested(spec)
    # The runner starts before its cluster, so it waits as long as for any queued workers.
    placement = ["--cluster=auto", f"--workers={workers}", f"--worker-timeout={spec.wait_seconds}"]
    command = ["sddist", *arguments, *placement]
    runner = _pod("runner", command, max(DRIVER_BYTES, worker_bytes), name, settings)
    runner["containers"][0]["env"].append({"name": "DASK_SDDIST__OWN_CLUSTER", "value": "True"})
    runner["restartPolicy"] = "Never"
    runner["activeDeadlineSeconds"] = math.ceil(spec.job_seconds) + 60
    cluster = _cluster(name, spec, settings)
    return manifest | {"spec": {"job": {"spec": runner}, "cluster": {"spec": cluster}}}


def _named(kind: str, job: str, settings: Kubernetes) -> Manifest:
    # A name is never used twice: applying a finished DaskJob again runs nothing.
    suffix = f"-{datetime.now(UTC):%Y%m%d-%H%M}-{secrets.token_hex(2)}"
    name = job[: LONGEST_NAME - len(suffix)].rstrip("-") + suffix
    metadata = {"name": name, "labels": {"app.kubernetes.io/name": "sddist", INSTANCE: job}}
    if settings.namespace:
        metadata["namespace"] = settings.namespace
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": metadata}


def _cluster(name: str, spec: Placement, settings: Kubernetes) -> Manifest:
    workers, worker_bytes = requested(spec)
    no_dashboard = ["--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    scheduler = ["dask", "scheduler", "--host=0.0.0.0", f"--port={PORT}", *no_dashboard]
    worker = ["dask", "worker", "--nthreads=1", f"--memory-limit={worker_bytes}", *no_dashboard]
    return {
        "scheduler": {
            "spec": _pod(
                "scheduler", scheduler, max(SCHEDULER_BYTES, worker_bytes), name, settings
            ),
            "service": {
                "type": "ClusterIP",
                "selector": {"dask.org/cluster-name": name, "dask.org/component": "scheduler"},
                "ports": [{"name": "tcp-comm", "protocol": "TCP", "port": PORT}],
            },
        },
        "worker": {
            "replicas": workers,
            "spec": _pod("worker", worker, worker_bytes, name, settings),
        },
    }


def _pod(
    role: str, command: list[str], memory: int, cluster: str, settings: Kubernetes
) -> Manifest:
    if settings.image is None:
        raise InputError(
            "Name an image that has this version of sddist: `image` under [kubernetes] in the job "
            "file, or the variable DASK_SDDIST__KUBERNETES__IMAGE."
        )
    # The operator's own address says tcp://. Without a scheme, Dask's settings can choose TLS.
    environment = ENVIRONMENT | {"DASK_SCHEDULER_ADDRESS": f"{cluster}-scheduler:{PORT}"}
    resources = {"cpu": "1", "memory": str(memory)}
    container: Manifest = {
        "name": role,
        "image": settings.image,
        "command": [word.replace("$", "$$") for word in command],  # or $(NAME) would be expanded
        "env": [{"name": name, "value": value} for name, value in environment.items()],
        "resources": {"requests": resources, "limits": dict(resources)},
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        "volumeMounts": [{"name": "scratch", "mountPath": "/tmp"}],
    }
    pod: Manifest = {
        "containers": [container],
        "volumes": [{"name": "scratch", "emptyDir": {}}],
        "automountServiceAccountToken": False,
        # A Service named dask-* would otherwise set variables that Dask reads as settings.
        "enableServiceLinks": False,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": USER,
            "fsGroup": USER,
            "fsGroupChangePolicy": "OnRootMismatch",
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }
    if settings.service_account:
        pod["serviceAccountName"] = settings.service_account
    if settings.secret:
        container["envFrom"] = [{"secretRef": {"name": settings.secret}}]
    if settings.claim:
        container["volumeMounts"].append({"name": "data", "mountPath": settings.mount})
        claim = {"claimName": settings.claim}
        pod["volumes"].append({"name": "data", "persistentVolumeClaim": claim})
    return pod
