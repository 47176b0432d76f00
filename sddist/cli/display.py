"""A result, as it is shown in a terminal."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from sddist.output.credentials import redact
from sddist.progress import Progress
from sddist.result import Result
from sddist.spec import Spec

TOP = 10


def terminal_progress(spec: Spec) -> Progress:
    if sys.stderr.isatty() and spec.log_format == "text":
        from sddist.cli.bars import Bars

        return Bars()
    return Progress()


def show(result: Result, out: str | None = None) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(result.summary.T)
    console.print(result.ranking.head(TOP))


def show_comparison(result: Result, out: str | None) -> None:
    show(result)


def show_beside_truth(result: Result, truth: pd.DataFrame, out: str | None) -> None:
    show(result)
