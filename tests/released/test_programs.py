"""Programs written against release 0.1.1 keep working."""

from pathlib import Path

from click.testing import CliRunner

import sddist
from sddist.cli.main import main
from tests.released import program
from tests.released.cases import STORED, table

FLAGS = [line.split() for line in (STORED / "flags.txt").read_text().splitlines()]


def test_the_program_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program.main(STORED / "table.parquet")


def test_the_program_uses_every_keyword():
    keywords = {flag[2:].replace("-", "_") for name, flag in FLAGS if name in ("rank", "compare")}
    text = Path(program.__file__).read_text()
    unused = {name for name in keywords - program.OPTIONS.keys() if f" {name}=" not in text}
    assert unused == {"out", "deadline", "log_format"}  # which only the command line takes


def test_every_command_keeps_its_flags():
    for name, flag in FLAGS:
        assert any(flag in each.opts for each in main.get_command(None, name).params), (name, flag)


def test_the_flags_mean_what_the_keywords_do(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program.export(table())
    words = [
        f"--{name.replace('_', '-')}={value}"
        for name, values in (program.OPTIONS | {"deadline": "1h", "log_format": "text"}).items()
        for value in (values if isinstance(values, list) else [values])
    ]
    for command in ["check"], ["rank", "--out", "result"]:
        done = CliRunner().invoke(main, [*command, "export.csv", *words])
        assert done.exit_code == 0, done.output
    expected = sddist.rank("export.csv", **program.OPTIONS).ranking
    assert sddist.load("result").ranking.to_csv() == expected.to_csv()
