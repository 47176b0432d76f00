"""Units and strata, counts and trials, and follow-up, as the records hold them."""

import numpy as np
import pandas as pd
import pytest

from sddist.design.records import FEWEST_UNITS, LOST
from sddist.engine import reading
from sddist.tables import limits, source
from tests.tables.samples import (
    assert_refused,
    clean,
    column_of,
    inspection_of,
    inventory_of,
    ledger_of,
    notices_of,
    ranking,
    read_all,
    saved,
)


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(source, "PIECE_ROWS", 100)
    monkeypatch.setattr(reading, "PIECES_A_SHARE", 3)


def surveyed():
    rng = np.random.default_rng(2)
    frame = clean().assign(psu=rng.integers(30, size=800), stratum=rng.choice(["a", "b"], 800))
    frame.loc[frame["county"] == "007", "psu"] %= 3
    return frame


def test_a_unit_has_one_hash_however_it_is_stored(tmp_path):
    def hashes(data):
        return column_of(read_all(data, unit="psu", exclude="stratum")[1], "unit")

    frame = surveyed()
    expected = hashes(frame)
    assert pd.crosstab(expected, frame["psu"]).astype(bool).sum().tolist() == [1] * 30
    floats = frame.astype({"psu": float})
    for data in (floats, saved(floats, tmp_path), frame.assign(psu=frame["psu"].map(" {}".format))):
        np.testing.assert_array_equal(hashes(data), expected)
    spellings = ["Do\u00f1a  A", "DON\u0303A a ", "another"]
    assert len(set(hashes(frame.assign(psu=np.resize(spellings, 800))))) == 2


def test_units_are_counted_within_strata_over_all_rows():
    frame = surveyed()
    frame.loc[frame["psu"] == 5, "died"] = None
    frame.loc[:2, "psu"], frame.loc[3:6, "stratum"] = None, "NA"
    inventory, records = read_all(frame, unit="psu", strata="stratum")
    drawn = frame[7:]
    assert inventory.stratum_units.tolist() == drawn.groupby("stratum")["psu"].nunique().tolist()
    left_out = ledger_of(frame, unit="psu", strata="stratum")["rows"]["left_out"]
    assert (left_out["missing unit"], left_out["missing stratum"]) == (3, 4)
    usable = drawn.dropna(subset="died")
    assert column_of(records, "stratum").tolist() == (usable["stratum"] == "b").tolist()
    assert len(set(column_of(records, "unit"))) == usable.groupby(["stratum", "psu"]).ngroups
    units = usable.drop_duplicates(["county", "stratum", "psu"]).groupby("county").size()
    assert inventory.units[:, 0].tolist() == units.clip(upper=FEWEST_UNITS).tolist() != [10] * 4


def test_without_units_each_row_is_one_and_a_lone_one_is_named():
    frame = clean().assign(stratum=["x"] + ["y"] * 799)
    inventory, records = read_all(frame, strata="stratum")
    assert inventory.stratum_units.tolist() == [1, 799]
    assert records[0].unit is None and inventory.units is None
    assert notices_of(frame, strata="stratum")["strata_of_one_unit"].fields["strata"] == ["x"]


def test_the_location_can_be_the_unit_or_the_stratum():
    assert inventory_of(clean(), unit="county").units[:, 0].tolist() == [1] * 4
    sizes = clean().groupby("county").size().tolist()
    assert inventory_of(clean(), strata="county").stratum_units.tolist() == sizes
    assert_refused(clean(), "both --outcome and --unit", unit="died")


def test_an_identifier_that_repeats_is_offered_as_the_unit(monkeypatch):
    monkeypatch.setattr(source, "PIECE_ROWS", 5_000)
    for people in (np.arange(6_000) // 2, np.char.add("P", (np.arange(6_000) // 2).astype(str))):
        frame = clean(6_000).assign(patient_id=people)
        assert_refused(frame, "--unit patient_id")
        assert inventory_of(frame, unit="patient_id").stratum_units.tolist() == [3_000]
    assert "--unit" not in assert_refused(clean().assign(patient_id=range(800)), "identifier")


def coarse():
    frame = clean().drop(columns="income").assign(age=lambda f: f["age"] // 30, w=2.0)
    frame.loc[:9, "died"], frame.loc[10:14, "county"] = None, None
    frame.loc[frame["race"] == "Black", "stage"] = "I"
    return frame.assign(race=frame["race"].map({"White": "Black", "Black": "White"})[::-1].values)


def assert_same_inventory(found, expected):
    for name in ("rows", "events", "left_out", "groups", "locations", "mean_weight"):
        np.testing.assert_equal(getattr(found, name), getattr(expected, name))
    assert found.categorical == expected.categorical
    assert vars(found.numeric[0]) == pytest.approx(vars(expected.numeric[0]))


def test_counts_are_the_table_written_out(tmp_path):
    frame = coarse()
    counts = frame.value_counts(dropna=False).rename("n").reset_index()
    nobody = counts[:1].assign(county="empty", race="Other", stage="IV", n=0)
    path = saved(pd.concat([counts, nobody]), tmp_path)
    inventory, records = read_all(path, count="n", weight="w")
    assert_same_inventory(inventory, inventory_of(frame, weight="w"))
    assert column_of(records, "count").sum() == inventory.rows.sum()
    assert inventory.records.tolist() == np.bincount(column_of(records, "location")).tolist()


@pytest.mark.parametrize("options", [{}, {"versus": "c"}])
def test_the_reference_is_the_largest_by_its_counts(options):
    frame = clean().assign(race=np.resize(list("aaabc"), 800), n=np.resize([1, 1, 1, 9, 1], 800))
    assert inventory_of(frame, count="n", **options).groups[0] == "b"


def test_counts_with_their_thousands_set_off():
    frame = clean().assign(n=np.resize(["2,801", "7"], 800))
    assert inventory_of(frame.astype({"income": str}), count="n").rows.sum() == 400 * 2_808
    assert_refused(frame, "'2.801'", "whole number", "--decimal", count="n", decimal=",")


@pytest.mark.parametrize("role", ["count", "trials"])
def test_a_table_of_counts_ranks_as_the_table_written_out(tmp_path, role):
    frame = coarse().dropna(subset="died").drop(columns="w")
    if role == "count":
        table = frame.value_counts(dropna=False).rename("n")
    else:
        kinds = frame.groupby(["county", "race", "age", "stage"], dropna=False)["died"]
        table = kinds.agg(died="sum", n="size")
    found = ranking(saved(table.reset_index(), tmp_path), adjust="linear", **{role: "n"})
    figures = ["location", "n_group", "sdd_calibrated", "p_value", "adjusted_gap", "odds_ratio"]
    expected = ranking(frame, adjust="linear")
    assert expected["odds_ratio"].count() == 4
    pd.testing.assert_frame_equal(found[figures], expected[figures], atol=1e-6, rtol=0)


def test_trials_are_the_table_written_out():
    frame = coarse().dropna(subset="died")
    kinds = frame.groupby(["county", "race", "age", "stage", "w"], dropna=False)["died"]
    trials = kinds.agg(died="sum", n="size").reset_index()
    inventory, records = read_all(trials, trials="n", weight="w")
    assert_same_inventory(inventory, inventory_of(frame, weight="w"))
    count = column_of(records, "count")
    assert count.min() == 1 and count @ column_of(records, "outcome") == inventory.events.sum()
    assert_refused(trials, "--trials")
    trials.loc[0, "died"], trials.loc[1, "n"] = None, None
    left_out = ledger_of(trials, trials="n")["rows"]["left_out"]
    assert (left_out["missing outcome"], left_out["missing count"]) == (trials["n"][0], 1)


@pytest.mark.parametrize(
    ("value", "options", "words"),
    [
        (-1, {"count": "x"}, "cannot be negative"),
        (1.5, {"count": "x"}, "whole number"),
        (1.5, {"trials": "x"}, "whole number"),
        (1e20, {"count": "x"}, "at most"),
        (0, {"trials": "x"}, "1 events where 'x' has 0 trials"),
        (-1, {"time": "x", "horizon": 5}, "cannot be negative"),
        (1, {"time": "x"}, "go together"),
        (1, {"horizon": 5}, "go together"),
        (1, {"count": "x", "trials": "age"}, "cannot be combined"),
        (1, {"count": "x", "strata": "stage"}, "cannot be combined"),
    ],
)
def test_refusals(value, options, words):
    frame = clean().assign(x=[2] * 799 + [value])
    frame.loc[799, "died"] = 1
    assert_refused(frame, words, **options)


def test_the_outcome_is_the_event_by_the_horizon():
    cases = {(1, 4): 1, (1, 5): 1, (1, 6): 0, (0, 4): LOST, (0, 5): 0, (0, 6): 0, (1, None): None}
    died, days = zip(*(list(cases) * 100), strict=True)
    frame = clean(700).assign(died=died, days=days)
    inventory, records = read_all(frame, time="days", horizon=5)
    assert column_of(records, "outcome").tolist() == [1, 1, 0, LOST, 0, 0] * 100
    assert column_of(records, "time").tolist() == [4, 5, 5, 4, 5, 5] * 100
    assert ledger_of(frame, time="days", horizon=5)["rows"]["left_out"] == {
        "missing time": 100,
        "lost before the horizon": 100,
    }
    assert (
        inventory.rows.sum()
        == inventory.records.sum()
        == sum(inventory.categorical[0].counts)
        == 500
    )
    assert "few_followed" not in notices_of(frame, time="days", horizon=5)


def test_a_horizon_that_few_of_a_group_reach():
    frame = clean().assign(days=lambda f: np.where(f["race"] == "Black", f.index % 100, 99))
    warnings = dict(inspection_of(frame, time="days", horizon=90).warnings)
    assert warnings["few_followed"]["groups"] == ["Black"]


def test_locations_take_their_commonest_name(tmp_path, monkeypatch):
    frame = clean().assign(name=lambda f: f["county"].map({"007": "Bond", "1001": "Nights"}))
    frame.loc[frame.index[frame["county"] == "007"][0], "name"] = "Bnod"
    inventory = inventory_of(saved(frame, tmp_path), label="name")
    assert inventory.location_names == ("Bond", "01001", "Nights", "NA")
    assert [feature.name for feature in inventory.categorical] == ["stage"]
    monkeypatch.setattr(limits, "LOCATION_SPELLINGS", 50)
    assert_refused(frame, "'income'", "--label", label="income")
