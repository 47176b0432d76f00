from datetime import date, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.tables.samples import assert_ranks_as, clean, values_of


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
