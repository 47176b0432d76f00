"""Users' text in messages: a terminal obeys none of it, and an offered option can be pasted."""

import shutil
import subprocess

import pytest
from click.testing import CliRunner

from sddist.cli.main import main
from sddist.notices.quoting import option, printable
from tests.tables.samples import clean, saved

CLEAR = "\x1b[2J"


def test_only_what_a_terminal_would_obey_is_spelled_out():
    assert printable("a\x1b[2J\x9b\r\n\u202e") == r"a\x1b[2J\x9b\r\n\u202e"
    assert printable("Doña\xa0Ana, Auf\u200clage") == "Doña\xa0Ana, Auf\u200clage"


@pytest.mark.parametrize("value", ["a b", "it's", '"it\'s" $HOME', "1\xa0000", f"it's\n{CLEAR}\\"])
def test_an_offered_option_survives_a_shell(value):
    if not shutil.which("bash"):
        pytest.skip("needs bash")
    offered = option("--na", value)
    assert printable(offered) == offered
    printed = subprocess.check_output(["bash", "-c", f"printf '%s|' {offered}"])
    assert printed.decode() == f"--na|{value}|"


@pytest.mark.parametrize(("outcome", "exit_code"), [("died", 0), ("absent", 2)])
def test_names_labels_and_paths_reach_the_terminal_spelled_out(tmp_path, outcome, exit_code):
    frame = clean().replace({"007": CLEAR, "Black": f"B{CLEAR}"}).rename(columns={"age": CLEAR})
    path = saved(frame, tmp_path, f"{CLEAR}.csv")
    roles = ["--location", "county", "--group", "race", "--outcome", outcome, "--exclude", ""]
    done = CliRunner().invoke(main, ["check", str(path), *roles], color=True)
    assert done.exit_code == exit_code
    assert "\x1b" not in done.output and r"\x1b[2J" in done.output
