"""Small synthetic inputs, each with one habit of real files that misleads or stops a run.

Each is a variation on clean.csv, in which the groups differ in age and in nothing else.
"""

import numpy as np
import pandas as pd
import pytest
from scipy import special

ROWS = 12_000


def people():
    rng = np.random.default_rng(7)
    black = rng.random(ROWS) < 0.4
    age = (rng.normal(58, 14, ROWS) + 9 * black).clip(18, 101).round().astype(int)
    health = rng.integers(1, 6, ROWS)
    died = rng.random(ROWS) < special.expit(0.07 * (age - 68) + 0.2 * (health - 3))
    race, county = np.where(black, "Black", "White"), rng.integers(1, 13, ROWS)
    columns = {"county": county, "race": race, "age": age, "health": health, "died": died * 1}
    return pd.DataFrame(columns)


def some(share):
    return np.random.default_rng(8).random(ROWS) < share


def clean(table, to):
    """The right answer."""
    table.to_csv(f"{to}.csv", index=False)


def unknown_age(table, to):
    """999 means unknown. No false gap, and a warning that offers `--na age=999`."""
    table.assign(age=table["age"].mask(some(0.02), 999)).to_csv(f"{to}.csv", index=False)


def refused_code(table, to):
    """Health 9 means refused. `--na health=9` keeps county 9; `--na 9` warns that it drops it."""
    table.assign(health=table["health"].mask(some(0.05), 9)).to_csv(f"{to}.csv", index=False)


def counts(table, to):
    """A row for each kind of person. `--count n` reads it as clean.csv; `--weight n` warns."""
    table.value_counts().rename("n").to_csv(f"{to}.csv")


def trials(table, to):
    """`--trials patients` reads it as clean.csv, and without it the refusal names that option."""
    kinds = table.groupby(["county", "race", "age", "health"])["died"]
    kinds.agg(died="sum", patients="size").to_csv(f"{to}.csv")


def two_states(table, to):
    """Counties 1 and 12 share a name. A warning offers `--location state,county`."""
    names = "County " + table["county"].replace(12, 1).astype(str)
    table.assign(county=names, state=np.where(table["county"] > 6, "OR", "ME")).to_csv(
        f"{to}.csv", index=False
    )


def one_label_two_codes(table, to):
    """Codes 1 and 12 have the same label. They stay two locations."""
    labels = {code: f"County {code % 11}" for code in range(1, 13)}
    table.to_stata(f"{to}.dta", write_index=False, value_labels={"county": labels})


def top_coded(table, to):
    """Only 90 has a label. Age stays a number."""
    labels = {"age": {90: "90 or older"}}
    table = table.assign(age=table["age"].clip(upper=90))
    table.to_stata(f"{to}.dta", write_index=False, value_labels=labels)


def labelled_codes(table, to):
    """`--positive 2` and `--na age=999` work by code as well as by label."""
    table = table.assign(died=table["died"] + 1, age=table["age"].mask(some(0.02), 999))
    labels = {"died": {1: "Alive", 2: "Dead"}, "age": {999: "Unknown"}}
    pytest.importorskip("pyreadstat").write_sav(table, f"{to}.sav", variable_value_labels=labels)


def labels_in_one_file(table, to):
    """The second file lacks the labels. Twelve counties, or a refusal that names both files."""
    to.mkdir()
    labels = {"county": {code: f"County {code}" for code in range(1, 13)}}
    table[::2].to_stata(to / "2023.dta", write_index=False, value_labels=labels)
    table[1::2].to_stata(to / "2024.dta", write_index=False)


def replicate_weights(table, to):
    """With `--weight perwt`, the twenty replicate weights do not become features unremarked."""
    rng = np.random.default_rng(9)
    weight = rng.integers(50, 200, ROWS)
    copies = {f"repwtp{i}": (weight * rng.uniform(0.3, 1.7, ROWS)).round() for i in range(1, 21)}
    table.assign(perwt=weight, **copies).to_csv(f"{to}.csv", index=False)


def yes_or_blank(table, to):
    """A flag that is Y or empty. The refusal names an option that gives clean.csv's result."""
    table.assign(died=np.where(table["died"], "Y", "")).to_csv(f"{to}.csv", index=False)


def with_units(table, to):
    """Ages such as `64 years`, and times of day. Each is one number, not many levels."""
    rng = np.random.default_rng(10)
    times = [f"{step // 4:02d}:{step % 4 * 15:02d}:00" for step in rng.integers(96, size=ROWS)]
    ages = table["age"].astype(str) + " years"
    table.assign(age=ages, time=times).to_csv(f"{to}.csv", index=False)


WRITERS = (
    *(clean, unknown_age, refused_code, counts, trials, two_states, one_label_two_codes, top_coded),
    *(labelled_codes, labels_in_one_file, replicate_weights, yes_or_blank, with_units),
)


def write_all(folder):
    table = people()
    for write in WRITERS:
        write(table, folder / write.__name__)
