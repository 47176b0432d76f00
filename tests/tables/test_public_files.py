"""Public files, as their authors saved them, against what pandas reads when told how."""

import pandas as pd
import pytest

import sddist
from tests.shared import shared
from tests.tables.samples import assert_refused, inspection_of, inventory_of


def messy(name):
    return shared(f"data/messy/{name}")


def assert_means(inventory, frame):
    assert inventory.numeric
    for feature in inventory.numeric:
        if not feature.date_format:
            assert feature.mean == pytest.approx(frame[feature.name].mean())


def test_mortgages():
    path = messy("hmda_travis_2024.csv")
    roles = {"location": "county_code", "group": "derived_race", "outcome": "action_taken"}
    assert_refused(path, "'action_taken'", "--positive", **roles)
    roles |= {"positive": 3, "negative": 1, "features": "income,debt_to_income_ratio"}
    inventory, frame = inventory_of(path, **roles), pd.read_csv(path, dtype={"county_code": str})
    assert set(frame["county_code"].dropna()) <= set(inventory.locations)
    assert {"30%-<36%", "42"} <= set(inventory.categorical[0].levels)
    assert_means(inventory, frame[frame["action_taken"].isin([1, 3])])


def test_decimal_commas():
    path = messy("prevend_groningen.csv")
    roles = {"location": "Education", "group": "Gender", "outcome": "CVD", "na": -1}
    assert_refused(path, "'Casenr'", "--exclude", **roles)
    inventory = inventory_of(path, exclude="Casenr", **roles)
    assert_means(inventory, pd.read_csv(path, sep=";", decimal=",", na_values=[-1, " "]))


def test_dotted_dates():
    path = messy("tartu_stroke.csv")
    inventory = inventory_of(path, location="DGN", group="SEX", outcome="COMA")
    frame = pd.read_csv(path, sep=";", na_values=".").dropna(subset="COMA")
    days = (pd.to_datetime(frame["DIED"], format="%d.%m.%Y") - pd.Timestamp(0)).dt.days
    assert next(f.mean for f in inventory.numeric if f.name == "DIED") == pytest.approx(days.mean())
    assert_means(inventory, frame)


def test_titles_footnotes_and_windows_text():
    path = messy("state_cancer_profiles_incd.csv")
    options = {"location": "State", "group": "FIPS", "outcome": "Recent Trend"}
    options |= {"positive": "rising", "negative": "stable"}
    assert_refused(path, "--encoding", **options)
    assert_refused(path, "2 columns named", "--features", encoding="cp1252", **options)
    options |= {"encoding": "cp1252", "features": "Average Annual Count"}
    assert_refused(path, "Count=¶¶", "Recode '43116 §'", **options)
    inventory = inventory_of(path, na=["43116 §", "¶¶"], **options)
    assert len(inventory.locations) == 52


def test_a_workbook_of_eight_sheets():
    pytest.importorskip("openpyxl")
    roles = {"location": "arm", "group": "gender", "outcome": "baseline_cavitation"}
    assert_refused(messy("tb_trial.xlsx"), "'A participants'", "--sheet", **roles)
    inventory = inventory_of(
        messy("tb_trial.xlsx"), sheet="A participants", exclude="patient_id", **roles
    )
    assert_means(inventory, pd.read_excel(messy("tb_trial.xlsx"), sheet_name="A participants"))
    assert inventory.rows.sum() == 107


def test_stata_labels():
    path, roles = (
        messy("indo_rct.dta"),
        {"location": "site", "group": "gender", "outcome": "outcome"},
    )
    assert_refused(path, "'id'", "--exclude", "'inj'", "--categorical", **roles)
    inventory, frame = (
        inventory_of(path, exclude="id", categorical="inj", **roles),
        pd.read_stata(path),
    )
    assert dict(zip(inventory.locations, inventory.rows.sum(1), strict=True)) == dict(
        frame["site"].value_counts()
    )
    assert inventory.events.sum() == (frame["outcome"] == "yes").sum()


def test_cancer_sites_keep_their_codes():
    result = sddist.rank(
        shared("data/real/tcga_cancer.csv.gz"),
        location="tss_code",
        group="gender",
        outcome="vital_status",
        positive="Dead",
        negative="Alive",
        features="age_at_initial_pathologic_diagnosis",
    )
    rows = result.ranking.set_index("location")
    assert rows.loc["NA", ["n_group", "n_reference"]].sum() == 7
    assert "02" in rows.index and "2" not in rows.index


@pytest.mark.parametrize(
    ("name", "roles", "options"),
    [
        ("ist_stroke.csv.gz", "COUNTRY SEX FDEAD", {"positive": "Y", "negative": "N"}),
        (
            "mpls_stops.parquet",
            "neighborhood race personSearch",
            {"features": "problem,gender,MDC"},
        ),
        (
            "cps_voting.parquet",
            "STATE RACE cps_turnout",
            {"features": "AGE,YEAR,SEX,EDUCATION", "weight": "WEIGHT"},
        ),
        (
            "tcga_cancer.csv.gz",
            "source_site race OS",
            {"features": "age_at_initial_pathologic_diagnosis,gender,type"},
        ),
        ("gusto_mi.parquet", "grps sex day30", {}),
        ("callbacks.parquet", "firm white callback", {"unit": "job"}),
        (
            "nhanes.parquet",
            "SurveyYr Race1 Diabetes",
            {"weight": "WTMEC2YR", "strata": "SDMVSTRA", "unit": "SDMVPSU"},
        ),
    ],
)
def test_sound_tables_are_suspected_of_nothing(name, roles, options):
    named = dict(zip(("location", "group", "outcome"), roles.split(), strict=True))
    facts = {"spellings_merged", "labels_look_alike", "constant_features", "spare_columns"}
    facts |= {"rows_left_out_unevenly", "features_missing_unevenly", "odd_records"}
    inspection = inspection_of(shared(f"data/real/{name}"), **named, **options)
    assert {warning.code for warning in inspection.warnings} <= facts and not inspection.doubts
