"""The race must end as if every fold's fit had been finished, and with less work."""

import numpy as np
import pytest

from sddist.numerics.newton import Search
from sddist.paper import cross_validation
from tests.numerics.problems import TROUBLES, problem

SHAPES = {
    "narrow": {},
    "rare levels": {"levels": (2, 3, 30)},
    "many levels": {"levels": (2, 3, 20, 60)},
    "many numbers": {"numeric": 45, "strength": 0.2},
}


def finishing_every_fit(monkeypatch):
    monkeypatch.setattr(cross_validation, "LONGEST_FORECAST_STEP", 0.0)
    monkeypatch.setattr(cross_validation, "FINISHED_ERROR", 1e-10)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("select", ["accuracy", "log-loss"])
def test_the_winner_and_its_accuracy_are_those_of_finished_fits(shape, select, monkeypatch):
    cases = [
        problem(seed, 60 + 20 * seed, TROUBLES[seed % 7], weighted=seed % 3 == 0, **SHAPES[shape])
        for seed in range(28)
    ]
    raced = [case.free(select) for case in cases]
    finishing_every_fit(monkeypatch)
    for case, fit in zip(cases, raced, strict=True):
        expected = case.free(select)
        assert fit.converged[0]
        assert fit.penalty[0] == expected.penalty[0]
        assert fit.cv_accuracy[0] == pytest.approx(expected.cv_accuracy[0], abs=1e-12)


@pytest.mark.parametrize("seed", range(20))
def test_a_level_that_one_fold_holds_is_not_hidden_by_a_shared_hessian(seed, monkeypatch):
    case = problem(seed, size=600, levels=(2, 3, 45))
    codes, last = case.rows.codes[:, -1], len(case.truth) - 1
    codes[codes == last] = 0
    codes[[0, 10, 20]], case.rows.outcome[[0, 10, 20]] = last, (1, 1, 0)
    weakest = np.array([1e-3])
    fit = case.free(penalties=weakest)
    finishing_every_fit(monkeypatch)
    assert fit.cv_accuracy[0] == case.free(penalties=weakest).cv_accuracy[0]


def test_most_fits_are_left_unfinished(monkeypatch):
    advance, passes = Search.advance, []

    def counted(search, fits):
        passes.append(np.count_nonzero(search.problems.fold[fits]))
        advance(search, fits)

    monkeypatch.setattr(Search, "advance", counted)
    case = problem(0, size=1000)
    case.free()
    raced = sum(passes)
    finishing_every_fit(monkeypatch)
    case.free()
    assert 70 <= raced < (sum(passes) - raced) / 2
