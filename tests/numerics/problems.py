"""Small logistic problems, easy and awkward, as both a design matrix and kernel rows."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from sddist.numerics.rows import HESSIAN, Rows, ask
from sddist.numerics.sums import LocalRows
from sddist.paper.free import PENALTIES, fit_free

ONE = np.zeros(1, np.int64)
TROUBLES = ("none", "separated", "collinear", "constant", "absent level", "rare", "outlier")


class Problem(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    truth: np.ndarray
    rows: Rows

    @property
    def evaluate(self):
        return LocalRows.of(self.rows, np.array([[[0, len(self.y)]]]))

    def at(self, coefficients):
        return self.evaluate(ask(ONE, coefficients[None], HESSIAN))

    def free(self, select="accuracy", penalties=PENALTIES):
        start, folds = np.zeros_like(self.truth), int(self.rows.fold.max())
        return fit_free(
            self.evaluate,
            ONE,
            np.array([len(self.y)]),
            start[None],
            self.at(start),
            penalties,
            folds,
            select,
        )


def problem(
    seed,
    size=300,
    trouble="none",
    numeric=4,
    levels=(2, 3, 6),
    dense=2,
    weighted=False,
    strength=0.6,
):
    random = np.random.default_rng(seed)
    values = random.normal(size=(size, numeric))
    if trouble == "collinear":
        values[:, 1] = -2 * values[:, 0]
    if trouble == "constant":
        values[:, 1] = 1.7
    if trouble == "outlier":
        values[0] *= 300
    firsts = 1 + numeric + np.cumsum([0, *(count - 1 for count in levels)])
    level = random.integers(
        np.array(levels, int) - (trouble == "absent level"), size=(size, len(levels))
    )
    codes = np.where(level, firsts[:-1] + level - 1, 0).astype(np.uint16)
    x = np.zeros((size, firsts[-1]))
    np.put_along_axis(x, codes.astype(int), 1.0, axis=1)
    x[:, 0], x[:, 1 : 1 + numeric] = 1.0, values

    truth = random.normal(0, strength, x.shape[1])
    log_odds = x @ truth - 4 * (trouble == "rare")
    y = (
        log_odds > np.median(log_odds)
        if trouble == "separated"
        else random.random(size) < expit(log_odds)
    )
    y[1:3], y[3:5] = (y[1:3], y[3:5]) if trouble == "separated" else (True, False)
    weight = random.lognormal(size=size) if weighted else np.zeros(0)
    fold = (np.arange(size) % 10 + 1).astype(np.uint8)
    rows = Rows(values, codes, y.astype(np.uint8), weight, fold, dense, int(firsts[dense]))
    return Problem(x, y.astype(float), truth, rows)
