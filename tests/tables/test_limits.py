"""Outsize input is refused, by a process whose memory and processor time are capped."""

import json
import subprocess
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sddist.tables import limits
from sddist.tables.study import sql
from tests.tables.samples import assert_refused, clean, inventory_of, read_all, saved, with_column

TEXT = clean().to_csv(index=False, lineterminator="\n").encode()
MEGABYTE = 1_000_000

CAPPED = """
import json, re, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (4_000_000_000,) * 2)  # allocators reserve much more
resource.setrlimit(resource.RLIMIT_CPU, (60,) * 2)
from tests.tables.samples import assert_refused
for path, options in json.load(sys.stdin):
    print(path, str(options)[:80], flush=True)
    message = assert_refused(path, "limit", **options)
    assert len(message) < 1000, message[:1000]
    peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
    assert peak < 1_000_000, f"{peak:,} kB"
"""


def assert_refused_under_caps(cases):
    if sys.platform != "linux":
        pytest.skip("the caps are those of Linux")
    given = json.dumps(cases, default=str)
    done = subprocess.run([sys.executable, "-c", CAPPED], input=given, text=True, check=False)
    assert done.returncode == 0


def nested(template, depth, innermost="age"):
    text = innermost
    for _ in range(depth):
        text = template.replace("@", text)
    return text


def zipped(path, before, after, megabytes):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("t.csv", "w") as member,
    ):
        member.write(before)
        for _ in range(megabytes):
            member.write(b"x" * MEGABYTE)
        member.write(after)
    return path


def test_outsize_files_and_expressions(tmp_path):
    huge = "x" * 30 * MEGABYTE
    rows = TEXT + TEXT.partition(b"\n")[2] * 20
    (tmp_path / "late.csv").write_bytes(rows + huge.encode() + b",White,1,50,2.5,I\n" + TEXT[-300:])
    (tmp_path / "quoted.csv").write_bytes(
        rows + b'"' + b"x\n" * 15 * MEGABYTE + b'",White,1,5,2,I\n'
    )
    table = pa.table(clean())
    pq.write_table(table.set_column(0, "county", [[huge] + ["a"] * 799]), tmp_path / "t.parquet")
    files = [
        zipped(tmp_path / "line.zip", b"", b"", 300),
        zipped(tmp_path / "late.zip", rows, b",White,1,50,2.5,I\n", 50),
        *(tmp_path / name for name in ("late.csv", "quoted.csv", "t.parquet")),
    ]
    expressions = [
        "len(range(1000000000))",
        "len(generate_series(0, income::BIGINT * 1000))",
        "len(list_resize([age], 1000000000))",
        "len(flatten(repeat([range(1000)], 10000)))",
        "length(repeat('x', 2000000000))",
        "length(lpad(race, income::INT * 10000, 'x'))",
        "length(printf('%999999999d', 1))",
        "repeat(race, 1000)",
        f"length({nested('repeat(@, 100)', 6, 'race')})",
        "length(" + nested("replace(@, 'i', 'iiiiiiiiii')", 12, "race") + ")",
        f"length({nested('hex(@)', 40, 'race')})",
        f"length({nested('[@]::VARCHAR', 40, 'race')})",
        nested("nullif(@, 1)", 40),
        nested("(1 / @)", 40),
        nested("(@ BETWEEN 0 AND 1)::INT", 40),
        nested("CASE @ WHEN 1 THEN 2 WHEN 2 THEN 3 END", 40),
        nested("abs(@)", 5000),
        "+".join(["age"] * 20_000),
        "age IN (" + "1, " * 50_000 + "2)",
    ]
    doubling = {f"x{n + 1}": f"x{n} || x{n}" for n in range(40)}
    chain = {f"x{n + 1}": f"x{n} + x{max(n - 1, 0)}" for n in range(1000)}
    path = saved(clean(), tmp_path)
    assert_refused_under_caps(
        [
            *((file, {}) for file in files),
            *((path, {"derive": {"x": text}}) for text in expressions),
            (path, {"derive": {"x0": "race"} | doubling, "features": "x40"}),
            (path, {"derive": {"x0": "age"} | chain, "features": "x1000"}),
        ]
    )


def test_a_huge_cell_in_a_workbook(tmp_path):
    pytest.importorskip("openpyxl")
    clean(20).to_excel(tmp_path / "small.xlsx", index=False)
    with (
        zipfile.ZipFile(tmp_path / "small.xlsx") as small,
        zipfile.ZipFile(tmp_path / "t.xlsx", "w") as large,
    ):
        for name in small.namelist():
            large.writestr(name, small.read(name).replace(b"White", b"x" * 9 * MEGABYTE, 1))
    assert_refused(tmp_path / "t.xlsx", "t.xlsx", "past the limit")


def test_the_limit_on_a_label_spares_what_only_an_expression_reads():
    longest = "é" * limits.LABEL_CHARACTERS
    assert inventory_of(with_column([longest, "b"]), location="x").locations == ("b", longest)
    frame = with_column([longest + "!", "b"])
    assert_refused(frame, "'x'", "limit of 10,000 characters", location="x")
    assert inventory_of(frame, where="x LIKE '%!'", exclude="x").rows.sum() == 400


def test_a_long_line_is_named(tmp_path):
    frame = clean().assign(notes="")
    frame.loc[500, "notes"] = "x" * limits.LINE_BYTES
    assert_refused(saved(frame, tmp_path), "line 502 ", "4,000,000 bytes", exclude="notes")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("+".join(["a"] * 400), 800),
        ("a IN (" + ", ".join(map(str, range(5000))) + ")", True),
        ("CASE a " + " ".join(f"WHEN {n} THEN {-n}" for n in range(1000)) + " END", -2),
        (nested("replace(@, '2', '2')", 30, "a::VARCHAR"), "2"),
        ("a" + " / 1" * 50, 2),
    ],
    ids=["sum", "list", "recoding", "replacements", "quotient"],
)
def test_long_expressions_of_real_use(text, expected):
    assert sql.columns_in(text) == ("a",)
    assert sql.evaluate(text, {"a": pa.array([2])}, 1).to_pylist() == [expected]


def test_the_levels_of_all_peers_together():
    frame = clean(4000).assign(county=np.arange(4000) % 500)
    kinds = {name: name + frame["county"].astype(str) for name in "abc"}
    frame = frame.assign(**kinds, size=frame["county"] % 7)
    assert len(read_all(frame, features="age", peers="a,b,c")[0].peers) == 3
    assert_refused(frame, "1,501 levels", "limit of 1,500", features="age", peers="a,b,c,size")
