"""Numbers, dates, and columns that are no features."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from sddist.tables import limits
from tests.tables.samples import (
    assert_ranks_as,
    assert_refused,
    clean,
    inventory_of,
    saved,
    values_of,
    warnings_of,
    with_column,
)


@pytest.mark.parametrize("marker", ["NA", "N/A", ".", "?", "null", "", " ", "NaN", "#N/A"])
def test_usual_markers_are_missing(tmp_path, marker):
    assert_ranks_as(saved(clean(), tmp_path, na_rep=marker))


def test_a_numeric_marker_matches_by_value(tmp_path):
    frame = clean().fillna({"age": -99.0})
    assert_ranks_as(frame, na=-99)
    assert_ranks_as(saved(frame, tmp_path, sep=";", decimal=","), na="-99")


@pytest.mark.parametrize(
    ("spelled", "expected"),
    [
        (["1,234.5", "12", "1,000,000"], [1234.5, 12, 1e6]),
        (["1.234,5", ",94", "1.000"], [1234.5, 0.94, 1000]),
        (["1 234,5", "1\u00a0000", "2'500"], [1234.5, 1000, 2500]),
        (["$1,200.50", "-$3", "$ 4"], [1200.5, -3, 4]),
        (["12%", "7.5 %"], [12, 7.5]),
        (["\u22121.5", "+2", "1E-3", " 4 ", "5."], [-1.5, 2, 0.001, 4, 5]),
        (["1,23,456.5", "0.125"], [123456.5, 0.125]),
        ([Decimal("1.25"), Decimal("3.50")], [1.25, 3.5]),
    ],
)
def test_spellings_of_numbers(spelled, expected):
    assert values_of(with_column(spelled), "x")[: len(expected)].tolist() == expected


def test_an_ambiguous_number(tmp_path):
    path = saved(with_column(["1,234", "56"]).drop(columns=["age", "income"]), tmp_path)
    assert_refused(path, "table.csv", "'x'", "'1,234'", "--decimal")
    assert values_of(path, "x", decimal=".")[0] == 1234
    assert values_of(path, "x", decimal=",")[0] == 1.234


def test_a_point_is_ambiguous_only_among_semicolons(tmp_path):
    frame = with_column(["1.234", "56"]).drop(columns=["age", "income"])
    assert values_of(saved(frame, tmp_path), "x")[0] == 1.234
    assert_refused(saved(frame, tmp_path, sep=";"), "'1.234'", "--decimal")


def test_other_columns_settle_an_ambiguous_number(tmp_path):
    frame = with_column(["1,234", "56"])
    assert values_of(saved(frame, tmp_path), "x")[0] == 1234
    assert values_of(saved(frame, tmp_path, sep=";", decimal=","), "x")[0] == 1.234


@pytest.mark.parametrize(
    ("spelled", "options"),
    [
        (["1.5", "2,5"], {}),
        (["5%", "0.05"], {}),
        (["$5", "€5"], {}),
        (["1.5", "1.234"], {"decimal": ","}),
    ],
)
def test_numbers_that_contradict_each_other(spelled, options):
    assert_refused(with_column(spelled), "'x'", repr(spelled[0]), **options)


def test_stray_text_among_numbers(tmp_path):
    frame = clean().astype({"age": object})
    blank = frame.index[frame["age"].isna()]
    frame.loc[blank[:3], "age"], frame.loc[blank[-1], "age"] = "unknown", "not asked"
    path = saved(frame, tmp_path)
    assert_refused(
        path, "table.csv", "'age'", "--na 'age=not asked' --na age=unknown", "--categorical"
    )
    assert_ranks_as(path, na=["Unknown", "not asked"])
    assert "unknown" in inventory_of(path, categorical="age").categorical[0].levels


def test_text_that_outnumbers_the_measurements_makes_no_categories():
    assert_refused(with_column([*range(100), *["not done"] * 300]), "'x'", "--na 'x=not done'")


def test_all_faulty_columns_are_named_at_once():
    assert_refused(
        with_column([1, 2, "few"]).assign(y=np.resize(["1", "2", "lots"], 800)), "few", "lots"
    )


def test_a_column_that_is_empty_for_its_first_million_rows(tmp_path):
    late = clean()[["county", "race", "died", "age"]]
    path = tmp_path / "t.csv"
    path.write_text("county,race,died,age\n" + "0,White,0,\n" * 1_000_000)
    late.to_csv(path, mode="a", header=False, index=False)
    age = inventory_of(path, accept="odd_records").numeric[0]
    assert age.missing == 1_000_000 + late["age"].isna().sum()
    assert (age.mean, age.scale) == pytest.approx((late["age"].mean(), late["age"].std(ddof=0)))


def test_a_column_is_typed_once_for_all_files(tmp_path):
    frame = clean().replace({"stage": {"I": "1", "II": "2a", "III": "2b"}})
    frame.loc[:300, "stage"] = "2a"
    first = frame["stage"] == "1"
    frame[first].astype({"stage": float}).to_parquet(tmp_path / "a.parquet")
    saved(frame[~first], tmp_path, "b.csv")
    assert_ranks_as(tmp_path, frame)


@pytest.mark.parametrize("value", [np.inf, -np.inf, 1e300])
def test_infinite_values(tmp_path, value):
    frame = clean().fillna({"age": value})
    frame.to_parquet(tmp_path / "t.parquet")
    for path in (tmp_path / "t.parquet", saved(frame, tmp_path)):
        assert_refused(path, path.name, "'age'", "infinite", f"--na age={value}")
        assert_ranks_as(path, na=str(value))


def test_bands_made_by_pandas_are_levels():
    bands = inventory_of(clean().assign(x=lambda f: pd.cut(f["age"], [0, 50, 99]))).categorical[1]
    assert (bands.levels, bands.missing) == (("(0, 50]", "(50, 99]"), clean()["age"].isna().sum())


def test_a_level_named_inf_is_a_level():
    assert inventory_of(with_column(["INF", "INF", "ICH"])).categorical[1].levels == ("ICH", "INF")


def dated():
    offsets = pd.to_timedelta(np.arange(800) * 37 % 900, "D")
    return clean().assign(
        seen=(pd.Timestamp("2019-01-02") + offsets).where(np.arange(800) % 50 > 0)
    )


@pytest.mark.parametrize(
    "pattern",
    ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%m/%d/%Y", "%d %B %Y", "%b %d, %Y", "%d%b%Y",
     "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p"],
)  # fmt: skip
def test_dates_become_days(tmp_path, pattern):
    days = dated().assign(seen=lambda f: (f["seen"] - pd.Timestamp(0)).dt.days)
    assert_ranks_as(saved(dated(), tmp_path, date_format=pattern), days)


def test_typed_dates_and_times_of_day(tmp_path):
    assert_ranks_as(dated().assign(seen=lambda f: f["seen"].dt.date), dated())
    spelled = ["1970-01-02T06:00:00+06:00", "1970-01-02 12:00", "2 Jan 1970 6:00 PM"]
    assert values_of(with_column(spelled), "x")[:3].tolist() == [1.25, 1.5, 1.75]


def test_an_ambiguous_date(tmp_path):
    path = saved(with_column(["01/02/1970", "03/01/1970"]), tmp_path)
    assert_refused(path, "table.csv", "'x'", "'01/02/1970'", "--date-order dmy")
    assert values_of(path, "x", date_order="dmy")[:2].tolist() == [31, 2]
    assert values_of(path, "x", date_order="mdy")[:2].tolist() == [1, 59]


def test_dates_that_cannot_all_be_right():
    assert_refused(with_column(["13/02/2020", "02/13/2020"]), "'13/02/2020'", "'02/13/2020'")
    assert_refused(with_column(["2021-02-27", "2021-02-28", "2021-02-30"]), "--na x=2021-02-30")


def test_years_of_two_digits_are_called_out():
    inventory = inventory_of(with_column(["13/02/91", "14/03/05"]))
    assert inventory.numeric[-1].maximum == (pd.Timestamp("2005-03-14") - pd.Timestamp(0)).days
    assert "1969 to 2068" in warnings_of(with_column(["13/02/91", "14/03/05"]))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("x", [f"P{i:05}" for i in range(800)]),
        ("x", [f"seen on ward {i}" for i in range(450)]),
        ("x", list(range(1, 801))),
        ("patient_id", list(range(10**6, 10**8, 99_991))),
    ],
)
def test_identifiers_and_free_text(tmp_path, name, values):
    path = saved(with_column(values).rename(columns={"x": name}), tmp_path)
    assert_refused(path, "table.csv", repr(name), "identifier", "--exclude")
    assert_ranks_as(path, exclude=name)


def test_row_numbers_are_told_from_measurements_of_the_same_range():
    assert_refused(with_column(range(5_000), 5_000), "'x'", "identifier")
    measured = [0, 4_999, *np.random.default_rng(0).integers(5_000, size=4_998).tolist()]
    assert values_of(with_column(measured, 5_000), "x").tolist() == measured


def test_a_count_that_is_asked_for_by_name_is_a_feature():
    inventory = inventory_of(with_column(range(800)), features="x")
    assert inventory.numeric[0].maximum == 799
    assert "identifier" in warnings_of(with_column(range(800)), features="x")


def test_limits():
    frame = clean(6_000)

    def labels(count):
        return np.resize([f"v{i}" for i in range(count)], len(frame))

    assert len(inventory_of(frame.assign(x=labels(200))).categorical[1].levels) == 200
    assert_refused(frame.assign(x=labels(501)), "'x'", "500 levels", categorical="x")
    assert_refused(frame.assign(x=labels(300), y=labels(299)), "602 terms", "'x' has 299")
    assert_refused(frame.assign(race=labels(201)), "'race'", "200 groups", "--group")
    assert_refused(frame, "'income'", "binary", outcome="income")
    wide = pd.concat([frame[:9], pd.DataFrame(np.ones((9, 500))).add_prefix("x")], axis=1)
    assert_refused(wide, "500 terms", "--features")


def test_limits_on_locations(monkeypatch):
    frame = clean(6_000).assign(county=np.arange(6_000) // 2)
    monkeypatch.setattr(limits, "CELLS", 5_000)
    assert_refused(frame, "3,000 locations", "--versus")
    monkeypatch.setattr(limits, "LOCATIONS", 2_500)
    assert_refused(frame, "'county'", "2,500 locations", "--location")


def test_columns_without_information():
    inventory = inventory_of(clean().assign(empty=None, same=0.1))
    assert [(f.name, f.scale) for f in inventory.numeric[1::2]] == [("empty", 0), ("same", 0)]
    assert inventory_of(clean()[["county", "race", "died"]]).rows.sum() == 800
    assert_refused(clean().assign(x=[[1]] * 800), "'x'", "--exclude")
