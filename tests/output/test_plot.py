import io
import sys

import matplotlib
import pytest
from matplotlib.figure import Figure

import sddist
from sddist.columns import score_column
from tests.output import results


def dots(ax):
    """Return the dots' values, from the top line down."""
    marked = (line for line in ax.lines if line.get_marker() != "None")
    return [x for _, x in sorted((y, x) for line in marked for x, y in line.get_xydata())]


def axes():
    return Figure().subplots()


@pytest.mark.parametrize(
    ("rank_by", "scale"), [("sdd_calibrated", 1), ("adjusted_gap", 100), ("odds_ratio", 1)]
)
def test_the_plot_has_the_top_locations_and_their_intervals(rank_by, scale):
    result = results.ranked(rank_by=rank_by)
    top, ax = result.ranking[:12], result.plot(top=12, ax=axes())
    ax.figure.savefig(io.BytesIO())  # one name would fail here, if read as a formula

    labels = [label.get_text().removesuffix(" *") for label in ax.get_yticklabels()]
    assert labels == top["location"].tolist()
    assert dots(ax) == pytest.approx(scale * top[score_column(rank_by)])
    lows = [segment[0, 0] for segment in ax.collections[0].get_segments()]
    assert lows == pytest.approx(scale * top[f"{score_column(rank_by)}_low"])


def test_dots_are_marked_by_their_verdict():
    ranking, ax = results.ranked().ranking[:20], results.ranked().plot("odds_ratio", ax=axes())
    marked = {line.get_label(): line.get_xdata() for line in ax.lines}
    assert dots(ax) == pytest.approx(ranking["odds_ratio_shrunk"])
    assert len(marked["Not clear"]) == (ranking["q_value"] >= 0.05).sum() > 0
    assert marked["More common"].min() > 1 > marked["Less common"].max()


def test_the_overall_gap_its_parts_and_its_periods_are_drawn():
    result = results.over_time()
    assert dots(result.plot("overall", ax=axes())) == pytest.approx(100 * result.overall["gap"])
    ax = result.plot(kind="explained", ax=axes())
    assert dots(ax) == pytest.approx(100 * result.explained["gap"])
    assert "does not mean justified" in ax.get_title("left")
    ax, series = result.plot(kind="periods", ax=axes()), result.periods.query("location.isna()")
    assert ax.lines[0].get_xdata().tolist() == [2015, 2016, 2017, 2018, 2019]
    assert ax.lines[0].get_ydata() == pytest.approx(series.sort_values("period")["odds_ratio"])
    ax.figure.savefig(io.BytesIO())


def test_each_check_is_drawn_below_the_finding():
    result = results.over_time()
    gaps = [result.overall["gap"].iloc[-1], *result.robustness["gap"]]
    assert dots(result.plot("robustness", ax=axes())) == pytest.approx([100 * gap for gap in gaps])


def test_the_plot_leaves_out_a_hidden_odds_ratio():
    ax = results.ranked(direction="lower", suppress_below=11).plot(top=30, ax=axes())
    assert ax.get_xscale() == "log"
    assert {label.get_text() for label in ax.get_yticklabels()}.isdisjoint(results.SMALL)
    assert "small counts are hidden" in ax.get_title("left")


def test_the_plot_makes_its_own_figure_and_says_when_the_order_is_noise():
    matplotlib.use("agg")
    assert "could be" in results.several().plot(group="C").get_title("left")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"group": "E"}, "Choose from"),
        ({"group": "D"}, "no rank to draw"),
        ({"top": 0}, "top"),
        ({"kind": "pie"}, "Choose from 'score', 'odds_ratio'"),
        ({"kind": "periods"}, "give period="),
    ],
)
def test_the_plot_refuses_clearly(given, message):
    with pytest.raises(sddist.InputError, match=message):
        results.several().plot(**given, ax=axes())


def test_without_matplotlib_the_remedy_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"sddist\[plot\]"):
        results.ranked().plot()
