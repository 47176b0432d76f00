"""Notices about a table that can be read, but may not mean what its user thinks.

Those that can concern several columns take a mapping from each column to a few of its values.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from sddist.notices import notice
from sddist.notices.quoting import na_option, option, quoted

NAMED = 12  # values of one column that a notice holds

# By what a spare column says again.
SPARE_REASONS = {
    "location": "describes the location",
    "group": "is another coding of the group",
    "outcome": "is another coding of the outcome",
    "counts": "is another count, or is computed from the row's counts",
}

Values = Mapping[str, Sequence[Any]]


def _each(found: Values, counts: Mapping[str, int], show: Callable[[Any], str]) -> str:
    def listed(name: str) -> str:
        rest = counts[name] - len(found[name])
        return "; ".join(map(show, found[name])) + (f"; and {rest:,} more" if rest else "")

    return ". ".join(f"In {name!r}: {listed(name)}" for name in found)


def _some(values: Sequence[str], count: int) -> str:
    return quoted(values, NAMED) + (f" and {count - NAMED:,} more" if count > NAMED else "")


def _na_options(found: Values) -> str:
    return " ".join(na_option(name, value) for name in found for value in found[name])


def features_that(names: Iterable[str], one: str, many: str) -> str:
    names = list(names)
    return f"Features {quoted(names, NAMED)} {many}" if names[1:] else f"Feature {names[0]!r} {one}"


def _shares(group: str, reference: str, share: Any) -> str:
    if not share:
        return f"{group!r} against {reference!r}"
    return f"{share[0]:.0%} of {group!r} against {share[1]:.0%} of {reference!r}"


@notice
def spellings_merged(found: Values, counts: Mapping[str, int]) -> str:
    merges = _each(found, counts, lambda labels: f"{quoted(labels[1:])} as {quoted(labels[:1])}")
    return f"Merged spellings. {merges}."


@notice
def markers_kept(found: Values, counts: Mapping[str, int]) -> str:
    return (
        f"Some labels may mark a missing value, but each is kept as a label of its own. "
        f"{_each(found, counts, repr)}. If they do, add {_na_options(found)}."
    )


@notice
def labels_look_alike(found: Values, counts: Mapping[str, int]) -> str:
    return (
        f"Some labels look alike but are kept apart. {_each(found, counts, quoted)}. If they are "
        "one, spell them alike."
    )


@notice
def marker_removes_labels(found: Values, counts: Mapping[str, int]) -> str:
    example = next(iter(found.values()))[0]
    return (
        f"--na drops every row of a location or group. {_each(found, counts, repr)}. To mark "
        f"missing values in one column alone, write {na_option('COLUMN', example)}."
    )


@notice
def reference_says_unknown(reference: str, largest_other: str) -> str:
    """No run gives this, but a stored result may hold it, and is worded from its code."""
    return (
        f"The reference is {reference!r}, only because it is the largest group. Name a real one, "
        f"such as {option('--reference', largest_other)}."
    )


@notice
def numbers_mixed_with_text(found: Values) -> str:
    texts = quoted(examples[-1] for examples in found.values())
    return (
        f"{features_that(found, 'mixes', 'mix')} numbers and text, such as {texts}, so each "
        "value is a level. To use numbers, recode the text with --derive; to keep the levels, add "
        f"{option('--categorical', ','.join(found))}."
    )


@notice
def short_years(columns: Values) -> str:
    return (
        f"The years of two digits in {quoted(columns, NAMED)} were read as 1969 to 2068. Write "
        "them in full if any is earlier."
    )


@notice
def like_identifiers(columns: Values) -> str:
    return f"{features_that(columns, 'looks like an identifier', 'look like identifiers')}."


@notice
def leading_zeros(columns: Values) -> str:
    return (
        f"{features_that(columns, 'was', 'were')} read as numbers, though some have leading "
        f"zeros. If they are codes, add {option('--categorical', ','.join(columns))}."
    )


@notice
def far_values(found: Values, usual: Values, rows: int | None = 0) -> str:
    if rows is None:  # the values are those of single rows
        return f"Some values are far from the rest, in {quoted(found, NAMED)}."
    columns = "; ".join(
        f"{name!r} has {', '.join(far[:3])}{' and more' if far[3:] else ''} beside "
        + " to ".join(usual[name])
        for name, far in found.items()
    )
    # Scattered values are mistakes, which no list of markers covers.
    markers = {name: far if len(far) < NAMED else far[:1] for name, far in found.items()}
    return (
        f"Some values are far from the rest: {columns}. If they mark missing values or are "
        f"mistakes, add {_na_options(markers)}."
    )


@notice
def amounts_like_codes(column: str, codes: Sequence[str]) -> str:
    return (
        f"The amount {column!r} is {' or '.join(codes)} more often than all the values nearby, as "
        "a code would be. It counts in full in the means. If it marks a missing value, add "
        f"{_na_options({column: codes})}."
    )


@notice
def one_amount_decides(
    column: str, locations: Sequence[str], count: int, of_rows: Sequence[str] | None
) -> str:
    """`of_rows` are the largest of those rows' amounts."""
    if of_rows is None:
        return f"In some locations, one row's {column!r} is enough to make or hide a gap."
    return (
        f"In {_some(locations, count)}, one row's {column!r}, such as {of_rows[0]}, is enough to "
        "make or hide a gap. Look at those rows before naming a place. If they are mistakes, add "
        f"{_na_options({column: of_rows})}. If not, --derive can cap them."
    )


@notice
def blank_amounts(column: str, share: float | None, remedy: str) -> str:
    how_many = "some" if share is None else f"{share:.0%}"
    return (
        f"The amount {column!r} is never 0, but is blank in {how_many} of the rows, which are left "
        f"out. If a blank means none, add {remedy}."
    )


@notice
def labels_read_as_missing(found: Values) -> str:
    labels = "; ".join(f"{quoted(labels)} in {name!r}" for name, labels in found.items())
    return f"Some numbers were read as missing, because of their labels: {labels}."


@notice
def labels_read_as_numbers(found: Values) -> str:
    labels = "; ".join(f"{quoted(labels)} in {name!r}" for name, labels in found.items())
    return (
        f"Most values have no label, so the codes of these were read as numbers too: {labels}. "
        f"If they mark missing values, add {_na_options(found)}. For levels, use --categorical."
    )


@notice
def weights_like_counts(column: str) -> str:
    return (
        f"The weights in {column!r} look like counts of rows. A weight adds no precision, so if "
        f"they are, give {option('--count', column)} in its place."
    )


@notice
def one_heavy_weight(column: str, weight: float, group: str, location: str, share: Any) -> str:
    if share is None:
        return f"One row of {group!r} has much of that group's whole {column!r}."
    return (
        f"One row of {group!r}, in {location!r}, has a {column!r} of {weight:,.10g}, which is "
        f"{share:.0%} of that group's whole weight. If that marks a missing value or is a mistake, "
        f"add {na_option(column, repr(weight).removesuffix('.0'))}."
    )


@notice
def spare_columns(originals: Mapping[str, str]) -> str:
    named = list(originals.items())
    reasons = "; ".join(f"{name!r} {SPARE_REASONS[what]}" for name, what in named[:NAMED])
    more = f"; and {len(named) - NAMED:,} more" if named[NAMED:] else ""
    return f"Some columns are left out of the features: {reasons}{more}."


@notice
def constant_features(names: Sequence[str]) -> str:
    return f"{features_that(names, 'is constant, and is', 'are constant, and are')} left out."


@notice
def absence_tells_outcome(names: Sequence[str]) -> str:
    return (
        f"{features_that(names, 'tells', 'tell')} much of the outcome by being missing. What is "
        f"known only after the outcome hides any gap: consider "
        f"{option('--exclude', ','.join(names))}."
    )


@notice
def no_event_recorded(locations: Sequence[str], count: int, remedy: str) -> str:
    """No run gives this, but a stored result may hold it, and is worded from its code."""
    return (
        f"No event at all is recorded in {_some(locations, count)}, though the other locations' "
        "rate would give many. If the outcome is not recorded there, those rows dilute the overall "
        f"gap: leave them out with {remedy}."
    )


@notice
def replicate_weights(columns: Sequence[str], count: int) -> str:
    return (
        f"These look like replicate weights, and are not used: {_some(columns, count)}. Name "
        "any that are features in --features. A survey's design goes in --strata and --unit."
    )


@notice
def location_in_two_places(location: str, place: str, locations: Sequence[str], count: int) -> str:
    sign = (
        f"Each location has one {place!r}, but for {_some(locations, count)}"
        if count
        else f"The values of {location!r} repeat in more than one {place!r}"
    )
    return (
        f"{sign}. If different places share a name or a code, tell them apart with "
        f"{option('--location', f'{place},{location}')}."
    )


@notice
def strata_of_one_unit(strata: Sequence[str], count: int) -> str:
    return (
        f"A stratum with one unit has no variance of its own, and is centred on the grand mean: "
        f"{_some(strata, count)}. Merging each with a similar stratum gives better intervals."
    )


@notice
def one_period(column: str) -> str:
    return f"All usable rows have the same {column!r}, so there is no trend."


@notice
def few_followed(horizon: float, groups: Sequence[str], limit: float) -> str:
    return (
        f"Few rows are followed to the horizon of {horizon:g}: under {limit:.0%} of those without "
        f"an event, in {quoted(groups)}. They must stand in for all the others, so the figures "
        "are rough. Choose an earlier --horizon."
    )


@notice
def rows_left_out_unevenly(group: str, reference: str, share: Sequence[float] | None) -> str:
    shares = _shares(group, reference, share)
    return f"Rows were left out unevenly, which can bias the ranking: {shares}."


@notice
def features_missing_unevenly(
    groups: Mapping[str, str], reference: str, share: Mapping[str, Sequence[float]] | None
) -> str:
    """For each feature: the group that differs most, and its share and the reference's."""
    shares = (
        _shares(group, reference, share and share[name]) + (f" in {name!r}" * (len(groups) > 1))
        for name, group in list(groups.items())[:NAMED]
    )
    return (
        f"{features_that(groups, 'is', 'are')} missing unevenly, which can bias the ranking: "
        f"{'; '.join(shares)}."
    )
