"""--where and --derive, against the same table prepared in pandas."""

import json
import subprocess
import sys

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client

import sddist
from sddist.nightly.job import Job
from sddist.spec import Spec
from sddist.tables import source
from tests.tables.samples import (
    ROLES,
    assert_ranks_as,
    assert_refused,
    clean,
    inspection_of,
    inventory_of,
    ledger_of,
    ranking,
    saved,
    values_of,
)

STUDY = {
    "derive": {
        "thousands": "income / 1000",
        "stage": "CASE WHEN stage = 'I' THEN 'early' ELSE 'late' END",
        "died": "status = 'Dead'",
    },
    "where": ["age >= 25", "thousands < 85"],
    "exclude": "income",
}


def raw():
    frame = clean(1_200)
    return frame.assign(status=np.where(frame.pop("died"), "Dead", "Alive"))


def prepared():
    frame = clean(1_200).query("age >= 25 and income < 85_000")
    stage = np.where(frame["stage"] == "I", "early", "late")
    return frame.assign(thousands=frame["income"] / 1000, stage=stage).drop(columns="income")


def test_a_study_equals_the_prepared_table_from_any_format(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "PIECE_ROWS", 500)
    raw().to_parquet(tmp_path / "t.parquet")
    commas = saved(raw(), tmp_path, sep=";", decimal=",")
    expected = ranking(prepared())
    for data in (tmp_path / "t.parquet", commas, dd.from_pandas(raw(), npartitions=2)):
        pd.testing.assert_frame_equal(ranking(data, **STUDY), expected, atol=1e-6, rtol=0)


def test_on_worker_processes(tmp_path):
    frame = raw().assign(state=lambda f: f.index % 2, psu=lambda f: f.index % 97)
    options = {"location": "state,county", "unit": "psu", **STUDY}
    expected = ranking(frame, **options)
    frame.to_parquet(tmp_path / "t.parquet")
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        for data in (saved(frame, tmp_path), tmp_path / "t.parquet"):
            pd.testing.assert_frame_equal(ranking(data, **options), expected, atol=1e-6, rtol=0)


def test_the_record_builds_the_same_options_and_predicts(tmp_path):
    frame = raw().assign(state=lambda f: np.where(f.index % 2, "ME", "OR"))
    options = ROLES | STUDY | {"location": "state,county"}
    sddist.rank(saved(frame, tmp_path), **options).save(tmp_path / "out")
    result = sddist.load(tmp_path / "out")
    assert Spec.build(result.run["options"]) == Spec.build(
        options | {"location": ["state", "county"]}
    )
    table = prepared().assign(county=lambda f: frame["state"][f.index] + " / " + f["county"])
    expected = sddist.rank(table, **ROLES).predict_proba(table)
    assert np.isfinite(expected).all()
    found = result.predict_proba(frame.drop(columns="status"))
    np.testing.assert_allclose(found[table.index], expected, atol=1e-6)


def test_each_filter_counts_the_rows_for_which_it_is_false_or_null():
    frame = raw()
    rows = json.loads(json.dumps(ledger_of(frame, **STUDY)["rows"]))
    young = 1_200 - (frame["age"] >= 25).sum()
    assert (rows["read"], rows["used"]) == (1_200, len(prepared()))
    assert rows["left_out"] == {
        "--where age >= 25": young,
        "--where thousands < 85": 1_200 - young - len(prepared()),
    }


def test_filters_count_the_table_written_out_and_leave_its_units():
    frame = clean().assign(n=3, psu=lambda f: f.index % 40, half=lambda f: f.index % 2)
    inspection = inspection_of(frame, count="n", unit="psu", where="psu < 10")
    assert inspection.ledger["rows"]["left_out"] == {"--where psu < 10": 1_800}
    assert inspection.inventory.stratum_units.tolist() == [40]
    derived = {"derive": {"stratum": "half + 1"}, "strata": "stratum"}
    assert inventory_of(frame, where="half = 0", **derived).stratum_units.tolist() == [400, 400]


@pytest.mark.parametrize(
    "options",
    [
        {"count": "n", "time": "days", "horizon": 3, "weight": "w", "label": "name"},
        {"strata": "half", "unit": "days", "location": "name,county"},
        {"trials": "n"},
    ],
)
def test_whole_pieces_may_be_filtered_out(tmp_path, monkeypatch, options):
    monkeypatch.setattr(source, "PIECE_ROWS", 100)
    frame = clean().assign(
        n=2, w=3, name="x", days=lambda f: f.index % 7, half=lambda f: f.index // 400
    )
    expected = inventory_of(frame[400:], **options)
    for data in (frame, saved(frame, tmp_path)):
        found = inventory_of(data, where="half = 1", **options)
        np.testing.assert_equal((found.rows, found.events), (expected.rows, expected.events))
        assert (found.locations, found.categorical) == (expected.locations, expected.categorical)


def test_expressions_survive_a_job_file_and_its_submission(tmp_path):
    (tmp_path / "job.toml").write_text(
        """input = "t.csv"\nout = "out"\nlocation = ["a", "b"]\ngroup = "g"\noutcome = "y"
        where = ["x <> '$HOME, `id`'"]\nnegative = ""\n[derive]\nz = "x = 1"\ny = "NOT z"
        """
    )
    job = Job.read(str(tmp_path / "job.toml"), {})
    assert Job.of_submission(json.dumps(job.settings), {}).spec == job.spec
    assert job.spec.derivations() == [("z", "x = 1"), ("y", "NOT z")]
    assert (job.spec.where, job.spec.negative) == (("x <> '$HOME, `id`'",), ("",))


def test_all_is_decided_on_the_rows_kept():
    junk = clean(900).assign(race="Total", county="all", stage=range(900), died="n/d", income="*")
    frame = pd.concat([junk, clean()]).astype({"stage": str, "died": str, "income": str})
    assert_ranks_as(frame, where="race <> 'Total'")


@pytest.mark.parametrize(
    ("stored", "expression", "expected"),
    [
        (["01001", "48453"], "length(x) + (x = '01001')::INT", [6, 5]),
        (["42", "30%-<36%", "NA"], "if(x = '30%-<36%', 33, TRY_CAST(x AS INT))", [42, 33, np.nan]),
        (["1.234,5", "?", "2,5"], "x * 2", [2469, np.nan, 5]),
        (["7", "120"], "length(x::VARCHAR) + x // 7", [2, 20]),
        (["12345678901234567891", "12345678901234567892"], "right(x, 1)::INT", [1, 2]),
        (["0", "2"], "1 / x", [np.nan, 0.5]),
        (["TRUE", "false", ""], "(NOT x)::INT", [0, 1, np.nan]),
        (["31/01/2024", "01/03/2024"], "x - DATE '2024-01-01'", [30, 60]),
        (["2024-01-01 12:00", "2024-01-03"], "x - DATE '2024-01-01'", [0.5, 2]),
        (["2024-01-31", "1999-03-01"], "year(x) + 0.5", [2024.5, 1999.5]),
        (["64 years", "1 year"], "x + 1", [65, 2]),
        ([" a ", "", "b"], "nullif(ascii(x), 98)", [97, np.nan, np.nan]),
    ],
)
def test_expressions_see_typed_columns(tmp_path, stored, expression, expected):
    path = saved(clean().assign(x=np.resize(stored, 800)), tmp_path, sep=";")
    found = values_of(path, "y", derive={"y": expression}, features="y")
    np.testing.assert_array_equal(found[: len(expected)], expected)


def test_a_filter_guards_what_follows_it():
    frame = clean().assign(x=np.resize(["5", "Exempt", "7"], 800))
    derive = {"x2": "x::INT * 2", "known": "x <> 'Exempt'"}
    found = values_of(frame, "x2", derive=derive, where=["known", "x2 > 10"], features="x2")
    assert set(found) == {14}
    assert_refused(frame, "--derive", "'Exempt'", "TRY_CAST", derive=derive)


def test_an_error_says_why_a_column_is_text():
    frame = clean().astype({"income": object}).fillna({"age": 50})
    frame.loc[700, "income"] = "#DIV/0!"
    assert_refused(frame, "'income' is text, since it has '#DIV/0!'", derive="x=income / age")
    assert np.isnan(values_of(frame, "x", derive="x=income / age", na="income=#DIV/0!")[700])


def test_what_the_outcome_or_group_comes_from_is_no_feature_by_default():
    derive = {"code": "upper(status)", "died": "code = 'DEAD'", "race": "age > 50", "x": "income"}
    columns = ledger_of(raw(), derive=derive)["columns"]
    assert [c["name"] for c in columns if c["role"] == "unused"] == ["age", "code", "status"]
    assert inventory_of(raw(), derive=derive, features="age").numeric[0].name == "age"


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("age >", "not one SQL expression"),
        ("agee > 1", "Did you mean 'age'"),
        ('race = "White"', "single quotes"),
        ("t.age > 1", '"t.age"'),
        ("lenght(race) > 1", "Did you mean 'length'"),
        ("age > 200", "keeps none of 800"),
        ("race", "not true or false"),
        ("race > 1", "Cannot compare"),
        ("age > (SELECT 1)", "no subquery"),
        ("age IN (SELECT * FROM 'table.csv')", "no subquery"),
        ("read_text('table.csv') IS NULL", "own row"),
        ("age > avg(age)", "other rows"),
        ("age > geomean(age)", "own row"),
        ("row_number() OVER () > 1", "no window"),
        ("unnest([true, false])", "other rows"),
        ("COLUMNS(*) IS NULL", "no star"),
        ("true; SELECT 1", "not one SQL expression"),
        ("true) FROM batch; SELECT (1", "more than one"),
        ("true) FROM batch WHERE (true", "not one SQL expression"),
        ("true) FROM batch UNION SELECT (true", "more than one"),
        ("true), (true", "more than one"),
        ("random() < 0.5", "run to run"),
        ("now() IS NULL", "run to run"),
        ("year(current_date) > age", "run to run"),
        ("age(DATE '2020-01-01') IS NULL", "run to run"),
        ("current_setting('threads') = 1", "own row"),
        ("version() = ''", "own row"),
    ],
)
def test_refusals(expression, words):
    assert_refused(clean(), "--where", words, where=expression)


@pytest.mark.parametrize("expression", ["x::INT > 0", "x = 'a' \x1b[2J", 'x = "\x1b[2J"'])
def test_no_message_holds_an_escape_code(expression):
    frame = clean().assign(x="\x1b]0;title\x07")
    assert assert_refused(frame, "\\x1b", where=expression).isprintable()


def test_a_derived_column_needs_a_name_and_one_value():
    assert_refused(clean(), "NAME=EXPR", derive="age >= 18")
    assert_refused(clean(), "neither a number", derive="x=[age]")


def test_nothing_is_loaded_without_an_expression(tmp_path):
    script = (
        "import sys; from tests.tables.samples import clean, read_all; read_all(clean());"
        "sys.exit('duckdb' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
