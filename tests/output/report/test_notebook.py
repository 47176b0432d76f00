from markupsafe import escape

from tests.output import results


def test_the_public_names_are_deliberate():
    assert {name for name in dir(results.ranked()) if not name.startswith("_")} == {
        *("ranking", "models", "drivers", "summary", "exclusions", "differences", "run"),
        *("overall", "curves", "shapes", "explained", "periods", "plot", "predict_proba", "save"),
        *("robustness", "subgroups", "cells"),
    }


def test_a_notebook_shows_an_escaped_table():
    result = results.ranked()
    html = result._repr_html_()
    assert html.count("<table>") == 2
    for name in results.AWKWARD[:3]:
        assert f"<td>{escape(name)}</td>" in html
    assert "<i>" not in html
    assert "<th>Rank</th>" not in results.ranked(min_rows=999)._repr_html_()
