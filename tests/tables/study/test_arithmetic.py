"""Arithmetic in expressions, against Python's, in whichever version of DuckDB is installed."""

import itertools
import math

import pyarrow as pa
import pytest

from sddist.tables.study import sql
from tests.tables.samples import inventory_of, values_of, with_column

WHOLE = [-7, -1, 0, 1, 2, 65]
FUNCTIONS = {
    "a / b": lambda a, b: a / b,
    "a // b": lambda a, b: math.trunc(a / b),
    "a % b": math.fmod,
    "mod(a, b)": math.fmod,
    "fdiv(a, b)": lambda a, b: math.floor(a / b),
    "fmod(a, b)": lambda a, b: a % b,
    "a ** b": math.pow,
    "pow(a, b)": math.pow,
    "log(b, a)": math.log,
    **{
        f"{name}(a)": lambda a, _, function=function: function(a)
        for name, function in {
            "ln": math.log,
            "log": math.log10,
            **{name: getattr(math, name) for name in ("log2", "log10", "sqrt", "gamma", "lgamma")},
            **{name: getattr(math, name) for name in ("acos", "asin", "acosh", "atanh")},
        }.items()
    },
}


def or_missing(function, a, b):
    try:
        return function(a, b)
    except (ValueError, ZeroDivisionError):
        return None


@pytest.mark.parametrize("numbers", [WHOLE, [*WHOLE, 0.5, -2.5, 64.75]], ids=["whole", "fractions"])
def test_an_undefined_result_is_missing_and_passes_no_comparison(numbers):
    a, b = zip(*itertools.product(numbers, repeat=2), strict=True)
    columns = {"a": pa.array(a), "b": pa.array(b)}
    for text, function in FUNCTIONS.items():
        expected = [or_missing(function, *pair) for pair in zip(a, b, strict=True)]
        assert sql.evaluate(text, columns, len(a)).to_pylist() == pytest.approx(expected), text
        compared = sql.evaluate(f"{text} > 0.3", columns, len(a)).to_pylist()
        assert compared == [None if value is None else value > 0.3 for value in expected], text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *[("1 / 0", None), ("1 % 0", None), ("ln(0)", None), ("INTERVAL 3 DAY / 0", None)],
        ("lpad(7::VARCHAR, 3, '0') || repeat('x', 2) || printf('%03d', 5)", "007xx005"),
        ("replace(regexp_replace('a-b-c', '-', '_', 'g'), '_', '')", "abc"),
        ("3 IN range(1, 5) AND NOT list_contains(generate_series(2, 9, 2), 3)", True),
        ("round_even(2.5, 0)", 2),
        *[("INTERVAL 6 MONTH", 365.25 / 2), ("INTERVAL '-4 years 12 hours'", -1460.5)],
        ("age(DATE '2021-11-03', DATE '2020-01-01')", 22 * 365.25 / 12 + 2),
    ],
)
def test_constants(text, expected):
    assert sql.columns_in(text) == ()
    assert sql.evaluate(text, {}, 1).to_pylist() == [expected]


def test_a_ratio_without_a_denominator_is_not_kept():
    frame = with_column([0, 40, 90, 0]).assign(loan=lambda rows: 200 * (rows.index % 4 < 3))
    assert inventory_of(frame, where="loan / x > 3").rows.sum() == 200


def test_one_fraction_changes_no_other_rows_decade():
    found = values_of(with_column([65, 0.5, 39]), "y", derive="y=x // 10", features="y")
    assert found[:3].tolist() == [6, 0, 3]


def test_nan_among_text_is_no_great_number():
    frame = with_column(["5", "NaN", "Exempt", "1"])
    assert inventory_of(frame, where="TRY_CAST(x AS DOUBLE) > 3", exclude="x").rows.sum() == 200
