"""Try to recover hidden counts from the shareable files, by subtraction and by trying each value.

The tables have no features, so a reader can rebuild all of one but its hidden counts.
"""

import numpy as np
import pandas as pd
import pytest

import sddist
from sddist.cli.display import show
from sddist.output.files import render
from tests.output import results

BELOW = 11
OPTIONS = {"outcome": "events", "trials": "people", "penalty": 1, "folds": 2}
CANDIDATES = 1, 4, 7, 10  # on both sides of --min-events
OWN_FIGURES = "^(n_|events_|rate_(group|ref)|raw_gap|odds_ratio(_low|_high|_p)?$)"


def cells(place, **sides):
    return [
        {"place": place, "side": side, "events": events, "people": people}
        for side, (events, people) in sides.items()
    ]


def ordinary_places(sides="AB"):
    return [
        cell
        for place in range(5)
        for cell in cells(
            f"place {place}", **{s: (40 + 4 * place * (s != "A"), 200) for s in sides}
        )
    ]


def shareable(result):
    files = render(result)
    return {name: files[name] for name in files if name.endswith((".csv", ".html"))}


def files_of(rows, below=BELOW, **options):
    roles = {"location": "place", "group": "side", "reference": "A", "exclude": ""}
    table = pd.DataFrame(rows)
    return shareable(sddist.rank(table, **roles, **OPTIONS, **options, suppress_below=below))


@pytest.fixture(scope="module")
def each_candidate():
    """The files that each value of one hidden count would give."""
    small = (cells("small", A=(20, 100), B=(count, 40)) for count in CANDIDATES)
    return [files_of(ordinary_places() + rows) for rows in small]


def test_no_value_of_a_hidden_count_changes_its_row_or_a_pooled_figure(each_candidate):
    lines = {
        next(line for line in files["ranking.csv"].splitlines() if b"small" in line)
        for files in each_candidate
    }
    assert len(lines) == 1
    for name in "overall.csv", "explained.csv", "periods.csv":
        assert len({files[name] for files in each_candidate}) == 1


def test_nor_does_it_change_the_figures_on_other_locations_own_rows(each_candidate):
    rankings = [results.read_csv(files["ranking.csv"]) for files in each_candidate]
    own = [rows.set_index("location").sort_index().filter(regex=OWN_FIGURES) for rows in rankings]
    assert own[0]["odds_ratio"].count() == 5
    assert len({rows.to_csv() for rows in own}) == 1


def test_no_q_value_repeats_a_hidden_p_value(each_candidate):
    """Benjamini and Hochberg give the largest p-value to other rows, as their q-value."""
    for files in each_candidate:
        shown = results.read_csv(files["ranking.csv"]).dropna(subset="p_value")
        p = np.append(np.sort(shown["p_value"]), 1.0)
        expected = np.minimum.accumulate((p * len(p) / np.arange(1, len(p) + 1))[::-1])[::-1]
        np.testing.assert_allclose(np.sort(shown["q_value"]), expected[:-1], rtol=0.1)


def test_a_comparison_of_two_data_sets_shows_the_same_whatever_its_hidden_count(capsys):
    def everything_shown(count):
        age = np.linspace(20, 80, 60)
        sets = (pd.DataFrame({"age": age, "died": np.arange(60) % 30 < n / 2}) for n in (24, count))
        result = sddist.compare(*sets, outcome="died", bootstrap=3, suppress_below=BELOW)
        show(result, None)
        return (capsys.readouterr().out, result._repr_html_(), *shareable(result).values())

    assert everything_shown(6) == everything_shown(10)


def reference_events_by_subtraction(files):
    """B and C share every location but one, whose count is the difference of their totals."""
    overall = results.read_csv(files["overall.csv"]).query("step == 'within_location'")
    ranking = results.read_csv(files["ranking.csv"]).query("n_group > 0")
    rows = ranking.groupby("group")["n_reference"].sum()
    events = overall.set_index("group")["rate_expected"] * rows
    return events["B"] - events["C"]


def test_two_groups_pooled_figures_cannot_be_subtracted():
    rows = ordinary_places("ABC")
    for count in 3, 5, 6, 8:
        rows += cells(f"both {count}", A=(count, 60), B=(20, 60), C=(20, 60))
    rows += cells("only B", A=(7, 60), B=(20, 60))

    assert reference_events_by_subtraction(files_of(rows, below=None)) == pytest.approx(7)
    files = files_of(rows)
    assert np.isnan(reference_events_by_subtraction(files))
    assert results.read_csv(files["overall.csv"]).query("group == 'B'")["gap"].notna().all()


@pytest.mark.parametrize("seed", range(3))
def test_no_subtraction_of_periods_leaves_a_small_count(seed):
    random = np.random.default_rng(seed)
    rows = [
        cell | {"year": year}
        for place, rate in enumerate([0.4, 0.4, 0.3, 0.07, 0.12, 0.11][: 4 + seed])
        for year in range(2020, 2024)
        for cell in cells(f"place {place}", A=(40, 200), B=(random.binomial(100, rate), 100))
    ]
    assert min(cell["events"] for cell in rows) < BELOW
    files = files_of(rows, period="year")
    ranking, periods = (results.read_csv(files[f"{name}.csv"]) for name in ("ranking", "periods"))
    places, totals = periods.dropna(subset="location"), periods[periods["location"].isna()]
    shown = places.dropna(subset="events_group")
    assert 0 < len(shown) < len(places)

    in_places = ranking.set_index("location")["events_group"]
    left_in_place = in_places.sub(shown.groupby("location")["events_group"].sum(), fill_value=0)
    in_periods = (totals.set_index("period")["rate_group"] * 100 * len(ranking)).round()
    left_in_period = in_periods - shown.groupby("period")["events_group"].sum()
    for left in left_in_place, left_in_period, periods["events_group"]:
        assert not left.between(1, BELOW - 1).any()
    hidden_periods = places[places["events_group"].isna()].groupby("location").size()
    assert (hidden_periods == 4).all()
