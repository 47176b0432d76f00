"""The terms that the gaps are fitted in: the user's, and those that the adjustment adds.

    intercept | numbers | risk score | shapes | levels | bands of periods

The added terms are shared: each location fits their coefficients for itself, but for both of its
groups at once, so they are no part of a gap.
"""

from dataclasses import dataclass, replace

import numpy as np

from sddist.adjustment.periods import band_of_rows, count_bands, with_bands
from sddist.adjustment.score import RiskScore
from sddist.adjustment.shapes import Shape, shape_columns, with_numeric
from sddist.adjustment.winsorising import Winsoriser
from sddist.design.encoding import Encoding
from sddist.design.records import Records
from sddist.design.sample import effective_weights
from sddist.numerics.arrays import pick
from sddist.numerics.chunks import chunks
from sddist.numerics.rows import Flags, Floats, Rows

SHUFFLED_ROWS = 2000  # that show how much each feature matters


@dataclass(frozen=True)
class Adjustment:
    """With nothing but an encoding, it gives the paper's terms."""

    encoding: Encoding
    periods: int = 0
    winsoriser: Winsoriser | None = None
    score: RiskScore | None = None
    own_shapes: tuple[Shape, ...] = ()

    @property
    def nonlinear_terms(self) -> range:
        """The risk score, and the own shapes."""
        first = 1 + len(self.encoding.varying)
        return range(first, first + (self.score is not None) + len(self.own_shapes))

    @property
    def band_terms(self) -> range:
        first = len(self.encoding.terms) + len(self.nonlinear_terms)
        return range(first, first + count_bands(self.periods) - 1)

    @property
    def shared_terms(self) -> tuple[int, ...]:
        return *self.nonlinear_terms, *self.band_terms

    @property
    def terms(self) -> int:
        return len(self.encoding.terms) + len(self.shared_terms)

    @property
    def changes_terms(self) -> bool:
        return bool(self.shared_terms) or self.winsoriser is not None

    def averaged(self) -> "Adjustment":
        """Return terms that rest on the features alone, for rows that are made up by `mix`."""
        return replace(self, score=self.score and self.score._replace(sampler=None))

    def linear_rows(self, records: Records) -> Rows:
        """Encode records in the user's terms alone, without weights."""
        numeric = (self.winsoriser or self.encoding).standardise(records.numeric)
        encoding, fold = self.encoding, np.ones_like(records.outcome)
        codes, outcome = encoding.codes(records), encoding.outcome(records)
        return Rows(numeric, codes, outcome, np.zeros(0), fold, *encoding.dense, encoding.link)

    def nonlinear_columns(self, records: Records, linear: Rows) -> Floats:
        """Return the values of `nonlinear_terms`: (rows, those terms)."""
        columns = np.empty((len(records.outcome), len(self.nonlinear_terms)))
        first_shape = columns.shape[1] - len(self.own_shapes)
        for chunk in chunks(len(columns)):
            rows = pick(linear, chunk)
            if self.score:
                columns[chunk, 0] = self.score.of(pick(records, chunk), rows)
            columns[chunk, first_shape:] = shape_columns(self.own_shapes, rows)
        return columns

    def rows(self, records: Records, plain: Rows) -> Rows:
        """Return in the adjusted terms the records that `plain` has in the paper's."""
        if not self.winsoriser:
            return self.with_shared_terms(records, plain)
        winsorised = plain._replace(numeric=self.winsoriser.standardise(records.numeric))
        return self.with_shared_terms(records, winsorised)

    def with_shared_terms(self, records: Records, linear: Rows) -> Rows:
        rows = linear
        if self.nonlinear_terms:
            added = self.nonlinear_columns(records, linear)
            rows = with_numeric(linear, np.column_stack([linear.numeric, added]))
        if not self.band_terms:
            return rows
        return with_bands(rows, band_of_rows(records, self.periods), self.band_terms.start)

    def sample_rows(self, sample: Records) -> Rows:
        """Encode a sample in all of the terms, with weights that count as rows."""
        rows = self.with_shared_terms(sample, self.linear_rows(sample))
        return rows._replace(sample_weight=effective_weights(sample))

    def importances(self, sample: Records, coefficients: Floats) -> dict[str, float]:
        """Return the variance that shuffling each feature adds to a sum of the nonlinear terms.

        This is Breiman's (2001) permutation importance. coefficients: (nonlinear terms,).
        """

        def total(records: Records) -> Floats:
            columns = self.averaged().nonlinear_columns(records, self.linear_rows(records))
            return columns @ coefficients

        records = pick(sample, slice(SHUFFLED_ROWS))
        others = pick(records, np.roll(np.arange(len(records.outcome)), len(records.outcome) // 2))
        before, importances = total(records), {}
        for name in self.encoding.features:
            shuffled = mix(records, others, self.encoding, {name: np.True_})
            importances[name] = float(np.var(total(shuffled) - before))
        return importances


def mix(
    records: Records, others: Records, encoding: Encoding, taken: dict[str, Flags | np.bool_]
) -> Records:
    """Give records the values that others have of some features, in the rows that `taken` marks."""
    numeric, levels = records.numeric.copy(), records.levels.copy()
    for j, number in enumerate(encoding.numeric):
        if number.name in taken:
            np.copyto(numeric[:, j], others.numeric[:, j], where=taken[number.name])
    for j, category in enumerate(encoding.categorical):
        if category.name in taken:
            np.copyto(levels[:, j], others.levels[:, j], where=taken[category.name])
    return replace(records, numeric=numeric, levels=levels)
