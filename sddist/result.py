"""What `rank`, `compare` and `load` return."""

import os
from typing import TYPE_CHECKING, Any, Literal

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

    `rank`, `compare` and `load` make one. docs/outputs.md describes every column.

    Attributes
    ----------
    overall : DataFrame
        Each group's gap over the whole table: raw, within location, and adjusted.
    ranking : DataFrame
        A row for each location and compared group, with its scores or the reason for none.
    summary : DataFrame
        For each compared group, what the locations share and whether they differ.
    explained : DataFrame
        The part of the overall gap that each feature accounts for.
    robustness : DataFrame
        The adjusted figure under each objection that applies, such as leaving out one place.
    subgroups : DataFrame
        The gap within each feature's levels or bands, with the test that they differ.
    periods : DataFrame
        Under `period`, each period's figures, overall and for each ranked location.
    drivers, curves : DataFrame
        Each feature's share of a location's score, and the fitted rates along the largest.
    models : DataFrame
        The coefficients of the paper's models.
    exclusions : DataFrame
        The rows left out, by location, group and reason.
    cells : DataFrame
        The exact rows and events by location, group and period, by which small counts are hidden.
    shapes : DataFrame
        The map's shapes, if one was given.
    run : dict
        The options, the encoding, the counts of rows and the warnings.

    Examples
    --------
    >>> result = sddist.load("result")  # doctest: +SKIP
    >>> result.ranking.query("versus_typical == 'higher'")  # doctest: +SKIP
    """

    @property
    def differences(self) -> pd.DataFrame:
        """The paper's differential features: constrained weights, group minus reference."""
        return differences(self.models, self.ranking)

    def predict_proba(self, rows: Any) -> NDArray[np.float64]:
        """Return each row's probability of an event, by its own cell's constrained model.

        Parameters
        ----------
        rows : path or table
            Rows with the location, the group and the features.

        Returns
        -------
        ndarray of shape (rows,)
            NaN where a row's cell has no model, or where it has a level or a missing value that
            the fitted rows never had.

        Examples
        --------
        >>> result.predict_proba("new_patients.csv")  # doctest: +SKIP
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
        """Write the result folder, whole or not at all.

        Parameters
        ----------
        out : path or URL
            The folder. An earlier result there is replaced.

        Examples
        --------
        >>> result.save("s3://bucket/result")  # doctest: +SKIP
        """
        folder.publish(files.render(self), out)

    def plot(
        self,
        kind: Literal[
            "score", "odds_ratio", "overall", "explained", "periods", "robustness"
        ] = "score",
        *,
        group: str | None = None,
        top: int = 20,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw one compared group's figures with their intervals. It needs `sddist[plot]`.

        Parameters
        ----------
        kind : str, default "score"
            "score" draws the best-ranked locations by the figure that orders them, and
            "odds_ratio" by their shrunken odds ratios, or for an amount their ratios of means.
            "overall" draws the gap at each step, "explained" each feature's part of it,
            "periods" the ratio over time, and "robustness" the gap under each check.
        group : str, default the one whose gap is clearest
            A compared group.
        top : int, default 20
            How many locations, or features, to draw.
        ax : matplotlib Axes, default a new figure's
            Where to draw.

        Returns
        -------
        matplotlib Axes

        Examples
        --------
        >>> result.plot(top=10).figure.savefig("top.png")  # doctest: +SKIP
        """
        return plot.draw(self, kind, group, top, ax)

    def _repr_html_(self) -> str:
        return report.notebook_table(self)

    def __repr__(self) -> str:
        ranked = self.ranking["rank"].count()
        return f"<sddist.Result: {ranked} of {len(self.ranking)} comparisons ranked>"
