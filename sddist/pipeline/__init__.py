"""The stages of a run, in order. Each returns a value that nothing changes afterwards."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from threadpoolctl import threadpool_limits

from sddist.checkpoints import Checkpoints
from sddist.frames import tabulate
from sddist.frames.comparisons import every_comparison, warnings_of
from sddist.inference.estimates import estimate
from sddist.output.suppression import worded
from sddist.paper.bootstrap import with_significance
from sddist.pipeline.fitting import Stages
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
    progress = progress or Progress()
    # Dask's threads already fill the cores, so BLAS must not start its own.
    with threadpool_limits(1, "blas"), ExitStack() as resources:
        inspection, pieces, runner = inspect_table(source, spec, progress, resources)
        stages = Stages(spec, runner, progress, checkpoints or Checkpoints())
        pieces, inventory, sample, of_follow_up = stages.weight_for_follow_up(
            inspection.inventory, inspection.sample, pieces
        )
        prepared = stages.learn_adjustment(inventory, sample)
        with progress.stage("partition"):
            blocks = stages.start_partition(inventory, pieces, prepared)
            del pieces  # so that Dask frees each one once it is cut
            stages.finish_partition(blocks)
        anchors = stages.fit_anchors(inventory, blocks, prepared)
        figures, gaps, failures = stages.compare_groups(
            inventory, blocks, prepared, anchors.adjusted
        )

        # These two need no blocks, so they are made while the workers do the paper's fits.
        setting = stages.describe_setting(inventory, prepared, anchors.adjusted)
        aside = ThreadPoolExecutor(2)
        resources.callback(aside.shutdown, wait=False)
        estimating = aside.submit(estimate, figures, gaps, setting)
        explaining = aside.submit(stages.explain_gaps, inventory, prepared, figures)
        layout, rows = blocks.layout, blocks.plain
        del gaps, blocks  # the largest values, which go as soon as their last stage ends
        paper = stages.fit_paper(inventory, layout, rows, anchors.plain)
        null_distances = stages.resample_paper(inventory, rows, anchors.plain, bootstrap)
        del rows
        with progress.stage("calibration"):
            estimates, explained = estimating.result(), explaining.result()

    ranking = every_comparison(estimates, paper, failures, inventory, spec)
    tables = tabulate(ranking, estimates, figures, explained, paper.models, inventory)
    if null_distances is not None:
        tables["ranking"] = with_significance(tables["ranking"], null_distances)
    warnings = [
        *inspection.warnings,
        *of_follow_up,
        *prepared.warnings,
        *(warning for group in figures for warning in group.warnings),
        *(warning for group in explained for warning in group.warnings),
        *warnings_of(ranking, estimates, paper, spec),
    ]
    for warning in warnings:
        log.warning("%s", worded(warning, spec.suppress_below))
    record = record_run(
        source,
        spec,
        inventory,
        inspection.ledger,
        prepared.to_json(),
        warnings,
        progress.seconds,
        null_distances,
    )
    return Result(**tables, run=record, shapes=inspection.shapes, cells=inspection.cells)
