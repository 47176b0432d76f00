"""Which small cells must be set aside, since the other hidden counts do not cover them.

Every pooled or borrowed figure is a function of the hidden counts, and a reader has all the other
counts. So a small cell is pooled only where it is lost among others like it. Any other is set aside
before anything is fitted, and then no figure depends on it. A cell is lost if both of these hold.

1. Its group has so many small counts that nobody can rerun sddist with each choice of them.
2. The pooled rates tell little of it. Less what is shown, they are sums A x of the hidden counts x.
   If each count varies by 1, and the sums are known up to RESOLUTION, they give count i the
   precision a_i' (sum_{j != i} a_j a_j' + RESOLUTION I)^-1 a_i, where a_i is its column of A. That
   is 1 / (k - 1) in a plain sum of k counts, and is huge if any difference of sums isolates it. It
   takes the place of the rules of thumb on the number of cells in a sum, and on their dominance.

Here a cell is one group's rows in one location and period, and a series is its cells in all
periods. Arrays are (locations, groups, periods), with the reference first.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import special

from sddist.columns import labelled, typed
from sddist.design.records import Inventory, SetAside
from sddist.inference.constants import Z_95
from sddist.notices import Notice
from sddist.notices import sharing as notices
from sddist.numerics.rows import Flags, Floats, Integers
from sddist.output.contents import CELLS
from sddist.output.record import Run
from sddist.output.suppression.counts import Threshold
from sddist.spec import Spec

SMALL_COUNTS = "small_counts"  # the status of what is set aside, and its reason in `exclusions`
FEWEST_SMALL = 10
# Many locations' shrunken figures give their prior away to many digits. To someone who can rebuild
# the rest of the table, that is as much information as about twenty hidden counts hold.
FEWEST_SMALL_IF_REBUILT = 40
MOST_PRECISION = 3  # which leaves a hidden count half of its spread
RESOLUTION = 0.01  # a rounded rate gives its sum to about a tenth of a hidden count's spread
LOCATIONS_AT_ONCE = 128  # bounds the memory that A takes


class Grid(NamedTuple):
    """A table of cells, as arrays."""

    rows: Integers
    events: Integers
    aside: Flags
    groups: list[str]
    at: tuple[Any, Any, Any]  # where each line of the table lies

    @classmethod
    def of(cls, cells: pd.DataFrame, reference: str) -> Self:
        groups = [reference, *sorted(set(cells["group"]) - {reference})]
        location, locations = cells["location"].factorize()
        period, periods = cells["period"].factorize(use_na_sentinel=False)
        at = location, _numbered(cells["group"], groups), period

        def spread(name: str) -> Any:
            array = np.zeros(
                (len(locations), len(groups), len(periods)), cells[name].to_numpy().dtype
            )
            array[at] = cells[name]
            return array

        return cls(spread("rows"), spread("events"), spread("set_aside"), groups, at)


def cells_table(inventory: Inventory, rows: Integers, events: Integers, spec: Spec) -> pd.DataFrame:
    """List the cells that have rows, and mark those that the run must set aside."""
    threshold = Threshold.of(vars(spec))
    aside = uncovered(rows, events, threshold)
    if not leaves_a_comparison(rows, events, aside, threshold):
        aside[:] = False  # the fits go ahead, and the gate shows none of them
    at = location, group, period = np.nonzero(rows)
    cells = {
        "location": labelled(inventory.locations, location),
        "group": labelled(inventory.groups, group),
        "period": np.take(inventory.periods or (np.nan,), period),
        "rows": rows[at],
        "events": events[at],
        "set_aside": aside[at],
    }
    return typed(pd.DataFrame(cells), CELLS)


def small_counts(cells: pd.DataFrame, inventory: Inventory) -> SetAside:
    """Return the marked cells, numbered as in the inventory that the table was made from."""
    chosen = cells[cells["set_aside"]]
    periods = inventory.periods or (np.nan,)
    location = _numbered(chosen["location"], inventory.locations)
    group = _numbered(chosen["group"], inventory.groups)
    aside = np.zeros((*inventory.rows.shape, len(periods)), bool)
    aside[location, group, _numbered(chosen["period"], periods)] = True
    return SetAside(SMALL_COUNTS, aside, dict.fromkeys(location.tolist(), notices.small_counts()))


def warnings(cells: pd.DataFrame, inventory: Inventory, spec: Spec) -> Iterator[Notice]:
    if not spec.suppress_below:
        return
    if locations := cells.loc[cells["set_aside"], "location"].nunique():
        yield notices.small_counts_set_aside(locations if spec.location else 0)
    threshold, grid = Threshold.of(vars(spec)), Grid.of(cells, inventory.groups[0])
    grid = grid._replace(aside=uncovered(grid.rows, grid.events, threshold))
    if groups := unsound_groups(grid, threshold):
        yield notices.too_much_set_aside(groups)


def uncovered(
    rows: Integers, events: Integers, threshold: Threshold, aside: Flags | None = None
) -> Flags:
    """Return the cells to set aside, with those that already are. Each takes cover from others."""
    aside = np.zeros(rows.shape, bool) if aside is None else aside.copy()
    while (exposed := _exposed(rows * ~aside, events * ~aside, threshold)).any():
        aside |= exposed
        # A series that has lost its leanest periods would overstate its location's rate.
        shortfall = _shortfalls(rows, events, aside, threshold).sum(2).clip(0)
        is_biased = shortfall**2 > _ample_events(rows, events, aside, threshold).sum(2)
        aside |= is_biased[..., None] & (rows > 0)
    return aside


def leaves_a_comparison(
    rows: Integers, events: Integers, aside: Flags, threshold: Threshold
) -> bool:
    rows, events = rows * ~aside, events * ~aside
    return bool(_is_paired(rows).any() and threshold.rarer(rows.sum(), events.sum()) > 0)


def unsound_groups(grid: Grid, threshold: Threshold) -> list[str]:
    """Name the groups whose overall figures the cells that are set aside could mislead on.

    Those cells were chosen for their few events, so the rest have too many. A group is unsound if
    that can move its log odds ratio by a standard error, if its verdict would turn on them, or if
    none of it is left to compare.
    """
    rows, events, aside = grid.rows, grid.events, grid.aside
    if not leaves_a_comparison(rows, events, aside, threshold):
        return grid.groups[1:] if aside.any() else []
    kept = threshold.rarer((rows * ~aside).sum((0, 2)), (events * ~aside).sum((0, 2))).clip(1)
    bias = _shortfalls(rows, events, aside, threshold).sum((0, 2)) / kept  # of each log rate
    is_biased = (bias[1:] - bias[0]) ** 2 > 1 / kept[1:] + 1 / kept[0]
    is_gone = _is_paired(rows).any((0, 2)) & ~_is_paired(rows * ~aside).any((0, 2))
    is_unsound = is_biased | is_gone | _changes_verdict(grid, threshold)
    return [grid.groups[1 + group] for group in np.flatnonzero(is_unsound)]


def unsound_groups_of(run: Run) -> list[str]:
    """Name the groups that a run's warnings gave as unsound."""
    code = notices.too_much_set_aside([]).code
    warnings = (each for each in run["notices"] if each["code"] == code)
    return [group for warning in warnings for group in warning["fields"]["groups"]]


def _changes_verdict(grid: Grid, threshold: Threshold) -> Flags:
    """Test each group with and without what is set aside, taking its hidden counts as middling."""
    rows, events, aside = grid.rows, grid.events, grid.aside
    middling = np.where(threshold.is_small(events), 0, rows - threshold.below) + threshold.below / 2
    guessed = np.where(aside & threshold.hides_events(rows, events), middling, events)
    is_known = ~(aside & threshold.is_small(rows))
    z = np.array([_mantel_haenszel(rows * kept, guessed * kept) for kept in (is_known, ~aside)])
    verdicts = np.sign(z) * (np.abs(z) > Z_95)
    return (verdicts[0] != verdicts[1]) & (np.abs(z[0] - z[1]) > 1) & (not threshold.is_amount)


def _mantel_haenszel(rows: Integers, events: Floats) -> Floats:
    """Return each compared group's z: sum (O - E) / sqrt(sum V), over locations and periods."""
    total = (rows[:, :1] + rows[:, 1:]).clip(1)
    share, rate = rows[:, 1:] / total, (events[:, :1] + events[:, 1:]) / total
    excess = (events[:, 1:] - rows[:, 1:] * rate).sum((0, 2))
    variance = (total * share * (1 - share) * rate * (1 - rate)).sum((0, 2))
    return excess / np.sqrt(variance.clip(1))  # less than one event's worth tells nothing


def _numbered(labels: "pd.Series[Any]", known: Sequence[Any]) -> Integers:
    return pd.Index(known).get_indexer(pd.Index(labels))


def _is_paired(rows: Integers) -> Flags:
    """Tell, for each compared group, which of its cells have the reference beside them."""
    return (rows[:, 1:] > 0) & (rows[:, :1] > 0)


def _ample_events(rows: Integers, events: Integers, aside: Flags, threshold: Threshold) -> Integers:
    """Count the rarer outcome in the cells that are kept and are not small."""
    return threshold.rarer(rows, events) * ~(aside | threshold.hides_cell(rows, events))


def _shortfalls(rows: Integers, events: Integers, aside: Flags, threshold: Threshold) -> Floats:
    """Return how many events each small cell that is set aside is expected to lack by chance.

    For a Poisson count x of mean m, that is m - E[x | 0 < x < below], which uses no hidden count.
    A cell of few rows is small whatever its events, and so lacks none.
    """
    below, is_small = threshold.below, threshold.hides_cell(rows, events)
    ample = _ample_events(rows, events, aside, threshold).sum((0, 2), keepdims=True)
    rate = (ample + 1) / ((rows * ~(aside | is_small)).sum((0, 2), keepdims=True) + 2)
    is_selected = aside & is_small & ~threshold.is_small(rows)
    # A cell that was expected to lie far above the threshold is low in truth, and not by chance.
    mean = np.minimum(rows * rate, below + np.sqrt(below))[is_selected]
    zero, all_but_last, all_small = special.pdtr([[0], [below - 2], [below - 1]], mean)
    shortfalls = np.zeros(rows.shape)
    shortfalls[is_selected] = mean * (1 - all_but_last / (all_small - zero))
    return shortfalls


def _exposed(rows: Integers, events: Integers, threshold: Threshold) -> Flags:
    """Find the small cells whose count of rows, or of events, is not lost among the others."""
    exposed = np.zeros(rows.shape, bool)
    in_hidden_series = threshold.hides_cell(rows, events).any(2, keepdims=True) & (rows > 0)
    enough = FEWEST_SMALL_IF_REBUILT if threshold.can_be_rebuilt else FEWEST_SMALL
    for group in np.flatnonzero(in_hidden_series.any((0, 2))).tolist():
        n, e = rows[:, group], events[:, group]
        kinds = (
            (threshold.is_small(n), n.sum(1)),
            (threshold.hides_events(n, e), threshold.fewest(n.sum(1), e.sum(1)) * e.any(1)),
        )
        for is_small, totals in kinds:
            if is_small.sum() >= enough:
                unknown = in_hidden_series[:, group] & (totals > 0)[:, None]
                precision = _precision(rows, group, unknown, totals, threshold)
                is_small = is_small & (precision > MOST_PRECISION)
            exposed[:, group] |= is_small
    return exposed


def _precision(
    rows: Integers, group: int, unknown: Flags, totals: Integers, threshold: Threshold
) -> Floats:
    """Return (locations, periods): what the pooled sums tell of each of a group's hidden counts.

    `totals` is each series' smallest count over all its periods. Unless that is small, it is shown,
    and the series' cells vary only about their mean.
    """
    has_total = ~threshold.is_small(totals)
    # A count at either end of the hidden range can move only one way, and so covers nothing.
    gives_cover = ~np.isin(totals, (1, threshold.below - 1))
    (series,) = np.nonzero(unknown.any(1))
    batches = np.array_split(series, 1 + len(series) // LOCATIONS_AT_ONCE)

    def columns_of(batch: Integers) -> Floats:
        """Return (locations, periods, sums): these series' columns of A."""
        is_unknown = unknown[batch, :, None]
        weights = _weights_in_sums(rows[batch], group, threshold) * is_unknown
        means = weights.sum(1, keepdims=True) / is_unknown.sum(1, keepdims=True)
        return (weights - means * has_total[batch, None, None]) * is_unknown

    covering = (columns_of(batch[gives_cover[batch]]) for batch in batches)
    gram: Any = sum(np.tensordot(a, a, ((0, 1), (0, 1))) for a in covering)
    inverse = np.linalg.inv(gram + RESOLUTION * np.eye(len(gram)))
    leverage = np.zeros(unknown.shape)
    for batch in batches:
        a = columns_of(batch)
        # A hidden total is a count too, and to reveal it exposes each of its cells.
        total = a.sum(1, keepdims=True) / np.sqrt(unknown[batch].sum(1))[:, None, None]
        leverage[batch] = np.maximum(*(((each @ inverse) * each).sum(2) for each in (a, total)))
    # A shown total leaves each of k cells the variance 1 - 1/k, against which the sums are judged.
    leverage /= (1 - has_total / unknown.sum(1).clip(2))[:, None]
    # Sherman and Morrison's formula takes a covering cell's own column out of the Gram matrix.
    return leverage / np.where(gives_cover[:, None], 1 - leverage, 1).clip(RESOLUTION)


def _weights_in_sums(rows: Integers, group: int, threshold: Threshold) -> Floats:
    """Return (locations, periods, sums): each of a group's cells' weight in each pooled rate.

    They are the raw rate, and each period's rate over the cells that are paired. In those, the
    reference's cells are weighted to each compared group's rows.
    """
    is_paired = _is_paired(rows).transpose(0, 2, 1)
    if group:
        weights = is_paired[..., [group - 1]]
    else:
        sizes = rows.clip(threshold.below).transpose(0, 2, 1)  # so that no hidden one decides
        weights = is_paired * sizes[..., 1:] / sizes[..., :1]
    locations, periods, partners = weights.shape
    by_period = np.eye(periods)[:, :, None] * weights[:, :, None, :]
    by_period = by_period.reshape(locations, periods, periods * partners)
    return np.dstack([np.ones((locations, periods)), by_period])
