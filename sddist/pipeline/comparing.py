"""The stages that set each group against the reference, as it stands and under each objection.

sample -> shared models -> the locations' own -> sums by stratum -> figures
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import zip_longest
from typing import NamedTuple

from sddist.adjustment.terms import Adjustment
from sddist.design.block import Block
from sddist.design.encoding import Encoding
from sddist.design.locations import Locations
from sddist.design.pooled import Pooled
from sddist.design.records import Inventory
from sddist.design.status import has_both_groups, has_own_model
from sddist.engine.fanout import FanOut
from sddist.engine.preparation import Prepared
from sddist.engine.spread import Spread
from sddist.engine.studies import Fitted, Plan, fit_models, fit_studies, learn_studies, sample_block
from sddist.errors import RunError
from sddist.inference.differences.fits import GapEvidence
from sddist.inference.estimator import checks
from sddist.inference.estimator.figures import GroupFigures, compare_group, scopes_of, without_rows
from sddist.inference.estimator.own import Study
from sddist.inference.estimator.strata import Summed, Sums, sum_strata
from sddist.inference.estimator.subgroups import Levels, find_levels, sum_subgroups
from sddist.inference.estimator.unknown import unknown_groups
from sddist.inference.survey import Sampling
from sddist.spec import Spec
from sddist.spec.unknown import is_unknown

STRAIGHT_LINES = "straight_lines"


class Compared(NamedTuple):
    """The lists have an entry for each compared group."""

    figures: list[GroupFigures]
    gaps: list[GapEvidence | None]
    failures: dict[int, str]  # the error, by location


@dataclass(frozen=True)
class Comparer:
    plain: Spread  # the blocks in the paper's terms
    adjusted: Spread
    inventory: Inventory
    prepared: Prepared
    sampling: Sampling
    spec: Spec
    fan: FanOut

    def compare(self, pooled: Pooled) -> Compared:
        with self.fan.progress.stage("gaps"):
            models, gaps, failures = self._fit(pooled)
        with self.fan.progress.stage("overall"):
            summed = sum_strata(self.adjusted, models)
            main = [own for own in summed if own.study.check is None]
            objections = self._in_straight_lines(main) + summed[len(main) :]
            subgroups = sum_subgroups(self.adjusted, self._levels, main) if self._levels else []
            figures = {
                own.study.group: self._figures(own, objections, of_levels)
                for own, of_levels in zip_longest(main, subgroups)
            }
        groups = range(1, len(self.inventory.groups))
        return Compared(
            [figures.get(group, without_rows()) for group in groups],
            [gaps.get(group) for group in groups],
            failures,
        )

    @cached_property
    def _adjustment(self) -> Adjustment:
        return self.prepared.adjustment or Adjustment(Encoding.of(self.inventory))

    @cached_property
    def _levels(self) -> list[Levels]:
        return find_levels(self.prepared.sample, self._adjustment)

    @cached_property
    def _locations(self) -> Locations:
        return Locations.of(self.inventory.rows, has_own_model(self.inventory, self.spec))

    def _fit(self, pooled: Pooled) -> Fitted:
        """Fit each group's main study, and then those that change the adjusted rows."""
        changes: dict[str | None, Callable[[Block], Block]] = {None: checks.unchanged}
        if any(feature.has_blanks for feature in self._levels):
            changes["complete_rows"] = partial(checks.complete_rows, self._levels)
        if self.spec.weight is not None:
            changes["unweighted"] = checks.unweighted
        studies = self._learn(changes, self._adjustment, self._adjustment.terms)
        fitted = fit_studies(
            self.adjusted, studies, self._locations, pooled, self.sampling, self.fan
        )

        chosen = self._locations.chosen
        if chosen.any() and not fitted.gaps and (chosen == has_both_groups(self.inventory)).all():
            cause = next(iter(fitted.failures.values()), "A fit did not converge.")
            raise RunError(f"No location could be fitted. {cause}")
        return fitted

    def _learn(
        self,
        changes: Mapping[str | None, Callable[[Block], Block]],
        encoder: Adjustment,
        terms: int,
    ) -> list[Study]:
        """Make a study of each change for each group that has rows. terms: those after a change."""
        rows = self.inventory.rows.sum(0)
        groups = [group for group in range(1, len(rows)) if rows[0] and rows[group]]
        plans = [
            Plan(group, check, change) for check, change in changes.items() for group in groups
        ]
        sample = sample_block(self.prepared.sample, encoder, len(rows))
        return learn_studies(sample, plans, len(rows), terms, self.adjusted.runner.map)

    def _in_straight_lines(self, main: Sequence[Summed]) -> list[Summed]:
        """Make each group's study as `--adjust linear` would, which needs the paper's blocks."""
        if not self._levels or self.spec.adjust == "linear":
            return []
        if not (self._adjustment.nonlinear_terms or self._adjustment.winsoriser):
            return [_as_check(own, STRAIGHT_LINES) for own in main]
        encoding, periods = self._adjustment.encoding, len(self.inventory.periods)
        change = partial(checks.straight_lines, periods, len(encoding.terms))
        terms = Adjustment(encoding, periods).terms
        studies = self._learn({STRAIGHT_LINES: change}, Adjustment(encoding), terms)
        return sum_strata(self.plain, fit_models(self.plain, studies, self._locations, self.fan))

    def _figures(
        self, main: Summed, objections: Sequence[Summed], subgroups: Sums | None
    ) -> GroupFigures:
        inventory, group = self.inventory, main.study.group
        scopes = scopes_of(self.adjusted, main, bool(self._levels), inventory, self.sampling)
        own = [summed for summed in objections if summed.study.group == group]
        figures = compare_group(main, scopes, own, self._levels, subgroups, inventory)

        is_a_side_unknown = is_unknown(inventory.groups[0]) or is_unknown(inventory.groups[group])
        if not figures.summary or inventory.unknown_group is None or is_a_side_unknown:
            return figures
        of_unknown = unknown_groups(
            figures.steps[-1],
            main,
            self.prepared.sample,
            self._adjustment,
            inventory,
            self.adjusted.runner.map,
        )
        return figures._replace(robustness=[*figures.robustness, *of_unknown])


def _as_check(summed: Summed, check: str) -> Summed:
    return summed._replace(models=replace(summed.models, study=summed.study._replace(check=check)))
