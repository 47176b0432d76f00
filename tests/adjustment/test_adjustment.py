"""The flexible adjustment, on tables whose groups differ in case mix and whose truth is known."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import sddist
from sddist.adjustment import trees
from tests.generators import traps
from tests.synthetic import QUICK, assert_same_scores, by_place, codes, ranked


def false_alarms(result):
    return (result.ranking["p_value"] < 0.05).mean()


@pytest.mark.parametrize("shape", ["bowl", "step", "product", "chequered", "slope by category"])
def test_a_shape_that_all_places_share_makes_no_disparity(shape):
    table, _ = traps.confounded(shape, 40, 2500)
    flexible, linear = (ranked(table, adjust=how, **QUICK) for how in ("flexible", "linear"))
    assert false_alarms(flexible) <= 0.125 < false_alarms(linear)
    assert flexible.summary["discoveries"][0] <= 1 and not codes(flexible)
    assert abs(flexible.summary["adjusted_gap"][0]) < 0.008
    losses = flexible.run["adjustment"]["held_out_loss"]
    assert losses["flexible"] < losses["linear"] < losses["none"]
    assert set(flexible.drivers["feature"]) == {"(level)", *table.columns[3:]}
    pd.testing.assert_frame_equal(flexible.models, linear.models)


def test_straight_lines_that_misfit_are_named():
    result = ranked(traps.confounded("product")[0], adjust="linear", **QUICK)
    (notice,) = result.run["notices"]
    assert notice["code"] == "lines_misfit" and set(notice["fields"]["names"]) == {"age", "debt"}


def test_where_straight_lines_fit_the_two_adjustments_agree():
    table, _ = traps.confounded("straight", 10)
    linear = ranked(table, adjust="linear", **QUICK)
    assert_same_scores(ranked(table, **QUICK), linear)
    assert not codes(linear)


def test_a_gap_that_all_places_share_is_not_adjusted_away():
    result = ranked(traps.confounded("corner", log_odds_ratio=np.log(1.5))[0], **QUICK)
    assert np.exp(result.summary["shared_level"][0]) == pytest.approx(1.5, abs=0.08)
    assert result.overall["odds_ratio"][2] == pytest.approx(1.5, abs=0.08)


@pytest.mark.parametrize(("value", "rows"), [(999_999_999, 1), (999, 600), (-1e30, 5)])
def test_extreme_values_cannot_steer_the_result(value, rows):
    table, _ = traps.confounded("straight", 20)
    wild = table.index.isin(table.sample(rows, random_state=0).index)
    result, clean = ranked(table.assign(age=table["age"].mask(wild, value))), ranked(table)
    # A place's gap has a standard error of 0.03, and the rows that lose their age move it too.
    for column, tolerance in ("adjusted_gap", 0.01), ("sdd_calibrated", 0.02):
        assert np.allclose(by_place(result)[column], by_place(clean)[column], atol=tolerance)
    assert "far_values" in codes(result)


def test_compare_is_adjusted_too():
    table = traps.confounded("bowl", 1, 40_000, seed=1)[0].drop(columns="place")
    sets = [part.drop(columns="side") for _, part in table.groupby("side", observed=True)]
    flexible, linear = (
        sddist.compare(*sets, outcome="event", adjust=how, **QUICK).ranking["p_value"][0]
        for how in ("flexible", "linear")
    )
    assert linear < 1e-6 and flexible > 0.01


def test_a_table_of_counts_gives_the_figures_of_its_rows():
    table = traps.confounded("bowl", 8)[0][["place", "side", "event", "age", "kind"]].round(
        {"age": -1}
    )
    counts = table.groupby(list(table), observed=True).size().rename("n").reset_index()
    full, short = ranked(table), ranked(counts, count="n")
    assert full.run["adjustment"]["risk_score"]
    pd.testing.assert_frame_equal(short.overall, full.overall, rtol=0, atol=1e-6)
    same = (by_place(result).drop(columns=["sdd", "note"]) for result in (short, full))
    pd.testing.assert_frame_equal(*same, rtol=0, atol=1e-6)


def test_trees_learn_about_as_well_as_lightgbms():
    random = np.random.default_rng(0)
    bins = random.integers(256, size=(4, 40_000), dtype=np.uint8)
    risk = np.sin(bins[0] / 25) + 1.5 * ((bins[1] > 90) & (bins[2] < 200)) - 1
    y, train, test = random.random(40_000) < expit(risk), slice(20_000), slice(20_000, None)
    fitted, grown = np.zeros(20_000), []
    for _ in range(20):
        p = expit(fitted)
        tree, step = trees.grow(bins[:, train].copy(), y[train] - p, p * (1 - p))
        grown.append(tree._replace(leaf=0.25 * tree.leaf))
        fitted += 0.25 * step
    ours = trees.Forest.of(grown).predict(bins.__getitem__, 40_000)
    assert np.allclose(ours[train], fitted)
    peer = lightgbm.LGBMClassifier(n_estimators=50, verbose=-1, n_jobs=1)
    theirs = peer.fit(bins.T[train], y[train]).booster_.predict(bins.T, raw_score=True)
    assert np.std((ours - risk)[test]) < 1.15 * np.std((theirs - risk)[test])


def test_swapping_the_groups_and_the_outcomes_learns_the_same_risk():
    table, _ = traps.confounded("corner", 8)
    swapped = ranked(table.assign(event=1 - table["event"]), reference="other", **QUICK)
    result = ranked(table, **QUICK)
    assert result.run["adjustment"]["risk_score"]
    losses = (each.run["adjustment"]["held_out_loss"] for each in (swapped, result))
    assert next(losses) == pytest.approx(next(losses), abs=1e-9)
