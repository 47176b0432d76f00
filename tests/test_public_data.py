"""Rankings of real, public tables."""

from functools import cache

import numpy as np
import pytest

import sddist
from tests import real
from tests.synthetic import by_place


@cache
def ranked(name):
    return sddist.rank(real.path(name), **real.TABLES[name])


@pytest.mark.parametrize("name", real.TABLES)
def test_every_table_is_ranked_without_a_failure(name):
    result = ranked(name)
    rows = result.ranking
    assert "ok" in set(rows["status"]) and "failed" not in set(rows["status"])
    assert np.isfinite(rows[rows["status"] == "ok"].select_dtypes("float").to_numpy()).all()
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
