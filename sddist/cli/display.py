"""A result, as it is shown in a terminal."""

import sys
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from sddist.credentials import redact
from sddist.output import wording
from sddist.output.leaders import TOP, leaders, top_rows, with_interval
from sddist.output.suppression import Shown, suppress
from sddist.progress import Progress
from sddist.result import Result
from sddist.spec import Spec

NARROWEST, WIDEST = 80, 110
NAMES = ("Location", "Driver", "Term", "Planted")  # these wrap; figures never do


def terminal_progress(spec: Spec) -> Progress:
    if sys.stderr.isatty() and spec.log_format == "text":
        from sddist.cli.bars import Bars

        return Bars()
    return Progress()


def show(result: Result, out: str | None = None) -> None:
    screen, shown = _Screen(), suppress(result)
    tables, closing = leaders(shown, result.run)
    for finding, lines in tables:
        screen.finding(finding)
        screen.table(lines)
    for paragraph in closing:
        screen.say(paragraph)
        screen.say()
    _close(screen, shown, out)


def show_comparison(result: Result, out: str | None) -> None:
    screen, shown = _Screen(), suppress(result)
    (finding,) = wording.findings(shown, result.run)
    screen.finding(finding)
    for row in top_rows(shown, finding.group, 1):
        figures = {
            "The paper's distance (sdd)": f"{row['sdd']:.6f}",
            "Calibrated score (95% interval)": with_interval(row, "sdd_calibrated", "{:.3f}"),
            "p-value of no difference": wording.probability(row["p_value"]),
        }
        if resamples := len(result.run.get("bootstrap", ())):
            figures[f"p-value of sdd, by {resamples} resamples"] = wording.probability(
                row["sdd_p_value"]
            )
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
    rows = top_rows(shown, finding.group, max(TOP, len(planted)))
    screen.table(
        [
            {
                "Rank": str(row["rank"]),
                "Location": row["location"],
                "Score": with_interval(row, "sdd_calibrated", "{:.2f}"),
                "Truth": f"{truth.loc[row['location'], 'score']:.2f}",
                "q": wording.probability(row["q_value"]),
                "Driver": row["top_driver"],
                "Planted": str(truth.loc[row["location"], "driver"]),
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
