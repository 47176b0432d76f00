"""Periods that would bend the trend."""

from collections.abc import Iterator

import numpy as np

from sddist.notices import Notice, doubts
from sddist.notices.quoting import option
from sddist.tables.parsing.cells import spell
from sddist.tables.profile.remedies import sql_name
from sddist.tables.records.inventory import Census

FAR_DEVIATIONS = 50  # median absolute deviations of the distinct periods, from their median


def far_period(census: Census) -> Iterator[Notice]:
    """Find codes such as 9999 or 0 among the years, and slips such as 2201."""
    column, periods = census.book.roles.period, np.array(census.inventory.periods)
    if column is None or not len(periods):
        return
    deviations = np.abs(periods - np.median(periods))
    is_far = deviations > FAR_DEVIATIONS * np.median(deviations)
    if not is_far.any():
        return
    far = list(map(spell, periods[is_far].tolist()))
    first, last = map(spell, periods[~is_far][[0, -1]].tolist())
    is_date = census.book.quantities[column].date_order
    period = f"year({sql_name(column)})" if is_date else sql_name(column)
    remedy = option("--where", f"{period} between {first} and {last}")
    yield doubts.far_period(column, far, [first, last], remedy)
