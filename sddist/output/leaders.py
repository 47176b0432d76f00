"""The top locations as lines of text, for the terminal and the notebook."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from sddist.output.suppression import Shown
from sddist.output.wording import CAVEAT, HIDDEN, LEGEND, Finding, findings, probability

TOP = 10
TOP_OF_SEVERAL = 5
MOST_GROUPS = 4


class Leaders(NamedTuple):
    tables: list[tuple[Finding, list[dict[str, str]]]]
    closing: list[str]


def leaders(shown: Shown, run: dict[str, Any]) -> Leaders:
    found, rank_by = findings(shown, run), run["options"]["rank_by"]
    top = TOP if len(found) == 1 else TOP_OF_SEVERAL
    tables = [
        (finding, [_line(row, rank_by) for row in top_rows(shown, finding.group, top)])
        for finding in found[:MOST_GROUPS]
    ]
    closing = []
    if more := len(found[MOST_GROUPS:]):
        closing.append(f"The report has {more} more compared group{'s' * (more > 1)}.")
    if found[0].ranked:
        closing.append(f"{LEGEND} {CAVEAT}")
    return Leaders(tables, closing)


def top_rows(shown: Shown, group: str, count: int) -> list[dict[Any, Any]]:
    return shown.ranked(group).head(count).to_dict("records")


def with_interval(
    row: Mapping[str, Any], name: str, form: str, scale: int = 1, between: str = "-"
) -> str:
    if pd.isna(row[name]):
        return HIDDEN
    value, low, high = (form.format(scale * row[name + end]) for end in ("", "_low", "_high"))
    return f"{value} ({low}{between}{high})"


def _line(row: Mapping[str, Any], rank_by: str) -> dict[str, str]:
    figures = {
        "Score": with_interval(row, "sdd_calibrated", "{:.2f}"),
        "Gap": HIDDEN if pd.isna(row["adjusted_gap"]) else f"{100 * row['adjusted_gap']:+.1f}",
    }
    if rank_by == "adjusted_gap":
        figures["Score"] = f"{row['sdd_calibrated']:.2f}"
        figures["Gap"] = with_interval(row, rank_by, "{:+.1f}", 100, ", ")
    elif rank_by == "sdd":
        figures = {"sdd": f"{row['sdd']:.4f}", **figures, "Score": f"{row['sdd_calibrated']:.2f}"}
    return {
        # The rank's interval is that of the calibrated score, unless the gap gives the order.
        "Rank": str(row["rank"]) if rank_by == "sdd" else with_interval(row, "rank", "{}"),
        "Location": row["location"],
        **figures,
        "q": probability(row["q_value"]),
        "Driver": row["top_driver"],
    }
