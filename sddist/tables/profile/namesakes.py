"""Signs that one label of the location stands for several places, such as two states' Lincoln."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from sddist.notices import Notice, table
from sddist.tables.parsing.labels import key
from sddist.tables.profile.codebook import Codebook
from sddist.tables.profile.crosstabs import Crosstabs
from sddist.tables.profile.spare import values_by_place

_NAMES_A_PLACE = re.compile(r"(?i)state|province|region|country|county|district|fips")
_CODE = r"[\W_]*(?:fips?|fp|icp|code|cd|id|no|num|number|name|abbr|abbrev)?\d*"
_NAMES_A_STATE = re.compile(rf"_?(?:state|st|province|prov){_CODE}|(?:fips|code)[\W_]*state")
_NAMES_A_COUNTY = re.compile(
    rf"_?(?:county|cnty|cty|co|district|dist|puma|tract|municipality){_CODE}|fips[\W_]*county"
)
SIZEABLE = 20  # rows of a location; fewer may share a value by chance
MOST_SPLIT = 1 / 3  # of the locations; about a quarter of US counties' names are in two states


def namesakes(crosstabs: Crosstabs, book: Codebook) -> Iterator[Notice]:
    """Give one warning at most, since a state's code and its name would say the same."""
    roles = book.roles
    names = [name for name in crosstabs.by_location if book.spare.get(name) in (None, "location")]
    for name in sorted(names, key=lambda name: not _NAMES_A_PLACE.search(name)):
        crosstab = crosstabs.by_location[name]
        may_be_place = name in book.categorical or name in book.spare or _NAMES_A_PLACE.search(name)
        if crosstab and may_be_place and len(crosstab) > len(book.locations.names):
            locations, location, value, count = values_by_place(crosstab, name, roles)
            values_held = np.bincount(location, minlength=len(locations))
            is_whole = (values_held[location] == 1) & (count >= SIZEABLE)
            split = np.flatnonzero(values_held > 1)
            if len(split) and _is_of_places(np.bincount(value[is_whole]), len(split)):
                codes = (book.locations.code(locations[one]) for one in split[: table.NAMED])
                named = [book.locations.names[code] for code in codes]
                yield table.location_in_two_places(roles.location, name, named, len(split))
                return
    # Where the same codes serve in every state, the rows look like those of any other feature.
    if _NAMES_A_COUNTY.fullmatch(key(roles.location)):
        for name in roles.features:
            if _NAMES_A_STATE.fullmatch(key(name)) and len(_values(name, crosstabs)) > 1:
                yield table.location_in_two_places(roles.location, name, [], 0)
                return


def _is_of_places(whole: NDArray[np.intp], split: int) -> bool:
    """`whole` counts, for each value of a column, the locations that have that value alone."""
    # A rare flag is constant within most locations too, but it is the same in them all.
    differs_by_place = whole.max(initial=0) < 0.9 * whole.sum()
    return bool(differs_by_place and split <= MOST_SPLIT * (split + whole.sum()))


def _values(name: str, crosstabs: Crosstabs) -> set[str]:
    return {key(entry[-1]) for entry in crosstabs.by_cell[name] or ()} - {""}
