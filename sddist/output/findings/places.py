"""Whether locations differ, and which of them may be named."""

from typing import NamedTuple

import pandas as pd

from sddist.output.figures import Row, counted, excludes_zero, stated, with_interval
from sddist.output.findings.gap import cases
from sddist.output.findings.sentences import NAMED, Sentence, joined, naming
from sddist.output.findings.subject import Subject
from sddist.output.findings.verdict import CLEAR, UNLIKE, Verdict

TOP_SHARE = 0.1  # of the ranking: a place further down is never called the largest
# The verdicts that a ranking in each `--direction` looks for.
SOUGHT = {"either": CLEAR, "higher": [Verdict.MORE], "lower": [Verdict.LESS]}


class Named(NamedTuple):
    location: str
    name: str
    phrase: str  # as in "19.0 points less common for Black"
    figures: str


class PlacesFinding(NamedTuple):
    lead: str
    remarks: list[Sentence]
    order_is_noise: bool = False
    introduction: str = ""  # as in "The gap is largest in"
    named: tuple[Named, ...] = ()


def describe_places(
    rows: pd.DataFrame, summary: Row, options: Row, subject: Subject
) -> PlacesFinding:
    ranked = rows[rows["rank"].notna()]
    lead, has_order = _spread(ranked, summary, options["rank_by"])
    order_is_noise = len(ranked) > 1 and not has_order
    # Where the order is noise, names would single out the largest places and not the worst.
    named = ranked[:0] if order_is_noise else _nameable(ranked, options["direction"]).head(NAMED)
    remarks: list[Sentence] = [
        [_clear_count(rows, named)],
        _standouts(rows, has_order),
        _hidden(rows),
    ]
    return PlacesFinding(
        lead,
        [remark for remark in remarks if any(remark)],
        order_is_noise,
        _introduction(named, ranked, bool(rows["hidden"].any())),
        tuple(_named(row, options["rank_by"], subject) for row in named.to_dict("records")),
    )


def describe_one_place(row: Row, overall_is_clear: bool, subject: Subject) -> PlacesFinding:
    """Say whom the gap touches. Its size and direction are the overall finding's to give."""
    if row["hidden"]:
        return PlacesFinding("The evidence is hidden, since it would reveal a small count.", [])
    if pd.isna(row["rank"]):
        return PlacesFinding("There are too few rows to say whom a gap touches.", [])
    if row["whom"] and row["verdict"] == Verdict.MIXED:
        whom = f"The gap depends on the person: {subject.study.event} is {row['phrase']}."
    elif row["whom"]:
        whom = f"The gap is widest where {row['whom']}."
    elif subject.study.features:
        whom = "No single feature stands out as making the gap larger for some people."
    else:
        whom = "Without features, nothing can be said of whom the gap touches most."
    if subject.study.is_pair:
        return PlacesFinding(_pair_lead(row, overall_is_clear), [[whom]] if row["whom"] else [])
    return PlacesFinding(whom, [])


def _pair_lead(row: Row, overall_is_clear: bool) -> str:
    if row["clear"]:
        return "The outcome works differently in the two data sets, by more than chance."
    if overall_is_clear:
        return (
            "A broader test, of every way in which the outcome could work differently, does not "
            "rule out chance, so the evidence is mixed."
        )
    return "There is no evidence that the outcome works differently in the two data sets."


def _spread(ranked: pd.DataFrame, summary: Row, rank_by: str) -> tuple[str, bool]:
    """Say whether the locations differ, and tell whether their order can be read."""
    if ranked.empty:
        return "No location is ranked.", False
    if len(ranked) == 1:
        return f"Only {ranked['title'].item()} is ranked, so there is no order to read.", False
    p = summary["heterogeneity_p"]
    test: str = "" if pd.isna(p) else f" ({stated('p', p)})"
    if not summary["locations_differ"]:
        none = f"There is no evidence that locations differ{test}"
        return f"{none}, so their order means little.", False
    differ = f"Locations differ by more than chance{test}"
    if rank_by == "odds_ratio" and ranked["grade"].nunique() == 1:
        return (
            f"{differ}, but not clearly in their odds ratios, so their order means little.",
            False,
        )
    return f"{differ}.", True


def _clear_count(rows: pd.DataFrame, named: pd.DataFrame) -> str:
    """Count only what is shown: the table then agrees, and subtraction finds no hidden verdict."""
    tested, clear = rows["evidence"].count(), rows["clear"].sum()
    if not tested or tested == len(named) == 1:
        return ""
    if not clear:
        return "No location has a clear gap on its own rows."
    if tested == 1:
        return f"The gap is clear in {rows.loc[rows['clear'], 'title'].item()}."
    how_many = f"all {tested:,}" if clear == tested else f"{clear:,} of the {tested:,}"
    which = "shown" if rows["hidden"].any() else "with both groups"
    but = ""
    if named.empty:
        but = f", but {'it is not' if clear == 1 else 'none of them is'} clearly the worst"
    return f"The gap is clear in {how_many} locations {which}{but}."


def _standouts(rows: pd.DataFrame, has_order: bool) -> Sentence:
    kinds = {kind: rows[rows["unlike"] == kind] for kind in UNLIKE}
    if kinds["wider"]["verdict"].nunique() > 1:
        # Or the reader would take them all to go the same way.
        ways = kinds.pop("wider").groupby("verdict", sort=False)
        kinds = {f"wider ({way})": own for way, own in ways} | kinds
    kinds = {kind: own for kind, own in kinds.items() if len(own)}
    if not kinds:
        return []
    most = max(1, NAMED // len(kinds))
    clauses: list[Sentence] = [[f"{kind} in ", *naming(own, most)] for kind, own in kinds.items()]
    opening = "Against" if has_order else "Even so, against"
    listing = joined(clauses, "; ", "; and ")
    return [f"{opening} the typical location, the gap is clearly ", *listing, "."]


def _hidden(rows: pd.DataFrame) -> Sentence:
    if not (hidden := int(rows["hidden"].sum())):
        return []
    return [f"Small counts hide {counted(hidden, 'location')}, where the gap may be the largest."]


def _nameable(ranked: pd.DataFrame, direction: str) -> pd.DataFrame:
    """Keep the clear rows near the top, but not one that owes its rank to the places like it."""
    top = ranked.head(max(NAMED, round(TOP_SHARE * len(ranked))))
    shrunk, own = top["odds_ratio_shrunk"], top["odds_ratio"]
    is_pulled_outward = (shrunk - own) * (shrunk - 1) > 0
    owes_its_rank = top["borrowed"] & is_pulled_outward
    return top[top["verdict"].isin(SOUGHT[direction]) & ~owes_its_rank]


def _introduction(named: pd.DataFrame, ranked: pd.DataFrame, any_hidden: bool) -> str:
    if named.empty:
        return ""
    if len(ranked) == 1:
        return "The gap is clear in"
    # The first one's interval reaches the lower half of the ranking.
    is_unsure = named["rank_high"].iloc[0] > max(NAMED, len(ranked) / 2)
    largest = "gap seems largest, though ranks are unsure, in" if is_unsure else "gap is largest in"
    if not named.index.equals(ranked.index[: len(named)]):
        return f"Of the ranked locations where it is clear, the {largest}"
    return f"Of the locations shown, the {largest}" if any_hidden else f"The {largest}"


def _named(row: Row, rank_by: str, subject: Subject) -> Named:
    phrase, points = row["phrase"], subject.study.measures["adjusted_gap"]
    has_direction = row["verdict"] != Verdict.MIXED
    if has_direction and excludes_zero(row, "adjusted_gap"):
        phrase = f"{points.size(row['adjusted_gap'])}{points.unit} {phrase}"
    gap = with_interval(row, "adjusted_gap", points)
    figures = [f"{'Gap' if has_direction else 'Net gap'} {gap}"]
    if pd.notna(row["excess"]):
        figures.append(cases(row, has_direction, subject.study))
    if pd.notna(row["odds_ratio_shrunk"]):
        figures.append(f"odds ratio, best estimate {with_interval(row, 'odds_ratio_shrunk')}")
    # The rank's interval is the disparity score's, which says nothing of an order by sdd.
    figures.append(f"rank {row['rank'] if rank_by == 'sdd' else with_interval(row, 'rank')}")
    return Named(row["location"], row["title"], phrase, "; ".join(figures) + ".")
