"""What `check` suggests of a table in which nothing is wrong."""

import re
from collections.abc import Iterator

from sddist.design.records import Inventory
from sddist.notices import Notice, table
from sddist.notices.quoting import option
from sddist.spec.reading import Reading

_YEAR = re.compile(r"(?:FY ?)?(?:19|20)\d\d(?:\D.*)?")
_NAMES_ANOTHER_TIME = re.compile(r"(?i)birth|born|dob|yob|built|death|died")


def hints(inventory: Inventory, spec: Reading) -> Iterator[Notice]:
    if spec.period or spec.features is not None:
        return
    for name in _times(inventory):
        if not _NAMES_ANOTHER_TIME.search(name):
            yield table.period_hint(name, option("--period", name))
            return


def _times(inventory: Inventory) -> Iterator[str]:
    for feature in inventory.numeric:
        low, high = feature.minimum, feature.maximum
        are_years = low >= 1900 and high <= 2100 and low.is_integer() and high.is_integer()
        if low < high and (are_years or feature.date_format):
            yield feature.name
    for categorical in inventory.categorical:
        if categorical.levels[1:] and all(map(_YEAR.fullmatch, categorical.levels)):
            yield categorical.name
