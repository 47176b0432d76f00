"""What the --peers columns say of each location, over its usable rows. Each summary adds."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sddist.design.records import Peer
from sddist.errors import InputError
from sddist.notices.quoting import option, quoted
from sddist.tables import limits
from sddist.tables.parsing.labels import MISSING, Labels
from sddist.tables.profile.codebook import Codebook
from sddist.tables.records.decoding import Decoded


@dataclass(frozen=True)
class PeerTally:
    """A column's values within each location, blanks aside. A category's values are its codes."""

    rows: NDArray[np.float64]  # (locations,)
    total: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]

    @classmethod
    def of(cls, usable: Decoded, name: str, book: Codebook) -> Self:
        values, locations = usable.peer[name], len(book.locations.names)
        is_known = values != MISSING if isinstance(book.peers[name], Labels) else ~np.isnan(values)
        location, values = usable.role["location"][is_known], values[is_known].astype(float)
        count = np.ones(len(values)) if usable.count is None else usable.count[is_known]
        low, high = np.full(locations, np.inf), np.full(locations, -np.inf)
        np.minimum.at(low, location, values)
        np.maximum.at(high, location, values)
        rows = np.bincount(location, count, locations).astype(float)
        return cls(rows, np.bincount(location, count * values, locations).astype(float), low, high)

    def __add__(self, other: "PeerTally") -> "PeerTally":
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return PeerTally(self.rows + other.rows, self.total + other.total, low, high)


def check_peer_levels(book: Codebook) -> None:
    """Refuse more kinds of place than the regression on them can take. A number counts as one."""
    levels = {
        name: len(how.names) if isinstance(how, Labels) else 1 for name, how in book.peers.items()
    }
    if (total := sum(levels.values())) > limits.PEER_LEVELS:
        finest = max(levels, key=levels.__getitem__)
        raise InputError(
            f"The --peers columns have {total:,} levels in all, past the limit of "
            f"{limits.PEER_LEVELS:,}. Name fewer or coarser ones: {finest!r} has {levels[finest]}."
        )


def describe_peer(name: str, tally: PeerTally, book: Codebook) -> Peer:
    labels, is_known = book.peers[name], tally.rows > 0
    if not isinstance(labels, Labels):
        # Clipping keeps a value that never varies exact.
        mean = np.clip(tally.total / np.maximum(tally.rows, 1), tally.low, tally.high)
        return Peer(name, values=np.where(is_known, mean, np.nan))
    if len(mixed := np.flatnonzero(tally.low < tally.high)):
        first = mixed[0]
        both = [labels.names[int(code[first])] for code in (tally.low, tally.high)]
        raise InputError(
            f"--peers names columns that describe a place, but {name!r} varies within "
            f"{len(mixed):,} of the locations: {book.locations.names[first]!r} has {quoted(both)}. "
            "Leave it out of --peers, or tell such places apart with "
            f"{option('--location', f'{name},{book.roles.location}')}."
        )
    _, levels = np.unique(tally.low, return_inverse=True)
    return Peer(name, levels=levels.astype(np.int64))
