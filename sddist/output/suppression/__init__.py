"""The one gate for all that people are shown: terminal, log, notebook, plot, CSVs and report.

docs/suppression.md gives the rules, and says what remains possible.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sddist.columns import score_column
from sddist.notices import Notice
from sddist.output.contents import Contents
from sddist.output.suppression import nights, periods, places, pooled, rounding
from sddist.output.suppression.counts import KEY, hide, is_small
from sddist.output.suppression.nights import Alert

__all__ = ["KEY", "Alert", "Shown", "Total", "suppress", "worded"]


class Total(NamedTuple):
    """A sum of counts. It omits hidden ones, so subtracting from it reveals nothing."""

    rows: int
    whole: bool


@dataclass(frozen=True)
class Shown:
    """A result, with its hidden figures null. The first seven tables mark such rows `hidden`."""

    ranking: pd.DataFrame
    summary: pd.DataFrame
    overall: pd.DataFrame
    explained: pd.DataFrame
    periods: pd.DataFrame
    robustness: pd.DataFrame
    subgroups: pd.DataFrame
    drivers: pd.DataFrame
    curves: pd.DataFrame
    models: pd.DataFrame
    exclusions: pd.DataFrame
    left_out: dict[str, Total]
    held_out_loss: dict[str, float | None]
    options: dict[str, Any]
    warnings: list[str]
    alerts: list[Alert]
    changes: pd.DataFrame | None
    history: pd.DataFrame | None

    @property
    def below(self) -> int | None:
        below: int | None = self.options["suppress_below"]
        return below

    @property
    def score(self) -> str:
        """The column that orders the ranking."""
        return score_column(self.options["rank_by"])

    @property
    def used(self) -> Total:
        references = self.ranking.drop_duplicates("location")["n_reference"]
        cells = pd.concat([self.ranking["n_group"], references])
        return Total(int(cells.sum()), bool(cells.notna().all()))


def suppress(
    contents: Contents, changes: pd.DataFrame | None = None, history: pd.DataFrame | None = None
) -> Shown:
    run = contents.run
    below = run["options"]["suppress_below"]
    everything = Shown(
        ranking=contents.ranking.assign(hidden=False),
        summary=contents.summary.assign(hidden=False),
        overall=contents.overall.assign(hidden=False),
        explained=contents.explained.assign(hidden=False),
        periods=contents.periods.assign(hidden=False),
        robustness=contents.robustness.assign(hidden=False),
        subgroups=contents.subgroups.assign(hidden=False),
        drivers=contents.drivers,
        curves=contents.curves,
        models=contents.models,
        exclusions=contents.exclusions,
        left_out=_left_out(contents, below),
        held_out_loss=run["adjustment"]["held_out_loss"],
        options=run["options"],
        warnings=run["warnings"],
        alerts=nights.shown_alerts(run.get("nightly"), contents.ranking, below),
        changes=None if changes is None else nights.shown_changes(changes, run["options"]),
        history=None if history is None else nights.shown_history(history, run["options"]),
    )
    return _without_small_counts(everything, contents, below) if below else everything


def worded(notice: Notice, below: int | None) -> str:
    """Word a notice without what could reveal a small count."""
    return str(nights.without_hidden_locations(notice.without_counts(), below) if below else notice)


def _without_small_counts(everything: Shown, exact: Contents, below: int) -> Shown:
    exposed = pooled.exposed_steps(exact.ranking, below)
    by_period = periods.shown_periods(exact.periods, exact.ranking, exposed, below)
    ranking = places.shown_ranking(exact.ranking, by_period, below)
    overall = pooled.shown_overall(exact.overall, exact.ranking, exposed, below)
    hides_a_row = bool(ranking["hidden"].any())
    return replace(
        everything,
        ranking=rounding.of_places(ranking),
        summary=rounding.of_pool(pooled.shown_summary(exact.summary, ranking, by_period, exposed)),
        overall=rounding.of_pool(overall),
        explained=rounding.of_pool(pooled.shown_explained(exact.explained, exposed)),
        periods=rounding.of_pool(by_period),
        robustness=everything.robustness[:0],
        subgroups=everything.subgroups[:0],
        drivers=rounding.of_places(places.rows_of_shown(exact.drivers, ranking)),
        curves=places.shown_curves(exact.curves, ranking, hides_total=bool(exposed)),
        # The base model and the losses are functions of every count.
        models=exact.models[:0] if hides_a_row else exact.models,
        held_out_loss={} if hides_a_row else everything.held_out_loss,
        exclusions=hide(exact.exclusions, ["rows"], is_small(exact.exclusions["rows"], below)),
        warnings=exact.run["shareable_warnings"],
    )


def _left_out(contents: Contents, below: int | None) -> dict[str, Total]:
    totals = {}
    for reason, total in contents.run["rows"]["left_out"].items():
        placed = contents.exclusions.loc[contents.exclusions["reason"] == reason, "rows"]
        # Rows that lack a location or a group are in the total only.
        parts = np.append(placed.to_numpy(), total - placed.sum())
        small = is_small(parts, below)
        totals[reason] = Total(int(parts[~small].sum()), not small.any())
    return totals
