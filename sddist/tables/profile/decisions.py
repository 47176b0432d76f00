"""From the profile of a whole table to its codebook, or to all the reasons why it has none."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from sddist.errors import InputError
from sddist.spec import PAIR
from sddist.spec.reading import Reading
from sddist.tables import limits
from sddist.tables.parsing.labels import Labels
from sddist.tables.parsing.quantities import Quantity
from sddist.tables.profile.codebook import Codebook
from sddist.tables.profile.columns import ColumnProfile
from sddist.tables.profile.crosstabs import PlaceValues
from sddist.tables.profile.doubts import doubts_of_names
from sddist.tables.profile.features import FeatureJudge, refuse_feature_early
from sddist.tables.profile.identities import (
    choose_groups,
    groups_and_rows,
    labels_of,
    location_names,
    marked_labels,
)
from sddist.tables.profile.measures import (
    check_amount,
    check_measure,
    decide_period,
    refuse_negatives,
)
from sddist.tables.profile.notation import Notation
from sddist.tables.profile.outcome import Outcome, decide_outcome
from sddist.tables.profile.refusals import Refusals
from sddist.tables.profile.spare import Original, find_spare
from sddist.tables.profile.table import Profile
from sddist.tables.study.roles import Roles


def refuse_early(sample: Profile, roles: Roles, spec: Reading) -> None:
    """Refuse what some of the rows prove, whatever the others hold."""
    columns, refusals = sample.columns, Refusals()
    with refusals.noted():
        decide_outcome(roles, columns, spec, complete=False)
    with refusals.noted():
        labels_of(columns[roles.group], roles, "group", limits.GROUPS)
    for name, role in roles.measured.items():
        with refusals.noted():
            check_measure(role, name, columns[name])
    for name in roles.features:
        if (
            sample.crosstabs.by_location.get(name, ()) is None
        ):  # or else it may yet prove to describe the location
            with refusals.noted():
                refuse_feature_early(name, columns[name], roles, spec)
    refusals.raise_all()


def decide(
    profile: Profile, roles: Roles, spec: Reading, source: str, hints_decimal_comma: bool
) -> Codebook:
    _refuse_empty(profile, roles, source)
    columns = {name: column.settled() for name, column in profile.columns.items()}
    measured = {*roles.measured, *roles.features, *roles.peers} - roles.categorical
    notation = Notation.of([columns[name] for name in measured], spec, hints_decimal_comma)
    refusals = Refusals()

    def refuse_blank(role: str, labels: Labels) -> None:
        if not labels.names:
            raise InputError(
                f"{source} has no usable rows: column {roles.named[role]!r} is missing in all "
                f"{profile.rows:,}. Check --{role} and --na."
            )

    locations = strata = names = None
    with refusals.noted():
        locations = labels_of(columns[roles.location], roles, "location", limits.LOCATIONS)
        refuse_blank("location", locations)
        names = location_names(profile, locations, roles)
    with refusals.noted():
        groups, rows = groups_and_rows(profile, roles)
        refuse_blank("group", groups)
        compared = choose_groups(groups, rows, roles, spec, source)
        _check_cells(len(locations.names) if locations else 0, len(compared), roles, source)
    if roles.strata:
        with refusals.noted():
            strata = labels_of(profile.strata, roles, "strata", limits.LOCATIONS)
    outcome: Outcome | None = None
    with refusals.noted():
        outcome = decide_outcome(roles, columns, spec, complete=True)
        refuse_blank("outcome", outcome.labels)
    quantities = _quantities(columns, roles, notation, refusals)
    for pair, excess in profile.excess.items():
        with refusals.noted():
            excess.refuse(*pair, quantities, roles)

    repeating = find_spare(profile.crosstabs, columns, roles, outcome, notation, spec)
    spare = _left_out(repeating, spec)
    roles = roles.without(spare)
    judge = FeatureJudge(roles, notation, spec)
    features, peers = judge.features(columns, refusals), judge.peers(columns, refusals)
    doubts = tuple(doubts_of_names(profile.rounded, roles, outcome, spec))
    refusals.raise_all(doubt for doubt in doubts if doubt.code not in spec.accept)

    assert locations and outcome
    if roles.column_groups:  # each stored row holds one for every group
        counts = tuple(rows * len(roles.column_groups) for rows in locations.counts)
        locations = replace(locations, counts=counts)
    book = Codebook(
        roles=roles,
        locations=locations,
        location_names=names,
        groups=groups,
        compared=compared,
        outcome=outcome,
        strata=strata,
        quantities=quantities
        | {n: how for n, how in features.items() if isinstance(how, Quantity)},
        categorical={name: how for name, how in features.items() if isinstance(how, Labels)},
        peers=peers,
        horizon=spec.horizon,
        drops_missing=spec.missing == "drop",
        spare=spare,
        doubts=doubts,
        copies={name: original for name, original in repeating.items() if name not in spare},
        place_values={
            name: PlaceValues.of(crosstab, name, roles)
            for name, crosstab in profile.crosstabs.by_location.items()
            if crosstab
        },
        marked=marked_labels(profile, roles),
        warnings=tuple(judge.warnings()),
    )
    check_terms(book.terms, source)
    return book


def _quantities(
    columns: Mapping[str, ColumnProfile], roles: Roles, notation: Notation, refusals: Refusals
) -> dict[str, Quantity]:
    """Decide how to read the roles that numbers play."""
    quantities = {}
    for name, role in roles.measured.items():
        with refusals.noted():
            if role == "amount":
                check_amount(name, columns[name])
            quantities[name] = notation.quantity(name, columns[name], roles, role)
        with refusals.noted():
            refuse_negatives(role, name, columns[name])
        with refusals.noted():
            check_measure(role, name, columns[name])
    if name := roles.period or "":
        with refusals.noted():
            quantities[name] = decide_period(name, columns[name], roles, notation)
    return quantities


def _left_out(repeating: dict[str, Original], spec: Reading) -> dict[str, Original]:
    """Return the spare columns that are no features. The others become doubts, or warnings.

    A column that describes the place is left out even if it is named: the groups are compared
    within places, where it has nothing to adjust.
    """
    if spec.features is None and spec.group != PAIR["group"]:
        return repeating
    return {name: original for name, original in repeating.items() if original == "location"}


def _check_cells(locations: int, groups: int, roles: Roles, source: str) -> None:
    if locations * groups > limits.CELLS:
        raise InputError(
            f"{source}: {locations:,} locations in {roles.location!r} times {groups} groups in "
            f"{roles.group!r} is past the limit of {limits.CELLS:,}. Choose fewer groups with "
            "--versus."
        )


def _refuse_empty(profile: Profile, roles: Roles, source: str) -> None:
    if profile.rows:
        return
    if dropping := [place for place, rows in profile.filtered.items() if rows]:
        rows = profile.filtered[max(dropping)]
        raise InputError(
            f"{source}: {roles.expressions.filters[max(dropping)].given} keeps none of {rows:,} "
            "rows. Text must match in letter case too; sddist check shows each column's values."
        )
    raise InputError(f"{source} has a header but no usable rows.")


def check_terms(terms: dict[str, int], source: str) -> None:
    total = 1 + sum(terms.values())
    if total > limits.TERMS:
        largest = ", ".join(f"{name!r} has {n}" for name, n in Counter(terms).most_common(3))
        raise InputError(
            f"{source}: the features make {total:,} terms, past the limit of {limits.TERMS}: "
            f"{largest}. Leave some out with --exclude or --features."
        )
