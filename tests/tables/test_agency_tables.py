"""Tables as agencies publish them: columns for each group, codes among counts, odd periods."""

import numpy as np
import pandas as pd
import pytest

import sddist
from sddist.spec import Spec
from sddist.spec.unknown import is_unknown
from tests.inspection.looks import offered
from tests.tables.samples import (
    advised,
    assert_refused,
    clean,
    column_of,
    inventory_of,
    ledger_of,
    read_all,
    saved,
)

GROUPS = {"Asian": 300, "Black": 2000, "White": 5000}
WIDE = {
    "group": None,
    "outcome": None,
    "counts_of": {group: [f"{group}_d", f"{group}_pop"] for group in GROUPS},
}
LONG = {"outcome": "d", "trials": "pop"}


def wide():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"county": np.arange(24) // 2, "level": ["lower", "upper"] * 12})
    for group, most in GROUPS.items():
        table[f"{group}_pop"] = random.integers(most // 5, most, 24)
        table[f"{group}_d"] = random.binomial(table[f"{group}_pop"], 0.1)
    table.loc[3, ["Asian_pop", "Asian_d"]] = 0
    return table


def long(table):
    shared = table[["county", "level"]]
    rows = (shared.assign(race=g, d=table[f"{g}_d"], pop=table[f"{g}_pop"]) for g in GROUPS)
    return pd.concat(rows, ignore_index=True)


def test_columns_by_group_give_the_result_of_rows_by_group(tmp_path):
    table = wide()
    path = saved(table.assign(White_pop=table["White_pop"].map("{:,}".format)), tmp_path)
    shared = {"location": "county", "features": "level", "where": "county > 0", "penalty": 1}
    found = sddist.rank(path, **WIDE, **shared, decimal=".")
    expected = sddist.rank(long(table), group="race", **LONG, **shared)
    pd.testing.assert_frame_equal(found.ranking, expected.ranking, atol=1e-6)
    assert found.run["rows"] == expected.run["rows"]
    assert Spec.build(found.run["options"]) == Spec.build(WIDE | shared | {"decimal": "."})


def test_a_missing_group_column_points_to_the_columns_by_group():
    assert_refused(wide(), "--counts-of Asian=Asian_d,Asian_pop")
    assert "--counts-of" not in assert_refused(clean(), group="rase")
    assert_refused(wide(), "takes the place of --group", **WIDE | {"group": "level"})
    assert_refused(wide(), "two or more", **WIDE | {"counts_of": "Black=Black_d,Black_pop"})
    assert_refused(wide(), "GROUP=EVENTS,TRIALS", **WIDE | {"counts_of": ["A=a", "B=b"]})
    assert_refused(wide().drop(columns="Black_d"), "'Black_d' for --counts-of", **WIDE)


def test_impossible_counts_are_all_refused_at_once_and_the_remedies_work():
    table = wide()
    table.loc[[0, 1], "Black_d"] = 9000
    table.loc[[4, 5, 6], "White_d"] = [-9, -9, -5]
    table.loc[7, "Asian_pop"] = -9
    for data, roles, remedy in (table, WIDE, "derive"), (long(table), LONG, "where"):
        message = assert_refused(data, "2 rows", "9000 events", "3 rows", "1 row.", **roles)
        inventory = read_all(data, **roles, **offered(message, "na", remedy))[0]
        sound = long(table).query("0 <= d <= pop")
        assert inventory.events.sum() == sound["d"].sum()
        assert inventory.rows.sum() == sound["pop"].sum()


def test_thousands_set_off_by_points_are_not_taken_for_too_few_trials():
    table = long(wide())
    assert_refused(table.assign(pop=table["pop"] / 1000), "whole number", "--decimal", **LONG)


def test_counts_cannot_have_strata():
    assert_refused(
        long(wide()), "--trials cannot be combined with --strata", strata="level", **LONG
    )


def test_levels_are_offered_only_where_they_would_be_taken():
    def with_bands(numbers):
        return clean(3000).assign(x=np.resize([*map(str, range(numbers)), "45-54"], 3000))

    assert advised(assert_refused(with_bands(60)), "--categorical") == ["x"]
    assert "--categorical" not in assert_refused(with_bands(600), "--derive")


YEARS = np.arange(1997, 2003)
DAYS = pd.to_datetime([f"{year}-07-01" for year in YEARS]) - pd.Timestamp("1970-01-01")


@pytest.mark.parametrize(
    ("written", "periods"),
    [
        (YEARS % 100, YEARS),
        ([f"{year % 100:02}" for year in YEARS], YEARS),
        (DAYS.days + 25_569, YEARS),
        (DAYS.days * 86_400, YEARS),
        (DAYS.days * 86_400_000, YEARS),
        (["2021.01", "2021.09", "2021.10", "2021.12", "2022.01"], 24_252 + np.r_[1, 9, 10, 12, 13]),
        ([2021.3, 2021.4, 2022.1], [8087, 8088, 8089]),
    ],
)
def test_coded_periods_are_refused_with_the_expression_that_counts_them(written, periods, tmp_path):
    path = saved(clean().assign(when=np.resize(written, 800)), tmp_path)
    remedy = advised(assert_refused(path, period="when"), "--derive")
    inventory, records = read_all(path, period="when", derive=remedy)
    found = np.take(inventory.periods, column_of(records, "period"))
    np.testing.assert_array_equal(found, np.resize(periods, 800))


@pytest.mark.parametrize(
    "periods", [[5, 6, 7], [1, 2, 3, 99], [0, 30, 60, 90], [2020, 2020.25, 2020.5], range(100)]
)
def test_plain_periods_are_taken(periods):
    table = clean().assign(when=np.resize(periods, 800))
    assert read_all(table, period="when")[0].periods == tuple(periods)


@pytest.mark.parametrize(
    "label",
    ["Race Not Available", "Declined", "(null)", "[Not Evaluated]", "N/A", "UNKNOWN_RACE", "?"],
)
def test_a_label_that_means_unknown_is_not_the_default_reference(label):
    table = clean().assign(race=np.resize([label, label, label, "White", "White", "Black"], 800))
    assert inventory_of(table).groups[0] == "White"
    assert inventory_of(table, reference=label).groups[0] == label


@pytest.mark.parametrize(
    "label",
    ["None", "Other", "Not Hispanic", "Non-binary", "Native", "Uninsured", "0", "+", "Unkel"],
)
def test_real_labels_are_not_taken_for_unknown(label):
    assert not is_unknown(label)


def test_a_unit_of_several_columns_is_their_crossing():
    table = clean().assign(home=lambda t: t.index % 40, person=lambda t: t.index % 3)
    joined = table.assign(both=table.index % 120).drop(columns=["home", "person"])
    crossed = inventory_of(table, unit="home,person", where="age > 30")
    expected = inventory_of(joined, unit="both", where="age > 30")
    assert crossed.stratum_units == expected.stratum_units == 120
    assert crossed.numeric == expected.numeric
    # A blank in an identifier leaves its row out, and a blank in a feature does not.
    assert "missing unit" in ledger_of(table, unit="home,age")["rows"]["left_out"]
    assert not ledger_of(table, unit="home,age", features="age")["rows"]["left_out"]


def test_places_that_share_a_label_are_told_apart_by_their_peers():
    table = clean().assign(county=lambda t: t.index % 3)
    table["name"] = np.take(["Lincoln", "Lincoln", "Knox"], table["county"])
    table["state"] = np.take(["ME", "OR", "ME"], table["county"])
    inventory = inventory_of(table, label="name", peers="state")
    assert inventory.location_names == ("Lincoln, ME", "Lincoln, OR", "Knox")
