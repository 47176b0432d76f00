"""A result, as it is shown in a terminal."""

import sys
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd
from rich.console import Console
from rich.table import Table

from sddist.credentials import redact
from sddist.output import screen as blocks
from sddist.output import wording
from sddist.output.figures import MEASURES, probability, with_interval
from sddist.output.findings import findings
from sddist.output.suppression import Shown, suppress
from sddist.progress import Progress
from sddist.result import Result
from sddist.spec import Spec

NARROWEST, WIDEST = 80, 110
MOST_TERMS = 10
# These columns wrap. Figures never do.
NAMES = ("Location", "Driver", "Term", "Planted", "Compared", "Other group")


def terminal_progress(spec: Spec) -> Progress:
    if sys.stderr.isatty() and spec.log_format == "text":
        from sddist.cli.bars import Bars

        return Bars()
    return Progress()


def show(result: Result, out: str | None = None) -> None:
    screen, shown = _Screen(), suppress(result)
    screen.show(blocks.summary(shown, findings(shown, result.run)))
    _close(screen, shown, out)


def show_comparison(result: Result, out: str | None) -> None:
    screen, shown = _Screen(), suppress(result)
    (finding,) = findings(shown, result.run)
    screen.show(blocks.opening(finding))
    score = MEASURES["sdd_calibrated"]._replace(decimals=3)
    for row in finding.ordered.to_dict("records"):
        figures = {
            "The paper's distance (sdd)": f"{row['sdd']:.6f}",
            "Calibrated score (95% interval)": with_interval(row, "sdd_calibrated", score),
            "p-value of no difference": probability(row["p_value"]),
        }
        if resamples := len(result.run.get("bootstrap", ())):
            figures[f"p-value of sdd, by {resamples} resamples"] = probability(row["sdd_p_value"])
        screen.pairs(figures.items())
        screen.say()
        _differential_features(screen, result.differences)
    _close(screen, shown, out)


def show_beside_truth(result: Result, truth: pd.DataFrame, out: str | None) -> None:
    screen, shown = _Screen(), suppress(result)
    (finding,) = findings(shown, result.run)
    planted = truth.index[truth["score"] > 0]
    screen.say(wording.SYNTHETIC, style="bold")
    screen.say(f"Disparities were planted in {len(planted)} of its {len(truth)} counties.")
    screen.say()
    screen.show(blocks.opening(finding))
    top = finding.ordered.head(len(planted))
    screen.table(
        [
            {
                "Rank": str(row["rank"]),
                "Location": row["name"],
                "Score": with_interval(row, "sdd_calibrated"),
                "Truth": f"{truth.loc[row['location'], 'score']:.2f}",
                "q": probability(row["q_value"]),
                "Driver": row["top_driver"],
                "Planted": str(truth.loc[row["location"], "driver"]),
            }
            for row in top.to_dict("records")
        ]
    )
    found = top["location"].isin(planted).sum()
    screen.say(f"{found} of the {len(planted)} planted counties are in the top {len(planted)}.")
    _close(screen, shown, out)
    if out is None:
        screen.say("Add --out DIR to keep the result, with a report to open in a browser.")


def _differential_features(screen: "_Screen", differences: pd.DataFrame) -> None:
    largest = differences.sort_values("difference", key=abs, ascending=False).head(MOST_TERMS)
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
    ledger = {"Rows used": [wording.total(shown.used)]}
    ledger["Left out"] = [f"{wording.total(n)} ({why})" for why, n in shown.left_out.items()]
    ledger["Comparisons not ranked"] = [
        f"{count:,} ({str(status).replace('_', ' ')})" for status, count in unranked.items()
    ]
    screen.say(" ".join(f"{what}: {', '.join(parts)}." for what, parts in ledger.items() if parts))
    if out is not None:
        screen.say(f"Report: {redact(out).rstrip('/')}/report.html", wrap=False)


class _Screen:
    """Standard output. Whatever it is given stays text: no markup, and no control codes."""

    def __init__(self) -> None:
        self._console = Console(markup=False, highlight=False, emoji=False)
        self._console.width = min(max(self._console.width, NARROWEST), WIDEST)

    def say(self, text: str = "", style: str | None = None, wrap: bool = True) -> None:
        self._console.print(self._plain(text), style=style, soft_wrap=not wrap)

    def show(self, parts: Iterable[blocks.Block]) -> None:
        for part in parts:
            if isinstance(part, blocks.Heading):
                self.say(part.text, style="bold")
            elif isinstance(part, str):
                self.say(part)
                self.say()
            else:
                self.table(part)

    def pairs(self, pairs: Iterable[tuple[str, str]]) -> None:
        grid = Table.grid(padding=(0, 2))
        grid.add_column(overflow="fold")
        grid.add_column(justify="right", no_wrap=True)
        for pair in pairs:
            grid.add_row(*map(self._plain, pair))
        self._console.print(grid)

    def table(self, lines: Sequence[Mapping[str, str]]) -> None:
        widths = [max(len(title), *(len(line[title]) for line in lines)) for title in lines[0]]
        has_room = sum(widths) + 2 * (len(widths) - 1) <= self._console.width
        table = Table(box=None, pad_edge=False, padding=(0, 2 if has_room else 1, 0, 0))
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
