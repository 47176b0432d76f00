"""Reproduce section 5 of Anand and Reddy (2011): python jobs/paper UCI_FOLDER --out DIR"""

import logging
from pathlib import Path

import click
import data
import experiments
import pandas as pd

import sddist

try:
    import figures
except ModuleNotFoundError as error:
    raise SystemExit("The figures need sddist's `plot` extra: install it.") from error

SMALL_ROWS, LARGE_ROWS = 200, 500_000
COUNT = click.IntRange(1)


@click.command(context_settings={"show_default": True})
@click.argument("uci_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--out", required=True, type=Path, help="Folder for the tables and figures.")
@click.option(
    "--scale",
    default=1.0,
    type=click.FloatRange(0.001),
    help="Size of the synthetic sets; 1 is the paper's.",
)
@click.option("--trials", default=20, type=COUNT, help="Plantings of differential features.")
@click.option("--bootstrap", default=39, type=COUNT, help="Resamples for Table 3.")
@click.option("--draws", default=5, type=COUNT, help="Samples at each percentage.")
@click.option("--seed", default=0, type=click.IntRange(0), help="Seed of the data and samples.")
def main(
    uci_folder: Path, out: Path, scale: float, trials: int, bootstrap: int, draws: int, seed: int
) -> None:
    """Run the paper's experiments. UCI_FOLDER holds blood, liver, diabetes, gamma and heart.csv."""
    try:
        real = {name: data.uci(uci_folder, name) for name in data.UCI}
        out.mkdir(parents=True, exist_ok=True)
    except (OSError, ValueError) as error:
        raise click.UsageError(f"{error}. See docs/paper.md for the files.") from error
    # The synthetic classes are functions of the features, which every run would warn of.
    logging.getLogger("sddist").setLevel(logging.ERROR)

    def keep(name: str, title: str, table: pd.DataFrame) -> pd.DataFrame:
        table.to_csv(out / f"{name}.csv", index=False)
        click.echo(f"{title}\n{table.to_string(index=False, float_format='{:.4g}'.format)}\n")
        return table

    large = round(LARGE_ROWS * scale)
    differences = experiments.differential_features([SMALL_ROWS, large], trials, seed)
    first = differences.query(f"others == 'shared' and rows == {large} and trial == 1")
    keep("table2", "Table 2: differences in weight, synthetic sets", first)
    figures.feature_ranks(first).savefig(out / "figure3.png")
    keep("recovery", "Share of the planted features found", experiments.recovery(differences))

    synthetic = data.table_3_sets(scale, seed)
    title = "Table 3: distance from D, synthetic sets"
    table_3 = keep("table3", title, experiments.distances(synthetic, bootstrap))
    click.echo(f"Order: {' < '.join(table_3.sort_values('sdd')['set'])}\n")

    del synthetic["D"]
    for number, kind, sets in ((4, "synthetic", synthetic), (5, "UCI", real)):
        title = f"Figure {number}: sdd against sampling percentage, {kind} sets"
        table = keep(f"figure{number}", title, experiments.sensitivity(sets, draws, seed))
        figure = figures.against_percentage(table, logarithmic=sets is synthetic)
        figure.savefig(out / f"figure{number}.png")


try:
    main()
except (sddist.InputError, sddist.RunError) as error:
    raise SystemExit(f"Error: {error}") from error
