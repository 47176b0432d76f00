"""Options that say what the outputs show. None of them changes a figure."""

from dataclasses import dataclass

from sddist.spec.option import option


@dataclass(frozen=True, kw_only=True)
class Presentation:
    suppress_below: int | None = option(
        None,
        "Hide counts from 1 to N-1, and what would reveal them, in the CSV and the report.",
        kind=int,
        least=1,
        metavar="N",
    )
