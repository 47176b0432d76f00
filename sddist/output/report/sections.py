"""What the page says in text and fixed tables, which can be read without its scripts."""

import re
from typing import Any

import pandas as pd

from sddist.design.encoding import Encoding
from sddist.model.prediction import differences
from sddist.output import wording
from sddist.output.contents import Contents
from sddist.output.suppression import Shown

MOST_LINES = 25
MOST_EXCLUSIONS = 10
NAMED = 8
REASONS = {
    "group_absent": "One of the two groups has no usable rows",
    "too_few_rows": "A group has fewer than {min_rows} rows",
    "too_few_events": "A group has too few rows with the outcome, or too few without it",
    "failed": "The calculation failed",
}


def sections(contents: Contents, shown: Shown, findings: list[wording.Finding]) -> dict[str, Any]:
    run, pair = contents.run, wording.is_pair(contents.run)
    exclusions = shown.exclusions.dropna(subset="rows")
    exclusions = exclusions.sort_values("rows", ascending=False, kind="stable")
    return {
        "run": run,
        "options": run["options"],
        "pair": pair,
        "synthetic": wording.is_synthetic(run),
        "event": wording.event(run),
        # Names alone, since a forwarded page should not give away where the data is kept.
        "inputs": [re.split(r"[/\\]", name.rstrip("/"))[-1] for name in run["input"]["names"]],
        "features": list(Encoding.from_json(run["encoding"]).features),
        "findings": findings,
        "shown": shown,
        "first": shown.ranking.head(1).to_dict("records")[0],
        "differences": _first_lines(_differences(contents)) if pair else None,
        "unranked": _unranked(shown.ranking, run["options"]),
        "exclusions": _first_lines(exclusions, MOST_EXCLUSIONS),
        "nightly": run.get("nightly"),
        "changes": None if shown.changes is None else _changes(shown.changes),
    }


def _first_lines(frame: pd.DataFrame, most: int = MOST_LINES) -> dict[str, Any]:
    return {"lines": frame.head(most).to_dict("records"), "total": len(frame)}


def _differences(contents: Contents) -> pd.DataFrame:
    terms = differences(contents.models, contents.ranking)
    return terms.sort_values("difference", key=abs, ascending=False)


def _unranked(ranking: pd.DataFrame, options: dict[str, Any]) -> list[dict[str, Any]]:
    rows = ranking[ranking["status"] != "ok"]
    return [
        {
            "group": group,
            "reason": REASONS[str(status)].format(**options),
            "total": len(locations),
            "names": locations.head(NAMED).tolist(),
        }
        for (group, status), locations in rows.groupby(["group", "status"])["location"]
    ]


def _changes(changes: pd.DataFrame) -> dict[str, Any]:
    clear = changes["beyond_uncertainty"]
    notable = pd.concat([changes[clear], changes[changes["change"].isin(["new", "gone"])]])
    return {
        "counts": changes["change"].value_counts().to_dict(),
        "beyond": int(clear.sum()),
        **_first_lines(notable),
    }
