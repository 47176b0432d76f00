"""Telling apart the locations that share a --label, by what their --peers say of them."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from sddist.tables.parsing.labels import Labels
from sddist.tables.profile.codebook import Codebook
from sddist.tables.records.peers import PeerTally


def qualified_names(peers: Mapping[str, PeerTally], book: Codebook) -> tuple[str, ...] | None:
    """Return the locations' names, with "Washington County, TX" for one of several."""
    if book.location_names is None:
        return None
    names = list(book.location_names)
    for peer, labels in book.peers.items():
        if not isinstance(labels, Labels):
            continue
        kinds = [labels.names[int(code)] if np.isfinite(code) else "" for code in peers[peer].low]
        by_name, by_both = Counter(names), Counter(zip(names, kinds, strict=True))
        for place, (name, kind) in enumerate(zip(names, kinds, strict=True)):
            if kind and not kind.isdigit() and by_both[name, kind] < by_name[name]:
                names[place] = f"{name}, {kind}"
    return tuple(names)
