"""A result, as it is shown in a terminal."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from sddist.output import wording
from sddist.output.credentials import redact
from sddist.output.suppression import Shown, suppress
from sddist.progress import Progress
from sddist.result import Result
from sddist.spec import Spec

TOP = 10
TOP_OF_SEVERAL = 5
MOST_GROUPS = 4
NARROWEST, WIDEST = 80, 110
NAMES = ("Location", "Driver", "Term", "True driver")  # these wrap; figures never do
LEGEND = (
    "Score: how far apart the groups' models are, in log-odds; always above zero. "
    "Gap: group minus reference in percentage points, adjusted for the features. "
    "In brackets: 95% intervals."
)


def terminal_progress(spec: Spec) -> Progress:
    if sys.stderr.isatty() and spec.log_format == "text":
        from sddist.cli.bars import Bars

        return Bars()
    return Progress()


def show(result: Result, out: str | None = None) -> None:
    screen, shown = _Screen(), suppress(result)
    findings = wording.findings(shown, result.run)
    top = TOP if len(findings) == 1 else TOP_OF_SEVERAL
    for finding in findings[:MOST_GROUPS]:
        screen.finding(finding)
        rows = _ranked(shown, finding.group)[:top]
        screen.table([_ranking_line(row, result.run["options"]["rank_by"]) for row in rows])
    if more := len(findings[MOST_GROUPS:]):
        screen.say(f"The report has {more} more compared group{'s' * (more > 1)}.")
    if findings[0].ranked:
        screen.say(f"{LEGEND} {wording.CAVEAT}")
        screen.say()
    _close(screen, shown, out)


def show_comparison(result: Result, out: str | None) -> None:
    screen, shown = _Screen(), suppress(result)
    (finding,) = wording.findings(shown, result.run)
    screen.finding(finding._replace(title="The other data set compared with the reference"))
    for row in _ranked(shown, finding.group):
        figures = {
            "The paper's distance (sdd)": f"{row['sdd']:.6f}",
            "Calibrated score (95% interval)": _with_interval(row, "sdd_calibrated", "{:.3f}"),
            "p-value of no difference": _probability(row["p_value"]),
        }
        if resamples := len(result.run.get("bootstrap", ())):
            figures[f"p-value of sdd, by {resamples} resamples"] = _probability(row["sdd_p_value"])
        screen.pairs(figures.items())
        screen.say()
        _differential_features(screen, result.differences)
    _close(screen, shown, out)


def show_beside_truth(result: Result, truth: pd.DataFrame, out: str | None) -> None:
    screen, shown = _Screen(), suppress(result)
    (finding,) = wording.findings(shown, result.run)
    planted = truth.index[truth["score"] > 0]
    screen.say(wording.SYNTHETIC, style="bold")
    screen.say(f"Disparities were planted in {len(planted)} of its {len(truth)} counties.")
    screen.say()
    screen.finding(finding)
    rows = _ranked(shown, finding.group)
    screen.table(
        [
            {
                "Rank": str(row["rank"]),
                "Location": row["location"],
                "Score": _with_interval(row, "sdd_calibrated", "{:.2f}"),
                "Truth": f"{truth.loc[row['location'], 'score']:.2f}",
                "q": _probability(row["q_value"]),
                "Driver": row["top_driver"],
                "True driver": str(truth.loc[row["location"], "driver"]),
            }
            for row in rows[:TOP]
        ]
    )
    found = sum(row["location"] in planted for row in rows[: len(planted)])
    screen.say(f"{found} of the {len(planted)} planted counties are in the top {len(planted)}.")
    screen.say()
    _close(screen, shown, out)
    if out is None:
        screen.say("Add --out DIR to keep the result, with a report to open in a browser.")


def _ranked(shown: Shown, group: str) -> list[dict[Any, Any]]:
    own = shown.ranking[shown.ranking["group"] == group]
    return own[own["rank"].notna()].head(4 * TOP).to_dict("records")


def _ranking_line(row: Mapping[str, Any], rank_by: str) -> dict[str, str]:
    figures = {
        "Score": _with_interval(row, "sdd_calibrated", "{:.2f}"),
        "Gap": "hidden" if pd.isna(row["adjusted_gap"]) else f"{100 * row['adjusted_gap']:+.1f}",
    }
    if rank_by == "adjusted_gap":
        figures["Score"] = f"{row['sdd_calibrated']:.2f}"
        figures["Gap"] = _with_interval(row, rank_by, "{:+.1f}", 100, ", ")
    elif rank_by == "sdd":
        figures = {"sdd": f"{row['sdd']:.4f}", **figures, "Score": f"{row['sdd_calibrated']:.2f}"}
    return {
        # The rank's interval is that of the calibrated score, unless the gap gives the order.
        "Rank": str(row["rank"]) if rank_by == "sdd" else _with_interval(row, "rank", "{}"),
        "Location": row["location"],
        **figures,
        "q": _probability(row["q_value"]),
        "Driver": row["top_driver"],
    }


def _differential_features(screen: "_Screen", differences: pd.DataFrame) -> None:
    largest = differences.sort_values("difference", key=abs, ascending=False).head(TOP)
    screen.say(f"Differential features: the largest {len(largest)} of {len(differences)} terms.")
    weights = {"Reference": "reference_weight", "Other": "weight", "Difference": "difference"}
    screen.table(
        [
            {"Term": row["term"], **{title: f"{row[name]:+.4f}" for title, name in weights.items()}}
            for row in largest.to_dict("records")
        ]
    )


def _close(screen: "_Screen", shown: Shown, out: str | None) -> None:
    unranked = shown.ranking.loc[shown.ranking["status"] != "ok", "status"].value_counts()
    reasons = [
        (f"Comparisons not ranked: {str(status).replace('_', ' ')}", f"{count:,}")
        for status, count in unranked.items()
    ]
    screen.pairs([*wording.rows_ledger(shown), *reasons])
    if out is not None:
        screen.say(f"Report: {redact(out).rstrip('/')}/report.html", wrap=False)


def _with_interval(
    row: Mapping[str, Any], name: str, form: str, scale: int = 1, between: str = "-"
) -> str:
    if pd.isna(row[name]):
        return "hidden"
    value, low, high = (form.format(scale * row[name + end]) for end in ("", "_low", "_high"))
    return f"{value} ({low}{between}{high})"


def _probability(value: float) -> str:
    return "hidden" if pd.isna(value) else wording.probability(value)


class _Screen:
    """Standard output. Whatever it is given stays text: no markup, and no control codes."""

    def __init__(self) -> None:
        self._console = Console(markup=False, highlight=False, emoji=False)
        self._console.width = min(max(self._console.width, NARROWEST), WIDEST)

    def say(self, text: str = "", style: str | None = None, wrap: bool = True) -> None:
        self._console.print(self._plain(text), style=style, soft_wrap=not wrap)

    def finding(self, finding: wording.Finding) -> None:
        self.say(finding.title, style="bold")
        self.say(" ".join(finding.sentences))
        self.say()

    def pairs(self, pairs: Iterable[tuple[str, str]]) -> None:
        grid = Table.grid(padding=(0, 2))
        grid.add_column(overflow="fold")
        grid.add_column(justify="right", no_wrap=True)
        for pair in pairs:
            grid.add_row(*map(self._plain, pair))
        self._console.print(grid)

    def table(self, lines: Sequence[Mapping[str, str]]) -> None:
        if not lines:
            return
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for title in lines[0]:
            if title in NAMES:
                table.add_column(title, overflow="fold")
            else:
                table.add_column(
                    title, no_wrap=True, justify="left" if title == "Rank" else "right"
                )
        for line in lines:
            table.add_row(*map(self._plain, line.values()))
        self._console.print(table)
        self.say()

    def _plain(self, text: str) -> str:
        text = "".join(mark if mark.isprintable() else ascii(mark)[1:-1] for mark in text)
        return text.encode(self._console.encoding, "backslashreplace").decode(
            self._console.encoding
        )
