"""Sending a whole job to Slurm or Kubernetes."""

import json
import logging
import re
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from sddist.clusters.batch import BatchJob, exit_code
from sddist.clusters.kubernetes import KubernetesBatch
from sddist.clusters.slurm import SlurmBatch
from sddist.credentials import without_url_secrets
from sddist.errors import InputError, RunError
from sddist.nightly.job import Job, is_url
from sddist.spec.placement import QUEUED_CLUSTERS
from sddist.spec.sections import Kubernetes

log = logging.getLogger("sddist")

LONGEST_NAME = 40


def prepare(job: Job, job_file: str, force: bool) -> BatchJob:
    if job.spec.cluster not in QUEUED_CLUSTERS:
        raise InputError(
            'Say where to submit the job: cluster = "slurm" or "kubernetes" in the job file, or '
            "--cluster. To run it here, use `sddist run`."
        )
    paths = [*job.inputs, job.out, *filter(None, [job.spec.map])]
    for path in paths:
        if (shown := without_url_secrets(path)) != path:
            raise InputError(
                f"{shown} holds credentials, which the cluster's other users could read in a "
                "submitted job. Put them in the environment, or in a Kubernetes Secret."
            )
    # The job travels inside the command: the file may be edited, or absent, when it starts.
    settings = json.dumps(job.settings, ensure_ascii=False).replace("$", r"\u0024")
    arguments = ["run", f"--submitted={settings}", *(["--force"] if force else [])]
    name = re.sub(r"[^a-z0-9]+", "-", Path(job_file).stem.lower())[:LONGEST_NAME].strip("-")
    if not name[:1].isalpha():  # Kubernetes wants a letter first
        name = f"job-{name}".rstrip("-")
    with job.cluster_settings():
        if job.spec.cluster == "slurm":
            return SlurmBatch(name, arguments, job.spec)
        _warn_of_unmounted(paths, Kubernetes.configured())
        return KubernetesBatch(name, arguments, job.spec)


def send_and_wait(batch: BatchJob, patience: float, show: Callable[[str], None]) -> int:
    """Return the job's own exit code. However this ends, nothing is left on the cluster."""
    try:
        log.info("Submitted %s.", batch.send())
        code = exit_code(batch, patience)
        try:
            show(batch.output())
        except RunError as error:
            log.warning("The job's output could not be fetched. %s", error)
    finally:
        try:
            batch.remove()
        except RunError as error:
            log.warning("The job may still be on the cluster. %s", error)
    log.info("The job ended with exit code %d.", code)
    return code


def _warn_of_unmounted(paths: list[str], settings: Kubernetes) -> None:
    for path in paths:
        mounted = settings.claim and PurePosixPath(path).is_relative_to(settings.mount)
        if not (mounted or is_url(path)):
            log.warning(
                "%s is neither a URL nor on the volume that kubernetes.claim names, so the Pods "
                "do not share it, and what they write there is lost.",
                path,
            )
