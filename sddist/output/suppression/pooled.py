"""What is shown of the figures that pool locations.

A pooled rate, less the counts that are shown, leaves the sum of the hidden ones. Two pooled rates
leave the sum over the locations that only one of them covers. All compared groups share the
reference's counts, so their figures are judged together.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sddist.columns import SIGNIFICANT, interval
from sddist.output.suppression.counts import (
    BLURRING_FACTOR,
    has_both_groups,
    has_small_outcome,
    hide,
    hide_all_but,
    is_small,
)
from sddist.output.suppression.periods import FEWEST_PERIODS, TREND, Exposed

FEWEST_MIXED = 3  # hidden counts that a sum must mix
# These pool yet other sets of locations, and `overall` answers their question.
SHARED = ["shared_sdd", *interval("shared_level"), *interval("adjusted_gap")]

Locations = NDArray[np.bool_]  # (locations,): which of them a figure covers


@dataclass
class _Side:
    """One group's counts in every location, and the sums of them that are already shown."""

    events: NDArray[np.int64]
    rows: NDArray[np.int64]
    below: int
    sums: list[Locations] = field(default_factory=list)

    def is_exposed_by(self, covered: Locations, fewest: int = FEWEST_MIXED) -> bool:
        events, rows = self.events[covered].sum(), self.rows[covered].sum()
        if min(events, rows - events) >= BLURRING_FACTOR * self.below:
            return False
        differences = (covered ^ shown for shown in self.sums)
        return self._reveals(covered, fewest) or any(
            self._reveals(difference, FEWEST_MIXED) for difference in differences
        )

    def _reveals(self, covered: Locations, fewest: int) -> bool:
        """Tell whether the sum over these locations would all but give a hidden count away."""
        events, rows = self.events[covered], self.rows[covered]
        outcomes = np.column_stack([events, rows - events])
        hidden_rows = rows[is_small(rows, self.below), None]
        hidden_outcomes = outcomes[has_small_outcome(events, rows, self.below)]
        for hidden in hidden_rows, hidden_outcomes:
            are_all_largest = (hidden.min(1) == self.below - 1).all()
            is_extreme = are_all_largest or is_small(hidden.sum(0), self.below).any()
            if len(hidden) and (len(hidden) < fewest or is_extreme):
                return True
        return False


def exposed_steps(ranking: pd.DataFrame, below: int) -> Exposed:
    """Go through the steps, the most wanted first, and show each that is safe beside the others."""
    groups = dict(list(ranking.sort_values("location").groupby("group")))
    largest_first = sorted(groups, key=lambda group: -groups[group]["n_group"].sum())
    own = {group: _side(rows, "group", below) for group, rows in groups.items()}
    reference = _side(groups[largest_first[0]], "reference", below)
    everywhere = np.ones(len(reference.rows), bool)

    exposed = set()
    for step in "within_location", "raw":
        for group in largest_first:
            is_raw = step == "raw"
            covered = everywhere if is_raw else has_both_groups(groups[group]).to_numpy()
            # Each group weighs the reference's locations in its own way: one more equation.
            fewest = FEWEST_MIXED + (0 if is_raw else len(reference.sums))
            if own[group].is_exposed_by(covered) or reference.is_exposed_by(covered, fewest):
                exposed.add((str(group), step))
            else:
                own[group].sums.append(covered)
                reference.sums.append(covered)
    return exposed


def shown_overall(
    overall: pd.DataFrame, ranking: pd.DataFrame, exposed: Exposed, below: int
) -> pd.DataFrame:
    # The adjusted step rests on the same rows as the step before it.
    steps = overall["step"].replace("adjusted", "within_location")
    hidden = pd.Series(
        [step in exposed for step in zip(overall["group"], steps, strict=True)], overall.index, bool
    )
    shown = hide_all_but(overall, ["group", "reference", "step", "rows", "locations"], hidden)

    has_small_cell = is_small(ranking[["n_group", "n_reference"]], below).any(axis="columns")
    dropped_rows = overall.groupby("group")["rows"].transform("max") - overall["rows"]
    revealing = {
        *ranking.loc[has_small_cell, "group"],
        *overall.loc[is_small(dropped_rows, below), "group"],
    }
    return hide(shown, ["rows"], overall["group"].isin(revealing))


def shown_explained(explained: pd.DataFrame, exposed: Exposed) -> pd.DataFrame:
    return hide_all_but(
        explained, ["group", "reference", "feature"], _is_hidden(explained, exposed)
    )


def shown_summary(
    summary: pd.DataFrame, ranking: pd.DataFrame, periods: pd.DataFrame, exposed: Exposed
) -> pd.DataFrame:
    """`ranking` and `periods` are those that are shown."""
    groups = summary["group"]
    kept = ["group", "reference", "ranked", "discoveries", "locations_differ", "trends_differ"]
    shown = hide_all_but(summary, kept, _is_hidden(summary, exposed))
    shown = hide(shown, SHARED, groups.isin(ranking.loc[ranking["hidden"], "group"]))

    hidden_totals = periods[periods["location"].isna() & periods["hidden"]]
    is_short = groups.map(hidden_totals["group"].value_counts()) < FEWEST_PERIODS
    shown = hide(shown, [*TREND, "trend_misfit_p"], is_short)

    is_ranked, is_discovery = ranking["rank"].notna(), ranking["q_value"] < SIGNIFICANT
    return shown.assign(
        ranked=groups.map(is_ranked.groupby(ranking["group"]).sum()),
        discoveries=groups.map(is_discovery.groupby(ranking["group"]).sum()),
    )


def _side(rows: pd.DataFrame, side: str, below: int) -> _Side:
    return _Side(rows[f"events_{side}"].to_numpy(), rows[f"n_{side}"].to_numpy(), below)


def _is_hidden(table: pd.DataFrame, exposed: Exposed) -> "pd.Series[bool]":
    return table["group"].isin([group for group, step in exposed if step == "within_location"])
