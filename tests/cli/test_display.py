from dataclasses import replace

import pandas as pd
import pytest

from sddist.cli import display
from sddist.output import wording
from tests.output import results


@pytest.fixture
def printed(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "110")

    def printed(show, *given):
        show(*given)
        return " ".join(capsys.readouterr().out.split())

    return printed


def test_a_ranking(printed):
    result = results.ranked()
    text, best = printed(display.show, result, "out/"), result.ranking.iloc[0]

    assert text.startswith("<i>B</i> compared with A Overall, 'event = 1' is")
    assert f"{best['location']} {best['sdd_calibrated']:.2f} " in text
    assert "<0.001 less common" in text
    assert "Left out: 44 (missing outcome)" in text
    assert "1 (too few rows)" in text
    assert wording.CAVEAT in text
    assert text.endswith("Report: out/report.html")


@pytest.mark.parametrize(("rank_by", "form"), [("sdd", "{:.4f}"), ("adjusted_gap", "{:+.1f} ")])
def test_the_figure_that_gives_the_order_is_shown(printed, rank_by, form):
    result = results.ranked(rank_by=rank_by)
    figure = result.ranking[rank_by][0] * (1 if rank_by == "sdd" else 100)
    assert form.format(figure) in printed(display.show, result)


def test_names_cannot_style_or_steer_the_terminal(printed):
    result = results.ranked()
    ranking = result.ranking.replace({"location_name": {"=1+1": "[red]a\x1b[2J"}})
    assert r"[red]a\x1b[2J" in printed(display.show, replace(result, ranking=ranking))


def test_small_counts_are_hidden_and_only_the_share_folder_may_be_passed_on(printed):
    text = printed(display.show, results.ranked(suppress_below=11), "out")
    assert "Nothing is said of 3 locations with small counts" in text
    assert "over 40 (missing outcome)" in text
    assert "Pass on only out/share." in text


def test_several_groups_and_none_ranked(printed):
    text = printed(display.show, results.several())
    assert text.startswith("<i>B</i> compared with A")
    assert text.index("Other group Gap Odds ratio Clear in") < text.index("Same location")
    text = printed(display.show, results.ranked(min_rows=999))
    assert "Same location" in text
    assert "Score" not in text


def test_an_order_by_odds_ratio_has_grades(printed):
    result = results.ranked(direction="lower")
    best = result.ranking.iloc[0]
    text = printed(display.show, result)
    assert f"{best['location']} {best['odds_ratio_shrunk']:#.2g} (" in text
    assert "Odds ratio Grade Gap Excess q Verdict" in text
    assert f"largest in {best['location']} (" in text


@pytest.mark.parametrize("result", [results.ranked, results.several, results.over_time])
def test_the_summary_fits_one_screen(result, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    display.show(result(), "out")
    assert len(capsys.readouterr().out.splitlines()) <= 40


def test_a_borrowed_figure_is_marked(printed):
    result = results.ranked()
    text = printed(display.show, replace(result, ranking=result.ranking.assign(own_share=0.4)))
    assert f"{result.ranking['excess_shrunk'][0]:+.0f}* " in text
    assert "* marks an estimate borrowed" in text
    assert "by a mostly borrowed estimate" in text
    own = replace(result, ranking=result.ranking.assign(own_share=0.6))
    assert "orrowed" not in printed(display.show, own)


def test_spare_columns_are_named_with_their_reason(printed):
    spare = [{"name": "state", "reason": "describes the location"}]
    text = printed(display.show, results.with_run(results.ranked(), spare_columns=spare))
    assert "Columns left out: state (describes the location)." in text


def test_a_comparison(printed):
    result = results.compared(bootstrap=4)
    text = printed(display.show, result, None)
    assert f"(sdd) {result.ranking['sdd'].item():.6f}" in text
    assert "by 4 resamples" in text
    assert f"{result.differences['difference'][0]:+.4f}" in text


def test_the_demo_counts_what_it_found(printed):
    result = results.ranked()
    truth = pd.DataFrame({"score": 0.0, "driver": "none"}, index=result.ranking["location"])
    truth.iloc[[0, 5], 0] = 1.0
    text = printed(display.show_beside_truth, result, truth, None)
    assert text.startswith(wording.SYNTHETIC)
    assert "1 of the 2 planted counties are in the top 2." in text
