"""The list of locations, and each location's sheet. Their size is bounded for any result."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sddist.columns import LEVEL
from sddist.output import wording
from sddist.output.figures import Measure
from sddist.output.findings import Finding
from sddist.output.findings.verdict import UNLIKE
from sddist.output.report import estimates, plots
from sddist.output.report.charts import Plot
from sddist.output.report.nights import Night
from sddist.output.report.packing import Pool
from sddist.output.report.tables import (
    BORROWED,
    COUNT,
    Column,
    Texts,
    as_csv,
    bracketed_texts,
    each_distinct,
    floats,
    number_column,
    written,
)
from sddist.output.wording import capitalised

# These four are shared among all the views of a page.
MOST_ROWS = 10_000  # of ranked comparisons, and again of unranked ones
MOST_PERIOD_POINTS = 50_000
MOST_HISTORY = 90_000  # runs times comparisons
MOST_CURVES = 300
MOST_DRIVERS = 5
SMALLEST_SHARE = 0.03
PERCENT = Measure("Share of the best estimate from its own rows (%)", 0, scale=100)
# A note's sentence on the SDD means nothing where the page shows none. The download keeps it.
ON_SDD = re.compile(r"[^.]*\bsdd\b[^.]*\.")
NO_COURSE = "Whether the gap here is changing cannot be told."


class Filter(NamedTuple):
    title: str
    passes: "pd.Series[bool]"


@dataclass(frozen=True)
class Places:
    """Every sequence has an entry for each location."""

    locations: Texts
    titles: Texts
    columns: list[Column]  # of the list
    figures: list[Column]  # the lines of a sheet
    download: list[Column]
    filters: dict[str, Filter]
    sentences: Mapping[str, Texts]
    drivers: Sequence[Any] = ()
    plots: dict[str, Sequence[Plot | None]] = field(default_factory=dict)

    def packed(self, pool: Pool) -> dict[str, Any]:
        texts = {"locations": self.locations, "titles": self.titles, "drivers": self.drivers}
        return {
            **{name: pool.add_rows(each) for name, each in {**texts, **self.sentences}.items()},
            **{name: list(map(pool.plot, each)) for name, each in self.plots.items()},
            "columns": [pool.column(column, is_sorted_by=True) for column in self.columns],
            "figures": list(map(pool.column, self.figures)),
            "filters": {
                key: pool.add_rows(np.where(each.passes, "yes", "").tolist())
                for key, each in self.filters.items()
            },
            "rows": len(self.locations),
            "csv": pool.add(as_csv(self.download)),
        }


def kept(rows: pd.DataFrame, share: float) -> pd.DataFrame:
    """Keep the best-ranked rows. Of the unranked, keep those with a verdict, then the largest."""
    most = max(1, int(share * MOST_ROWS))
    if len(rows) <= most:
        return rows
    is_ranked = rows["rank"].notna()
    claims = pd.DataFrame(
        {
            "is_told": rows["clear"] | (rows["unlike"] != "") | (rows["course"] != ""),
            "size": rows[["n_group", "n_reference"]].fillna(0).min(axis="columns"),
        }
    )
    strongest = claims[~is_ranked].sort_values(["is_told", "size"], ascending=False)
    return rows.loc[[*rows.index[is_ranked][:most], *strongest.index[:most].sort_values()]]


def places(finding: Finding, rows: pd.DataFrame, score: str, share: float, night: Night) -> Places:
    """`share` is this view's part of the room that a page has for charts."""
    study, locations = finding.subject.study, rows["location"].tolist()
    figures, verdicts = _figures(finding, rows, score), estimates.verdict_column(rows)
    lines = [*estimates.rate_columns(finding, rows), *figures.values()]

    sentences = _sentences(finding, rows) if study.location else {}
    sentences["changed"] = [night.changed.get(each, "") for each in locations]
    notes = rows["note"].fillna("").tolist()
    if score != "sdd" and not study.is_pair:
        notes = each_distinct(lambda note: ON_SDD.sub("", note).strip(), notes)
    if study.location or study.is_pair:
        sentences["note"] = notes

    # Without a clear gap, drivers and curves would give noise a direction.
    clear = rows.loc[rows["clear"], "location"]
    drivers = _drivers(_of(finding.drivers, clear))
    charts = {
        "curve": plots.curve_plots(
            _of(finding.curves, clear.head(math.ceil(share * MOST_CURVES))), finding.subject
        ),
        "series": _series(finding, rows, figures, share),
        "past": night.pasts,
    }
    return Places(
        locations=locations,
        titles=rows["title"].tolist() if study.location else ["In detail"],
        columns=_list(finding, rows, figures, verdicts, notes) if study.location else [],
        figures=lines,
        download=[*estimates.identifying(finding, rows), verdicts, *lines, *_remarks(rows)],
        filters=_filters(rows),
        sentences=sentences,
        drivers=[drivers.get(each, "") for each in locations],
        plots={name: list(map(each.get, locations)) for name, each in charts.items() if each},
    )


def _figures(finding: Finding, rows: pd.DataFrame, score: str) -> dict[str, Column]:
    """Return the figures that any of the rows has, in the order of a sheet."""
    study, trend = finding.subject.study, finding.trend
    # Without places, the size of the gap is the overall finding's to give, and is not given twice.
    if not study.location:
        names = ["sdd_calibrated"] if study.is_pair else []
        return _estimates(finding, rows, {name: study.measures[name].title for name in names})

    excess = estimates.best(finding, "excess_shrunk")
    names = ["gap_shrunk", excess, "odds_ratio_shrunk", "rate_ratio_shrunk"]
    names += ["adjusted_gap", "odds_ratio", "sdd_calibrated"]
    titles = {name: study.measures[name].title for name in names}
    titles["adjusted_gap"] += ", on its own rows"
    if study.is_amount:  # whose ratio of means that is
        del titles["rate_ratio_shrunk"]
    if trend and trend.is_straight:
        titles["trend"] = f"{study.measures['trend'].title} {trend.pace}"
    is_wholly_borrowed = ~rows["estimated"] & rows["own_share"].notna()
    quotable = estimates.with_own_ratios(rows).assign(
        sdd_calibrated=rows["sdd_calibrated"].mask(is_wholly_borrowed),
        # An unclear trend is mostly other places', and could gainsay the chart beside it.
        trend=rows["trend"].mask(rows["course"] == ""),
    )
    figures = _estimates(finding, quotable, titles)

    limit, e_value = floats(rows["e_value_limit"]), study.measures["e_value"]
    plain = {
        "own_share": (rows["own_share"].where(rows["estimated"]), PERCENT),
        "e_value": (
            np.where(rows["clear"] & (limit > 1), limit, np.nan),
            e_value._replace(title="E-value, at least"),
        ),
    }
    if score == "sdd":
        plain["sdd"] = rows["sdd"], study.measures["sdd"]
    for name, (values, measure) in plain.items():
        column = number_column(measure.title, values, measure, missing="")
        figures[name] = replace(column, key=name, order=floats(values))
    return figures | {"rank": estimates.rank_column(rows, score)}


def _estimates(finding: Finding, rows: pd.DataFrame, titles: dict[str, str]) -> dict[str, Column]:
    return {
        name: estimates.estimate_column(finding, rows, name, title)
        for name, title in titles.items()
        if rows[name].count()
    }


def _list(
    finding: Finding, rows: pd.DataFrame, figures: dict[str, Column], verdicts: Column, notes: Texts
) -> list[Column]:
    """Return the list's columns that any row has, under titles short enough to head them."""
    words = finding.subject.study.words
    short = {
        estimates.best(finding, "gap_shrunk"): capitalised(words.gap),
        estimates.best(finding, "excess_shrunk"): f"Excess {words.excess}".strip(),
        "odds_ratio_shrunk": capitalised(words.ratio),
        "trend": "Trend",
        "sdd": "SDD",
        "sdd_calibrated": "Score",
    }
    measured = {
        name: replace(figures[name], title=short[name]) for name in short if name in figures
    }
    if "trend" in measured:
        measured["trend"] = replace(measured["trend"], smalls=rows["course"].tolist())

    noted = np.where(rows["rank"].notna() & (np.array(notes, object) != ""), "Has a note", "")
    unlike = [kind and f"{capitalised(kind)} gap" for kind in rows["unlike"].tolist()]
    kinds = np.array(
        [list(UNLIKE).index(kind) if kind else np.nan for kind in rows["unlike"].tolist()]
    )
    grades = floats(rows["grade"])
    size = floats(rows["n_group"]) + floats(rows["n_reference"])
    columns = [
        replace(figures["rank"], kind=""),
        replace(estimates.name_column(rows), smalls=noted.tolist()),
        verdicts,
        *measured.values(),
        Column("Against typical", unlike, key="versus_typical", order=kinds),
        Column(
            "Grade",
            written(grades, COUNT) if estimates.has_grades(finding) else [],
            key="grade",
            order=grades,
        ),
        replace(number_column("Rows", size), key="rows", order=size),
    ]
    return [column for column in columns if any(column.texts)]


def _remarks(rows: pd.DataFrame) -> list[Column]:
    return [
        estimates.borrowed_column(rows),
        Column("Against typical", rows["unlike"].tolist()),
        Column("Grade", written(rows["grade"], COUNT)),
        Column("Note", rows["note"].fillna("").tolist()),
    ]


def _filters(rows: pd.DataFrame) -> dict[str, Filter]:
    # These stay even if nothing passes, or a change of group would turn a list of them into all.
    always = {
        "clear": Filter("With a clear gap", rows["clear"]),
        "unlike": Filter("Unlike the typical location", rows["unlike"] != ""),
        "unranked": Filter("Not ranked", rows["rank"].isna()),
    }
    others = {
        "moving": Filter("Clearly changing", rows["course"] != ""),
        "hidden": Filter("With figures hidden", rows["hidden"]),
        "odd": Filter("Set aside for their records", rows["status"] == "odd_records"),
    }
    return always | {key: each for key, each in others.items() if each.passes.any()}


def _sentences(finding: Finding, rows: pd.DataFrame) -> dict[str, Texts]:
    courses = rows["course_text"]
    if finding.trend:
        courses = courses.mask((courses == "") & (rows["phrase"] != ""), NO_COURSE)
    return {
        "described": estimates.described(finding, rows),
        "verdict": rows["verdict_sentence"].tolist(),
        "unlike": rows["unlike_text"].tolist(),
        "course": courses.tolist(),
        "standing": _standing(finding, rows),
        "borrowed": [text and f"{BORROWED} {text}" for text in rows["borrowed_text"].tolist()],
    }


def _standing(finding: Finding, rows: pd.DataFrame) -> list[str]:
    count, has_grades = finding.rows["rank"].count(), estimates.has_grades(finding)
    noise = wording.NOISE if finding.places.order_is_noise else ""

    def standing(row: tuple[bool, bool, str]) -> str:
        is_hidden, is_ranked, grade = row
        if not is_ranked:
            return "" if is_hidden else "This location is not ranked."
        if count == 1:
            return "This is the only ranked location."
        graded = f", in grade {grade}; grade 1 has the largest gaps" if has_grades else ""
        return wording.paragraph(f"This is one of {count:,} ranked locations{graded}.", noise)

    parts = rows["hidden"].tolist(), rows["rank"].notna().tolist(), written(rows["grade"], COUNT)
    return each_distinct(standing, list(zip(*parts, strict=True)))


def _of(table: pd.DataFrame, locations: "pd.Series[str]") -> pd.DataFrame:
    return table[table["location"].isin(locations)]


def _drivers(drivers: pd.DataFrame) -> dict[str, tuple[tuple[str, int], ...]]:
    """Return each location's largest drivers, as (text, percent), if any of them is a feature."""
    large = drivers[drivers["share"] >= SMALLEST_SHARE]
    large = large.sort_values("share", ascending=False, kind="stable")
    parts = (large[name].tolist() for name in ("location", "feature", "share"))
    lists: dict[str, list[tuple[str, int]]] = {}
    for location, feature, share in zip(*parts, strict=True):
        name, percent = "The same for everyone" if feature == LEVEL else feature, round(100 * share)
        lists.setdefault(location, []).append((f"{name}: {percent}%", percent))
    varied = set(large.loc[large["feature"] != LEVEL, "location"].tolist())
    return {location: tuple(lists[location][:MOST_DRIVERS]) for location in varied}


def _series(
    finding: Finding, rows: pd.DataFrame, figures: dict[str, Column], share: float
) -> dict[str, Plot]:
    """Chart as many whole series as fit: those that clearly move, and then the best-ranked."""
    if not (finding.trend and finding.subject.study.location):
        return {}
    first = rows["location"].iloc[np.argsort(rows["course"].to_numpy() == "", kind="stable")]
    sizes = finding.periods["location"].value_counts().reindex(first, fill_value=0).to_numpy()
    fitting = first[sizes.cumsum() <= share * MOST_PERIOD_POINTS]
    levels = {}
    if ratio := figures.get("odds_ratio_shrunk"):
        values = zip(
            floats(rows["odds_ratio_shrunk"]).tolist(), bracketed_texts(ratio), strict=True
        )
        levels = dict(zip(rows["location"].tolist(), values, strict=True))
    return plots.period_plots(_of(finding.periods, fitting), levels, finding.subject)
