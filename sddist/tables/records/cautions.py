"""Warnings about a table that can be read, but may not mean what its user thinks."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from sddist.tables.parsing.labels import USUAL_MARKERS, key, na_option, quoted
from sddist.tables.profile.decisions import Codebook

MARKED_GAP = 0.05  # between two groups' shares of missing values
MARKED_Z = 4.0


def cautions(
    book: Codebook,
    rows: NDArray[np.int64],
    left_out: dict[str, NDArray[np.int64]],
    gaps: NDArray[np.int64],
) -> Iterator[str]:
    for name, labels in book.labelled().items():
        if labels.merges:
            merges = [f"{quoted(many)} as {quoted([one])}" for one, many in labels.merges.items()]
            more = f"; and {len(merges) - 3:,} more" if len(merges) > 3 else ""
            yield f"Merged spellings in column {name!r}: {'; '.join(merges[:3])}{more}."
        markers = [label for label in labels.names if key(label) in USUAL_MARKERS - {"none"}]
        if markers and name != book.roles.outcome:
            yield (
                f"Column {name!r} has {quoted(markers)}, kept as a label of its own. If it marks "
                f"a missing value, add {na_option(markers[0])}."
            )
        if twins := _look_alikes(labels.names):
            yield (
                f"Column {name!r} has {quoted(twins)}, which look alike but are kept apart. If "
                "they are one, spell them alike."
            )

    names = [book.groups.names[code] for code in book.compared]
    used = rows.sum(0)
    lost = sum((counts.sum(0) for counts in left_out.values()), np.zeros_like(used))
    if shares := _uneven(lost, used + lost, names):
        yield f"Rows were left out unevenly, which can bias the ranking: {shares}."
    eligible = used + (left_out["missing feature"].sum(0) if "missing feature" in left_out else 0)
    for name, missing in zip(book.roles.features, gaps, strict=True):
        if shares := _uneven(missing, eligible, names):
            yield f"Feature {name!r} is missing unevenly, which can bias the ranking: {shares}."


def _look_alikes(labels: Sequence[str]) -> list[str] | None:
    """Find labels that differ only in leading zeros, or in accents and punctuation."""
    alike = defaultdict(list)
    for label in labels:
        if label.isdigit():
            alike[label.lstrip("0")].append(label)
        elif not re.search(r"\d", label):
            letters = unicodedata.normalize("NFD", label.casefold())
            alike[re.sub("[\u0300-\u036f.,'\u2019 _]|-(?=.)", "", letters)].append(label)
    return next((twins for twins in alike.values() if len(twins) > 1), None)


def _uneven(missing: NDArray[np.int64], rows: NDArray[np.int64], names: list[str]) -> str | None:
    """Describe the group whose share is furthest from the reference's, if that is no accident."""
    sizes = np.maximum(rows, 1)
    share, pooled = missing / sizes, (missing + missing[0]) / (sizes + sizes[0])
    gap = np.abs(share - share[0]) * (rows > 0)
    noise = np.sqrt(pooled * (1 - pooled) * (1 / sizes + 1 / sizes[0]))
    gap[gap < np.maximum(MARKED_GAP, MARKED_Z * noise)] = 0
    if not gap.any():
        return None
    worst = int(gap.argmax())
    return f"{share[worst]:.0%} of {names[worst]!r} against {share[0]:.0%} of {names[0]!r}"
