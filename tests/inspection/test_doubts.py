"""Each doubt is raised by the forms of its habit, but not by look-alikes. Its remedy works."""

import numpy as np
import pandas as pd
import pytest

import sddist
from sddist.tables.records import excerpt
from tests.generators import habits, records, traps
from tests.generators.habits import PEOPLE, counts, noise, people, with_score, with_total
from tests.inspection.looks import doubts, inspect, offered, pasted, refusal, warnings
from tests.synthetic import ROLES

COARSE, CELLS = people(6, 4_000, 12), counts(7, 12)
FINE = with_score(COARSE)


def assert_mends(table, doubt, expected, *names, **options):
    mended = inspect(table, **options | offered(doubt, *names))
    assert not mended.doubts
    assert mended.inventory.events.sum() == expected["events"].sum()
    assert mended.inventory.rows.sum() == expected["people"].sum()


REPEATED = {
    "thrice": pd.concat([FINE] * 3),
    "overlapping": pd.concat([FINE[:2_500], FINE[1_500:]]),
    "coarse twice": pd.concat([COARSE] * 2),
    "coarse overlapping": pd.concat([COARSE[:3_200], COARSE[800:]]),
    "no features": pd.concat([COARSE[["place", "race", "y"]]] * 2),
    "one place twice": pd.concat([FINE, FINE[FINE["place"] == "P03"]]),
    "up to five times": FINE.loc[FINE.index.repeat(1 + (5 * noise(FINE) ** 2).astype(int))],
    "two downloads": pd.concat([FINE.assign(file=name, day=len(name)) for name in ("a", "bb")]),
    "counts twice": pd.concat([CELLS] * 2),
}


@pytest.mark.parametrize("kind", REPEATED)
def test_repeated_rows(kind):
    assert doubts(REPEATED[kind]).keys() == {"repeated_rows"}


def test_a_join_is_mended_by_its_unit():
    table = habits.joined_twice(FINE)
    doubt = doubts(table)["repeated_rows"]
    assert offered(doubt, "unit") == {"unit": "stayid"} and "'version'" in str(doubt)
    assert not doubts(table, unit="stayid")
    named = {"features": "age,stayid,version"}
    doubt = doubts(table, **named)["repeated_rows"]
    assert not doubts(table, **named, **offered(doubt, "unit", "exclude"))
    # A unit that parts the copies explains nothing.
    assert "repeated_rows" in doubts(table.assign(row=table.index), unit="row")


@pytest.mark.parametrize("location", ["place", None])
def test_repeats_are_seen_in_an_excerpt_of_any_order(monkeypatch, location):
    monkeypatch.setattr(excerpt, "EXCERPT_ROWS", 2_000)
    table = REPEATED["overlapping"]
    found = doubts(table, location=location)
    assert found.keys() == {"repeated_rows"}
    assert found == doubts(table.sample(frac=1, random_state=0), location=location)


@pytest.mark.parametrize("seed", range(3))
def test_rows_that_repeat_for_other_reasons(seed):
    table = people(seed, 4_000, 4)
    fine = with_score(table)
    fresh = [fine.assign(y=noise(fine, i) < (fine["age"] / 100) ** 3) for i in (seed + 2, 9)]
    rare = [fine.assign(y=noise(fine, i) < 0.01) for i in (seed + 2, 9)]
    both_groups = [fine.assign(race=race) for race in ("Black", "White")]
    by_rule = table.assign(y=(table["age"] > 55) ^ (table["sex"] == "M"))
    for sound in (table, pd.concat(fresh), pd.concat(rare), pd.concat(both_groups), by_rule):
        assert not doubts(sound)


def test_people_who_return():
    case = records.visits_without_id(1)
    table = case.table[case.table["site"] < "P10"]
    older = table.assign(age=table["age"] + table.groupby(["height", "bmi", "age"]).cumcount())
    for visits, roles in (
        (older, {}),
        (table, {"features": None, "exclude": ""}),
        (table.assign(event=table["event"] + noise(table)), {"outcome": None, "amount": "event"}),
    ):
        options = case.options | roles
        doubt = doubts(visits, **options)["repeated_rows"]
        assert doubt.fields["inflation"] > 1.2
        mended = inspect(visits, **options | pasted(doubt))
        assert not mended.doubts and len(mended.inventory.numeric) == 3


def test_routine_cases_are_no_repeats():
    """One group's cases crowd into a few kinds, which each place treats in its own way."""
    rng, table = np.random.default_rng(0), people(0, 8_000, 4)
    is_routine = table["race"] == "Black"
    for name in ("offence", "record", "guideline"):
        table[name] = rng.integers(np.where(is_routine, 2, 20)).astype(str)
    kind = table.groupby(["place", "offence", "record", "guideline"]).ngroup()
    chance = rng.choice([0.05, 0.95], kind.max() + 1)[kind]
    table["y"] = table["y"].mask(is_routine, 1 * (rng.random(len(table)) < chance))
    assert "repeated_rows" not in doubts(table)


def test_weights_that_follow_the_outcome_show_no_repeats():
    stratum = COARSE.groupby(["place", "race", "y"]).ngroup()
    assert not doubts(COARSE.assign(w=1 + stratum / 7), weight="w")


def coded(table):
    return table.assign(age=table["age"].map({"18-44": 1, "45-64": 2, "65+": 3}))


def in_states(table):
    number = habits.place_numbers(table)
    return table.assign(place=1000 * (1 + number % 3) + number + 1)


def with_states(table, label):
    states = table.assign(place=table["place"].map(label))
    return pd.concat([table, states.groupby(habits.KEYS, as_index=False).sum()])


def with_adults(table):
    adults = with_total(table[table["age"] != "65+"], "age", "18-64")
    return pd.concat([table, adults[adults["age"] == "18-64"]])


LARGE = in_states(counts(7, 12, size=40_000))
TOTALS = {
    "two features": with_total(with_total(CELLS, "sex", "All"), "age", "All ages"),
    "a blank": with_total(CELLS, "age", None),
    "a code": with_total(coded(CELLS), "age", 0),
    "some levels": with_adults(CELLS),
    "group and place": with_total(with_total(CELLS, "race", "Any"), "place", "O'Land"),
    "with a code beside": with_total(CELLS, "sex", "B").eval("code = sex == 'B'"),
}


@pytest.mark.parametrize("kind", TOTALS)
def test_total_rows(kind):
    assert_mends(TOTALS[kind], doubts(TOTALS[kind])["total_rows"], CELLS, "where")


def test_totals_in_columns_that_are_not_read():
    assert "total_rows" in doubts(with_total(CELLS, "sex", "All"), features="age")
    assert "total_rows" in doubts(TOTALS["two features"], features=[])
    assert not doubts(CELLS, features="sex") and not doubts(habits.weekly(0, 3), features="age,sex")


def test_totals_of_states():
    table = with_states(LARGE, lambda code: code // 1000 * 1000)
    assert_mends(table, doubts(table)["total_rows"], LARGE, "where")
    table = table.assign(state=table["place"] // 1000, place=table["place"] % 1000)
    crossed = {"location": "state,place"}
    assert_mends(table, doubts(table, **crossed)["total_rows"], LARGE, "where", **crossed)


def test_totals_that_hold_more_than_their_parts():
    table = with_total(CELLS, "sex", "Both sexes")
    is_total = table["sex"] == "Both sexes"
    table.loc[is_total, ["events", "people"]] += [1, 12]
    assert_mends(table, doubts(table)["total_rows"], CELLS, "where")


@pytest.mark.parametrize(("name", "share"), [("All, with ports", 0.7), ("Kingdom", 1.01)])
def test_two_totals_that_hide_each_other(name, share):
    table = with_total(CELLS, "place", "Mainland")
    other = table[table["place"] == "Mainland"].assign(place=name)
    other[["events", "people"]] = (share * other[["events", "people"]]).round().astype(int)
    table = pd.concat([table, other])
    assert_mends(table, doubts(table)["total_rows"], CELLS, "where")


def test_a_total_of_places_that_are_not_all_listed():
    table = with_total(CELLS, "place", "Utopia (statewide)")
    listed, details = (
        rows.query("place not in ('P1', 'P2', 'P3', 'P4')") for rows in (table, CELLS)
    )
    assert_mends(listed, doubts(listed)["total_rows"], details, "where")


def test_a_total_as_the_reference():
    table = with_total(CELLS, "race", "All")
    assert_mends(table, doubts(table, versus="Black")["total_rows"], CELLS, "where", versus="Black")
    assert not doubts(table, versus="Black", reference="White")


def test_a_design_of_round_sizes_has_no_totals():
    table = CELLS.assign(people=np.where(CELLS["age"] == "65+", 200, 100))
    for rate in (0.002, 0.1):
        events = np.random.default_rng(0).binomial(table["people"], rate)
        assert not doubts(table.assign(events=events))


WEEKS = habits.weekly(8)


@pytest.mark.parametrize("options", [{}, {"period": "date"}])
def test_running_totals(options):
    table = habits.accumulated(WEEKS)
    assert_mends(table, doubts(table, **options)["running_totals"], WEEKS, "where", **options)


def test_other_running_totals():
    of_a_population = habits.accumulated(WEEKS, ["events"]).assign(people=5_000)
    few_and_large = habits.accumulated(habits.weekly(0, weeks=4, size=5_000))
    numbered = habits.accumulated(WEEKS).assign(week=lambda t: t.pop("date").rank(method="dense"))
    for table in (of_a_population, few_and_large, numbered):
        assert "running_totals" in doubts(table)


@pytest.mark.parametrize("growth", [1, 1.05, 1.4])
def test_counts_that_grow_are_no_running_totals(growth):
    assert not doubts(habits.weekly(0, weeks=8, size=2_000, growth=growth))


def test_suppressed_counts():
    table = counts(9, 20, base=-3.0, size=350)
    assert not doubts(table)
    for least in (5, 10, 20):
        assert "suppressed_counts" in doubts(table[table["events"] >= least])
    marked = table["events"].astype(str).mask(table["events"].between(1, 4), "<5")
    markers = offered(refusal(table.assign(events=marked)), "na")
    assert doubts(table.assign(events=marked), **markers)["suppressed_counts"].fields["least"] == 5
    assert not doubts(table.assign(events=5 * (table["events"] / 5).round()))
    assert not doubts(table.assign(events=table["events"].mask(noise(table) < 0.2)))


@pytest.mark.parametrize("size", [150, 400, 1_000, 3_000])
def test_large_counts_are_not_suppressed(size):
    for seed in range(3):
        table = counts(seed, 60, size=size).assign(people=size)
        events = np.random.default_rng(seed).binomial(size, 0.05, len(table))
        assert not doubts(table.assign(events=events))


@pytest.mark.parametrize("name", ["_LLCPWT", "PERWT", "WTMEC2YR", "sample_weight", "pweight"])
def test_an_unnamed_weight(name):
    table = COARSE.assign(**{name: 1 + noise(COARSE)})
    assert not doubts(table, **offered(doubts(table)["unnamed_weight"], "weight"))
    assert "unnamed_weight" in doubts(table, features=name)


def test_a_bodys_weight_is_no_doubt():
    names = ["weight", "Weight (kg)", "wt", "WGT", "birth_weight", "DBWT", "WTKG3", "curb_weight"]
    assert not doubts(COARSE.assign(**{name: noise(COARSE, i) for i, name in enumerate(names)}))


def test_rounded_codes():
    code = 170_993_000_600 + habits.place_numbers(COARSE) * 700_000
    assert "rounded_codes" in doubts(COARSE.assign(place=code.map("{:.5E}".format)))
    assert "rounded_codes" in doubts(COARSE.assign(u=code.map("{:.5E}".format)), unit="u")
    assert not doubts(COARSE.assign(place=code.map("{:.11E}".format)))
    assert not doubts(COARSE.assign(place=COARSE["place"].replace("P00", "1e+05")))


def test_a_censoring_flag():
    table = habits.followed(12, 2_000)
    flagged = table.assign(CNSR=1 - table["y"]).drop(columns="y")
    options = {"time": "days", "horizon": 1_095}
    doubt = doubts(flagged, outcome="CNSR", **options)["censoring_flag"]
    mended = inspect(flagged, outcome="CNSR", **options, **offered(doubt, "positive"))
    assert mended.inventory.events.tolist() == inspect(table, **options).inventory.events.tolist()
    assert not mended.doubts
    assert not doubts(table.rename(columns={"y": "uncensored"}), outcome="uncensored", **options)


@pytest.mark.parametrize("far", [9999, 2201, 1900])
@pytest.mark.parametrize("written", ["{}", "{}-06-30"])
def test_a_far_period(far, written):
    years = 2015 + (6 * noise(FINE)).astype(int)
    years[:5] = far
    table = FINE.assign(when=list(map(written.format, years)))
    doubt = doubts(table, period="when")["far_period"]
    assert doubt.fields["far"] == [str(far)]
    mended = inspect(table, period="when", **offered(doubt, "where"))
    assert mended.inventory.periods == tuple(range(2015, 2021)) and not mended.doubts


def test_uneven_periods_are_not_far():
    years = np.take([1990, 2018, 2019, 2020], (4 * noise(FINE)).astype(int))
    assert not doubts(FINE.assign(when=years), period="when")


@pytest.mark.parametrize("rows", [600, 6_000])
def test_a_date_of_entry_tells_the_follow_up(rows):
    table, options = habits.followed(12, rows), {"time": "days", "horizon": 1_095}
    entry = 3_000 * noise(table)
    is_cut = entry + table["days"] > 3_001
    table = table.assign(y=table["y"] * ~is_cut, days=table["days"].mask(is_cut, 3_001 - entry))
    year = 2010 + entry // 365
    assert not doubts(table, **options)
    for written in entry, -entry, year, np.char.add("cohort ", year.astype(str)):
        doubt = doubts(table.assign(x=written), **options)["feature_tells_follow_up"]
        assert doubt.fields["names"] == ["x"]
    assert not doubts(table.assign(x=year), **options, **offered(doubt, "exclude"))
    assert not doubts(table.assign(x=year), **options, where="x < 2015")


def test_a_period_that_nobody_was_followed_through():
    table = habits.followed(12, 3_000)
    table["year"] = 2018 + (3 * noise(table)).astype(int)
    table.loc[(table["year"] == 2020) & (table["days"] > 400), ["y", "days"]] = 0, 400
    options = {"time": "days", "period": "year", "horizon": 1_095}
    (doubt,) = doubts(table, **options).values()
    assert doubt.code == "feature_tells_follow_up" and doubt.fields["periods"] == ["2020"]
    assert not doubts(table, **options, **offered(doubt, "where"))
    assert not doubts(table, **options | {"horizon": 365})


@pytest.mark.parametrize("rows", [300, 1_000, 3_000])
def test_an_age_that_hastens_losses_does_not_tell_the_follow_up(rows):
    for seed in range(3):
        table = traps.censored(*traps.confounded(places=3, rows=rows, seed=seed), by_age=0.8)
        assert not doubts(
            table[["place", "side", "event", "age", "days"]], **ROLES, time="days", horizon=365
        )


def test_a_deadly_stage_does_not_tell_the_follow_up():
    table = habits.followed(12, 6_000)
    is_late, survival = noise(table) < 0.3, -120 * np.log(noise(table, 1))
    end = 1_500 * noise(table, 2) + 1
    table["x"] = np.where(is_late, "late", "early")
    table.loc[is_late, "days"] = np.minimum(survival, end)[is_late] + 1
    table.loc[is_late, "y"] = (survival < end)[is_late] * 1
    assert table.query("x == 'late'")["days"].max() < 1_095
    assert not doubts(table, time="days", horizon=1_095)


def test_features_that_tell():
    rare = COARSE.assign(y=(noise(COARSE) < 0.004) * 1)
    cost = rare.assign(x=rare["y"] * (1 + 99 * noise(rare, 1)))
    absent = FINE.assign(x=noise(FINE)).assign(x=lambda t: t["x"].where(t["y"] == 0))
    for table in (cost, absent):
        assert doubts(table)["feature_tells_outcome"].fields["names"] == ["x"]
    several = FINE.assign(race=np.array(list("aaabbcde"))[(8 * noise(FINE, 3)).astype(int)])
    assert doubts(several.assign(x=several["race"] == "e")).keys() == {"feature_tells_group"}


def test_the_limits_of_a_rate_tell_the_outcome():
    rate = CELLS.eval("events / people")
    margin = 1.96 * np.sqrt(rate * (1 - rate) / CELLS["people"])
    table = CELLS.assign(low=100 * (rate - margin), high=100 * (rate + margin), log=np.log(rate))
    assert doubts(table)["feature_tells_outcome"].fields["names"] == ["high", "log", "low"]


def test_every_doubt_is_named_at_once_and_can_be_accepted():
    table = REPEATED["thrice"].assign(PERWT=2.0 + FINE["score"])
    with pytest.raises(sddist.InputError) as stop:
        sddist.rank(table, **PEOPLE)
    accepted = offered(stop.value, "accept")
    assert accepted == {"accept": ["unnamed_weight", "repeated_rows"]}
    assert set(accepted["accept"]) <= warnings(table, **accepted).keys()
    with pytest.raises(sddist.InputError, match="Did you mean 'repeated_rows'"):
        sddist.rank(table, **PEOPLE, accept="repeated")


def test_evidence_can_be_worded_without_its_counts():
    cells = counts(9, 20, base=-3.0, size=350)
    for table in (REPEATED["thrice"], habits.accumulated(WEEKS), cells[cells["events"] >= 10]):
        (doubt,) = doubts(table).values()
        assert str(doubt.without_counts()) != str(doubt)
        assert "None" not in str(doubt.without_counts())
