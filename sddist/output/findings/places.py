"""Whether locations differ, and which of them may be named."""

from typing import NamedTuple

import pandas as pd

from sddist.columns import SIGNIFICANT, score_column
from sddist.output.figures import Row, bracketed, counted, rows_of, stated, with_interval
from sddist.output.findings.gap import GapFinding, beyond_expected
from sddist.output.findings.subject import Study, Subject
from sddist.output.findings.verdict import CLEAR, NOT_COMPARED, UNLIKE, Verdict
from sddist.output.wording import NAMED, Mention, Sentence, joined, naming

TOP_SHARE = 0.1  # of the ranking: a place further down is never called the largest
# The verdicts that a ranking in each `--direction` looks for.
SOUGHT = {"either": CLEAR, "higher": [Verdict.MORE], "lower": [Verdict.LESS]}
ORDERS = {"sdd_calibrated": "disparity score", "sdd": "SDD", "adjusted_gap": "unshrunken gap"}


class Named(NamedTuple):
    location: str
    name: str
    score: str  # the figure that gives it its rank, as in "score 1.13"
    phrase: str  # as in "about 19.0 points less common for Black"
    figures: str


class PlacesFinding(NamedTuple):
    lead: str
    remarks: list[Sentence]
    order_is_noise: bool = False
    introduction: str = ""  # as in "By disparity score, the gap is largest in"
    named: tuple[Named, ...] = ()
    standouts: tuple[Sentence, ...] = ()  # the places that are unlike the typical one


def describe_places(
    rows: pd.DataFrame, summary: Row, options: Row, subject: Subject
) -> PlacesFinding:
    study, ranked = subject.study, rows[rows["rank"].notna()]
    order = ORDERS.get(options["rank_by"], study.words.ratio)
    lead, has_order = _spread(rows, ranked, summary, order, options["rank_by"], study)
    # Where the order is noise, names would single out the largest places and not the worst.
    nameable = _nameable(ranked, score_column(options["rank_by"]), options["direction"])
    named = nameable.head(NAMED if has_order else 0)
    is_told = summary["locations_differ"] and len(ranked) > 1 and not rows["clear"].any()
    remarks: list[Sentence] = [
        [] if is_told else _clear_count(rows, options["direction"], study),
        ["No location is clearly the worst."] if has_order and named.empty and not is_told else [],
        _hidden(rows),
    ]
    return PlacesFinding(
        lead,
        list(filter(None, remarks)),
        len(ranked) > 1 and not has_order,
        _introduction(named, rows, order, options["direction"], subject),
        tuple(_named(row, options["rank_by"], study) for row in rows_of(named)),
        tuple(_standouts(rows)) if has_order else (),
    )


def describe_lone_place(rows: pd.DataFrame, study: Study) -> PlacesFinding:
    if not study.location:
        return PlacesFinding("", [])
    title = rows.loc[~rows["status"].isin(NOT_COMPARED), "title"].item()
    only = f"The groups are compared only in {title}, so the overall figures are its own."
    return PlacesFinding(only, [])


def describe_pair(row: Row, gap: GapFinding, study: Study) -> PlacesFinding:
    """Give the test of any difference at all, which is what `compare` is asked."""
    if row["hidden"]:
        return PlacesFinding("The evidence is hidden, since it would reveal a small count.", [])
    if pd.isna(row["evidence"]):
        return PlacesFinding("There are too few rows to test whether the data sets differ.", [])
    if row["clear"]:
        lead = "The outcome works differently in the two data sets, by more than chance."
    elif gap.is_clear:
        lead = (
            "A broader test, of every way in which the outcome could work differently, does not "
            "rule out chance, so the evidence is mixed."
        )
    else:
        lead = "There is no evidence that the outcome works differently in the two data sets."
    whom = f"The gap depends on the person: {study.event} is {row['phrase']}."
    return PlacesFinding(lead, [[whom]] if row["whom"] else [])


def _spread(
    rows: pd.DataFrame, ranked: pd.DataFrame, summary: Row, order: str, rank_by: str, study: Study
) -> tuple[str, bool]:
    """Say whether the locations differ, and tell whether their order can be read."""
    if ranked.empty:
        return "No location is ranked.", False
    if len(ranked) == 1:
        return f"Only {ranked['title'].item()} is ranked, so there is no order to read.", False

    p = summary["order_p"]
    is_test_hidden: bool = pd.isna(p) and summary["hidden"] and study.is_doubly_robust
    if pd.notna(p) or is_test_hidden:
        has_order = bool(p < SIGNIFICANT)
    else:  # earlier releases tested only whether locations differ in any way
        p = summary["heterogeneity_p"]
        is_one_grade = rank_by == "odds_ratio" and ranked["grade"].nunique() == 1
        has_order = summary["locations_differ"] and not is_one_grade
    if not (has_order or summary["locations_differ"]):
        test = bracketed(stated("p", summary["heterogeneity_p"]))
        none = f"There is no evidence that the gap differs between locations{test}"
        return f"{none}, so their order means little.", False

    test = bracketed(stated("p", p if has_order else summary["heterogeneity_p"]))
    differ = f"The gap differs between locations by more than chance{test}"
    if not rows["clear"].any():
        which = "none that is shown" if rows["hidden"].any() else "none"
        return f"{differ}, but {which} has enough rows to be singled out.", has_order
    if has_order:
        return f"{differ}.", True
    if is_test_hidden:
        return f"{differ}, but the test of their order is hidden, so none is singled out.", False
    return f"{differ}, but not clearly in the {order}, so their order means little.", False


def _clear_count(rows: pd.DataFrame, direction: str, study: Study) -> Sentence:
    """Count only what is shown: the table then agrees, and subtraction finds no hidden verdict."""
    tested, clear = rows["evidence"].count(), rows[rows["clear"]]
    which = "shown" if rows["hidden"].any() else "with both groups"
    if not tested:
        return []
    if clear.empty:
        return [f"No location {which} has a clear gap on its own rows."]
    count = f"{len(clear):,} of the {tested:,}"
    if len(clear) == tested > 1:
        count = "both" if tested == 2 else f"all {tested:,}"
    opening = f"The gap is clear in {count} locations {which}"
    if len(clear) == 1:
        return [f"{opening}: ", *naming(clear), "."]
    return [opening, *_most_affected(clear[clear["verdict"].isin(SOUGHT[direction])], study), "."]


def _most_affected(clear: pd.DataFrame, study: Study) -> Sentence:
    """Name the place with the largest excess, which a ranking by the gap may put far down."""
    # Earlier releases have only a place's own excess, which being chosen for it overstates.
    name = "excess_shrunk" if clear["excess_shrunk"].count() else "excess"
    along = clear[name] * clear["way"]
    if not along.max() > 0:
        return []
    (row,) = rows_of(clear.loc[[along.idxmax()]])
    figure = ""
    if name == "excess_shrunk":
        figure = f", where {beyond_expected(row, name, study)}{_if_borrowed(row)}"
    place = Mention(row["location"], row["title"])
    return [f", and of those it {study.words.most} in ", place, figure]


def _if_borrowed(row: Row) -> str:
    return ", by a mostly borrowed estimate" if row["borrowed"] else ""


def _standouts(rows: pd.DataFrame) -> list[Sentence]:
    unlike = rows.loc[rows["unlike"] != "", ["location", "title", "unlike", "verdict_text"]]
    if unlike.empty:
        return []
    kinds = {kind: unlike[unlike["unlike"] == kind] for kind in UNLIKE}
    if kinds["wider"]["verdict_text"].nunique() > 1:
        # Or the reader would take them all to go the same way.
        ways = kinds.pop("wider").groupby("verdict_text", sort=False)
        kinds = {f"wider ({way})": own for way, own in ways} | kinds
    kinds = {kind: own for kind, own in kinds.items() if len(own)}
    most = max(1, NAMED // len(kinds))
    clauses: list[Sentence] = [[f"{kind} in ", *naming(own, most)] for kind, own in kinds.items()]
    listing = joined(clauses, "; ", "; and ")
    return [["Against the typical location, the gap is clearly ", *listing, "."]]


def _hidden(rows: pd.DataFrame) -> Sentence:
    if not (hidden := int(rows["hidden"].sum())):
        return []
    return [f"Nothing is said of {counted(hidden, 'location')} with small counts."]


def _nameable(ranked: pd.DataFrame, score: str, direction: str) -> pd.DataFrame:
    """Keep the clear rows near the top, but not one that owes its rank to the places like it."""
    top = ranked.head(max(NAMED, round(TOP_SHARE * len(ranked)))).dropna(subset=score)
    shrunk, own = top["odds_ratio_shrunk"], top["odds_ratio"]
    is_pulled_outward = (shrunk - own) * (shrunk - 1) > 0
    owes_its_rank = top["borrowed"] & is_pulled_outward
    return top[top["verdict"].isin(SOUGHT[direction]) & ~owes_its_rank]


def _introduction(
    named: pd.DataFrame, rows: pd.DataFrame, order: str, direction: str, subject: Subject
) -> str:
    if named.empty:
        return ""
    ranked, study = rows["rank"].dropna(), subject.study
    shown = " shown" if rows["hidden"].any() else ""
    if direction != "either":
        way = study.words.way(named["way"].iloc[0])
        among = (
            f"of the locations{shown} where {study.event} is clearly {way} for {subject.group}, "
        )
    elif not named.index.equals(ranked.index[: len(named)]):
        among = f"of the locations{shown} where it is clear, "
    else:
        among = f"of the locations{shown}, " if shown else ""
    # The first one's interval reaches the lower half of the ranking.
    is_unsure = named["rank_high"].fillna(0).iloc[0] > max(NAMED, len(ranked) / 2)
    largest = "seems largest, though ranks are unsure," if is_unsure else "is largest"
    return f"By the {order}, {among}the gap {largest} in"


def _named(row: Row, rank_by: str, study: Study) -> Named:
    """Quote the shrunken figures: a place is named because its own are high, so they overstate."""
    measures, score = study.measures, score_column(rank_by)
    phrase, gap, way = row["phrase"], measures["gap_shrunk"], row["way"]
    size = ""
    if study.is_amount and (row["odds_ratio_shrunk"] - 1) * way > 0:
        size = measures["percentage"].size(row["odds_ratio_shrunk"])
    elif row["gap_shrunk"] * way > 0:
        size = gap.size(row["gap_shrunk"]) + gap.unit
    if size:
        phrase = f"about {size} {phrase}{_if_borrowed(row)}"

    best: list[str] = []
    if pd.notna(row["gap_shrunk"]):
        best.append(
            f"{'' if way else 'net '}{study.words.gap} {with_interval(row, 'gap_shrunk', gap)}"
        )
    if row["excess_shrunk"] * way > 0:
        best.append(beyond_expected(row, "excess_shrunk", study))
    if row["estimated"]:
        ratio = with_interval(row, "odds_ratio_shrunk", measures["odds_ratio_shrunk"])
        best.append(f"{study.words.ratio} {ratio}")
    source = ", borrowed mostly from similar locations" if row["borrowed"] else ""
    estimates = f" Best estimates{source}: {'; '.join(best)}." if best else ""

    # The rank's interval is the disparity score's, which says nothing of an order by sdd.
    rank = row["rank"] if rank_by == "sdd" else with_interval(row, "rank")
    value = measures[score].text(row[score])
    by = f", with {ORDERS[rank_by]} {value}" if rank_by in ORDERS else ""
    label = ORDERS.get(rank_by, study.words.ratio).removeprefix("disparity ")
    figures = f"Rank {rank}{by}.{estimates}"
    return Named(row["location"], row["title"], f"{label} {value}", phrase, figures)
