"""The job file's alert rules, applied to one run's exact figures."""

from typing import Any

import pandas as pd

from sddist.nightly.changes import Snapshot
from sddist.notices import Notice
from sddist.notices import nightly as notices
from sddist.output.suppression import KEY
from sddist.spec.sections import Alerts


def on_ranking(rules: Alerts, night: Snapshot) -> list[Notice]:
    alerts = []
    if rules.score_above is not None:
        # An unranked location's estimate may be mostly its peers', so it raises no alert.
        above = night.ranked[night.ranked["size"] > rules.score_above]
        if len(above):
            rank_by = night.options["rank_by"]
            alerts.append(notices.score_above(rank_by, rules.score_above, flagged(above)))
    if rules.q_below is not None:
        # A test rests on the location's own rows, whether it is ranked or not.
        clear = night.comparisons[night.comparisons["q_value"] < rules.q_below]
        if len(clear):
            alerts.append(notices.q_below(rules.q_below, flagged(clear)))
    return alerts


def on_changes(rules: Alerts, changes: pd.DataFrame | None) -> list[Notice]:
    """`changes` is None when there was a previous run that this one cannot be compared with."""
    if changes is None:
        # Silence would read as "nothing moved".
        watching = rules.entered_top or rules.risen_at_least or rules.gone_at_least
        return [notices.changes_unchecked()] if watching else []
    alerts = []
    if top := rules.entered_top:
        is_inside = changes["rank"].astype(float) <= top
        was_inside = changes["rank_before"].astype(float) <= top
        entered = changes[is_inside & ~was_inside]
        if len(entered):
            alerts.append(notices.entered_top(top, flagged(entered)))
    risen = changes[changes["change"] == "risen"]
    if rules.risen_at_least and len(risen) >= rules.risen_at_least:
        alerts.append(notices.risen(flagged(risen)))
    gone = changes[changes["change"] == "gone"]
    if rules.gone_at_least and len(gone) >= rules.gone_at_least:
        alerts.append(notices.gone(flagged(gone)))
    return alerts


def flagged(rows: pd.DataFrame) -> list[notices.Flagged]:
    """Name comparisons, each with its smallest count on the one or two nights that `rows` has."""
    counts = rows.filter(["fewest", "fewest_before"]).astype(float)
    fewest = counts.where(counts > 0).min(axis="columns").fillna(0).astype(int)
    records: list[Any] = rows[[*KEY, "location_name"]].assign(fewest=fewest).to_dict("records")
    return records
