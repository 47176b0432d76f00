"""Numbers with a unit word, times of day, and text among numbers that is data."""

import datetime

import numpy as np
import pytest

import sddist
from tests.tables.samples import (
    ROLES,
    advised,
    assert_ranks_as,
    assert_refused,
    clean,
    inventory_of,
    saved,
    values_of,
    with_column,
)


@pytest.mark.parametrize(
    ("spelled", "expected"),
    [
        (["64 years", "1 Year", "2.5years"], [64, 1, 2.5]),
        (["1,5 mg/dL", "-2 mg/dl"], [1.5, -2]),
        (["25.1 kg/m2", "30 kg/m2"], [25.1, 30]),
        ([f"{n} years old" for n in range(30)] + ["30"], list(range(31))),
        (["00:00:00", "9:30", "23:45:36"], [0, 9.5, 23.76]),
        (["12:30 AM", "12:30 pm", "1:15 p.m."], [0.5, 12.5, 13.25]),
        ([datetime.time(6, 15), datetime.time(18)], [6.25, 18]),
    ],
)
def test_each_is_one_number(spelled, expected):
    assert values_of(with_column(spelled), "x")[: len(expected)].tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    "levels",
    [
        ["1st", "2nd", "3rd"],
        ["1 year", "2 years", "10+ years"],
        [f"{floor}{wing}" for floor in range(1, 16) for wing in "AB"],
        [f"{n} {street}" for n in range(1, 9) for street in ("Main", "Oak", "Elm", "High")],
    ],
)
def test_levels_stay_levels(levels):
    assert set(inventory_of(with_column(levels)).categorical[1].levels) == set(levels)


def test_a_table_with_units_ranks_and_predicts_as_one_without(tmp_path):
    frame = clean().assign(age=lambda f: f["age"].map("{:.0f} years".format, na_action="ignore"))
    assert_ranks_as(saved(frame, tmp_path))
    result = sddist.rank(frame, **ROLES)
    np.testing.assert_array_equal(result.predict_proba(frame), result.predict_proba(clean()))
    with pytest.raises(sddist.InputError, match="'6 months'"):
        result.predict_proba(frame.assign(age="6 months"))


def test_mixed_units_are_refused_and_can_be_converted():
    frame = with_column(["6 months", *(f"{n} years" for n in range(1, 40))])
    assert_refused(frame, "'6 months'", "another unit", "--derive")
    years = "split_part(x, ' ', 1)::INT / if(x LIKE '%months', 12, 1)"
    assert values_of(frame, "x", derive={"x": years})[:2].tolist() == [0.5, 1]


def test_no_marker_is_offered_for_text_that_holds_a_number():
    frame = with_column([*range(60), "45-54", ">90", "unknown", "#DIV/0!"])
    refusal = assert_refused(frame, "Recode '45-54', '>90' with --derive", "--categorical")
    assert advised(refusal, "--na") == ["x=#DIV/0!", "x=unknown"]
