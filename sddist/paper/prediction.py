"""Uses of the stored constrained models: they predict, and their differences explain `sdd`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from sddist.design.encoding import Encoding
from sddist.design.records import Records


def predict(
    records: Records,
    encoding: Encoding,
    fitted: pd.DataFrame,
    locations: Sequence[str],
    groups: Sequence[str],
) -> NDArray[np.float64]:
    """Return each row's chance of an event under its own cell's model (Eq. 2), or NaN if none."""
    # A last location and group of NaN coefficients answer for index -1, "not known".
    coefficients = np.full((len(locations) + 1, len(groups) + 1, len(encoding.terms)), np.nan)
    # A model's rows lie together, in the order of the terms.
    models = fitted.iloc[:: len(encoding.terms)]
    coefficients[
        pd.Index(locations).get_indexer(pd.Index(models["location"])),
        pd.Index(groups).get_indexer(pd.Index(models["group"])),
    ] = fitted["weight"].to_numpy().reshape(-1, len(encoding.terms))

    location, group = records.location, records.group
    log_odds = coefficients[location, group, 0]
    for term, values in enumerate(encoding.standardise(records.numeric).T, start=1):
        log_odds += coefficients[location, group, term] * values
    for terms in encoding.codes(records).T:
        log_odds += coefficients[location, group, terms] * (terms > 0)

    for feature, levels in zip(encoding.categorical, records.levels.T, strict=True):
        if feature.name in encoding.features:
            log_odds[~np.isin(levels, np.flatnonzero([*feature.counts, feature.missing]))] = np.nan
    for j in encoding.varying:
        if not encoding.numeric[j].missing:
            log_odds[np.isnan(records.numeric[:, j])] = np.nan
    return special.expit(log_odds)


def differences(models: pd.DataFrame, ranking: pd.DataFrame) -> pd.DataFrame:
    """Return the terms of Eq. 11 for each comparison that has an `sdd`."""
    fitted = models.loc[models["kind"] == "constrained", ["location", "group", "term", "weight"]]
    references = fitted.rename(columns={"group": "reference", "weight": "reference_weight"})
    scored = ranking.loc[ranking["sdd"].notna(), ["location", "group", "reference"]]
    both = scored.merge(fitted).merge(references)
    return both.assign(difference=both["weight"] - both["reference_weight"])
