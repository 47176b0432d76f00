"""The recipes run as shown, and their job files do what a pandas script would."""

import shutil
import tomllib

import numpy as np
import pandas as pd
import pytest

import sddist
from tests.shared import shared
from tests.test_manual import TOP, follow

ROWS = 3_000
BANDS = {"<20%": 15, "20%-<30%": 25, "30%-<36%": 33, "50%-60%": 55, ">60%": 65}


def synthetic(**choices):
    """Return a table with another's columns and values, and no relation among them."""
    rng = np.random.default_rng(0)
    return pd.DataFrame({name: rng.choice(list(values), ROWS) for name, values in choices.items()})


def mortgages():
    return synthetic(
        county_code=["06001", "06095", "NA"],
        derived_race=["White", "Black or African American", "Asian", "Race Not Available"],
        action_taken=[1, 1, 2, 3, 4, 6],
        occupancy_type=[1, 1, 1, 3],
        business_or_commercial_purpose=[1, 2, 2, 2, 1111],
        income=[*range(20, 200), "NA"],
        loan_amount=range(55_000, 505_000, 10_000),
        loan_to_value_ratio=["80.000", "96.500", "61.25", "Exempt", "NA"],
        debt_to_income_ratio=[*BANDS, "36", "42", "Exempt", "NA"],
        loan_purpose=[1, 2, 31],
        loan_type=[1, 2],
        lien_status=[1, 2],
        interest_rate=["6.125", "NA"],
    )


def patients():
    return synthetic(
        type=["BRCA", "KIRC"],
        race=["WHITE", "BLACK OR AFRICAN AMERICAN", "[Not Available]"],
        age_at_initial_pathologic_diagnosis=range(30, 90),
        gender=["MALE", "FEMALE"],
        OS=[0, 1],
        Redaction=[""] * 20 + ["Redacted"],
        **{"OS.time": range(2_500)},
    )


def job(name):
    options = tomllib.loads((TOP / "jobs" / name).read_text())
    return {key: value for key, value in options.items() if key not in ("input", "out")}


def assert_same_ranking(found, expected):
    assert found.ranking["rank"].notna().any()
    pd.testing.assert_frame_equal(found.ranking, expected.ranking, atol=1e-6, rtol=0)


def test_the_commands_run(tmp_path):
    shutil.copytree(TOP / "jobs", tmp_path / "jobs", ignore=shutil.ignore_patterns("results"))
    mortgages().to_csv(tmp_path / "hmda.csv", index=False)
    patients().to_csv(tmp_path / "tcga_cancer.csv.gz", index=False)
    synthetic(
        SurveyYr=["2009_10", "2011_12"],
        Race1=["White", "Black", "Other"],
        Diabetes=["Yes", "No"],
        Age=range(80),
        Gender=["male", "female"],
        BMI=range(18, 40),
        WTMEC2YR=[0, 9_100.5, 30_200.25],
        SDMVSTRA=range(75, 90),
        SDMVPSU=[1, 2],
    ).to_parquet(tmp_path / "nhanes.parquet")
    synthetic(
        state=["ME", "OR"],
        county=["Lincoln"],
        race=["White", "Black"],
        age=["55-64", "65-74"],
        deaths=[*range(10, 30), "Suppressed"],
        patients=range(100, 400),
    )[:60].to_csv(tmp_path / "deaths.csv", index=False)

    follow("docs/recipes.md", tmp_path)
    for out, locations in {
        "denials": {"06001", "06095"},
        "survival": {"BRCA", "KIRC"},
        "diabetes": {"2009_10", "2011_12"},
        "deaths": {"ME / Lincoln", "OR / Lincoln"},
    }.items():
        ranking = sddist.load(tmp_path / out).ranking
        assert set(ranking.loc[ranking["status"] == "ok", "location"]) == locations


@pytest.mark.parametrize("is_public", [False, True])
def test_the_mortgage_job_equals_its_script(tmp_path, is_public):
    path = shared("data/messy/hmda_travis_2024.csv") if is_public else tmp_path / "hmda.csv"
    if not is_public:
        mortgages().to_csv(path, index=False)
    table = pd.read_csv(path, dtype={"county_code": str}, na_values="Exempt")
    table = table.query("action_taken <= 3 and occupancy_type == 1")
    table = table[table["business_or_commercial_purpose"] != 1]
    ratio = table["debt_to_income_ratio"].map(lambda text: BANDS.get(text, text))
    table = table.assign(denied=table["action_taken"] == 3, debt_to_income=ratio.astype(float))
    plain = job("hmda.toml") | {"where": None, "derive": None, "na": None}
    assert_same_ranking(sddist.rank(path, **job("hmda.toml")), sddist.rank(table, **plain))


def test_the_survival_job_on_the_public_table():
    path = shared("data/real/tcga_cancer.csv.gz")
    result = sddist.rank(path, **job("tcga.toml"))
    table = pd.read_csv(path, low_memory=False).query("Redaction.isna()")
    assert_same_ranking(result, sddist.rank(table, **job("tcga.toml") | {"where": None}))
    table = table[table["race"].isin(["WHITE", "BLACK OR AFRICAN AMERICAN"])]
    lost = (table["OS"] == 0) & (table["OS.time"] < 1095)
    assert result.run["rows"]["left_out"]["lost before the horizon"] == lost.sum()
