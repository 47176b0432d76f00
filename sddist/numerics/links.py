"""The model of an outcome y, given its linear predictor eta: all that depends on the link.

    yes or no    mean = expit(eta)    curvature = mean (1 - mean)    loss = log(1 + e^eta) - y eta
    an amount    mean = exp(eta)      curvature = mean               loss = e^eta - y eta

Both links are canonical, so the loss has the slope mean - y, and the curvature is both its second
derivative and the mean's first. The second loss is Poisson's, which fits the mean of any amount
that is zero or more, whatever its distribution (Gourieroux, Monfort and Trognon 1984).
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

Floats = NDArray[np.floating[Any]]
LARGEST_LOG_MEAN = 200.0  # keeps a wild trial step's loss finite, so that the solver can back off


class Link(ABC):
    @abstractmethod
    def mean(self, eta: Floats) -> Floats: ...

    @abstractmethod
    def predictor(self, mean: Floats) -> Floats:
        """Undo `mean`."""

    @abstractmethod
    def complement(self, outcome: NDArray[Any]) -> Floats:
        """Return what an outcome, or a mean, is set against in the ratio that exp(eta) is."""

    @abstractmethod
    def loss(self, outcome: NDArray[Any], eta: Floats) -> Floats: ...

    @abstractmethod
    def least_loss(self, outcome: NDArray[Any]) -> Floats:
        """Return the loss of a mean that is the outcome itself."""

    def curvature(self, mean: Floats) -> Floats:
        return mean * self.complement(mean)

    def residual(self, outcome: NDArray[Any], eta: Floats) -> Floats:
        return outcome - self.mean(eta)


@dataclass(frozen=True)
class Logit(Link):
    def mean(self, eta: Floats) -> Floats:
        with np.errstate(over="ignore"):  # which gives 0. This is expit, in a third of the time
            return 1 / (1 + np.exp(-eta))

    def predictor(self, mean: Floats) -> Floats:
        return special.logit(mean)

    def complement(self, outcome: NDArray[Any]) -> Floats:
        return 1.0 - outcome

    def loss(self, outcome: NDArray[Any], eta: Floats) -> Floats:
        # This is np.logaddexp(0, eta) - outcome * eta, in a third of the time.
        return np.maximum(eta, 0) + np.log1p(np.exp(-np.abs(eta))) - outcome * eta

    def least_loss(self, outcome: NDArray[Any]) -> Floats:
        return np.zeros(np.shape(outcome))


@dataclass(frozen=True)
class Log(Link):
    def mean(self, eta: Floats) -> Floats:
        return np.exp(np.minimum(eta, LARGEST_LOG_MEAN))

    def predictor(self, mean: Floats) -> Floats:
        return np.log(mean)

    def complement(self, outcome: NDArray[Any]) -> Floats:
        return np.ones(np.shape(outcome))

    def loss(self, outcome: NDArray[Any], eta: Floats) -> Floats:
        return self.mean(eta) - outcome * eta

    def least_loss(self, outcome: NDArray[Any]) -> Floats:
        return outcome - special.xlogy(outcome, outcome)


LOGIT, LOG = Logit(), Log()
