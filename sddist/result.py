"""What `rank`, `compare` and `load` return."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sddist.design.encoding import Encoding
from sddist.output import files, folder, plot, report
from sddist.output.contents import Contents
from sddist.paper.prediction import differences, predict
from sddist.spec import Spec
from sddist.tables import read_new_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Result(Contents):
    """A ranking, with the models behind it.

    `ranking`, `models`, `drivers`, `summary` and `exclusions` are pandas frames. `run` records the
    options, the encoding, the rows left out and the warnings.
    """

    @property
    def differences(self) -> pd.DataFrame:
        """The paper's differential features: constrained weights, group minus reference."""
        return differences(self.models, self.ranking)

    def predict_proba(self, rows: Any) -> NDArray[np.float64]:
        """Return each row's probability of an event, by its own cell's constrained model.

        `rows` is a table or a path. A row gets NaN if its cell has no model, or if it has a level
        or a missing value that the fitted rows never had.
        """
        encoding = Encoding.from_json(self.run["encoding"])
        fitted = self.models[self.models["kind"] == "constrained"]
        locations, groups = (tuple(fitted[role].unique()) for role in ("location", "group"))
        spec = Spec.build(self.run["options"])
        records = read_new_rows(
            rows, spec, encoding.numeric, encoding.categorical, locations, groups, self.run
        )
        return predict(records, encoding, fitted, locations, groups)

    def save(self, out: str | os.PathLike[str]) -> None:
        """Write the result folder, whole or not at all. `out` may be an fsspec URL."""
        folder.publish(files.render(self), out)

    def plot(self, *, group: str | None = None, top: int = 20, ax: "Axes | None" = None) -> "Axes":
        """Draw the `top` locations with their intervals. It needs `sddist[plot]`.

        `group` is a compared group: by default, the one with most ranked locations.
        """
        return plot.draw(self, group, top, ax)

    def _repr_html_(self) -> str:
        return report.notebook_table(self)

    def __repr__(self) -> str:
        ranked = self.ranking["rank"].count()
        return f"<sddist.Result: {ranked} of {len(self.ranking)} comparisons ranked>"
