"""Units, strata and weights that depend on the outcome, against svy, statsmodels and the truth."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import svy
from scipy import stats

import sddist
from tests import real
from tests.generators import traps
from tests.synthetic import QUICK, by_place, ranked


def log_and_error(row, freedom):
    margin = np.log(row["odds_ratio_high"] / row["odds_ratio_low"]) / 2
    return np.log(row["odds_ratio"]), margin / stats.t.ppf(0.975, freedom)


def by_svy(table, domain, features=()):
    """Fit `event` on `other` in a domain of a design with `stratum`, `unit` and `w`."""
    table = table.assign(domain=domain.astype(int))
    columns = ["stratum", "unit", "w", "event", "other", "domain", *features]
    frame = pl.DataFrame({name: table[name].to_numpy(float) for name in columns})
    frame = frame.cast({"stratum": pl.Int64, "unit": pl.Int64})
    sample = svy.Sample(frame, svy.Design(stratum="stratum", psu="unit", wgt="w"))
    fit = sample.glm.fit(
        "event", x=["other", *features], family="binomial", where=svy.col("domain") == 1
    )
    term = next(term for term in fit.coefs if term.term == "other")
    return term.est, term.se


def test_a_survey_matches_svy_with_units_that_a_filter_empties():
    table = traps.clustered(places=2, units=60, rows=80, crossing=True)
    table["w"] = np.random.default_rng(0).uniform(1, 5, len(table))
    table = table.assign(stratum=table["unit"] // 3, kept=table["unit"] % 12 > 0)
    design = {"weight": "w", "strata": "stratum", "unit": "unit", "where": "kept", "features": "x"}
    result = ranked(table.assign(unit=table["unit"] % 3), **design, adjust="linear")
    table["other"] = table["side"] == "other"
    freedom = 55 - 20
    raw = log_and_error(result.overall.iloc[0], freedom)
    assert np.allclose(raw, by_svy(table, table["kept"]), rtol=3e-3)
    for (place, _), row in by_place(result).iterrows():
        expected = by_svy(table, table["kept"] & (table["place"] == int(place)), ["x"])
        assert np.allclose(log_and_error(row, freedom), expected, atol=0.03 * expected[1])


def test_nhanes_matches_svy():
    table = real.frame("nhanes.parquet")
    roles = {"location": "SurveyYr", "group": "Race1", "outcome": "Diabetes", "reference": "White"}
    design = {"weight": "WTMEC2YR", "strata": "SDMVSTRA", "unit": "SDMVPSU"}
    study = {"versus": "Black", "where": "Age >= 20", "features": "Age,BMI", "missing": "drop"}
    result = sddist.rank(table, **roles, **design, **study, adjust="linear")
    table = table.rename(columns={"WTMEC2YR": "w", "SDMVSTRA": "stratum", "SDMVPSU": "unit"})
    used = (table["Age"] >= 20) & table["Race1"].isin(["White", "Black"]) & (table["w"] > 0)
    used &= table[["Diabetes", "BMI"]].notna().all(axis=1)
    table = table.assign(event=table["Diabetes"] == "Yes", other=table["Race1"] == "Black")
    table = table.fillna({"BMI": 0}).assign(w=table["w"].clip(lower=1e-9))

    def check(row, domain, features):
        units = table[domain].groupby("stratum")["unit"].nunique()
        log, error = log_and_error(row, (units - 1).sum())
        theirs = by_svy(table, domain, features)
        assert log == pytest.approx(theirs[0], abs=0.2 * theirs[1])
        assert error == pytest.approx(theirs[1], 0.1)  # each rests on some fifteen pairs of units

    check(result.overall.iloc[0], used, [])
    for (year, _), row in by_place(result).iterrows():
        check(row, used & (table["SurveyYr"] == year), ["Age", "BMI"])


def test_the_hiring_experiment_gives_the_published_findings():
    roles = {"location": "firm", "group": "white", "outcome": "callback", "reference": 1}
    result = sddist.rank(real.path("callbacks.parquet"), **roles, unit="job", exclude="")
    raw = result.overall.iloc[0]
    assert round(100 * raw["gap"], 2) == -2.05
    assert 0.16 < 100 * (raw["gap_high"] - raw["gap"]) / 1.96 < 0.18
    assert result.summary["heterogeneity_p"][0] < 0.001
    assert (result.ranking["odds_ratio_p"] < 0.05).sum() >= 18


def test_many_units_match_statsmodels_cluster_errors():
    table = traps.clustered(places=1, units=800)
    x = np.c_[np.ones(len(table)), table["x"], table["side"] == "other"]
    fit = sm.Logit(table["event"].to_numpy(), x)
    fit = fit.fit(disp=0, cov_type="cluster", cov_kwds={"groups": table["unit"].to_numpy()})
    result = ranked(table, unit="unit")
    for row in result.ranking.iloc[0], result.overall.iloc[2]:
        assert np.allclose(log_and_error(row, 799), [fit.params[2], fit.bse[2]], atol=5e-4)


def test_clustered_rows_raise_no_false_alarms():
    table = traps.clustered(places=150, rows=60)
    ignored, result = ranked(table, exclude="unit", **QUICK), ranked(table, unit="unit", **QUICK)
    assert (
        (result.ranking["p_value"] < 0.05).mean()
        <= 0.08
        < (ignored.ranking["p_value"] < 0.05).mean()
    )
    assert ignored.summary["locations_differ"][0] and not result.summary["locations_differ"][0]


def test_units_that_cross_locations_widen_the_pooled_intervals():
    results = [
        ranked(traps.clustered(20, 40, 15, s, True), unit="unit", **QUICK) for s in range(12)
    ]
    for rows, name in (
        (pd.concat(result.overall[2:] for result in results), "gap"),
        (pd.concat(result.summary for result in results), "adjusted_gap"),
        (pd.concat(result.summary for result in results), "shared_level"),
    ):
        assert ((rows[f"{name}_low"] < 0) & (rows[f"{name}_high"] > 0)).sum() >= 10


def test_a_location_with_too_few_units_is_unranked():
    table = traps.clustered(places=3, units=12, rows=60)
    rows = by_place(ranked(table[table["unit"] >= 3], unit="unit"))
    assert rows["status"].tolist() == ["too_few_units", "ok", "ok"]
    assert "fewer than 10 units" in rows["note"].iloc[0]


@pytest.mark.parametrize("outcome", [0, 1])
def test_sampling_by_the_outcome_gives_honest_intervals(outcome):
    table = traps.sampled_by_outcome(traps.confounded(places=200)[0], outcome, 0.25)
    result = ranked(table, weight="w", **QUICK)
    rows = result.ranking
    assert (rows["p_value"] < 0.05).mean() <= 0.08 and not result.summary["locations_differ"][0]
    assert 0.92 <= ((rows["adjusted_gap_low"] < 0) & (rows["adjusted_gap_high"] > 0)).mean() <= 0.98
