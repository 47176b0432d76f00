"""The stages of a run, in order."""

from contextlib import ExitStack

from threadpoolctl import threadpool_limits

from sddist.checkpoints import Checkpoints
from sddist.design.encoding import Encoding
from sddist.frames import tabulate
from sddist.inference.estimates.curves import Curves
from sddist.inference.estimates.ranking import Ranker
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
    progress, checkpoints = progress or Progress(), checkpoints or Checkpoints()
    # Dask's threads already fill the cores, so BLAS must not start its own.
    with threadpool_limits(1, "blas"), ExitStack() as resources:
        inspection, pieces, runner = inspect_table(source, spec, progress, resources)
        inventory, sample = inspection.inventory, inspection.sample
        stages = Stages(spec, runner, progress, checkpoints)
        if spec.time is not None:
            inventory, sample, pieces = stages.weight_for_follow_up(inventory, pieces)
        prepared = stages.learn_adjustment(inventory, sample)
        with progress.stage("partition"):
            blocks = stages.start_partition(inventory, pieces, prepared)
            del pieces  # so that Dask frees each one once it is cut
            stages.finish_partition(blocks)
        anchors = stages.fit_anchors(inventory, blocks, prepared)
        overall = stages.compare_overall(inventory, blocks, anchors.adjusted)
        evidence = stages.gather_evidence(inventory, blocks, anchors.adjusted)
        paper = stages.fit_paper(inventory, blocks.layout, blocks.plain, anchors.plain)
        null_distances = None
        if bootstrap:
            null_distances = (
                stages.resample_paper(inventory, blocks.plain, anchors.plain, bootstrap)
                if len(paper.distances.sdd)
                else []
            )
        with progress.stage("calibration"):
            encoding, pooled = Encoding.of(inventory), anchors.adjusted
            curves = Curves(*prepared.first_rows(encoding), encoding, pooled)
            ranker = Ranker(
                pooled.whitening.without(prepared.shared_terms), encoding, curves, spec, map
            )
            ranked = ranker.rank_groups(
                evidence.fits, paper.distances.of, [each.crossing for each in overall]
            )
    tables, of_fits = tabulate(ranked, evidence.failures, overall, paper, inventory, spec)

    warnings = [*inspection.warnings, *prepared.warnings, *of_fits]
    if null_distances is not None:
        tables["ranking"] = with_significance(tables["ranking"], null_distances)
    record = record_run(
        source, spec, inventory, prepared.to_json(), warnings, progress.seconds, null_distances
    )
    for warning in warnings:
        log.warning("%s", worded(warning, spec.suppress_below))
    return Result(**tables, run=record, shapes=inspection.shapes)
