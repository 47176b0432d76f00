"""One table that is saved in two formats, and would be counted twice."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from itertools import accumulate, islice
from pathlib import PurePosixPath

from sddist.errors import InputError
from sddist.notices import Notice
from sddist.notices.files import same_name
from sddist.tables.files import COMPRESSIONS, FORMATS, File, blame
from sddist.tables.formats.table import Table
from sddist.tables.parsing.cells import spell
from sddist.tables.parsing.labels import key

# Different tables agree by chance in a few rows, or in many that are all alike.
COMPARED_ROWS, FEWEST_ROWS = 500, 20


def check_copies(tables: Mapping[File, Table], wanted: Collection[str]) -> list[Notice]:
    """Refuse files of two formats that begin alike, and warn of those that are only named alike."""
    if len(set(map(_format, tables))) < 2:
        return []
    _refuse_twins(tables, wanted)
    namesakes = _namesakes(tables)
    return [same_name(*min(namesakes.items()), more=len(namesakes) - 1)] if namesakes else []


def _refuse_twins(tables: Mapping[File, Table], wanted: Collection[str]) -> None:
    by_rows: dict[object, File] = {}
    for file, table in tables.items():
        rows = _first_rows(table, wanted)
        if len(rows) >= FEWEST_ROWS and len(set(rows)) > 1:
            twin = by_rows.setdefault(rows, file)
            if _format(twin) != _format(file):
                raise InputError(
                    f"{twin.name} and {file.name} begin with the same rows: one table in two "
                    "formats would be counted twice. Name only one of them as the input, or use "
                    f"a pattern such as '*{_format(file)}'."
                )


def _namesakes(files: Collection[File]) -> dict[str, str]:
    """Pair the files that differ in format, where one is named as the other or as its folder."""
    by_name: dict[str, File] = {}
    for file in files:
        by_name.setdefault(_bare(file.name), file)
    namesakes = {}
    for file in files:
        for name in accumulate(file.name.split("/"), "{}/{}".format):
            other = by_name.get(_bare(name))
            if other and _format(other) != _format(file):
                namesakes[other.name] = file.name
    return namesakes


def _format(file: File) -> str:
    return file.suffix + (PurePosixPath(file.name).suffix if file.compression else "")


def _bare(name: str) -> str:
    stem, dot, suffix = name.lower().rpartition(".")
    return _bare(stem) if dot + suffix in {*FORMATS, *COMPRESSIONS} else name.lower()


def _first_rows(table: Table, wanted: Collection[str]) -> tuple[tuple[str, ...], ...]:
    """Return the start of the columns that the options name, spelled alike in any format."""
    places = {key(name): place for place, name in enumerate(table.header) if key(name) in wanted}
    positions = [places[name] for name in sorted(places)]
    with blame(table.name):
        rows = (
            row
            for stretch in (table.stretches(positions, None) if positions else ())
            for columns in stretch.read(COMPARED_ROWS)
            for row in zip(*(c[:COMPARED_ROWS].to_pylist() for c in columns), strict=True)
        )
        return tuple(tuple(map(_spelled, row)) for row in islice(rows, COMPARED_ROWS))


def _spelled(value: object) -> str:
    with suppress(ValueError):
        return f"{float(spell(value)):.6g}"
    return key(spell(value))
