import re
import subprocess
import sys

from tests.tables.samples import clean, saved

ROLES = ["--location", "county", "--group", "race", "--outcome", "died"]


def check(*arguments):
    command = [sys.executable, "-m", "sddist", "check", *map(str, arguments), *ROLES]
    return subprocess.run(command, capture_output=True, text=True)


def test_check_shows_the_ledger(tmp_path):
    frame = clean().assign(note="x").replace({"race": {"Black": "[red]\x1b[2J"}})
    frame.loc[:9, "county"], frame.loc[10:12, "died"] = "tiny", None
    done = check(saved(frame, tmp_path), "--exclude", "note")
    assert done.returncode == 0
    shown = re.sub(" +", " ", done.stdout)
    assert f"age feature numeric {frame['age'].isna().sum()} 20 to 89" in shown
    assert "stage feature categorical 0 3: 'I', 'II', 'III'" in shown
    assert "Not used: 'note'" in shown
    assert "Rows used 797\nLeft out: missing outcome 3" in shown
    assert "4 of 5 locations can be ranked (1 too_few_rows)" in shown
    assert "[red]" in shown and "\x1b" not in shown


def test_bad_input_exits_2_with_the_remedy(tmp_path):
    done = check(saved(clean(), tmp_path, na_rep="refused"))
    assert (done.returncode, done.stdout) == (2, "")
    assert "--na age=refused" in done.stderr and "Traceback" not in done.stderr
