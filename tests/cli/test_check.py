import re
import subprocess
import sys

from tests.tables.samples import clean, saved

ROLES = ["--location", "county", "--group", "race", "--outcome", "died", "--exclude", ""]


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
    assert "Rows read 800\nLeft out: missing outcome 3 leaves 797\nRows used 797" in shown
    assert "4 of 5 locations can be ranked (1 too_few_rows)" in shown
    assert "[red]" in shown and "\x1b" not in shown


def test_bad_input_exits_2_with_the_remedy(tmp_path):
    done = check(saved(clean(), tmp_path, na_rep="refused"))
    assert (done.returncode, done.stdout) == (2, "")
    assert "--na age=refused" in done.stderr and "Traceback" not in done.stderr


def test_check_shows_the_flow_of_a_study(tmp_path):
    frame = clean().assign(days=lambda f: f.index % 10 * 100)
    options = ["--derive", "decade=age // 10", "--where", "decade >= 3", "--where", "stage <> 'I'"]
    done = check(saved(frame, tmp_path), *options, "--time", "days", "--horizon", 150)
    shown = re.sub(" +", " ", done.stdout)
    adults = frame[frame["age"] >= 30]
    kept = adults[adults["stage"] != "I"]
    lost = kept[(kept["died"] == 0) & (kept["days"] < 150)]
    assert (
        f"Left out: --where decade >= 3 {800 - len(adults)} leaves {len(adults)}\n"
        f"Left out: --where stage <> 'I' {len(adults) - len(kept)} leaves {len(kept)}\n"
        f"Left out: lost before the horizon {len(lost)} leaves {len(kept) - len(lost)}\n"
    ) in shown
    assert "Expressions see 'age' as integer, 'stage' as text." in shown
    assert "decade " + ", ".join(f"{d:.0f}" for d in (kept["age"] // 10).unique()[:4]) in shown
    assert re.search(rf"\nBlack \d+ \d+ \d+ {(lost['race'] == 'Black').sum()} ", shown)


def test_check_shows_spare_columns_and_hints_and_stops_on_a_doubt(tmp_path):
    frame = clean().assign(name=lambda f: "Shire " + f["county"], year=[2020, 2021] * 400)
    done = check(saved(frame.assign(bill=frame["income"] * frame["died"]), tmp_path))
    shown = re.sub(" +", " ", done.stdout)
    assert "name left out describes the location" in shown and "--period year" in shown
    assert done.returncode == 2
    assert "--exclude bill" in done.stderr and "--accept feature_tells_outcome" in done.stderr
