"""Every format gives the clean table's ranking."""

import sys
import zipfile

import dask.dataframe as dd
import fsspec
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest

from tests.tables.samples import (
    assert_ranks_as,
    assert_refused,
    clean,
    inventory_of,
    saved,
    warnings_of,
    written,
)


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".xz", ".zip"])
@pytest.mark.parametrize(("name", "separator"), [("t.csv", ","), ("T.TSV", "\t")])
def test_text_files_plain_and_compressed(tmp_path, name, separator, suffix):
    assert_ranks_as(saved(clean(), tmp_path, name + suffix, sep=separator))


def test_zstandard(tmp_path):
    with pa.output_stream(tmp_path / "t.csv.zst") as out:
        out.write(clean().to_csv(index=False).encode())
    assert_ranks_as(tmp_path / "t.csv.zst")


@pytest.mark.parametrize("name", ["t.parquet", "no_suffix"])
def test_parquet(tmp_path, name):
    clean().sample(frac=1, random_state=0).to_parquet(tmp_path / name, row_group_size=70)
    assert_ranks_as(tmp_path / name)


def test_row_groups_with_dictionaries_of_their_own(tmp_path):
    frame = clean().assign(county=[f"c{row // 2:03}" for row in range(800)])
    parts = [
        pa.table(frame[i : i + 200].reset_index(drop=True).astype({"county": "category"}))
        for i in range(0, 800, 200)
    ]
    with pyarrow.parquet.ParquetWriter(tmp_path / "t.parquet", parts[0].schema) as writer:
        for part in parts:
            writer.write_table(part)
    for data in (tmp_path / "t.parquet", pa.concat_tables(parts), parts):
        assert inventory_of(data).locations == tuple(frame["county"].unique())


def test_links_are_followed(tmp_path):
    saved(clean()[:400], tmp_path, "store/a/a.csv")
    (tmp_path / "table").mkdir()
    (tmp_path / "table/a").symlink_to(tmp_path / "store/a")
    (tmp_path / "table/b.csv").symlink_to(saved(clean()[400:], tmp_path, "store/b.csv"))
    assert_ranks_as(tmp_path / "table")


def test_hive_folders_stay_text(tmp_path):
    root = tmp_path / "run=3" / "table"
    clean().to_parquet(root, partition_cols=["county", "stage"])
    (root / "_SUCCESS").touch()
    assert_ranks_as(root)
    assert_ranks_as(f"{root}/*/*/*.parquet")
    assert_ranks_as(sorted(root.rglob("*.parquet")))
    assert inventory_of(root / "county=007").locations == ("007",)


def test_hive_folders_with_escapes_and_nulls(tmp_path):
    frame = clean().replace({"county": {"007": "a/b c", "NA": None}})
    frame.to_parquet(tmp_path / "t", partition_cols=["county"])
    assert_ranks_as(tmp_path / "t", frame)


def test_feather(tmp_path):
    table = pa.table(clean().iloc[:, ::-1].assign(note="x"))
    pyarrow.feather.write_feather(table, tmp_path / "t.feather", chunksize=90)
    assert_ranks_as(tmp_path / "t.feather", exclude="note")


def test_sas_transport(tmp_path):
    pytest.importorskip("pyreadstat").write_xport(clean(), str(tmp_path / "t.xpt"))
    assert_ranks_as(tmp_path / "t.xpt")


def test_excel_finds_the_sheet_and_the_table_on_it(tmp_path):
    pytest.importorskip("openpyxl")
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"about": ["a registry"]}).to_excel(book, sheet_name="Notes")
        clean().to_excel(book, sheet_name="Data", startrow=2, index=False)
        sheet = book.sheets["Data"]
        sheet["A1"], sheet["A806"] = "Deaths by county", "Source: the registry"
        for cell in sheet["A"]:
            if cell.value == "01001":
                cell.value, cell.number_format = 1001, "00000"
    assert_ranks_as(tmp_path / "t.xlsx")


def test_excel_asks_which_of_two_like_sheets(tmp_path):
    pytest.importorskip("openpyxl")
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        clean().head(50).to_excel(book, sheet_name="Pilot", index=False)
        clean().to_excel(book, sheet_name="Main", index=False)
    assert_refused(tmp_path / "t.xlsx", "t.xlsx", "'Pilot', 'Main'", "--sheet")
    assert_refused(tmp_path / "t.xlsx", "Did you mean 'Main'", sheet="Mian")
    assert_ranks_as(tmp_path / "t.xlsx", sheet="main")


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [
        ("t.xlsx", "openpyxl", "excel"),
        ("t.sav", "pyreadstat", "spss"),
        ("t.sas7bdat", "pyreadstat", "sas"),
    ],
)
def test_a_missing_extra_is_named(tmp_path, monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    assert_refused(written("x", tmp_path, name), name, f"sddist[{extra}]")


@pytest.mark.parametrize(
    "convert",
    [
        pa.table,
        lambda frame: dd.from_pandas(frame, npartitions=3),
        lambda frame: frame.set_index("county"),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype(object),
        lambda frame: frame.astype({"county": "category", "stage": "category", "died": bool}),
        lambda frame: frame.astype({"age": object}).fillna({"age": "n/a"}),
        lambda frame: [frame[:300], pa.table(frame[300:].reset_index(drop=True))],
    ],
)
def test_tables_in_python(convert):
    assert_ranks_as(convert(clean()))


def test_a_url(tmp_path):
    with fsspec.open(f"memory://{tmp_path.name}/t.parquet", "wb") as out:
        clean().to_parquet(out)
    assert_ranks_as(f"memory://{tmp_path.name}")


def test_files_of_several_formats_and_column_orders(tmp_path):
    frame = clean()
    saved(frame[:200], tmp_path, "a.csv")
    saved(frame[200:500].iloc[:, ::-1].rename(columns=str.upper), tmp_path, "b.csv", sep=";")
    frame[500:].to_parquet(tmp_path / "c.parquet")
    saved(frame[:0], tmp_path, "header_only.csv")
    written("about", tmp_path, "README.md")
    assert_ranks_as([tmp_path, tmp_path / "a.csv"])
    assert "README.md" in warnings_of(tmp_path)


@pytest.mark.parametrize("name", ["t.parquet", "t.feather", "t.dta", "t.xlsx", "t.sav", "t.csv.gz"])
def test_a_truncated_file(tmp_path, name):
    path, frame = tmp_path / name, clean()
    if name == "t.sav":
        pytest.importorskip("pyreadstat").write_sav(frame, str(path))
    else:
        family = {".dta": "stata", ".xlsx": "excel", ".gz": "csv"}.get(path.suffix, path.suffix[1:])
        getattr(frame, f"to_{family}")(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert_refused(path, name, "truncated")


def test_an_archive_of_two_files_is_not_half_read(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        for name in ("a.csv", "b.csv"):
            archive.writestr(name, clean().to_csv(index=False))
    assert_refused(tmp_path / "t.zip", "t.zip", "2 files")


def test_input_that_is_not_there(tmp_path):
    assert_refused(tmp_path, "holds no table")
    saved(clean(), tmp_path)
    assert_refused(tmp_path / "tabel.csv", "no file", "Did you mean 'table.csv'")
    assert_refused(f"{tmp_path}/*.parquet", "no file")
    assert_refused(42, "not int")
