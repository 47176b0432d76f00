"""The risk score: all that straight lines miss of the pooled risk, as one term.

    flexible predictor = intercept[cell] + x'b + shapes(x)'c + sum of trees(x)
    risk score = flexible predictor - that of the straight lines alone

Without the cells' intercepts the features would stand in for the group, and a real gap would be
partly adjusted away. Greedy trees approach a curve slowly, and miss a product whose factors do
nothing alone, which is why the shapes come first.

Each half of the sample teaches a model, which keeps a part only as far as it lowers the loss on the
other half. A row is then scored by the other half's model, which is cross-fitting (Chernozhukov et
al. 2018): a score that had seen the row's outcome would explain away some of its noise.
"""

from collections.abc import Sequence
from functools import cache, partial
from itertools import islice
from typing import NamedTuple, Self

import numpy as np

from sddist.adjustment.intercepts import Fit, Intercepts, fit_with_intercepts
from sddist.adjustment.shapes import (
    Factor,
    Shape,
    best_first,
    curves,
    products,
    shape_columns,
    with_shapes,
)
from sddist.adjustment.training import Training
from sddist.adjustment.trees import Binning, Bins, Forest, Tree, grow, learn_binning
from sddist.design.algebra import gram, times
from sddist.design.records import Records
from sddist.design.sample import QUANTILE_ROWS, Sampler, counts_and_weights, scarcer_rows
from sddist.numerics.arrays import pick
from sddist.numerics.chunks import Map, as_task, chunks
from sddist.numerics.rows import Floats, Integers, Rows

FEWEST_EVENTS = 20  # of the scarcer outcome in each half, for anything to be learned
USEFUL_GAIN = 2.0  # standard errors by which a score must lower the held-out loss, to be used
LEAST_GAIN_VARIANCE = 1e-9  # a model that adds nothing then gains 0, and not 0 / 0
CENTRING_ROWS = 4000  # over which both models' scores have a mean of zero
KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9)  # quantiles
MOST_CURVES, MOST_PRODUCTS = 8, 24  # the trees see every feature
MOST_NUMBERS = 12_000_000  # rows times numeric terms in the fit with shapes, to bound its memory
LEARNING_RATE = 0.4
FEWEST_TREES, MOST_TREES = 2, 200  # that are tried
NEGLIGIBLE_LOSS = 0.1  # in log-likelihood. Trees that lower the held-out loss by less do no better
KEPT_GAIN = 0.5  # of the best fall in held-out loss, which further trees must leave


class SmoothPart(NamedTuple):
    """The predictor of the fit with shapes, less that of the fit without."""

    of_terms: Floats  # (terms,): the change in b
    shapes: Sequence[Shape]
    of_shapes: Floats  # c

    def of(self, rows: Rows) -> Floats:
        predictor = times(rows, self.of_terms)
        for chunk in chunks(len(predictor)):
            predictor[chunk] += shape_columns(self.shapes, pick(rows, chunk)) @ self.of_shapes
        return predictor


class RiskModel(NamedTuple):
    """One half's score."""

    binning: Binning
    smooth: SmoothPart
    forest: Forest
    mean: float = 0.0  # is taken off, or the score's level would tell the halves apart

    def of(self, numeric: Floats, rows: Rows) -> Floats:
        """Score some records from their numbers as they were read, and their winsorised terms."""
        bins = cache(lambda feature: self.binning[feature].of(numeric, rows))
        return self.smooth.of(rows) + self.forest.predict(bins, len(numeric)) - self.mean

    def centred(self, training: Training) -> Self:
        first = pick(training, slice(CENTRING_ROWS))
        scores = self.of(first.records.numeric, first.rows)
        _, weight = counts_and_weights(first.records)
        return self._replace(mean=float(np.average(scores, weights=weight)))


class RiskScore(NamedTuple):
    models: tuple[RiskModel, RiskModel]  # learned from the first half, and from the second
    sampler: Sampler | None  # says each row's half. Without it the score is the models' mean

    def of(self, records: Records, rows: Rows) -> Floats:
        """rows: the records', in the user's terms."""
        score = np.empty(len(rows.outcome))
        for chunk in chunks(len(score)):
            score[chunk] = self._of_chunk(pick(records, chunk), pick(rows, chunk))
        return score

    @property
    def trees(self) -> int:
        return sum(len(model.forest.leaves) for model in self.models)

    @property
    def shapes(self) -> int:
        return sum(len(model.smooth.shapes) for model in self.models)

    def _of_chunk(self, records: Records, rows: Rows) -> Floats:
        if self.sampler is None:
            return np.mean([model.of(records.numeric, rows) for model in self.models], 0)
        score, is_second = np.empty(len(rows.outcome)), self.sampler.is_in_second_half(records)
        for model, is_unseen in zip(self.models, (is_second, ~is_second), strict=True):
            unseen = np.flatnonzero(is_unseen)
            score[unseen] = model.of(records.numeric.take(unseen, 0), pick(rows, unseen))
        return score


class HeldOut(NamedTuple):
    """Mean loss on the half that each model did not see: without features, then with them."""

    none: float
    linear: float
    flexible: float
    gain: float  # of the flexible model over the linear, in standard errors


class LearnedScore(NamedTuple):
    score: RiskScore | None = None  # none if straight lines do as well
    held_out: HeldOut | None = None  # none if events are too few to tell
    converged: bool = True


class _Half(NamedTuple):
    rows: Rows  # weighted so that the sum of curvatures is the information
    cell: Integers  # of each record, in Intercepts
    bins: Bins


class _Lesson(NamedTuple):
    """What one half taught."""

    smooth: SmoothPart
    forest: Forest
    losses: Floats  # (3, the other half's records): without features, with lines, and with all
    converged: bool


def learn_score(
    training: Training,
    sampler: Sampler,
    periods: int,
    map_tasks: Map = map,
    most_trees: int = MOST_TREES,
    shapes: Sequence[Shape] | None = None,
) -> LearnedScore:
    """Learn from each half, as a task. Each chooses its own shapes, unless they are given."""
    sample, rows = training.records, training.rows
    count, _ = counts_and_weights(sample)
    in_second_half = as_task(map_tasks, sampler.rows_in_second_half, sample)
    counts = np.stack([count - in_second_half, in_second_half])
    if scarcer_rows(counts.sum(1), counts @ sample.outcome, rows.link).min() < FEWEST_EVENTS:
        return LearnedScore()
    binning = learn_binning(sample.numeric, sampler.encoding)
    intercepts, cell = Intercepts.of(sample, periods)

    def half_of(in_half: Floats) -> _Half:
        members = np.flatnonzero(in_half)
        weight = rows.sample_weight * (in_half / count)
        its_rows = pick(rows._replace(sample_weight=weight), members)
        numeric = sample.numeric.take(members, 0)
        bins = [feature.of(numeric, its_rows) for feature in binning]
        return _Half(its_rows, cell[members], np.array(bins))

    halves = [half_of(in_half) for in_half in counts]
    learn = partial(_learn, intercepts, len(sampler.encoding.terms), most_trees, shapes)
    lessons: list[_Lesson] = list(map_tasks(learn, halves, halves[::-1]))
    converged = all(lesson.converged for lesson in lessons)

    none, linear, flexible = np.concatenate([lesson.losses for lesson in lessons], axis=1)
    tested_count = np.concatenate([half[half > 0] for half in counts[::-1]])
    gains = linear - flexible
    gain = float(gains.sum() / np.sqrt((gains**2 / tested_count).sum() + LEAST_GAIN_VARIANCE))
    totals = np.sum([none, linear, flexible if gain >= USEFUL_GAIN else linear], axis=1)
    least = rows.sample_weight @ rows.link.least_loss(rows.outcome)
    held_out = HeldOut._make([*((totals - least) / rows.sample_weight.sum()).tolist(), gain])
    if gain < USEFUL_GAIN:
        return LearnedScore(None, held_out, converged)
    first, second = (RiskModel(binning, it.smooth, it.forest).centred(training) for it in lessons)
    return LearnedScore(RiskScore((first, second), sampler), held_out, converged)


def _learn(
    intercepts: Intercepts,
    terms: int,
    most_trees: int,
    shapes: Sequence[Shape] | None,
    train: _Half,
    test: _Half,
) -> _Lesson:
    intercepts = intercepts.fitted_alone(train.rows, train.cell)
    no_features = _losses(test, np.zeros(len(test.cell)), intercepts)

    linear = fit_with_intercepts(train.rows, train.cell, intercepts, np.zeros(terms))
    fitted = times(train.rows, linear.coefficients)
    held_out = times(test.rows, linear.coefficients)
    intercepts, residual, curvature = linear.intercepts.improved(train.rows, train.cell, fitted)
    straight = _losses(test, held_out, intercepts)

    if shapes is None:
        shapes = _choose_shapes(train.rows, linear.coefficients, residual, curvature)
    smooth, curved = _fit_smooth_part(train, shapes, linear.coefficients, intercepts)
    curved_held_out = held_out + smooth.of(test.rows)
    if _losses(test, curved_held_out, curved.intercepts).sum() < straight.sum():
        fitted, held_out = fitted + smooth.of(train.rows), curved_held_out
        intercepts = curved.intercepts
    else:
        smooth = SmoothPart(np.zeros(terms), [], np.zeros(0))

    forest, flexible = _boost(train, test, fitted, held_out, intercepts, most_trees)
    losses = np.stack([no_features, straight, flexible])
    return _Lesson(smooth, forest, losses, linear.converged and curved.converged)


def _choose_shapes(rows: Rows, linear: Floats, residual: Floats, curvature: Floats) -> list[Shape]:
    """Return hinges of the strongest numbers, and the products that a score test finds.

        statistic[j, k] = (sum of residual x_j x_k)^2 / (sum of curvature  Var x_j  Var x_k)

    The best of m such statistics is about 2 log m by chance. linear: (terms,), the linear fit,
    whose residuals and curvatures are (rows,).
    """
    terms = len(linear)
    moments = gram(rows, curvature, terms)
    information = moments[0, 0]
    variance = (np.diag(moments) / information - (moments[0] / information) ** 2)[1:]
    noise = information * np.outer(variance, variance) + 1
    statistic = gram(rows, residual, terms)[1:, 1:] ** 2 / noise
    lines = [(Factor(term),) for term in range(1, terms)]
    found = products(lines, statistic, least=2 * np.log(terms**2))

    strength = information * variance * linear[1:] ** 2 + statistic.max(1)
    hinges: list[Shape] = []
    for column in best_first(strength[: rows.numeric.shape[1]])[:MOST_CURVES].tolist():
        hinges += curves(1 + column, rows.numeric[:QUANTILE_ROWS, column], KNOTS, "hinge")
    return [*hinges, *islice(found, MOST_PRODUCTS)]


def _fit_smooth_part(
    half: _Half, shapes: Sequence[Shape], linear: Floats, intercepts: Intercepts
) -> tuple[SmoothPart, Fit]:
    """Fit the terms again, with the shapes among them. linear: (terms,), the fit without."""
    first_shape = 1 + half.rows.numeric.shape[1]
    affordable = slice(MOST_NUMBERS // (first_shape + len(shapes)))
    rows = with_shapes(pick(half.rows, affordable), shapes)
    start = np.insert(linear, first_shape, np.zeros(len(shapes)))
    fit = fit_with_intercepts(rows, half.cell[affordable], intercepts, start)
    change, shape_terms = fit.coefficients - start, first_shape + np.arange(len(shapes))
    return SmoothPart(np.delete(change, shape_terms), shapes, change[shape_terms]), fit


def _boost(
    train: _Half,
    test: _Half,
    fitted: Floats,
    held_out: Floats,
    intercepts: Intercepts,
    most_trees: int,
) -> tuple[Forest, Floats]:
    """Add trees to a fit's predictors in the two halves. Return them, and the losses on `test`.

    It keeps up to twice the number that does best there. What the trees miss makes a false gap,
    while their noise makes none, so the best predictor stops too soon.
    """
    kept, kept_losses = 0, _losses(test, held_out, intercepts)
    totals = [kept_losses.sum()]
    trees: list[Tree] = []
    while len(trees) < min(max(2 * _best(totals), FEWEST_TREES), most_trees):
        intercepts, residual, curvature = intercepts.improved(train.rows, train.cell, fitted)
        tree, step = grow(train.bins, residual, curvature)
        tree = tree._replace(leaf=LEARNING_RATE * tree.leaf)
        trees.append(tree)
        fitted = fitted + LEARNING_RATE * step
        held_out = held_out + Forest.of([tree]).predict(test.bins.__getitem__, len(held_out))
        losses = _losses(test, held_out, intercepts)
        totals.append(losses.sum())
        if totals[0] - totals[-1] > KEPT_GAIN * (totals[0] - min(totals)):
            kept, kept_losses = len(trees), losses
    return Forest.of(trees[:kept]), kept_losses


def _best(totals: list[float]) -> int:
    """Return the fewest trees that do as well as any number. totals: the loss with each number."""
    return int(np.argmax(np.array(totals) < min(totals) + NEGLIGIBLE_LOSS))


def _losses(half: _Half, offset: Floats, intercepts: Intercepts) -> Floats:
    """Return each record's weighted loss."""
    predictor = offset + intercepts.values[half.cell]
    return half.rows.sample_weight * half.rows.link.loss(half.rows.outcome, predictor)
