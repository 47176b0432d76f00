"""The estimators' figures, under the names that every table gives them."""

from typing import Any

import numpy as np

from sddist.columns import named_interval
from sddist.inference.cells import GROUP, REFERENCE
from sddist.inference.estimator.gap import Gaps
from sddist.inference.estimator.ratio import Clustering, MantelHaenszel
from sddist.inference.estimator.strata import Counts
from sddist.inference.significance import Extra

Columns = dict[str, Any]  # each has an entry for every subset of the strata


def counted(counts: Counts) -> Columns:
    rows, events = counts.rows.round(), counts.events.round()
    return {
        "n_group": rows[:, GROUP],
        "n_reference": rows[:, REFERENCE],
        "events_group": events[:, GROUP],
        "events_reference": events[:, REFERENCE],
    }


def ratio_figures(ratios: MantelHaenszel, clustering: Clustering, wobble: Extra) -> Columns:
    """A side without events leaves no odds ratio, and one end of its interval zero or infinite."""
    own, (below, above) = (
        ratios.parameter(clustering, wobble, is_quoted_alone=True).own,
        (ratios.totals > 0).T,
    )
    estimate = np.where(below & above, np.exp(own.mode), np.nan)
    low, high = np.where(above, np.exp(own.low), 0.0), np.where(below, np.exp(own.high), np.inf)
    figures = np.where(below | above, [estimate, low, high, own.p], np.nan)
    return {**named_interval("odds_ratio", figures[:3]), "p_value": figures[3]}


def gap_figures(gaps: Gaps) -> Columns:
    rates = {"rate_group": gaps.rate_group, "rate_expected": gaps.rate_expected}
    return rates | named_interval("gap", gaps.gap)
