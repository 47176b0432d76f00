"""The two passes over a table, as Dask graphs. Only their summaries reach the client."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sddist.design.records import Records
from sddist.engine.graph import Lazy, constant, task, tree
from sddist.engine.runner import Runner
from sddist.engine.shuffle import shuffle
from sddist.errors import InputError
from sddist.inspection.columns import codebook_of
from sddist.progress import Progress
from sddist.spec.reading import Reading
from sddist.tables import Source
from sddist.tables.batch import RowBatch
from sddist.tables.files import changed
from sddist.tables.formats.delimited import SplitError
from sddist.tables.pieces import Bundle, Piece, RowCache
from sddist.tables.profile.codebook import Codebook
from sddist.tables.profile.table import Profile, add_profiles, decide_types, profile, profile_inputs
from sddist.tables.records.coding import CodedPiece, code_piece
from sddist.tables.records.excerpt import excerpt_shares
from sddist.tables.records.inventory import Census, Numbering, take_census
from sddist.tables.records.peers import check_peer_levels
from sddist.tables.records.tally import Counts, add_tallies
from sddist.tables.records.units import UnitSets
from sddist.tables.study.selection import Study

Look = Callable[[Iterable[RowBatch]], Profile]
Rules = tuple[Study, Codebook, NDArray[np.float32]]  # the last are the excerpt's shares
PIECES_A_SHARE = 4  # a task that counts units holds about as many as these pieces have rows


class Profiled(NamedTuple):
    """What the first pass decides: how to read the table, and in which pieces."""

    study: Study
    book: Codebook
    pieces: list[Piece]


def profile_table(
    source: Source, spec: Reading, runner: Runner, progress: Progress, spare_bytes: int = 0
) -> Profiled:
    """Profile the table and decide how to read it.

    On threads, up to `spare_bytes` of its rows are kept, which spares parsing them again.

    Two short cuts make that fast, and each is given up if it gets in the way: large text files are
    split, at what may prove not to be the start of a row, and small files are merged.
    """
    split = merge = True
    room, labels = 0 if runner.client else spare_bytes, source.roles.parts(source.roles.location)
    with progress.stage("profile"):
        while True:
            bundles = source.bundles(split, merge)
            try:
                return _first_pass(bundles, RowCache(room, labels), source, spec, runner, progress)
            except SplitError:
                split = False
            except InputError:
                if not any(bundle.forgets_names for bundle in bundles):
                    raise
                merge = False  # the same refusal will then name its file


def read_records(
    source: Source, profiled: Profiled, spec: Reading, runner: Runner, progress: Progress
) -> tuple[Census, list[Lazy]]:
    """Return the counts of the whole table, and the persisted records of each piece."""
    book = profiled.book
    with progress.stage("read"):
        records, sums = reading_graph(profiled, runner)
        persisted = runner.persist([*records, *sums])
        records, sums = persisted[: len(records)], persisted[len(records) :]
        runner.wait(records, progress.advanced)
        pa.default_memory_pool().release_unused()  # the later stages are NumPy's
        tally, *units = map(runner.compute, sums)
        if tally.stored_rows != sum(piece.stop - piece.start for piece in profiled.pieces):
            raise changed(source.name)
        stratum_units = units[0] if units else tally.stratum_rows
        census, numbering = take_census(tally, stratum_units, book, spec, source.name)
        if numbering.group is not None or numbering.periods:
            shared = constant(numbering)
            records = runner.persist([task(Numbering.apply, shared, one) for one in records])
    return census, records


def _first_pass(
    bundles: Sequence[Bundle],
    cache: RowCache,
    source: Source,
    spec: Reading,
    runner: Runner,
    progress: Progress,
) -> Profiled:
    roles, hint = source.roles, source.hints_decimal_comma
    study = Study(roles)
    if roles.expressions.inputs():
        whole, _ = _profile_all(
            bundles, cache, partial(profile_inputs, roles=roles), runner, progress
        )
        study = Study(roles, decide_types(whole, roles, spec, hint))
    whole, rows = _profile_all(bundles, cache, partial(_profile_study, study), runner, progress)
    book = codebook_of(whole, roles, source, spec)
    check_peer_levels(book)
    pieces = [piece for sized in zip(bundles, rows, strict=True) for piece in cache.pieces(*sized)]
    return Profiled(replace(study, roles=book.roles), book, pieces)


def _profile_all(
    bundles: Sequence[Bundle], cache: RowCache, look: Look, runner: Runner, progress: Progress
) -> tuple[Profile, list[int]]:
    """Return the profile of the whole table, and the rows of each bundle."""
    profiles = []
    for whole in bundles:
        bundle, partition = whole.detach()
        profiles.append(task(_profile, *partition, bundle=bundle, cache=cache, look=look))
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
    return total[0], [rows[number] for number in range(len(bundles))]


def _profile(*partition: Any, bundle: Bundle, cache: RowCache, look: Look) -> Profile:
    return look(cache.batches(bundle, *partition))


def _profile_study(study: Study, batches: Iterable[RowBatch]) -> Profile:
    return profile(map(study.select, batches), study.roles)


def _size(part: Profile, number: int) -> tuple[int, int]:
    return number, part.stored_rows


def reading_graph(profiled: Profiled, runner: Runner) -> tuple[list[Lazy], list[Lazy]]:
    """Return tasks for each piece's records; then for the tally, and for any strata's units."""
    study, book, pieces = profiled
    rules = constant((study, book, excerpt_shares(book.locations)))
    records: list[Lazy] = []
    coded: list[Lazy] = []
    for number, piece in enumerate(pieces):
        bundle, partition = piece.bundle.detach()
        piece = replace(piece, bundle=bundle)
        if runner.client:  # the job has moved to workers, which read faster than they are sent rows
            piece.kept.clear()
        if piece.kept:
            coded.append(task(_code, rules, piece=piece, number=number))
        elif piece.start and not partition:
            coded.append(task(_code_next, rules, records[-1], piece=piece, number=number))
        else:
            coded.append(task(_code, rules, *partition, piece=piece, number=number))
        records.append(task(attrgetter("records"), coded[-1]))
    sums = [tree(add_tallies, [task(attrgetter("tally"), one) for one in coded])]
    if book.roles.unit:
        sums.append(count_units(coded, book.stratum_count, runner))
    return records, sums


def _code(rules: Rules, *partition: Any, piece: Piece, number: int) -> CodedPiece:
    study, book, shares = rules
    return code_piece(map(study.select, piece.batches(*partition)), book, shares, number)


def _code_next(rules: Rules, _before: Records, piece: Piece, number: int) -> CodedPiece:
    """Follow the piece before, to go on with its open reader.

    It has a name of its own so that Dask sees the first pieces as roots, and deals them out evenly.
    """
    return _code(rules, piece=piece, number=number)


def count_units(coded: Sequence[Lazy], strata: int, runner: Runner) -> Lazy:
    """Count each stratum's distinct units. All sightings of one unit meet in one task."""
    drawn = [task(attrgetter("drawn_units"), one) for one in coded]
    shares = len(coded) // PIECES_A_SHARE + 1
    met = shuffle(drawn, partial(_share_of, shares), shares, runner)
    return tree(_add, [task(_count, sets, strata=strata) for sets in met])


def _share_of(shares: int, sets: UnitSets) -> Counts:
    return (sets.unit % np.uint64(shares)).astype(np.int64)


def _count(sets: UnitSets, strata: int) -> Counts:
    return UnitSets.of(*sets).sizes(strata)


def _add(*counts: Counts) -> Counts:
    return np.asarray(np.sum(counts, 0))
