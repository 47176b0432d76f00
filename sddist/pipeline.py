"""The stages of a run, in order."""

import platform
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import fields
from typing import Any

from threadpoolctl import threadpool_limits

from sddist.clusters import connect
from sddist.credentials import redact
from sddist.design.block import Arranger
from sddist.design.encoding import Encoding
from sddist.design.records import Inventory
from sddist.engine.bootstrap import null_distances
from sddist.engine.fanout import fan_out
from sddist.engine.layout import plan
from sddist.engine.partition import partition
from sddist.engine.pooled import fit_pooled
from sddist.engine.reading import read
from sddist.engine.runner import Runner
from sddist.model.checkpoints import Checkpoints
from sddist.model.conclusion import conclude
from sddist.model.resampling import with_significance
from sddist.output.contents import FORMAT_VERSION
from sddist.progress import Progress, log
from sddist.result import Result
from sddist.spec import OPTIONS, Spec
from sddist.spec.placement import Placement
from sddist.tables import Source

PACKAGES = ("sddist", "dask", "numba", "numpy", "pandas", "pyarrow", "scipy")


def run(
    source: Source,
    spec: Spec,
    progress: Progress | None = None,
    checkpoints: Checkpoints | None = None,
    bootstrap: int = 0,
) -> Result:
    progress, checkpoints = progress or Progress(), checkpoints or Checkpoints()
    # Dask's threads already fill the cores, so BLAS must not start its own.
    with threadpool_limits(1, "blas"):
        with (
            connect(spec, source.memory_bytes) as client,
            closing(Runner(client, spec.workers)) as runner,
        ):
            inventory, pieces = read(source, spec, runner, progress)
            encoding = Encoding(inventory.numeric, inventory.categorical)
            with progress.stage("partition"):
                layout = plan(inventory, len(pieces), runner.threads)
                blocks = partition(pieces, layout, Arranger.of(inventory, encoding, spec))
                del pieces  # so that Dask frees each one once it is cut
                blocks = runner.persist(blocks)
                runner.wait(blocks, progress.advanced)
            with progress.stage("base model"):
                pooled, suspicions = fit_pooled(
                    blocks, inventory, encoding, spec, runner, checkpoints
                )
            with progress.stage("locations"):
                harvest = fan_out(
                    blocks, layout, inventory, pooled, spec, runner, progress, checkpoints
                )
            null: list[float] = []
            if bootstrap and harvest.findings:
                with progress.stage("bootstrap"):
                    null = null_distances(
                        blocks, inventory, pooled, spec, bootstrap, runner, progress
                    )
            del blocks
        with progress.stage("calibration"), ThreadPoolExecutor(runner.own_threads) as pool:
            tables = conclude(harvest, pooled, inventory, encoding, spec, pool.map)._asdict()

    constant = [f"The feature {name!r} is constant, and is left out." for name in encoding.constant]
    warnings = [*map(str, inventory.warnings), *constant, *suspicions, *tables.pop("warnings")]
    for warning in warnings:
        log.warning("%s", warning)
    record = _describe(source, spec, inventory, encoding)
    record |= {"warnings": warnings, "seconds": progress.seconds}
    if bootstrap:
        tables["ranking"], record["bootstrap"] = with_significance(tables["ranking"], null), null
    return Result(**tables, run=record)


def _describe(
    source: Source, spec: Spec, inventory: Inventory, encoding: Encoding
) -> dict[str, Any]:
    options = {name: _plain(getattr(spec, name)) for name in OPTIONS}
    placement = {field.name: options.pop(field.name) for field in fields(Placement)}
    versions = {name: sys.modules[name].__version__ for name in PACKAGES}
    return {
        "format_version": FORMAT_VERSION,
        "versions": {"python": platform.python_version(), **versions},
        "options": options,
        "placement": placement | {"scheduler": spec.scheduler and redact(spec.scheduler)},
        "input": {"names": list(source.names), "fingerprint": source.fingerprint},
        "encoding": encoding.to_json(),
        **inventory.ledger,
    }


def _plain(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else value
