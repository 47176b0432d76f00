"""The tables of a result. Numbers become names here, and no statistics are done."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from sddist import columns
from sddist.columns import SIGNIFICANT, for_amounts, interval, labelled, typed
from sddist.design.encoding import Encoding
from sddist.design.records import Inventory
from sddist.inference.estimates import Estimates
from sddist.inference.estimates.ranking import comparison_number
from sddist.inference.estimator.figures import GroupFigures
from sddist.inference.explained import Explained
from sddist.numerics.arrays import pick
from sddist.paper.models import KINDS, Models

# These are fitted as multiples of the table's mean amount, and these of its mean weight too.
IN_AMOUNTS = re.compile(r"rate_(group|reference|expected)|(raw_|adjusted_)?gap.*|excess.*")
IN_WEIGHTS = re.compile(r"excess.*")
RATIOS = re.compile(r"(typical_)?odds_ratio(_shrunk)?|rate_ratio(_shrunk)?|trend|e_value(_limit)?")
LARGEST_RATIO = 1e9  # only a side without events, or without others, gives one beyond this


def tabulate(
    ranking: pd.DataFrame,
    estimates: Estimates,
    figures: Sequence[GroupFigures],
    explained: Sequence[Explained],
    models: Models,
    inventory: Inventory,
) -> dict[str, pd.DataFrame]:
    """Return the tables by name. `ranking` is `every_comparison`'s."""
    tables = {
        "ranking": (ranking.sort_values("rank", kind="stable"), columns.RANKING),
        "drivers": (_named(estimates.drivers, inventory), columns.DRIVERS),
        "curves": (_named(estimates.curves, inventory), columns.CURVES),
        "summary": (_summary(ranking, estimates, figures, inventory), columns.SUMMARY),
        "overall": (_by_group([own.steps for own in figures], inventory), columns.OVERALL),
        "explained": (_by_group([own.parts for own in explained], inventory), columns.EXPLAINED),
        "periods": (_periods(figures, ranking, inventory), columns.PERIODS),
        "robustness": (
            _by_group([own.robustness for own in figures], inventory),
            columns.ROBUSTNESS,
        ),
        "subgroups": (_by_group([own.subgroups for own in figures], inventory), columns.SUBGROUPS),
    }
    return {
        **{
            name: typed(_in_own_units(_within_reason(frame), inventory), kinds)
            for name, (frame, kinds) in tables.items()
        },
        "exclusions": _exclusions(inventory),
        "models": _models(models, inventory),
    }


def _within_reason(frame: pd.DataFrame) -> pd.DataFrame:
    """Blank a ratio that the rows do not bound, and leave of its interval only what they do."""
    frame, least = frame.copy(deep=False), 1 / LARGEST_RATIO
    for name in filter(RATIOS.fullmatch, frame.columns):
        _, low, high = interval(name)
        is_bounded = frame[name].between(least, LARGEST_RATIO) | (frame[name] == 0)
        frame[name] = frame[name].where(is_bounded)
        if low in frame:
            frame[low] = frame[low].clip(upper=LARGEST_RATIO).mask(frame[low] < least, 0.0)
            frame[high] = frame[high].clip(lower=least).mask(frame[high] > LARGEST_RATIO, np.inf)
    return frame


def _in_own_units(frame: pd.DataFrame, inventory: Inventory) -> pd.DataFrame:
    """Turn figures into the file's own weights and amounts, and name an amount's ratios so."""
    frame = frame.copy(deep=False)
    for pattern, unit in (IN_WEIGHTS, inventory.mean_weight), (IN_AMOUNTS, inventory.mean_amount):
        for name in filter(pattern.fullmatch, frame.columns):
            frame[name] = frame[name] * (unit or 1.0)
    if inventory.mean_amount is None:
        return frame
    twins = {for_amounts(name) for name in frame.columns if "odds_ratio" in name}
    frame = frame.drop(columns=[*twins, "e_value", "e_value_limit"], errors="ignore")
    return frame.rename(columns=for_amounts)


def _named(parts: Sequence[pd.DataFrame], inventory: Inventory) -> pd.DataFrame:
    """Join frames whose locations and groups are numbers."""
    if not parts:
        return pd.DataFrame()
    rows = pd.concat(parts)
    return rows.assign(
        location=labelled(inventory.locations, rows["location"]),
        group=labelled(inventory.groups, rows["group"]),
    )


def _by_group(tables: Sequence[Any], inventory: Inventory) -> pd.DataFrame:
    """Join each compared group's table, which is a list of rows, a dict of columns, or None."""
    named = zip(inventory.groups[1:], tables, strict=True)
    parts = [pd.DataFrame(table).assign(group=name) for name, table in named if table]
    joined = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
    return joined.assign(reference=inventory.groups[0])


def _summary(
    ranking: pd.DataFrame,
    estimates: Estimates,
    figures: Sequence[GroupFigures],
    inventory: Inventory,
) -> pd.DataFrame:
    by_group = len(figures), len(inventory.locations)
    ranked = (ranking["status"] == "ok").to_numpy().reshape(by_group).sum(1)
    discoveries = (ranking["q_value"] < SIGNIFICANT).to_numpy().reshape(by_group).sum(1)
    lines = [
        [{"locations_differ": False} | estimates.summaries.get(group, {}) | (own.summary or {})]
        for group, own in enumerate(figures, start=1)
    ]
    return _by_group(lines, inventory).assign(ranked=ranked, discoveries=discoveries)


def _periods(
    figures: Sequence[GroupFigures], ranking: pd.DataFrame, inventory: Inventory
) -> pd.DataFrame:
    """Return the whole table's periods, and then those of the ranked comparisons."""
    of_table = _by_group([own.periods for own in figures], inventory)
    if of_table.empty:
        return of_table
    of_places = _by_group([own.periods_of_places for own in figures], inventory)
    parts = [of_table.drop(columns="location")]
    if len(of_places):
        group = pd.Index(inventory.groups).get_indexer(pd.Index(of_places["group"]))
        number = comparison_number(of_places["location"].to_numpy(), group, inventory)
        of_places = of_places[ranking["status"].to_numpy()[number] == "ok"]
        parts.append(
            of_places.assign(location=labelled(inventory.locations, of_places["location"]))
        )
    periods = pd.concat(parts, ignore_index=True)
    return periods.assign(period=np.take(inventory.periods, periods["period"]))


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
