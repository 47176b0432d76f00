"""The tables of a result. Numbers become names here, and no statistics are done."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sddist import columns
from sddist.columns import SIGNIFICANT, labelled, named_interval, typed
from sddist.design.encoding import Encoding
from sddist.design.records import Inventory
from sddist.inference.estimates import Estimates
from sddist.inference.estimates.inputs import comparison_number
from sddist.inference.evidence.odds import PeriodEvidence
from sddist.inference.explained import Explained
from sddist.inference.overall.steps import Overall
from sddist.numerics.arrays import pick
from sddist.paper.models import KINDS, Models


def tabulate(
    ranking: pd.DataFrame,
    estimates: Estimates,
    overall: Sequence[Overall],
    explained: Sequence[Explained],
    periods: PeriodEvidence | None,
    models: Models,
    inventory: Inventory,
) -> dict[str, pd.DataFrame]:
    """Return the tables by name. `ranking` is `every_comparison`'s."""
    of_table = _by_group([each.periods for each in overall], inventory)
    of_places = [] if periods is None else [_periods(periods, ranking, inventory)]
    return {
        "ranking": typed(ranking.sort_values("rank", kind="stable"), columns.RANKING),
        "drivers": typed(_named(estimates.drivers, inventory), columns.DRIVERS),
        "curves": typed(_named(estimates.curves, inventory), columns.CURVES),
        "summary": typed(_summary(ranking, estimates, overall, inventory), columns.SUMMARY),
        "overall": typed(_by_group([each.steps for each in overall], inventory), columns.OVERALL),
        "explained": typed(
            _by_group([each.parts for each in explained], inventory), columns.EXPLAINED
        ),
        "periods": pd.concat(
            [typed(part, columns.PERIODS) for part in (of_table, *of_places)], ignore_index=True
        ),
        "exclusions": _exclusions(inventory),
        "models": _models(models, inventory),
    }


def _named(parts: Sequence[pd.DataFrame], inventory: Inventory) -> pd.DataFrame:
    """Join frames whose locations and groups are numbers."""
    if not parts:
        return pd.DataFrame()
    rows = pd.concat(parts)
    return rows.assign(
        location=labelled(inventory.locations, rows["location"]),
        group=labelled(inventory.groups, rows["group"]),
    )


def _by_group(lines: Sequence[Sequence[Mapping[str, Any]]], inventory: Inventory) -> pd.DataFrame:
    """Join each compared group's lines."""
    return pd.DataFrame(
        {"group": name, "reference": inventory.groups[0], **line}
        for name, of_group in zip(inventory.groups[1:], lines, strict=True)
        for line in of_group
    )


def _summary(
    ranking: pd.DataFrame, estimates: Estimates, overall: Sequence[Overall], inventory: Inventory
) -> pd.DataFrame:
    by_group = len(overall), len(inventory.locations)
    ranked = (ranking["status"] == "ok").to_numpy().reshape(by_group).sum(1)
    discoveries = (ranking["q_value"] < SIGNIFICANT).to_numpy().reshape(by_group).sum(1)
    lines = [
        [{"locations_differ": False} | estimates.summaries.get(group, {}) | of_table.trend]
        for group, of_table in enumerate(overall, start=1)
    ]
    return _by_group(lines, inventory).assign(ranked=ranked, discoveries=discoveries)


def _periods(periods: PeriodEvidence, ranking: pd.DataFrame, inventory: Inventory) -> pd.DataFrame:
    """Return the periods of the ranked comparisons."""
    status = ranking["status"][comparison_number(periods.location, periods.group, inventory)]
    periods = pick(periods, (status == "ok").to_numpy())
    (n_reference, n_group), events = periods.rows.sum(2).T, periods.rows[..., 1].T
    figures = {
        "location": periods.location,
        "group": periods.group,
        "reference": inventory.groups[0],
        "period": np.take(inventory.periods, periods.period),
        "n_group": n_group,
        "n_reference": n_reference,
        "events_group": events[1],
        "events_reference": events[0],
        "rate_group": periods.rate_group,
        "rate_expected": periods.rate_expected,
        **named_interval("odds_ratio", np.exp(periods.log_odds_ratio.T)),
    }
    return _named([pd.DataFrame(figures)], inventory)


def _models(models: Models, inventory: Inventory) -> pd.DataFrame:
    """Return a row for each term of each model."""
    models = pick(models, np.lexsort((models.kind, models.group, models.location)))
    terms = Encoding.of(inventory).terms
    figures, size = ("penalty", "cv_accuracy", "accuracy", "width", "converged"), len(terms)
    return pd.DataFrame(
        {
            "kind": labelled(KINDS, models.kind.repeat(size)),
            "location": labelled(inventory.locations, models.location.repeat(size)),
            "group": labelled(inventory.groups, models.group.repeat(size)),
            "term": labelled(terms, np.tile(np.arange(size), len(models.kind))),
            "weight": models.coefficients.ravel(),
            **{name: getattr(models, name).repeat(size) for name in figures},
        },
        copy=False,
    )


def _exclusions(inventory: Inventory) -> pd.DataFrame:
    counts = np.array(list(inventory.left_out.values()), np.int64)
    counts = counts.reshape(-1, *inventory.rows.shape)
    location, group, reason = np.nonzero(counts.transpose(1, 2, 0))
    return pd.DataFrame(
        {
            "location": labelled(inventory.locations, location),
            "group": labelled(inventory.groups, group),
            "reason": labelled(list(inventory.left_out), reason),
            "rows": counts[reason, location, group],
        }
    )
