"""The first stages of a run, which are all that `check` runs.

source -> profile -> records -> sample -> setting aside -> inspection
"""

from contextlib import ExitStack, closing
from typing import NamedTuple

import pandas as pd

from sddist.clusters import connect, outgrows_threads
from sddist.clusters.memory import bytes_in_driver, spare_bytes
from sddist.design.encoding import Encoding
from sddist.design.records import Inventory, Records
from sddist.design.sample import Sampler, sample_size
from sddist.engine.graph import Lazy
from sddist.engine.reading import profile_table, read_records
from sddist.engine.runner import Runner
from sddist.engine.sampling import draw_sample
from sddist.engine.setting_aside import set_aside
from sddist.inspection import inspect_rows, stop_on
from sddist.inspection.columns import refuse_first_rows, require_choice
from sddist.inspection.places import odd_places
from sddist.notices import Notice
from sddist.output.maps import match_shapes, read_atlas
from sddist.output.suppression import cover
from sddist.progress import Progress
from sddist.spec import Spec
from sddist.tables import Source
from sddist.tables.profile.codebook import Codebook
from sddist.tables.records.inventory import cells_by_period
from sddist.tables.records.ledger import Ledger, write_ledger


class Inspection(NamedTuple):
    inventory: Inventory
    ledger: Ledger
    sample: Records  # under --time it still has the lost rows
    shapes: pd.DataFrame
    cells: pd.DataFrame
    warnings: tuple[Notice, ...]
    doubts: tuple[Notice, ...]  # that were not accepted


def inspect_table(
    source: Source, spec: Spec, progress: Progress, resources: ExitStack
) -> tuple[Inspection, list[Lazy], Runner]:
    """Examine a table that is to be fitted, and stop if it raises a doubt."""
    inspection, pieces, runner = examine_table(source, spec, progress, resources)
    stop_on(inspection.doubts, hides_counts=bool(spec.suppress_below))
    return inspection, pieces, runner


def examine_table(
    source: Source, spec: Spec, progress: Progress, resources: ExitStack
) -> tuple[Inspection, list[Lazy], Runner]:
    """Return the inspection, the records in pieces, and the runner that holds them."""
    require_choice(source, spec)
    refuse_first_rows(source, spec)
    atlas = read_atlas(spec)
    runner = _start(source, spec, resources)
    profiled = profile_table(source, spec, runner, progress, spare_bytes(spec, source.memory_bytes))
    shapes = match_shapes(atlas, profiled.book.locations.names, profiled.book.location_names)

    # No record is held yet, and only now is it known how large the sample and the fits are.
    driver_bytes = _bytes_in_driver(profiled.book)
    if not runner.client and outgrows_threads(spec, source.memory_bytes, driver_bytes):
        runner = _start(source, spec, resources, driver_bytes)

    census, pieces = read_records(source, profiled, spec, runner, progress)
    sample = _sample(pieces, census.inventory, spec, runner)
    odd, of_odd = odd_places(census, sample, spec)
    pieces, inventory = set_aside(pieces, census.inventory, odd, census, runner)
    cells = cover.cells_table(inventory, *cells_by_period(census, inventory), spec)
    of_small = list(cover.warnings(cells, inventory, spec))
    small = cover.small_counts(cells, inventory)
    pieces, inventory = set_aside(pieces, inventory, small, census, runner)
    ledger = write_ledger(census.tally, inventory, profiled.study, census.book)
    if inventory.set_aside:
        sample = _sample(pieces, inventory, spec, runner)
    warnings, doubts = inspect_rows(census, inventory, sample, spec)
    warnings = (*source.warnings, *of_odd, *of_small, *warnings)
    return Inspection(inventory, ledger, sample, shapes, cells, warnings, doubts), pieces, runner


def _sample(pieces: list[Lazy], inventory: Inventory, spec: Spec, runner: Runner) -> Records:
    sampler = Sampler.of(inventory, Encoding.of(inventory), spec.seed)
    return draw_sample(pieces, sampler, inventory, runner)


def _start(source: Source, spec: Spec, resources: ExitStack, driver_bytes: int = 0) -> Runner:
    client = resources.enter_context(connect(spec, source.memory_bytes, driver_bytes))
    return resources.enter_context(closing(Runner(client, spec.workers)))


def _bytes_in_driver(book: Codebook) -> int:
    rows, features = sum(book.locations.counts), len(book.terms)
    sampled_values = min(rows, sample_size(rows, features)) * features
    terms = 1 + sum(book.terms.values())
    return bytes_in_driver(sampled_values, terms, len(book.locations.names), len(book.compared))
