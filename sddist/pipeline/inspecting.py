"""The first stages of a run, which are all that `check` runs."""

from contextlib import ExitStack, closing
from typing import NamedTuple

import pandas as pd

from sddist.clusters import connect, outgrows_threads
from sddist.clusters.memory import bytes_of_fits
from sddist.design.encoding import Encoding
from sddist.design.records import Inventory, Records
from sddist.design.sample import Sampler
from sddist.engine.graph import Lazy
from sddist.engine.reading import read
from sddist.engine.runner import Runner
from sddist.engine.sampling import draw_sample
from sddist.inspection.features import suspect_features
from sddist.notices import Notice
from sddist.notices.model import constant_features
from sddist.output.maps import match_shapes, read_atlas
from sddist.progress import Progress
from sddist.spec import Spec
from sddist.tables import Source


class Inspection(NamedTuple):
    inventory: Inventory
    sample: Records  # under --time it still has the lost rows
    shapes: pd.DataFrame
    warnings: tuple[Notice, ...]


def inspect_table(
    source: Source, spec: Spec, progress: Progress, resources: ExitStack
) -> tuple[Inspection, list[Lazy], Runner]:
    """Return the inspection, the records in pieces, and the runner that holds them."""
    atlas = read_atlas(spec)
    runner = _start(source, spec, resources)
    inventory, pieces = read(source, spec, runner, progress)
    shapes = match_shapes(atlas, inventory.locations, inventory.location_names)
    encoding = Encoding.of(inventory)
    fit_bytes = bytes_of_fits(len(encoding.terms), *inventory.rows.shape)
    if not runner.client and outgrows_threads(spec, source.memory_bytes, fit_bytes):
        del pieces  # they are read again, by workers that can spill them
        runner = _start(source, spec, resources, fit_bytes)
        inventory, pieces = read(source, spec, runner, progress)
    sample = draw_sample(pieces, Sampler.of(inventory, encoding, spec.seed), inventory, runner)
    warnings = [*inventory.warnings, *suspect_features(sample, encoding)]
    if encoding.constant:
        warnings.append(constant_features(encoding.constant))
    return Inspection(inventory, sample, shapes, tuple(warnings)), pieces, runner


def _start(source: Source, spec: Spec, resources: ExitStack, fit_bytes: int = 0) -> Runner:
    client = resources.enter_context(connect(spec, source.memory_bytes, fit_bytes))
    return resources.enter_context(closing(Runner(client, spec.workers)))
