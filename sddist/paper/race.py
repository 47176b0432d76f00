"""Cross-validation as a race: a fold's fit is refined only while it could change the outcome.

The outcome is the winning penalty and its held-out accuracy. With e the solver's forecast of its
error, an unfinished fit already brackets what it will add to them:

    correct +/- the weight of the held-out rows with |x'b| < REACH e |x|
    loss    +/- REACH e |the held-out gradient|

A penalty is out once another beats it at every value in their brackets. Most fits are then left
after a pass or two, and only those that decide a close race are finished.
"""

from typing import NamedTuple

import numpy as np

from sddist.numerics.newton import MAX_ROUNDS, Search
from sddist.numerics.rows import Flags, Floats, Integers, ask, dot
from sddist.paper.fold_fits import Shape

TIE = 1e-11  # values this close, relatively, differ by rounding alone
REACH = 5.0  # a row's log-odds typically has a tenth of e |x| left to move
# These two are in log-odds of the cell's longest row. While a step moves that further than ROUGH,
# no forecast holds: the row's own curvature may hide how far the fit has to go.
ROUGH, FINE = 0.1, 1e-6  # a fit with less error than FINE is finished


class Winners(NamedTuple):
    """Each is (cells,)."""

    penalty: Integers  # its place among the cell's
    correct: Floats  # the held-out weight that it predicts correctly
    converged: Flags


def race(search: Search, shape: Shape, longest: Floats, by_accuracy: bool) -> Winners:
    """Find each cell's most accurate penalty, with ties to the least loss, or just the least loss.

    The search's fits each leave out one fold, and run over `shape`: (cells, folds, penalties).
    longest: (cells,), no less than any row's |x|.
    """
    brackets, wanted = np.zeros((4, *shape)), np.ones(shape, bool)
    longest = longest.repeat(shape[1] * shape[2])
    for _ in range(MAX_ROUNDS):
        search.advance(fits := np.flatnonzero(wanted))
        brackets.reshape(4, -1)[:, fits] = _held_out(search, fits, longest[fits])
        correct, _, loss, slack = totals = np.einsum("bcfp->bcp", brackets)
        score, doubt = totals[:2] if by_accuracy else np.zeros((2, *loss.shape))
        running = ~_beaten(score, doubt, loss, slack)
        # Counts come first, and first those that may pass the best guess. Losses settle their ties.
        is_near = running & (score + doubt >= score.max(1, keepdims=True) * (1 - TIE))
        uncounted = is_near[:, None] & (brackets[1] > 0)
        is_tied = (running.sum(1) > 1) & ~uncounted.any((1, 2))
        wanted = uncounted | (running & is_tied[:, None])[:, None] & (brackets[3] > 0)
        if not wanted.any():
            break
    winner, unfinished = first_least(np.where(running, loss, np.inf)), wanted.sum((1, 2))
    return Winners(winner, correct[np.arange(len(winner)), winner], unfinished == 0)


def first_least(values: Floats) -> Integers:
    """Return the column of each row's smallest value, the first on a tie."""
    least = values.min(1, keepdims=True)
    first: Integers = (values <= least + TIE * np.abs(least)).argmax(1)
    return first


def _held_out(search: Search, fits: Integers, longest: Floats) -> Floats:
    """Return (4, fits): the weight predicted correctly, its doubt, the loss, and its doubt.

    A fit that has no forecast yet is not tried, and its doubts are infinite.
    """
    error = np.where(search.error[fits] * longest <= FINE, 0.0, search.error[fits])
    known = (error == 0) | (search.last.size[fits] * longest <= ROUGH) & ~search.stale[fits]
    fits, reach = fits[known], REACH * error[known]
    cell, left_out = search.problems.cell[fits], -search.problems.fold[fits]
    sums = search.evaluate(ask(cell, search.estimate.take(fits, 0), fold=left_out, margin=reach))
    slack = reach * np.sqrt(dot(sums.gradient, sums.gradient))
    brackets = np.tile([[0.0], [np.inf]], (2, len(known)))
    brackets[:, known] = sums.correct, sums.close, sums.loss, slack
    return brackets


def _beaten(correct: Floats, close: Floats, loss: Floats, slack: Floats) -> Flags:
    """Return which penalties are sure to lose to some other. Each is (cells, penalties)."""
    lead = (correct - close)[:, :, None] - (correct + close)[:, None]
    tie = TIE * correct[:, :, None]
    has_less_loss = (loss + slack)[:, :, None] * (1 + TIE) < (loss - slack)[:, None]
    return np.asarray(((lead > tie) | (lead >= -tie) & has_less_loss).any(1))
