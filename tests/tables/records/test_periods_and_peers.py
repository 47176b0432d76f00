import numpy as np
import pandas as pd
import pytest

import sddist
from tests.tables.samples import (
    ROLES,
    advised,
    assert_refused,
    clean,
    column_of,
    inventory_of,
    notices_of,
    read_all,
    saved,
    with_column,
)


def test_periods_are_those_with_usable_rows():
    frame = with_column([2021, 2017, 2018.5, None, 1999])
    frame.loc[frame["x"] == 1999, "race"] = None
    inventory, pieces = read_all(frame, period="x")
    assert inventory.periods == (2017, 2018.5, 2021)
    period = column_of(pieces, "period")
    assert period.dtype == np.uint8 and period[:4].tolist() == [2, 0, 1, 2]
    assert inventory.left_out["missing period"].sum() == 160
    assert [feature.name for feature in inventory.numeric] == ["age", "income"]


def test_a_date_counts_as_its_year(tmp_path):
    frame = clean().assign(day=pd.date_range("1969-12-30", periods=800))
    for data in (frame, saved(frame, tmp_path)):
        assert inventory_of(data, period="day").periods == (1969, 1970, 1971, 1972)
    months = inventory_of(frame, period="m", derive="m=year(day) * 12 + month(day)")
    assert len(months.periods) == 28 and len(months.numeric) == 2


@pytest.mark.parametrize(
    ("codes", "steps"),
    [
        ([202311, 202312, 202401], [1, 1]),
        (["2023-11", "2023-12", "2024-02"], [1, 2]),
        (["2023Q3", "2023Q4", "2024Q1"], [1, 1]),
        ([20211231, 20220101, 20240101], [1, 2]),
        (["2009_10", "2011_12"], [2]),
        (["2019", "2020 (COVID-19 Pandemic)", "2021"], [1, 1]),
        (["FY2019", "FY2020"], [1]),
    ],
)
def test_codes_are_refused_with_a_recoding_that_works(codes, steps, tmp_path):
    path = saved(with_column(codes), tmp_path)
    derive = advised(assert_refused(path, "--period", period="x"), "--derive")
    assert np.diff(inventory_of(path, period="x", derive=derive).periods).tolist() == steps


def test_too_many_periods_and_one_alone():
    assert len(inventory_of(with_column(range(200)), period="x").periods) == 200
    assert_refused(with_column(range(201)), "over 200", period="x")
    assert "one_period" in notices_of(with_column([2020]), period="x")


def test_peers_describe_each_location():
    frame = clean()
    frame["coast"] = frame["county"].map({"007": "west", "01001": "east", "1001": "west"})
    age, coast = inventory_of(frame, peers="coast,age").peers
    np.testing.assert_allclose(age.values, frame.groupby("county")["age"].mean())
    assert coast.levels.tolist() == [1, 0, 1, 2]
    assert_refused(frame, "'stage' varies", peers="stage")
    crossed = inventory_of(frame, location="stage,county", peers="stage")
    assert crossed.peers[0].levels.tolist() == [0] * 4 + [1] * 4 + [2] * 4


def test_without_a_location_the_table_is_one_place():
    frame = clean().drop(columns="county")
    result = sddist.rank(frame, group="race", outcome="died", exclude="")
    assert result.ranking["location"].tolist() == ["all"]
    same = sddist.rank(frame.assign(county="all"), **ROLES)
    pd.testing.assert_frame_equal(result.ranking, same.ranking)
    np.testing.assert_array_equal(
        result.predict_proba(frame), same.predict_proba(frame.assign(county="all"))
    )
    assert_refused(frame, "--location", location=None, peers="stage")


def test_predictions_need_neither_period_nor_peers():
    frame = with_column([2020, 2021, 2022])
    result = sddist.rank(frame, **ROLES, period="x", peers="income")
    assert len(result.predict_proba(frame.drop(columns=["x", "income"]))) == len(frame)
