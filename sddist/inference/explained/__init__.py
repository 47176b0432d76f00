"""Which features account for the part of the gap that adjusting takes away.

    within_location gap - adjusted gap = mean of risk(x of a group's row) - risk(x of a reference's)

The two rows are of one location and period, and the risk is the reference's there. Going from one
row to the other a feature at a time, in a random order, splits that difference into Shapley values.
This is Oaxaca and Blinder's split, for a risk of any shape.
"""

from typing import Any, NamedTuple

import numpy as np

from sddist.adjustment.terms import Adjustment
from sddist.columns import interval
from sddist.design.encoding import Encoding
from sddist.design.records import Inventory, Records
from sddist.design.sample import counts_and_weights
from sddist.inference.explained.pairs import comparable_records, draw_pairs
from sddist.inference.explained.risks import fit_risks
from sddist.inference.explained.variance import variance_of_parts
from sddist.inference.explained.walk import walk_pairs
from sddist.inference.significance import margin
from sddist.inference.survey import Sampling
from sddist.notices import Notice
from sddist.notices import adjustment as notices
from sddist.numerics.arrays import pick
from sddist.numerics.links import LOGIT
from sddist.numerics.rows import Floats

MOST_NUMBERS = 2.5e6  # records times features, since about ten such arrays are held at once


class Explained(NamedTuple):
    parts: list[dict[str, Any]]  # rows of the explained table, the largest part first
    warnings: list[Notice]


def explain_gap(
    sample: Records,
    inventory: Inventory,
    adjustment: Adjustment | None,
    sampling: Sampling,
    seed: int,
    group: int,
    coefficients: Floats,
    total: float,
) -> Explained:
    """Split `total` among the features, for one compared group.

    coefficients: the adjusted step's, in the adjustment's terms. Its intercept is not used.
    """
    adjustment = (adjustment or Adjustment(Encoding.of(inventory))).averaged()
    features = list(adjustment.encoding.features)
    if not features or not np.isfinite([total, *coefficients[1:]]).all():
        return Explained([], [])
    sample = pick(sample, slice(int(MOST_NUMBERS / len(features))))  # whose first rows are one too
    records, place = comparable_records(sample, group, adjustment.periods)
    if not len(place):
        return Explained([], [notices.nothing_to_explain_from(inventory.groups[group])])

    random = np.random.default_rng(seed)
    risks = fit_risks(records, adjustment, coefficients)
    pairs = draw_pairs(records, place, len(features), random)
    walk = walk_pairs(records, risks, pairs, random)
    sampled_share = counts_and_weights(sample)[0].sum() / inventory.rows.sum()
    variance, dof = variance_of_parts(records, place, risks, pairs, walk, sampling, sampled_share)

    estimates = walk.changes.mean(0)
    remainders = _share_out(total - estimates.sum(), np.abs(estimates))
    gaps = estimates + remainders
    # Nothing says that the remainder was shared rightly, so each share counts as an error too.
    margins = margin(variance + remainders**2, dof)
    largest = np.maximum(np.abs(gaps), 1 if risks.rows.link == LOGIT else np.inf)
    ends = np.clip([gaps - margins, gaps + margins], -largest, largest)
    figures = np.column_stack([gaps, *ends]).tolist()
    parts = [
        {"feature": features[j], **dict(zip(interval("gap"), figures[j], strict=True))}
        for j in np.argsort(-np.abs(gaps).round(9), kind="stable")
    ]
    warnings = [] if risks.converged else [notices.explained_unconverged(inventory.groups[group])]
    return Explained(parts, warnings)


def _share_out(remainder: float, sizes: Floats) -> Floats:
    sizes = sizes if sizes.any() else np.ones_like(sizes)
    return remainder * (sizes / sizes.sum())
