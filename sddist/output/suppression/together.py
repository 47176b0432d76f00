"""What several results of the same places could reveal of each other.

One outcome's rows can be another's events: the searches among stops are the rows of a study of
what the searches found. Nothing records that, so it is assumed wherever the counts could bear it.
"""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from sddist.errors import InputError
from sddist.notices.quoting import quoted
from sddist.output.contents import Contents
from sddist.output.suppression.counts import KEY, Threshold
from sddist.output.upgrade import cells_of


def under_one_threshold(results: Sequence[Contents]) -> list[Contents]:
    """Give every result the largest threshold of any."""
    below = max(result.run["options"]["suppress_below"] or 0 for result in results) or None
    return [
        replace(each, run=each.run | {"options": each.run["options"] | {"suppress_below": below}})
        for each in results
    ]


def telling_cells(result: Contents, others: Sequence[Contents]) -> pd.DataFrame:
    """Return the locations and groups whose rows differ by a few from a count of another result.

    Those few are people whom one result has and the other lacks. If they are a hidden count, every
    figure that rests on the rest bears on it, so the results are refused.
    """
    own = _totals(result)["rows"].rename("own")
    telling = []
    for other in others:
        threshold = Threshold.of(other.run["options"])
        both = _totals(other).join(own, how="inner")
        # (cells, 3): by how many the other's rows, events and non-events differ from these rows
        counts = both[["rows", "events"]].assign(rest=both["rows"] - both["events"])
        apart = counts.sub(both["own"], axis="index")
        is_an_outcome = (apart["events"] == 0) | (apart["rest"] == 0)
        is_a_few_short = threshold.is_small(apart["rows"]) & ~threshold.is_small(both["own"])
        # Two counts often match by chance, so most of the cells must.
        if is_an_outcome.mean() > 1 / 2 and (reveals := is_an_outcome & is_a_few_short).any():
            raise _refusal(both.index[reveals].unique("location").tolist())
        is_near = threshold.is_small(apart.abs()).any(axis="columns") & (apart["rows"] > 0)
        telling.append(both[is_near].reset_index()[KEY])
    return pd.concat(telling)


def _totals(result: Contents) -> pd.DataFrame:
    return cells_of(result).groupby(KEY)[["rows", "events"]].sum()


def _refusal(locations: list[str]) -> InputError:
    return InputError(
        "These results cannot be drawn together safely. The rows of one are an outcome of another, "
        f"and would give away its hidden counts in {quoted(locations)}. Run the smaller study "
        "again, with a --where that leaves those locations out."
    )
