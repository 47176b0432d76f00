"""The step across locations: a pure function of the evidence, which needs no rows.

`own_figures` tests every comparison, and settles which are ranked. `groups` then takes one compared
group at a time: `across` shrinks its odds ratios and trends, `gap_prior` and `score` give the
calibrated score, and `ranking` puts the locations in order.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sddist.columns import SIGNIFICANT, labelled
from sddist.inference.estimates.groups import estimate_group
from sddist.inference.estimates.inputs import Evidence, Setting
from sddist.inference.estimates.own_figures import tests_and_statuses
from sddist.inference.significance import benjamini_hochberg
from sddist.numerics.arrays import Fields, pick, where
from sddist.numerics.rows import Integers


class Estimates(NamedTuple):
    """Locations and groups are still numbers here."""

    comparisons: pd.DataFrame  # a row for every one, in the order of `comparison_number`
    drivers: list[pd.DataFrame]
    curves: list[pd.DataFrame]
    summaries: dict[int, dict[str, Any]]  # by compared group
    converged: bool


def estimate(evidence: Evidence, setting: Setting) -> Estimates:
    rows = tests_and_statuses(evidence, setting)
    if evidence.odds is None:
        return Estimates(rows, [], [], {}, converged=True)
    gaps = evidence.gaps
    if gaps is not None:
        # A location that lacks only events still informs the prior of the gaps.
        status = rows["status"][setting.number(gaps)]
        gaps = where(gaps, status.isin(["ok", "too_few_events"]).to_numpy())

    groups = {}
    for group in np.unique(evidence.odds.group).tolist():
        odds = _of_group(evidence.odds, evidence.odds.group, group)
        own_gaps = _of_group(gaps, gaps.group, group) if gaps and group in gaps.group else None
        groups[group] = estimate_group(group, odds, own_gaps, rows["status"], setting)

    rankings = [each.ranking for each in groups.values() if each.ranking]
    rows = rows.join(pd.concat(each.shrunken for each in groups.values()))
    if rankings:
        rows = rows.join(pd.concat(each.figures for each in rankings))
    return Estimates(
        rows.assign(versus_typical=_versus_typical(rows)),
        [each.drivers for each in rankings],
        [each.curves for each in rankings],
        {group: each.summary for group, each in groups.items()},
        all(each.converged for each in groups.values()),
    )


def _of_group(evidence: Fields, groups: Integers, group: int) -> Fields:
    return pick(evidence, slice(*np.searchsorted(groups, [group, group + 1])))


def _versus_typical(rows: pd.DataFrame) -> Any:
    q = benjamini_hochberg(rows["typical_p"].to_numpy())
    is_clear = q < SIGNIFICANT
    verdict = np.select([np.isnan(q), ~is_clear, rows["above_typical"] > 0], [-1, 0, 1], 2)
    return labelled(("unclear", "higher", "lower"), verdict)
