"""Warnings about the adjustment, the weights for follow-up, and the explained split."""

from sddist.notices import notice
from sddist.notices.quoting import quoted


@notice
def lines_misfit(names: list[str]) -> str:
    return (
        f"Straight lines plainly misfit the risk, above all in {quoted(names)}. Where the groups' "
        "case mixes differ, that makes false gaps. Use --adjust flexible."
    )


@notice
def risk_unconverged() -> str:
    return (
        "A fit behind the flexible adjustment did not converge, so it may have missed some of the "
        "risk's shape. Look for a feature that all but determines the outcome, and compare the "
        "result with that of another --seed."
    )


@notice
def follow_up_unconverged() -> str:
    return (
        "The model of who is lost to follow-up did not converge, so its weights may be off. Look "
        "for a feature that all but determines the length of follow-up, and --exclude it."
    )


@notice
def nothing_to_explain_from(group: str) -> str:
    return (
        f"The gap of {quoted([group])} is not split among the features: in the sample that the "
        "split rests on, no location has both that group and the reference."
    )


@notice
def explained_unconverged(group: str) -> str:
    return (
        f"The fit that splits the gap of {quoted([group])} among the features did not converge, so "
        "its parts are rough. Look for a feature that all but determines the outcome."
    )
