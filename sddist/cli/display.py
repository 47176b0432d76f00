"""A result, as it is shown in a terminal."""

import sys
from collections.abc import Sequence

import pandas as pd
from rich.console import Console
from rich.table import Table

from sddist.credentials import redact
from sddist.notices.quoting import printable
from sddist.output import screen, wording
from sddist.output.figures import Row, probability, with_interval
from sddist.output.findings import findings
from sddist.output.folder import SHARE
from sddist.output.suppression import Shown, suppress
from sddist.progress import Progress
from sddist.result import Result
from sddist.spec import Spec

NARROWEST, WIDEST = 80, 110
# These columns wrap. Figures never do.
NAMES = ("Location", "Driver", "Term", "Planted", "Compared", "Other group", "Figure", "Why")
LEFT = ("Rank", "Verdict")


def terminal_progress(spec: Spec) -> Progress:
    if sys.stderr.isatty() and spec.log_format == "text":
        from sddist.cli.bars import Bars

        return Bars()
    return Progress()


def show(result: Result, out: str | None = None, shown: Shown | None = None) -> None:
    shown = shown or suppress(result)
    _print(screen.summary(shown, result.run), shown, result, out)


def show_beside_truth(result: Result, truth: pd.DataFrame, out: str | None) -> None:
    shown = suppress(result)
    (finding,) = findings(shown, result.run)
    planted = truth.index[truth["score"] > 0]
    top = finding.ranked.head(len(planted))
    lines = [_beside_truth(row, truth) for row in top.to_dict("records")]
    blocks = [
        screen.Heading(wording.SYNTHETIC),
        f"Disparities were planted in {len(planted)} of its {len(truth)} counties.",
        *screen.opening(finding, shown.used.rows, others=[]),
        lines,
    ]
    tally = (
        f"{top['location'].isin(planted).sum()} of the {len(planted)} planted counties are in the "
        f"top {len(planted)}."
    )
    _print([*blocks, f"{tally} {screen.legend(blocks, finding.subject.study)}"], shown, result, out)
    if out is None:
        _Terminal().say("Add --out DIR to keep the result, with a report to open in a browser.")


def _beside_truth(row: Row, truth: pd.DataFrame) -> dict[str, str]:
    return {
        "Rank": str(row["rank"]),
        "Location": row["name"],
        "Score": with_interval(row, "sdd_calibrated", to="-"),
        "Truth": f"{truth.loc[row['location'], 'score']:.2f}",
        "q": probability(row["q_value"]),
        "Driver": row["top_driver"],
        "Planted": str(truth.loc[row["location"], "driver"]),
    }


def _print(blocks: list[screen.Block], shown: Shown, result: Result, out: str | None) -> None:
    terminal = _Terminal()
    terminal.show(blocks)
    terminal.say(screen.ledger(shown, result.run))
    if out is not None:
        folder = redact(out).rstrip("/")
        terminal.say(f"Report: {folder}/report.html", wrap=False)
    if out is not None and shown.below:
        only = f"Pass on only {folder}/{SHARE}. The rest of the folder has exact counts."
        terminal.say(only, wrap=False)


class _Terminal:
    """Standard output. Whatever it is given stays text: no markup, and no control codes."""

    def __init__(self) -> None:
        self._console = Console(markup=False, highlight=False, emoji=False)
        self._console.width = min(max(self._console.width, NARROWEST), WIDEST)

    def say(self, text: str = "", style: str | None = None, wrap: bool = True) -> None:
        self._console.print(self._plain(text), style=style, soft_wrap=not wrap)

    def show(self, blocks: Sequence[screen.Block]) -> None:
        for before, block in zip([None, *blocks], blocks, strict=False):
            # A table stands right under the words that introduce it.
            is_introduced = isinstance(before, str) and isinstance(block, list)
            if before and not (is_introduced or isinstance(before, screen.Heading)):
                self.say()
            if isinstance(block, screen.Heading):
                self.say(block.text, style="bold")
            elif isinstance(block, str):
                self.say(block)
            else:
                self._table(block)

    def _table(self, lines: screen.Lines) -> None:
        widths = [max(len(title), *(len(line[title]) for line in lines)) for title in lines[0]]
        has_room = sum(widths) + 2 * (len(widths) - 1) <= self._console.width
        table = Table(box=None, pad_edge=False, padding=(0, 2 if has_room else 1, 0, 0))
        for title in lines[0]:
            if title in NAMES:
                table.add_column(title, overflow="fold")
            else:
                table.add_column(title, no_wrap=True, justify="left" if title in LEFT else "right")
        for line in lines:
            table.add_row(*map(self._plain, line.values()))
        self._console.print(table)

    def _plain(self, text: str) -> str:
        encoding = self._console.encoding
        return printable(text).encode(encoding, "backslashreplace").decode(encoding)
