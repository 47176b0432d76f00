"""Doubts: signs in a table that the answer would be wrong. Each gives its evidence and its remedy.

A doubt ends the run, unless --accept names its code. It is then a warning.
"""

from collections.abc import Mapping, Sequence

from sddist.notices import Notice, notice
from sddist.notices.quoting import option, quoted
from sddist.notices.table import NAMED, features_that


def with_way_out(doubt: Notice) -> str:
    return f"{doubt} To go on all the same, add --accept {doubt.code}."


def _exclude(names: Sequence[str]) -> str:
    return f"Leave {'them' if names[1:] else 'it'} out with {option('--exclude', ','.join(names))}"


@notice
def repeated_rows(
    share: float | None, differing: Sequence[str], locations: Sequence[str], remedy: str | None
) -> str:
    """`differing` are the columns in which the copies differ, and `locations` those concerned."""
    how_many = "Many" if share is None else f"About {share:.0%}"
    where = f" in {quoted(locations)}" if locations else ""
    but_for = f" but for {quoted(differing)}" if differing else ""
    mend = (
        f"If they are of one person or case, add {remedy}."
        if remedy
        else "Remove the copies from the input, and see that no two files overlap. If they are "
        "one person's rows, name the column that identifies people as the unit."
    )
    return (
        f"{how_many} of the rows{where} repeat another row{but_for}, outcome included, which is "
        f"far beyond chance. Counted as new evidence, they make noise look like a gap. {mend}"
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
    found = "; ".join(
        f"{quoted(label or '(blank)' for label in labels)} in {name!r}"
        for name, labels in totals.items()
    )
    return (
        f"Some rows are totals: the counts of {found} are the sums of other levels' counts, in "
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
def unnamed_weight(names: Sequence[str]) -> str:
    first, *others = names
    rest = f" {option('--exclude', ','.join(others))}" if others else ""
    return (
        f"{features_that(names, 'is', 'are')} named like a survey's weight, and no weight is "
        "given. The figures would then describe the sample, and not the population. Add "
        f"{option('--weight', first)}{rest}."
    )


@notice
def rounded_codes(examples: Mapping[str, str]) -> str:
    found = "; ".join(f"{name!r} has {code!r}" for name, code in examples.items())
    return (
        f"Some codes are in scientific notation: {found}. A spreadsheet rounds long codes so, and "
        "different ones then become the same. Export the file again with that column as text."
    )


@notice
def censoring_flag(column: str, events: Sequence[str], others: Sequence[str]) -> str:
    remedy = " ".join(option("--positive", value) for value in others)
    return (
        f"The outcome {column!r} is named like a censoring flag, in which {quoted(events)} means "
        f"that the event was not seen, yet that value would count as the event. Add {remedy}."
    )


@notice
def far_period(column: str, far: Sequence[str], usual: Sequence[str], remedy: str) -> str:
    return (
        f"The period {column!r} has {', '.join(far[:NAMED])}, far from the rest, which run from "
        f"{usual[0]} to {usual[1]}. A few such rows would decide the trend. If they are mistakes, "
        f"or stand for an unknown period, add {remedy}."
    )


@notice
def feature_tells_group(names: Sequence[str]) -> str:
    return (
        f"{features_that(names, 'all but determines', 'all but determine')} the group. The groups "
        f"then have hardly any comparable rows, and the gap is adjusted away. {_exclude(names)}."
    )


@notice
def feature_tells_outcome(names: Sequence[str], by_absence: Sequence[str]) -> str:
    """`by_absence` are those of the names whose being missing is enough."""
    absence = ""
    if by_absence:
        which = "" if len(by_absence) == len(names) else f", {quoted(by_absence, NAMED)}"
        absence = f"{which} by being missing"
    return (
        f"{features_that(names, 'all but determines', 'all but determine')} the outcome{absence}. "
        "That may be the real rule, but what is known only after the outcome, or is computed from "
        f"it, hides any gap. {_exclude(names)}."
    )


@notice
def feature_tells_follow_up(names: Sequence[str]) -> str:
    return (
        f"{features_that(names, 'tells', 'tell')} how long a row was followed, as a date of entry "
        "does: at some values, hardly a row reached the horizon. Only their events would count, "
        f"which raises the rates and distorts the gap. {_exclude(names)}, or use a shorter "
        "--horizon, or keep only the rows that entered in time with --where."
    )
