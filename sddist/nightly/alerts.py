"""The job file's alert rules, applied to one run."""

import pandas as pd

from sddist.nightly.changes import names
from sddist.spec.sections import Alerts


def on_ranking(rules: Alerts, ranking: pd.DataFrame, rank_by: str) -> list[str]:
    alerts = []
    if (limit := rules.score_above) is not None:
        alerts += _alert(f"{rank_by} is above {limit:g}", ranking[ranking[rank_by].abs() > limit])
    if (limit := rules.q_below) is not None:
        alerts += _alert(f"q_value is below {limit:g}", ranking[ranking["q_value"] < limit])
    return alerts


def on_changes(rules: Alerts, changes: pd.DataFrame | None) -> list[str]:
    """`changes` is None when there was a previous run that this one cannot be compared with."""
    if changes is None:
        # Silence would read as "nothing moved".
        watching = rules.entered_top or rules.risen_at_least or rules.gone_at_least
        return ["The rules on changes could not be checked against the last run."] * bool(watching)
    alerts = []
    if top := rules.entered_top:
        inside, was_inside = (
            changes[rank].astype(float) <= top for rank in ("rank", "rank_before")
        )
        alerts += _alert(f"Entered the top {top}", changes[inside & ~was_inside])
    if least := rules.risen_at_least:
        risen = changes[(changes["change"] == "risen") & changes["beyond_uncertainty"]]
        alerts += _alert("Rose beyond the uncertainty", risen, least)
    if least := rules.gone_at_least:
        alerts += _alert("No longer ranked", changes[changes["change"] == "gone"], least)
    return alerts


def _alert(what: str, rows: pd.DataFrame, least: int = 1) -> list[str]:
    return [f"{what}: {names(rows)}."] if len(rows) >= least else []
