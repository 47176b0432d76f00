"""Follow-up that ends early, against statsmodels and known truths."""

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import zscore
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import SurvfuncRight

from sddist.adjustment.censoring import learn_censoring
from sddist.engine import follow_up
from tests.generators import traps
from tests.synthetic import QUICK, by_place, codes, ranked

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
    assert (result.ranking["p_value"] < 0.05).sum() <= 3 < 20 < ignored.summary["discoveries"][0]
    raw, _, adjusted = result.overall.itertuples()
    assert adjusted.gap_low < 0 < adjusted.gap_high
    assert raw.rate_group == pytest.approx(expit(risk[table["side"] == "other"]).mean(), abs=0.006)
    lost = (table["event"] == 0) & (table["days"] < 365)
    assert result.exclusions["rows"].sum() == lost.sum()


def staggered(years_of_study):
    """People enter over four years, the group later, and all are followed until the study ends."""
    table, risk = traps.confounded(places=6, rows=5000)
    random, in_group = np.random.default_rng(1), (table["side"] == "other").to_numpy()
    year = (4 * random.random(len(table)) ** np.where(in_group, 0.5, 1.5)).astype(int)
    risk = risk + 0.3 * year
    until_event = 365 * np.exp(random.logistic(size=len(table)) - risk)
    until_end = 365 * (years_of_study - year - random.random(len(table)))
    days = np.ceil(np.minimum(until_event, until_end))
    table = table.assign(year=2020 + year, event=until_event <= until_end, days=days)
    return table, [expit(risk[in_group & (year == each)]).mean() for each in range(4)]


def test_each_period_has_its_own_chance_of_being_followed():
    table, rates = staggered(4.4)
    result = ranked(table, period="year", **STUDY)
    periods = result.periods[result.periods["location"].isna()]
    assert periods["rate_group"].tolist() == pytest.approx(rates, abs=0.03)
    assert result.overall["gap_low"][2] < 0 < result.overall["gap_high"][2] and not codes(result)


def test_coxs_slopes_are_statsmodels(monkeypatch):
    table = traps.censored(*traps.confounded(places=3, rows=1000), by_age=0.8)
    table = table[["place", "side", "event", "age"]].assign(days=np.ceil(table["days"] / 30) * 30)
    learned = []
    monkeypatch.setattr(
        follow_up, "learn_censoring", lambda *a: learned.append(learn_censoring(*a)) or learned[0]
    )
    ranked(table, **STUDY)
    ((model, converged),) = learned
    lost = (table["event"] == 0) & (table["days"] < 365)
    cell = table.groupby(["place", "side"], observed=True).ngroup()
    days = table["days"] - 0.5 * table["event"]  # at a tie, the event comes first
    expected = PHReg(days, zscore(table["age"])[:, None], lost, strata=cell).fit().params
    assert converged and model.slopes[1:] == pytest.approx(expected, abs=0.005)
