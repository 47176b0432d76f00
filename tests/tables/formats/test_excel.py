import re
from zipfile import ZipFile

import pytest

from tests.tables.samples import assert_ranks_as, assert_refused, clean

pytest.importorskip("openpyxl")


def workbook(frame, path, saved_value):
    """Save a frame's formulas, each with the value that a function gives for its text."""
    frame.to_excel(path, index=False, engine="openpyxl")
    with ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    with ZipFile(path, "w") as archive:
        for name, xml in parts.items():
            formula = r"(<f>([^<]*)</f>)<v ?(/>|></v>)"
            archive.writestr(name, re.sub(formula, lambda f: f[1] + saved_value(f[2]), xml))
    return path


@pytest.mark.parametrize("value", ["", "<v />", "<v>0</v>"])  # the last as XlsxWriter saves them
def test_formulas_that_were_never_computed_are_refused(tmp_path, value):
    formulas = [f"=D{row + 2}*2" for row in range(800)]
    frame = clean().assign(twice=formulas, again=[1.5, *formulas[1:]])
    path = workbook(frame, tmp_path / "t.xlsx", lambda _: value)
    assert_refused(path, "'twice', 'again'", "cell G2", "--exclude")
    assert_ranks_as(path, exclude="twice,again")


def test_formulas_with_saved_values_are_read(tmp_path):
    frame = clean().assign(died=lambda rows: "=" + rows["died"].astype(str))
    assert_ranks_as(workbook(frame, tmp_path / "t.xlsx", "<v>{}</v>".format))


def test_a_sheet_is_parsed_once(tmp_path, monkeypatch):
    from openpyxl.worksheet._reader import WorkSheetParser

    clean().to_excel(tmp_path / "t.xlsx", index=False)
    parsed, parse = [], WorkSheetParser.parse_row
    monkeypatch.setattr(WorkSheetParser, "parse_row", lambda *row: parsed.append(0) or parse(*row))
    monkeypatch.setattr("sddist.tables.formats.excel.BATCH_ROWS", 300)
    assert_ranks_as(tmp_path / "t.xlsx")
    assert 800 < len(parsed) < 1000  # its top is also searched for the header
