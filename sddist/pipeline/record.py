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
from sddist.output.record import FORMAT_VERSION, METHOD_VERSION, Run
from sddist.spec import OPTIONS, Spec
from sddist.spec.placement import Placement
from sddist.tables import Source
from sddist.tables.records.ledger import Ledger
from sddist.version import __version__

LIBRARIES = ("dask", "numba", "numpy", "pandas", "pyarrow", "scipy")


def record_run(
    source: Source,
    spec: Spec,
    inventory: Inventory,
    ledger: Ledger,
    adjustment: Mapping[str, Any],
    warnings: Sequence[Notice],
    seconds: Mapping[str, float],
    null_distances: Sequence[float] | None,
) -> Run:
    options = {name: _plain(getattr(spec, name)) for name in OPTIONS}
    placement = {field.name: options.pop(field.name) for field in fields(Placement)}
    libraries = {name: import_module(name).__version__ for name in LIBRARIES}
    record: Run = {
        "format_version": FORMAT_VERSION,
        "method_version": METHOD_VERSION,
        "versions": {"python": platform.python_version(), "sddist": __version__, **libraries},
        "options": options | source.crossed | {"map": spec.map and redact(spec.map)},
        "placement": placement | {"scheduler": spec.scheduler and redact(spec.scheduler)},
        "input": {"names": list(source.names), "fingerprint": source.fingerprint},
        "encoding": Encoding.of(inventory).to_json(),
        "rows": ledger["rows"],
        "columns": ledger["columns"],
        "spare_columns": ledger["spare_columns"],
        "outcome": ledger["outcome"],
        "expression_types": ledger["expression_types"],
        "adjustment": dict(adjustment),
        "warnings": [str(warning) for warning in warnings],
        "shareable_warnings": [str(warning.without_counts()) for warning in warnings],
        "notices": [warning.coded for warning in warnings],
        "seconds": dict(seconds),
    }
    if null_distances is not None:
        record["bootstrap"] = list(null_distances)
    return record


def _plain(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else value
