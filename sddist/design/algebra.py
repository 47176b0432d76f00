"""Products with the design matrix X, (rows, terms), which `Rows` holds in a compact form."""

import numpy as np

from sddist.design.block import WHOLE_TABLE, Block, add_by
from sddist.numerics.rows import MOMENTS, Floats, Integers, Rows, ask


def times(rows: Rows, coefficients: Floats) -> Floats:
    """Return X B. coefficients: (terms,) or (terms, k)."""
    product: Floats = rows.numeric @ coefficients[1 : 1 + rows.numeric.shape[1]]
    product += coefficients[0]
    of_code = coefficients.copy()
    of_code[0] = 0.0  # code 0 is the omitted level
    for codes in rows.codes.T:
        product += of_code.take(codes, axis=0)
    return product


def sums_by(rows: Rows, values: Floats, label: Integers, labels: int, terms: int) -> Floats:
    """Return the sum of value times x over the rows with each label: (labels, terms)."""
    sums = np.zeros((labels, terms))
    for codes in rows.codes.T:
        sums += np.bincount(label * terms + codes, values, sums.size).reshape(sums.shape)
    sums[:, 0] = add_by(label, values, labels)
    sums[:, 1 : 1 + rows.numeric.shape[1]] = add_by(label, rows.numeric, labels, weight=values)
    return sums


def gram(rows: Rows, values: Floats, terms: int) -> Floats:
    """Return X' diag(values) X."""
    evaluate = Block.whole(rows._replace(sample_weight=values)).select(WHOLE_TABLE)
    return evaluate(ask(np.zeros(1, np.int64), np.zeros((1, terms)), MOMENTS)).matrix[0]
