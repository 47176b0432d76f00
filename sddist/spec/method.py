"""Options of the statistical method."""

from dataclasses import dataclass

from sddist.spec.option import option


@dataclass(frozen=True, kw_only=True)
class Method:
    adjust: str = option(
        "flexible",
        "Whether risk may be any shape in the features. It never changes sdd.",
        choices=("flexible", "linear"),
    )
    min_rows: int = option(30, "Rows that both cells need.", kind=int, least=2)
    min_events: int = option(
        5,
        "Rows of each outcome that both cells must expect, were the groups alike.",
        kind=int,
        least=0,
    )
    base: str = option(
        "pooled", "Rows that the base model is fitted on.", choices=("pooled", "location")
    )
    tolerance: float = option(
        0.15, "Relative accuracy that a constrained fit may lose.", kind=float, least=0, most=1
    )
    penalty: float | None = option(
        None, "Fix the ridge penalty. By default --select chooses it.", kind=float, least=1e-6
    )
    folds: int = option(10, "Cross-validation folds.", kind=int, least=2, most=100)
    select: str = option(
        "accuracy",
        "Score that chooses the penalty.",
        choices=("accuracy", "log-loss", "aic", "bic"),
    )
    solver: str = option(
        "projected", "Solver of the constrained fits.", choices=("projected", "reflective")
    )
    seed: int = option(0, "Seed of the folds and the random draws.", kind=int, least=0)
    rank_by: str = option(
        "sdd_calibrated",
        "Column that orders the ranking.",
        choices=("sdd_calibrated", "sdd", "adjusted_gap", "odds_ratio"),
    )
    direction: str = option(
        "either",
        "Put first where the group's outcome is most above, or below, the reference's. "
        "It implies --rank-by odds_ratio.",
        choices=("either", "higher", "lower"),
    )
