"""The two passes over a table, as Dask graphs. Only their summaries reach the client."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

from sddist.design.records import Inventory, Records
from sddist.engine.graph import Lazy, constant, task, tree
from sddist.engine.runner import Runner
from sddist.errors import InputError
from sddist.progress import Progress
from sddist.spec.reading import Reading
from sddist.tables import Source
from sddist.tables.formats.delimited import SplitError
from sddist.tables.pieces import SEVERAL_FILES, Bundle, Piece
from sddist.tables.profile.columns import Profile, add_profiles, profile
from sddist.tables.profile.decisions import Codebook, decide
from sddist.tables.profile.roles import Roles
from sddist.tables.records.coding import changed, code_piece
from sddist.tables.records.inventory import take_inventory
from sddist.tables.records.tally import Tally, add_tallies


def read(
    source: Source, spec: Reading, runner: Runner, progress: Progress, *, keep: bool = True
) -> tuple[Inventory, list[Lazy]]:
    """Return the inventory and, if they are to be kept, the persisted records of each piece."""
    with progress.stage("survey"):
        book, pieces = _settle(source, spec, runner, progress)

    with progress.stage("read"):
        while True:
            tally, records = _code_all(pieces, book, runner, progress, keep)
            if tally.counts.sum() != sum(piece.stop - piece.start for piece in pieces):
                raise changed(source.name)
            inventory = take_inventory(tally, book, source.name, source.warnings)
            # The profile chose the reference by all rows. Rarely, another has more usable ones.
            sizes = dict(zip(book.compared, inventory.rows.sum(0), strict=True))
            largest = max(sorted(sizes), key=sizes.__getitem__)
            if spec.reference is not None or spec.versus or largest == book.compared[0]:
                return inventory, records
            book = replace(book, compared=(largest, *sorted(sizes.keys() - {largest})))
            del records


def _settle(
    source: Source, spec: Reading, runner: Runner, progress: Progress
) -> tuple[Codebook, list[Piece]]:
    """Profile the table and decide how to read it, without a short cut that gets in the way."""
    split = merge = True
    while True:
        try:
            bundles = source.bundles(split, merge)
            found, pieces = _profile_all(bundles, source.roles, spec, runner, progress)
            return decide(
                found, source.roles, spec, source.name, source.hints_decimal_comma
            ), pieces
        except SplitError:
            split = False
        except InputError as refusal:
            if not merge or SEVERAL_FILES not in str(refusal):
                raise
            merge = False  # the same refusal will then name its file


def _profile_all(
    bundles: Sequence[Bundle], roles: Roles, spec: Reading, runner: Runner, progress: Progress
) -> tuple[Profile, list[Piece]]:
    profiles = []
    for whole in bundles:
        bundle, partition = whole.detach()
        profiles.append(task(_profile, *partition, bundle=bundle, roles=roles, spec=spec))
    sizes = [task(_size, one, number=number) for number, one in enumerate(profiles)]
    rows: dict[int, int] = {}
    total: list[Profile] = []

    def receive(result: Profile | tuple[int, int]) -> None:
        if isinstance(result, Profile):
            total.append(result)
        else:
            rows[result[0]] = result[1]
            progress.advanced(len(rows), len(bundles))

    runner.each([*sizes, tree(add_profiles, profiles)], receive)
    return total[0], [piece for i, bundle in enumerate(bundles) for piece in bundle.pieces(rows[i])]


def _profile(*partition: Any, bundle: Bundle, roles: Roles, spec: Reading) -> Profile:
    return profile(bundle.batches(*partition), roles, spec)


def _size(found: Profile, number: int) -> tuple[int, int]:
    return number, found.rows


def _code_all(
    pieces: Sequence[Piece], book: Codebook, runner: Runner, progress: Progress, keep: bool
) -> tuple[Tally, list[Lazy]]:
    shared = constant(book)
    records: list[Lazy] = []
    tallies: list[Lazy] = []
    for number, piece in enumerate(pieces):
        bundle, partition = piece.bundle.detach()
        piece = replace(piece, bundle=bundle)
        if piece.start and not partition:
            coded = task(_code_next, shared, records[-1], piece=piece, number=number)
        else:
            coded = task(_code, shared, *partition, piece=piece, number=number)
        records.append(task(itemgetter(0), coded))
        tallies.append(task(itemgetter(1), coded))
    kept = records if keep else [task(sys.getsizeof, piece) for piece in records]
    *kept, total = runner.persist([*kept, tree(add_tallies, tallies)])
    runner.wait(kept, progress.advanced)
    return runner.compute(total), kept if keep else []


def _code(book: Codebook, *partition: Any, piece: Piece, number: int) -> tuple[Records, Tally]:
    return code_piece(piece.batches(*partition), book, number)


def _code_next(
    book: Codebook, _before: Records, piece: Piece, number: int
) -> tuple[Records, Tally]:
    """Follow the piece before, to go on with its open reader.

    It has a name of its own so that Dask sees the first pieces as roots, and deals them out evenly.
    """
    return _code(book, piece=piece, number=number)
