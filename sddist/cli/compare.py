"""`sddist compare`"""

from typing import Any

import click

from sddist.cli.options import job_options, out_option
from sddist.cli.supervision import supervised
from sddist.spec import BOOTSTRAP, NOT_FOR_PAIRS, Spec


@click.command()
@click.argument("reference")
@click.argument("other")
@out_option(required=True)
@click.option("--bootstrap", type=int, default=0, metavar="N", help=BOOTSTRAP.help)
@job_options(without=NOT_FOR_PAIRS)
def compare(reference: str, other: str, out: str, bootstrap: int, **options: Any) -> None:
    """Measure how differently an outcome works in two data sets.

    \b
    Examples:
      sddist compare 2023.csv 2024.csv --outcome died --out result
      sddist compare north.parquet south.parquet --outcome died --bootstrap 199 --out result
    """
    spec, replicates = Spec.of_pair(options), BOOTSTRAP.parse("bootstrap", bootstrap)
    with supervised(spec):
        from sddist.cli.work import compute_and_show
        from sddist.tables import open_pair

        compute_and_show(open_pair(reference, other, spec), spec, out, replicates)
