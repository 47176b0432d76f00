"""A Delta table gives its current rows by any route, and Iceberg and Hudi are refused by any."""

import json
import os
import struct
import sys
import zlib
from uuid import UUID, uuid4

import fsspec
import pyarrow as pa
import pytest

from sddist.spec import Spec
from sddist.tables import open_table
from sddist.tables.formats import delta
from tests.tables.samples import ROLES, assert_ranks_as, assert_refused, clean

deltalake = pytest.importorskip("deltalake")


def write(path, frame, **how):
    deltalake.write_deltalake(path, pa.Table.from_pandas(frame, preserve_index=False), **how)
    return path


@pytest.fixture
def table(tmp_path):
    for frame in clean(900), clean(700), clean():
        write(tmp_path / "lake/t 1", frame, mode="overwrite", partition_by=["stage"])
    return tmp_path / "lake/t 1"


@pytest.mark.parametrize("route", ["", "/..", "/*", "/*/*.parquet", "/../**/*.parquet"])
def test_any_route_gives_the_current_rows(table, route):
    assert_ranks_as(os.path.normpath(f"{table}{route}"))
    assert not open_table(os.path.normpath(f"{table}{route}"), Spec.build(ROLES)).warnings


def test_files_that_the_shell_listed_a_subfolder_and_a_link(table, tmp_path):
    assert_ranks_as(sorted(table.glob("*/*.parquet")))
    (tmp_path / "link").symlink_to(table / "stage=II")
    for route in table / "stage=II", tmp_path / "link":
        assert_ranks_as(route, clean().query("stage == 'II'"))


def test_the_version_is_the_fingerprint(table):
    def fingerprint():
        return open_table(table, Spec.build(ROLES)).fingerprint

    before = fingerprint()
    for path in table.rglob("*.parquet"):
        os.utime(path, (0, 0))
    assert fingerprint() == before
    deltalake.DeltaTable(table).delete("age > 80")
    assert fingerprint() != before
    assert_ranks_as(table, clean().query("not age > 80"))


def test_a_dead_file_and_a_lost_one_are_refused(table):
    live = {uri.rpartition("/")[2] for uri in deltalake.DeltaTable(table).file_uris()}
    dead, *_, lost = sorted(table.rglob("*.parquet"), key=lambda path: path.name in live)
    assert_refused(dead, "still in the Delta table")
    lost.unlink()
    assert_refused(table, lost.name)


def test_an_added_column_is_missing_in_older_files(tmp_path):
    frame = clean().replace({"county": {"007": "a/b c%", "NA": None}})
    write(tmp_path, frame[:300].drop(columns="income"), partition_by=["county"])
    write(tmp_path, frame[300:], mode="append", schema_mode="merge")
    assert_ranks_as(tmp_path, frame.assign(income=frame["income"][300:]))


def commit(table, *actions):
    (table / f"_delta_log/{1:020}.json").write_text("\n".join(map(json.dumps, actions)))


def first_commit(table):
    lines = (table / f"_delta_log/{0:020}.json").read_text().splitlines()
    return {name: action for line in lines for name, action in json.loads(line).items()}


def requiring(feature):
    versions = {"minReaderVersion": 3, "minWriterVersion": 7}
    return {"protocol": versions | {"readerFeatures": [feature], "writerFeatures": [feature]}}


def mark_deleted(table, vector):
    added = first_commit(table)["add"]
    removed = {"path": added["path"], "dataChange": True, "deletionTimestamp": 0}
    marked = added | {"deletionVector": vector}
    commit(table, requiring("deletionVectors"), {"remove": removed}, {"add": marked})


def test_rows_in_a_deletion_vector_are_left_out(tmp_path, monkeypatch):
    # deltalake writes none, so this is a bitmap of six rows, in the protocol's encoding.
    rows = [3, 4, 7, 11, 18, 29]
    bitmap = "^Bg9^0rr910000000000iXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L"
    vector = {"storageType": "i", "pathOrInlineDv": bitmap, "sizeInBytes": 44, "cardinality": 6}
    small_groups = deltalake.WriterProperties(max_row_group_size=8)
    table = write(tmp_path / "t 1", clean(), writer_properties=small_groups)
    mark_deleted(table, vector)
    assert_ranks_as(table, clean().drop(rows))
    monkeypatch.setattr("sddist.tables.source.PIECE_ROWS", 20)
    assert_ranks_as(table, clean().drop(rows))


def uploaded(table):
    """Copy a table to storage that only fsspec knows, as it alone may know a bucket's settings."""
    fsspec.filesystem("memory").put(str(table), url := f"memory://{uuid4()}/t", recursive=True)
    return url


def test_a_remote_log_is_fetched_by_fsspec_from_its_last_checkpoint(table):
    deltalake.DeltaTable(table).create_checkpoint()
    deltalake.DeltaTable(table).delete("age > 80")
    url = uploaded(table)
    assert_ranks_as(url, clean().query("not age > 80"))
    fetched = delta._current_log(*fsspec.url_to_fs(url))
    assert [path[-7:] for path in fetched if path.endswith(".json")] == ["02.json", "03.json"]


def test_a_remote_file_of_deletion_vectors(tmp_path):
    table, rows = write(tmp_path / "t", clean()), [3, 4, 7]
    # The protocol's number, one 32-bit bitmap under the key 0, and its one container of rows.
    bitmap = struct.pack("<IQIIIHHI3H", 1681511377, 1, 0, 12346, 1, 0, 2, 16, *rows)
    stored = struct.pack(">BI", 1, len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    (table / "ab").mkdir()
    (table / f"ab/deletion_vector_{UUID(int=0)}.bin").write_bytes(stored)
    vector = {"storageType": "u", "pathOrInlineDv": "ab" + "0" * 20, "offset": 1}
    mark_deleted(table, vector | {"sizeInBytes": len(bitmap), "cardinality": 3})
    assert_ranks_as(uploaded(table), clean().drop(rows))


def test_renamed_and_dropped_columns(tmp_path):
    old = clean().rename(columns={"age": "years", "county": "place"}).assign(dropped=range(800))
    metadata = first_commit(write(tmp_path, old, partition_by=["place"]))["metaData"]
    schema = json.loads(metadata["schemaString"])
    del schema["fields"][-1]
    for number, (field, name) in enumerate(zip(schema["fields"], clean(), strict=True)):
        mapping = {"physicalName": field["name"], "id": number + 1}
        field["metadata"] = {f"delta.columnMapping.{k}": v for k, v in mapping.items()}
        field["name"] = name
    mode = {"delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": "7"}
    metadata |= {"schemaString": json.dumps(schema), "partitionColumns": ["county"]}
    commit(tmp_path, requiring("columnMapping"), {"metaData": metadata | {"configuration": mode}})
    assert_ranks_as(tmp_path)


def test_a_feature_that_is_not_known_is_refused(tmp_path):
    commit(write(tmp_path, clean()), requiring("rowShuffling"))
    assert_refused(tmp_path, "rowShuffling", "Export it")


def test_a_missing_extra_is_named(table, monkeypatch):
    monkeypatch.setitem(sys.modules, "deltalake", None)
    assert_refused(table, "sddist[delta]")


@pytest.mark.parametrize(
    "route", ["", "/t", "/t/data", "/*/data/*/*.parquet", "/t/data/a/p.parquet"]
)
@pytest.mark.parametrize(
    ("kind", "marker"),
    [("Iceberg", "metadata/00001-a.metadata.json"), ("Hudi", ".hoodie/hoodie.properties")],
)
def test_iceberg_and_hudi_are_refused(tmp_path, route, kind, marker):
    for name in "data/a/p.parquet", marker:
        (tmp_path / "t" / name).parent.mkdir(parents=True)
    (tmp_path / "t" / marker).write_text("{}")
    clean().to_parquet(tmp_path / "t/data/a/p.parquet")
    assert_refused(f"{tmp_path}{route}", kind, "deleted rows")


def test_a_folder_named_metadata_is_no_iceberg(tmp_path):
    (tmp_path / "metadata").mkdir()
    (tmp_path / "metadata/about.json").write_text("{}")
    clean().to_parquet(tmp_path / "t.parquet")
    assert_ranks_as(tmp_path / "t.parquet")
