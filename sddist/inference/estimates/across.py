"""One parameter across one group's locations: its shrunken values, and who is unlike the rest."""

from typing import NamedTuple

import numpy as np

from sddist.inference.estimates.chunks import chunks
from sddist.inference.estimates.heterogeneity import parameters_differ
from sddist.inference.estimates.like_places import Centres, Descriptors
from sddist.inference.estimates.shrinkage import Posterior, shrink
from sddist.inference.evidence.odds import Parameter
from sddist.inference.likelihood_ratio import p_value_against
from sddist.inference.significance import variance_of_t
from sddist.numerics.arrays import pick
from sddist.numerics.rows import Floats

NUMBERS_EACH = 50  # of a location, while its interval is found


class Across(NamedTuple):
    posterior: Posterior
    interval: Floats  # (n, 3): the posterior mean, and the central 95%
    typical: Centres  # the typical location's value, as the others imply it
    typical_p: Floats  # (n,): the test of that value, on the location's own rows
    differ_p: float  # the test of one value everywhere
    converged: bool


def across_locations(
    parameter: Parameter, descriptors: Descriptors, cross_location_effect: float
) -> Across:
    """The typical value is the centre of a prior without descriptors.

    The mixture takes outliers into its wide components, so gaps that all go one way do not pull it.
    """
    count = len(parameter.freedom)
    likelihoods = parameter.likelihood.discounted(variance_of_t(parameter.freedom))
    like = shrink(likelihoods, descriptors)
    plain = shrink(likelihoods, Descriptors.none(count))
    typical = plain.posterior.centres
    typical = typical._replace(variance=cross_location_effect * typical.variance)

    cuts = chunks(count, NUMBERS_EACH)
    arguments = (
        [pick(value, cut) for cut in cuts] for value in (like.posterior, parameter, typical)
    )
    interval, typical_p = map(np.concatenate, zip(*map(_read_off, *arguments), strict=True))
    differ_p = parameters_differ(likelihoods, typical_p)
    converged = like.converged and plain.converged
    return Across(like.posterior, interval, typical, typical_p, differ_p, converged)


def _read_off(
    posterior: Posterior, parameter: Parameter, typical: Centres
) -> tuple[Floats, Floats]:
    return posterior.interval(), p_value_against(parameter.likelihood, *typical, parameter.freedom)
