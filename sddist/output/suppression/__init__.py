"""The one gate for all that people are shown: terminal, log, notebook, plot, CSVs and report.

Before the fits, `cover` sets aside the small cells that pooled figures would reveal. Here the rest
are hidden, and the figures are rounded. docs/suppression.md says what remains possible.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sddist.columns import score_column
from sddist.output.contents import Contents
from sddist.output.suppression import nights, places, pooled, rounding, together
from sddist.output.suppression.counts import COUNTS, KEY, SIDES, Threshold, hide, is_in
from sddist.output.suppression.nights import Alert, worded
from sddist.output.suppression.secrecy import Secrets

__all__ = ["KEY", "Alert", "Shown", "Total", "suppress", "suppress_together", "worded"]

Night = tuple[pd.DataFrame | None, pd.DataFrame | None]  # a scheduled run's changes and history
COUNTED = ("ranking", "periods", "subgroups")  # the tables that have COUNTS


class Total(NamedTuple):
    """A sum of counts. It omits hidden ones, so subtracting from it reveals nothing."""

    rows: int
    whole: bool


@dataclass(frozen=True, eq=False)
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
    used: Total
    left_out: dict[str, Total]
    held_out_loss: dict[str, float | None]
    options: dict[str, Any]
    warnings: list[str]
    opening: list[str]  # of a scheduled run: what happened to the rows and to the overall gaps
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


def suppress(
    contents: Contents, changes: pd.DataFrame | None = None, history: pd.DataFrame | None = None
) -> Shown:
    """Raise an InputError if the result's figures would reveal what its threshold hides."""
    run, options = contents.run, contents.run["options"]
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
        used=Total(run["rows"]["used"], whole=True),
        left_out={reason: Total(rows, True) for reason, rows in run["rows"]["left_out"].items()},
        held_out_loss=run["adjustment"]["held_out_loss"],
        options=options,
        warnings=run["warnings"],
        opening=nights.shown_opening(run.get("nightly"), options["suppress_below"]),
        alerts=nights.shown_alerts(run.get("nightly"), contents.ranking, Threshold.of(options)),
        changes=None if changes is None else nights.shown_changes(changes, options),
        history=None if history is None else nights.shown_history(history, options),
    )
    return _without_small_counts(everything, contents) if everything.below else everything


def suppress_together(results: Sequence[Contents], nights: Sequence[Night] = ()) -> list[Shown]:
    """Show results that will be read side by side, under the largest threshold of any."""
    results = together.under_one_threshold(results)
    nights = nights or [(None, None)] * len(results)
    shown = [suppress(result, *night) for result, night in zip(results, nights, strict=True)]
    if len(results) == 1 or not shown[0].below:
        return shown
    others = ([other for other in results if other is not result] for result in results)
    return list(map(_beside_others, shown, map(together.telling_cells, results, others)))


def _without_small_counts(everything: Shown, exact: Contents) -> Shown:
    secrets = Secrets.of(exact)
    ranking = places.shown_ranking(exact.ranking, secrets, everything.options)
    is_of_table = exact.periods["location"].isna()
    of_table = pooled.shown_series(exact.periods[is_of_table], secrets)
    by_place = places.shown_series(exact.periods[~is_of_table], ranking, secrets)
    checks = pooled.shown_robustness(exact.robustness, exact.overall, ranking, secrets)
    exclusions = places.shown_exclusions(exact.exclusions, secrets)
    hides_a_row = bool(ranking["hidden"].any())
    rests_on_secrets = secrets.pools_small_cells(ranking["group"]).any()
    is_amount = secrets.threshold.is_amount
    of_places = partial(rounding.of_places, is_amount=is_amount)
    of_pool = partial(rounding.of_pool, is_amount=is_amount)
    shown = replace(
        everything,
        ranking=of_places(ranking),
        summary=of_pool(pooled.shown_summary(exact.summary, ranking, of_table, secrets)),
        overall=of_pool(pooled.shown_overall(exact.overall, secrets)),
        explained=of_pool(pooled.shown_explained(exact.explained, secrets)),
        periods=of_pool(pd.concat([of_table, by_place], ignore_index=True)),
        robustness=of_pool(checks),
        subgroups=of_pool(pooled.shown_subgroups(exact.subgroups, secrets)),
        drivers=of_places(places.rows_of_shown(exact.drivers, ranking)),
        curves=places.shown_curves(exact.curves, ranking, is_amount),
        # These are not rounded, and are functions of every count that was fitted.
        models=exact.models[:0] if hides_a_row or rests_on_secrets else exact.models,
        held_out_loss={} if rests_on_secrets else everything.held_out_loss,
        exclusions=exclusions,
        used=_used(secrets),
        left_out=_left_out(exact, exclusions, secrets.threshold),
        warnings=exact.run["shareable_warnings"],
    )
    if secrets.is_all_secret:
        shown = replace(shown, opening=[], changes=None, history=None)
    return _without_zeros(shown) if is_amount else shown


def _without_zeros(shown: Shown) -> Shown:
    """Hide the counts of amounts above zero, which would tell how few are zero."""
    tables = {name: getattr(shown, name) for name in COUNTED}
    for events in (f"events_{side}" for side in SIDES):
        tables = {
            name: hide(table, [events], table[events].fillna(0) > 0)
            for name, table in tables.items()
        }
    return replace(shown, **tables)


def _beside_others(shown: Shown, telling: pd.DataFrame) -> Shown:
    """Hide the counts of the telling cells, and every total that they could be taken from.

    The rows that one result left out may be another's events, so none of those is counted.
    """
    shown = replace(
        shown,
        exclusions=hide(shown.exclusions, ["rows"], shown.exclusions["rows"].notna()),
        left_out=dict.fromkeys(shown.left_out, Total(0, whole=False)),
    )
    if telling.empty:
        return shown
    tables = {name: getattr(shown, name) for name in ("ranking", "periods")}
    for side in SIDES:
        counts = [f"n_{side}", f"events_{side}"]
        tables = {
            name: hide(table, counts, is_in(table, telling, side) | table["location"].isna())
            for name, table in tables.items()
        }
    for name, counts in ("overall", ["rows"]), ("robustness", ["rows"]), ("subgroups", COUNTS):
        table = getattr(shown, name)
        tables[name] = hide(table, counts, table["group"].notna())
    return replace(shown, **tables, used=Total(0, whole=False))


def _used(secrets: Secrets) -> Total:
    rows = secrets.kept.groupby(KEY)["rows"].sum()
    is_small = secrets.threshold.is_small(rows)
    return Total(int(rows[~is_small].sum()), not (is_small.any() or secrets.is_all_secret))


def _left_out(exact: Contents, shown: pd.DataFrame, threshold: Threshold) -> dict[str, Total]:
    """`shown` are the exclusions that are shown."""
    totals = {}
    for reason, total in exact.run["rows"]["left_out"].items():
        has_reason = exact.exclusions["reason"] == reason
        # Rows that lack a location or a group are in the total only.
        unplaced = total - exact.exclusions.loc[has_reason, "rows"].sum()
        parts = np.append(
            shown.loc[has_reason, "rows"].to_numpy(float, na_value=np.nan),
            np.nan if threshold.is_small(unplaced) else unplaced,
        )
        totals[reason] = Total(int(np.nansum(parts)), not np.isnan(parts).any())
    return totals
