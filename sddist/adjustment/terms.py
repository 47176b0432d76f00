"""The flexible adjustment: terms that no extreme value steers, and a risk score as one term more.

    risk score = flexible log-odds - linear log-odds

Each half of the sample teaches a model, which keeps only what the other half confirms: a small
table would otherwise find its own noise. The score is the mean of the two. The locations' fits then
stay small and linear.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from sddist.adjustment.periods import band_of_rows, count_bands, with_bands
from sddist.adjustment.risk import Half, RiskModel, learn_risk
from sddist.adjustment.shapes import Binning, with_numeric
from sddist.adjustment.winsorising import Winsoriser
from sddist.design.block import cell_number, each_column, renumber
from sddist.design.encoding import Encoding
from sddist.design.records import Records
from sddist.design.sample import Sampler, counts_and_weights, each_field
from sddist.numerics.rows import Floats, Integers, Rows

FEWEST_EVENTS = 20  # of each outcome in each half, for anything to be learned
# Standard errors by which the score must lower the held-out loss: to be used, and to be warned of.
USEFUL, PLAIN = 2.0, 4.0
NAMED_SHARE = 0.05  # of the misfit, for a feature to be named
CHUNK = 8192  # rows scored together, so that their shapes stay in the cache


@dataclass(frozen=True)
class Adjustment:
    sampler: Sampler
    winsoriser: Winsoriser
    binning: Binning
    models: tuple[RiskModel, ...] = ()  # none if straight lines do as well
    is_fenced: bool = True
    periods: int = 0

    @property
    def shared_terms(self) -> tuple[int, ...]:
        """The terms that are added to the user's. The groups share their coefficients."""
        score = (1 + len(self.winsoriser.columns),) if self.models else ()
        first_band = len(self.sampler.encoding.terms) + len(score)
        return (*score, *range(first_band, first_band + count_bands(self.periods) - 1))

    @property
    def changes_terms(self) -> bool:
        return bool(self.models) or self.winsoriser.is_needed

    def rows(self, records: Records, plain: Rows) -> Rows:
        """Return the rows in the adjusted terms."""
        rows = self._features(records, plain) if self.is_fenced else plain
        if self.periods < 2:
            return rows
        first_band = len(self.sampler.encoding.terms) + bool(self.models)
        return with_bands(rows, band_of_rows(records, self.periods), first_band)

    def _features(self, records: Records, plain: Rows) -> Rows:
        rows = plain._replace(numeric=self.winsoriser.standardise(records.numeric))
        if not self.models:
            return rows
        parts = [slice(first, first + CHUNK) for first in range(0, len(rows.outcome), CHUNK)]
        scores = (
            self._score(records.numeric[some], each_column(itemgetter(some), rows))
            for some in parts
        )
        return with_numeric(rows, np.concatenate([*scores, []])[:, None])

    def misfit_features(self, sample: Records) -> list[str]:
        """Name the features whose shuffling moves the risk score most (Breiman 2001)."""
        encoding, some = self.sampler.encoding, each_field(lambda f: f[:2000], [sample])
        changes, before = {}, self._sample_score(some)
        fields: dict[str, Any] = {"numeric": encoding.numeric, "levels": encoding.categorical}
        for field, features in fields.items():
            for j, feature in enumerate(features):
                values = getattr(some, field).copy()
                values[:, j] = np.roll(values[:, j], len(values) // 2)
                after = self._sample_score(replace(some, **{field: values}))
                changes[feature.name] = float(np.var(after - before))
        least = NAMED_SHARE * sum(changes.values())
        ordered = sorted(changes, key=lambda name: -changes[name])
        return ordered[:1] + [name for name in ordered[1:] if changes[name] >= least]

    def _sample_score(self, sample: Records) -> Floats:
        rows = sample_rows(sample, self.sampler.encoding, self.winsoriser)
        return self._score(sample.numeric, rows)

    def _score(self, numeric: Floats, rows: Rows) -> Floats:
        bins = cache(partial(self.binning.bins, numeric, rows))
        score: Floats = np.mean([model.score(rows, bins) for model in self.models], 0)
        return score


class HeldOut(NamedTuple):
    """Mean log loss on the half that each model did not see: without features, then with them."""

    none: float
    linear: float
    flexible: float
    gain: float  # of the flexible model over the linear, in standard errors


def sample_rows(sample: Records, encoding: Encoding, winsoriser: Winsoriser) -> Rows:
    """Encode a sample, with weights that sum to its effective number of rows (Kish 1965)."""
    count, weight = counts_and_weights(sample)
    weight = weight * weight.sum() / (weight**2 / count).sum()
    fold = np.ones(len(count), np.uint8)
    terms = winsoriser.standardise(sample.numeric), encoding.codes(sample)
    return Rows(*terms, sample.outcome, weight, fold, *encoding.dense)


def learn_adjustment(
    sample: Records,
    sampler: Sampler,
    winsoriser: Winsoriser,
    periods: int,
    each: Callable[..., Iterable[Any]],
) -> tuple[Adjustment, HeldOut | None]:
    """`each` is like `map`, and may give the two halves a thread each."""
    rows, half = sample_rows(sample, sampler.encoding, winsoriser), sampler.half(sample)
    binning = Binning.of(sample.numeric, sampler.encoding)
    count, _ = counts_and_weights(sample)
    if np.bincount(2 * half + sample.outcome, count, 4).min() < FEWEST_EVENTS:
        return Adjustment(sampler, winsoriser, binning), None

    groups = int(sample.group.max()) + 1
    bands = count_bands(periods)
    label = cell_number(sample.location, sample.group, groups) * bands
    labels, cell = renumber(label + band_of_rows(sample, periods))
    cells, band = np.divmod(labels, bands)
    owners = [cells % groups, cells // groups, renumber(cells)[1]]
    if bands > 1:
        owners += [band, renumber(cells // groups * bands + band)[1]]
    members = [np.flatnonzero(half == side) for side in (0, 1)]

    def half_of(own: Integers) -> Half:
        some, raw = each_column(lambda column: column.take(own, 0), rows), sample.numeric[own]
        bins = np.array([binning.bins(raw, some, feature) for feature in range(binning.features)])
        return Half(some, cell[own], bins)

    halves = list(each(half_of, members))
    learned = each(
        learn_risk, halves, halves[::-1], [owners] * 2, [len(sampler.encoding.terms)] * 2
    )
    models, losses = zip(*learned, strict=True)
    none, linear, flexible = np.concatenate(losses, axis=1)
    gains, count = linear - flexible, count[np.concatenate(members[::-1])]
    gain = float(gains.sum() / np.sqrt((gains**2 / count).sum() + 1e-9))
    if gain < USEFUL:
        models, flexible = (), linear
    means = (float(loss.sum() / rows.sample_weight.sum()) for loss in (none, linear, flexible))
    return Adjustment(sampler, winsoriser, binning, models), HeldOut._make([*means, gain])
