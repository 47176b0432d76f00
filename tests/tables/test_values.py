"""A value means what was written, in whatever format and type it was kept."""

import subprocess
import sys
import uuid
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

from sddist.tables.parsing.cells import plain
from sddist.tables.parsing.dates import parse_dates
from sddist.tables.parsing.widening import widen_rounded, widen_truncated
from tests.tables.samples import (
    assert_refused,
    clean,
    inventory_of,
    saved,
    values_of,
    with_column,
)

ROWS = 800
DECIMALS = [pa.decimal32(9, 2), pa.decimal64(12, 3), pa.decimal128(20, 2), pa.decimal256(40, 6)]


def arrow_with(values, kind=None):
    column = pa.array([values[row % len(values)] for row in range(ROWS)], kind)
    return pa.table(clean()).append_column("x", column)


def as_parquet(table, folder, name="t.parquet"):
    pq.write_table(table, folder / name)
    return folder / name


def as_feather(table, folder, name="t.feather"):
    pyarrow.feather.write_feather(table, folder / name)
    return folder / name


def in_every_form(frame, folder):
    """Yield a table whose column x is text, with that column in each type of each format."""
    yield saved(frame, folder)
    yield saved(frame.assign(x=frame["x"].str.replace(".", ",")), folder, "commas.csv", sep=";")
    doubles = frame.astype({"x": float})
    for kind in ("float64", "float32", "float16"):
        typed = doubles.astype({"x": kind})
        yield typed
        yield as_parquet(pa.table(typed), folder, f"{kind}.parquet")
        yield as_feather(pa.table(typed), folder, f"{kind}.feather")
    for kind in ("float64", "float32"):
        doubles.astype({"x": kind}).to_stata(folder / f"{kind}.dta", write_index=False)
        yield folder / f"{kind}.dta"
    for kind in DECIMALS:
        table = arrow_with([Decimal(text) if text == text else None for text in frame["x"]], kind)
        with suppress(pa.ArrowNotImplementedError):  # older Arrows cannot write the short ones
            yield as_parquet(table, folder, f"{kind.bit_width}.parquet")
        yield as_feather(table, folder, f"{kind.bit_width}.feather")
    pytest.importorskip("pyreadstat").write_sav(doubles, folder / "t.sav")
    yield folder / "t.sav"
    pytest.importorskip("pyreadstat").write_xport(doubles, folder / "t.xpt")
    yield folder / "t.xpt"
    pytest.importorskip("openpyxl")
    doubles.to_excel(folder / "t.xlsx", index=False)
    yield folder / "t.xlsx"
    deltalake = pytest.importorskip("deltalake")
    deltalake.write_deltalake(folder / "delta", doubles.astype({"x": "float32"}))
    yield folder / "delta"


def test_every_format_and_numeric_type_keeps_the_same_rows(tmp_path):
    rng = np.random.default_rng(24)
    written = sorted(Decimal(int(n)) / 100 for n in rng.choice(1999, 40, replace=False) - 999)
    cells = [None if rng.random() < 0.05 else rng.choice(written) for _ in range(ROWS)]
    frame = clean().assign(x=[np.nan if cell is None else str(cell) for cell in cells])
    low, unequal, marker, high = (written[i] for i in sorted(rng.choice(40, 4, replace=False)))
    options = {"where": [f"x BETWEEN {low} AND {high}", f"x <> {unequal}"], "na": f"x={marker}"}
    expected = [
        float(cell)
        for cell in cells
        if cell is not None and low <= cell <= high and cell not in (unequal, marker)
    ]
    assert {float(low), float(high)} < set(expected)
    for data in in_every_form(frame, tmp_path):
        assert values_of(data, "x", features="x", **options).tolist() == expected, data


@pytest.mark.parametrize("kind", ["int8", "uint8", "int16", "uint32", "int64", "uint64", "float32"])
def test_whole_numbers_of_any_type(kind):
    table = arrow_with([7, 120, 35], pa.type_for_alias(kind))
    found = values_of(table, "y", derive="y=x * 3 // 10 - 9", where="x <> 35", features="y")
    assert found[:2].tolist() == [-7, 27]


def test_single_precision_is_widened_to_its_shortest_decimal():
    rng = np.random.default_rng(0)
    stored = (rng.normal(size=5000) * 10.0 ** rng.integers(-30, 6, 5000)).astype(np.float32)
    stored = np.append(stored[stored % 1 != 0], np.float32([9.96921e36, 1e11, 0, np.inf]))
    assert widen_rounded(stored).tolist() == [float(str(value)) for value in stored]
    assert widen_rounded(np.float32([34_000_012])).tolist() == [34_000_012]
    assert widen_rounded(np.float16([4112, 5.7])).tolist() == [4112, 5.7]


@pytest.mark.parametrize("stored_bytes", [3, 4, 5, 6, 7])
def test_sass_short_numbers(stored_bytes):
    written = np.array([5.7, -6.4, 0.35, 8189, 0, np.nan])
    lost_bits = np.uint64(8 * (8 - stored_bytes))
    stored = (written.view(np.uint64) >> lost_bits << lost_bits).view(float)
    assert stored[0] != 5.7
    np.testing.assert_array_equal(widen_truncated(stored, stored_bytes), written)


@pytest.mark.parametrize("kind", [pa.float32(), *DECIMALS], ids=str)
def test_a_tract_is_named_as_it_was_written(kind):
    number = float if kind == pa.float32() else Decimal
    table = arrow_with([number("101.01"), number("9501")], kind)
    locations = inventory_of(table, location="x", features="age").locations
    assert [float(name) for name in locations] == [101.01, 9501] and locations[1] == "9501"


@pytest.mark.parametrize("zone", ["America/Chicago", "Europe/Berlin", "+05:30"])
def test_a_time_with_a_zone_is_the_time_on_the_clock(tmp_path, zone):
    clock = pd.to_datetime(["2024-01-01 00:30", "2024-07-04 21:30"] * 400)
    frame = clean().assign(x=clock.tz_localize(zone))
    spelled = frame.assign(x=frame["x"].map(pd.Timestamp.isoformat))
    for data in (frame, as_parquet(pa.table(frame), tmp_path), saved(spelled, tmp_path)):
        found = values_of(data, "y", derive="y=year(x) + hour(x) / 100", features="y")
        assert found[:2].tolist() == [2024, 2024.21]


def test_times_in_several_zones():
    moments = [datetime(2024, 1, 1, 21, tzinfo=timezone(timedelta(hours=h))) for h in (-6, 9, 0)]
    frame = clean().assign(x=pd.Series(moments * 300, dtype=object))
    assert inventory_of(frame, where="hour(x) = 21", exclude="x").rows.sum() == ROWS


@pytest.mark.parametrize(
    "text",
    [
        *("2024-01-31T21:30:00-06:00", "2024-01-31 21:30:00.000+01", "2024-01-31T21:30Z"),
        *("2024-01-31 21:30:00 UTC", "1/31/2024 9:30 PM CST", "31 Jan 2024 21:30 -0600"),
        *("2024-01-31T21:30-06:00[America/Chicago]", "2024-01-31T213000-0600"),
    ],
)
def test_spellings_of_a_zone(text):
    expected = (date(2024, 1, 31) - date(1970, 1, 1)).days + 21.5 / 24
    assert parse_dates(pa.array([text]), "mdy")[0] == pytest.approx(expected, abs=1e-9, rel=0)


def test_the_hour_of_a_far_date():
    moments = [datetime(year, 3, 1, hour) for year in (1500, 2150, 9000) for hour in range(24)]
    found = values_of(arrow_with(moments), "y", derive="y=hour(x)", features="y")
    assert found[:72].tolist() == [moment.hour for moment in moments]


@pytest.mark.parametrize(
    ("kind", "ticks"),
    [
        (pa.date32(), [2**31 - 1, 1 - 2**31, -800_000, 0]),
        (pa.timestamp("us"), [2**63 - 1, 1 - 2**63, 2**62, 0]),
        (pa.timestamp("ns", "Europe/London"), [2**63 - 1, 1 - 2**63, None, -3600 * 10**9]),
    ],
    ids=str,
)
def test_an_infinite_date_is_missing(tmp_path, kind, ticks):
    path = as_parquet(arrow_with(ticks, kind), tmp_path)
    expected = [np.nan, np.nan, np.nan, 0]
    np.testing.assert_array_equal(values_of(path, "x")[:4], expected)
    assert inventory_of(path, where="year(x) >= 1970").rows.sum() == ROWS / 4


def test_a_derived_infinite_date_is_missing():
    derive = "y=CASE WHEN x = 1 THEN DATE 'infinity' ELSE DATE '1970-01-03' END"
    found = values_of(with_column([1, 2]), "y", derive=derive, features="y")
    np.testing.assert_array_equal(found[:2], [np.nan, 2])


def test_an_early_date_in_an_unused_delta_column(tmp_path):
    deltalake = pytest.importorskip("deltalake")
    deltalake.write_deltalake(tmp_path, arrow_with([-800_000, 0], pa.date32()))
    assert inventory_of(tmp_path, exclude="x").rows.sum() == ROWS


@pytest.mark.parametrize(
    ("name", "shown_as"),
    [("t.sav", "TIME8"), ("t.sav", "DTIME11"), ("t.sav", "TIME10.1"), ("t.xpt", "TIME8.")],
)
def test_durations_are_hours(tmp_path, name, shown_as):
    library = pytest.importorskip("pyreadstat")
    hours = np.resize([2, 26.5, 150, -1, np.nan], ROWS)
    frame = clean().assign(wait=3600 * hours, day=date(1970, 1, 11))
    write = library.write_sav if name == "t.sav" else library.write_xport
    write(frame, tmp_path / name, variable_format={"wait": shown_as})
    np.testing.assert_array_equal(values_of(tmp_path / name, "wait", exclude="day"), hours)
    kept = inventory_of(tmp_path / name, where="wait > 24 AND day = '1970-01-11'", exclude="day")
    assert kept.rows.sum() == 2 * ROWS / 5


def test_durations_in_a_sheet_and_in_text(tmp_path):
    pytest.importorskip("openpyxl")
    with pd.ExcelWriter(tmp_path / "t.xlsx", engine="openpyxl") as book:
        with_column([2 / 24, 26.5 / 24, 150 / 24]).to_excel(book, index=False)
        for cell in book.sheets["Sheet1"]["G"][1:]:
            cell.number_format = "[h]:mm"
    for data in (tmp_path / "t.xlsx", with_column(["2:00", "26:30", "150:00"])):
        assert values_of(data, "x")[:3].tolist() == [2, 26.5, 150]


@pytest.mark.parametrize("save", [as_parquet, as_feather])
def test_a_category_of_integers_stays_one(tmp_path, save):
    from_pandas = pa.table(with_column([10, 20, 70]).astype({"x": "category"}))
    for table in (from_pandas, from_pandas.replace_schema_metadata()):
        (feature,) = inventory_of(save(table, tmp_path), features="x").categorical
        assert feature.levels == ("10", "20", "70")


@pytest.mark.parametrize("save", [as_parquet, as_feather])
@pytest.mark.parametrize(
    ("values", "levels"),
    [
        (pd.period_range("2020-01", periods=2, freq="M"), ("2020-01", "2020-02")),
        (pd.interval_range(0.0, 20.0, 2), ("(0.0, 10.0]", "(10.0, 20.0]")),
    ],
    ids=["periods", "intervals"],
)
def test_periods_and_intervals_are_read_as_printed(tmp_path, save, values, levels):
    frame = clean().assign(x=values.array.take(np.resize([0, 1, -1], ROWS), allow_fill=True))
    for data in (frame, save(pa.table(frame), tmp_path)):
        (feature,) = inventory_of(data, features="x").categorical
        assert feature.levels == levels


def test_a_process_that_has_made_no_period_reads_one(tmp_path):
    pd.DataFrame({"x": pd.period_range("2020", periods=1, freq="Y")}).to_parquet(tmp_path / "t")
    script = (
        "import sys, fsspec; from sddist.tables.files import File;"
        "from sddist.tables.formats.arrow import Parquet;"
        "from sddist.tables.parsing.cells import plain;"
        "table = Parquet(File.at(fsspec.filesystem('file'), sys.argv[1]));"
        "print(plain(next(table.stretches([0], None)[0].read(9))[0])[0])"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script, tmp_path / "t"]).strip() == b"2020"
    )


def test_uuids_are_units(tmp_path):
    ids = [uuid.UUID(int=2**127 + 255 * number) for number in range(200)]
    table = arrow_with([each.bytes for each in ids], pa.uuid())
    assert plain(table["x"].combine_chunks())[1].as_py() == str(ids[1])
    for data in (as_parquet(table, tmp_path), with_column(ids)):
        assert inventory_of(data, unit="x").stratum_units.tolist() == [200]


@pytest.mark.parametrize("name", ["t.sav", "t.xpt"])
def test_the_encodings_that_are_suggested(tmp_path, name):
    library = pytest.importorskip("pyreadstat")
    write = library.write_sav if name == "t.sav" else library.write_xport
    write(clean().replace("007", "Do~a"), tmp_path / name)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes().replace(b"Do~a", b"Do\xf1a"))
    assert_refused(tmp_path / name, "--encoding")
    for encoding in ("latin-1", "cp1252", "Windows-1252"):
        assert "Doña" in inventory_of(tmp_path / name, encoding=encoding).locations


@pytest.mark.parametrize("save", [as_parquet, as_feather])
def test_text_that_is_not_utf8_is_refused(tmp_path, save):
    text = pa.array([b"Do\xf1a", b"York"] * 400).view(pa.string())
    assert_refused(save(pa.table(clean()).append_column("x", text), tmp_path), "UTF8")
