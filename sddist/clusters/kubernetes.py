"""Kubernetes, through the Dask operator: workers as a DaskCluster, or a whole job as a DaskJob.

The objects are sent with kr8s, the client of dask-kubernetes. Its KubeCluster class would do the
same, but it cannot use TLS, and some of its waits have no bound."""

import asyncio
import logging
import os
import threading
import time
from collections.abc import Coroutine, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any, TypeVar

import yaml

from sddist.clusters import manifests
from sddist.clusters.batch import State
from sddist.clusters.manifests import API_VERSION, PORT, Manifest
from sddist.clusters.workers import Cluster, requested
from sddist.errors import InputError, RunError
from sddist.spec.placement import Placement
from sddist.spec.sections import Kubernetes

log = logging.getLogger("sddist")

KEEP_FINISHED = timedelta(hours=1)

Answer = TypeVar("Answer")

REQUEST_SECONDS = 20
NOT_FOUND = 404


class Api:
    def __init__(self, namespace: str | None) -> None:
        try:
            import kr8s.asyncio
        except ImportError as error:
            raise InputError("Kubernetes needs sddist's `kubernetes` extra: install it.") from error
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._api = self._wait(kr8s.asyncio.api())
        self._namespace = namespace or self._api.namespace

    def create(self, kind: str, manifest: Manifest) -> None:
        if self._request("POST", kind, json=manifest) is None:
            raise RunError(
                f"Kubernetes has no {kind} in the namespace {self._namespace}. "
                "Create the namespace, and install the Dask operator."
            )

    def get(self, kind: str, name: str) -> Manifest | None:
        response = self._request("GET", f"{kind}/{name}")
        return None if response is None else dict(response.json())

    def find(self, kind: str, labels: str) -> list[Manifest]:
        response = self._request("GET", kind, params={"labelSelector": labels})
        return [] if response is None else list(response.json()["items"])

    def log(self, pod: str) -> str:
        response = self._request("GET", f"pods/{pod}/log")
        return "" if response is None else str(response.text)

    def delete(self, kind: str, name: str) -> None:
        self._request("DELETE", f"{kind}/{name}", json={"propagationPolicy": "Background"})

    @contextmanager
    def forwarded(self, service: Manifest) -> Iterator[int]:
        """Yield a port on loopback that leads to the scheduler."""
        from kr8s.asyncio.objects import Service

        forward = Service(service, api=self._api).portforward(PORT, "auto", "127.0.0.1")
        try:
            yield self._wait(forward.start())
        finally:
            self._wait(forward.stop())

    def _request(self, method: str, path: str, **details: Any) -> Any:
        """Return the response, or None if what the path names does not exist."""
        from kr8s import ServerError

        version = API_VERSION if path.startswith("dask") else "v1"

        async def request() -> Any:
            try:
                async with self._api.call_api(
                    method, version=version, namespace=self._namespace, url=path, **details
                ) as response:
                    return response
            except ServerError as error:
                if error.response is not None and error.response.status_code == NOT_FOUND:
                    return None
                raise RunError(f"Kubernetes refused a request: {error}") from error

        return self._wait(request())

    def _wait(self, work: Coroutine[Any, Any, Answer]) -> Answer:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result(REQUEST_SECONDS)
        except RunError:
            raise
        except Exception as error:  # kr8s passes on those of HTTP, TLS and credential plugins
            raise RunError(
                f"Could not reach Kubernetes: {str(error) or type(error).__name__}. "
                "See that `kubectl get daskjobs` works here."
            ) from error
        finally:
            future.cancel()


@contextmanager
def start(spec: Placement) -> Iterator[Cluster]:
    settings = Kubernetes.configured()
    manifest = manifests.dask_cluster(spec, settings)
    name, api = manifest["metadata"]["name"], Api(settings.namespace)
    with ExitStack() as stack:
        stack.callback(api.delete, "daskclusters", name)
        api.create("daskclusters", manifest)
        log.info("Created the DaskCluster %s.", name)
        service = _scheduler_service(api, name, spec.wait_seconds)
        address = f"{service['spec']['clusterIP']}:{manifests.PORT}"
        if "KUBERNETES_SERVICE_HOST" not in os.environ:  # outside, that address leads nowhere
            address = f"127.0.0.1:{stack.enter_context(api.forwarded(service))}"
        remedy = f"See why with: kubectl describe pods -l dask.org/cluster-name={name}."
        yield Cluster(address, requested(spec)[0], remedy)


def _scheduler_service(api: Api, name: str, patience: float) -> Manifest:
    give_up = time.monotonic() + patience
    while time.monotonic() < give_up:
        pods = api.find("pods", f"dask.org/cluster-name={name},dask.org/component=scheduler")
        running = any(pod["status"]["phase"] == "Running" for pod in pods)
        if running and (service := api.get("services", f"{name}-scheduler")):
            return service
        time.sleep(1)
    raise RunError(
        f"The scheduler's Pod did not start within {patience:g} s. See that the Dask operator "
        "watches this namespace and that the image can be pulled, or raise --worker-timeout."
    )


class KubernetesBatch:
    """Runs `sddist ARGUMENTS` as a DaskJob, whose cluster the operator starts and stops."""

    def __init__(self, name: str, arguments: Sequence[str], spec: Placement) -> None:
        self._settings = Kubernetes.configured()
        self._manifest = manifests.dask_job(name, arguments, spec, self._settings)
        self._job = name
        self._name: str = self._manifest["metadata"]["name"]
        self._started = False

    def text(self) -> str:
        return yaml.safe_dump(self._manifest, sort_keys=False, allow_unicode=True)

    def send(self) -> str:
        self._remove_finished()
        self._api.create("daskjobs", self._manifest)
        return self._name

    def state(self) -> State:
        # The DaskJob knows only success and failure. The exit code is on the runner's Pod.
        pod = self._api.get("pods", f"{self._name}-runner")
        if pod is None:
            job = self._api.get("daskjobs", self._name)
            if self._started or job is None or self._has_lost_runner(job):
                log.error("The job was deleted before it ended.")
                return 1
            return "pending"
        self._started, status = True, pod["status"]
        if status["phase"] == "Succeeded":
            return 0
        if status["phase"] != "Failed":
            return "pending" if status["phase"] == "Pending" else "running"
        states = {each["name"]: each["state"] for each in status.get("containerStatuses", ())}
        ended = states.get("runner", {}).get("terminated", {})
        if (reason := status.get("reason") or ended.get("reason")) not in (None, "Error"):
            log.error("Kubernetes ended the job: %s.", reason)
        return int(ended.get("exitCode") or 1)

    def output(self) -> str:
        return self._api.log(f"{self._name}-runner")

    def remove(self) -> None:
        self._api.delete("daskjobs", self._name)

    @cached_property
    def _api(self) -> Api:
        return Api(self._settings.namespace)

    def _has_lost_runner(self, job: manifests.Manifest) -> bool:
        """The operator does not notice when a runner's Pod is deleted, and keeps its workers."""
        runner = job.get("status", {}).get("jobRunnerPodName")  # set once the Pod exists
        return runner is not None and self._api.get("pods", runner) is None

    def _remove_finished(self) -> None:
        """Clear this job's earlier submissions, which the operator keeps for ever."""
        for job in self._api.find("daskjobs", f"{manifests.INSTANCE}={self._job}"):
            if ended := job.get("status", {}).get("endTime"):
                is_over = datetime.fromisoformat(ended) < datetime.now(UTC) - KEEP_FINISHED
            else:
                is_over = self._has_lost_runner(job)
            if is_over:
                self._api.delete("daskjobs", job["metadata"]["name"])
