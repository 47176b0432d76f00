import math
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sddist
from sddist.columns import EXPLAINED, ROBUSTNESS, SUBGROUPS, for_amounts, interval, typed
from sddist.output import figures, screen, wording
from sddist.output.findings import findings
from sddist.output.findings.methods import in_brief, methods
from sddist.output.findings.verdict import told
from sddist.output.suppression import suppress
from tests.output import results


def said(result, **summary):
    result = replace(result, summary=result.summary.assign(**summary))
    blocks = screen.summary(suppress(result), result.run)
    return " ".join(block for block in blocks if isinstance(block, str))


def finding_of(result, **given):
    return findings(suppress(result), result.run, **given)[0]


def all_said(result):
    """Return every sentence and cell of the screen and of the report."""
    shown = suppress(result)
    texts = [str(screen.summary(shown, result.run)), screen.ledger(shown, result.run)]
    for each in findings(shown, result.run):
        gap, places = each.gap, each.places
        texts += [gap.ratios, each.subgroups.lead, methods(each, shown, result.run), in_brief(each)]
        texts += [named.figures for named in places.named]
        texts += map(wording.plain, places.standouts)
        texts += [text for row in each.rows.to_dict("records") for text in told(row)]
        texts += [measure.title for measure in each.subject.study.measures.values()]
    return " ".join(texts)


def with_gaps(*points, margin=1.0, parts=(), **columns):
    """Set the raw, within-location and adjusted gaps, and the features' parts."""
    result, gap = results.ranked(), pd.Series(points) / 100
    gaps = {"gap": gap, "gap_low": gap - margin / 100, "gap_high": gap + margin / 100}
    ratios = {name.replace("gap", "odds_ratio"): 1 + 4 * value for name, value in gaps.items()}
    p = 2 * stats.norm.sf(1.96 * np.abs(points) / margin)
    overall = result.overall.assign(**gaps | ratios | {"rows": 1000, "p_value": p} | columns)
    explained = pd.DataFrame(parts, columns=["feature", "gap"]).assign(group=results.GROUP)
    explained = typed(explained.assign(gap=explained["gap"] / 100), EXPLAINED)
    return replace(result, overall=overall, explained=explained)


def with_ranking(result, **columns):
    return replace(result, ranking=result.ranking.assign(**columns))


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        ((9, 7, 5), "'event = 1' is 5.0 percentage points more common for <i>B</i> than for A in"),
        ((9, 7, 5), "in the same place with the same <u>age</u>"),
        ((-9, -7, -5), "5.0 percentage points less common"),
        ((-9, -7, -5), "(95% interval 4.0 to 6.0)"),
        ((-9, -8, -5), "is 9.0 points: place explains 1.0 and the mix of features explains 3.0"),
        ((4, 4, 6), "place explains none and the mix of features masks 2.0."),
        ((14.2, -0.1, -0.1), "of 14.2 points falls, above all through place, and what remains is"),
        ((14.2, -0.1, -0.1), "unclear: from 1.1 points lower to 0.9 higher."),
        ((4, -1, 3), "place explains all of it and"),
        ((4, 1, -3), "The raw gap, 4.0 points, goes the other way"),
        ((0.5, 2, 3), "The raw gap, +0.5 points, could be chance."),
        ((4, 2, -0.5), "not clearly more or less common"),
    ],
)
def test_the_overall_gap(points, expected):
    assert expected in said(with_gaps(*points), typical_odds_ratio=1)


def test_the_largest_parts_are_named():
    parts = [("age", 1), ("stage", -4), ("payer", -0.5), ("size", -0.01), ("sex", 0.2)]
    text = said(with_gaps(-9, -8, -4.7, parts=parts, e_value=1.5, e_value_limit=1.2))
    assert "stage explains 4.0 points, age masks 1.0 and payer explains 0.5." in text
    assert wording.NOT_JUSTIFIED in text
    assert "a factor of 1.50 (the E-value), or 1.20 to make it unclear" in text


def test_rows_that_drop_out_have_a_part_of_their_own():
    result = with_gaps(9, 5, 5, rows=[1934, 1656, 1656], raw_gap=[0.09, 0.08, 0.08])
    assert "place explains 3.0" in said(result)
    assert "Leaving out 278 rows with no one to compare explains 1.0 points." in said(result)
    steps = screen.summary(suppress(result), result.run)[3]
    uncounted = replace(result, overall=result.overall.assign(rows=pd.NA))
    assert "Leaving out rows with no one to compare explains 1.0 points." in said(uncounted)
    assert [line["Rows"] for line in steps] == ["1,934", "1,656", "1,656"]


def test_the_excess_has_a_direction_only_when_it_is_clear():
    text = said(with_gaps(5, 5, 5, excess=79.2, excess_low=51, excess_high=107))
    assert "'event = 1' occurred about 79 more times than expected (51 to 107)" in text
    text = said(with_gaps(5, 5, 5, excess=29_256, excess_low=20_089, excess_high=38_649))
    assert "about 29,000 more times than expected (20,000 to 39,000)" in text
    unclear = finding_of(with_gaps(5, 5, 0.5, excess=12, excess_low=-30, excess_high=54))
    assert "times" not in unclear.gap.people


def test_a_rare_outcome_is_counted_per_100000():
    result = with_gaps(0.04, 0.04, 0.04, margin=0.01, rate_group=0.0009, rate_expected=0.0005)
    assert "is 40 per 100,000 more common" in said(result)
    assert "90 per 100,000 against an expected 50 per 100,000" in said(result)


def test_a_gap_and_an_odds_ratio_that_disagree_are_explained():
    below = {"odds_ratio": 0.9, "odds_ratio_low": 0.8, "odds_ratio_high": 0.95}
    assert "the odds ratio go opposite ways" in said(with_gaps(3, 3, 3, **below))
    assert "not clearly more or less common" in said(with_gaps(3, 3, 3, **below))
    assert "only one is clear" in said(with_gaps(3, 3, 3, odds_ratio_low=0.99, p_value=0.06))
    assert "The gap in points" not in said(with_gaps(3, 3, 3))
    assert "only one is clear" not in said(with_gaps(3, 3, 3))


@pytest.mark.parametrize(
    ("figures", "way", "expected"),
    [
        ({"gap_low": -0.008, "p_value": 0.02}, 1, "is more common for B than for A with the same"),
        ({"odds_ratio_low": 0.99, "p_value": 0.052}, 0, "is not clearly more or less common"),
    ],
)
def test_the_stored_p_value_gives_the_verdict_everywhere(figures, way, expected):
    overall = with_gaps(14, 14, 6, margin=5, e_value=1.7, e_value_limit=1).overall.assign(group="B")
    overall.loc[2, list(figures)] = list(figures.values())
    result = replace(results.one_place(), overall=overall)
    finding = finding_of(result)
    assert expected in finding.gap.lead
    assert re.search(r"the odds ratio is 1.24 .*, and the gap is \+6.0 perc", finding.gap.lead)
    assert finding.gap.way == finding.rows["way"].item() == way
    assert finding.rows["evidence"].item() == figures["p_value"]
    assert ("what remains is unclear." in finding.gap.explanation) == (not way)
    assert "E-value" not in said(result)


def test_a_filter_is_quoted_as_it_was_written():
    rows = results.ranked().run["rows"] | {"left_out": {"--where vital_status > 0": 70}}
    assert "70 (--where vital_status > 0)" in all_said(
        results.with_run(results.ranked(), rows=rows)
    )


def test_a_rounded_amount_shows_no_digit_that_it_has_lost():
    measures = figures.measures_of_amounts(71.6, 3000, "months", is_rounded=True)
    assert measures["gap_shrunk"].texts([0, 10, 3.4]) == ["0", "+10", "+3.4"]
    assert measures["odds_ratio"].text(1.54) == "1.54"


def test_a_lone_feature_explains_the_fall_as_it_is_written():
    gap = finding_of(with_gaps(9.26, 9.26, 3.04, parts=[("age", 6.22)])).gap
    assert "age explains 6.3" in gap.explanation
    assert [rung.text for rung in gap.ladder if rung.title == "age"] == ["+6.3"]


def test_a_gap_that_could_not_be_adjusted_has_no_other_figure_in_its_stead():
    failed = finding_of(with_gaps(4, 3, math.nan))
    assert failed.gap.lead.startswith(
        "No like-for-like gap is given for <i>B</i> against A, since too few"
    )
    assert not re.search(r"\d", failed.cells["Gap"] + failed.cells["Odds ratio"])
    apart = finding_of(with_ranking(with_gaps(4, math.nan, math.nan), status="group_absent"))
    assert apart.gap.lead.endswith("since no place has both.")
    assert apart.cells["Gap"] == "no shared location"


def test_the_headline_says_which_rows_were_set_aside():
    rows = results.ranked().run["rows"] | {"left_out": {"odd_records": 700}}
    gap = finding_of(results.with_run(results.ranked(), rows=rows)).gap
    assert gap.lead.startswith("Overall, leaving out locations whose records stand apart, 'event")
    assert gap.explanation.startswith("Among the rows that are kept, the raw gap")
    assert finding_of(results.ranked()).gap.explanation.startswith("The raw gap")


def test_a_lower_level_asks_more_of_every_verdict():
    result = with_ranking(with_gaps(3, 3, 1.1), q_value=0.03)
    usual, strict = finding_of(result), finding_of(result, level=0.05 / 3)
    assert (usual.gap.way, strict.gap.way) == (1, 0)
    assert "given the number of outcomes" in strict.gap.lead
    assert usual.rows["clear"].all() and not strict.rows["clear"].any()


def with_checks(result, **gaps):
    """Give each check its gap in points, to within one."""
    checks = pd.DataFrame({"check": list(gaps), "gap": np.array(list(gaps.values())) / 100})
    checks = checks.assign(gap_low=checks["gap"] - 0.01, gap_high=checks["gap"] + 0.01, rows=9)
    checks = checks.assign(group=results.GROUP, detail="place 3")
    return replace(result, robustness=typed(checks, ROBUSTNESS))


@pytest.mark.parametrize(
    ("gap", "checks", "expected"),
    [
        (
            5,
            {"without_place": 4, "straight_lines": 5},
            "every check (any one location left out, straight lines).",
        ),
        (5, {"without_place": 0.5}, "every check: it is unclear without place 3 (+0.5 points)."),
        (-5, {"unknown_as_group": 2}, "reversed if all rows of unknown side were <i>B</i> (+2.0"),
        (5, {"unweighted": 4, "unknown_against": -2}, "every check but the worst case for unknown"),
        (
            5,
            {"unknown_as_group": 3, "unknown_as_reference": 7, "unknown_against": -2},
            "be +3.0 points if all rows of unknown side were <i>B</i>, and at the very worst they",
        ),
        (5, {"unknown_against": 3}, "could take the gap to +3.0 points, which is a bound"),
        (5, {"unweighted": 4, "complete_rows": math.nan}, "check that can be shown (no weights)."),
        (
            0.5,
            {"unweighted": 0.2, "unknown_against": -4},
            "No check finds a clear overall gap either.",
        ),
        (0.5, {"unweighted": 3}, "The gap would be clear without the weights (+3.0 points)."),
    ],
)
def test_the_checks_that_a_finding_does_not_survive_are_named(gap, checks, expected):
    assert expected in said(with_checks(with_gaps(gap, gap, gap), **checks))


def with_subgroups(result, **q_values):
    """Give each feature three levels, of which the one with the most extreme ratio is tiny."""
    ratios = [(1.1, 1.0, 1.2), (2.5, 2.0, 3.0), (9.0, 0.5, 90.0)]
    levels = pd.DataFrame(ratios, columns=list(interval("odds_ratio"))).assign(level=list("xyz"))
    parts = [
        levels.assign(feature=name, differs_p=0.01, differs_q=q) for name, q in q_values.items()
    ]
    counts = dict.fromkeys(["n_group", "n_reference", "events_group", "events_reference"], 99)
    table = pd.concat(parts).assign(group=results.GROUP, **counts)
    return replace(result, subgroups=typed(table, SUBGROUPS))


def test_only_subgroups_that_clearly_differ_are_named():
    text = said(with_subgroups(results.ranked(), income=0.2, tenure=0.04))
    assert "The odds ratio differs by tenure (2.50 for 'y', 1.10 for 'x')." in text
    assert "income" not in text
    alike = finding_of(with_subgroups(results.ranked(), income=0.2, tenure=0.06)).subgroups
    assert alike.lead == "The odds ratio does not clearly differ by income or tenure."
    assert alike.rows.empty


def test_an_unclear_overall_gap_does_not_bury_its_subgroups():
    warning = "The overall figure is not true of everyone: the gap clearly differs by tenure."
    assert warning in said(with_subgroups(with_gaps(0.5, 0.5, 0.5), tenure=0.04))
    assert warning not in said(with_subgroups(with_gaps(0.5, 0.5, 0.5), tenure=0.06))
    assert warning not in said(with_subgroups(with_gaps(5, 5, 5), tenure=0.04))


def with_shrunken(result):
    """Make each place's shrunken gap and excess half of its own."""
    own = {"gap_shrunk": "adjusted_gap", "excess_shrunk": "excess"}
    pairs = (zip(interval(name), interval(own[name]), strict=True) for name in own)
    return with_ranking(result, **{a: result.ranking[b] / 2 for pair in pairs for a, b in pair})


def test_named_places_have_their_score_and_their_shrunken_figures():
    result = with_shrunken(results.ranked())
    best, most = result.ranking.iloc[0], result.ranking.loc[result.ranking["excess"].abs().idxmax()]
    text = said(result, order_p=0.001)
    assert (
        f"By the disparity score, the gap is largest in few without (score "
        f"{best['sdd_calibrated']:.2f}: about {-50 * best['adjusted_gap']:.1f} points less common"
    ) in text
    assert f"most people in {most['location']}, where 'event = 1' occurred about" in text
    assert f"about {most['excess'] / 2:.0f} more times" in text
    # An earlier release stored only the own gap, which overstates.
    earlier = said(with_ranking(result, gap_shrunk=np.nan, excess_shrunk=np.nan), order_p=np.nan)
    assert ": less common for <i>B</i>)" in earlier


@pytest.mark.parametrize(
    ("summary", "expected"),
    [
        ({"order_p": 0.3}, "but not clearly in the disparity score, so their order means little"),
        ({"order_p": 0.3, "locations_differ": False}, "no evidence that the gap differs between"),
        ({"order_p": math.nan, "locations_differ": False}, "no evidence that the gap differs"),
    ],
)
def test_no_place_is_named_as_worst_unless_places_differ_in_what_orders_them(summary, expected):
    result = replace(results.ranked(), summary=results.ranked().summary.assign(**summary))
    assert expected in said(result)
    assert "few without" not in str(screen.summary(suppress(result), result.run))
    assert not finding_of(result).places.standouts


def test_places_that_differ_with_none_clear_are_no_contradiction():
    text = said(with_ranking(results.ranked(), q_value=0.5))
    assert "but none has enough rows to be singled out." in text
    assert "No location" not in text


def test_only_the_first_in_rank_is_called_the_largest():
    result = results.ranked()
    first, second = result.ranking["location"][:2]
    is_first = result.ranking["location"] == first
    unclear = {"q_value": result.ranking["q_value"].mask(is_first, 0.5)}
    borrowed = {
        "own_share": result.ranking["own_share"].mask(is_first, 0.1),
        "odds_ratio": result.ranking["odds_ratio"].mask(is_first, 0.9),
    }
    for columns in (unclear, borrowed):
        text = said(with_ranking(result, **columns))
        assert f"of the locations where it is clear, the gap is largest in {second} (" in text
    far_down = result.ranking["q_value"].mask(result.ranking["rank"] <= 3, 0.5)
    assert "No location is clearly the worst" in said(with_ranking(result, q_value=far_down))
    assert "though ranks are unsure" in said(with_ranking(result, rank_high=20))


def test_places_unlike_the_others_are_named():
    text = wording.plain(*finding_of(results.ranked()).places.standouts)
    assert "clearly wider (less common) in few without" in text
    assert f"wider (more common) in {results.AWKWARD[0]}" in text


def test_a_direction_is_said_with_the_places_that_it_picks():
    text = said(results.ranked(direction="lower"))
    assert "where 'event = 1' is clearly less common for <i>B</i>, the gap is largest in" in text


def test_a_group_without_any_event_is_named_first():
    cells = {f"P{n}": (400, 110, 200, 0 if n == 3 else 55) for n in range(8)}
    text = said(sddist.rank(results.table(cells), **results.ROLES, **results.QUICK))
    assert "the gap is largest in P3 (" in text


def test_the_clearest_group_comes_first_unless_its_label_means_unknown():
    result = results.several()
    found = findings(suppress(result), result.run)
    assert found[0].group == results.GROUP
    places = {each.group: each.places for each in found}
    assert places["C"].order_is_noise
    assert places["C"].remarks == [
        ["No location with both groups has a clear gap on its own rows."]
    ]

    tables = ("ranking", "summary", "overall")
    unknown = {"group": {results.GROUP: "Race Not Available"}}
    result = replace(result, **{name: getattr(result, name).replace(unknown) for name in tables})
    assert findings(suppress(result), result.run)[-1].group == "Race Not Available"


def test_a_lone_place_has_the_overall_figures_and_verdict():
    result = sddist.rank(
        results.table({"1": (400, 120, 300, 200)}), **results.ROLES, **results.QUICK
    )
    assert "compared only in place 1, so the overall figures are its own" in said(result)
    assert "largest" not in said(result)
    gainsaid = finding_of(with_ranking(result, q_value=0.9, adjusted_gap=0.0))
    assert gainsaid.rows["verdict"].item() == "more common"
    assert gainsaid.rows["adjusted_gap"].item() == result.overall["gap"].iloc[-1]


def test_codes_are_told_with_their_columns_names():
    table = results.table({str(n): (400, 120, 300, 90 + 150 * (n == 7)) for n in range(9)})
    table = table.assign(side=table["side"] == "A")
    text = said(sddist.rank(table, **results.ROLES | {"reference": "True"}, **results.QUICK))
    assert re.search(r"largest in place 7 \(.* more common for side = false\)", text.lower())


def test_columns_are_told_by_their_readers_names():
    names = ["event=a refusal", "side=race", "place=county", "<u>age</u>=years lived"]
    result = results.with_options(with_gaps(9, 7, 5, parts=[("<u>age</u>", 2)]), name=names)
    text = all_said(result)
    assert "a refusal is 5.0 percentage points more common" in text
    assert "in the same county with the same years lived" in text
    assert "years lived explains 2.0" in text
    assert "<u>age" not in text and "'event" not in text
    assert finding_of(result).subject.study.question == "Where does a refusal differ most by race?"


def as_amount(result, name):
    """Move each odds ratio to its twin, and make each rate a mean of 100 times as much."""

    def twins(table):
        ratios = [column for column in table if "odds_ratio" in column]
        sizes = table.filter(regex="^(?!rate_ratio).*(gap|rate_|excess)") * 100
        moved = {for_amounts(column): table[column] for column in ratios}
        return table.assign(**sizes, **moved, **dict.fromkeys(ratios, np.nan))

    tables = ("ranking", "summary", "overall", "explained", "periods", "robustness", "subgroups")
    result = replace(result, **{name: twins(getattr(result, name)) for name in tables})
    result = replace(result, overall=result.overall.assign(e_value=np.nan))
    return results.with_options(result, outcome=None, amount="term", name=[f"term={name}"])


def test_an_amount_is_a_percentage_and_a_gap_in_its_own_unit():
    ratios = {"odds_ratio": 1.05, "odds_ratio_low": 1.039, "odds_ratio_high": 1.07}
    result = with_gaps(9, 7, 4, rate_expected=0.8, **ratios)
    assert (
        "Overall, the sentence is on average 5.0% longer (95% interval 3.9% to 7.0%), or about 4.0 "
        "months, for <i>B</i> than for A in the same place"
    ) in said(as_amount(result, "the sentence (months)"))
    # 5% of 40 is not 4.
    apart = as_amount(
        with_gaps(9, 7, 4, margin=5, rate_expected=0.4, p_value=0.001, **ratios), "pay"
    )
    assert "pay is on average 5.0% higher (95% interval 3.9% to 7.0%) for" in said(apart)


def busy(result):
    """Give a result something to say in every kind of sentence."""
    result = with_checks(with_shrunken(result), without_place=0.5, unknown_against=-2)
    result = with_subgroups(result, tenure=0.01)
    group = {"group": result.summary["group"].item()}
    tables = ("robustness", "subgroups")
    return replace(result, **{name: getattr(result, name).assign(**group) for name in tables})


@pytest.mark.parametrize("result", [results.ranked, results.over_time, results.one_place])
def test_no_sentence_about_an_amount_has_the_words_of_an_event(result):
    text = all_said(as_amount(busy(result()), "pay (dollars)"))
    assert "ratio of means" in text
    assert not re.findall(r".{20}(?:odds|common|point).{20}", text, re.IGNORECASE)


@pytest.mark.parametrize("seed", range(30))
def test_no_sentence_has_a_non_number_whatever_is_null(seed):
    random = np.random.default_rng(seed)
    result = busy([results.ranked, results.over_time, results.one_place][seed % 3]())

    def spoiled(table):
        figures = table.select_dtypes("float64").drop(columns="period", errors="ignore")
        figures = figures.mask(random.random(figures.shape) < 0.15)
        for name in figures.filter(regex="^(odds_ratio|rate_ratio|trend)(_shrunk)?(_high)?$"):
            is_vast = random.random(len(figures)) < 0.2
            figures[name] = figures[name].mask(is_vast, np.inf if "high" in name else 1e24)
        return table.assign(**figures)

    tables = ("ranking", "summary", "overall", "explained", "periods", "robustness", "subgroups")
    result = replace(result, **{name: spoiled(getattr(result, name)) for name in tables})
    text = all_said(as_amount(result, "pay") if seed % 2 else result)
    assert not re.findall(r".{30}(?:\b(?:nan|inf|None|hidden)\b|<NA>|[\d,]{12}|\(\)).{9}", text)


def test_places_whose_records_stand_apart_are_listed_with_the_evidence():
    ranking = results.ranked().ranking
    is_odd = ranking["location"] == "absent"
    odd = {"status": "odd_records", "note": "It records no events."}
    result = with_ranking(
        results.ranked(), **{k: ranking[k].mask(is_odd, v) for k, v in odd.items()}
    )
    blocks = screen.summary(suppress(result), result.run)
    assert "Every estimate leaves out 1 location, whose records stand apart." in blocks
    assert [{"Location": "absent", "Why": "It records no events."}] in blocks


def test_without_a_location_nothing_is_said_of_places():
    result = results.one_place()
    blocks = screen.summary(suppress(result), result.run)
    text = f"{blocks} {screen.ledger(suppress(result), result.run)}".lower()
    assert "loan denial is" in text
    assert [line["Compared"] for line in blocks[3]] == ["Raw", "Adjusted"]
    assert not any(word in text for word in ("location", "place", "rank", "event = 1"))


def test_two_data_sets():
    result = results.compared()
    assert "more common for the other data set than for the reference with the same" in said(result)
    assert "works differently in the two data sets, by more" in said(result)
    assert "no evidence that the outcome works differently" in said(results.compared("place 13"))
    assert "the evidence is mixed" in said(with_ranking(result, q_value=1.0))


def with_trend(level, trend, **summary):
    """Set a line through 2015 to 2019 that is known to within a few percent."""
    result = results.over_time()
    ratios = {"odds_ratio": level, "odds_ratio_low": level / 1.05, "odds_ratio_high": level * 1.05}
    line = {"trend": trend, "trend_low": trend / 1.02, "trend_high": trend * 1.02, "trend_p": 0.001}
    periods = result.periods.assign(odds_ratio_low=0.5, odds_ratio_high=4)
    result = replace(result, overall=result.overall.assign(**ratios), periods=periods)
    slope = (trend - 1) / 10
    line |= dict(zip(interval("gap_trend"), (slope, slope - 0.001, slope + 0.001), strict=True))
    return said(result, **line | {"trend_misfit_p": 0.5} | summary)


@pytest.mark.parametrize(
    ("level", "trend", "expected"),
    [
        (2, 0.9, "The gap is narrowing: the odds ratio falls by 10.0% a year"),
        (2, 0.9, "(95% interval 8.2% to 11.8%), from about 2.47 in 2015 to 1.62 in 2019."),
        (0.5, 0.9, "The gap is widening: the odds ratio falls"),
        (2, 1.1, "The gap is widening: the odds ratio rises"),
        (0.5, 1.1, "The gap is narrowing: the odds ratio rises"),
        (1.47, 0.74, "The gap has reversed"),
        (1.2, 0.9, "The gap is no longer clear"),
        (1.2, 1.11, "The gap has become clear"),
        (1, 1.025, "The gap is shifting"),
    ],
)
def test_the_trends_words_stay_true_when_a_gap_crosses_zero(level, trend, expected):
    assert expected in with_trend(level, trend)


def test_a_gap_and_an_odds_ratio_that_change_in_opposite_ways_are_both_told():
    falling = {"gap_trend": -0.01, "gap_trend_low": -0.014, "gap_trend_high": -0.006}
    text = with_trend(2, 1.1, **falling)
    assert "the odds ratio rises by 10.0% a year" in text
    assert "but the gap in points narrows by 1.0 a year (0.6 to 1.4)" in text
    assert "gap is widening" not in text
    assert "but the gap in points narrows" in with_trend(2, 1.01, trend_p=0.5, **falling)
    assert "By the odds ratio, the gap is widening" in with_trend(2, 1.1, gap_trend=math.nan)


def test_two_periods_make_no_trend():
    result = results.over_time()
    result = replace(result, periods=result.periods.query("period in (2015, 2019)"))
    text = said(result, trend_misfit_p=math.nan)
    assert "with two periods a trend cannot be told from a good or bad year" in text
    assert "narrowing" not in text


def test_no_slope_is_quoted_where_the_line_misfits():
    text = with_trend(2, 0.9, trend_misfit_p=0.001)
    assert "not along a straight line" in text
    assert "a year" not in text
    assert "no clear change over time" in with_trend(2, 0.99, trend_p=0.3)
    assert "No trend is given" in with_trend(2, math.nan, trend_misfit_p=math.nan)


def test_the_places_that_move_are_named_with_their_own_course():
    text = said(results.over_time())
    assert "gap is narrowing" in text
    (finding,) = findings(suppress(results.over_time()), results.over_time().run)
    courses = finding.rows.set_index("location")["course"]
    assert courses["0"] == "widening"
    assert set(courses.drop("0")) == {"narrowing", ""}
    assert (
        "Trends differ between locations, and by the odds ratio the gap clearly changes in" in text
    )


def test_the_methods_paragraph_has_this_runs_options_and_figures():
    result = results.with_options(results.over_time(), unit="officer", peers=["region"], seed=7)
    shown = suppress(result)
    text = methods(findings(shown, result.run)[0], shown, result.run)
    adjusted = result.overall.iloc[-1]
    for part in (
        f"sddist {sddist.__version__} with seed 7",
        f"used {result.run['rows']['used']:,} rows",
        "within the same place and year",
        "same age. The outcome was modelled by logistic regression, taking each feature as",
        "clustering by officer",
        "the group's share and region",
        f"odds ratio is {adjusted['odds_ratio']:.2f} ({adjusted['odds_ratio_low']:.2f} to",
        f"{adjusted['e_value']:.2f}",
        "gap is narrowing",
        "doubly robust",
        "allow for the gap's wobble",
    ):
        assert part in text


@pytest.mark.parametrize(
    ("value", "text"),
    [(4e-4, "<0.001"), (0.0499, "0.049"), (0.05, "0.05"), (1, ">0.99"), (math.nan, "hidden")],
)
def test_a_probability_stays_on_its_side_of_the_threshold(value, text):
    assert figures.probability(value) == text


@pytest.mark.parametrize("name", ["gap", "excess", "odds_ratio", "trend"])
def test_many_figures_are_written_as_each_is_alone(name):
    measure, random = figures.MEASURES[name], np.random.default_rng(0)
    values = [*random.lognormal(-1, 3, 500), *np.arange(400) / 400, 0.125, 12.5, math.nan, math.inf]
    assert measure.texts(values) == [measure.text(value) for value in values]
