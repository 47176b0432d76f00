"""Habits of record-keeping are found in several forms, and real differences are left alone."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from sddist.inspection.margins import TAIL, Measure
from sddist.tables.records import tally
from tests.generators import records
from tests.generators.habits import counts, noise
from tests.inspection.looks import inspection_of, pasted, set_aside

_, TABLE, SITE, IS_BLACK = records.people(1, 20_000, ratio=1.5)
TABLE["year"] = 2017 + (6 * noise(TABLE)).astype(int)
RACE, EVENT, YEAR = TABLE["race"], TABLE["event"], TABLE["year"]
THREE = TABLE.assign(race=RACE.mask(~IS_BLACK & (noise(TABLE, 1) < 0.4), "Hispanic"))
PAY = np.exp(10 + 0.3 * TABLE["score"] + noise(TABLE, 2))
HERE = SITE == 7
BY_YEAR, OF_PAY = {"period": "year"}, {"outcome": None, "amount": "event"}


def inspect(table, **options):
    return inspection_of(table, **records.ROLES | options)


def mended(table, code, **options):
    """Return the inspection once the remedy of the table's one doubt is pasted."""
    (doubt,) = inspect(table, **options).doubts
    assert doubt.code == code and "None" not in str(doubt.without_counts())
    inspection = inspect(table, **options | pasted(doubt))
    assert not inspection.doubts and not set_aside(inspection)
    return inspection


def assert_sound(table, **options):
    inspection = inspect(table, **options)
    assert not inspection.doubts and not set_aside(inspection)


@pytest.mark.parametrize("make", records.CASES)
def test_each_case_behaves_as_it_says(make):
    case = make(1)
    if case.doubt:
        mended(case.table, case.doubt, **case.options)
    else:
        inspection = inspect(case.table, **case.options)
        assert set_aside(inspection) == case.odd and not inspection.doubts


def test_a_shares_interval_is_exact():
    part, rows = np.array([0.0, 3, 40]), np.array([50.0, 50, 40])
    bounds = expit(Measure.share("events", part, rows).bounds())
    tests = map(stats.binomtest, part.astype(int), rows.astype(int))
    np.testing.assert_allclose(bounds.T, [test.proportion_ci(1 - 2 * TAIL) for test in tests])


def folded(is_folded):
    return THREE.assign(race=THREE["race"].mask(is_folded & ~IS_BLACK, "White"))


ODD_PLACES = {
    "no events": (TABLE.assign(event=EVENT * ~HERE), {}),
    "no is often blank": (
        TABLE.assign(event=EVENT.mask(HERE & (EVENT == 0) & (noise(TABLE, 3) < 0.5))),
        {},
    ),
    "unknown with the event": (
        TABLE.assign(race=RACE.mask(HERE & IS_BLACK & (EVENT == 1), "Not recorded")),
        {"versus": "Black"},
    ),
    "folded, and not compared": (folded(HERE), {"versus": "Black"}),
    "cents": (TABLE.assign(event=PAY.mask(HERE, 100 * PAY)), OF_PAY),
    "weights": (TABLE.assign(w=PAY.mask(HERE, 100 * PAY)), {"weight": "w"}),
    "zero for blank": (TABLE.assign(event=PAY.mask(HERE & (noise(TABLE, 3) < 0.4), 0)), OF_PAY),
}


@pytest.mark.parametrize("kind", ODD_PLACES)
def test_odd_places(kind):
    table, options = ODD_PLACES[kind]
    assert set_aside(inspect(table, **options)) == ("P07",)


def test_a_reversed_outcome_shows_in_the_features_where_its_rate_is_ordinary():
    _, table, site, is_black = records.people(2, 20_000, ratio=2, level=-0.3)
    event, here = table["event"], site == 7
    inspection = inspect(table.assign(event=event.mask(here, 1 - event)))
    assert set_aside(inspection) == ("P07",) and "swapped" in str(inspection.warnings[0])
    assert not (inspection.sample.location == 7).any()
    assert_sound(table.assign(event=event.mask(here & ~is_black, 1 - event)))  # which is a gap
    assert_sound(table.assign(event=event.mask(here, (noise(table) < 0.5) * 1)))


def test_places_with_one_outcome_stand_apart_even_as_the_majority():
    assert len(set_aside(inspect(TABLE.assign(event=EVENT * (SITE >= 20))))) == 20


@pytest.mark.parametrize("stand_in", ["Not reported", 999, 0])
def test_a_stand_in_for_a_confounder_is_a_blank(stand_in):
    _, table, site, _ = records.people(1, 20_000, shift=0.8)
    score = (
        table["score"].round().astype(str) + "+" if stand_in == "Not reported" else table["score"]
    )
    inventory = mended(
        table.assign(score=score.mask(site < 4, stand_in)), "blank_feature"
    ).inventory
    assert not inventory.rows[:4].any()


def test_a_number_that_is_zero_until_the_event_tells_it():
    fee = PAY * ((EVENT == 1) | (noise(TABLE, 3) < 0.3))
    mended(TABLE.assign(fee=fee), "feature_tells_outcome", features="age,score,fee")


def test_a_total_of_places_needs_no_name_and_may_be_inexact():
    cells = TABLE.groupby(["site", "race"])["event"].agg(event="sum", n="size").reset_index()
    total = (cells.groupby("race")[["event", "n"]].sum() * 0.96).astype(int).reset_index()
    table = pd.concat([cells, total.assign(site="wa")])
    assert len(mended(table, "total_rows", trials="n", features="").inventory.locations) == 30


def test_an_odd_place_can_be_kept():
    inspection = inspect(ODD_PLACES["no events"][0], accept="odd_records")
    assert not set_aside(inspection)
    assert any("'P07'" in str(each) and "is kept" in str(each) for each in inspection.warnings)


def test_a_huge_gap_is_a_finding_and_no_habit():
    is_hit = HERE & (noise(TABLE, 3) < 0.9)
    table = TABLE.assign(race=RACE.mask(is_hit, "Black"), event=EVENT.mask(is_hit, 1))
    assert_sound(table)


def test_places_that_only_differ():
    rng = np.random.default_rng(0)
    assert_sound(TABLE.assign(event=noise(TABLE, 3) < expit(rng.normal(-2, 1.2, 30))[SITE]))
    assert_sound(TABLE[~(HERE & IS_BLACK)])
    assert_sound(TABLE.assign(race=RACE.mask(HERE, "Unknown")))
    cells = counts(0, 12).rename(columns={"place": "site"})
    cells["event"] = cells["events"].mask(cells.index < 3)
    assert_sound(cells, trials="people", features="age,sex")
    tiny = np.where(SITE < 2, SITE, 2 + TABLE.index // 4)
    assert_sound(TABLE.assign(site=tiny, event=noise(TABLE, 3) < 0.02))
    assert_sound(TABLE.assign(event=PAY.mask(noise(TABLE, 3) < 0.02 * (SITE % 3), 0)), **OF_PAY)


SPLIT = {
    "three spellings": (
        RACE.mask(IS_BLACK & (SITE < 4), "AA").mask(IS_BLACK & (SITE > 26), "Blk"),
        {},
    ),
    "codes in some places": (RACE.mask(SITE < 5, np.where(IS_BLACK, "2", "1")), {}),
    "not compared": (RACE.mask(IS_BLACK & (YEAR > 2018), "B"), BY_YEAR | {"versus": "Black"}),
    "in the middle of a year": (
        RACE.mask(~IS_BLACK & (YEAR + noise(TABLE, 3) > 2019.5), "Caucasian"),
        BY_YEAR,
    ),
}


@pytest.mark.parametrize("kind", SPLIT)
def test_split_groups(kind):
    race, options = SPLIT[kind]
    inventory = mended(TABLE.assign(race=race), "split_group", **options).inventory
    assert inventory.groups == ("White", "Black")
    assert inventory.rows.sum(0).tolist() == [(~IS_BLACK).sum(), IS_BLACK.sum()]


def test_no_pairing_is_guessed_between_groups_of_one_size():
    is_first = noise(TABLE, 3) < expit(np.random.default_rng(0).normal(0, 0.3, 30))[SITE]
    race = np.where(SITE < 5, np.where(is_first, "1", "2"), np.where(is_first, "White", "Black"))
    (doubt,) = inspect(TABLE.assign(race=race)).doubts
    assert doubt.code == "split_group" and doubt.fields["remedy"] is None


def test_regional_groups_are_not_one():
    is_local = noise(TABLE, 3) < 0.1
    race = RACE.mask(is_local & (SITE < 3), "Hawaiian").mask(is_local & (SITE > 26), "Inuit")
    assert_sound(TABLE.assign(race=race))


ODD_PERIODS = {
    "reversed": (TABLE.assign(event=(EVENT * (TABLE["score"] > 0.5)) ^ (YEAR == 2019)), [2019]),
    "no events at first": (TABLE.assign(event=EVENT * (YEAR > 2020)), [2017, 2018, 2019, 2020]),
    "a group is new": (folded(YEAR < 2021), [2017, 2018, 2019, 2020]),
    "blank groups": (
        TABLE.assign(race=RACE.mask((YEAR == 2020) & (noise(TABLE, 3) < 0.3))),
        [2020],
    ),
}


@pytest.mark.parametrize("kind", ODD_PERIODS)
def test_odd_periods(kind):
    table, odd = ODD_PERIODS[kind]
    kept = mended(table, "odd_period", **BY_YEAR).inventory.periods
    assert sorted({*range(2017, 2023)} - {*kept}) == odd


def test_scales_are_restored():
    is_late = YEAR > 2020
    weighted = TABLE.assign(w=PAY.mask(is_late, PAY / 100))
    inventory = mended(weighted, "odd_period", weight="w", **BY_YEAR).inventory
    assert inventory.mean_weight == pytest.approx(PAY.mean())
    monthly = TABLE.assign(event=PAY.mask(is_late, PAY / 12), year=1 * is_late)
    inventory = mended(monthly, "odd_period", **BY_YEAR, **OF_PAY).inventory
    assert inventory.mean_amount == pytest.approx(PAY.mean(), rel=0.01)


def test_open_cases_by_month():
    case = records.pending_as_no(2)
    filed = pd.to_datetime(case.table.pop("filed"))
    table = case.table.assign(month=12 * (filed.dt.year - 2019) + filed.dt.month)
    assert 24 <= mended(table, "odd_period", period="month").inventory.periods[-1] <= 42


def test_real_change_is_no_odd_period():
    for log_odds in (1 - 0.7 * (YEAR - 2017), 0.8 * (YEAR % 2), -1 - 0.25 * (YEAR == 2022)):
        assert_sound(TABLE.assign(event=noise(TABLE, 3) < expit(log_odds)), **BY_YEAR)
    smaller = TABLE.assign(w=np.where(YEAR == 2018, 20, 1) * PAY)
    assert_sound(smaller[(YEAR != 2018) | (noise(TABLE, 3) < 0.05)], weight="w", **BY_YEAR)


def test_blank_confounders():
    _, table, site, _ = records.people(2, 20_000, shift=0.8)
    score, is_blank = table["score"], noise(table) < 0.3
    pay = np.exp(0.3 * score + noise(table, 1))
    for blanked, options in (
        (table.assign(score=pd.cut(score, 6, labels=list("abcdef")).mask(is_blank)), {}),
        (table.assign(score=score.mask(site == 7)), {}),
        (table.assign(score=score.mask(is_blank), event=pay), OF_PAY),
        (table.assign(score=score.mask(is_blank)), {"location": None}),
    ):
        mended(blanked, "blank_feature", **options)


@pytest.mark.parametrize("seed", range(3))
def test_blanks_that_hide_nothing(seed):
    _, table, site, is_black = records.people(seed, 20_000, ratio=5)
    for is_blank in (site < 10, noise(table) < 0.2 + 0.4 * is_black):
        assert_sound(table.assign(score=table["score"].mask(is_blank)))
    # The score confounds, but where it is blank there is none, and it plays no part.
    _, table, _, _ = records.people(seed, 20_000, shift=0.8)
    has_none = noise(table) < 0.4
    event = table["event"].mask(has_none, 1 * (noise(table, 1) < 0.2))
    assert_sound(table.assign(score=table["score"].mask(has_none), event=event))


def test_rows_of_unknown_group_are_summed():
    race = RACE.mask(noise(TABLE, 3) < 0.02).mask(noise(TABLE, 4) < 0.02, "Declined")
    table = TABLE.assign(race=race, w=1 + noise(TABLE, 5), event=PAY.mask(noise(TABLE, 6) < 0.1))
    inventory = inspect(table, versus="Black", weight="w", **BY_YEAR, **OF_PAY).inventory
    sums = inventory.unknown_group._asdict()
    sample = sums.pop("sample")
    sums = pd.DataFrame(sums).groupby(["location", "period"]).sum()
    unknown = table[~race.isin(["White", "Black"])].dropna(subset="event")
    expected = unknown.eval("paid = w * event").groupby(["site", "year"])
    np.testing.assert_allclose(sums["rows"], expected.size())
    np.testing.assert_allclose(sums[["weight", "outcome"]], expected[["w", "paid"]].sum())
    assert sample.count @ sample.numeric[:, 0] == unknown["age"].sum()
    assert np.bincount(sample.period).tolist() == unknown.groupby("year").size().tolist()


def test_the_sample_of_unknown_rows_is_the_same_in_any_layout(monkeypatch, tmp_path):
    monkeypatch.setattr(tally, "UNKNOWN_RECORDS", 200)
    table = TABLE.assign(race=RACE.mask(noise(TABLE, 3) < 0.2), score=TABLE["score"] > 0)
    counted = table.value_counts(dropna=False).reset_index(name="n")
    shuffled = table.sample(frac=1, random_state=0)
    for part in range(3):
        shuffled[part::3].to_parquet(tmp_path / f"{part}.parquet")
    layouts = inspect(table), inspect(tmp_path), inspect(counted, count="n")
    first, *others = (vars(each.inventory.unknown_group.sample) for each in layouts)
    assert len(first["count"]) == 200 and first["count"].max() > 1
    np.testing.assert_equal(others, [first] * 2)
