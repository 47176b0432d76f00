"""Folders and patterns as they really are: markers, empty parts, copies and earlier results."""

import gzip
import ntpath
import os
from types import SimpleNamespace

import pandas as pd
import pytest

import sddist
from sddist.spec import Spec
from sddist.tables import open_table
from tests.tables.samples import (
    COUNTIES,
    ROLES,
    assert_ranks_as,
    assert_refused,
    clean,
    inventory_of,
    saved,
    warnings_of,
)

SPEC = Spec.build(ROLES)


@pytest.mark.parametrize("pattern", ["", "/*", "/**/part*"])
def test_markers_and_empty_parts_are_passed_over(tmp_path, pattern):
    clean()[:400].to_parquet(tmp_path / "part-0.parquet")
    clean()[400:].to_parquet(tmp_path / "part-1.parquet")
    clean()[:0].to_parquet(tmp_path / "part-2.parquet")
    pd.DataFrame().to_parquet(tmp_path / "part-3.parquet")
    for name in "part-4.parquet", "part-5", "part-6.csv.gz", "part_$folder$", "year=1_$folder$":
        (tmp_path / name).touch()
    (tmp_path / "part-7.csv.gz").write_bytes(gzip.compress(b"\n"))

    assert_ranks_as(f"{tmp_path}{pattern}")
    (warning,) = open_table(f"{tmp_path}{pattern}", SPEC).warnings
    assert (warning.code, len(warning.fields["names"])) == ("empty_files", 5)


def test_empty_files_alone_are_refused(tmp_path):
    (tmp_path / "t.csv").touch()
    assert_refused(tmp_path, "t.csv", "is empty")


def test_folders_with_brackets_are_no_part_of_a_pattern(tmp_path):
    saved(clean(), tmp_path, "data [1]/_new [a-z]/2024/t.csv")
    saved(clean(), tmp_path, "data 1/_new a/2024/t.csv")
    assert_ranks_as(f"{tmp_path}/data [1]/_new [a-z]/202[34]/*.csv")


def test_folder_columns_survive_windows_paths(tmp_path, monkeypatch):
    clean().to_parquet(tmp_path / "t", partition_cols=["county"])
    with monkeypatch.context() as patch:  # Windows is not at hand: only its backslashes are
        patch.setattr(os, "path", SimpleNamespace(**vars(os.path) | {"normpath": ntpath.normpath}))
        source = open_table(tmp_path / "t", SPEC)
    assert [table.constants["county"] for table in source.tables] == COUNTIES


@pytest.mark.parametrize(("pattern", "out"), [("", "out"), ("", "."), ("/**/*.csv", "a/b")])
def test_a_result_within_the_input_is_not_read(tmp_path, pattern, out):
    saved(clean(), tmp_path)
    sddist.rank(f"{tmp_path}{pattern}", **ROLES).save(tmp_path / out)
    assert_ranks_as(f"{tmp_path}{pattern}")
    assert not open_table(f"{tmp_path}{pattern}", SPEC).warnings


COPIES = {
    "table.parquet": pd.DataFrame.to_parquet,
    "table.csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "export.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "stata/other name.dta": lambda frame, path: frame.to_stata(path, write_index=False),
}


@pytest.mark.parametrize("name", COPIES)
def test_one_table_in_two_formats_is_refused(tmp_path, name):
    saved(clean(), tmp_path)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    COPIES[name](clean().iloc[:, ::-1], tmp_path / name)
    message = assert_refused(tmp_path, "table.csv", name, "counted twice")
    assert_ranks_as(f"{tmp_path}/**/{message.split(chr(39))[-2]}")


@pytest.mark.parametrize("partitions", [None, ["stage"]])
def test_a_copy_in_another_order_is_warned_of_by_its_name(tmp_path, partitions):
    saved(clean(), tmp_path)
    clean()[::-1].to_parquet(tmp_path / "table.parquet", partition_cols=partitions, index=False)
    assert "named like one table in two formats" in warnings_of(tmp_path)


def test_different_tables_that_begin_alike_by_chance_are_not_copies(tmp_path):
    alike = clean(600).assign(county="007", race="White", died=0)
    saved(pd.concat([alike, clean()[:400]]), tmp_path, "2023.csv")
    pd.concat([alike, clean()[400:]]).to_parquet(tmp_path / "2024.parquet", index=False)
    assert "two formats" not in warnings_of(tmp_path)


@pytest.fixture
def years(tmp_path, monkeypatch):
    """Two years of rows, and a way to lock a folder that binds the superuser too."""
    saved(clean()[:400], tmp_path, "2023/a/t.csv")
    saved(clean()[400:], tmp_path, "2024/a/t.csv")
    (tmp_path / "private").mkdir()
    scandir = os.scandir

    def lock(name):
        def guarded(path):
            if str(path) == str(tmp_path / name):
                raise PermissionError(13, "Permission denied", path)
            return scandir(path)

        monkeypatch.setattr(os, "scandir", guarded)

    return lock


@pytest.mark.parametrize("locked", ["2024", "2024/a"])
@pytest.mark.parametrize("pattern", ["", "/*", "/*/*/*.csv", "/**/*.csv", "/20??/a/t.csv"])
def test_a_folder_that_may_not_be_listed_is_refused(tmp_path, years, locked, pattern):
    assert inventory_of(f"{tmp_path}{pattern}").rows.sum() == 800
    years(locked)
    assert_refused(f"{tmp_path}{pattern}", "Permission denied", locked)


def test_one_that_the_pattern_does_not_reach_is_not(tmp_path, years):
    years("private")
    assert inventory_of(f"{tmp_path}/20*/*/*.csv").rows.sum() == 800


@pytest.mark.parametrize("pattern", ["/*/*.csv", "/**/*.csv"])
def test_a_pattern_follows_links_but_no_loop(tmp_path, pattern):
    saved(clean()[:400], tmp_path, "table/a/t.csv")
    (tmp_path / "table/b").symlink_to(saved(clean()[400:], tmp_path, "elsewhere/t.csv").parent)
    (tmp_path / "table/a/loop").symlink_to(tmp_path / "table")
    assert inventory_of(f"{tmp_path}/table{pattern}").rows.sum() == 800
