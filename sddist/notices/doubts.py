"""Doubts: signs in a table that the answer would be wrong. Each gives its evidence and its remedy.

A doubt ends the run, unless --accept names its code. It is then a warning.
"""

from collections.abc import Mapping, Sequence

from sddist.notices import Notice, notice
from sddist.notices.quoting import option, quoted
from sddist.notices.records import Evidence, Sign, against
from sddist.notices.table import NAMED, features_that


def with_way_out(doubt: Notice) -> str:
    return f"{doubt} To go on all the same, add --accept {doubt.code}."


def _exclude(names: Sequence[str]) -> str:
    return f"Leave {'them' if names[1:] else 'it'} out with {option('--exclude', ','.join(names))}"


@notice
def repeated_rows(
    share: float | None,
    differing: Sequence[str],
    locations: Sequence[str],
    remedy: str | None,
    inflation: float | None = None,
) -> str:
    """`differing` are the columns in which the copies differ, and `locations` those concerned."""
    how_many = "Many" if share is None else f"About {share:.0%}"
    where = f" in {quoted(locations)}" if locations else ""
    but_for = f" but for {quoted(differing)}" if differing else ""
    noise = f" The variance is {inflation:g} times what it seems." if inflation else ""
    unit = f"add {remedy}" if remedy else "name the column that identifies people as the unit"
    return (
        f"{how_many} of the rows{where} repeat another row{but_for}, which is far beyond chance, "
        "and such rows tend to share their outcome. Counted as new evidence, they make noise look "
        f"like a gap.{noise} If they are of one person or case, {unit}. If they are copies, remove "
        "them from the input, and see that no two files overlap."
    )


@notice
def total_rows(totals: Mapping[str, Sequence[str]], remedy: str | None) -> str:
    """Both are empty if the totals are in a column that is not read."""
    if remedy is None:
        return (
            "Some rows are totals: among rows with the same location, group and features, one is "
            "the sum of others, in events and in trials. The same people are then counted more "
            "than once. The column that marks them is not in use: run sddist check with it among "
            "the features to get the filter that drops them."
        )
    listed = "; ".join(
        f"{quoted(label or '(blank)' for label in labels)} in {name!r}"
        for name, labels in totals.items()
    )
    return (
        f"Some rows are totals: the counts of {listed} are the sums of other levels' counts, in "
        f"events and in trials. The same people are then counted more than once. Add {remedy}."
    )


@notice
def running_totals(
    column: str, rising_rows: int | None, falling_rows: int | None, remedy: str
) -> str:
    steps = "" if rising_rows is None else f" ({rising_rows:,} rises and {falling_rows:,} falls)"
    return (
        f"The events look like running totals: they all but never fall along {column!r}{steps}. "
        "Each event is then counted again at every later date. Keep the last date alone with "
        f"{remedy}, or put the differences between dates in the file."
    )


@notice
def suppressed_counts(
    column: str, least: int, near_rows: int | None, missing_rows: int | None
) -> str:
    near = "some" if near_rows is None else f"{near_rows:,}"
    missing = f", and {missing_rows:,} rows lack a count" if missing_rows else ""
    return (
        f"Small counts seem to have been withheld: no row has from 1 to {least - 1} events in "
        f"{column!r}, though {near} have {least} or just over{missing}. The cells that remain are "
        "those with many events, which raises the smaller group's rate. Get the table with wider "
        "bands, more years together or larger places, so that no count is withheld."
    )


@notice
def far_period(column: str, far: Sequence[str], usual: Sequence[str], remedy: str) -> str:
    return (
        f"The period {column!r} has {', '.join(far[:NAMED])}, far from the rest, which run from "
        f"{usual[0]} to {usual[1]}. A few such rows would decide the trend. If they are mistakes, "
        f"or stand for an unknown period, add {remedy}."
    )


@notice
def odd_period(
    column: str,
    periods: Sequence[str],
    worst: str,
    sign: Sign,
    own_share: float | None,
    is_unfinished: bool,
    remedy: str,
) -> str:
    listed = ", ".join(periods) if len(periods) <= NAMED else f"{periods[0]}, ..., {periods[-1]}"
    evidence = against(*sign, own_share, "the other periods'")
    if is_unfinished:
        harm = (
            "Cases that are still open do that, and a group whose cases take longer then seems to "
            "have a gap. Keep the settled periods with"
        )
    elif sign[0] in ("weight", "amount"):
        harm = "It seems to be on another scale, which would distort every figure. If so, add"
    else:
        harm = "A change in how records are kept would read as a change in the gap. If it is, add"
    there = f"in {worst}" if periods[1:] else "there"
    return (
        f"The records stand apart where {column!r} is {listed}: {there} the {evidence}. {harm} "
        f"{remedy}."
    )


def of_period(
    column: str,
    periods: list[str],
    worst: str,
    evidence: Evidence,
    is_unfinished: bool,
    remedy: str,
) -> Notice:
    return odd_period(
        column, periods, worst, evidence.shareable, evidence.own, is_unfinished, remedy
    )


@notice
def split_group(renamed: Mapping[str, str], by_period: bool, remedy: str | None) -> str:
    """Without a remedy, the table does not show which label goes with which."""
    where = "periods" if by_period else "locations"
    harm = f"so each figure would leave some {where} out"
    if remedy is None:
        return (
            f"Some groups seem to go by two labels: {quoted(renamed, NAMED)} are used only in the "
            f"{where} where {quoted(dict.fromkeys(renamed.values()), NAMED)} are not, {harm}. Look "
            "up which is which, and give each group one label with --derive."
        )
    pairs = "; ".join(f"{quoted([old])} and {quoted([new])}" for old, new in renamed.items())
    return (
        f"Two labels seem to be one group: {pairs}. Each is used only in the {where} where the "
        f"other is not, {harm}. If they are one, add {remedy}."
    )


@notice
def blank_feature(
    names: Sequence[str],
    blank_share: Sequence[float] | None,
    locations: Sequence[str],
    count: int,
    markers: Sequence[str] = (),
) -> str:
    """`locations` are some of the `count` whose own gaps the blanks would move. `markers` are the
    options that make blanks of the values that stand in for one.
    """
    stand_in = ", or have a value that stands for unknown" if markers else ""
    shares = " and ".join(f"{100 * share:.2g}%" for share in blank_share or ()) or "some"
    more = f" and {count - len(locations):,} more" if count > len(locations) else ""
    where = f", above all in {quoted(locations, NAMED)}{more}" if locations else ""
    return (
        f"{features_that(names, 'explains', 'explain')} part of the gap, but {shares} of the rows "
        f"lack {'them' if names[1:] else 'it'}{stand_in}{where}. What is blank cannot be held "
        "equal, so those rows keep that part, which is enough to move the finding. Compare the "
        f"complete rows with {' '.join([*markers, '--missing drop'])}."
    )


@notice
def feature_tells_follow_up(
    names: Sequence[str], periods: Sequence[str] = (), remedy: str = "--where"
) -> str:
    """`periods` are those that tell it too, and `remedy` keeps the others."""
    of_features = (
        f"{features_that(names, 'tells', 'tell')} how long a row was followed, as a date of entry "
        "does: at some values, hardly a row reached the horizon. "
        if names
        else ""
    )
    of_periods = f"Hardly a row of the period {', '.join(periods)} reached the horizon. "
    use = "Use" if periods else f"{_exclude(names)}, or use"
    return (
        f"{of_features}{of_periods if periods else ''}Only their events would count, which raises "
        f"the rates and distorts the gap. {use} a shorter --horizon, or keep only the rows that "
        f"entered in time with {remedy}."
    )
