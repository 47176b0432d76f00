import io
import sys

import matplotlib
import pytest
from markupsafe import escape
from matplotlib.figure import Figure

import sddist
from sddist.columns import score_column
from tests.output import results


def axes():
    return Figure().subplots()


def test_the_public_names_are_deliberate():
    assert {name for name in dir(results.ranked()) if not name.startswith("_")} == {
        *("ranking", "models", "drivers", "summary", "exclusions", "differences", "run"),
        *("overall", "curves", "shapes", "plot", "predict_proba", "save"),
    }


def test_a_notebook_shows_an_escaped_table():
    result = results.ranked()
    html = result._repr_html_()
    assert html.count("<table>") == 2
    for name in results.AWKWARD[:3]:
        assert f"<td>{escape(name)}</td>" in html
    assert "<i>" not in html
    assert "<th>Rank</th>" not in results.ranked(min_rows=999)._repr_html_()


@pytest.mark.parametrize(
    ("rank_by", "scale"), [("sdd_calibrated", 1), ("adjusted_gap", 100), ("odds_ratio", 1)]
)
def test_the_plot_has_the_top_locations_and_their_intervals(rank_by, scale):
    result = results.ranked(rank_by=rank_by)
    top, ax = result.ranking[:12], result.plot(top=12, ax=axes())
    ax.figure.savefig(io.BytesIO())  # one name would fail here, if read as a formula

    assert [label.get_text() for label in ax.get_yticklabels()] == top["location"].tolist()
    dots = sorted((y, x) for line in ax.lines[:2] for x, y in line.get_xydata())
    assert [x for _, x in dots] == pytest.approx(scale * top[score_column(rank_by)])
    lows = [segment[0, 0] for segment in ax.collections[0].get_segments()]
    assert lows == pytest.approx(scale * top[f"{score_column(rank_by)}_low"])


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
    [({"group": "E"}, "Choose from"), ({"group": "D"}, "no rank to draw"), ({"top": 0}, "top")],
)
def test_the_plot_refuses_clearly(given, message):
    with pytest.raises(sddist.InputError, match=message):
        results.several().plot(**given, ax=axes())


def test_without_matplotlib_the_remedy_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"sddist\[plot\]"):
        results.ranked().plot()
