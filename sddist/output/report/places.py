"""The list of locations, and each location's sheet. Their size is bounded for any result."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sddist.columns import LEVEL, interval
from sddist.output import wording
from sddist.output.figures import HIDDEN
from sddist.output.findings import Finding
from sddist.output.findings.verdict import VERDICT_ORDER
from sddist.output.report import plots
from sddist.output.report.charts import Plot
from sddist.output.report.packing import Pool
from sddist.output.report.tables import (
    BORROWED,
    COUNT,
    Column,
    Texts,
    as_csv,
    bracketed_texts,
    each_distinct,
    figure_column,
    floats,
    number_column,
    written,
)
from sddist.output.suppression import Shown
from sddist.output.wording import capitalised

# These three are shared among all the views of a page.
MOST_ROWS = 10_000  # of ranked comparisons, and again of unranked ones
MOST_PERIOD_POINTS = 50_000
MOST_HISTORY = 90_000  # runs times comparisons
MOST_DRIVERS = 5
SMALLEST_SHARE = 0.03
FEWEST_FOR_TYPICAL = 3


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
            **{name: pool.add_each(each) for name, each in {**texts, **self.sentences}.items()},
            **{name: list(map(pool.plot, each)) for name, each in self.plots.items()},
            "columns": list(map(pool.column, self.columns)),
            "figures": list(map(pool.column, self.figures)),
            "filters": {
                key: np.flatnonzero(each.passes).tolist() for key, each in self.filters.items()
            },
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


def places(
    finding: Finding,
    rows: pd.DataFrame,
    shown: Shown,
    share: float,
    changed: Mapping[str, str],
    pasts: Mapping[str, Plot],
) -> Places:
    """`changed` and `pasts` are a scheduled job's words and charts, by location."""
    study, locations = finding.subject.study, rows["location"].tolist()
    figures = _figures(finding, rows, shown)
    verdicts = verdict_column(rows)
    rates = counts(
        finding, rows, ", weighted" if shown.options["weight"] or shown.options["time"] else ""
    )
    columns = _list(finding, rows, figures, verdicts) if study.location else []
    # Without places, the size of the gap is the overall finding's to give, and is not given twice.
    told = list(figures) if study.location else ["sdd_calibrated"] if study.is_pair else []
    lines = [
        line
        for line in (*rates, *(figures[name] for name in told if name in figures))
        if any(line.texts)
    ]

    clear = rows[
        rows["clear"]
    ]  # without a clear gap, drivers and curves would give noise a direction
    drivers = _drivers(_of(finding.drivers, clear))
    charts = {
        "curve": plots.curve_plots(_of(finding.curves, clear), finding.subject),
        "series": _series(finding, rows, figures, share),
        "past": pasts,
    }
    has_notes = study.location or study.is_pair
    return Places(
        locations=locations,
        titles=rows["title"].tolist() if study.location else ["In detail"],
        columns=columns,
        figures=lines,
        download=[*identifying(finding, rows), verdicts, *lines, *_remarks(rows)],
        filters=_filters(rows),
        sentences={
            **(_sentences(finding, rows) if study.location else {}),
            "note": rows["note"].fillna("").tolist() if has_notes else [],
            "changed": [changed.get(each, "") for each in locations],
        },
        drivers=[drivers.get(each, "") for each in locations],
        plots={
            name: [each.get(place) for place in locations] for name, each in charts.items() if each
        },
    )


def identifying(finding: Finding, rows: pd.DataFrame) -> list[Column]:
    """Return the columns that say what each line of a download is about."""
    sides = {"Group": finding.subject.group, "Reference": finding.subject.reference}
    return [
        Column("Location", rows["location"].tolist()),
        Column("Name", rows["location_name"].tolist()),
        *(Column(title, [text] * len(rows)) for title, text in sides.items()),
    ]


def described(finding: Finding, rows: pd.DataFrame) -> list[str]:
    """Give a named location's own columns, such as its state and its code."""
    columns = capitalised(finding.subject.study.location or "")
    pairs = zip(rows["location"].tolist(), rows["location_name"].tolist(), strict=True)
    return [f"{columns}: {code}" if code != name else "" for code, name in pairs]


def name_column(rows: pd.DataFrame) -> Column:
    return Column("Location", rows["name"].tolist(), kind="name", key="location")


def verdict_column(rows: pd.DataFrame) -> Column:
    """Like verdicts sort together, and within them the surest first."""
    place = {verdict.value: number for number, verdict in enumerate(VERDICT_ORDER)}
    verdicts = rows["verdict"].tolist()
    order = 2 * np.array([place[each] for each in verdicts]) + np.nan_to_num(
        floats(rows["evidence"])
    )
    return Column(
        "Verdict",
        each_distinct(capitalised, rows["verdict_text"].tolist()),
        rows["evidence_text"].tolist(),
        styles=[VERDICT_ORDER[place[each]].name.lower() for each in verdicts],
        kind="verdict",
        key="evidence",
        order=pd.Series(order),
    )


def best_gap(rows: pd.DataFrame, name: str = "gap") -> str:
    """Name the column of the gap, or the excess. Earlier releases have no best estimates."""
    own = {"gap": "adjusted_gap", "excess": "excess"}[name]
    return f"{name}_shrunk" if rows[f"{name}_shrunk"].count() else own


def estimate_column(finding: Finding, rows: pd.DataFrame, name: str, title: str) -> Column:
    """Write a figure beside the typical location's, and mark each one that is mostly borrowed."""
    measure, ranked = finding.subject.study.measures[name], finding.ranked
    column = replace(figure_column(rows, name, measure, title), key=name, order=rows[name])
    if name.endswith("_shrunk") or name in ("sdd_calibrated", "trend"):
        pairs = zip(column.texts, rows["borrowed"].tolist(), strict=True)
        column = replace(
            column, texts=[text + BORROWED if text and is_so else text for text, is_so in pairs]
        )
    if name in (
        "gap_shrunk",
        "adjusted_gap",
        "odds_ratio_shrunk",
        "rate_ratio_shrunk",
        "sdd_calibrated",
    ):
        typical = finding.typical if name == "odds_ratio_shrunk" else _median(ranked[name])
        if pd.notna(typical) and len(ranked) >= FEWEST_FOR_TYPICAL:
            column = replace(column, typical=measure.text(typical))
    return column


def _median(values: "pd.Series[float]") -> float:
    return float(values.median()) if values.count() >= FEWEST_FOR_TYPICAL else np.nan


def _figures(finding: Finding, rows: pd.DataFrame, shown: Shown) -> dict[str, Column]:
    """Return the figures that any of the rows has, in the order of a sheet."""
    study, trend = finding.subject.study, finding.trend
    rows = plots.with_own_ratios(rows)
    rows = rows.assign(
        sdd_calibrated=rows["sdd_calibrated"].where(rows["estimated"] | rows["own_share"].isna()),
        # An unclear trend is mostly other places', and could gainsay the chart beside it.
        trend=rows["trend"].where((rows["course"] != "") & bool(trend and trend.is_straight)),
    )
    names = [
        *("gap_shrunk", best_gap(finding.rows, "excess"), "odds_ratio_shrunk"),
        *([] if study.is_amount else ["rate_ratio_shrunk"]),
        *("adjusted_gap", "odds_ratio", "sdd_calibrated", "trend"),
    ]
    endings = {"adjusted_gap": ", on its own rows", "trend": f" {trend and trend.pace}"}
    figures = {
        name: estimate_column(
            finding, rows, name, study.measures[name].title + endings.get(name, "")
        )
        for name in names
        if rows[name].count()
    }

    share = COUNT._replace(scale=100)
    limit = rows["e_value_limit"].where(rows["clear"] & (rows["e_value_limit"] > 1))
    plain = {
        "own_share": (
            "Share of the best estimate from its own rows (%)",
            rows["own_share"].where(rows["estimated"]),
            share,
        ),
        "e_value": ("E-value, at least", limit, study.measures["e_value"]),
    }
    if shown.score == "sdd":
        plain["sdd"] = (study.measures["sdd"].title, rows["sdd"], study.measures["sdd"])
    for name, (title, values, measure) in plain.items():
        figures[name] = replace(number_column(title, values, measure, ""), key=name, order=values)
    figures["rank"] = rank_column(rows, shown)
    return figures


def rank_column(rows: pd.DataFrame, shown: Shown) -> Column:
    if shown.score == "sdd":  # the rank's interval is still that of the disparity score
        rows = rows.assign(**dict.fromkeys(interval("rank")[1:], np.nan))
    return replace(figure_column(rows, "rank", COUNT, "Rank"), key="rank", order=rows["rank"])


def counts(finding: Finding, rows: pd.DataFrame, weighted: str) -> Iterator[Column]:
    """Write each side's rate, over the counts that it rests on."""
    study, subject = finding.subject.study, finding.subject
    rate = study.measures["rate"]
    for side, label in (("group", subject.group), ("reference", subject.reference)):
        rates = number_column(
            f"{plots.with_unit(rate)} for {label}", rows[f"rate_{side}"], rate, ""
        )
        sizes = number_column(f"Rows of {label}", rows[f"n_{side}"])
        events = number_column(f"Events for {label}", rows[f"events_{side}"])
        parts = [sizes] if study.is_amount else [events, sizes]
        tallies = [
            " of ".join(counts).replace(HIDDEN, "a hidden number") + " rows"
            for counts in zip(*(part.texts for part in parts), strict=True)
        ]
        typical = _median(finding.ranked[f"rate_{side}"])
        yield Column(
            f"{rate.title} for {label}{weighted}",
            [text + rate.unit if text else "\N{EN DASH}" for text in rates.texts],
            tallies,
            download={
                title: texts for part in (*parts, rates) for title, texts in part.cells.items()
            },
            typical="" if pd.isna(typical) else rate.text(typical) + rate.unit,
        )


def _list(
    finding: Finding,
    rows: pd.DataFrame,
    figures: dict[str, Column],
    verdicts: Column,
) -> list[Column]:
    """Return the list's columns that any row has, under titles short enough to head them."""
    words = finding.subject.study.words
    short = {
        best_gap(finding.rows): capitalised(words.gap),
        best_gap(finding.rows, "excess"): f"Excess {words.excess}".strip(),
        "odds_ratio_shrunk": capitalised(words.ratio),
        "trend": "Trend",
        "sdd": "SDD",
        "sdd_calibrated": "Score",
    }
    measured = {
        name: replace(figures[name], title=title)
        for name, title in short.items()
        if name in figures
    }
    if "trend" in measured:
        measured["trend"] = replace(measured["trend"], smalls=rows["course"].tolist())
    unlike = [f"{capitalised(kind)} gap" if kind else "" for kind in rows["unlike"].tolist()]
    grades = rows["grade"] if has_grades(rows) else rows["grade"] * np.nan
    size = rows["n_group"] + rows["n_reference"]
    notes = np.where(rows["rank"].notna() & (rows["note"].fillna("") != ""), "Has a note", "")
    columns = [
        replace(figures["rank"], kind=""),
        replace(name_column(rows), smalls=notes.tolist()),
        verdicts,
        *measured.values(),
        Column(
            "Against typical",
            unlike,
            key="versus_typical",
            order=rows["unlike"].mask(rows["unlike"] == ""),
        ),
        Column("Grade", written(grades, COUNT), key="grade", order=grades),
        replace(number_column("Rows", size), key="rows", order=size),
    ]
    return [column for column in columns if any(column.texts)]


def has_grades(rows: pd.DataFrame) -> bool:
    return bool((rows["grade"] > 1).any())


def borrowed_column(rows: pd.DataFrame) -> Column:
    return Column("Mostly borrowed", np.where(rows["borrowed"], "yes", "").tolist())


def _remarks(rows: pd.DataFrame) -> list[Column]:
    return [
        borrowed_column(rows),
        Column("Against typical", rows["unlike"].tolist()),
        Column("Grade", written(rows["grade"], COUNT)),
        Column("Note", rows["note"].fillna("").tolist()),
    ]


def _filters(rows: pd.DataFrame) -> dict[str, Filter]:
    filters = {
        "clear": Filter("With a clear gap", rows["clear"]),
        "unlike": Filter("Unlike the typical location", rows["unlike"] != ""),
        "moving": Filter("Clearly changing", rows["course"] != ""),
        "hidden": Filter("With figures hidden", rows["hidden"]),
        "odd": Filter("Set aside for their records", rows["status"] == "odd_records"),
        "unranked": Filter("Not ranked", rows["rank"].isna()),
    }
    # A list of the clear gaps that was sent for one group must not show all of another's places.
    always = ("clear", "unlike", "unranked")
    return {key: each for key, each in filters.items() if key in always or each.passes.any()}


def _sentences(finding: Finding, rows: pd.DataFrame) -> dict[str, Texts]:
    course = rows["course_text"]
    if finding.subject.study.period:
        course = course.mask(
            (course == "") & rows["estimated"], "Whether the gap here is changing cannot be told."
        )
    return {
        "described": described(finding, rows),
        "verdict": rows["verdict_sentence"].tolist(),
        "unlike": rows["unlike_text"].tolist(),
        "course": course.tolist(),
        "standing": _standing(finding, rows),
        "borrowed": [
            f"{BORROWED} {text}" if text else "" for text in rows["borrowed_text"].tolist()
        ],
    }


def _standing(finding: Finding, rows: pd.DataFrame) -> list[str]:
    ranked, graded = len(finding.ranked), has_grades(finding.rows)

    def standing(grade: str) -> str:
        if ranked == 1:
            return "This is the only ranked location."
        told = f"This is one of {ranked:,} ranked locations"
        told += f", in grade {grade}; grade 1 has the largest gaps." if graded and grade else "."
        return f"{told} {wording.NOISE}" if finding.places.order_is_noise else told

    # To say that a hidden location is not ranked would tell something of it.
    unranked = np.where(rows["hidden"], "", "This location is not ranked.")
    texts = each_distinct(standing, written(rows["grade"], COUNT))
    return list(np.where(rows["rank"].notna(), np.array(texts, object), unranked).tolist())


def _of(table: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    return table[table["location"].isin(rows["location"])]


def _drivers(drivers: pd.DataFrame) -> dict[str, tuple[tuple[str, int], ...]]:
    """Return each location's largest drivers, as (text, percent), if any of them is a feature."""
    large = drivers[drivers["share"] >= SMALLEST_SHARE].sort_values(
        "share", ascending=False, kind="stable"
    )
    lists: dict[str, list[tuple[str, int]]] = {}
    for location, feature, share in zip(
        *(large[name].tolist() for name in ("location", "feature", "share")), strict=True
    ):
        lists.setdefault(location, []).append((feature, round(100 * share)))
    names = {LEVEL: "The same for everyone"}
    return {
        location: tuple(
            (f"{names.get(name, name)}: {percent}%", percent)
            for name, percent in own[:MOST_DRIVERS]
        )
        for location, own in lists.items()
        if any(name != LEVEL for name, _ in own)
    }


def _series(
    finding: Finding, rows: pd.DataFrame, figures: dict[str, Column], share: float
) -> dict[str, Plot]:
    """Chart as many whole series as fit: those that clearly move, and then the best-ranked."""
    study = finding.subject.study
    if not (study.period and study.location):
        return {}
    first = rows.sort_values("course", key=lambda course: course == "", kind="stable")
    sizes = finding.periods["location"].value_counts().reindex(first["location"], fill_value=0)
    fitting = first[(sizes.cumsum() <= share * MOST_PERIOD_POINTS).to_numpy()]
    levels = {}
    if ratio := figures.get("odds_ratio_shrunk"):
        values = zip(
            floats(rows["odds_ratio_shrunk"]).tolist(), bracketed_texts(ratio), strict=True
        )
        levels = dict(zip(rows["location"].tolist(), values, strict=True))
    return plots.period_plots(_of(finding.periods, fitting), levels, finding.subject)
