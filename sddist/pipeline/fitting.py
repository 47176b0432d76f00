"""The stages that need the rows. Each takes values, and returns one that nothing changes."""

from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from sddist.checkpoints import Checkpoints
from sddist.design.encoding import Encoding
from sddist.design.locations import Locations
from sddist.design.pooled import Pooled
from sddist.design.records import Inventory, Records
from sddist.design.status import has_papers_fits
from sddist.engine import paper
from sddist.engine.fanout import FanOut
from sddist.engine.follow_up import FollowedUp, follow_up
from sddist.engine.graph import Lazy, task
from sddist.engine.layout import Layout, plan
from sddist.engine.partition import Arranger, partition
from sddist.engine.pooled import fit_pooled
from sddist.engine.preparation import Prepared, prepare
from sddist.engine.runner import Runner
from sddist.engine.spread import Spread
from sddist.errors import RunError
from sddist.inference.estimates.drivers import Curves
from sddist.inference.estimates.ranking import Setting
from sddist.inference.estimator.figures import GroupFigures
from sddist.inference.explained import Explained, explain_gap
from sddist.inference.survey import Sampling
from sddist.numerics.arrays import concatenate
from sddist.paper.distance import PaperFits
from sddist.paper.models import Models
from sddist.pipeline.comparing import Compared, Comparer
from sddist.progress import Progress
from sddist.spec import Spec


class Blocks(NamedTuple):
    """The rows, in blocks of whole locations, twice over."""

    layout: Layout
    plain: Spread  # in the paper's terms
    adjusted: Spread  # the same blocks, unless the adjustment changes the terms


class Anchors(NamedTuple):
    """The pooled model in each set of terms. Every location's fits start from it."""

    plain: Pooled | None  # for the paper's fits. Those are of classifiers, so an amount has none
    adjusted: Pooled


@dataclass(frozen=True)
class Stages:
    spec: Spec
    runner: Runner
    progress: Progress
    checkpoints: Checkpoints

    def weight_for_follow_up(
        self, inventory: Inventory, sample: Records, pieces: list[Lazy]
    ) -> FollowedUp:
        """Under --time, let the rows that were followed stand for those that were lost."""
        if self.spec.time is None:
            return FollowedUp(pieces, inventory, sample, [])
        with self.progress.stage("follow-up"):
            return follow_up(pieces, inventory, sample, self.spec.seed, self.runner)

    def learn_adjustment(self, inventory: Inventory, sample: Records) -> Prepared:
        with self.progress.stage("adjustment"):
            return prepare(sample, inventory, Encoding.of(inventory), self.spec, self.runner)

    def start_partition(
        self, inventory: Inventory, pieces: list[Lazy], prepared: Prepared
    ) -> Blocks:
        """On a cluster this returns at once, so that the caller can let go of the pieces."""
        added = len(prepared.adjustment.nonlinear_terms) if prepared.adjustment else 0
        layout = plan(inventory, len(pieces), self.runner.threads, added)
        arranger = Arranger.of(inventory, Encoding.of(inventory), self.spec, prepared.adjustment)
        pairs = partition(pieces, layout, arranger, self.runner)
        plain = [task(itemgetter(0), pair) for pair in pairs]
        adjusted = [task(itemgetter(1), pair) for pair in pairs] if prepared.adjustment else []
        kept = self.runner.persist(plain + adjusted)
        plain, adjusted = kept[: len(pairs)], kept[-len(pairs) :]
        return Blocks(layout, Spread(plain, self.runner), Spread(adjusted, self.runner))

    def finish_partition(self, blocks: Blocks) -> None:
        distinct = dict.fromkeys([*blocks.plain.blocks, *blocks.adjusted.blocks])
        self.runner.wait(list(distinct), self.progress.advanced)

    def fit_anchors(self, inventory: Inventory, blocks: Blocks, prepared: Prepared) -> Anchors:
        terms, records = len(Encoding.of(inventory).terms), int(inventory.records.sum())
        shared, plain = prepared.shared_terms, None
        with self.progress.stage("pooled model"):
            adjusted = fit_pooled(
                blocks.adjusted, records, terms + len(shared), self.checkpoints, "adjusted", shared
            )
            if inventory.mean_amount is None:
                plain = adjusted
                if prepared.adjustment:
                    plain = fit_pooled(blocks.plain, records, terms, self.checkpoints)
        if not adjusted.converged:
            raise RunError(
                "The pooled model did not converge. Look for features with extreme values: "
                "sddist check shows their ranges."
            )
        return Anchors(plain, adjusted)

    def compare_groups(
        self, inventory: Inventory, blocks: Blocks, prepared: Prepared, pooled: Pooled
    ) -> Compared:
        fan, sampling = self._fan_out(inventory, blocks.layout), self._sampling(inventory)
        rows = blocks.plain, blocks.adjusted
        return Comparer(*rows, inventory, prepared, sampling, self.spec, fan).compare(pooled)

    def explain_gaps(
        self, inventory: Inventory, prepared: Prepared, figures: list[GroupFigures]
    ) -> list[Explained]:
        """Split each group's fall from `within_location` to `adjusted`, by the sample."""
        explain = partial(
            explain_gap,
            prepared.sample,
            inventory,
            prepared.adjustment,
            self._sampling(inventory),
            self.spec.seed,
        )
        explained = []
        for group, own in enumerate(figures, start=1):
            _, within, adjusted = (step.get("gap", np.nan) for step in own.steps)
            explained.append(
                explain(group, own.slopes, within - adjusted)
                if own.slopes is not None
                else Explained([], [])
            )
        return explained

    def describe_setting(self, inventory: Inventory, prepared: Prepared, pooled: Pooled) -> Setting:
        encoding = Encoding.of(inventory)
        return Setting(
            inventory,
            self.spec,
            encoding,
            pooled.whitening.without(prepared.shared_terms),
            Curves(*prepared.first_rows(encoding), encoding, pooled),
            self.runner.map,
        )

    def fit_paper(
        self, inventory: Inventory, layout: Layout, rows: Spread, pooled: Pooled | None
    ) -> PaperFits:
        if pooled is None:
            return PaperFits.of(Models.none(len(Encoding.of(inventory).terms)))
        fan = self._fan_out(inventory, layout)
        locations = Locations.of(inventory.rows, has_papers_fits(inventory, self.spec))
        with self.progress.stage("base model"):
            base = paper.fit_base(rows, int(inventory.rows.sum()), pooled.anchor, self.spec, fan)
        with self.progress.stage("locations"):
            outcomes = paper.fit_locations(rows, locations, pooled.anchor, base, self.spec, fan)
        return concatenate([PaperFits.of(base), *outcomes.fits])

    def resample_paper(
        self, inventory: Inventory, rows: Spread, pooled: Pooled | None, replicates: int
    ) -> list[float] | None:
        """Return what `sdd` would be, in each replicate, if the two data sets were alike."""
        if not replicates:
            return None
        if pooled is None or not has_papers_fits(inventory, self.spec).any():
            return []
        with self.progress.stage("bootstrap"):
            return paper.null_distances(
                rows.blocks,
                inventory,
                pooled.anchor,
                self.spec,
                replicates,
                self.runner,
                self.progress,
            )

    def _fan_out(self, inventory: Inventory, layout: Layout) -> FanOut:
        return FanOut(layout, inventory.records, self.progress, self.checkpoints)

    def _sampling(self, inventory: Inventory) -> Sampling:
        is_weighted = self.spec.weight is not None or self.spec.time is not None
        strata = None if self.spec.strata is None else inventory.stratum_units
        return Sampling(is_weighted, inventory.stratum_units is not None, strata)
