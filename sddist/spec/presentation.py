"""Options that say what the outputs show. None of them changes a figure."""

from dataclasses import dataclass

from sddist.spec.option import option


@dataclass(frozen=True, kw_only=True)
class Presentation:
    suppress_below: int | None = option(
        None,
        "Hide counts from 1 to N-1, and what would reveal them, in all that is shown or shared.",
        kind=int,
        least=1,
        metavar="N",
    )
    event_name: str | None = option(
        None,
        "The event as a noun, such as 'loan denial', or the amount, for every sentence.",
        metavar="TEXT",
    )
    name: tuple[str, ...] = option(
        (),
        "A column's name for readers, as in chist='credit history'; repeatable. End an amount's "
        "with its unit: 'the sentence (months)'.",
        many=True,
        named=True,
        metavar="COLUMN=TEXT",
    )
    map: str | None = option(
        None, "GeoJSON shapes of the locations, for the report's map.", metavar="FILE"
    )
    map_key: str | None = option(
        None,
        "The shapes' property that holds the location. By default the one that matches most.",
        metavar="PROPERTY",
    )
