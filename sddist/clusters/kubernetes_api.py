"""The few requests that sddist makes of a Kubernetes API server, each with a time limit.

kr8s finds the credentials: a kubeconfig, or the Pod's service account.
"""

import asyncio
import threading
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from sddist.clusters.manifests import API_VERSION, PORT, Manifest
from sddist.errors import InputError, RunError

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
