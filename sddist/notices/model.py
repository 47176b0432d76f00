"""Notices about the fits and the ranking. A location's note never holds a count."""

from sddist.notices import notice

NAMED = 3


def _verb(names: list[str], singular: str, plural: str) -> str:
    return plural if names[1:] else singular


@notice
def nothing_ranked(for_lack_of_units: bool) -> str:
    if for_lack_of_units:
        return "No location has enough units to be ranked. Use larger locations, or check --unit."
    return (
        "No location has enough rows and events in both groups to be ranked. Each that has both "
        "groups still gets an estimate and a test. For a ranking, use larger locations, or "
        "lower --min-rows and --min-events."
    )


@notice
def fits_failed(comparisons: int) -> str:
    return f"The fits failed for {comparisons:,} of the rows. Their notes say why."


@notice
def papers_fits_failed(comparisons: int) -> str:
    return (
        f"The paper's fits did not converge for {comparisons:,} of the rows, which have no sdd. "
        "Look for features with extreme values (sddist check shows their ranges), or fix a larger "
        "--penalty."
    )


@notice
def shrinkage_unsettled() -> str:
    return (
        "The fit of what like places show did not settle, so the shrunken estimates are rough. "
        "Each location's own ratio and its tests do not depend on it."
    )


@notice
def little_overlap(locations: int, first: list[str], feature: str) -> str:
    return (
        f"The groups' features hardly overlap in {locations:,} of the locations "
        f"({', '.join(first)}{', ...' * (locations > len(first))}), most often in {feature!r}. "
        "Scores and adjusted gaps there rest on few rows. Keep those that overlap, with --where."
    )


@notice
def groups_hardly_overlap(feature: str) -> str:
    return (
        f"The groups' features hardly overlap, above all in {feature!r}. Adjusted figures rest "
        "on few rows. Keep those that overlap, with --where."
    )


@notice
def first_band(percent: int) -> str:
    return (
        f"{percent}% of the cells stopped in Algorithm 1's first band, where noise alone reaches "
        "the largest possible sdd. This order says little: use --rank-by sdd_calibrated, or a "
        "smaller --tolerance."
    )


def _groups(names: list[str]) -> str:
    return f"{' and '.join(names)} {_verb(names, 'has', 'each have')}"


@notice
def group_absent(groups: list[str]) -> str:
    return f"{_groups(groups)} no usable rows here."


@notice
def rows_left_out(reason: str) -> str:
    return f"Rows here were left out: {reason}."


@notice
def too_few_rows(groups: list[str], least: int) -> str:
    return f"{_groups(groups)} fewer than {least} rows."


@notice
def too_few_shared_periods(least: int) -> str:
    return f"One group has fewer than {least} rows in the periods that have both."


@notice
def too_few_events(least: int) -> str:
    return f"Were the groups alike, one would expect under {least} rows of one outcome."


@notice
def ranked_by_test() -> str:
    return "Few events are expected here. It is ranked because the groups clearly differ."


@notice
def too_few_events_for_sdd(least: int) -> str:
    return (
        f"There is no sdd, since the paper's fits need {least} rows of each outcome in each group."
    )


@notice
def too_few_units(least: int) -> str:
    return f"The two groups' rows lie in fewer than {least} units."


@notice
def failed(error: str | None) -> str:
    return error or "A fit did not converge."


@notice
def apart(feature: str) -> str:
    return f"The groups hardly overlap, above all in {feature!r}."


@notice
def widest_box() -> str:
    return "No box met the tolerance, so sdd uses the widest, a = 5."


@notice
def no_sdd() -> str:
    return "The paper's fit did not converge, so there is no sdd."
