"""The record of a run: what was asked, of which table, and what was said of it."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import fields
from importlib import import_module
from typing import Any

from sddist.credentials import redact
from sddist.design.encoding import Encoding
from sddist.design.records import Inventory
from sddist.notices import Notice
from sddist.output.contents import FORMAT_VERSION
from sddist.spec import OPTIONS, Spec
from sddist.spec.placement import Placement
from sddist.tables import Source
from sddist.version import __version__

LIBRARIES = ("dask", "numba", "numpy", "pandas", "pyarrow", "scipy")


def record_run(
    source: Source,
    spec: Spec,
    inventory: Inventory,
    adjustment: Mapping[str, Any],
    warnings: Sequence[Notice],
    seconds: Mapping[str, float],
    null_distances: Sequence[float] | None,
) -> dict[str, Any]:
    record = _describe(source, spec, inventory) | {
        "adjustment": adjustment,
        "warnings": list(map(str, warnings)),
        "notices": [warning._asdict() for warning in warnings],
        "seconds": seconds,
    }
    return record if null_distances is None else record | {"bootstrap": null_distances}


def _describe(source: Source, spec: Spec, inventory: Inventory) -> dict[str, Any]:
    options = {name: _plain(getattr(spec, name)) for name in OPTIONS}
    placement = {field.name: options.pop(field.name) for field in fields(Placement)}
    versions = {name: import_module(name).__version__ for name in LIBRARIES}
    return {
        "format_version": FORMAT_VERSION,
        "versions": {"python": platform.python_version(), "sddist": __version__, **versions},
        "options": options | source.crossed | {"map": spec.map and redact(spec.map)},
        "placement": placement | {"scheduler": spec.scheduler and redact(spec.scheduler)},
        "input": {"names": list(source.names), "fingerprint": source.fingerprint},
        "encoding": Encoding.of(inventory).to_json(),
        **inventory.ledger,
    }


def _plain(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else value
