"""Text files as people save them."""

import csv
import gzip
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

from sddist.spec import Spec
from sddist.tables import open_table, source
from sddist.tables.formats.dialect import Dialect
from tests.tables.samples import (
    ROLES,
    advised,
    assert_ranks_as,
    assert_refused,
    clean,
    inventory_of,
    ledger_of,
    saved,
    values_of,
    written,
)

TEXT = clean().to_csv(index=False, lineterminator="\n")
LINES = TEXT.splitlines(keepends=True)


@pytest.mark.parametrize(
    "how",
    [
        {"sep": ";"},
        {"sep": "\t"},
        {"sep": "|"},
        {"sep": ";", "decimal": ","},
        {"decimal": ","},
        {"encoding": "utf-8-sig"},
        {"encoding": "utf-8-sig", "quoting": csv.QUOTE_ALL},
        {"lineterminator": "\r\n"},
        {"lineterminator": "\r"},
    ],
    ids=str,
)
def test_dialects(tmp_path, how):
    assert_ranks_as(saved(clean(), tmp_path, **how))


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("Deaths, by county\nMade in May; draft\n\n" + TEXT, id="titles"),
        pytest.param("county,,,,,\n,,,,,\n" + TEXT, id="padded titles"),
        pytest.param("sep=;\n" + TEXT.replace(",", ";"), id="Excel's hint"),
        pytest.param(
            "".join([*LINES[:9], "\n,,,,,\n  \n,,\n", *LINES[9:], "\n\n"]), id="empty rows"
        ),
        pytest.param(TEXT + "\nSource: the registry\nDraft,,,,,\n", id="footnotes"),
        pytest.param(TEXT + '"---"\n"Dataset: A, B"\n"---"\nCaveats:\n', id="notes below a rule"),
        pytest.param(TEXT + "---,,,,,\nCaveats:,,,,,\n", id="the same from a spreadsheet"),
        pytest.param(TEXT.rstrip(), id="no last newline"),
        pytest.param(TEXT.replace("\n", ",\n"), id="trailing separators"),
        pytest.param(TEXT.replace(",", " , "), id="padded cells"),
        pytest.param(clean().to_csv(), id="pandas' index"),
    ],
)
def test_layouts(tmp_path, text):
    assert_ranks_as(written(text, tmp_path))


def test_empty_rows_and_footnotes_are_counted(tmp_path):
    text = "".join([*LINES[:9], ",,,,,\n", *LINES[9:], "\nSource: the registry\n"])
    rows = ledger_of(written(text, tmp_path))["rows"]
    assert rows == {"read": 802, "used": 800, "left_out": {"empty row or footnote": 2}}


QUESTIONS = ",".join(f"If you refused before then give the {name}" for name in clean()) + "\n"
IDENTIFIERS = ",".join(f'"{{""ImportId"":""QID{number}""}}"' for number in range(6)) + "\n"


@pytest.mark.parametrize("more", [QUESTIONS + IDENTIFIERS, ",,,years,dollars,\n\n", LINES[0]])
def test_more_header_under_the_header(tmp_path, more):
    paths = [written("".join(["A survey\n", LINES[0], more, *LINES[1:]]), tmp_path)]
    if find_spec("openpyxl"):
        paths.append(tmp_path / "t.xlsx")
        lines = csv.reader(paths[0].read_text().splitlines())
        rows = [line + [None] * (6 - len(line)) for line in lines]
        pd.DataFrame(rows).to_excel(paths[1], index=False, header=False)
    for path in paths:
        (count,) = advised(assert_refused(path, "more header"), "--header-rows")
        assert np.array_equal(values_of(path, "income", header_rows=int(count)), clean()["income"])


def test_header_rows_skips_no_data(tmp_path):
    written("".join([LINES[0], QUESTIONS, *LINES[1:400]]), tmp_path, "a.csv")
    written("".join([LINES[0], *LINES[400:]]), tmp_path, "b.csv")
    assert_refused(tmp_path, "b.csv", "would skip a row of data", header_rows=2)


@pytest.mark.parametrize(
    ("row", "options"),
    [
        ("Loving,Black,1,Suppressed,Suppressed,IV\n", {"na": "Suppressed"}),
        ("Loving,Other,,?,N/A,IV\n", {}),
        (QUESTIONS, {"where": "died <> 'If you refused before then give the died'"}),
    ],
)
def test_a_first_row_that_is_data_or_is_dealt_with(tmp_path, row, options):
    path = written("".join([LINES[0], row, *LINES[1:]]), tmp_path)
    assert inventory_of(path, **options).rows.sum() >= 800


def test_options_override_what_is_found(tmp_path):
    assert_refused(saved(clean(), tmp_path, sep="~"), "no column 'county'", "--separator")
    assert_ranks_as(saved(clean(), tmp_path, sep="~"), separator="~")
    assert_ranks_as(saved(clean(), tmp_path, sep="\t"), separator="tab")
    path = written("a title\n" * 150 + TEXT, tmp_path)
    assert_refused(path, "--skip-rows")
    assert_ranks_as(path, skip_rows=150)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_need_naming(tmp_path, encoding):
    frame = clean().replace("007", "Doña Ana")
    path = saved(frame, tmp_path, encoding=encoding)
    assert_refused(path, "table.csv", "--encoding")
    assert_ranks_as(path, frame, encoding=encoding)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("".join([*LINES[:99], "007,White,1,50,2,5,I\n", *LINES[99:]]), ["line 100", "7 fields"]),
        ("".join([*LINES[:99], "007,White,1\n", *LINES[99:]]), ["line 100", "'007,White,1'"]),
        (TEXT + "00", ["line 802", "truncated"]),
        (TEXT + '007,White,1,50,2.5,"I', ["line 802", "quote"]),
        (
            "".join([*LINES[:9], '007,White,1,5,2,"I\n', *LINES[9:], '7,White,1,5,2,"I"\n']),
            ["line 10 "],
        ),
        (LINES[0], ["no usable rows"]),
        ("", ["no usable rows"]),
    ],
    ids=["long", "short", "cut", "cut in a quote", "stray quote", "header only", "empty"],
)
def test_broken_files(tmp_path, text, words):
    assert_refused(written(text, tmp_path), "table.csv", *words)


@pytest.fixture
def large(monkeypatch):
    """A table of many pieces, whose notes hold newlines, quotes and separators."""
    monkeypatch.setattr(source, "PIECE_ROWS", 2_000)
    notes = ['5" tall', "one\ntwo, three\n\nfour", "Doña", 'said ""\r\n"no"', ""]
    return clean(20_000).assign(note=np.resize(notes, 20_000))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_a_large_file_is_read_in_parallel_across_quoted_newlines(tmp_path, large, encoding):
    path = saved(large, tmp_path, encoding=encoding)
    bundles = open_table(path, Spec.build(ROLES | {"encoding": encoding})).bundles()
    assert len(bundles) > 3
    assert sum(len(batch) for bundle in bundles for batch in bundle.batches()) == len(large)
    assert np.array_equal(values_of(path, "income", encoding=encoding), large["income"])


def test_quoted_newlines_rank_as_the_clean_table(tmp_path, large):
    assert_ranks_as(saved(large, tmp_path), large)


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz"])
def test_quoted_lines_that_look_like_rows_are_not_rows(tmp_path, large, name):
    frame = large[:3_000].assign(note="007,White,1,50,2.5,I,x\n" * 12)
    assert np.array_equal(values_of(saved(frame, tmp_path, name), "income"), frame["income"])


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz"])
def test_faults_deep_in_a_large_file(tmp_path, large, name):
    text = large.drop(columns="note").to_csv(index=False).encode()
    pack = gzip.compress if name.endswith("gz") else bytes
    assert_refused(written(pack(text + b"1,2\n"), tmp_path, name), "line 20,002")
    assert_refused(written(pack(text + b"\xf1,White,1,5,2,I\n"), tmp_path, name), "--encoding")


@pytest.mark.parametrize(
    ("block", "is_whole"),
    [
        (b'a,"b\nc"\n', True),
        (b'5" tall,b\n', True),
        (b'"Big" Joe,"a ""b"""\r\n', True),
        (b'a,"b\n', False),
        (b'a,"b""\n', False),
        (b'a,"b\nc,"d"\n', False),
    ],
)
def test_an_open_quote_is_seen(block, is_whole):
    assert Dialect(",", ["x", "y"], "").is_whole(block) == is_whole


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz"])
@pytest.mark.parametrize(("columns", "length"), [(1, 400_000), (2_000, 200)])
def test_a_very_long_header(tmp_path, name, columns, length):
    questions = {f"{number}".ljust(length, "é"): 1 for number in range(columns)}
    frame = pd.DataFrame(questions, index=range(800)).join(clean())
    assert_ranks_as(saved(frame, tmp_path, name), features="age,income,stage")


def test_very_long_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("sddist.tables.source.PIECE_ROWS", 20)
    frame = clean(100).assign(notes="a, b " * 60_000)
    assert_ranks_as(saved(frame, tmp_path), clean(100), exclude="notes")
