"""A finding, drawn with matplotlib."""

import textwrap
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sddist.columns import interval
from sddist.errors import InputError
from sddist.output import wording
from sddist.output.contents import Contents
from sddist.output.figures import Measure
from sddist.output.findings import Finding, findings
from sddist.output.findings.verdict import Verdict, verdict_texts
from sddist.output.suppression import suppress

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLUE, GREY, ORANGE, PURPLE = "#0b5fa5", "#6b7480", "#b35806", "#542788"
MARKS: dict[Verdict, dict[str, Any]] = {
    Verdict.MORE: {"marker": "^", "color": ORANGE},
    Verdict.LESS: {"marker": "v", "color": PURPLE},
    Verdict.MIXED: {"marker": "D", "color": BLUE},
    Verdict.UNCLEAR: {"marker": "o", "color": GREY, "markerfacecolor": "white"},
}
# Between two dollar signs, matplotlib would read a name as a formula.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
TITLE_WIDTH = 62


def draw(contents: Contents, kind: str, group: str | None, top: int, ax: "Axes | None") -> "Axes":
    shown = suppress(contents)
    finding = _chosen(findings(shown, contents.run), group)
    if not isinstance(top, int | np.integer) or top < 1:
        raise InputError(f"top must be a whole number of at least 1, not {top!r}.")
    kinds: dict[str, Callable[[], Axes]] = {
        "score": lambda: _ranking(finding, shown.score, top, ax),
        "odds_ratio": lambda: _ranking(finding, "odds_ratio_shrunk", top, ax),
        "overall": lambda: _overall(finding, ax),
        "explained": lambda: _explained(finding, top, ax),
        "periods": lambda: _periods(finding, ax),
        "robustness": lambda: _robustness(finding, ax),
    }
    if kind not in kinds:
        raise InputError(f"{kind!r} is no kind of plot. Choose from {', '.join(map(repr, kinds))}.")
    return kinds[kind]()


def _ranking(finding: Finding, column: str, top: int, ax: "Axes | None") -> "Axes":
    rows = finding.ranked.dropna(subset=column).head(top)
    if rows.empty:
        raise InputError(
            f"There is no rank to draw for {finding.group!r}. The ranking's status column says "
            "why, unless suppress_below has hidden them all."
        )
    ax = ax or _new_axes(len(rows))
    study, is_marked = finding.subject.study, rows["borrowed"] & (column != "adjusted_gap")
    labels = rows["name"].mask(is_marked, rows["name"] + " *").tolist()
    values = _intervals(ax, rows, column, study.measures[column], labels)
    for verdict, mark in MARKS.items():
        (lines,) = np.nonzero(rows["verdict"] == verdict)
        if len(lines):
            label = verdict_texts(study)[verdict].capitalize()
            ax.plot(values[lines], lines, linestyle="none", label=label, **mark)
    # Below the axes, where it cannot cover an interval.
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=3.5, ncols=5)

    notes = []
    if study.location:
        notes.append(f"Top {len(rows):,} of {len(finding.ranked):,} ranked")
    if is_marked.any():
        notes.append("* Borrowed mostly from similar locations.")
    if finding.rows["hidden"].any():
        notes.append("Those with small counts are hidden.")
    if finding.places.order_is_noise:
        notes.append(wording.NOISE)
    return _titled(ax, finding, notes)


def _overall(finding: Finding, ax: "Axes | None") -> "Axes":
    steps = {title: row for title, row in finding.gap.steps.items() if not row["hidden"]}
    if finding.gap.last is None:
        raise InputError(f"There is no overall gap to draw. {finding.gap.lead}")
    ax = ax or _new_axes(len(steps))
    measure = finding.gap.points
    values = _intervals(ax, pd.DataFrame([*steps.values()]), "gap", measure, list(steps))
    ax.plot(values, range(len(steps)), "o", color=BLUE)
    return _titled(ax, finding, [])


def _robustness(finding: Finding, ax: "Axes | None") -> "Axes":
    checks = finding.robustness.checks
    if checks.empty:
        raise InputError("There are no checks to draw: none applies, or the result hides them.")
    ax = ax or _new_axes(len(checks))
    study, column, measure = finding.subject.study, "gap", finding.gap.points
    if study.is_amount:  # its verdict rests on the ratio
        column, title = "odds_ratio", study.words.ratio.capitalize()
        measure = study.measures[column]._replace(title=title)
    values = _intervals(ax, checks, column, measure, checks["title"].tolist())
    ax.plot(values, range(len(checks)), "o", color=BLUE)
    return _titled(ax, finding, [finding.robustness.lead])


def _explained(finding: Finding, top: int, ax: "Axes | None") -> "Axes":
    parts = finding.explained.dropna(subset="gap")
    if parts.empty:
        raise InputError(
            "There are no parts to draw: the result has no features, no `explained`, or hides it."
        )
    parts = parts.sort_values("gap", key=abs, ascending=False).head(top)
    ax = ax or _new_axes(len(parts))
    measure = finding.gap.points._replace(title=f"Part of the {finding.gap.points.title.lower()}")
    values = _intervals(ax, parts, "gap", measure, parts["feature"].tolist())
    ax.plot(values, range(len(parts)), "o", color=BLUE)
    return _titled(ax, finding, [wording.NOT_JUSTIFIED])


def _periods(finding: Finding, ax: "Axes | None") -> "Axes":
    if finding.trend is None or finding.trend.series["odds_ratio"].isna().all():
        raise InputError("There are no periods to draw: give period=, unless they are hidden.")
    series, ax = finding.trend.series, ax or _new_axes(10)
    value, low, high = (series[name] for name in interval("odds_ratio"))
    ax.plot(series["period"], value, "o-", color=BLUE)
    ax.vlines(series["period"], low, high, color=GREY)
    ax.axhline(1, color="black", linewidth=0.8)
    ax.set_yscale("log")
    _label_ratios(ax.yaxis)
    ax.locator_params("x", integer=True)
    ax.set_xlabel(str(finding.subject.study.period), **PLAIN)
    ax.set_ylabel(f"{finding.subject.study.words.ratio.capitalize()}, with its 95% interval")
    return _titled(ax, finding, [finding.trend.lead])


def _intervals(
    ax: "Axes", rows: pd.DataFrame, column: str, measure: Measure, labels: Sequence[str]
) -> Any:
    """Draw a labelled line for each row, with its interval. Return where their dots belong."""
    value, low, high = measure.scale * rows.reindex(columns=interval(column)).to_numpy(float).T
    lines = np.arange(len(rows))
    if not np.isnan(low).all():
        ax.hlines(lines, low, high, color=GREY, label="95% interval")
    ax.axvline(1 if measure.ratio else 0, color="black", linewidth=0.8)
    if measure.ratio:
        ax.set_xscale("log")
        _label_ratios(ax.xaxis)
    ax.set_yticks(lines, labels, **PLAIN)
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.set_xlabel(measure.title, **PLAIN)
    return value


def _label_ratios(axis: Any) -> None:
    from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

    least, most = axis.get_data_interval()
    is_narrow = most < 4 * least
    axis.set_major_locator(MaxNLocator(6) if is_narrow else LogLocator(subs=(1, 2, 5)))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter("{x:g}")


def _titled(ax: "Axes", finding: Finding, notes: list[str]) -> "Axes":
    study = finding.subject.study
    lines = [f"{finding.title}: {study.event}", *notes]
    if study.is_synthetic:
        lines.append(wording.SYNTHETIC)
    title = "\n".join(textwrap.fill(line, TITLE_WIDTH) for line in lines)
    ax.set_title(title, loc="left", fontsize="medium", **PLAIN)
    return ax


def _chosen(found: list[Finding], group: str | None) -> Finding:
    finding = next((each for each in found if group in (None, each.group)), None)
    if finding is None:
        groups = ", ".join(repr(each.group) for each in found)
        raise InputError(f"{group!r} is not a compared group. Choose from {groups}.")
    return finding


def _new_axes(lines: int) -> "Axes":
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("plot() needs matplotlib: pip install 'sddist[plot]'") from error
    return pyplot.subplots(figsize=(8, 2.2 + 0.26 * lines), layout="constrained")[1]
