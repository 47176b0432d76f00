"""Choosing each cell's penalty by cross-validation, with a fit for each fold and penalty.

The folds' fits start at the whole cell's fit with the same penalty. One pass there, summed fold by
fold, gives every training set its sums by subtraction.

They then race: a fit is refined only while it could change the winning penalty or its held-out
accuracy. With e the solver's forecast of its error, an unfinished fit already brackets its part:

    correct +/- the weight of the held-out rows with |x'b| < SAFETY e |x|
    loss    +/- SAFETY e |the held-out gradient|

A penalty is out once another beats it at every value in their brackets. The outcome is that of
finished fits, which would add about a tenth to the time of a whole job.
"""

from typing import NamedTuple

import numpy as np

from sddist.numerics.arrays import each_array, pick
from sddist.numerics.newton import MAX_ROUNDS, Search
from sddist.numerics.problems import Problems, grid, ridge_problems
from sddist.numerics.rows import HESSIAN, ChosenRows, Flags, Floats, Integers, Sums, ask
from sddist.numerics.steps import MANY_TERMS, Shared

MOST_TERMS = 250  # with more, a matrix for each fit is too much to send between workers
TIE = 1e-11  # values this close, relatively, differ by rounding alone
SAFETY = 5.0  # a row's log-odds typically has a tenth of e |x| left to move
# While a step moves the log-odds of the cell's longest row further than this, no forecast holds:
# the row's own curvature may hide how far the fit has to go.
LONGEST_FORECAST_STEP = 0.1
FINISHED_ERROR = 1e-6  # in the same log-odds


class Winners(NamedTuple):
    """One entry for each cell."""

    fit: Integers  # the place in the path of its best penalty
    sums: Sums  # of the whole cell there, with Hessians
    correct: Floats  # the held-out weight that it predicts correctly
    converged: Flags


class _Shape(NamedTuple):
    """The order of the folds' fits."""

    cells: int
    folds: int
    penalties: int


class _Brackets(NamedTuple):
    """What finished fits would give on their held-out rows, to within these doubts."""

    correct: Floats
    correct_doubt: Floats
    loss: Floats
    loss_doubt: Floats


def cross_validate(
    rows: ChosenRows,
    path: Problems,
    points: Floats,
    sizes: Integers,
    longest: Floats,
    folds: int,
    by_accuracy: bool,
) -> Winners:
    """Find each cell's most accurate penalty, with ties to the least loss, or just the least loss.

    path, points: each cell's fit at each penalty. sizes: (cells,), in rows. longest: (cells,), no
    less than any row's |x|.
    """
    shape = _Shape(len(sizes), folds, len(points) // len(sizes))
    search, whole = _start(rows, path, points, shape, sizes)
    winner, correct, converged = _race(rows, search, shape, longest, by_accuracy)
    fit = np.arange(shape.cells) * shape.penalties + winner
    return Winners(fit, pick(whole, fit), correct, converged)


def has_own_hessians(terms: int, sizes: Integers) -> Flags:
    """Whether a Hessian for each of a cell's fits pays. A batch has them if all its cells do."""
    return (terms <= MANY_TERMS) | ((terms <= MOST_TERMS) & (sizes >= terms**2))


def first_least(values: Floats) -> Integers:
    """Return the column of each row's smallest value, the first on a tie."""
    least = values.min(1, keepdims=True)
    first: Integers = (values <= least + TIE * np.abs(least)).argmax(1)
    return first


def _start(
    rows: ChosenRows, path: Problems, points: Floats, shape: _Shape, sizes: Integers
) -> tuple[Search, Sums]:
    """Return the folds' fits, and the whole cells' sums along the path."""
    cell, fold, penalty = grid(*shape)
    on_path, terms = cell * shape.penalties + penalty, points.shape[1]
    problems = ridge_problems(path.cell[on_path], path.penalty[on_path], terms, -(fold + 1))
    start = points.take(on_path, 0)
    held_out = ask(problems.cell, start, HESSIAN, fold + 1)
    if has_own_hessians(terms, sizes).all():
        training, whole = _training_and_whole(rows(held_out), shape)
        return Search(rows, problems, start, training), whole

    # A matrix for each fit would cost more than its rows do, so the folds share their cell's. That
    # would hide a rare level which one fold holds most of, so each scales it to its own diagonal.
    is_middle = penalty == shape.penalties // 2
    by_fold = rows(held_out._replace(matrix=HESSIAN * is_middle))
    curvature = by_fold.matrix.diagonal(0, 1, 2).reshape(shape.cells, shape.folds, terms)
    trained_share = 1 - curvature / (curvature.sum(1, keepdims=True) + 1e-300)
    hessians = rows(ask(path.cell, points, HESSIAN)).matrix
    shared = Shared(on_path, hessians.diagonal(0, 1, 2)[on_path] * trained_share[cell, fold])
    training, whole = _training_and_whole(by_fold._replace(matrix=np.zeros(len(start))), shape)
    search = Search(rows, problems, start, training._replace(matrix=hessians), shared=shared)
    return search, whole._replace(matrix=hessians)


def _training_and_whole(held_out: Sums, shape: _Shape) -> tuple[Sums, Sums]:
    """Turn each fold's sums into those of the other folds, in place, and of all."""
    by_fold = each_array(lambda sums: sums.reshape(*shape, *sums.shape[1:]), held_out)
    whole = each_array(lambda sums: sums.sum(1, keepdims=True), by_fold)
    training = each_array(lambda total, own: np.subtract(total, own, out=own), whole, by_fold)

    def flattened(sums: Floats) -> Floats:
        return sums.reshape(-1, *sums.shape[len(shape) :])

    return each_array(flattened, training), each_array(flattened, whole)


def _race(
    rows: ChosenRows, search: Search, shape: _Shape, longest: Floats, by_accuracy: bool
) -> tuple[Integers, Floats, Flags]:
    """Return each cell's winning penalty, its held-out weight correct, and whether it is sure."""
    brackets = np.zeros((len(_Brackets._fields), *shape))
    of_fits = _Brackets(*brackets)  # views, which follow the updates
    wanted = np.ones(shape, bool)
    longest = longest.repeat(shape.folds * shape.penalties)
    for _ in range(MAX_ROUNDS):
        fits = np.flatnonzero(wanted)
        search.advance(fits)
        brackets[:, wanted] = _held_out(rows, search, fits, longest[fits])
        totals = _Brackets(*brackets.sum(2))  # (cells, penalties)
        zero = np.zeros_like(totals.loss)
        scores = totals if by_accuracy else totals._replace(correct=zero, correct_doubt=zero)
        running = ~_beaten(scores)

        # Counts come first, and first those that may pass the best guess. Losses settle their ties.
        best_guess = scores.correct.max(1, keepdims=True) * (1 - TIE)
        may_lead = running & (scores.correct + scores.correct_doubt >= best_guess)
        uncounted = may_lead[:, None] & (of_fits.correct_doubt > 0)
        is_tied = (running.sum(1) > 1) & ~uncounted.any((1, 2))
        unsettled = (running & is_tied[:, None])[:, None] & (of_fits.loss_doubt > 0)
        wanted = uncounted | unsettled
        if not wanted.any():
            break
    winner = first_least(np.where(running, totals.loss, np.inf))
    return winner, totals.correct[np.arange(shape.cells), winner], wanted.sum((1, 2)) == 0


def _held_out(rows: ChosenRows, search: Search, fits: Integers, longest: Floats) -> Floats:
    """Return the fields of `_Brackets`: (4, fits).

    A fit that has no forecast yet is not tried, and its doubts are infinite.
    """
    is_finished = search.error[fits] * longest <= FINISHED_ERROR
    is_steady = (search.last.size[fits] * longest <= LONGEST_FORECAST_STEP) & ~search.stale[fits]
    has_forecast = is_finished | is_steady
    margin = np.where(is_finished, 0.0, SAFETY * search.error[fits])[has_forecast]
    tried = fits[has_forecast]
    cell, fold = search.problems.cell[tried], -search.problems.fold[tried]
    answers = rows.classify(ask(cell, search.estimate.take(tried, 0), fold=fold), margin)
    loss_doubt = margin * np.linalg.norm(answers.sums.gradient, axis=1)
    brackets = np.tile([[0.0], [np.inf]], (2, len(fits)))
    brackets[:, has_forecast] = answers.correct, answers.borderline, answers.sums.loss, loss_doubt
    return brackets


def _beaten(totals: _Brackets) -> Flags:
    """Return which penalties are sure to lose to some other: (cells, penalties)."""
    correct, correct_doubt, loss, loss_doubt = totals
    lead = (correct - correct_doubt)[:, :, None] - (correct + correct_doubt)[:, None]
    tie = TIE * correct[:, :, None]
    has_less_loss = (loss + loss_doubt)[:, :, None] * (1 + TIE) < (loss - loss_doubt)[:, None]
    return np.asarray(((lead > tie) | (lead >= -tie) & has_less_loss).any(1))
