import os
import subprocess
import sys
from datetime import date, datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sddist.tables.parsing.dates import as_written
from tests.tables.samples import assert_ranks_as, assert_refused, clean, values_of


@pytest.mark.parametrize("day", [date(9999, 12, 31), date(1, 1, 1)])
def test_sparks_far_dates_do_not_wrap_around(tmp_path, day):
    days = [day, date(2024, 1, 31)] * 400
    times = pa.array([datetime(*each.timetuple()[:3]) for each in days], pa.timestamp("us"))
    table = pa.table(clean()).append_column("until", times)
    pq.write_table(table, tmp_path / "t.parquet", flavor="spark", store_schema=False)
    assert pq.read_metadata(tmp_path / "t.parquet").schema[6].physical_type == "INT96"
    expected = [(each - date(1970, 1, 1)).days for each in days]
    assert values_of(tmp_path / "t.parquet", "until").tolist() == expected


@pytest.mark.parametrize("writer", ["write_ipc", "write_parquet", None])
def test_categoricals_from_polars(tmp_path, writer):
    polars = pytest.importorskip("polars")
    frame = clean().replace({"stage": {"III": None}})
    kinds = {"county": polars.Categorical, "stage": polars.Enum(["II", "I", "unused"])}
    data = polars.from_pandas(frame).cast(kinds)
    if writer:
        getattr(data, writer)(data := tmp_path / "table")
    assert_ranks_as(data, frame)


def zoned(folder, zone):
    noons = pa.array([datetime(2024, 1, 1, 12), datetime(2024, 7, 1, 12)] * 400)
    table = pa.table(clean()).append_column("x", noons.cast(pa.timestamp("us", zone)))
    pq.write_table(table, folder / "t.parquet")
    return folder / "t.parquet"


def test_a_clock_may_leave_the_calendar():
    moments = pa.array([datetime(9999, 12, 31, 23, 30), datetime(9999, 12, 31), None])
    in_berlin = as_written(moments.cast(pa.timestamp("us", "Europe/Berlin")))
    assert in_berlin.to_pylist() == [None, datetime(9999, 12, 31, 1), None]


def test_a_zone_that_is_not_known_is_named(tmp_path):
    assert_refused(zoned(tmp_path, "Mars/Olympus"), "t.parquet", "'x'", "zone 'Mars/Olympus'")


def test_zones_and_pandas_types_in_a_new_process_on_a_system_without_zones(tmp_path):
    pytest.importorskip("tzdata")
    clean().assign(x=pd.period_range("2020-01", periods=2, freq="M").repeat(400)).to_parquet(
        tmp_path / "periods.parquet"
    )
    script = (
        "from tests.tables.samples import *\n"
        f"print(inventory_of({str(tmp_path / 'periods.parquet')!r}).categorical[-1].levels)\n"
        f"print((values_of({str(zoned(tmp_path, 'US/Eastern'))!r}, 'x')[:2] % 1 * 24).round())"
    )
    without_zones = os.environ | {"PYTHONTZPATH": "", "TZDIR": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", script], env=without_zones, text=True)
    assert printed.splitlines() == ["('2020-01', '2020-02')", "[7. 8.]"]
