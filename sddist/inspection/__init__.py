"""All that can be said of a table before anything is fitted: its warnings, and its doubts.

Nothing here reads the table. It rests on what the two passes counted, on an excerpt of whole
locations that the second kept, and on the sample that the adjustment learns from.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sddist.design.records import Inventory, Records
from sddist.errors import InputError
from sddist.inspection.blanks import blank_feature
from sddist.inspection.cautions import cautions
from sddist.inspection.features import telling_features
from sddist.inspection.follow_up import feature_tells_follow_up
from sddist.inspection.labels import labels_of, split_group, split_labels
from sddist.inspection.margins import Margins
from sddist.inspection.periods import far_period, odd_period
from sddist.inspection.repeats import repeated_rows
from sddist.inspection.running import running_totals
from sddist.inspection.totals import total_rows
from sddist.inspection.withheld import suppressed_counts
from sddist.notices import Notice
from sddist.notices.doubts import with_way_out
from sddist.spec import PAIR
from sddist.spec.reading import DOUBTS, Reading
from sddist.tables.records.inventory import Census

# Two data sets may well differ in one feature, or follow an exact rule, as the paper's do.
ONLY_WARNINGS_OF_PAIRS = ("feature_tells_group", "feature_tells_outcome")


class Findings(NamedTuple):
    warnings: tuple[Notice, ...]  # with the doubts that were accepted
    doubts: tuple[Notice, ...]


def inspect_rows(census: Census, kept: Inventory, sample: Records, spec: Reading) -> Findings:
    """The census is of the table as it was read. The sample is of the rows that are `kept`."""
    book = census.book
    notices = [
        *book.warnings,
        *cautions(census, spec),
        *book.doubts,
        *repeated_rows(census, spec),
        *total_rows(census, spec),
        *running_totals(census),
        *suppressed_counts(census),
        *far_period(census),
        *_changes_of_records(census, kept, spec),
        *telling_features(census, sample),
        *feature_tells_follow_up(census, kept, sample),
        *blank_feature(census, kept, sample),
    ]
    accepted = {*spec.accept, *(ONLY_WARNINGS_OF_PAIRS if spec.group == PAIR["group"] else ())}
    stopping = set(DOUBTS) - accepted
    return Findings(
        warnings=tuple(notice for notice in notices if notice.code not in stopping),
        doubts=tuple(notice for notice in notices if notice.code in stopping),
    )


def _changes_of_records(census: Census, kept: Inventory, spec: Reading) -> Iterator[Notice]:
    """A group that is absent because it goes by another label is no oddity of its periods."""
    of_periods = Margins.of_periods(census, kept)
    in_periods = split_labels(of_periods, by_period=True) if of_periods else []
    yield from split_group(in_periods or split_labels(Margins.of_locations(census)), census, spec)
    if of_periods:
        yield from odd_period(of_periods, kept.periods, census.book, labels_of(in_periods))


def stop_on(doubts: Sequence[Notice], hides_counts: bool) -> None:
    if doubts:
        shown = (doubt.without_counts() if hides_counts else doubt for doubt in doubts)
        raise InputError("\n".join(map(with_way_out, shown)))
