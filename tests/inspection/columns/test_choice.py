"""The stop that lists the columns, when no features are chosen."""

import re

import dask.dataframe as dd
import numpy as np
import pytest
from click.testing import CliRunner

import sddist
from sddist.cli.main import main
from sddist.tables import glance, source
from tests.generators.habits import noise, people, place_numbers
from tests.inspection.looks import doubts, inspect, offered, refusal
from tests.tables.samples import saved

TABLE = people(0, 4_000, 6)[["place", "race", "y", "age"]]
ROW, RANDOM = np.arange(4_000), np.random.default_rng(0)
COLUMNS = {
    "income": (RANDOM.normal(50, 9, 4_000), "a number"),
    "purpose": (RANDOM.choice([1, 2, 31], 4_000), "codes"),
    "record": (ROW + 1, "an identifier of the row"),
    "officer_id": (RANDOM.integers(300, size=4_000), "--unit officer_id"),
    "badge": ([f"B{n}" for n in RANDOM.integers(900, size=4_000)], "--unit badge"),
    "PERWT": (RANDOM.lognormal(4, 0.5, 4_000), "--weight PERWT"),
    "SDMVPSU": (RANDOM.integers(1, 3, 4_000), "--unit SDMVPSU"),
    "stratum": (RANDOM.integers(30, size=4_000), "--strata stratum"),
    "year": (RANDOM.integers(2015, 2020, 4_000), "--period year"),
    "population": (1_000 + 7 * place_numbers(TABLE), "describes the place"),
    "notes": ([f"seen at door {n}" for n in ROW], "free text"),
    "fine": (np.where(TABLE["y"], RANDOM.normal(80, 9, 4_000), np.nan), "only for one outcome"),
    "charged": (TABLE["y"] * (noise(TABLE) < 0.6), "closely with the outcome"),
    "citationIssued": (RANDOM.integers(2, size=4_000), "named like a result; '0' or '1'"),
    "prior_arrest": (RANDOM.integers(2, size=4_000), "  '0' or '1'"),
    "sold": (TABLE["y"] * (noise(TABLE) < 0.1), "hardly ever '1' where 'y' is '0'"),
    "tract": ([f"06{n:06}" for n in 7 * RANDOM.integers(900, size=4_000)], "--unit tract"),
    "race_code": ((TABLE["race"] == "Black") + 1, "another coding of the group"),
    "debt": (np.where(ROW % 50, ROW % 97 / 2, "Exempt"), "--na debt=Exempt"),
}
EXPORT = TABLE.assign(**{name: values for name, (values, _) in COLUMNS.items()})


def screen(table, **options):
    return refusal(table, exclude=None, **options)


def line_of(name, text):
    return next(line for line in text.splitlines() if re.search(rf"^  (.* )?{name}\b", line))


def test_each_column_is_said_to_be_what_it_is():
    text = screen(EXPORT)
    for name, (_, expected) in COLUMNS.items():
        assert expected in line_of(name, text), name
    assert "--features A,B" in text and "--exclude" not in text


def test_all_columns_are_offered_only_if_none_is_suspect():
    assert "--exclude ''" in screen(TABLE)


def test_either_option_is_a_choice_and_a_table_without_others_needs_none():
    def features(table, **options):
        return [feature.name for feature in inspect(table, **options).inventory.numeric]

    assert features(TABLE, exclude=[]) == ["age"]
    assert features(TABLE, exclude=None, features="") == []
    assert features(TABLE.drop(columns="age"), exclude=None) == []


def test_the_roles_faults_are_given_at_the_same_time():
    table = TABLE.assign(y=TABLE["y"].map({0: "kept", 1: "let go"}))
    assert "--positive" in screen(table).partition("Mend this too")[2]


def test_places_that_share_a_name_are_pointed_out():
    place = place_numbers(TABLE)
    table = TABLE.drop(columns="place").assign(state=place % 2, county=place // 2)
    assert "--location state,county" in screen(table, location="county")


def test_columns_that_cannot_be_features_do_not_hide_the_list():
    table = TABLE.assign(tags=[[1]] * 4_000, a=1, b=2).rename(columns={"b": "A"})
    text = screen(table)
    assert "a number" in line_of("age", text) and "Not looked at: 'tags', 'a'" in text


def test_a_large_table_is_only_glanced_at(monkeypatch):
    monkeypatch.setattr(glance, "MOST_ROWS", 1_000)
    monkeypatch.setattr(source, "PIECE_ROWS", 250)
    ordered = EXPORT.sort_values("place", ignore_index=True)
    for table in ordered, dd.from_pandas(ordered, npartitions=4):
        text = screen(table, where="age > 0")
        assert "judging by 1,000 of its rows" in text
        assert "describes the place" in line_of("population", text)


def test_check_and_rank_show_the_same_and_exit_2(tmp_path):
    arguments = [str(saved(EXPORT, tmp_path)), "--location=place", "--group=race", "--outcome=y"]
    done = [
        CliRunner().invoke(main, [command, *arguments, f"--out={tmp_path}/out"])
        for command in ("check", "rank")
    ]
    assert [one.exit_code for one in done] == [2, 2]
    assert done[0].stderr == done[1].stderr and "--period year" in done[0].stderr
    with pytest.raises(sddist.InputError, match="Choose the features"):
        sddist.rank(TABLE, location="place", group="race", outcome="y")


@pytest.mark.parametrize("choice", [{}, {"features": "age"}, {"features": "age,w"}])
@pytest.mark.parametrize(
    ("name", "mean", "spread"), [("PERWT", 4, 0.1), ("weight", 7.5, 0.6), ("weight", -0.1, 0.45)]
)
def test_an_unnamed_weight_is_a_doubt_whether_or_not_it_is_a_feature(choice, name, mean, spread):
    table = TABLE.assign(**{name: np.random.default_rng(1).lognormal(mean, spread, 4_000)})
    choice = {option: names.replace(",w", f",{name}") for option, names in choice.items()}
    doubt = doubts(table, **choice)["unnamed_weight"]
    remedy = offered(doubt, "weight", *["exclude"] * ("--exclude" in str(doubt)))
    assert not doubts(table, **choice, **remedy)


@pytest.mark.parametrize("mean", [75, 3_300])
def test_the_weight_of_a_body_is_none(mean):
    assert not doubts(TABLE.assign(weight=mean * np.exp(0.9 * noise(TABLE) - 0.45)))
