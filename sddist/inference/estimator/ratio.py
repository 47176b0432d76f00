"""Mantel and Haenszel's (1959) odds ratio of a set of strata, with its likelihood.

    odds ratio = sum R / sum S,    R = A_g B_r / N,    S = A_r B_g / N,    N = V_g + V_r

A, B and V are a side's sums of a, b and v under the overlap weights. At the true odds ratio psi,
R - psi S has mean zero however small the strata are, since it sums over pairs of rows. Without
features, R and S are the two-by-two table's cross products over its total.

With few events an estimate and a variance cannot stand for the evidence. So the strata are replaced
by the one two-by-two table that has their odds ratio, their rate, their sides' shares of the
information, and their test of no gap (Cochran 1954). That table's likelihood gives the test, the
interval and the shrinkage. It is scaled to the sandwich variance, as far as there are events enough
to trust that. For an amount, two means take the table's place.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from sddist.design.block import effective_size
from sddist.inference.cells import REFERENCE
from sddist.inference.estimator.strata import Squares, Step, Subsets, quotient
from sddist.inference.likelihoods import LARGEST_LOG_RATIO, Local, Parameter
from sddist.inference.noise import Noise
from sddist.inference.significance import Extra, joint_dof
from sddist.numerics.links import LOGIT
from sddist.numerics.rows import Floats

LEAST_SHARE = 1e-12  # of a table's margin, so that no cell of a fitted table is exactly zero
LEAST_DOF = 2.0  # a variance across fewer units than this says nothing


class Clustering(NamedTuple):
    """Variances across sampling units, over those of independent rows. Each is (subsets,)."""

    ratio: Floats
    trend: Floats
    rates: Floats  # (subsets, 2): of the expected rate, and of the group's
    correlation: Floats  # of those two
    bound: Floats  # (subsets, 2): each side's, were all the rows of a unit alike
    dof: Floats

    @classmethod
    def none(cls, size: int) -> Self:
        one, two = np.ones(size), np.ones((size, 2))
        return cls(one, one, two, 0 * one, two, np.inf * one)

    def in_doubt(self, events: Floats) -> Floats:
        """Return the design effect that each side's model must allow for: (subsets, 2).

        A side without events shows nothing of its clustering, so it counts its units as its rows.
        """
        share = np.where(self.dof < LEAST_DOF, 1.0, np.exp(-events))
        return 1 + share[:, None] * (self.bound - 1).clip(0)

    def least_share(self, noise: Noise, events: Floats) -> Floats:
        """Return the least share of the model's variance that so many events' residuals may claim.

        A fit runs through a heavy row, and a side without events has no residuals at all.
        """
        return np.where(self.dof < LEAST_DOF, 1.0, 1 / (1 + events / noise.trusted_events))

    @property
    def usable_dof(self) -> Floats:
        return np.where(self.dof < LEAST_DOF, np.inf, self.dof)


class TwoByTwo(NamedTuple):
    """Tables of one row in all, by their margins and their log odds ratios. Each is (n, 1)."""

    share: Floats  # the group's
    rate: Floats
    log_ratio: Floats

    def cells(self, log_ratio: Floats) -> Floats:
        """Return the group's events and non-events, and then the reference's: (4, n, points)."""
        psi, u, p = np.exp(log_ratio.clip(-LARGEST_LOG_RATIO, LARGEST_LOG_RATIO)), *self[:2]
        margins = (u, p, psi), (u, 1 - p, 1 / psi), (1 - u, p, 1 / psi), (1 - u, 1 - p, psi)
        return np.array([_cell(*each) for each in margins])

    @property
    def cross_products(self) -> Floats:
        a, b, c, d = self.cells(self.log_ratio)
        return a * d + b * c

    def at(self, log_ratio: Floats) -> Local:
        """The likelihood, with the intercept at its best."""
        observed, fitted = self.cells(self.log_ratio), self.cells(log_ratio)
        log = -special.kl_div(observed, fitted).sum(0)
        return Local(log, observed[0] - fitted[0], 1 / (1 / fitted).sum(0))


class TwoMeans(NamedTuple):
    """Two means m that average 1, with Var m = m^skew / the side's share. Each is (n, 1)."""

    share: Floats
    skew: float
    log_ratio: Floats

    @property
    def means(self) -> tuple[Floats, Floats]:
        psi = np.exp(self.log_ratio)
        reference = 1 / (self.share * psi + 1 - self.share)
        return reference, psi * reference

    @property
    def cross_products(self) -> Floats:
        return self.share * (1 - self.share) * np.add(*self.means)

    def at(self, log_ratio: Floats) -> Local:
        """Tweedie's quasi-likelihood, with the common mean at its best. With p the skew:

        log L = -P^(2 - p) Q^(p - 1) / ((p - 1)(2 - p))
        P = sum of share m psi^(1 - p),    Q = sum of share psi^(2 - p),    psi = 1 for r
        """
        (reference, group), u, p = self.means, self.share, self.skew
        gamma = log_ratio.clip(-LARGEST_LOG_RATIO, LARGEST_LOG_RATIO)
        in_p, in_q = u * group * np.exp((1 - p) * gamma), u * np.exp((2 - p) * gamma)
        whole_p, whole_q = in_p + (1 - u) * reference, in_q + 1 - u
        r, q = in_p / whole_p, in_q / whole_q
        size = whole_p ** (2 - p) * whole_q ** (p - 1)
        curvature = (p - 1) * r * (1 - r) + (2 - p) * (q * (1 - q) + (p - 1) * (q - r) ** 2)
        return Local(-size / ((p - 1) * (2 - p)), size * (r - q), size * curvature)


@dataclass(frozen=True)
class MantelHaenszel:
    step: Step
    subsets: Subsets

    @cached_property
    def normaliser(self) -> Floats:
        return self.step.sums.overlap.curvature.sum(1)

    @cached_property
    def products(self) -> Floats:
        """S and R: (strata, 2)."""
        overlap = self.step.sums.overlap
        return overlap.a * overlap.b[:, ::-1] / self.normaliser[:, None]

    @cached_property
    def totals(self) -> Floats:
        """Sum S and sum R: (subsets, 2)."""
        return self.subsets.total(self.products)

    @cached_property
    def log_ratio(self) -> Floats:
        """It is infinite where R or S is zero, and zero where both are."""
        with np.errstate(divide="ignore", invalid="ignore"):
            log_ratio = np.log(self.totals[:, 1]) - np.log(self.totals[:, 0])
        return np.where(self.totals.any(1), log_ratio, 0.0)

    @cached_property
    def row_multiples(self) -> Floats:
        """How much a side's overlap-weighted residuals move R - S, without a gap: (strata, 2)."""
        return self.step.sums.overlap.curvature[:, ::-1] / self.normaliser[:, None]

    @cached_property
    def sensitivity(self) -> Floats:
        """How fast R - S grows with the log odds ratio, given the total of events: (strata,)."""
        curvature, rows = self.step.sums.overlap.curvature, self.step.sums.counts.rows.sum(1)
        whole_rows = rows / (rows - 1).clip(1) if self.step.noise.link == LOGIT else 1.0
        return curvature.prod(1) / self.normaliser * self._level * whole_rows

    @cached_property
    def null_variances(self) -> Floats:
        """Each side's part of the variance of R - S, given that total and no gap: (strata, 2)."""
        overlap = self.step.sums.overlap
        level = quotient(self.sensitivity * self.normaliser, overlap.curvature.prod(1))
        scale = level if self.step.noise.link == LOGIT else level**2
        return self.row_multiples**2 * overlap.noise * scale[:, None]

    @cached_property
    def derivatives(self) -> Floats:
        """Those of the log odds ratio in each S, negated, and in each R: (strata, 2)."""
        is_finite = self.totals.all(1, keepdims=True)
        return quotient(is_finite * 1.0, self.totals)[self.subsets.label]

    @cached_property
    def sandwich(self) -> Floats:
        """The variance of the log odds ratio that the residuals give, for independent rows.

        It is that of a sum over pairs, clustered by the group's row and by the reference's. Those
        two count each pair's own square twice, so it is taken off once, which leaves no bias.
        """
        (a_r, a_g), (b_r, b_g) = self.step.sums.overlap.a.T, self.step.sums.overlap.b.T
        reference, group = (
            Squares(*each) for each in np.moveaxis(np.array(self.step.sums.squares), 2, 0)
        )
        of_s, of_r = self.derivatives.T / self.normaliser
        by_rows = group.of(of_r * b_r, of_s * a_r) + reference.of(of_s * b_g, of_r * a_g)
        pairs = Squares(group.aa * reference.bb, group.ab * reference.ab, group.bb * reference.aa)
        return self.subsets.total(by_rows - pairs.of(of_r, of_s)).clip(0)

    @cached_property
    def events(self) -> Floats:
        """Each side's effective number of its scarcer outcome (Kish 1965): (subsets, 2)."""
        rows, _ = self.step.carriers(self.null_variances, self.subsets)
        return np.minimum(self._by_outcome[1].min(0), rows)

    @cached_property
    def dof(self) -> Floats:
        """Satterthwaite's degrees of freedom, from the rows that carry the squared residuals.

        One event in a small group gives about 2, and so does one row with most of the weight.
        Twenty events give about 40, and a group of n rows at most n - 1. (subsets,).
        """
        squares, numbers = self._by_outcome
        of_residuals = 2 * effective_size(
            squares.sum((0, 2)), quotient(squares**2, numbers).sum((0, 2))
        )
        _, of_rows = self.step.carriers(self.null_variances, self.subsets)
        return np.minimum(of_residuals, of_rows - 1).clip(LEAST_DOF)

    @cached_property
    def dispersion(self) -> Floats:
        """By how much independent rows vary more than `null_variances` says: (subsets,)."""
        return self._equivalent(Clustering.none(self.subsets.size))[2]

    @property
    def shares(self) -> Floats:
        """How much each stratum's log odds ratio counts in its subset's: (strata,)."""
        return quotient(self.sensitivity, self.subsets.total(self.sensitivity)[self.subsets.label])

    def parameter(self, clustering: Clustering, wobble: Extra, is_quoted_alone: bool) -> Parameter:
        """A figure that is quoted alone also allows for few rows, by Student's t.

        One of many locations need not, since its verdict is held to a false discovery rate.
        """
        table, size, dispersion = self._equivalent(clustering)
        information = size / dispersion * table.at(table.log_ratio).information[:, 0]
        size = (size / dispersion / (1 + wobble.variance * information))[:, None]
        dof = np.minimum(clustering.usable_dof, self.dof if is_quoted_alone else np.inf)
        dof = joint_dof(quotient(1.0, information), dof, wobble)
        return Parameter.of(
            lambda gamma: Local(*(size * each for each in table.at(gamma))), self.log_ratio, dof
        )

    def _equivalent(self, clustering: Clustering) -> tuple[TwoByTwo | TwoMeans, Floats, Floats]:
        """Return the table, its rows under the model, and the dispersion that divides those."""
        noise, events = self.step.noise, self.events.min(1) / clustering.ratio.clip(1)
        variances = self.subsets.total(self.null_variances) * clustering.in_doubt(events)
        share = _inside(quotient(variances[:, REFERENCE], variances.sum(1), 0.5))
        log_ratio = self.log_ratio.clip(-LARGEST_LOG_RATIO, LARGEST_LOG_RATIO)[:, None]
        table: TwoByTwo | TwoMeans = TwoMeans(share, noise.skew, log_ratio)
        if noise.link == LOGIT:
            table = TwoByTwo(share, _inside(self._rate), log_ratio)

        # The table's score test is (R - S)^2 / its variance, like the strata's.
        at_no_gap = table._replace(log_ratio=0 * log_ratio).at(0 * log_ratio).information
        per_row = (table.cross_products**2 / at_no_gap)[:, 0]
        size = quotient(self.totals.sum(1) ** 2, variances.sum(1) * per_row)
        information = size * table.at(log_ratio).information[:, 0]
        observed = self.sandwich * clustering.ratio * information
        # Events in independent rows of one weight vary no less than the model says.
        counts = self.step.sums.counts
        is_plain = noise.link == LOGIT and np.allclose(counts.weight, counts.rows)
        least = np.where(
            is_plain & np.isinf(clustering.dof), 1.0, clustering.least_share(noise, events)
        )
        return table, size, np.maximum(observed, least)

    @cached_property
    def _by_outcome(self) -> tuple[Floats, Floats]:
        """The sums of squares of a and of b, and the effective rows in each: (2, subsets, 2)."""
        overlap, squares, multiples = (
            self.step.sums.overlap,
            self.step.sums.squares,
            self.row_multiples,
        )
        totals = np.array([self.subsets.total(multiples * each) for each in (overlap.a, overlap.b)])
        squared = np.array(
            [self.subsets.total(multiples**2 * each) for each in (squares.aa, squares.bb)]
        )
        return squared, effective_size(totals, squared)

    @cached_property
    def _information_shares(self) -> Floats:
        """(strata, 2). Sides are pooled by these, so that one heavy row cannot drag a rate."""
        overlap = self.step.sums.overlap
        information = quotient(overlap.curvature**2, overlap.noise)
        return quotient(information, information.sum(1, keepdims=True))

    @cached_property
    def _level(self) -> Floats:
        """The curvature that the stratum's total implies, over that of its pi: (strata,)."""
        overlap = self.step.sums.overlap
        pooled = quotient(self._information_shares, overlap.curvature)
        return (pooled * overlap.a).sum(1) * (pooled * overlap.b).sum(1)

    @cached_property
    def _rate(self) -> Floats:
        counts = self.step.sums.counts
        rate = (self._information_shares * quotient(counts.total, counts.weight)).sum(1)
        return self.subsets.total(self.shares * rate)


def _inside(share: Floats) -> Floats:
    return share.clip(LEAST_SHARE, 1 - LEAST_SHARE)[:, None]


def _cell(row: Floats, column: Floats, psi: Floats) -> Floats:
    """Solve x (1 - row - column + x) = psi (row - x)(column - x), without cancellation."""
    rest = 1 - row - column
    linear = rest + psi * (row + column)
    margins = row * (1 - row) + column * (1 - column)
    root = np.sqrt(rest**2 + 2 * psi * margins + (psi * (row - column)) ** 2)
    return np.where(
        linear > 0,
        quotient(2 * psi * row * column, linear + root),
        quotient(root - linear, 2 - 2 * psi),
    )
