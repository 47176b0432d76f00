"""The step across locations. It needs no rows, so the client takes it while the workers go on."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from sddist.design.encoding import Encoding
from sddist.design.pooled import Pooled
from sddist.engine.heap import release
from sddist.engine.preparation import Prepared
from sddist.inference.estimates.curves import Curves
from sddist.inference.estimates.ranking import GroupRanking, Ranker
from sddist.inference.evidence.comparisons import Comparisons
from sddist.inference.overall.steps import Overall
from sddist.numerics.arrays import gather, pick
from sddist.paper.distance import Distances
from sddist.spec.method import Method

Ranked = dict[int, GroupRanking]  # by compared group


@dataclass
class Calibration:
    parts: list[Comparisons]  # emptied once they are joined: they are the run's largest arrays
    pooled: Pooled  # in the adjusted terms
    prepared: Prepared
    overall: Sequence[Overall]
    encoding: Encoding
    method: Method
    threads: int
    _started: Future[Ranked] | None = None

    def start(self) -> None:
        """Begin before the paper's distances are known, unless the order depends on them."""
        if self.method.rank_by != "sdd" and self.threads > 1:
            aside = ThreadPoolExecutor(1)
            self._started = aside.submit(self._rank, None)
            aside.shutdown(wait=False)

    def finish(self, distances: Distances) -> Ranked:
        return self._started.result() if self._started else self._rank(distances)

    def _rank(self, distances: Distances | None) -> Ranked:
        if not self.parts:
            return {}
        curves = Curves(*self.prepared.first_rows(self.encoding), self.encoding, self.pooled)
        whitening, own = self.pooled.whitening.without(self.prepared.shared_terms), self._by_group()
        with ThreadPoolExecutor(self.threads) as pool:
            rank = Ranker(whitening, self.encoding, curves, self.method, pool.map).rank
            return {
                g: rank(own.pop(g), distances and distances.of(g), self.overall[g - 1].crossing)
                for g in list(own)
            }

    def _by_group(self) -> dict[int, Comparisons]:
        """Return the converged comparisons of each group that has a ranked one."""
        location, group, converged, is_ranked = (
            np.concatenate([getattr(part, name) for part in self.parts])
            for name in ("location", "group", "converged", "ranked")
        )
        order = np.lexsort((location, group))
        found = gather(self.parts, order[converged[order]])
        self.parts.clear()
        release()
        return {
            g: pick(found, slice(*np.searchsorted(found.group, [g, g + 1])))
            for g in np.unique(group[converged & is_ranked]).tolist()
        }
