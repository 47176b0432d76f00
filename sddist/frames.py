"""The tables of a result: a row for every location, whatever became of it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sddist import columns
from sddist.columns import SIGNIFICANT, labelled, typed
from sddist.design.encoding import Encoding
from sddist.design.records import FEWEST_UNITS, Inventory
from sddist.design.status import statuses
from sddist.errors import RunError
from sddist.inference.estimates.ranking import GroupRanking
from sddist.inference.overall.steps import Overall
from sddist.inference.significance import benjamini_hochberg
from sddist.notices import Notice
from sddist.notices import model as notices
from sddist.numerics.arrays import pick
from sddist.paper.distance import Distances, PaperFits, first_band_share
from sddist.paper.models import KINDS, Models
from sddist.spec.method import Method

MOST_CELLS = 0.9


Ranked = dict[int, GroupRanking]


def tabulate(
    ranked: Ranked,
    failures: dict[int, str],
    overall: Sequence[Overall],
    paper: PaperFits,
    inventory: Inventory,
    method: Method,
) -> tuple[dict[str, pd.DataFrame], list[Notice]]:
    """Return the tables by name, and all the run's warnings."""
    encoding, (fits, distances) = Encoding.of(inventory), paper
    rows = _every_comparison(ranked, distances, failures, inventory, method)
    if not ranked and len(failed := rows[rows["status"] == "failed"]):
        raise RunError(f"No location could be fitted. {failed['note'].iloc[0]}")

    warnings = [*_warnings(rows)]
    if method.rank_by == "sdd" and (early := first_band_share(fits)) >= MOST_CELLS:
        warnings.append(notices.first_band(round(100 * early)))
    tables = {
        "ranking": typed(rows, columns.RANKING),
        "drivers": _by_location(
            {g: r.drivers for g, r in ranked.items()}, inventory, columns.DRIVERS
        ),
        "curves": _by_location({g: r.curves for g, r in ranked.items()}, inventory, columns.CURVES),
        "summary": _summary(ranked, overall, rows, inventory),
        "overall": _overall(overall, inventory),
        "exclusions": _exclusions(inventory),
        "periods": _periods(overall, inventory),
    }
    fits = pick(fits, np.lexsort((fits.kind, fits.group, fits.location)))
    tables["models"] = _models(fits, inventory, encoding.terms)
    return tables, warnings


def _every_comparison(
    ranked: Ranked,
    distances: Distances,
    failures: dict[int, str],
    inventory: Inventory,
    method: Method,
) -> pd.DataFrame:
    """Return the ranking, still with the columns that its notes and warnings come from."""
    parts = []
    for group, status in enumerate(statuses(inventory, method).T, start=1):
        counts = pd.DataFrame(
            {
                "location": inventory.locations,
                "location_name": inventory.location_names or inventory.locations,
                "group": inventory.groups[group],
                "reference": inventory.groups[0],
                "status": status,
                "n_group": inventory.rows[:, group],
                "n_reference": inventory.rows[:, 0],
                "events_group": inventory.events[:, group],
                "events_reference": inventory.events[:, 0],
                "widest": False,
            }
        )
        counts.loc[distances.location[distances.widest & (distances.group == group)], "widest"] = (
            True
        )
        if group in ranked:
            counts = counts.join(ranked[group].scores.assign(sdd=distances.of(group)))
        parts.append(counts)
    more = "apart_in", "widest", "from_median", "median_p"
    rows = pd.concat(parts).reindex(columns=[*columns.RANKING, *more])
    scored = rows["sdd_calibrated"].notna().to_numpy()
    rows.loc[(rows["status"] == "ok").to_numpy() & ~scored, "status"] = "failed"

    def q_values(name: str) -> Any:
        q = np.full(len(rows), np.nan)
        q[scored] = benjamini_hochberg(rows[name].to_numpy(float)[scored])
        return q

    verdict = np.where(q_values("median_p") < SIGNIFICANT, rows["from_median"] > 0, 2)
    return rows.assign(
        q_value=q_values("p_value"),
        odds_ratio_q=q_values("odds_ratio_p"),
        versus_typical=labelled(("lower", "higher", "unclear"), np.where(scored, verdict, -1)),
        note=_notes(rows, failures, method),
    ).sort_values("rank", kind="stable")


def _notes(rows: pd.DataFrame, failures: dict[int, str], method: Method) -> list[str]:
    """Say why a row is unranked, or what to bear in mind."""
    least = max(method.min_events, 1)

    def of_row(row: Any) -> Iterator[Notice]:
        sides = {
            row.group: (row.n_group, row.events_group),
            row.reference: (row.n_reference, row.events_reference),
        }
        match row.status:
            case "group_absent":
                yield notices.group_absent([g for g, (n, _) in sides.items() if not n])
            case "too_few_rows":
                short = [g for g, (n, _) in sides.items() if n < method.min_rows]
                yield notices.too_few_rows(short, method.min_rows)
            case "too_few_events":
                short = [g for g, (n, events) in sides.items() if min(events, n - events) < least]
                yield notices.too_few_events(short, least)
            case "too_few_units":
                yield notices.too_few_units(FEWEST_UNITS)
            case "failed":
                yield notices.failed(failures.get(row.Index))
            case _:
                if isinstance(row.apart_in, str):
                    yield notices.apart(row.apart_in)
                if np.isnan(row.sdd):
                    yield notices.no_sdd()
                elif row.widest:
                    yield notices.widest_box()

    used = rows.filter(regex="^(status|group|reference|n_.*|events_.*|apart_in|sdd|widest)$")
    return [" ".join(map(str, of_row(row))) for row in used.itertuples()]


def _warnings(rows: pd.DataFrame) -> Iterator[Notice]:
    is_ranked = rows["status"] == "ok"
    if not is_ranked.any():
        yield notices.nothing_ranked(bool((rows["status"] == "too_few_units").any()))
    if failed := int((rows["status"] == "failed").sum()):
        yield notices.fits_failed(failed)
    if failed := int((is_ranked & rows["sdd"].isna()).sum()):
        yield notices.papers_fits_failed(failed)
    if len(apart := rows.dropna(subset="apart_in")):
        places = apart.drop_duplicates("location")["location_name"].tolist()
        feature = str(apart["apart_in"].mode()[0])
        yield notices.little_overlap(len(places), places[: notices.NAMED], feature)


def _by_location(
    parts: dict[int, pd.DataFrame], inventory: Inventory, kinds: columns.Columns
) -> pd.DataFrame:
    """Join the compared groups' frames, whose locations are numbers."""
    named = [
        part.assign(
            location=labelled(inventory.locations, part["location"]), group=inventory.groups[group]
        )
        for group, part in parts.items()
    ]
    return typed(pd.concat(named or [pd.DataFrame()]), kinds)


def _summary(
    ranked: Ranked, overall: Sequence[Overall], rows: pd.DataFrame, inventory: Inventory
) -> pd.DataFrame:
    lines = [
        {
            "group": name,
            "reference": inventory.groups[0],
            "ranked": (q_values := rows.loc[rows["group"] == name, "q_value"]).count(),
            "discoveries": (q_values < SIGNIFICANT).sum(),
            **(ranked[group].summary if group in ranked else {"locations_differ": False}),
            **overall[group - 1].trend,
        }
        for group, name in enumerate(inventory.groups[1:], start=1)
    ]
    return typed(pd.DataFrame(lines), columns.SUMMARY)


def _overall(groups: Sequence[Overall], inventory: Inventory) -> pd.DataFrame:
    lines = [
        {"group": name, "reference": inventory.groups[0], **step}
        for name, group in zip(inventory.groups[1:], groups, strict=True)
        for step in group.steps
    ]
    return typed(pd.DataFrame(lines), columns.OVERALL)


def _periods(groups: Sequence[Overall], inventory: Inventory) -> pd.DataFrame:
    lines = [
        {"group": name, "reference": inventory.groups[0], **period}
        for name, group in zip(inventory.groups[1:], groups, strict=True)
        for period in group.periods
    ]
    return typed(pd.DataFrame(lines), columns.PERIODS)


def _models(fits: Models, inventory: Inventory, terms: Sequence[str]) -> pd.DataFrame:
    figures, size = ("penalty", "cv_accuracy", "accuracy", "width", "converged"), len(terms)
    return pd.DataFrame(
        {
            "kind": labelled(KINDS, fits.kind.repeat(size)),
            "location": labelled(inventory.locations, fits.location).repeat(size),
            "group": labelled(inventory.groups, fits.group.repeat(size)),
            "term": labelled(terms, np.tile(np.arange(size), len(fits.kind))),
            "weight": fits.coefficients.ravel(),
            **{name: getattr(fits, name).repeat(size) for name in figures},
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
