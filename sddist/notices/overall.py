"""Notices about the figures over the whole table."""

from sddist.notices import notice


@notice
def overall_not_converged(group: str, step: str) -> str:
    return (
        f"The overall fit for {group!r} did not converge at the step {step!r}, so its figures are "
        "left blank. Look for extreme weights, and for a feature that all but determines the "
        "outcome or the group: sddist check shows both."
    )
