"""The stages of a run, in order."""

import platform
from contextlib import closing
from dataclasses import fields
from importlib import import_module
from typing import Any

from threadpoolctl import threadpool_limits

from sddist.checkpoints import Checkpoints
from sddist.clusters import connect, outgrows_threads
from sddist.clusters.memory import bytes_of_fits
from sddist.credentials import redact
from sddist.design.encoding import Encoding
from sddist.design.records import Inventory
from sddist.engine.fitting import fit_all
from sddist.engine.reading import read
from sddist.engine.runner import Runner
from sddist.frames import tabulate
from sddist.output.contents import FORMAT_VERSION
from sddist.output.maps import match_shapes, read_atlas
from sddist.output.suppression import worded
from sddist.paper.bootstrap import with_significance
from sddist.progress import Progress, log
from sddist.result import Result
from sddist.spec import OPTIONS, Spec
from sddist.spec.placement import Placement
from sddist.tables import Source
from sddist.version import __version__

LIBRARIES = ("dask", "numba", "numpy", "pandas", "pyarrow", "scipy")


def run(
    source: Source,
    spec: Spec,
    progress: Progress | None = None,
    checkpoints: Checkpoints | None = None,
    bootstrap: int = 0,
    fit_bytes: int = 0,
) -> Result:
    """`fit_bytes` is the memory that the fits will take, once a first reading has shown it."""
    progress, checkpoints = progress or Progress(), checkpoints or Checkpoints()
    atlas = read_atlas(spec)
    # Dask's threads already fill the cores, so BLAS must not start its own.
    with threadpool_limits(1, "blas"):
        with (
            connect(spec, source.memory_bytes, fit_bytes) as client,
            closing(Runner(client, spec.workers)) as runner,
        ):
            inventory, pieces = read(source, spec, runner, progress)
            shapes = match_shapes(atlas, inventory.locations, inventory.location_names)
            needed = bytes_of_fits(len(Encoding.of(inventory).terms), *inventory.rows.shape)
            if not (client or fit_bytes) and outgrows_threads(spec, source.memory_bytes, needed):
                del pieces  # they are read again, by workers that can spill them
                return run(source, spec, progress, checkpoints, bootstrap, needed)
            fitted = fit_all(pieces, inventory, spec, runner, progress, checkpoints, bootstrap)
        with progress.stage("calibration"):
            tables, warnings = tabulate(fitted, inventory, spec)

    record = _describe(source, spec, inventory) | {
        "adjustment": fitted.prepared.to_json(),
        "warnings": list(map(str, warnings)),
        "notices": [warning._asdict() for warning in warnings],
        "seconds": progress.seconds,
    }
    if bootstrap:
        tables["ranking"] = with_significance(tables["ranking"], fitted.null_distances)
        record["bootstrap"] = fitted.null_distances
    for warning in warnings:
        log.warning("%s", worded(warning, spec.suppress_below))
    return Result(**tables, run=record, shapes=shapes)


def _describe(source: Source, spec: Spec, inventory: Inventory) -> dict[str, Any]:
    options = {name: _plain(getattr(spec, name)) for name in OPTIONS}
    placement = {field.name: options.pop(field.name) for field in fields(Placement)}
    versions = {name: import_module(name).__version__ for name in LIBRARIES}
    return {
        "format_version": FORMAT_VERSION,
        "versions": {"python": platform.python_version(), "sddist": __version__, **versions},
        "options": options | source.crossed | {"map": spec.map and redact(spec.map)},
        "placement": placement | {"scheduler": spec.scheduler and redact(spec.scheduler)},
        "input": {"names": list(source.names), "fingerprint": source.fingerprint},
        "encoding": Encoding.of(inventory).to_json(),
        **inventory.ledger,
    }


def _plain(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else value
