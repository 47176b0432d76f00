"""One frozen, validated description of a job. Flags, job files and keywords all build it."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from sddist.errors import InputError, suggestion
from sddist.spec.method import Method
from sddist.spec.option import Option, flag
from sddist.spec.placement import Placement
from sddist.spec.presentation import Presentation
from sddist.spec.reading import LONG_FORM, NO_LOCATION, Reading

# Two data sets are compared as two groups in one location.
PAIR = {"location": NO_LOCATION, "group": "(data set)", "reference": "reference"}
NOT_FOR_PAIRS = (
    *PAIR,
    "counts_of",
    "versus",
    "base",
    "rank_by",
    "direction",
    "map",
    "map_key",
    "peers",
    "period",
)
BOOTSTRAP = Option("Resamples for the significance of sdd.", kind=int, least=0, most=100_000)


@dataclass(frozen=True, kw_only=True)
class Spec(Placement, Presentation, Method, Reading):
    @classmethod
    def build(cls, given: Mapping[str, Any]) -> Self:
        """Validate options given by name. None stands for the default."""
        for name in given:
            if name not in OPTIONS:
                raise InputError(f"There is no option {name!r}.{suggestion(name, OPTIONS)}")
        values = {k: OPTIONS[k].parse(k, v) for k, v in given.items() if v is not None}
        if values.get("counts_of"):
            values = LONG_FORM | values
        if "group" not in values:
            raise InputError(
                "Name the group column with --group. If each group has columns of its own, name "
                "them with --counts-of."
            )
        if "outcome" not in values and "amount" not in values:
            raise InputError(
                "Name the outcome column with --outcome, or with --amount if it is a number such "
                "as pay."
            )
        is_directed = values.get("direction", Method.direction) != Method.direction
        if "direction" in values:
            values.setdefault("rank_by", "odds_ratio")
        if is_directed and values["rank_by"] != "odds_ratio":
            raise InputError(
                f"--direction orders by the odds ratio, and --rank-by {values['rank_by']} has no "
                "direction. Leave one of them out."
            )
        spec = cls(**values)
        for name in ("peers", "label", "map"):
            if getattr(spec, name) and spec.location is None:
                raise InputError(f"{flag(name)} describes places. Name them with --location.")
        Reading.check(spec)
        Placement.check(spec)
        return spec

    @classmethod
    def of_pair(cls, given: Mapping[str, Any]) -> Self:
        for name in given.keys() & NOT_FOR_PAIRS:
            raise InputError(f"compare takes no {name}: it has two data sets. Use rank instead.")
        pair = cls.build({**given, **PAIR})
        # The question is how the outcome works given all else, so there is nothing to choose.
        return pair if pair.chooses_features else replace(pair, exclude=())


OPTIONS: dict[str, Option] = {field.name: field.metadata["option"] for field in fields(Spec)}
