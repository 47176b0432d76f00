"""Notices about the figures over the whole table."""

from sddist.notices import notice


@notice
def overall_not_converged(group: str, step: str) -> str:
    return (
        f"The overall fit for {group!r} did not converge at the step {step!r}, so its figures are "
        "left blank. Look for extreme weights, and for a feature that all but determines the "
        "outcome or the group: sddist check shows both."
    )


@notice
def no_common_trend(group: str) -> str:
    return (
        f"There is no overall trend for {group!r}. A trend comes from change within locations, and "
        "too few of them have both groups, with outcomes that vary, in more than one period."
    )


@notice
def few_like_rows(group: str, effective_rows: int | None, rows: int | None) -> str:
    worth = "" if rows is None else f" Its {rows:,} rows count as about {effective_rows:,}."
    return (
        f"Few rows of the reference are like those of {group!r}, so the adjusted gap is unsure."
        f"{worth} To compare like with like, keep the rows in which the groups overlap, with "
        "--where. Do not drop the feature that parts them."
    )
