"""What the page says in text and fixed tables, which can be read without its scripts."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

import numpy as np
import pandas as pd

from sddist.columns import SIGNIFICANT
from sddist.design.records import FEWEST_UNITS
from sddist.notices import nightly
from sddist.output.contents import Contents
from sddist.output.figures import Row
from sddist.output.findings import Finding
from sddist.output.findings.explanation import Rung
from sddist.output.findings.methods import methods
from sddist.output.suppression import Alert, Shown
from sddist.paper.prediction import differences

MOST_LINES = 25
MOST_EXCLUSIONS = 10
REASONS = {
    "group_absent": "One of the two groups has no usable rows",
    "too_few_rows": "A group has fewer than {min_rows} rows",
    "too_few_events": "The outcome is too rare there, or too nearly universal",
    "too_few_units": f"There are fewer than {FEWEST_UNITS} independent units",
    "failed": "The calculation failed",
    "hidden": "Small counts are hidden",
}


def sections(contents: Contents, shown: Shown, found: list[Finding]) -> dict[str, Any]:
    run, study = contents.run, found[0].subject.study
    names = found[0].rows.set_index("location")["name"]
    exclusions = shown.exclusions.dropna(subset="rows")
    exclusions = exclusions.sort_values("rows", ascending=False, kind="stable")
    return {
        "study": study,
        "shown": shown,
        "options": shown.options,
        "version": run["versions"]["sddist"],
        # A digest of a small table could be matched by trying each hidden count.
        "fingerprint": None if shown.below else run["input"]["fingerprint"],
        # Names alone, since a forwarded page should not give away where the data is kept.
        "inputs": [re.split(r"[/\\]", name.rstrip("/"))[-1] for name in run["input"]["names"]],
        "findings": found,
        "bars": {finding.group: _bars(finding.gap.ladder) for finding in found},
        "methods": {finding.group: methods(finding, shown, run) for finding in found},
        "significant": SIGNIFICANT,
        "names": names,
        "map": None if contents.shapes.empty else _map(contents.shapes, names),
        "alerts": list(map(_linked, shown.alerts)),
        "first": shown.ranking.head(1).to_dict("records")[0],
        "resamples": len(run.get("bootstrap", ())),
        "differences": _first_lines(_differences(shown)) if study.is_pair else None,
        "unranked": {finding.group: _unranked(finding, shown.options) for finding in found},
        "exclusions": _first_lines(exclusions, MOST_EXCLUSIONS),
        "nightly": run.get("nightly"),
        "changes": None if shown.changes is None else _changes(shown.changes),
    }


def address(row: Row) -> str:
    """Return the link that opens a comparison's panel."""
    return "#" + urlencode({"group": row["group"], "location": row["location"]})


def _bars(ladder: Sequence[Rung]) -> list[dict[str, float]]:
    """Place the rungs on one scale, in percent of the chart's width. What is unknown is absent."""
    gaps = np.array([[0, rung.start, rung.end, rung.low, rung.high] for rung in ladder], float)
    least, most = np.nanmin(gaps, initial=0), np.nanmax(gaps, initial=0)
    places = (100 * (gaps - least) / (most - least or 1)).round(2)
    names = ("zero", "start", "end", "low", "high")
    return [
        {name: at for name, at in zip(names, row, strict=True) if not np.isnan(at)}
        for row in places
    ]


def _map(shapes: pd.DataFrame, names: "pd.Series[str]") -> dict[str, Any]:
    shapeless = names[~names.index.isin(shapes["location"])].sort_values()
    repeated = shapes.loc[shapes["location"].duplicated(), "location"]
    named = shapes.assign(name=shapes["location"].map(names)).fillna("")
    return {
        "shapes": named.to_dict("records"),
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


def _differences(shown: Shown) -> pd.DataFrame:
    terms = differences(shown.models, shown.ranking)
    return terms.sort_values("difference", key=abs, ascending=False)


def _unranked(finding: Finding, options: dict[str, Any]) -> dict[str, list[str]]:
    """Return the names of the locations that are not ranked, by their reason."""
    rows = finding.rows[finding.rows["status"] != "ok"]
    by_status = rows.groupby("status")["title"]
    return {REASONS[str(status)].format(**options): names.tolist() for status, names in by_status}


def _changes(changes: pd.DataFrame) -> dict[str, Any]:
    moved = changes[changes["beyond_uncertainty"]]
    notable = pd.concat([moved, changes[changes["change"].isin(["new", "gone"])]])
    return {"counts": changes["change"].value_counts().to_dict(), **_first_lines(notable)}
