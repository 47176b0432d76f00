"""The estimators of one step, on some sets of its strata, and their figures by name."""

from typing import Any, NamedTuple, Self

import numpy as np

from sddist.columns import named_interval
from sddist.inference.cells import GROUP, REFERENCE
from sddist.inference.estimator.gap import Gaps, Standardisation, e_value, e_value_limit
from sddist.inference.estimator.periods import Trend, Wobble
from sddist.inference.estimator.ratio import Clustering, MantelHaenszel
from sddist.inference.estimator.strata import Step, Subsets
from sddist.inference.significance import Extra
from sddist.numerics.arrays import each_array
from sddist.numerics.rows import Integers

Columns = dict[str, Any]  # each has an entry for every subset


class Scope(NamedTuple):
    """The whole table, or each location, each period, or each level of a feature."""

    ratios: MantelHaenszel
    rates: Standardisation
    clustering: Clustering
    trend: Trend | None = None
    ratio_wobble: Extra = Extra.none()
    gap_wobble: Extra = Extra.none()

    @classmethod
    def of(cls, step: Step, subsets: Subsets, clustering: Clustering | None = None) -> Self:
        clustering = clustering or Clustering.none(subsets.size)
        return cls(MantelHaenszel(step, subsets), Standardisation(step, subsets), clustering)

    @property
    def subsets(self) -> Subsets:
        return self.ratios.subsets

    def with_wobble(self, wobble: Wobble, period: Integers) -> Self:
        """period: (strata,)."""
        return self._replace(
            ratio_wobble=wobble.added_to(self.ratios.shares, self.subsets, period),
            gap_wobble=wobble.added_to(self.rates.sensitivity, self.subsets, period),
        )

    def with_wobble_of(self, other: Self) -> Self:
        return self._replace(ratio_wobble=other.ratio_wobble, gap_wobble=other.gap_wobble)

    def gaps(self) -> Gaps:
        return self.rates.figures(self.ratios, self.clustering, self.gap_wobble)

    def counts(self) -> Columns:
        counts = each_array(self.subsets.total, self.ratios.step.sums.counts)
        rows, events = counts.rows.round(), counts.events.round()
        return {
            "n_group": rows[:, GROUP],
            "n_reference": rows[:, REFERENCE],
            "events_group": events[:, GROUP],
            "events_reference": events[:, REFERENCE],
        }

    def figures(self) -> Columns:
        """A side without events leaves no odds ratio, and one end of its interval 0 or infinite."""
        own = self.ratios.parameter(self.clustering, self.ratio_wobble, is_quoted_alone=True).own
        (below, above), gaps = (self.ratios.totals > 0).T, self.gaps()
        estimate = np.where(below & above, np.exp(own.mode), np.nan)
        low, high = np.where(above, np.exp(own.low), 0.0), np.where(below, np.exp(own.high), np.inf)
        *odds_ratio, p = np.where(below | above, [estimate, low, high, own.p], np.nan)
        return {
            **named_interval("odds_ratio", odds_ratio),
            "p_value": p,
            "rate_group": gaps.rate_group,
            "rate_expected": gaps.rate_expected,
            **named_interval("gap", gaps.gap),
            **named_interval("rate_ratio", gaps.rate_ratio),
            **named_interval("excess", np.array(gaps.gap) * gaps.weight),
            "e_value": e_value(gaps.rate_ratio.estimate),
            "e_value_limit": e_value_limit(gaps.rate_ratio),
        }

    def row(self) -> Columns:
        """Return the figures of the only subset."""
        return {name: values.item() for name, values in self.figures().items()}
