"""The flexible adjustment: terms that no extreme value steers, and a risk score as one term more.

    risk score = flexible log-odds - linear log-odds

Each row is scored by the models of the half that it is not in (cross-fitting: Chernozhukov et al.
2018), or a small table would find its own noise. The locations' fits then stay small and linear.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from sddist.design import risk
from sddist.design.algebra import times
from sddist.design.block import cell_number, each_column, renumber
from sddist.design.encoding import Encoding
from sddist.design.records import Records
from sddist.design.risk import Half, Levels
from sddist.design.sample import Sampler, counts_and_weights, each_field
from sddist.design.shapes import Binning, Smooth, with_numeric
from sddist.design.tails import Tails
from sddist.design.trees import Forest
from sddist.numerics.rows import Floats, Rows

FEWEST_EVENTS = 20  # of each outcome in each half, for anything to be learned
# Standard errors by which the score must lower the held-out loss: to be used, and to be warned of.
USEFUL, PLAIN = 1.0, 4.0
NAMED_SHARE = 0.05  # of the misfit, for a feature to be named
CHUNK = 8192  # rows scored together, so that their shapes stay in the cache


class RiskModel(NamedTuple):
    """What one half of the sample taught."""

    linear: Floats  # (terms,): what the flexible fit adds to the linear fit's coefficients
    smooth: Floats  # (shapes,)
    forest: Forest


@dataclass(frozen=True)
class Adjustment:
    sampler: Sampler
    tails: Tails
    smooth: Smooth | None = None
    binning: Binning | None = None
    models: tuple[RiskModel, ...] = ()  # none if straight lines do as well

    @property
    def risk_term(self) -> int | None:
        return 1 + len(self.tails.columns) if self.models else None

    @property
    def changes_terms(self) -> bool:
        return bool(self.models) or self.tails.is_needed

    def rows(self, records: Records, plain: Rows) -> Rows:
        """Return the rows in the adjusted terms."""
        rows = plain._replace(numeric=self.tails.standardise(records.numeric))
        if not self.models:
            return rows
        score, half = np.empty(len(rows.outcome)), self.sampler.half(records)
        for trained_on, model in enumerate(self.models):
            others = np.flatnonzero(half != trained_on)
            for some in np.array_split(others, 1 + len(others) // CHUNK):
                own = rows._replace(numeric=rows.numeric[some], codes=rows.codes[some])
                score[some] = self._score(model, records.numeric[some], own)
        return with_numeric(rows, score[:, None])

    def misfit_features(self, sample: Records) -> list[str]:
        """Name the features whose shuffling moves the risk score most (Breiman 2001)."""
        encoding, some = self.sampler.encoding, each_field(lambda f: f[:2000], [sample])
        changes, before = {}, self._sample_score(some)
        for field, features in ("numeric", encoding.numeric), ("levels", encoding.categorical):
            for j, feature in enumerate(features):
                values = getattr(some, field).copy()
                values[:, j] = np.roll(values[:, j], len(values) // 2)
                after = self._sample_score(replace(some, **{field: values}))
                changes[feature.name] = float(np.var(after - before))
        least = NAMED_SHARE * sum(changes.values())
        ordered = sorted(changes, key=lambda name: -changes[name])
        return ordered[:1] + [name for name in ordered[1:] if changes[name] >= least]

    def _sample_score(self, sample: Records) -> Floats:
        rows = sample_rows(sample, self.sampler.encoding, self.tails)
        return self._score(self.models[0], sample.numeric, rows)

    def _score(self, model: RiskModel, numeric: Floats, rows: Rows) -> Floats:
        assert self.smooth and self.binning
        bins = [self.binning(feature, numeric, rows) for feature in model.forest.features]
        score = times(rows, model.linear) + model.forest.predict(bins, len(numeric))
        return score + self.smooth.columns(rows.numeric) @ model.smooth


class HeldOut(NamedTuple):
    """Mean log loss on the half that each model did not see: without features, then with them."""

    none: float
    linear: float
    flexible: float
    gain: float  # of the flexible model over the linear, in standard errors


def sample_rows(sample: Records, encoding: Encoding, tails: Tails) -> Rows:
    """Encode a sample, with weights that sum to its effective number of rows (Kish 1965)."""
    count, weight = counts_and_weights(sample)
    weight = weight * weight.sum() / (weight**2 / count).sum()
    fold = np.ones(len(count), np.uint8)
    terms = tails.standardise(sample.numeric), encoding.codes(sample)
    return Rows(*terms, sample.outcome, weight, fold, *encoding.dense)


def learn_adjustment(
    sample: Records, sampler: Sampler, tails: Tails, each: Callable[..., Iterable[Any]]
) -> tuple[Adjustment, HeldOut | None]:
    """`each` is like `map`, and may give the two halves a thread each."""
    encoding, terms = sampler.encoding, len(sampler.encoding.terms)
    rows, half = sample_rows(sample, encoding, tails), sampler.half(sample)
    count, _ = counts_and_weights(sample)
    if np.bincount(2 * half + sample.outcome, count, 4).min() < FEWEST_EVENTS:
        return Adjustment(sampler, tails), None

    groups = int(sample.group.max()) + 1
    cells, cell = renumber(cell_number(sample.location, sample.group, groups))
    owners = [cells % groups, cells // groups, np.arange(len(cells))]
    members = [np.flatnonzero(half == side) for side in (0, 1)]
    halves = [Half(each_column(lambda c, own=own: c[own], rows), cell[own]) for own in members]
    levels = [Levels(owners), Levels(owners)]

    def straight(side: int) -> tuple[Floats, Floats, Floats]:
        train, test = halves[side], halves[1 - side]
        for _ in range(risk.NEWTON_ROUNDS):
            levels[side].improve(train, np.zeros(len(train.cell)))
        none = risk.losses(test, levels[side].values[test.cell])
        linear = risk.fit_ridge(train, levels[side], np.zeros(terms))
        log_odds = times(test.rows, linear) + levels[side].values[test.cell]
        return linear, none, risk.losses(test, log_odds)

    linear, none, linear_loss = zip(*each(straight, (0, 1)), strict=True)
    numeric = 1 + len(tails.columns)
    smooth = Smooth.of(rows.numeric, np.abs(np.mean(linear, 0)[1:numeric]))
    first_terms = numeric + np.cumsum([0, *(len(column.levels) for column in encoding.coded)])
    binning = Binning.of(sample.numeric, tails.columns, first_terms[:-1].tolist())

    def expanded(side: int) -> tuple[Half, Any]:
        own, raw = halves[side].rows, sample.numeric[members[side]]
        bins = np.array([binning(feature, raw, own) for feature in range(binning.features)])
        return halves[side]._replace(rows=with_numeric(own, smooth.columns(own.numeric))), bins

    curved, bins = zip(*each(expanded, (0, 1)), strict=True)
    shapes = np.arange(numeric, curved[0].rows.numeric.shape[1] + 1)

    def flexible(side: int) -> tuple[RiskModel, Floats]:
        train, test = curved[side], curved[1 - side]
        start = np.insert(linear[side], numeric, np.zeros(len(shapes)))
        fit = risk.fit_ridge(train, own := levels[side].copy(), start)
        loss = risk.losses(test, times(test.rows, fit) + own.values[test.cell])
        if loss.sum() >= linear_loss[side].sum():
            fit, own = start, levels[side]
        offsets = [times(train.rows, fit), times(test.rows, fit)]
        trees, log_odds = risk.boost((train, test), (bins[side], bins[1 - side]), offsets, own)
        model = RiskModel(np.delete(fit - start, shapes), fit[shapes], Forest.of(trees))
        return model, risk.losses(test, log_odds)

    models, flexible_loss = zip(*each(flexible, (0, 1)), strict=True)
    gains = np.concatenate(linear_loss) - np.concatenate(flexible_loss)
    gain = gains.sum() / np.sqrt((gains**2 / count[np.concatenate(members[::-1])]).sum() + 1e-9)
    if gain < USEFUL:
        models, flexible_loss = (), linear_loss
    totals = [np.concatenate(loss).sum() for loss in (none, linear_loss, flexible_loss)]
    means = (np.array(totals) / rows.sample_weight.sum()).tolist()
    return Adjustment(sampler, tails, smooth, binning, models), HeldOut._make([*means, gain])
