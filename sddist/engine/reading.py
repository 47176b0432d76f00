"""The two passes over a table, as Dask graphs. Only their summaries reach the client."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from sddist.design.records import Inventory, Records
from sddist.engine.graph import Lazy, constant, task, tree
from sddist.engine.runner import Runner
from sddist.errors import InputError
from sddist.progress import Progress
from sddist.spec.reading import Reading
from sddist.tables import Source
from sddist.tables.batch import RowBatch
from sddist.tables.files import changed
from sddist.tables.formats.delimited import SplitError
from sddist.tables.pieces import Bundle, Piece
from sddist.tables.profile.decisions import Codebook, decide
from sddist.tables.profile.inputs import decide_types, profile_inputs
from sddist.tables.profile.table import Profile, add_profiles, profile
from sddist.tables.records.coding import CodedPiece, code_piece, number_periods
from sddist.tables.records.inventory import settle_groups, take_inventory
from sddist.tables.records.tally import Counts, Tally, add_tallies
from sddist.tables.records.units import UnitSets, union
from sddist.tables.study.selection import Study

Look = Callable[[Iterable[RowBatch]], Profile]
PIECES_A_SHARE = 16  # a task that counts units holds about as many as these pieces have rows


def read(
    source: Source, spec: Reading, runner: Runner, progress: Progress, *, keep: bool = True
) -> tuple[Inventory, list[Lazy]]:
    """Return the inventory and, if they are to be kept, the persisted records of each piece."""
    with progress.stage("survey"):
        study, book, pieces = _settle(source, spec, runner, progress)

    with progress.stage("read"):
        while True:
            tally, units, records = _code_all(pieces, study, book, runner, progress, keep)
            if tally.stored_rows != sum(piece.stop - piece.start for piece in pieces):
                raise changed(source.name)
            inventory = take_inventory(tally, units, study, book, spec, source)
            # The profile chose the reference by the rows of the files. Rarely, the tally differs.
            compared = settle_groups(inventory, tally, book, spec)
            if compared == book.compared:
                if periods := inventory.periods:
                    numbered = [task(number_periods, one, periods=periods) for one in records]
                    records = runner.persist(numbered)
                return inventory, records
            book = replace(book, compared=compared)
            del records


def _settle(
    source: Source, spec: Reading, runner: Runner, progress: Progress
) -> tuple[Study, Codebook, list[Piece]]:
    """Profile the table and decide how to read it, without a short cut that gets in the way."""
    roles, hint = source.roles, source.hints_decimal_comma
    split = merge = True
    while True:
        bundles = source.bundles(split, merge)
        try:
            study = Study(roles)
            if roles.expressions.inputs():
                look = partial(profile_inputs, roles=roles)
                found, _ = _profile_all(bundles, look, runner, progress)
                study = Study(roles, decide_types(found, roles, spec, hint))
            found, pieces = _profile_all(bundles, partial(_profile_study, study), runner, progress)
            return study, decide(found, roles, spec, source.name, hint), pieces
        except SplitError:
            split = False
        except InputError:
            if not any(bundle.forgets_names for bundle in bundles):
                raise
            merge = False  # the same refusal will then name its file


def _profile_all(
    bundles: Sequence[Bundle], look: Look, runner: Runner, progress: Progress
) -> tuple[Profile, list[Piece]]:
    profiles = []
    for whole in bundles:
        bundle, partition = whole.detach()
        profiles.append(task(_profile, *partition, bundle=bundle, look=look))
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


def _profile(*partition: Any, bundle: Bundle, look: Look) -> Profile:
    return look(bundle.batches(*partition))


def _profile_study(study: Study, batches: Iterable[RowBatch]) -> Profile:
    return profile(map(study.select, batches), study.roles)


def _size(found: Profile, number: int) -> tuple[int, int]:
    return number, found.stored_rows


def _code_all(
    pieces: Sequence[Piece],
    study: Study,
    book: Codebook,
    runner: Runner,
    progress: Progress,
    keep: bool,
) -> tuple[Tally, Counts | None, list[Lazy]]:
    """Return the tally, the units of each stratum and the records."""
    shared = constant((study, book))
    records: list[Lazy] = []
    coded: list[Lazy] = []
    for number, piece in enumerate(pieces):
        bundle, partition = piece.bundle.detach()
        piece = replace(piece, bundle=bundle)
        if piece.start and not partition:
            coded.append(task(_code_next, shared, records[-1], piece=piece, number=number))
        else:
            coded.append(task(_code, shared, *partition, piece=piece, number=number))
        records.append(task(attrgetter("records"), coded[-1]))
    sums = [tree(add_tallies, [task(attrgetter("tally"), one) for one in coded])]
    if book.roles.unit:
        sums.append(_count_units(coded, book.stratum_count))
    kept = records if keep else [task(sys.getsizeof, piece) for piece in records]
    persisted = runner.persist([*kept, *sums])
    kept, sums = persisted[: len(kept)], persisted[len(kept) :]
    runner.wait(kept, progress.advanced)
    tally, *units = map(runner.compute, sums)
    return tally, units[0] if units else tally.stratum_rows, kept if keep else []


def _code(rules: tuple[Study, Codebook], *partition: Any, piece: Piece, number: int) -> CodedPiece:
    study, book = rules
    return code_piece(map(study.select, piece.batches(*partition)), book, number)


def _code_next(
    rules: tuple[Study, Codebook], _before: Records, piece: Piece, number: int
) -> CodedPiece:
    """Follow the piece before, to go on with its open reader.

    It has a name of its own so that Dask sees the first pieces as roots, and deals them out evenly.
    """
    return _code(rules, piece=piece, number=number)


def _count_units(coded: Sequence[Lazy], strata: int) -> Lazy:
    """Count each stratum's distinct units, a share of the hashes at a time."""
    drawn = [task(attrgetter("drawn_units"), one) for one in coded]
    shares, counts = len(coded) // PIECES_A_SHARE + 1, []
    for number in range(shares):
        parts = [task(UnitSets.share, one, number=number, shares=shares) for one in drawn]
        counts.append(task(UnitSets.sizes, tree(union, parts), owners=strata))
    return tree(_add, counts)


def _add(*counts: Counts) -> Counts:
    return np.asarray(np.sum(counts, 0))
