"""The method done plainly and slowly, with scikit-learn and SciPy."""

import warnings

import numpy as np
from scipy import optimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

PENALTIES = 10.0 ** np.arange(-3, 4)


def free_fit(x, y, penalty, weight=None):
    """`x` has the intercept's column first, here and below."""
    model = LogisticRegression(C=1 / penalty, solver="newton-cholesky", tol=1e-13, max_iter=500)
    with warnings.catch_warnings(action="ignore"):
        model.fit(x[:, 1:], y, sample_weight=weight)
    return np.r_[model.intercept_, model.coef_[0]]


def log_loss(x, y, coefficients, weight=1.0):
    return np.sum(weight * np.logaddexp(0, (1 - 2.0 * y) * (x @ coefficients)))


def slope(x, y, coefficients, penalty, weight=1.0):
    return x.T @ (weight * (expit(x @ coefficients) - y)) + penalty * np.r_[0, coefficients[1:]]


def hessian(x, coefficients, penalty=0.0, weight=1.0):
    p = expit(x @ coefficients)
    return x.T @ (x * (weight * p * (1 - p))[:, None]) + penalty * np.diag(
        np.arange(len(coefficients)) > 0
    )


def box_fit(x, y, penalty, lower, upper):
    """L-BFGS-B, then Newton steps by bounded least squares, since it stops short of 1e-6."""
    coefficients = optimize.minimize(
        lambda w: (log_loss(x, y, w) + penalty * w[1:] @ w[1:] / 2, slope(x, y, w, penalty)),
        (lower + upper) / 2,
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds(lower, upper),
        options={"ftol": 1e-15, "gtol": 1e-9},
    ).x
    free = upper > lower
    for _ in range(3):
        root = np.linalg.cholesky(hessian(x, coefficients, penalty)[np.ix_(free, free)])
        target = -np.linalg.solve(root, slope(x, y, coefficients, penalty)[free])
        room = (lower - coefficients)[free], (upper - coefficients)[free]
        coefficients[free] += optimize.lsq_linear(root.T, target, room, method="bvls", tol=1e-14).x
    return coefficients


def accuracy(x, y, coefficients):
    return np.mean((x @ coefficients > 0) == y)


def cross_validation(x, y, fold, weight=None):
    """Return each penalty's held-out accuracy and log loss."""
    weight = np.ones(len(y)) if weight is None else weight
    correct, loss = np.zeros((2, len(PENALTIES)))
    for index, penalty in enumerate(PENALTIES):
        for held in (fold == number for number in np.unique(fold)):
            coefficients = free_fit(x[~held], y[~held], penalty, weight[~held])
            correct[index] += weight[held] @ ((x[held] @ coefficients > 0) == y[held])
            loss[index] += log_loss(x[held], y[held], coefficients, weight[held])
    return correct / weight.sum(), loss


def algorithm_1(x, y, base, penalty, cv_accuracy, tolerance):
    """Return the kept width and coefficients."""
    best, kept = 0.0, None
    for percent in range(1, 501):
        margin = percent / 100 * np.abs(base)
        coefficients = box_fit(x, y, penalty, base - margin, base + margin)
        reached = accuracy(x, y, coefficients)
        if (cv_accuracy - reached) / cv_accuracy <= tolerance + 1e-12 and reached > best:
            best, kept = reached, (percent / 100, coefficients)
        if kept and percent % 5 == 0:
            return kept
    return 5.0, coefficients


def design(table, terms):
    """Encode a table without missing values, from the terms' names alone."""
    columns = [np.ones(len(table))]
    for term in terms[1:]:
        name, is_level, level = term.partition("=")
        values = table[name]
        columns.append(
            values == level if is_level else (values - values.mean()) / values.std(ddof=0)
        )
    return np.column_stack(columns).astype(float)
