"""The paper's Figures 3, 4 and 5."""

import pandas as pd
from matplotlib.figure import Figure

SIZE = (6.4, 3.4)


def feature_ranks(trial: pd.DataFrame) -> Figure:
    figure = Figure(SIZE, layout="constrained")
    ranks = trial.set_index("feature")[["truth", "free", "constrained"]].abs().rank()
    axes = ranks.plot.bar(ax=figure.subplots(), rot=0, color=["#444444", "#e69f00", "#0072b2"])
    axes.set(xlabel="Feature (synthetic)", ylabel="Rank (10 is most differential)")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    return figure


def against_percentage(distances: pd.DataFrame, logarithmic: bool) -> Figure:
    figure = Figure(SIZE, layout="constrained")
    # The distance at 100% is zero, which a logarithmic axis cannot show.
    shown = distances[distances["percent"] < 100] if logarithmic else distances
    marks = [f"{mark}-" for mark in "os^Dv"]
    axes = shown.plot(x="percent", ax=figure.subplots(), style=marks, logy=logarithmic)
    axes.set(xlabel="Sampling percentage", ylabel="sdd from the whole set")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=5, frameon=False)
    return figure
