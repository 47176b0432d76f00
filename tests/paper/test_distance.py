"""The paper's score, from a table to its columns, against the method done plainly."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from tests import oracles
from tests.synthetic import plant, ranked

TABLE = plant([500, 260, 900], seed=3).table


def fitted(result, kind):
    models = result.models[result.models["kind"] == kind]
    return models.fillna({"location": "", "group": ""}).groupby(["location", "group"])


def encoded(result, table=TABLE):
    return oracles.design(table, result.run["encoding"]["terms"]), table["event"].to_numpy(float)


def rows_of(place, side, table=TABLE):
    wanted = (table["place"] == place) | (not place), (table["side"] == side) | (not side)
    return (wanted[0] & wanted[1]).to_numpy()


@pytest.mark.parametrize("select", ["accuracy", "log-loss", "aic", "bic"])
@pytest.mark.parametrize("base", ["pooled", "location"])
def test_base_and_free_weights_match_scikit_learn(base, select):
    result = ranked(TABLE, base=base, select=select)
    x, y = encoded(result)
    models = [*fitted(result, "base"), *fitted(result, "free")]
    assert len(models) == {"pooled": 7, "location": 9}[base]
    for (place, side), model in models:
        own = rows_of(place, side)
        exact = oracles.free_fit(x[own], y[own], model["penalty"].iloc[0])
        assert_allclose(model["weight"], exact, rtol=0, atol=1e-6)
        assert_allclose(model["accuracy"], oracles.accuracy(x[own], y[own], exact))
    assert result.models["converged"].all()


@pytest.mark.parametrize(
    ("solver", "base", "tolerance"),
    [("projected", "pooled", 0.15), ("reflective", "location", 0.15), ("projected", "pooled", 0)],
)
def test_sdd_is_the_distance_between_plain_constrained_fits(solver, base, tolerance):
    result = ranked(TABLE, solver=solver, base=base, tolerance=tolerance)
    x, y = encoded(result)
    kept = {}
    for (place, side), model in fitted(result, "constrained"):
        centre = fitted(result, "base").get_group((place * (base == "location"), ""))["weight"]
        own, first = rows_of(place, side), model.iloc[0]
        width, kept[place, side] = oracles.algorithm_1(
            x[own], y[own], centre.to_numpy(), first["penalty"], first["cv_accuracy"], tolerance
        )
        assert first["width"] == pytest.approx(width)
        assert_allclose(model["weight"], kept[place, side], rtol=0, atol=1e-6)
    assert (result.models["width"].max() > 0.05) == (tolerance == 0)

    assert len(result.ranking) == 3
    for row in result.ranking.itertuples():
        difference = kept[row.location, "other"] - kept[row.location, "ref"]
        assert row.sdd == pytest.approx(np.linalg.norm(difference), abs=1e-6)
        own = result.differences[result.differences["location"] == row.location]
        assert_allclose(own["difference"], difference, rtol=0, atol=1e-6)


def test_each_row_is_predicted_by_its_own_cells_model():
    result = ranked(TABLE)
    x, _ = encoded(result)
    expected = np.full(len(TABLE), np.inf)
    for cell, model in fitted(result, "constrained"):
        expected[rows_of(*cell)] = expit(x[rows_of(*cell)] @ model["weight"])
    assert_allclose(result.predict_proba(TABLE.drop(columns="event")), expected, atol=1e-12)

    strange = TABLE.head(4).astype({"place": str, "side": str, "c0": str})
    strange.loc[0, "place"], strange.loc[1, "side"], strange.loc[2, "c0"] = "new", "new", "new"
    assert_allclose(result.predict_proba(strange), [np.nan] * 3 + [expected[3]])


def test_awkward_cells_get_finite_and_correct_weights():
    table = plant([300] * 4, seed=5).table.assign(twice=lambda t: 2 * t["x0"], constant=1.5)
    here = {place: table["place"] == place for place in table["place"].cat.categories}
    table.loc[here["00000"], "event"] = (table["x1"] > table["x1"].median()).astype("int8")
    table.loc[here["00001"], ["c0", "x2"]] = "level 1", 7.0
    table.loc[here["00002"], "event"] = 0
    table.loc[table[here["00002"]].groupby("side", observed=True).head(1).index, "event"] = 1

    result = ranked(table, min_events=1)
    rows = result.ranking
    assert np.isfinite(rows.filter(regex="^sdd$|^odds_ratio|[pq]_value$").to_numpy()).all()
    of_ranked = rows[rows["status"] == "ok"].filter(regex="^sdd|^adjusted_gap")
    assert len(of_ranked) == 3 and np.isfinite(of_ranked.to_numpy()).all()
    assert any("'constant' is constant" in warning for warning in result.run["warnings"])
    x, y = encoded(result, table)
    for cell, model in fitted(result, "free"):
        own, weights = rows_of(*cell, table), model["weight"].to_numpy()
        penalty = model["penalty"].iloc[0]
        slope = oracles.slope(x[own], y[own], weights, penalty)
        assert abs(np.linalg.solve(oracles.hessian(x[own], weights, penalty), slope)).max() < 1e-6


def test_missing_values_take_the_mean_and_a_term_of_their_own():
    table = TABLE.astype({"c0": object})
    table.loc[::7, "x0"], table.loc[::9, "c0"] = np.nan, None
    result = ranked(table, penalty=2, features="x0,c0")
    base = fitted(result, "base").get_group(("", "")).set_index("term")["weight"]

    x0 = (table["x0"] - table["x0"].mean()) / table["x0"].std(ddof=0)
    x = pd.get_dummies(table["c0"].fillna("(missing)"), prefix="c0", prefix_sep="=")
    x = x.assign(**{"(intercept)": 1, "x0": x0.fillna(0), "x0=(missing)": x0.isna()})
    assert set(x) - set(base.index) == {"c0=level 0"}
    exact = oracles.free_fit(x[base.index].to_numpy(float), table["event"], 2)
    assert_allclose(base, exact, rtol=0, atol=1e-6)


def test_weights_reach_the_papers_fits():
    weight = np.random.default_rng(0).lognormal(7, 1, len(TABLE))
    result = ranked(TABLE.assign(w=weight), weight="w")
    (x, y), weight = encoded(result), weight / weight.mean()
    for cell, model in [*fitted(result, "base"), *fitted(result, "free")]:
        own = rows_of(*cell)
        exact = oracles.free_fit(x[own], y[own], model["penalty"].iloc[0], weight[own])
        assert_allclose(model["weight"], exact, rtol=0, atol=1e-6)
