"""Try to recover hidden counts from the shareable files of seeded synthetic tables.

A reader can rerun sddist with each value, so no file may change with a count that is set aside. A
reader can also solve for the counts that are pooled, so the audit states every shown count and rate
as an equation, and asks an integer program for another table that fits them all.
"""

from dataclasses import replace
from functools import cache
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import LinearConstraint, milp

import sddist
from sddist.cli.display import show
from sddist.output.files import render
from sddist.output.suppression import cover
from tests.output import results

BELOW = 11
OPTIONS = {
    **{"location": "place", "group": "side", "reference": "A", "suppress_below": BELOW},
    **{"outcome": "events", "trials": "people", "features": [], "penalty": 1, "folds": 2},
    "accept": ["odd_records", "odd_period", "split_group", "repeated_rows"],
}
CELL = ["place", "side", "year"]
# The places, groups, years and bands of a feature, and the events that a typical cell has.
SHAPES = [
    (8, "AB", 1, 1, 18),
    (30, "AB", 1, 1, 9),
    (24, "ABC", 1, 1, 8),
    (5, "AB", 3, 1, 30),
    (14, "AB", 2, 1, 12),
    (12, "ABC", 4, 1, 14),
    (25, "AB", 1, 3, 4),
]


def counts_table(seed):
    """Draw cells of uneven size, of which a few are absent and a few are tiny."""
    random = np.random.default_rng(seed)
    places, sides, years, bands, events = SHAPES[seed % len(SHAPES)]
    levels = [f"place {place}" for place in range(places)], list(sides), range(2020, 2020 + years)
    cells = pd.MultiIndex.from_product(levels, names=CELL).to_frame(index=False)
    sizes = random.lognormal(0, 0.7, places).repeat(len(sides) * years)
    sizes *= random.choice([0, 0.1, 1], len(cells), p=[0.06, 0.04, 0.9])
    rows = cells.assign(size=5 * events * sizes).merge(
        pd.Series(list("xyz"[:bands]), name="band"), how="cross"
    )
    people = random.poisson(rows.pop("size") * np.where(rows["band"] == "z", 0.03, 1))
    rows = rows.assign(people=people, events=random.binomial(people, 0.2))
    return rows[people > 0].reset_index(drop=True)


def rank(table, **options):
    period = "year" if table["year"].nunique() > 1 else None
    features = ["band"] if table["band"].nunique() > 1 else []
    return sddist.rank(table, **OPTIONS | {"period": period, "features": features} | options)


@pytest.fixture
def pools_sooner(monkeypatch):
    """Let small tables pool their small counts, as large ones do. That only helps the reader."""
    monkeypatch.setattr(cover, "FEWEST_SMALL_IF_REBUILT", cover.FEWEST_SMALL)


@cache
def drawn(seed):
    table = counts_table(seed)
    return table, rank(table)


def drawn_amounts(seed):
    """Give each cell about as many people as it had events, each with a whole amount from 1 up."""
    table = counts_table(seed).query("events > 0").reset_index(drop=True)
    people = table.loc[table.index.repeat(table["events"])]
    people = people.assign(pay=np.random.default_rng(seed).geometric(0.1, len(people)))
    totals = people["pay"].groupby(level=0).sum()
    result = rank(people, outcome=None, trials=None, amount="pay", min_rows=5)
    return table.assign(people=table["events"], events=totals), result


def shared(result):
    """Return the files of `share`, as on a second night."""
    files = results.second_night(result) if result.ranking["rank"].count() > 1 else render(result)
    return {name[6:]: files[name] for name in files if name.startswith("share/")}


def is_small(counts):
    return (counts > 0) & (counts < BELOW)


def is_set_aside(table, result):
    aside = result.cells[result.cells["set_aside"]].fillna({"period": 2020})
    cells = pd.MultiIndex.from_frame(aside[["location", "group", "period"]])
    return pd.MultiIndex.from_frame(table[CELL]).isin(cells)


class Reader:
    """Someone who has the files, and is even given every cell's number of rows.

    Under an amount, a cell's `events` are its total amount.
    """

    def __init__(self, table, result):
        self.table, self.files = table, shared(result)
        self.is_used = ~is_set_aside(table, result)
        self.people, self.truth = table["people"].to_numpy(), table["events"].to_numpy()
        self.is_amount = bool(result.run["options"]["amount"])
        self.equations = []
        for line in self.lines("ranking"):
            self.read_location(line)
        for line in self.lines("overall"):
            self.read_step(line)
        for line in self.lines("periods"):
            self.read_rates(line, self.where(place=line["location"], year=float(line["period"])))
        for line in self.lines("subgroups"):
            self.read_rates(line, self.where(band=line["level"]), is_adjusted=True)
        for line in self.lines("robustness"):
            if line["check"] == "without_place" and line["gap"]:
                for side in line["group"], "A":
                    self.know(1.0 * self.is_used * self.where(place=line["detail"], side=side), 0)

    def lines(self, name):
        text = pd.read_csv(BytesIO(self.files[f"{name}.csv"]), dtype=str, keep_default_na=False)
        return text.to_dict("records")

    def where(self, **values):
        chosen = [self.table[name] == value for name, value in values.items() if value != ""]
        return np.all(chosen, 0)

    def rows_beside(self, side):
        """Return the rows that were used of this side, in each line's place and year."""
        used = self.table["people"] * (self.is_used & self.where(side=side))
        return used.groupby([self.table["place"], self.table["year"]]).transform("sum").to_numpy()

    def know(self, weights, within):
        value = weights @ self.truth
        self.equations.append((weights, value - within, value + within))

    def read(self, text, weights, within=0):
        """Take a printed figure as the sum of the events with these weights, and check it."""
        if text:
            assert weights @ self.truth == pytest.approx(float(text), abs=within + 1e-9)
            self.equations.append((weights, float(text) - within, float(text) + within))

    def read_rate(self, text, weights):
        """`weights` are those of each line's people. A rate has three significant digits."""
        if text:
            size = float(text) if self.is_amount else min(float(text), 1 - float(text))
            within = size and 0.5001 * 10 ** (np.floor(np.log10(size)) - 2)
            self.read(text, weights / (weights @ self.people), within)
            if set(weights) <= {0, 1}:  # other figures may undo the rounding of a plain sum
                self.know(1.0 * weights, 0)

    def read_location(self, line):
        for side in "group", "reference":
            cell = self.where(place=line["location"], side=line[side])
            counted = cell & self.is_used if (cell & self.is_used).any() else cell
            self.read(line[f"events_{side}"], 1.0 * counted)
            self.read_rate(line[f"rate_{side}"], 1.0 * counted)

    def read_step(self, line):
        if line["step"] == "raw":
            self.read_rate(line["rate_group"], self.is_used * self.where(side=line["group"]))
            self.read_rate(line["rate_expected"], self.is_used * self.where(side="A"))
        elif line["step"] == "within_location":
            _, reference = self.read_rates(line, self.is_used)
            if line["raw_gap"]:
                self.know(reference / (reference @ self.people), 0.0005)

    def read_rates(self, line, chosen, is_adjusted=False):
        of_group, of_reference = self.rows_beside(line["group"]), self.rows_beside("A")
        chosen = chosen & self.is_used
        group, reference = (chosen & self.where(side=side) for side in (line["group"], "A"))
        if not line.get("location"):
            group, reference = group & (of_reference > 0), reference & (of_group > 0)
        self.read(line.get("events_group"), 1.0 * group)
        self.read(line.get("events_reference"), 1.0 * reference)
        self.read_rate(line["rate_group"], group)
        if not is_adjusted:
            self.read_rate(line["rate_expected"], reference * of_group / of_reference.clip(1))
        return group, reference

    def secrets(self):
        """Yield each small sum of events: of a cell, of a location's side, or of a band."""
        for columns in CELL, CELL[:2], ["side", "band"]:
            for lines in self.table.groupby(columns).indices.values():
                people, events = self.people[lines].sum(), self.truth[lines].sum()
                # Of one person, the number of rows that the reader was given tells the events.
                if is_small(people) if self.is_amount else is_small(events) and people > 1:
                    yield np.isin(np.arange(len(self.truth)), lines) * 1.0

    def recovered(self):
        """Return the small counts that no other table would fit."""
        for line in self.lines("ranking"):  # a blank says that the count is not zero, at least
            for side in "group", "reference":
                if not (line[f"events_{side}"] or self.is_amount):
                    cell = self.where(place=line["location"], side=line[side]) * 1.0
                    most = BELOW - 1 if is_small(cell @ self.truth) else np.inf
                    self.equations.append((cell, 1, most))
        known = LinearConstraint(*map(np.array, zip(*self.equations, strict=True)))
        bounds = (self.people, np.inf) if self.is_amount else (0, self.people)
        others, found = [self.truth], []
        for secret in self.secrets():
            count = secret @ self.truth
            for low, high in (count + 1, np.inf), (0, count - 1):
                if all(secret @ other == count for other in others):
                    constraints = known, LinearConstraint(secret, low, high)
                    fit = milp(0 * secret, integrality=1, bounds=bounds, constraints=constraints)
                    others += [fit.x.round()] if fit.success else []
            found += [count] * all(secret @ other == count for other in others)
        return found


SEEDS = [*range(len(SHAPES)), 74]  # in the last, one hidden total lies among shown ones


@pytest.mark.parametrize("seed", SEEDS)
def test_no_hidden_count_follows_from_the_shown_counts_and_rates(seed, pools_sooner):
    reader = Reader(*drawn(seed))
    assert list(reader.secrets())
    assert reader.recovered() == []


@pytest.mark.parametrize("seed", [1, 4, 6])
def test_nor_does_the_total_amount_of_a_few_people(seed):
    reader = Reader(*drawn_amounts(seed))
    assert list(reader.secrets())
    assert reader.recovered() == []
    ranking = results.read_csv(reader.files["ranking.csv"])
    assert (
        ranking["rate_group"].count() == (ranking[["n_group", "n_reference"]] > 0).all(axis=1).sum()
    )


def test_the_audit_finds_a_count_that_is_pooled_without_cover(monkeypatch):
    monkeypatch.setattr(cover, "_exposed", lambda rows, *_: rows < 0)
    table = ordinary_places(5, ("small", "A", 2020, 100, 20), ("small", "B", 2020, 40, 7))
    assert Reader(table, rank(table)).recovered() == [7, 7]  # the cell, and its location


@pytest.mark.parametrize("seed", SEEDS)
def test_no_file_has_a_small_count_or_one_that_subtraction_gives(seed, pools_sooner):
    for name, content in shared(drawn(seed)[1]).items():
        if name.endswith(".csv"):
            table = results.read_csv(content)
            counts = table.filter(regex="^(n_|events_|rows)")
            assert not is_small(counts).any(axis=None), name
            for rows in counts.filter(regex="^n_"):
                events = counts[rows.replace("n_", "events_", 1)]
                assert not is_small(counts[rows] - events).any(), name


@pytest.mark.parametrize("seed", [1, 2])
def test_the_files_hold_nothing_of_a_pooled_count_but_the_pooled_figures(seed, pools_sooner):
    """So the report's data and the changes tell no more than the tables that the audit reads."""
    _, result = drawn(seed)

    def altered(table, columns):
        """Swap the events 4 and 5, and 6 and 7."""
        counts = table[columns]
        return table.assign(**counts.mask(counts.isin([4, 5, 6, 7]), counts ^ 1))

    sides = ["events_group", "events_reference"]
    ranking = altered(result.ranking, sides)
    is_altered = (ranking[sides] != result.ranking[sides]).any(axis="columns")
    ranking.loc[is_altered, ranking.select_dtypes("float").columns.drop(["p_value"])] *= 0.9
    other = replace(result, ranking=ranking, periods=altered(result.periods, sides))
    assert is_altered.any()
    assert shared(other) == shared(result)


def ordinary_places(count, *more, years=(2020,)):
    rows = [
        (f"place {place}", side, year, 200, 40 + (place * 7 + year) % 19 * (side == "B"))
        for place in range(count)
        for side in "AB"
        for year in years
    ]
    return pd.DataFrame([*rows, *more], columns=[*CELL, "people", "events"]).assign(band="x")


def one_among_many(count):
    return ordinary_places(30, ("small", "A", 2020, 100, 20), ("small", "B", 2020, 40, count))


def three_among_twenty(count, offsets=(0, 3, 5)):
    small = [(f"small {n}", "B", 2020, 25 + n, 1 + (count + n) % 10) for n in offsets]
    beside = [(place, "A", 2020, 100, 20) for place, *_ in small]
    return ordinary_places(17, *small, *beside)


def twelve_among_twenty_nine(count):
    return three_among_twenty(count, range(12))


def one_of_unknown_group(count):
    unknown = [(f"place {place}", "Unknown", 2020, 100, 20) for place in range(4)]
    return ordinary_places(5, *unknown, ("place 4", "Unknown", 2020, 40, count))


def few_rows_of_the_reference(count):
    return ordinary_places(5, ("small", "A", 2020, count, 1), ("small", "B", 2020, 90, 20))


def a_year_with_one_group(count):
    return ordinary_places(2, ("place 1", "B", 2022, 47, count), years=(2020, 2021))


def a_lean_year(count):
    lean = ("place 1", "B", 2023, 47, count), ("place 1", "A", 2023, 90, 20)
    return ordinary_places(3, *lean, years=(2020, 2021, 2022))


@pytest.mark.parametrize(
    "table",
    [
        one_among_many,
        three_among_twenty,
        twelve_among_twenty_nine,
        one_of_unknown_group,
        few_rows_of_the_reference,
        a_year_with_one_group,
        a_lean_year,
    ],
)
def test_to_rerun_with_each_value_finds_nothing_and_the_overall_gap_is_given(table):
    first, second = (shared(rank(table(count))) for count in (2, 10))
    assert [name for name in first if first[name] != second[name]] == []
    assert results.read_csv(first["overall.csv"])["gap"].notna().all()
    assert b"left out of every estimate" in first["report.html"]


def test_a_comparison_of_two_data_sets_shows_the_same_whatever_its_hidden_count(capsys):
    def everything_shown(count):
        age = np.linspace(20, 80, 60)
        sets = (pd.DataFrame({"age": age, "died": np.arange(60) % 30 < n / 2}) for n in (24, count))
        result = sddist.compare(*sets, outcome="died", bootstrap=3, suppress_below=BELOW)
        show(result, None)
        return capsys.readouterr().out, result._repr_html_(), shared(result)

    assert everything_shown(6) == everything_shown(10)
