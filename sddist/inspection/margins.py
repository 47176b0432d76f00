"""What each location, or each period, recorded: the counts by which one is set against the rest.

None of them depends on how the events fell between the groups, so none can be the gap itself.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from sddist.design.records import Inventory
from sddist.numerics.rows import Floats, Integers
from sddist.spec.unknown import is_unknown
from sddist.tables.records.inventory import Census
from sddist.tables.records.tally import (
    EVENT,
    FATES,
    FIRST_REASON,
    LOST_REASON,
    REASONS,
    SIZES,
    PeriodSums,
)

MOST_LABELS = 30  # of the group's column, the commonest, that are looked at
TAIL = 1e-4  # beyond each end of an interval, of which only the nearer end is judged
FAR_SPREADS = 6
MEDIAN_DEVIATION = 0.6745  # of the standard normal
SLIGHT_SHARE = 0.01  # of blanks: any smaller share is as good as this one
COMMON_SHARE = 0.05  # of the rows, for a group's absence to matter
ALL_BUT_ABSENT = 0.1  # of a group's usual share


class Measure(NamedTuple):
    """One figure for each location or period. It is a share on the scale of log-odds, or a log."""

    sign: str  # what is measured, as `notices.records` knows it
    value: Floats
    variance: Floats
    rows: Floats  # that it rests on
    part: Floats | None = None  # of those rows, if it is a share
    label: str = ""  # of the group, if it is a group's share

    @classmethod
    def share(cls, sign: str, count: Floats, rows: Floats, label: str = "") -> Self:
        """Half a row on each side keeps the log-odds of none finite (Haldane 1956)."""
        some, rest = count + 0.5, rows - count + 0.5
        return cls(sign, np.log(some / rest), 1 / some + 1 / rest, rows, count, label)

    @classmethod
    def mean_log(cls, sign: str, moments: Floats) -> Self:
        """moments: (3, places), the sums of 1, of the logs and of their squares."""
        rows = moments[0]
        mean, square = moments[1:] / np.maximum(rows, 1)
        spread = rows @ (square - mean**2).clip(0) / max(rows.sum(), 1)
        return cls(sign, mean, spread / np.maximum(rows, 1), rows)

    def bounds(self) -> Floats:
        """Return the values' intervals: (2, places). A share's is Clopper and Pearson's."""
        if self.part is None:
            return self.value + np.outer([1, -1], special.ndtri(TAIL) * np.sqrt(self.variance))
        rest = self.rows - self.part
        least = special.betaincinv([self.part, rest], [rest + 1, self.part + 1], TAIL)
        return special.logit(np.nan_to_num(least)) * [[1], [-1]]

    def plain(self, value: float) -> float:
        """Return a value as people would say it: a share, or a geometric mean."""
        return float(np.exp(value) if self.part is None else special.expit(value))

    def observed(self, place: int) -> float:
        if self.part is None:
            return self.plain(self.value[place])
        return float(self.part[place] / self.rows[place])


@dataclass(frozen=True)
class Margins:
    """Every array's first axis is of the locations, or of the periods."""

    labels: tuple[str, ...]  # the commonest that name a real group, compared or not
    of_label: Floats  # (places, labels): rows, usable or not
    fates: Floats  # (places, FATES): rows that have a real group
    unknown: Floats  # (places, 2): non-events and events of rows whose group is not known
    scales: dict[str, Floats]  # as in the tally: (3, places)
    has_trials: bool

    @classmethod
    def of_locations(cls, census: Census) -> Self:
        fates, size = census.tally.fates, len(census.inventory.locations)
        sums = PeriodSums(np.zeros(len(fates.rows)), fates.places, fates.rows[None].astype(float))
        return cls._of(census, sums, size, lambda location, _: location)

    @classmethod
    def of_periods(cls, census: Census, kept: Inventory) -> Self | None:
        """Count the locations that are kept, in their periods."""
        sums, size = census.tally.period_fates, len(kept.periods)
        if sums is None or size < 2:
            return None
        has_rows = np.append(kept.rows.any(1), False)

        def index(location: Integers, period: Floats) -> Integers:
            is_kept = has_rows[location] & np.isin(period, kept.periods)
            return np.where(is_kept, np.searchsorted(kept.periods, period), size)

        return cls._of(census, sums, size, index)

    @classmethod
    def _of(
        cls,
        census: Census,
        fates: PeriodSums,
        size: int,
        place_of: Callable[[Integers, Floats], Integers],
    ) -> Self:
        """`place_of` takes locations and periods. It gives `size` for rows that do not count."""

        def table(column: Integers, columns: int) -> Floats:
            counts = np.bincount(place * columns + column, rows, (size + 1) * columns)
            return counts.reshape(-1, columns)[:size].astype(float)

        def by_place(sums: PeriodSums) -> Floats:
            own = place_of(sums.key, sums.period)
            return np.array([np.bincount(own, column, size + 1)[:size] for column in sums.sums])

        names = census.book.groups.names
        shape = len(census.inventory.locations) + 1, len(names) + 1, FATES
        location, label, fate = np.unravel_index(fates.key, shape)
        place = place_of(location, fates.period)
        rows = fates.sums[0] * np.array([*(not is_unknown(name) for name in names), False])[label]
        sizes = np.bincount(label, rows, len(names) + 1)
        commonest = np.argsort(-sizes, kind="stable")[: min(MOST_LABELS, np.count_nonzero(sizes))]
        column = np.full(len(sizes), len(commonest))
        column[commonest] = range(len(commonest))
        unknown: Floats = np.zeros((2, size))
        if census.tally.unknown:
            sums = census.tally.unknown.sums
            unknown = by_place(replace(sums, key=sums.key // SIZES))
        return cls(
            labels=tuple(names[code] for code in commonest),
            of_label=table(column[label], len(commonest) + 1)[:, :-1],
            fates=table(fate, FATES),
            unknown=np.column_stack([unknown[0] - unknown[1], unknown[1]]),
            scales={role: by_place(sums) for role, sums in census.tally.scales.items()},
            has_trials=bool(census.book.roles.trials),
        )

    @property
    def usable(self) -> Floats:
        return self.fates[:, :FIRST_REASON].sum(1)

    def rate(self) -> Measure:
        rows = self.usable + self.fates[:, REASONS[LOST_REASON]]
        sign = "above_zero" if "amount" in self.scales else "events"
        return Measure.share(sign, self.fates[:, EVENT], rows)

    def blanks(self) -> Iterator[Measure]:
        if not self.has_trials:  # a blank count was withheld, which `suppressed_counts` judges
            lacking = self.fates[:, REASONS["missing outcome"]]
            yield Measure.share("no_outcome", lacking, self.usable + lacking)
        # The groups that are not compared are taken to have the rate of those that are.
        scale = 1 + self.fates[:, REASONS["group not compared"]] / np.maximum(self.usable, 1)
        known = scale[:, None] * self.fates[:, :FIRST_REASON]
        if "amount" in self.scales:
            unknown = self.unknown.sum(1)
            yield Measure.share("no_group", unknown, unknown + known.sum(1))
            return
        # An odds ratio rests on the rarer outcome, of which a few blanks may be a large part.
        for outcome, sign in enumerate(["no_group_of_non_events", "no_group_of_events"]):
            unknown = self.unknown[:, outcome]
            yield Measure.share(sign, unknown, unknown + known[:, outcome])

    def groups(self) -> Iterator[Measure]:
        for label, rows in zip(self.labels, self.of_label.T, strict=True):
            yield Measure.share("group", rows, self.fates.sum(1), label)

    def scale(self, role: str) -> Measure | None:
        return Measure.mean_log(role, self.scales[role]) if role in self.scales else None
