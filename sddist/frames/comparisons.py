"""A row for every comparison, whatever became of it, with its note and the run's warnings."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from sddist import columns
from sddist.columns import labelled
from sddist.design.records import FEWEST_UNITS, Inventory
from sddist.design.status import has_papers_fits, loses_a_side, loses_rows
from sddist.inference.estimates import Estimates
from sddist.inference.estimates.ranking import comparison_number, reranked_by_sdd
from sddist.notices import Notice
from sddist.notices import model as notices
from sddist.numerics.rows import Integers
from sddist.paper.distance import PaperFits, first_band_share
from sddist.spec import Spec
from sddist.spec.method import Method

MOST_CELLS = 0.9  # in Algorithm 1's first band, for an order by sdd to be warned of
# What the notes and the warnings are made from, besides the ranking's own columns.
REASONS = (
    "is_waived",
    "lacks_shared_periods",
    "disjoint_in",
    "has_papers_fits",
    "has_widest_box",
    "is_amount",
)


def every_comparison(
    estimates: Estimates,
    paper: PaperFits,
    failures: dict[int, str],
    inventory: Inventory,
    method: Method,
) -> pd.DataFrame:
    """Return the ranking's columns and REASONS, in the order of `comparison_number`."""
    group, location = np.divmod(np.arange(len(estimates.comparisons)), len(inventory.locations))
    group += 1
    distances = paper.distances
    with_sdd = comparison_number(distances.location, distances.group, inventory)
    counts, events = _counts_to_show(inventory)
    rows = estimates.comparisons.assign(
        location=labelled(inventory.locations, location),
        location_name=labelled(inventory.location_names or inventory.locations, location),
        group=labelled(inventory.groups, group),
        reference=inventory.groups[0],
        n_group=counts[location, group],
        n_reference=counts[location, 0],
        events_group=events[location, group],
        events_reference=events[location, 0],
        sdd=pd.Series(distances.sdd, with_sdd),
        has_papers_fits=has_papers_fits(inventory, method).T.ravel(),
        is_amount=inventory.mean_amount is not None,
        has_widest_box=estimates.comparisons.index.isin(with_sdd[distances.widest]),
    )
    rows = rows.reindex(columns=[*columns.RANKING, *REASONS])
    if method.rank_by == "sdd":
        rows = reranked_by_sdd(rows, group)
    causes = rows.filter(
        ["status", "group", "reference", "n_group", "n_reference", "sdd", *REASONS]
    )
    causes = causes.assign(
        error=pd.Series(location).map(failures),
        left_out=_why_absent(inventory, location, group),
    )
    notes = [" ".join(map(str, _notes(row, method))) for row in causes.itertuples()]
    rows = rows.assign(note=notes)
    for aside in reversed(inventory.set_aside):  # so that the first reason stands
        is_lost, is_noted = loses_a_side(aside, inventory).T.ravel(), loses_rows(aside).T.ravel()
        rows.loc[is_lost, ["status", "note"]] = aside.reason, ""
        noted = zip(rows["note"][is_noted], location[is_noted], strict=True)
        rows.loc[is_noted, "note"] = [f"{note} {aside.notes[i]}".strip() for note, i in noted]
    return rows


def warnings_of(
    rows: pd.DataFrame, estimates: Estimates, paper: PaperFits, spec: Spec
) -> Iterator[Notice]:
    has_places = spec.location is not None
    if has_places and not (rows["status"] == "ok").any():
        yield notices.nothing_ranked(bool((rows["status"] == "too_few_units").any()))
    if failed := int((rows["status"] == "failed").sum()):
        yield notices.fits_failed(failed)
    if failed := int((rows["has_papers_fits"] & rows["sdd"].isna()).sum()):
        yield notices.papers_fits_failed(failed)
    if not estimates.converged:
        yield notices.shrinkage_unsettled()
    if len(disjoint := rows.dropna(subset="disjoint_in").sort_values("rank", kind="stable")):
        places = disjoint.drop_duplicates("location")["location_name"].tolist()
        feature = str(disjoint["disjoint_in"].mode()[0])
        if has_places:
            yield notices.little_overlap(len(places), places[: notices.NAMED], feature)
        else:
            yield notices.groups_hardly_overlap(feature)
    if spec.rank_by == "sdd" and (early := first_band_share(paper.models)) >= MOST_CELLS:
        yield notices.first_band(round(100 * early))


def _counts_to_show(inventory: Inventory) -> tuple[Integers, Integers]:
    """Return each cell's rows and events. One that was set aside whole shows what it had."""
    if inventory.events_aside is None:
        return inventory.rows, inventory.events
    is_empty = inventory.rows == 0
    rows_aside = sum(inventory.left_out[aside.reason] for aside in inventory.set_aside)
    rows = np.where(is_empty, rows_aside, inventory.rows)
    return rows, np.where(is_empty, inventory.events_aside, inventory.events)


def _why_absent(inventory: Inventory, location: Integers, group: Integers) -> Any:
    """Return the usual reason for which the rows of a side that has none left were left out."""
    if not inventory.left_out:
        return None
    counts = np.array(list(inventory.left_out.values())) * (inventory.rows == 0)
    by_reason = counts[:, location, 0] + counts[:, location, group]
    return labelled(list(inventory.left_out), np.where(by_reason.any(0), by_reason.argmax(0), -1))


def _notes(row: Any, method: Method) -> Iterator[Notice]:
    """Say why a row is unranked, or what to bear in mind."""
    rows = {row.group: row.n_group, row.reference: row.n_reference}
    match row.status:
        case "group_absent":
            yield notices.group_absent([name for name in rows if not rows[name]])
            if isinstance(row.left_out, str):
                yield notices.rows_left_out(row.left_out)
        case "too_few_rows" if row.lacks_shared_periods:
            yield notices.too_few_shared_periods(method.min_rows)
        case "too_few_rows":
            short = [name for name in rows if rows[name] < method.min_rows]
            yield notices.too_few_rows(short, method.min_rows)
        case "too_few_events":
            yield notices.too_few_events(max(method.min_events, 1))
        case "too_few_units":
            yield notices.too_few_units(FEWEST_UNITS)
        case "failed":
            yield notices.failed(row.error if isinstance(row.error, str) else None)
        case _:
            yield from _notes_of_ranked(row, method)


def _notes_of_ranked(row: Any, method: Method) -> Iterator[Notice]:
    if row.is_waived:
        yield notices.ranked_by_test()
    if isinstance(row.disjoint_in, str):
        yield notices.apart(row.disjoint_in)
    if row.is_amount:  # which never has an sdd
        return
    if not row.has_papers_fits:
        yield notices.too_few_events_for_sdd(max(method.min_events, 1))
    elif np.isnan(row.sdd):
        yield notices.no_sdd()
    elif row.has_widest_box:
        yield notices.widest_box()
