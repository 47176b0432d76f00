"""The job file's alert rules, applied to one run's exact figures."""

from typing import Any

import pandas as pd

from sddist.notices import Notice
from sddist.notices import nightly as notices
from sddist.output.suppression import KEY, fewest
from sddist.spec.sections import Alerts


def on_ranking(rules: Alerts, ranked: pd.DataFrame, rank_by: str) -> list[Notice]:
    alerts = []
    if (limit := rules.score_above) is not None and len(rows := ranked[ranked["size"] > limit]):
        alerts.append(notices.score_above(rank_by, limit, flagged(rows, rows["fewest"])))
    if (limit := rules.q_below) is not None and len(rows := ranked[ranked["q_value"] < limit]):
        alerts.append(notices.q_below(limit, flagged(rows, fewest(rows, "q_value"))))
    return alerts


def on_changes(rules: Alerts, changes: pd.DataFrame | None) -> list[Notice]:
    """`changes` is None when there was a previous run that this one cannot be compared with."""
    if changes is None:
        # Silence would read as "nothing moved".
        watching = rules.entered_top or rules.risen_at_least or rules.gone_at_least
        return [notices.changes_unchecked()] if watching else []
    alerts = []
    either_night = changes[["fewest", "fewest_before"]].min(axis="columns")
    if top := rules.entered_top:
        inside, was_inside = (changes[r].astype(float) <= top for r in ("rank", "rank_before"))
        if len(rows := changes[inside & ~was_inside]):
            alerts.append(notices.entered_top(top, flagged(rows, either_night)))
    rows = changes[(changes["change"] == "risen") & changes["beyond_uncertainty"]]
    if rules.risen_at_least and len(rows) >= rules.risen_at_least:
        alerts.append(notices.risen(flagged(rows, either_night)))
    rows = changes[changes["change"] == "gone"]
    if rules.gone_at_least and len(rows) >= rules.gone_at_least:
        alerts.append(notices.gone(flagged(rows)))
    return alerts


def flagged(rows: pd.DataFrame, counts: "pd.Series[Any] | int" = 0) -> list[notices.Flagged]:
    named = rows[[*KEY, "location_name"]].assign(fewest=counts).astype({"fewest": int})
    records: list[Any] = named.to_dict("records")
    return records
