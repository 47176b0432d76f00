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
        "too few of them have both groups, with both outcomes, in more than one period."
    )
