"""Synthetic tables, each with one habit of real record-keeping that would make a false finding.

Each function takes a seed and returns a `Case`. Its docstring has the habit.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

ROLES = {
    "location": "site",
    "group": "race",
    "outcome": "event",
    "reference": "White",
    "features": "age,score",
}


class Case(NamedTuple):
    table: pd.DataFrame
    odds_ratio: float  # the truth, given the features
    doubt: str | None = None  # that it should raise
    odd: tuple[str, ...] = ()  # the places that should be set aside
    changed: dict = {}  # noqa: RUF012

    @property
    def options(self):
        return ROLES | self.changed


def names(numbers):
    return tuple(f"P{number:02}" for number in numbers)


EVERY_SIXTH = names(range(0, 30, 6))


def people(seed, rows=30_000, ratio=1.0, shift=0.0, level=-1.4):
    """Thirty places with one odds ratio. `shift` makes the score a confounder."""
    rng = np.random.default_rng(seed)
    site = rng.integers(30, size=rows)
    is_black = rng.random(rows) < expit(rng.normal(-0.6, 0.3, 30))[site]
    score = rng.normal(size=rows) + shift * is_black
    age = rng.normal(45, 14, rows).clip(18, 90).round().astype(int)
    risk = rng.normal(level, 0.3, 30)[site] + 0.02 * (age - 45) + 0.9 * score
    columns = {
        "site": np.array(names(range(30)))[site],
        "race": np.where(is_black, "Black", "White"),
        "age": age,
        "score": score.round(2),
        "event": (rng.logistic(size=rows) < risk + np.log(ratio) * is_black) * 1,
    }
    return rng, pd.DataFrame(columns), site, is_black


def group_blank_without_event(seed):
    """Five places often leave the group blank where nothing happened."""
    rng, table, site, is_black = people(seed, 45_000, level=-2)
    is_blank = (site % 6 == 0) & is_black & (table["event"] == 0) & (rng.random(len(table)) < 0.55)
    return Case(table.assign(race=table["race"].mask(is_blank, "")), 1, odd=EVERY_SIXTH)


def group_folded_into_reference(seed):
    """Five places record Hispanic people as White."""
    rng, table, site, is_black = people(seed, 60_000)
    is_hispanic = ~is_black & (rng.random(len(table)) < expit(rng.normal(-0.6, 0.3, 30))[site])
    chance = expit(-2 + 0.9 * table["score"] + np.log(2.5) * (is_black | is_hispanic))
    race = table["race"].mask(is_hispanic & (site % 6 != 0), "Hispanic")
    event = (rng.random(len(table)) < chance) * 1
    return Case(table.assign(race=race, event=event), 2.5, odd=EVERY_SIXTH)


def outcome_only_when_yes(seed):
    """Five places fill in the outcome only when it happened."""
    _, table, site, _ = people(seed, 60_000, ratio=1.5, level=-2.5)
    event = np.where(table["event"], "Yes", np.where(site % 6 == 0, "", "No"))
    return Case(table.assign(event=event), 1.5, odd=EVERY_SIXTH)


def outcome_reversed(seed):
    """Three places code the outcome the other way."""
    _, table, site, _ = people(seed, ratio=2, level=-2.4)
    event = np.where(site % 10 == 0, 1 - table["event"], table["event"])
    return Case(table.assign(event=event), 2, odd=names([0, 10, 20]))


def blank_score(seed, share=0.25):
    """A confounder is blank at random."""
    rng, table, _, _ = people(seed, 80_000, shift=0.8)
    score = table["score"].mask(rng.random(len(table)) < share)
    return Case(table.assign(score=score), 1, "blank_feature")


def score_absent_in_places(seed):
    """Five places never report a confounder."""
    _, table, site, _ = people(seed, shift=0.8)
    return Case(table.assign(score=table["score"].mask(site % 6 == 0)), 1, "blank_feature")


def group_spelled_by_place(seed):
    """Six places write B and W."""
    _, table, site, _ = people(seed, ratio=1.5)
    race = table["race"].mask(site % 5 == 0, table["race"].str[0])
    return Case(table.assign(race=race), 1.5, "split_group")


def group_renamed(seed):
    """A label changes in 2021."""
    rng, table, _, is_black = people(seed, ratio=1.5)
    year = rng.integers(2017, 2023, len(table))
    race = table["race"].mask(is_black & (year >= 2021), "African American")
    return Case(table.assign(year=year, race=race), 1.5, "split_group", changed={"period": "year"})


def pending_as_no(seed):
    """Open cases count as no, and the group's take longer."""
    rng, table, _, is_black = people(seed, 40_000, level=0.3)
    day, wait = rng.integers(1825, size=len(table)), rng.gamma(2, np.where(is_black, 190, 110))
    filed = (pd.Timestamp("2019-01-01") + pd.to_timedelta(day, "D")).date
    table = table.assign(filed=filed, event=table["event"] * (day + wait < 1825))
    return Case(table, 1, "odd_period", changed={"period": "filed"})


def weights_rescaled(seed):
    """One round's weights have four implied decimals."""
    rng, table, _, _ = people(seed, 24_000, ratio=1.5)
    wave = rng.integers(1, 13, len(table))
    weight = rng.lognormal(5, 0.4, len(table)) * np.where(wave == 1, 10_000, 1)
    table = table.assign(wave=wave, weight=weight.round(2))
    return Case(table, 1.5, "odd_period", changed={"weight": "weight", "period": "wave"})


def race_checkboxes(seed):
    """The other boxes together give the group away."""
    rng, table, _, is_black = people(seed, ratio=2)
    box = np.where(is_black, 3, rng.choice([7, 2, 1, 4], len(table), p=[0.55, 0.25, 0.1, 0.1]))
    boxes = {f"race___{code}": (box == code) * 1 for code in (1, 2, 3, 4, 7)}
    features = "age,score,race___1,race___2,race___4,race___7"
    changed = {"group": "race___3", "reference": "0", "features": features}
    return Case(table.assign(**boxes), 2, "feature_tells_group", changed=changed)


def level_set_by_outcome(seed):
    """A feature's commonest level never has the event."""
    rng, table, _, _ = people(seed, 12_000, ratio=6, level=-2.2)
    is_reached = (table["event"] == 1) | (rng.random(len(table)) < 0.15)
    table = table.assign(stage=np.where(is_reached, "late", "early"))
    return Case(table, 6, "feature_tells_outcome", changed={"features": "age,score,stage"})


def visits_without_id(seed):
    """Patients return, alike in their features and prone to one outcome."""
    rng, patients = np.random.default_rng(seed), 15_000
    site, is_black = rng.integers(50, size=patients), rng.random(patients) < 0.3
    columns = {
        "site": np.array(names(range(50)))[site],
        "race": np.where(is_black, "Black", "White"),
        "age": rng.integers(20, 90, patients),
        "height": rng.normal(170, 10, patients).round(),
        "bmi": rng.normal(28, 5, patients).round(1),
        "risk": rng.normal(-1.8, 0.3, 50)[site] + rng.normal(0, 1.5, patients),
    }
    table = pd.DataFrame(columns).loc[np.repeat(np.arange(patients), rng.geometric(0.25, patients))]
    event = (rng.logistic(size=len(table)) < table.pop("risk")) * 1
    table = table.assign(event=event).reset_index(drop=True)
    return Case(table, 1, "repeated_rows", changed={"features": "age,height,bmi"})


CASES = [
    group_blank_without_event,
    group_folded_into_reference,
    outcome_only_when_yes,
    outcome_reversed,
    blank_score,
    score_absent_in_places,
    group_spelled_by_place,
    group_renamed,
    pending_as_no,
    weights_rescaled,
    race_checkboxes,
    level_set_by_outcome,
    visits_without_id,
]
