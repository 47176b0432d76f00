"""The figures that are not drawn toward other locations, and the status that they settle."""

from typing import Any

import numpy as np
import pandas as pd

from sddist.columns import SIGNIFICANT, named_interval
from sddist.design.status import statuses
from sddist.inference.estimates.inputs import Evidence, Setting
from sddist.inference.evidence.gaps import GapEvidence
from sddist.inference.evidence.odds import OddsEvidence
from sddist.inference.evidence.pairs import GROUP, REFERENCE
from sddist.inference.overall.e_value import e_value_limit
from sddist.inference.significance import around, benjamini_hochberg, cauchy_combination
from sddist.numerics.rows import Floats


def tests_and_statuses(evidence: Evidence, setting: Setting) -> pd.DataFrame:
    """Return a row for every comparison. False discoveries are controlled over all that are tested.

    `is_waived` marks those that are ranked only because their test is clear.
    """
    rows = pd.DataFrame({"status": statuses(setting.inventory, setting.method).T.ravel()})
    rows = rows.assign(is_waived=False, lacks_shared_periods=False, p_value=np.nan)
    if evidence.odds is not None:
        rows = rows.join(_own_odds_ratios(evidence.odds, setting))
        shared_rows = pd.Series(evidence.odds.shared_rows.min(1), setting.number(evidence.odds))
        has_rows = rows["status"].isin(["ok", "too_few_events"])
        rows["lacks_shared_periods"] = has_rows & (shared_rows < setting.method.min_rows)
        rows.loc[rows["lacks_shared_periods"], "status"] = "too_few_rows"
        rows["p_value"] = rows["odds_ratio_p"]
    if evidence.gaps is not None:
        # A test of all terms wastes its power when they are many, since most gaps are in the
        # level. It also needs events, so without them the odds ratio's test stands alone.
        of_terms = pd.Series(evidence.gaps.score_test_p, setting.number(evidence.gaps))
        of_terms = of_terms[rows["status"] == "ok"]
        of_level = rows["p_value"][of_terms.index]
        rows.loc[of_terms.index, "p_value"] = cauchy_combination(
            of_terms.to_numpy(), of_level.to_numpy()
        )

    rows["q_value"] = benjamini_hochberg(rows["p_value"].to_numpy())
    rows["is_waived"] = (rows["status"] == "too_few_events") & (rows["q_value"] < SIGNIFICANT)
    rows.loc[rows["is_waived"], "status"] = "ok"
    rows.loc[(rows["status"] != "group_absent") & rows["p_value"].isna(), "status"] = "failed"
    return rows


def _own_odds_ratios(odds: OddsEvidence, setting: Setting) -> pd.DataFrame:
    own = odds.level.own
    figures = {
        "rate_group": odds.rate[:, GROUP],
        "rate_reference": odds.rate[:, REFERENCE],
        "raw_gap": odds.rate[:, GROUP] - odds.rate[:, REFERENCE],
        **named_interval("odds_ratio", np.exp([own.mode, own.low, own.high])),
        "odds_ratio_p": own.p,
        "odds_ratio_q": benjamini_hochberg(own.p),
    }
    if len(setting.inventory.periods) > 1:
        figures["trend_p"] = odds.trend.own.p
        figures["trend_q"] = benjamini_hochberg(odds.trend.own.p)
    return pd.DataFrame(figures, setting.number(odds))


def gaps_in_points(gaps: GapEvidence, rate_group: Floats, mean_weight: float) -> dict[str, Any]:
    """Return the adjusted gap, and the same as a number of rows and as an E-value."""
    gap = around(gaps.adjusted_gap, gaps.adjusted_gap_variance, gaps.freedom).clip(-1, 1)
    expected = rate_group - gaps.adjusted_gap
    _, low, high = 1 + gap / expected.clip(1e-12)
    return {
        **named_interval("adjusted_gap", gap),
        "rate_expected": expected,
        **named_interval("excess", gap * gaps.weight[:, GROUP] * mean_weight),
        "e_value_limit": e_value_limit(low, high),
    }
