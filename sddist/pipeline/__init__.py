"""The stages of a run, in order."""

from contextlib import ExitStack

from threadpoolctl import threadpool_limits

from sddist.checkpoints import Checkpoints
from sddist.engine.fitting import fit_all
from sddist.frames import tabulate
from sddist.output.suppression import worded
from sddist.paper.bootstrap import with_significance
from sddist.pipeline.inspecting import inspect_table
from sddist.pipeline.record import record_run
from sddist.progress import Progress, log
from sddist.result import Result
from sddist.spec import Spec
from sddist.tables import Source


def run(
    source: Source,
    spec: Spec,
    progress: Progress | None = None,
    checkpoints: Checkpoints | None = None,
    bootstrap: int = 0,
) -> Result:
    progress, checkpoints = progress or Progress(), checkpoints or Checkpoints()
    # Dask's threads already fill the cores, so BLAS must not start its own.
    with threadpool_limits(1, "blas"), ExitStack() as resources:
        inspection, pieces, runner = inspect_table(source, spec, progress, resources)
        inventory, sample = inspection.inventory, inspection.sample
        fitted = fit_all(pieces, inventory, sample, spec, runner, progress, checkpoints, bootstrap)
        with progress.stage("calibration"):
            tables, of_fits = tabulate(fitted, inventory, spec)

    warnings = [*inspection.warnings, *of_fits]
    null_distances = fitted.null_distances if bootstrap else None
    if null_distances is not None:
        tables["ranking"] = with_significance(tables["ranking"], null_distances)
    adjustment = fitted.prepared.to_json()
    record = record_run(
        source, spec, inventory, adjustment, warnings, progress.seconds, null_distances
    )
    for warning in warnings:
        log.warning("%s", worded(warning, spec.suppress_below))
    return Result(**tables, run=record, shapes=inspection.shapes)
