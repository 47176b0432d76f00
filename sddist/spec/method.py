"""Options of the statistical method, and of what its outputs may show."""

from dataclasses import dataclass

from sddist.spec.option import option


@dataclass(frozen=True, kw_only=True)
class Method:
    min_rows: int = option(30, "Rows that both cells need.", kind=int, least=2)
    min_events: int = option(5, "Rows of each outcome that both cells need.", kind=int, least=0)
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
        choices=("sdd_calibrated", "sdd", "adjusted_gap"),
    )
    suppress_below: int | None = option(
        None,
        "Hide counts from 1 to N-1, and what would reveal them, in the CSV and the report.",
        kind=int,
        least=1,
        metavar="N",
    )
