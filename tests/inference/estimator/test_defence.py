"""`robustness` against each study made by hand, and `subgroups` against known truths."""

import numpy as np
import pandas as pd

import sddist
from tests.benchmarks.defence import by_hand, contested, one_odds_ratio
from tests.benchmarks.misfits import rank
from tests.generators import misfits
from tests.synthetic import QUICK, ranked


def test_each_check_agrees_with_its_study():
    found = by_hand(*contested(1, sites=8, median=1200))
    is_unknown = found.index.str.startswith("unknown")
    assert len(found) == 7 and not found["rows' miss"].any()
    assert found[["miss", "odds ratio's miss"]][~is_unknown].abs().max(axis=None) < 0.25
    assert (found["gap"] - found["by hand"])[is_unknown].abs().max() < 0.5


def test_only_the_checks_that_apply_are_made():
    table, options = one_odds_ratio(1, sites=3)
    roles = misfits.ROLES | options | QUICK
    assert sddist.rank(table, **roles).robustness["check"].tolist() == [
        "without_place",
        "straight_lines",
    ]
    assert sddist.rank(table, **roles | {"location": None, "adjust": "linear"}).robustness.empty


def test_a_gap_that_lies_in_a_curve_is_found():
    rows = rank(misfits.middle_aged, 1)[0].subgroups
    assert (rows.groupby("feature")["differs_q"].first() < 0.05).to_dict() == {
        "age": True,
        "insured": False,
    }
    age = rows[rows["feature"] == "age"]
    assert np.allclose(age["odds_ratio"].iloc[[0, 2, 4]], [0.7, 2, 0.7], rtol=0.1)


def test_one_odds_ratio_is_found_in_every_subgroup():
    rows = rank(one_odds_ratio, 1)[0].subgroups
    assert rows["differs_q"].min() > 0.05
    assert ((rows["odds_ratio_low"] < 1.5) & (rows["odds_ratio_high"] > 1.5)).mean() >= 0.85


def test_the_levels_are_named_in_order_and_hold_their_rows():
    random, size = np.random.default_rng(0), 6000
    blank = np.where(random.random(size) < 0.1, np.nan, 1)
    table = pd.DataFrame(
        {
            "place": random.integers(3, size=size),
            "side": random.choice(["ref", "other"], size),
            "event": random.integers(2, size=size),
            "age": blank * random.integers(20, 70, size),
            "children": random.integers(3, size=size),
            "trade": random.choice(list("abcdefghijkl"), size, p=np.r_[[0.11] * 8, [0.03] * 4]),
        }
    )
    rows = ranked(table, **QUICK).subgroups.set_index(["feature", "level"])
    assert rows.loc["children"].index.tolist() == ["0", "1", "2"]
    assert rows.loc["trade"].index.tolist() == [*"abcdefgh", "(other)"]
    first, *_, last, missing = rows.loc["age"].index
    group = table[table["side"] == "other"]
    for level, members in (
        (("age", first), group["age"] < int(first.removeprefix("under "))),
        (("age", last), group["age"] >= int(last.removesuffix(" or more"))),
        (("age", missing), group["age"].isna()),
        (("trade", "(other)"), group["trade"] > "h"),
    ):
        assert rows.loc[level, ["n_group", "events_group"]].tolist() == [
            members.sum(),
            group["event"][members].sum(),
        ]
