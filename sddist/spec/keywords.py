"""The options' types, so that an editor can complete them. A test keeps this list whole."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Literal, TypedDict

Label = str | float
Texts = str | Sequence[str] | None


class CompareOptions(TypedDict, total=False):
    amount: str | None
    where: Texts
    derive: Mapping[str, str] | Texts
    positive: Label | Sequence[Label] | None
    negative: Label | Sequence[Label] | None
    features: Texts
    exclude: Texts
    categorical: Texts
    weight: str | None
    unit: Texts
    strata: str | None
    count: str | None
    trials: str | None
    time: str | None
    horizon: float | None
    accept: Texts
    label: str | None
    missing: Literal["indicator", "drop"] | None
    na: Label | Sequence[Label] | None
    separator: str | None
    decimal: Literal[".", ","] | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    skip_rows: int | None
    header_rows: int | None
    encoding: str | None
    sheet: str | None
    adjust: Literal["flexible", "linear"] | None
    min_rows: int | None
    min_events: int | None
    tolerance: float | None
    penalty: float | None
    folds: int | None
    select: Literal["accuracy", "log-loss", "aic", "bic"] | None
    solver: Literal["projected", "reflective"] | None
    seed: int | None
    suppress_below: int | None
    event_name: str | None
    name: Mapping[str, str] | Texts
    cluster: Literal["auto", "threads", "local", "slurm", "kubernetes"] | None
    workers: int | None
    memory_limit: str | None
    scheduler: str | None
    worker_timeout: str | None


class RankOptions(CompareOptions, total=False):
    counts_of: Mapping[str, str | Sequence[str]] | Texts
    reference: Label | None
    versus: Label | Sequence[Label] | None
    period: str | None
    peers: Texts
    base: Literal["pooled", "location"] | None
    rank_by: Literal["sdd_calibrated", "sdd", "adjusted_gap", "odds_ratio"] | None
    direction: Literal["either", "higher", "lower"] | None
    map: str | PathLike[str] | None
    map_key: str | None
