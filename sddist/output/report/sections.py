"""What the page says in text and fixed tables, which can be read without its scripts."""

import re
from typing import Any
from urllib.parse import urlencode

import numpy as np
import pandas as pd

from sddist.columns import SIGNIFICANT, interval
from sddist.design.encoding import Encoding
from sddist.design.records import FEWEST_UNITS
from sddist.notices import nightly
from sddist.output import wording
from sddist.output.contents import Contents
from sddist.output.figures import Row
from sddist.output.findings import Finding
from sddist.output.report.data import signed_measure
from sddist.output.suppression import Alert, Shown
from sddist.paper.prediction import differences

MOST_LINES = 25
MOST_EXCLUSIONS = 10
NAMED = 8
REASONS = {
    "group_absent": "One of the two groups has no usable rows",
    "too_few_rows": "A group has fewer than {min_rows} rows",
    "too_few_events": "A group has too few rows with the outcome, or too few without it",
    "too_few_units": f"There are fewer than {FEWEST_UNITS} independent units",
    "failed": "The calculation failed",
}


def sections(contents: Contents, shown: Shown, found: list[Finding]) -> dict[str, Any]:
    run, pair = contents.run, wording.is_pair(contents.run)
    names = found[0].rows.set_index("location")["name"]
    exclusions = shown.exclusions.dropna(subset="rows")
    exclusions = exclusions.sort_values("rows", ascending=False, kind="stable")
    return {
        "run": run,
        "options": shown.options,
        "pair": pair,
        "synthetic": wording.is_synthetic(run),
        "event": wording.event(run),
        # Names alone, since a forwarded page should not give away where the data is kept.
        "inputs": [re.split(r"[/\\]", name.rstrip("/"))[-1] for name in run["input"]["names"]],
        "features": list(Encoding.from_json(run["encoding"]).features),
        "findings": found,
        "bars": {finding.group: _bars(finding) for finding in found},
        "shown": shown,
        "signed": signed_measure(shown),
        "significant": SIGNIFICANT,
        "names": names,
        "map": None if contents.shapes.empty else _map(contents.shapes, names),
        "alerts": list(map(_linked, shown.alerts)),
        "first": shown.ranking.head(1).to_dict("records")[0],
        "differences": _first_lines(_differences(contents)) if pair else None,
        "unranked": [line for finding in found for line in _unranked(finding, shown.options)],
        "exclusions": _first_lines(exclusions, MOST_EXCLUSIONS),
        "nightly": run.get("nightly"),
        "changes": None if shown.changes is None else _changes(shown.changes),
    }


def address(row: Row) -> str:
    """Return the link that opens a comparison's panel."""
    return "#" + urlencode({"group": row["group"], "location": row["location"]})


def _bars(finding: Finding) -> list[dict[str, float] | None]:
    """Place each step's zero, gap and interval on one scale, in percent of the chart's width."""
    steps = finding.overall.steps
    gaps = np.array([[0, *(step.figures[name] for name in interval("gap"))] for step in steps])
    least, most = np.nanmin(gaps, initial=0), np.nanmax(gaps, initial=0)
    places = (100 * (gaps - least) / (most - least or 1)).round(2)
    ends = ("zero", "gap", "low", "high")
    return [None if np.isnan(row).any() else dict(zip(ends, row, strict=True)) for row in places]


def _map(shapes: pd.DataFrame, names: "pd.Series[str]") -> dict[str, Any]:
    shapeless = names[~names.index.isin(shapes["location"])].sort_values()
    repeated = shapes.loc[shapes["location"].duplicated(), "location"]
    named = shapes.assign(name=shapes["location"].map(names)).fillna("")
    return {
        "shapes": named.to_dict("records"),
        "key": shapes["key"].iloc[0],
        "shapeless": shapeless.tolist(),
        "repeated": names[names.index.isin(repeated)].sort_values().tolist(),
    }


def _linked(alert: Alert) -> list[tuple[str, str | None]]:
    """Cut an alert's text into parts, and give each comparison that it names its link."""
    parts: list[tuple[str, str | None]] = []
    rest = alert.text
    for each in alert.flagged[: nightly.NAMED]:
        before, label, after = rest.partition(nightly.label(each))
        if label:
            parts, rest = [*parts, (before, None), (label, address(each))], after
    return [*parts, (rest, None)]


def _first_lines(frame: pd.DataFrame, most: int = MOST_LINES) -> dict[str, Any]:
    return {"lines": frame.head(most).to_dict("records"), "total": len(frame)}


def _differences(contents: Contents) -> pd.DataFrame:
    terms = differences(contents.models, contents.ranking)
    return terms.sort_values("difference", key=abs, ascending=False)


def _unranked(finding: Finding, options: dict[str, Any]) -> list[dict[str, Any]]:
    rows = finding.rows[finding.rows["status"] != "ok"]
    return [
        {
            "group": finding.subject.group,
            "reason": REASONS[str(status)].format(**options),
            "total": len(names),
            "names": names.head(NAMED).tolist(),
        }
        for status, names in rows.groupby("status")["name"]
    ]


def _changes(changes: pd.DataFrame) -> dict[str, Any]:
    clear = changes["beyond_uncertainty"]
    notable = pd.concat([changes[clear], changes[changes["change"].isin(["new", "gone"])]])
    return {
        "counts": changes["change"].value_counts().to_dict(),
        "beyond": int(clear.sum()),
        **_first_lines(notable),
    }
