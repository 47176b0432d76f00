"""Rankings of real, public tables."""

from functools import cache

import numpy as np
import pytest
from scipy import optimize

import sddist
from tests import real
from tests.synthetic import QUICK, by_place


@cache
def ranked(name):
    return sddist.rank(real.path(name), **real.TABLES[name])


@pytest.mark.parametrize("name", real.TABLES)
def test_every_table_is_ranked_without_a_failure(name):
    result = ranked(name)
    rows = result.ranking
    assert "ok" in set(rows["status"]) and "failed" not in set(rows["status"])
    figures = rows[rows["status"] == "ok"].select_dtypes("float").drop(columns="sdd")
    assert np.isfinite(figures.drop(columns=figures.filter(regex="trend|mean_ratio"))).all(
        axis=None
    )
    assert (rows["sdd"].notna() | rows["note"].notna()).all()
    assert result.overall["gap"].notna().all()
    assert result.models["converged"].all()


def test_minneapolis():
    rows = ranked("mpls_stops.parquet").ranking.query("group == 'Black' and status == 'ok'")
    downtown = rows.set_index("location").loc["Downtown West"]
    assert downtown["q_value"] < 0.05 and downtown["adjusted_gap_low"] > 0
    assert (rows["n_group"] + rows["n_reference"]).head(5).min() > 150


def test_recoding_real_features_and_outcome_does_not_move_the_score():
    name = "gusto_mi.parquet"
    table = real.frame(name)
    recoded = table.assign(
        age=table["age"] * 365.25,
        pmi=table["pmi"] != table["pmi"].iloc[0],
        day30=1 - table["day30"].astype(int),
    )
    plain, other = by_place(ranked(name)), by_place(sddist.rank(recoded, **real.TABLES[name]))
    assert (plain["sdd_calibrated"] - other["sdd_calibrated"]).abs().max() < 1e-6


@pytest.mark.parametrize("name", ["mpls_stops.parquet", "cps_voting.parquet"])
def test_shuffled_groups_raise_few_alarms(name):
    p_values, _ = real.shuffled_runs(name, p_values=300)
    assert np.mean(p_values < 0.05) <= 0.07


@pytest.mark.parametrize(
    ("events", "trials", "published"),
    [("searches", "stops", [0.68, 0.74]), ("arrests", "arrest_stops", [0.50, 0.61])],
)
def test_the_open_policing_papers_odds_ratios(events, trials, published):
    roles = {"location": "location", "group": "race", "reference": "White", "features": []}
    counts = {"outcome": events, "trials": trials, "min_rows": 10**9}
    result = sddist.rank(real.path("openpolicing_counties.parquet"), **roles, **counts, **QUICK)
    within = result.overall.query("step == 'within_location'")
    assert within["group"].tolist() == ["Black", "Hispanic"]
    assert np.allclose(np.log(within["odds_ratio"]), published, atol=0.015)


def test_ohios_trend_is_that_of_a_poisson_fit():
    table = real.frame("ohio_lung.parquet")
    roles = {"location": "fips", "group": "race", "reference": "white", "period": "year"}
    counts = {"outcome": "deaths", "trials": "population", "features": "sex", "min_rows": 10**9}
    summary = sddist.rank(table, **roles, **counts, **QUICK).summary.iloc[0]

    # The Poisson likelihood with an intercept for each county and year, which are profiled out.
    table = table[table["population"] > 0]
    cell = table.groupby(["fips", "year"], observed=True).ngroup().to_numpy()
    other, male = table["race"] != "white", table["sex"] == table["sex"].iloc[0]
    terms = np.column_stack([other * (table["year"] - 1978), other, male]).astype(float)
    deaths, people = table[["deaths", "population"]].to_numpy(float).T

    def loss(coefficients):
        expected = people * np.exp(terms @ coefficients)
        return -deaths @ np.log(expected / np.bincount(cell, expected)[cell]) / deaths.sum()

    slope = optimize.minimize(loss, np.zeros(3), tol=1e-7).x[0]
    assert np.log(summary["trend"]) == pytest.approx(slope, abs=0.001)
    assert summary["trend_high"] < 1 and summary["trend_misfit_p"] > 0.05
