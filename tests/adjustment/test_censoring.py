"""Follow-up that ends early, against statsmodels and known truths."""

import numpy as np
import pytest
from scipy.special import expit
from statsmodels.duration.survfunc import SurvfuncRight

from tests.generators import traps
from tests.synthetic import QUICK, by_place, ranked

STUDY = {"time": "days", "horizon": 365, **QUICK}


@pytest.mark.parametrize(("grain", "weighted"), [(1, False), (30, False), (1, True)])
def test_without_features_a_large_cells_rate_is_kaplan_and_meiers(grain, weighted):
    table = traps.censored(*traps.confounded(places=2, rows=10_000))
    table = table[["place", "side", "event"]].assign(days=np.ceil(table["days"] / grain) * grain)
    # One cell's follow-up ends on a fixed day for half of its rows, so its curve has its own shape.
    ends = (table["place"] == 0) & (table["side"] == "other") & (table.index % 2 == 0)
    table.loc[ends & (table["days"] > 120), ["event", "days"]] = 0, 120
    table["w"] = 1 + weighted * (table.index % 3)
    rows = by_place(ranked(table, weight="w", **STUDY))
    for (place, side), cell in table.groupby(["place", "side"], observed=True):
        curve = SurvfuncRight(cell["days"], cell["event"], freq_weights=cell["w"])
        rate = rows.loc[
            (str(place), "other"), "rate_group" if side == "other" else "rate_reference"
        ]
        assert rate == pytest.approx(1 - curve.surv_prob[curve.surv_times <= 365][-1], abs=1e-3)


@pytest.mark.parametrize("by_age", [0, 0.8])
def test_a_group_that_is_lost_sooner_shows_no_disparity(by_age):
    table, risk = traps.confounded(places=30, rows=3000)
    table = traps.censored(table, risk, by_age=by_age)
    result, ignored = ranked(table, **STUDY), ranked(table, exclude="days", **QUICK)
    assert result.summary["discoveries"][0] <= 1 < 20 < ignored.summary["discoveries"][0]
    raw, _, adjusted = result.overall.itertuples()
    assert adjusted.gap_low < 0 < adjusted.gap_high
    assert raw.rate_group == pytest.approx(expit(risk[table["side"] == "other"]).mean(), abs=0.006)
    lost = (table["event"] == 0) & (table["days"] < 365)
    assert result.exclusions["rows"].sum() == lost.sum()
