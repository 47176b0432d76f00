"""Programs that follow an earlier release's manual keep working."""

from pathlib import Path

import pytest
from click.testing import CliRunner

import sddist
from sddist.cli.main import main
from tests.released import program_0_1_1, program_0_2_0, program_0_3_0
from tests.released.cases import CASES, FOLDER, table


def flags(release):
    return [line.split() for line in (FOLDER / release / "flags.txt").read_text().splitlines()]


def test_the_program_of_0_1_1_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program_0_1_1.main(FOLDER / "0.1.1/table.parquet")


def test_the_program_of_0_2_0_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program_0_2_0.main(FOLDER / "0.2.0/table.parquet", FOLDER / "0.2.0/places.geojson")


def test_the_program_of_0_3_0_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program_0_3_0.main(FOLDER / "0.3.0/table.parquet")


def test_the_programs_use_every_keyword():
    programs = program_0_1_1, program_0_2_0, program_0_3_0
    own_flags = [flag for name, flag in flags("0.3.0") if name in ("rank", "compare")]
    keywords = {flag[2:].replace("-", "_") for flag in own_flags}
    text = "".join(Path(program.__file__).read_text() for program in programs)
    unused = {name for name in keywords if f" {name}=" not in text and f'"{name}":' not in text}
    assert unused == {"out", "deadline", "log_format"}  # which only the command line takes


@pytest.mark.parametrize("release", CASES)
def test_every_command_keeps_its_flags(release):
    for name, flag in flags(release):
        assert any(flag in each.opts for each in main.get_command(None, name).params), (name, flag)


def test_the_flags_mean_what_the_keywords_do(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program_0_1_1.export(table("0.1.1"))
    options = program_0_1_1.OPTIONS
    words = [
        f"--{name.replace('_', '-')}={value}"
        for name, values in (options | {"deadline": "1h", "log_format": "text"}).items()
        for value in (values if isinstance(values, list) else [values])
    ]
    for command in ["check"], ["rank", "--out", "result"]:
        done = CliRunner().invoke(main, [*command, "export.csv", *words])
        assert done.exit_code == 0, done.output
    expected = sddist.rank("export.csv", **options).ranking
    assert sddist.load("result").ranking.to_csv() == expected.to_csv()
