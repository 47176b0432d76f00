"""The stages that need the rows, from the records to every location's fits."""

from functools import partial
from operator import itemgetter
from typing import NamedTuple

from sddist.checkpoints import Checkpoints
from sddist.design.encoding import Encoding
from sddist.design.locations import Locations, Outcomes
from sddist.design.records import Inventory, Records
from sddist.design.sample import Sampler
from sddist.engine import paper
from sddist.engine.arranger import Arranger
from sddist.engine.bootstrap import null_distances
from sddist.engine.calibration import Calibration
from sddist.engine.fanout import FanOut
from sddist.engine.graph import Lazy, task
from sddist.engine.layout import plan
from sddist.engine.partition import partition
from sddist.engine.pooled import fit_pooled
from sddist.engine.preparation import Prepared, prepare, weight_for_censoring
from sddist.engine.runner import Runner
from sddist.engine.sampling import draw_sample
from sddist.engine.spread import Spread
from sddist.errors import RunError
from sddist.inference.evidence.comparisons import Comparisons, fit_comparisons
from sddist.inference.overall.steps import Overall, estimate_overall
from sddist.inference.survey.variance import Sampling
from sddist.paper.distance import PaperFits
from sddist.paper.models import Models
from sddist.progress import Progress
from sddist.spec import Spec


class Fitted(NamedTuple):
    prepared: Prepared
    base: Models
    papers: Outcomes[PaperFits]
    null_distances: list[float]
    calibration: Calibration
    failures: dict[int, str]  # of the gaps' fits, by location
    overall: list[Overall]


def fit_all(
    pieces: list[Lazy],
    inventory: Inventory,
    sample: Records,
    spec: Spec,
    runner: Runner,
    progress: Progress,
    checkpoints: Checkpoints,
    bootstrap: int,
) -> Fitted:
    """Fit everything. `pieces` is emptied, so that Dask frees each one once it is cut."""
    encoding, locations = Encoding.of(inventory), Locations.of(inventory, spec)
    terms, records = len(encoding.terms), int(inventory.records.sum())
    if spec.time is not None:
        with progress.stage("follow-up"):
            inventory, pieces[:] = weight_for_censoring(pieces, inventory, encoding, spec, runner)
            sampler = Sampler.of(inventory, encoding, spec.seed)
            sample = draw_sample(pieces, sampler, inventory, runner)
    with progress.stage("adjustment"):
        prepared = prepare(sample, inventory, encoding, spec, runner)

    with progress.stage("partition"):
        layout = plan(inventory, len(pieces), runner.threads)
        both = partition(
            pieces, layout, Arranger.of(inventory, encoding, spec, prepared.adjustment)
        )
        pieces.clear()
        kinds = (0, 1) if prepared.adjustment else (0,)
        blocks = runner.persist([task(itemgetter(kind), pair) for kind in kinds for pair in both])
        del both
        runner.wait(blocks, progress.advanced)
    plain, adjusted = (
        Spread(blocks[: layout.blocks], runner),
        Spread(blocks[-layout.blocks :], runner),
    )
    del blocks
    fan = FanOut(layout, inventory.records, progress, checkpoints)

    with progress.stage("base model"):
        pooled = fit_pooled(plain, records, terms, checkpoints)
        anchor = pooled.anchor  # in the paper's terms
        base = paper.fit_base(plain, int(inventory.rows.sum()), anchor, spec, fan)

    is_weighted = spec.weight is not None or spec.time is not None
    strata = None if spec.strata is None else inventory.stratum_units
    sampling = Sampling(is_weighted, inventory.stratum_units is not None, strata)
    with progress.stage("gaps"):
        if prepared.adjustment:
            shared = prepared.shared_terms
            terms += len(shared)
            pooled = fit_pooled(adjusted, records, terms, checkpoints, "adjusted", shared)
        if not pooled.converged:
            raise RunError(
                "The pooled model did not converge. Look for features with extreme values: "
                "sddist check shows their ranges."
            )
        fit = partial(fit_comparisons, pooled=pooled, sampling=sampling)
        comparisons = fan.out("gaps", fit, Comparisons, adjusted, locations, terms)
    with progress.stage("overall"):
        overall = estimate_overall(adjusted, inventory, pooled.anchor, sampling)
    del adjusted

    calibration = Calibration(
        comparisons.fits, pooled, prepared, overall, encoding, spec, runner.own_threads
    )
    calibration.start()

    with progress.stage("locations"):
        papers = paper.fit_locations(plain, locations, anchor, base, spec, fan)
    null: list[float] = []
    if bootstrap and papers.fits:
        with progress.stage("bootstrap"):
            null = null_distances(
                plain.blocks, inventory, anchor, spec, bootstrap, runner, progress
            )
    return Fitted(prepared, base, papers, null, calibration, comparisons.failures, overall)
